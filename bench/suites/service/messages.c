/* The part "messages": several threads send tiny messages from pageable memory. The load is open
 * loop, so the schedule does not slow down when the runtime falls behind. */
#include "base/processor.h"
#include "harness/figures.h"
#include "harness/latencies.h"
#include "harness/parallel.h"
#include "suites/service/fixture.h"
#include "suites/service/parts.h"
#include "suites/service/team.h"

#include <stdlib.h>
#include <string.h>

enum {
    MESSAGE_BYTES = 256,
    SENDERS = 8,
    PER_SECOND = 500000,
    WARM_UP = PER_SECOND / 10,
    MESSAGES = WARM_UP + PER_SECOND / 2,
    SHARE = MESSAGES / SENDERS,
    GAP_NS = 1000000000 / PER_SECOND,
    RUNS = 5
};

/* Sender `i` has the messages `i`, `i + SENDERS` and so on. Only its callbacks write here. */
struct sender {
    _Alignas(TEAM_ALIGNMENT) size_t answered;
    uint64_t group_sizes;
    uint64_t ends[SHARE]; /* of the answered messages */
};

/* A way of sending, with a value for each of its runs. */
struct way {
    const char *name;
    member_fn *send;
    struct sample held, p50, p99, worst, group;
};

static struct {
    penstock_pipeline *pipeline;
    struct region region;
    struct sender senders[SENDERS];
} stream;

static uint64_t due_time(size_t message)
{
    return team_start() + message * GAP_NS;
}

/* Senders that have fallen a whole run behind give up. */
static uint64_t deadline(void)
{
    return due_time(2 * (size_t)MESSAGES);
}

static struct host_data data_of(size_t message)
{
    return (struct host_data){stream.region.data.in + message * MESSAGE_BYTES,
                              stream.region.data.out + message * MESSAGE_BYTES};
}

static void note_answers(struct sender *sender, const penstock_result *result, size_t count)
{
    uint64_t now = uv_hrtime();
    check_result(result, NULL);
    for (size_t i = 0; i < count; i++)
        sender->ends[sender->answered++] = now;
    sender->group_sizes += count * result->group_size;
}

static void on_done(const penstock_result *result, void *sender)
{
    note_answers(sender, result, 1);
}

static int submit_message(size_t message)
{
    struct batches all = {stream.region.data, MESSAGES, MESSAGE_BYTES, MESSAGE_BYTES};
    penstock_binding bindings[SCRAMBLE_BINDINGS];
    penstock_batch batch =
        describe_batch(SCRAMBLE, &stream.region, &all, message * MESSAGE_BYTES, bindings);
    batch.on_done = on_done;
    batch.user = &stream.senders[message % SENDERS];
    return penstock_submit(stream.pipeline, &batch, NULL);
}

/* Both ways end with the result in pageable memory, so this copy counts towards the latency. */
static void on_entries_done(const penstock_result *result, const penstock_entry *const *entries,
                            size_t count, void *user)
{
    struct sender *sender = user;
    size_t message = sender->answered * SENDERS + (size_t)(sender - stream.senders);
    for (size_t i = 0; i < count; i++, message += SENDERS)
        memcpy(data_of(message).out, entries[i]->data[OUT_SLOT], entries[i]->sizes[OUT_SLOT]);
    note_answers(sender, result, count);
}

static int queue_message(penstock_queue *queue, size_t message)
{
    penstock_entry *entry = NULL;
    int status = penstock_queue_reserve(queue, MESSAGE_BYTES / ITEM_BYTES, NULL, &entry);
    if (status == 0) {
        memcpy(entry->data[IN_SLOT], data_of(message).in, MESSAGE_BYTES);
        submit_reserved(queue, MESSAGE_BYTES, 1);
    }
    return status;
}

/* The sender spins, because the gaps are too short to sleep through, and in a sandbox even a yield
 * takes longer. `queue` is NULL for penstock_submit(). */
static void send_share(size_t message, penstock_queue *queue)
{
    start_together();
    for (uint64_t now; message < MESSAGES && (now = uv_hrtime()) < deadline(); ps_relax()) {
        int status = PENSTOCK_EAGAIN;
        if (now >= due_time(message))
            status = queue ? queue_message(queue, message) : submit_message(message);
        if (status != PENSTOCK_EAGAIN) {
            check(status);
            message += SENDERS;
        }
        if (queue)
            check(penstock_queue_dispatch(queue, 0));
    }
}

