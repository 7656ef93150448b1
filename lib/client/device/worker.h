/*
 * One worker process, from its start until it has exited:
 *
 *     ABSENT --> STARTING --> READY --> LEAVING --> ABSENT
 *                    |                   ^   |
 *                    +-------------------+   +--> ABANDONED, if it does not exit in time
 *
 * A worker is "on duty" while it is STARTING or READY, as its device's active worker or its
 * standby.
 */
#ifndef PS_CLIENT_DEVICE_WORKER_H
#define PS_CLIENT_DEVICE_WORKER_H

#include "client/device/launch_clocks.h"
#include "client/process/channel.h"
#include "client/process/child.h"
#include "client/process/output.h"
#include "wire/startup.h"

/* What watchdog.c has seen of a worker. The times count from the worker's last progress. */
struct ps_watchdog {
    uint64_t last_tick; /* 0 while the worker has nothing to do */
    uint64_t reply_count;
    uint64_t heartbeats_asked;
    uint64_t next_heartbeat; /* the earliest time to ask for one */
    uint64_t between_kernels;
    uint64_t silent;
    struct ps_launch_clocks clocks;
};

/* Why a worker is given up. */
struct ps_loss {
    struct ps_error error; /* EFAULT, ETIMEDOUT, EWORKERLOST, or its device's failure */
    uint64_t time;
    /* The frames' progress markers, which name the kernels that may be to blame. */
    uint32_t markers[PENSTOCK_MAX_DEPTH];
    struct ps_violator violator; /* as in ps_report */
};

struct ps_worker {
    struct ps_device_ctx *device;

    /* Only penstock_open(), and afterwards the supervisor thread, use these. */
    struct ps_child child;
    bool may_report;
    uint64_t hung_up_at; /* when its socket closed, or 0 */
    bool cause_unknown;  /* only its exit status will tell why it was lost */
    struct ps_output output;
    struct ps_watchdog watchdog;
    uint64_t start_time;
    uint64_t kill_time; /* while it is LEAVING; PS_NEVER once it has been killed */
    uint64_t deadline;  /* for its start or its exit */
    struct ps_loss loss;

    /* The lock guards these, and only the supervisor thread changes the phase. */
    enum { PS_ABSENT, PS_STARTING, PS_READY, PS_LEAVING, PS_ABANDONED } phase;
    bool was_active;
    bool has_served;
    bool is_warm;     /* as a standby, it has loaded everything */
    bool load_failed; /* it lacked memory for a load, perhaps memory that another worker had */
    struct ps_channel channel;
    struct ps_node *last_offered; /* among its device's remote objects */
    uint64_t open_loads;
    struct ps_wire_reserve control_record;
    struct ps_request control; /* a PING or a RESERVE, outstanding while its `done` is set */
    uint64_t reserved_bytes;
};

/* What poll() has found about a worker. */
struct ps_worker_events {
    bool exited;
    bool reported;
    struct ps_report report;
};

/* The supervisor thread calls the next three without the lock. */

/* Starts the process of an ABSENT worker, and leaves nothing behind if that fails. */
int ps_worker_spawn(struct ps_worker *worker, const char *device, struct ps_error *error);

/* Reads the worker's report and output, and notices its exit. */
void ps_worker_poll(struct ps_worker *worker, const struct pollfd *entries,
                    struct ps_worker_events *events);

/* Closes all that belongs to the worker, and resets it. */
void ps_worker_forget(struct ps_worker *worker);

/* These two block. The first waits until the device is ready, and fills in its facts. The second
 * kills the worker, waits for its exit, and forgets it. */
int ps_worker_await_ready(struct ps_worker *worker, struct ps_error *error);
void ps_worker_discard(struct ps_worker *worker, uint32_t timeout_ms);

/* The caller of all the others holds the lock. */

/* Makes a STARTING worker READY. Only now does it see the requests in its ring. */
void ps_worker_accept(struct ps_worker *worker);

/* Accepts a worker that reports the right device. Otherwise it records the loss and returns false.
 */
bool ps_worker_take_report(struct ps_worker *worker, struct ps_report *report);

/* Records the worker's exit as the cause of its loss, if it was on duty or no cause was known. */
void ps_worker_take_exit(struct ps_worker *worker);

/* Records why the worker is given up. The caller then fails over. */
void ps_worker_set_loss(struct ps_worker *worker, const struct ps_error *cause, uint64_t time);

/* Records its device's failure as the worker's loss. */
void ps_worker_lose_with_device(struct ps_worker *worker);

void ps_worker_send(struct ps_worker *worker, struct ps_request *request);

/* Sends a PING or a RESERVE. Returns false if the last one is still outstanding. */
bool ps_worker_send_control(struct ps_worker *worker, enum ps_request_type type, uint64_t bytes);

/* The watchdog only notices a stopped worker that has a request, so this gives an idle one a PING.
 */
static inline void ps_worker_ping_if_idle(struct ps_worker *worker)
{
    if (ps_channel_is_idle(&worker->channel))
        ps_worker_send_control(worker, PS_REQUEST_PING, 0);
}

/* A worker that has completed a batch was healthy, so its loss does not count as a failed start. */
static inline void ps_worker_note_served(struct ps_worker *worker)
{
    worker->has_served = true;
}

/* Makes the worker LEAVING. It is asked to exit, and with `by_force` killed at once where that is
 * allowed. */
void ps_worker_dismiss(struct ps_worker *worker, bool by_force);

/* Kills a LEAVING worker when that is due. Once its time to exit is up, this makes it ABANDONED,
 * marks its device as lost, and returns true. */
bool ps_worker_abandon_if_overdue(struct ps_worker *worker);

static inline void ps_worker_set_absent(struct ps_worker *worker)
{
    worker->phase = PS_ABSENT;
}

static inline bool ps_worker_is_on_duty(const struct ps_worker *worker)
{
    return worker->phase == PS_STARTING || worker->phase == PS_READY;
}

static inline int ps_fail_late_start(uint32_t timeout_ms, int code, struct ps_error *error)
{
    return PS_FAIL(error, code, "the worker was not ready after %u ms", timeout_ms);
}

#endif
