#include "worker/serve.h"

#include "base/clock.h"
#include "base/io.h"
#include "wire/channel.h"
#include "worker/engine.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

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
    struct ps_device *device;
    struct ps_ring requests;
    struct ps_ring replies;
    uint64_t pool_size;
    struct ps_catalog catalog;
    struct ps_engine engine;
    struct ps_job job;
    bool progressed;     /* in this turn of the loop */
    bool engine_full;    /* until it retires a batch */
    bool stopping;       /* once the engine is empty */
    size_t request_size; /* not 0 while `request` waits to be carried out */
    char request[PS_MAX_REQUEST_BYTES];
};

static void send_report(const struct ps_report *report)
{
    /* If the client is gone, the lifeline is about to end this process. */
    (void)send(PS_FD_SOCKET, report, sizeof *report, MSG_NOSIGNAL);
}

void ps_report_failure(const struct ps_error *error)
{
    send_report(&(struct ps_report){.error = *error});
}

static int map_whole(int fd, void **memory, uint64_t *size, struct ps_error *error)
{
    struct stat facts;
    if (fstat(fd, &facts) != 0)
        return ps_fail_system(error, errno, "find the shared memory");
    *size = (uint64_t)facts.st_size;
    *memory = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return *memory == MAP_FAILED ? ps_fail_system(error, errno, "map the shared memory") : 0;
}

static int prepare(struct server *server, uint32_t depth)
{
    struct ps_device *device = server->device;
    void *memory = NULL;
    void *pool = NULL;
    uint64_t channel_size;
    int status = map_whole(PS_FD_CHANNEL, &memory, &channel_size, &device->error);
    if (status == 0)
        status = map_whole(PS_FD_POOL, &pool, &server->pool_size, &device->error);
    if (status != 0)
        return status;
    struct ps_channel *channel = memory;
    server->requests.memory = &channel->requests;
    server->replies.memory = &channel->replies;

    uint64_t pool_address;
    uint64_t mark_address = 0;
    if (device->ops->pin(device, pool, server->pool_size, &pool_address) != 0)
        return ps_error_wrap(&device->error, "cannot pin a pool of %ju bytes",
                             (uintmax_t)server->pool_size);
    status = device->ops->pin(device, &channel->marks, sizeof channel->marks, &mark_address);
    if (status == 0)
        status = ps_catalog_open(&server->catalog, device, &server->engine.arenas, PS_FD_STORE);
    return status == 0 ? ps_engine_open(&server->engine, device, depth, pool, mark_address)
                       : status;
}

static bool can_reply(const struct server *server)
{
    return ps_ring_has_room(&server->replies, sizeof(struct ps_wire_reply));
}

static void reply(struct server *server, uint64_t ticket, int status, const char *message)
{
    struct ps_wire_reply record;
    size_t length = status == 0 ? 0 : strlen(message);
    record.ticket = ticket;
    record.status = status;
    memcpy(record.message, message, length);
    ps_ring_write(&server->replies, &record, PS_REPLY_HEAD_BYTES + length);
    if (ps_ring_needs_doorbell(&server->replies))
        ps_eventfd_signal(PS_FD_REPLY_DOORBELL);
}

static int retire_one(struct server *server)
{
    const struct ps_flight *ended;
    int status = can_reply(server) ? ps_engine_retire(&server->engine, &ended) : PENSTOCK_EPENDING;
    if (status != 0)
        return status == PENSTOCK_EPENDING ? 0 : status;
    reply(server, ended->ticket, ended->outcome.code, ended->outcome.message);
    server->engine_full = false;
    server->progressed = true;
    return 0;
}

static int carry_out(struct server *server)
{
    struct ps_reader reader = {.next = server->request, .left = server->request_size};
    struct ps_wire_header header;
    ps_read(&reader, &header, sizeof header);
    if (header.type == PS_REQUEST_STOP) {
        server->stopping = true;
        return 0;
    }
    if (header.type == PS_REQUEST_BATCH) {
        if (!ps_job_decode(&server->job, &server->catalog, server->pool_size, server->request,
                           server->request_size))
            return ps_fail_malformed(&server->device->error);
        return ps_engine_start(&server->engine, &server->job);
    }
    int status = ps_catalog_apply(&server->catalog, &header, &reader);
    if (status == 0)
        reply(server, header.ticket, 0, "");
    return status;
}

static bool takes_requests(const struct server *server)
{
    return !server->stopping && !server->engine_full && can_reply(server);
}

static int admit_one(struct server *server)
{
    if (!takes_requests(server))
        return 0;
    if (server->request_size == 0) {
        ptrdiff_t size = ps_ring_read(&server->requests, server->request, sizeof server->request);
        if (size <= 0)
            return size == 0 ? 0 : ps_fail_malformed(&server->device->error);
        server->request_size = (size_t)size;
    }
    int status = carry_out(server);
    if (status == PENSTOCK_EAGAIN) {
        server->engine_full = true;
        return 0;
    }
    server->request_size = 0;
    server->progressed = true;
    return status;
}

static void rest(struct server *server, uint64_t waited)
{
    if (waited < SPIN_TIME)
        return;
    bool listens = takes_requests(server);
    if (listens && !ps_ring_arm(&server->requests))
        return;
    bool idle = listens && server->engine.in_flight == 0;
    struct timespec nap =
        ps_timespec(ps_min(ps_max(waited / WAIT_PER_NAP, SHORTEST_NAP), LONGEST_NAP));
    struct pollfd doorbell = {.fd = PS_FD_REQUEST_DOORBELL, .events = POLLIN};
    if (ppoll(&doorbell, 1, idle ? NULL : &nap, NULL) > 0)
        ps_eventfd_clear(PS_FD_REQUEST_DOORBELL);
}

int ps_serve(struct ps_device *device, uint32_t depth)
{
    /* It lasts as long as the process, like the device's objects that it holds. */
    static struct server server;
    server.device = device;
    int status = prepare(&server, depth);
    if (status != 0)
        return status;
    send_report(&(struct ps_report){.facts = device->facts});

    /* The default slack of 50 microseconds is longer than the shortest nap. */
    prctl(PR_SET_TIMERSLACK, PS_MICROSECOND);
    uint64_t last_progress = ps_now();
    while (status == 0 && !(server.stopping && server.engine.in_flight == 0)) {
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
