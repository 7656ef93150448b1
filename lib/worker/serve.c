#include "worker/serve.h"

#include "base/clock.h"
#include "base/io.h"
#include "worker/engine/ceilings.h"
#include "worker/engine/nvtx.h"
#include "worker/engine/stopping.h"
#include "worker/idle.h"
#include "worker/replies.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

/* A client that keeps writing must not keep the device waiting. */
enum { MAX_READS_PER_ITERATION = PENSTOCK_MAX_GROUP_LIMIT };

/* Each poll of the request ring takes its cache line from a client that is writing. While the
 * device has work queued, polling can be less frequent. */
#define BUSY_READING_INTERVAL (4 * PS_MICROSECOND)

struct server {
    struct ps_channel_memory *channel;
    struct ps_device *device;
    struct ps_ring requests;
    struct ps_replies replies;
    struct ps_backlog backlog;
    struct ps_registry registry;
    struct ps_engine engine;
    struct ps_scheduler scheduler;
    struct ps_event *kernels_ended; /* for await_kernels() */
    uint64_t now;                   /* at the start of this iteration of the loop */
    bool progressed;                /* in this iteration */
    uint64_t last_progress;
    struct ps_idle_history idle_history;
    uint64_t last_reading;
    uint32_t stops_seen; /* the channel's `stops` */
    bool has_had_batch;
    bool engine_full; /* until a flight retires, or a possibly more urgent batch arrives */

    /* A request other than a batch, such as a load. No more requests are read until it is done. */
    struct ps_queue_entry *control_request;
    uint32_t control_times_passed;
};

static void send_report(const struct ps_report *report)
{
    /* If the client is gone, the parent watch is about to end this process. */
    (void)send(PS_FD_SOCKET, report, sizeof *report, MSG_NOSIGNAL);
}

void ps_report_failure(struct ps_report *failure)
{
    failure->time = ps_now();
    send_report(failure);
}

int ps_shared_map(struct ps_shared *shared, struct ps_error *error)
{
    void *channel = NULL;
    void *pool = NULL;
    void *runs = NULL;
    uint64_t size;
    int status = ps_map_whole(PS_FD_CHANNEL, &channel, &size);
    if (status == 0)
        status = ps_map_whole(PS_FD_RUNS, &runs, &size);
    shared->runs = runs;
    if (status == 0 && mprotect(shared->runs->entries, PS_ALL_ENTRY_BYTES, PROT_READ) != 0)
        status = -errno;
    if (status == 0)
        status = ps_map_whole(PS_FD_POOL, &pool, &shared->pool_size);
    shared->channel = channel;
    shared->pool = pool;
    return status == 0 ? 0 : ps_fail_system(error, status, "map the shared memory");
}

static int prepare(struct server *server, const struct ps_shared *shared, uint32_t depth)
{
    struct ps_device *device = server->device;
    server->channel = shared->channel;
    server->requests.memory = &shared->channel->requests;
    server->replies.ring.memory = &shared->channel->replies;
    server->replies.runs = shared->runs;
    int status = ps_registry_open(&server->registry, device, &server->engine.arenas,
                                  &server->backlog, PS_FD_STORE);
    server->registry.memory.runs = shared->runs;
    if (status == 0)
        status = device->ops->create_event(device, &server->kernels_ended);
    ps_scheduler_init(&server->scheduler, &server->registry, &server->engine, shared->pool_size);
    return status == 0 ? ps_engine_open(&server->engine, device, depth, shared->channel,
                                        shared->pool, shared->pool_size)
                       : status;
}

static bool is_dismissed(const struct server *server)
{
    return server->channel->dismissed;
}

static void answer(struct server *server, const struct ps_flight *ended)
{
    if (ended)
        server->replies.owed =
            (struct ps_owed_replies){ended, ps_scheduler_run_limits(&server->scheduler, ended)};
    server->progressed |= ps_replies_flush(&server->replies, &server->engine);
    /* Nobody reads a dismissed worker's replies. */
    if (is_dismissed(server))
        server->replies.owed.flight = NULL;
}

static int obey_stops(struct server *server)
{
    uint32_t stops = server->channel->stops;
    if (stops == server->stops_seen)
        return 0;
    server->stops_seen = stops;
    server->progressed = true;
    return ps_engine_obey_stops(&server->engine);
}

static void await_stream(struct server *server, struct ps_stream *stream, uint64_t start)
{
    struct ps_device *device = server->device;
    if (!stream || device->ops->record(device, stream, server->kernels_ended) != 0)
        return;
    while (device->ops->query(device, server->kernels_ended) == PENSTOCK_EPENDING &&
           obey_stops(server) == 0)
        ps_idle((struct ps_idle){.waiting = PENSTOCK_WAIT_ADAPTIVE,
                                 .waited = ps_now() - start,
                                 .longest = PS_NEVER,
                                 .polls = true},
                &server->idle_history);
}

