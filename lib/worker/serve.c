#include "worker/serve.h"

#include "base/clock.h"
#include "base/io.h"

#include "worker/engine.h"

#include <poll.h>

#include <sys/prctl.h>
#include <sys/socket.h>

/*
 * The driver has no descriptor to sleep on, so a busy worker polls. It spins for a moment after
 * each step, which keeps small batches quick, and then naps for a share of the time that it has
 * waited, which bounds both the delay and the processor time of a long kernel.
 */
#define SPIN_TIME (50 * PS_MICROSECOND)
#define SHORTEST_NAP (20 * PS_MICROSECOND)
#define LONGEST_NAP PS_MILLISECOND
enum { WAIT_PER_NAP = 8 };

struct server {
    struct ps_shared shared;
    struct ps_device *device;
    struct ps_ring requests;
    struct ps_ring replies;
    struct ps_catalog catalog;
    struct ps_engine engine;
    bool progressed;  /* in this turn of the loop */
    bool engine_full; /* until it retires a batch */

    /* One request at a time is in hand, and a batch can have to wait at each stage. */
    enum { NO_REQUEST, READ, DECODED, CLAIMED, BEGUN } stage;
    struct ps_job job;
    size_t request_size;
    char request[PS_MAX_REQUEST_BYTES];
};

static void send_report(const struct ps_report *report)
{
    /* If the client is gone, the lifeline is about to end this process. */
    (void)send(PS_FD_SOCKET, report, sizeof *report, MSG_NOSIGNAL);
}

void ps_report_failure(const struct ps_error *error)
{
    send_report(&(struct ps_report){.error = *error, .time = ps_now()});
}

int ps_shared_map(struct ps_shared *shared, struct ps_error *error)
{
    void *channel = NULL;
    void *pool = NULL;
    uint64_t channel_size;
    int status = ps_map_whole(PS_FD_CHANNEL, &channel, &channel_size);
    if (status == 0)
        status = ps_map_whole(PS_FD_POOL, &pool, &shared->pool_size);
    shared->channel = channel;
    shared->pool = pool;
    return status == 0 ? 0 : ps_fail_system(error, status, "map the shared memory");
}

static int prepare(struct server *server, uint32_t depth)
{
    struct ps_device *device = server->device;
    struct ps_shared *shared = &server->shared;
    server->engine.compute.launching = &shared->channel->launching;
    server->requests.memory = &shared->channel->requests;
    server->replies.memory = &shared->channel->replies;

    uint64_t pool_address;
    uint64_t mark_address = 0;
    if (device->ops->pin(device, shared->pool, shared->pool_size, &pool_address) != 0)
        return ps_error_wrap(&device->error, "cannot pin a pool of %ju bytes",
                             (uintmax_t)shared->pool_size);
    int status = device->ops->pin(device, &shared->channel->marks, sizeof shared->channel->marks,
                                  &mark_address);
    if (status == 0)
        status = ps_catalog_open(&server->catalog, device, &server->engine.arenas, PS_FD_STORE);
    return status == 0 ? ps_engine_open(&server->engine, device, depth, shared->pool, mark_address)
                       : status;
}

static bool is_dismissed(const struct server *server)
{
    return server->shared.channel->dismissed;
}

/* Once it is dismissed nobody reads its replies, so it does not matter if they are dropped. */
static bool can_reply(const struct server *server)
{
    return ps_ring_has_room(&server->replies, sizeof(struct ps_wire_reply)) || is_dismissed(server);
}

static void reply(struct server *server, const struct ps_wire_reply *record, size_t tail_bytes)
{
    ps_ring_write(&server->replies, record, PS_REPLY_HEAD_BYTES + tail_bytes);
    if (ps_ring_needs_doorbell(&server->replies))
        ps_eventfd_signal(PS_FD_REPLY_DOORBELL);
}

static void reply_for_batch(struct server *server, const struct ps_flight *ended)
{
    const struct ps_error *outcome = &ended->outcome;
    struct ps_wire_reply record;
    record.ticket = ended->ticket;
    record.status = outcome->code;
    record.driver_code = outcome->code == 0 ? 0 : outcome->driver_code;
    record.launch = ended->failed_launch;
    record.slot = ended->overrun_slot;
    record.has_run = ended->has_run;
    bool has_lengths = outcome->code == 0 || outcome->code == PENSTOCK_EOVERFLOW;
    record.length_count = has_lengths ? ended->measures.count : 0;
    for (size_t i = 0; i < record.length_count; i++)
        record.lengths[i] = ps_measured_length(&ended->measures, i);
    size_t message_bytes = has_lengths ? 0 : strlen(outcome->message);
    memcpy(record.message, outcome->message, message_bytes);
    reply(server, &record, message_bytes + record.length_count * sizeof *record.lengths);
}

static int retire_one(struct server *server)
{
    const struct ps_flight *ended;
    int status = can_reply(server) ? ps_engine_retire(&server->engine, &ended) : PENSTOCK_EPENDING;
    if (status != 0)
        return status == PENSTOCK_EPENDING ? 0 : status;
    reply_for_batch(server, ended);
    server->engine_full = false;
    server->progressed = true;
    return 0;
}

