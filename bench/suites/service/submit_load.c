/* The load that goes through the buffer calls and penstock_submit(). */
#include "suites/service/fixture.h"
#include "suites/service/load.h"
#include "suites/service/team.h"

#include <pthread.h>
#include <stdatomic.h>

/* A sender reuses its requests in turn. It has far more than the pipeline lets be outstanding. */
enum { REQUESTS = 16 * DEFAULT_QUEUE_LIMIT };

struct request {
    penstock_buffer *out;
    uint64_t serial;
};

struct sender {
    _Alignas(TEAM_ALIGNMENT) uint64_t serial; /* of the next batch */
    uint64_t deadline;
    bool is_finished;
    penstock_buffer *in; /* of the next batch if that has been filled, or else NULL */
    _Alignas(TEAM_ALIGNMENT) struct request requests[REQUESTS];
};

static struct {
    const struct load *load;
    struct service_fixture *fixture;
    struct sender senders[MAX_TEAM];
    struct tally tally; /* only the loop's thread uses it */
} run;

/* Refused senders sleep here until on_queue_room has been called again. */
static struct {
    _Alignas(TEAM_ALIGNMENT) pthread_mutex_t lock;
    pthread_cond_t changed;
    atomic_uint calls; /* changes only under the lock */
} room = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static void on_done(const penstock_result *result, void *user)
{
    const struct request *request = user;
    check_result(result, NULL);
    check_payload(payload_of(request->serial, run.load->lengths),
                  penstock_buffer_data(request->out), result->used[OUT_SLOT]);
    check(penstock_buffer_release(request->out));
    run.tally.batches++;
    run.tally.bytes += result->used[OUT_SLOT];
    run.tally.group_sizes += result->group_size;
}

/* Returns false if the batch was refused. The sender then keeps its buffers for the next try. */
static bool send_one(struct sender *sender)
{
    struct payload payload = payload_of(sender->serial, run.load->lengths);
    struct request *request = &sender->requests[sender->serial % REQUESTS];
    if (!sender->in) {
        penstock_buffer *buffers[2];
        check(penstock_buffer_acquire_all(run.fixture->runtime,
                                          (uint64_t[]){payload.bytes, payload.bytes}, 2, buffers));
        sender->in = buffers[0];
        *request = (struct request){buffers[1], sender->serial};
        write_payload(payload, penstock_buffer_data(sender->in));
    }
    penstock_binding bindings[] = {penstock_bind_buffer(sender->in),
                                   penstock_bind_buffer(request->out), penstock_bind_nothing(),
                                   penstock_bind_uint(payload.rounds)};
    penstock_batch batch = {PENSTOCK_BATCH_INIT,  .items = payload.bytes / ITEM_BYTES,
                            .bindings = bindings, .binding_count = SCRAMBLE_BINDINGS,
                            .on_done = on_done,   .user = request};
    int status = penstock_submit(run.load->pipeline, &batch, NULL);
    if (status == PENSTOCK_EAGAIN)
        return false;
    check(status);
    check(penstock_buffer_release(sender->in));
    sender->in = NULL;
    sender->is_finished =
        ++sender->serial % BATCHES_PER_CLOCK_READING == 0 && uv_hrtime() >= sender->deadline;
    return true;
}

static struct sender *start_sender(size_t index, uint64_t start)
{
    struct sender *sender = &run.senders[index];
    sender->serial = take_serials();
    sender->deadline = start + (uint64_t)(run.load->run_ms * 1e6);
    sender->is_finished = false;
    return sender;
}

static void send_from_loop(struct sender *sender)
{
    while (!sender->is_finished && send_one(sender))
        if (sender->is_finished)
            stop_when_drained(run.fixture);
}

static void send_from_thread(size_t index)
{
    start_together();
    struct sender *sender = start_sender(index, team_start());
    while (!sender->is_finished) {
        /* The count is read first, or a call just after the refusal would be missed. */
        unsigned calls = room.calls;
        if (send_one(sender))
            continue;
        pthread_mutex_lock(&room.lock);
        while (room.calls == calls)
            pthread_cond_wait(&room.changed, &room.lock);
        pthread_mutex_unlock(&room.lock);
    }
}

static void on_queue_room(penstock_pipeline *pipeline, void *user)
{
    (void)pipeline;
    (void)user;
    if (run.load->threads == 1) {
        send_from_loop(&run.senders[0]);
        return;
    }
    pthread_mutex_lock(&room.lock);
    room.calls++;
    pthread_mutex_unlock(&room.lock);
    pthread_cond_broadcast(&room.changed);
}

struct tally run_submit_load(struct load *load)
{
    run.load = load;
    run.fixture = shared_fixture();
    run.tally = (struct tally){0};
    if (!load->pipeline)
        load->pipeline = make_pipeline(
            run.fixture, SCRAMBLE,
            (penstock_pipeline_options){PENSTOCK_PIPELINE_INIT, .on_queue_room = on_queue_room});
    if (load->threads > 1) {
        uint64_t end = run_team(load->threads, send_from_thread);
        run.tally.nanoseconds = end - team_start();
        return run.tally;
    }
    uint64_t start = uv_hrtime();
    send_from_loop(start_sender(0, start));
    uv_run(&run.fixture->loop, UV_RUN_DEFAULT);
    run.tally.nanoseconds = uv_hrtime() - start;
    return run.tally;
}