/* A failure here is sticky, so the call that follows reports it. A flight's own events will not do,
 * because the newest may still be being queued. A parked graph belongs to no flight. */
static void await_kernels(void *user)
{
    struct server *server = user;
    struct ps_engine *engine = &server->engine;
    uint64_t start = ps_now();
    ps_prelaunch_park(&engine->prelaunch);
    for (struct ps_node *node = engine->in_flight.first; node; node = node->next)
        await_stream(server, ps_flight_at(node)->compute.stream, start);
    await_stream(server, engine->prelaunch.stream, start);
}

static int retire_one(struct server *server)
{
    const struct ps_flight *ended = NULL;
    int status =
        server->replies.owed.flight ? 0 : ps_engine_retire(&server->engine, server->now, &ended);
    if (status != 0)
        return status == PENSTOCK_EPENDING ? 0 : status;
    if (ended)
        ps_scheduler_note_retired(&server->scheduler, ended);
    answer(server, ended);
    server->engine_full = false;
    return 0;
}

/* While `loading` is set, the client blames a crash on this request. It is cleared after a failure
 * too, because a worker that can report a failure has not crashed. */
static int change_registry(struct server *server, const struct ps_wire_header *header,
                           struct ps_reader *body, int *outcome)
{
    int status =
        header->type == PS_REQUEST_DROP_PROGRAM ? ps_engine_await_deferred(&server->engine) : 0;
    if (status != 0)
        return status;
    server->channel->loading = header->tag;
    ps_nvtx_push("load or drop");
    status = ps_registry_apply(&server->registry, header, body, outcome);
    ps_nvtx_pop();
    server->channel->loading = 0;
    return status;
}

static int measure(struct server *server, uint64_t *ceilings, int *outcome)
{
    int status = ps_measure_ceilings(&server->engine, ceilings);
    *outcome = status;
    return status == PENSTOCK_ENOMEM ? 0 : status;
}

static int run_control_request(struct server *server)
{
    struct ps_reader reader = {.next = server->control_request->record,
                               .left = server->control_request->size};
    struct ps_wire_header header;
    ps_read(&reader, &header, sizeof header);
    int outcome = 0;
    int status = 0;
    uint64_t ceilings[PS_CEILING_COUNT] = {0};
    ps_prelaunch_reset(&server->engine.prelaunch);
    if (header.type == PS_REQUEST_MEASURE)
        status = measure(server, ceilings, &outcome);
    else if (header.type == PS_REQUEST_RESERVE)
        status = ps_engine_reserve(&server->engine, ps_read_u64(&reader));
    else if (header.type == PS_REQUEST_PING)
        status = server->device->ops->synchronize(server->device, server->registry.memory.stream);
    else
        status = change_registry(server, &header, &reader, &outcome);
    server->engine_full = status == PENSTOCK_EAGAIN;
    /* A measurement, or a load that lacks memory, needs an empty device, so no batch may overtake
     * it. */
    server->control_times_passed = status == 0 ? 0 : server->engine.depth;
    if (status != 0)
        return status == PENSTOCK_EAGAIN ? 0 : status;
    ps_reply_to_request(&server->replies, header.tag, outcome, ceilings,
                        header.type == PS_REQUEST_MEASURE ? PS_CEILING_COUNT : 0);
    ps_queue_entry_free(&server->backlog, server->control_request);
    server->control_request = NULL;
    server->progressed = true;
    return 0;
}

/* Returns EPENDING if the ring is empty. */
static int read_one(struct server *server)
{
    ptrdiff_t size = ps_ring_peek(&server->requests);
    if (size < (ptrdiff_t)sizeof(struct ps_wire_header) || size > PS_MAX_REQUEST_BYTES)
        return size == 0 ? PENSTOCK_EPENDING : ps_fail_malformed(&server->device->error);
    struct ps_queue_entry *entry = ps_queue_entry_new(&server->backlog, (size_t)size);
    if (!entry)
        return ps_fail_no_memory(&server->device->error);
    server->control_request = entry;
    server->progressed = true;
    server->engine_full = false;
    if (ps_ring_read(&server->requests, entry->record, (size_t)size) != size)
        return ps_fail_malformed(&server->device->error);
    const struct ps_wire_header *header = (const void *)entry->record;
    if (header->type == PS_REQUEST_BATCH) {
        server->control_request = NULL;
        server->has_had_batch = true;
        if (server->engine.flight_count == 0 && server->backlog.count == 0)
            ps_idle_note_pause(&server->idle_history, server->now - server->last_progress);
        return ps_scheduler_add(&server->scheduler, entry, server->now);
    }
    /* The client withdraws a load that nothing needs any more, and then expects no reply. */
    if (!ps_claim(server->channel, header->tag, PS_NO_FLIGHT)) {
        server->control_request = NULL;
        ps_queue_entry_free(&server->backlog, entry);
    }
    return 0;
}