static int advance_batch(struct server *server)
{
    struct ps_channel *channel = server->shared.channel;
    struct ps_job *job = &server->job;
    if (server->stage == READ) {
        if (!ps_job_decode(job, &server->catalog, server->shared.pool_size, server->request,
                           server->request_size))
            return ps_fail_malformed(&server->device->error);
        server->stage = DECODED;
    }
    if (server->stage == DECODED) {
        if (!ps_engine_has_place(&server->engine, job))
            return PENSTOCK_EAGAIN;
        if (!ps_claim(channel, job->ticket))
            return 0;
        server->stage = CLAIMED;
    }
    if (server->stage == CLAIMED) {
        int status = ps_engine_begin(&server->engine, job);
        if (status != 0)
            return status;
        if (channel->arena_bytes < server->engine.arenas.largest_wanted)
            channel->arena_bytes = server->engine.arenas.largest_wanted;
        server->stage = BEGUN;
    }
    const struct ps_flight *ended = NULL;
    int status = ps_engine_launch(&server->engine, job, &ended);
    if (ended)
        reply_for_batch(server, ended);
    return status;
}

/* A worker that reports a failure was not crashed by what it loaded. */
static int change_catalog(struct server *server, const struct ps_wire_header *header,
                          struct ps_reader *body, int *outcome)
{
    server->shared.channel->loading = header->ticket;
    int status = ps_catalog_apply(&server->catalog, header, body, outcome);
    server->shared.channel->loading = 0;
    return status;
}

/* Returns EAGAIN or EPENDING, as the engine does, for a request that stays in hand. */
static int carry_out(struct server *server)
{
    struct ps_reader reader = {.next = server->request, .left = server->request_size};
    struct ps_wire_header header;
    ps_read(&reader, &header, sizeof header);
    if (header.type == PS_REQUEST_BATCH)
        return advance_batch(server);
    int outcome = 0;
    int status = 0;
    if (header.type == PS_REQUEST_RESERVE)
        status = ps_engine_reserve(&server->engine, ps_read_u64(&reader));
    else if (header.type == PS_REQUEST_PING)
        status = server->device->ops->synchronize(server->device, server->catalog.holdings.stream);
    else
        status = change_catalog(server, &header, &reader, &outcome);
    if (status == 0)
        reply(server, &(struct ps_wire_reply){.ticket = header.ticket, .status = outcome}, 0);
    return status;
}

static bool takes_requests(const struct server *server)
{
    return (server->stage == BEGUN || !is_dismissed(server)) && !server->engine_full &&
           can_reply(server);
}

static int admit_one(struct server *server)
{
    if (!takes_requests(server))
        return 0;
    if (server->stage == NO_REQUEST) {
        ptrdiff_t size = ps_ring_read(&server->requests, server->request, sizeof server->request);
        if (size <= 0)
            return size == 0 ? 0 : ps_fail_malformed(&server->device->error);
        server->request_size = (size_t)size;
        server->stage = READ;
    }
    int status = carry_out(server);
    if (status == PENSTOCK_EAGAIN || status == PENSTOCK_EPENDING) {
        server->engine_full = status == PENSTOCK_EAGAIN;
        return 0;
    }
    server->stage = NO_REQUEST;
    server->progressed = true;
    return status;
}

static void rest(struct server *server, uint64_t waited)
{
    if (waited < SPIN_TIME)
        return;
    bool listens = takes_requests(server) && server->stage == NO_REQUEST;
    if (listens && !ps_ring_arm(&server->requests))
        return;
    bool idle = listens && server->engine.in_flight == 0;
    struct timespec nap =
        ps_timespec(ps_min(ps_max(waited / WAIT_PER_NAP, SHORTEST_NAP), LONGEST_NAP));
    struct pollfd doorbell = {.fd = PS_FD_REQUEST_DOORBELL, .events = POLLIN};
    if (ppoll(&doorbell, 1, idle ? NULL : &nap, NULL) > 0)
        ps_eventfd_clear(PS_FD_REQUEST_DOORBELL);
}

static bool is_finished(const struct server *server)
{
    return server->engine.in_flight == 0 && server->stage != BEGUN && is_dismissed(server);
}

int ps_serve(const struct ps_shared *shared, struct ps_device *device, uint32_t depth)
{
    /* It lasts as long as the process, like the device's objects that it holds. */
    static struct server server;
    server.shared = *shared;
    server.device = device;
    int status = prepare(&server, depth);
    if (status != 0)
        return status;
    send_report(&(struct ps_report){.facts = device->facts});

    /* The default slack of 50 microseconds is longer than the shortest nap. */
    prctl(PR_SET_TIMERSLACK, PS_MICROSECOND);
    uint64_t last_progress = ps_now();
    while (status == 0 && !is_finished(&server)) {
        server.progressed = false;
        status = retire_one(&server);
        if (status == 0)
            status = admit_one(&server);
        if (server.progressed)
            last_progress = ps_now();
        else if (status == 0)
            rest(&server, ps_now() - last_progress);
    }
    return status;
}