static void send_by_submit(size_t index)
{
    send_share(index, NULL);
}

static void send_through_queue(size_t index)
{
    penstock_queue_options options = {PENSTOCK_QUEUE_INIT, .on_done = on_entries_done,
                                      .user = &stream.senders[index]};
    penstock_queue *queue = NULL;
    check(penstock_queue_create(stream.pipeline, &options, &queue));
    send_share(index, queue);
    check(penstock_queue_close(queue, NULL, NULL));
}

/* Returns 0 for a message that was never accepted. */
static uint64_t end_of(size_t message)
{
    return stream.senders[message % SENDERS].ends[message / SENDERS];
}

static bool check_messages(const void *context, size_t first, size_t end)
{
    (void)context;
    for (size_t i = first; i < end; i++)
        if (end_of(i) != 0 && !check_and_poison_inline(data_of(i), MESSAGE_BYTES, 1))
            return false;
    return true;
}

static void record_run(struct way *way)
{
    struct latencies latencies = {0};
    size_t counted = 0;
    uint64_t last_end = due_time(MESSAGES);
    for (size_t i = WARM_UP; i < MESSAGES; i++) {
        uint64_t end = end_of(i) != 0 ? end_of(i) : deadline();
        counted += end_of(i) != 0;
        last_end = end > last_end ? end : last_end;
        add_latency(&latencies, end - due_time(i));
    }
    struct percentiles taken = take_percentiles(&latencies);
    add_value(&way->held, (double)counted * 1e9 / (double)(last_end - due_time(WARM_UP)));
    add_value(&way->p50, taken.p50);
    add_value(&way->p99, taken.p99);
    add_value(&way->worst, taken.worst);

    double answered = 0;
    double group_sizes = 0;
    for (size_t i = 0; i < SENDERS; i++) {
        answered += (double)stream.senders[i].answered;
        group_sizes += (double)stream.senders[i].group_sizes;
    }
    add_value(&way->group, ratio_of(group_sizes, answered));
}

static void run_way(const struct bench_case *self)
{
    struct way *way = self->state;
    /* This also touches the pages, whose faults the callbacks would otherwise take. */
    memset(stream.senders, 0, sizeof stream.senders);
    run_team(SENDERS, way->send);
    if (!in_parallel(check_messages, NULL, MESSAGES))
        die("a message's result is wrong");
    record_run(way);
}

static double quartile_of(struct sample *sample, size_t quarters)
{
    sort_sample(sample);
    return if_measured(sample->count > 0 ? quantile(sample, quarters) : 0);
}

static void add_figures(struct way *way)
{
    enum { LOWEST = 0, MEDIAN = 2, HIGHEST = 4 };
    const struct target p99_target = {AT_MOST, 250};
    /* The last message's latency counts too, so the full offered rate cannot be reached. */
    add_figure(quartile_of(&way->held, LOWEST), "a second", at_least(0.995 * PER_SECOND),
               "%s, least held, of %d offered", way->name, PER_SECOND);
    add_figure(quartile_of(&way->p50, MEDIAN), "us", NO_TARGET, "%s, median", way->name);
    for (size_t i = 0; i < way->p99.count; i++)
        add_figure(way->p99.values[i], "us", p99_target, "%s, p99 of run %zu", way->name, i + 1);
    add_figure(quartile_of(&way->p99, HIGHEST), "us", p99_target, "%s, worst p99", way->name);
    add_figure(quartile_of(&way->worst, HIGHEST), "us", NO_TARGET, "%s, worst message", way->name);
    add_figure(quartile_of(&way->group, MEDIAN), "batches", NO_TARGET, "%s, mean group", way->name);
}

void measure_messages(const struct service_settings *settings)
{
    (void)settings;
    struct way ways[] = {{"submit", send_by_submit}, {"queues", send_through_queue}};
    stream.region = make_pageable_region((size_t)MESSAGES * MESSAGE_BYTES);
    for (struct way *way = ways; way < ways + sizeof ways / sizeof *ways; way++) {
        stream.pipeline = make_pipeline(shared_fixture(), SCRAMBLE,
                                        (penstock_pipeline_options){PENSTOCK_PIPELINE_INIT});
        for (size_t i = 0; i < RUNS; i++)
            run_once(&(struct bench_case){way->name, .state = way, .run = run_way,
                                          .batch_bytes = MESSAGE_BYTES});
        add_figures(way);
        penstock_pipeline_release(stream.pipeline);
    }
    free_pageable_region(&stream.region);
}