static bool listens(const struct server *server)
{
    return !server->control_request && !is_dismissed(server);
}

static int read_requests(struct server *server)
{
    if (server->engine.flight_count >= 2 &&
        server->now - server->last_reading < BUSY_READING_INTERVAL)
        return 0;
    server->last_reading = server->now;
    int status = 0;
    for (int i = 0; status == 0 && i < MAX_READS_PER_ITERATION && listens(server); i++)
        status = read_one(server);
    ps_ring_release(&server->requests);
    ps_backlog_sweep(&server->backlog, server->channel);
    return status == PENSTOCK_EPENDING ? 0 : status;
}

static int advance_batches(struct server *server)
{
    const struct ps_flight *ended = NULL;
    int status = ps_scheduler_advance(&server->scheduler, server->now, &ended);
    answer(server, ended);
    server->progressed |= status == 0;
    server->engine_full = status == PENSTOCK_EAGAIN;
    return status == PENSTOCK_EAGAIN || status == PENSTOCK_EPENDING ? 0 : status;
}

static int advance(struct server *server)
{
    if (server->engine_full || server->replies.owed.flight)
        return 0;
    if (server->scheduler.stage == PS_BEGUN)
        return advance_batches(server);
    if (is_dismissed(server))
        return 0;
    if (!server->control_request || server->scheduler.stage == PS_CLAIMED)
        return advance_batches(server);
    /* Batches that arrived before the control request fill the device first, since a load can be
     * slow. */
    if (server->control_times_passed < server->engine.depth) {
        uint64_t before = server->backlog.count;
        int status = advance_batches(server);
        server->control_times_passed++;
        if (status != 0 || server->backlog.count < before)
            return status;
    }
    return ps_replies_have_space(&server->replies) ? run_control_request(server) : 0;
}

static void idle(struct server *server, uint64_t waited)
{
    ps_prelaunch_park_if_idle(&server->engine.prelaunch, server->now);
    uint64_t due = ps_backlog_next_due(&server->backlog, server->now);
    uint64_t event_due = ps_engine_event_due(&server->engine);
    if (event_due > server->now)
        due = ps_min(due, event_due);
    penstock_waiting waiting = (penstock_waiting)server->channel->waiting;
    bool is_idle = server->engine.flight_count == 0 && event_due > server->now &&
                   server->scheduler.stage == PS_NO_SINGLE && !server->replies.owed.flight;
    /* A standby must not occupy a core. */
    ps_idle((struct ps_idle){.waiting = server->has_had_batch ? waiting : PENSTOCK_WAIT_SLEEP,
                             .waited = waited,
                             .longest = due == PS_NEVER ? PS_NEVER : due - server->now,
                             .polls = !is_idle || !listens(server),
                             .requests = listens(server) ? &server->requests : NULL},
            &server->idle_history);
}

static bool is_finished(const struct server *server)
{
    return server->engine.flight_count == 0 && !server->engine.needs_query &&
           server->scheduler.stage != PS_BEGUN && is_dismissed(server);
}

static int serve_until_dismissed(struct server *server)
{
    send_report(&(struct ps_report){.facts = server->device->facts});

    /* The default slack of 50 microseconds is longer than the shortest nap. */
    prctl(PR_SET_TIMERSLACK, PS_MICROSECOND);
    int status = 0;
    while (status == 0 && !is_finished(server)) {
        server->now = ps_now();
        server->last_progress = server->progressed ? server->now : server->last_progress;
        server->progressed = false;
        status = retire_one(server);
        if (status == 0)
            status = obey_stops(server);
        if (status == 0)
            status = read_requests(server);
        if (status == 0)
            status = advance(server);
        if (status == 0 && !server->progressed)
            idle(server, server->now - server->last_progress);
    }
    ps_prelaunch_park(&server->engine.prelaunch);
    return status;
}

int ps_serve(const struct ps_shared *shared, struct ps_device *device, uint32_t depth,
             struct ps_report *failure)
{
    /* The server lasts as long as the process, like the device objects that it holds. */
    static struct server server;
    server.device = device;
    device->await_kernels = await_kernels;
    device->user = &server;
    int status = prepare(&server, shared, depth);
    if (status == 0)
        status = serve_until_dismissed(&server);
    failure->error = device->error;
    if (status == PENSTOCK_EFAULT)
        ps_engine_explain_trap(&server.engine, failure);
    return status;
}
