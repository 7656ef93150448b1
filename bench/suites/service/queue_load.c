/* The load that goes through a queue for each thread. */
#include "suites/service/fixture.h"
#include "suites/service/load.h"
#include "suites/service/team.h"

#include <string.h>

enum { MAX_KEPT = 4096 };

struct kept_result {
    struct host_data data;
    size_t bytes;
};

struct producer {
    _Alignas(TEAM_ALIGNMENT) penstock_queue *queue;
    uv_loop_t loop;
    uint64_t submitted; /* the serial number of the next batch */
    uint64_t completed; /* and that of the next one to be called back */
    uint64_t deadline;
    bool is_finished; /* it submits no more */
    struct tally tally;

    /* These results are checked after the run, if the load leaves its data alone. They come after
     * the last submit, since a later batch may overwrite any earlier one. */
    struct kept_result kept[MAX_KEPT];
    size_t kept_count;
};

static const struct load *current;
static struct producer producers[MAX_TEAM];

static bool is_drained(const struct producer *producer)
{
    return producer->is_finished && producer->completed == producer->submitted;
}

/* Submits until the queue is full or the time is up. */
static void produce(penstock_queue *queue, void *user)
{
    struct producer *producer = user;
    while (!producer->is_finished) {
        struct payload payload = payload_of(producer->submitted, current->lengths);
        penstock_entry *entry = NULL;
        int status = penstock_queue_reserve(queue, payload.bytes / ITEM_BYTES, NULL, &entry);
        if (status == PENSTOCK_EAGAIN)
            return;
        check(status);
        if (current->leaves_data_alone)
            payload.rounds = 1;
        else
            write_payload(payload, entry->data[IN_SLOT]);
        submit_reserved(queue, payload.bytes, payload.rounds);
        producer->tally.bytes += payload.bytes;
        producer->is_finished = ++producer->submitted % BATCHES_PER_CLOCK_READING == 0 &&
                                uv_hrtime() >= producer->deadline;
    }
}

static void on_done(const penstock_result *result, const penstock_entry *const *entries,
                    size_t count, void *user)
{
    struct producer *producer = user;
    check_result(result, NULL);
    for (size_t i = 0; i < count; i++) {
        const penstock_entry *entry = entries[i];
        if (!current->leaves_data_alone)
            check_payload(payload_of(producer->completed + i, current->lengths),
                          entry->data[OUT_SLOT], entry->sizes[OUT_SLOT]);
        else if (producer->is_finished && producer->kept_count < MAX_KEPT)
            producer->kept[producer->kept_count++] = (struct kept_result){
                {entry->data[IN_SLOT], entry->data[OUT_SLOT]}, entry->sizes[IN_SLOT]};
    }
    producer->completed += count;
    producer->tally.batches += count;
    producer->tally.group_sizes += count * result->group_size;
    if (is_drained(producer) && current->has_loops)
        uv_stop(&producer->loop);
}

/* The largest possible reservation covers the slab, and the first batch's replaces it. */
static void fill_slab(penstock_queue *queue)
{
    penstock_entry *entry = NULL;
    uint64_t bytes = 1024 * MIB;
    int status = 0;
    while ((status = penstock_queue_reserve(queue, bytes / ITEM_BYTES, NULL, &entry)) ==
           PENSTOCK_E2BIG)
        bytes /= 2;
    check(status);
    struct payload payload = payload_of(take_serials(), current->lengths);
    payload.bytes = bytes;
    write_payload(payload, entry->data[IN_SLOT]);
    memset(entry->data[OUT_SLOT], 0, bytes);
}

static void open_producer(struct producer *producer)
{
    penstock_queue_options options = {PENSTOCK_QUEUE_INIT, .on_done = on_done, .user = producer};
    if (current->has_loops) {
        if (uv_loop_init(&producer->loop) != 0)
            die("cannot make a loop");
        options.loop = &producer->loop;
        options.on_room = produce;
    }
    check(penstock_queue_create(current->pipeline, &options, &producer->queue));
    if (current->leaves_data_alone)
        fill_slab(producer->queue);
    producer->submitted = producer->completed = take_serials();
}

static void close_producer(struct producer *producer)
{
    for (size_t i = 0; i < producer->kept_count; i++)
        if (!check_and_poison_inline(producer->kept[i].data, producer->kept[i].bytes, 1))
            die("a result in the slab is wrong");
    check(penstock_queue_close(producer->queue, NULL, NULL));
    if (current->has_loops) {
        uv_run(&producer->loop, UV_RUN_DEFAULT);
        uv_loop_close(&producer->loop);
    }
}

static void run_producer(size_t index)
{
    struct producer *producer = &producers[index];
    memset(producer, 0, sizeof *producer);
    open_producer(producer);
    start_together();
    producer->deadline = team_start() + (uint64_t)(current->run_ms * 1e6);
    while (!is_drained(producer)) {
        produce(producer->queue, producer);
        if (current->has_loops)
            uv_run(&producer->loop, UV_RUN_DEFAULT);
        else
            check(penstock_queue_dispatch(producer->queue, -1));
    }
    producer->tally.nanoseconds = uv_hrtime() - team_start();
    /* Checking and closing would slow the threads that are still being timed. */
    wait_for_team();
    close_producer(producer);
}

struct tally run_queue_load(struct load *load)
{
    if (!load->pipeline)
        load->pipeline = make_pipeline(shared_fixture(), SCRAMBLE,
                                       (penstock_pipeline_options){PENSTOCK_PIPELINE_INIT});
    current = load;
    run_team(load->threads, run_producer);
    struct tally total = {0};
    for (size_t i = 0; i < load->threads; i++) {
        const struct tally *tally = &producers[i].tally;
        total.batches += tally->batches;
        total.bytes += tally->bytes;
        total.group_sizes += tally->group_sizes;
        if (tally->nanoseconds > total.nanoseconds)
            total.nanoseconds = tally->nanoseconds;
    }
    return total;
}
