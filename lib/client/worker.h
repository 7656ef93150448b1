/* One serving worker process, as the client starts it, talks to it and ends it. */
#ifndef PS_CLIENT_WORKER_H
#define PS_CLIENT_WORKER_H

#include "client/state.h"

/* What has happened to it. */
struct ps_worker_news {
    bool exited;
    bool reported;
    struct ps_report report;
};

/* These four are for the supervisor's thread, without the lock. The first starts the process of an
 * absent worker, and leaves nothing behind if it fails. The last closes all that belongs to it. */
int ps_worker_spawn(struct ps_worker *worker, const char *device, struct ps_error *error);
void ps_worker_hear(struct ps_worker *worker, const struct pollfd *entries,
                    struct ps_worker_news *news);
void ps_worker_describe_exit(const struct ps_worker *worker, struct ps_error *error);
void ps_worker_forget(struct ps_worker *worker);

/* These block. The first waits until the device is ready, and fills in the crew's facts. The
 * second kills the worker, waits for its exit, and forgets it. */
int ps_worker_await_ready(struct ps_worker *worker, struct ps_error *error);
void ps_worker_discard(struct ps_worker *worker, uint32_t timeout_ms);

/* The rest want the lock held. The first has the supervisor look at the workers regularly, until
 * every batch has ended and every request has its reply. */
void ps_keep_watch(penstock_runtime *runtime);

/* For one that has reported the right device. Only now does it see its requests. */
void ps_worker_accept(struct ps_worker *worker);

void ps_worker_send(struct ps_worker *worker, struct ps_request *request);

/* Sends a PING or a RESERVE. Returns false if one is still open. */
bool ps_worker_send_errand(struct ps_worker *worker, enum ps_request_type type, uint64_t bytes);

/* For when batches have been taken back from it. A stopped worker would otherwise look idle for as
 * long as that goes on. */
static inline void ps_worker_ping_if_idle(struct ps_worker *worker)
{
    if (ps_link_is_idle(&worker->link))
        ps_worker_send_errand(worker, PS_REQUEST_PING, 0);
}

/* Makes it leave: by itself if it has no batch, and otherwise by force where that is allowed. */
void ps_worker_dismiss(struct ps_worker *worker, bool by_force);

/* Whether one that is leaving has run out of time. It is killed when that is due. */
bool ps_worker_is_overdue(struct ps_worker *worker);

/* Whether a worker that has work must be left to finish it. */
static inline bool ps_spares_workers(const struct ps_crew *crew)
{
    return crew->facts.under_mps && !(crew->runtime->options.flags & PENSTOCK_KILL_UNDER_MPS);
}

static inline int ps_fail_late_start(const penstock_runtime *runtime, int code,
                                     struct ps_error *error)
{
    return PS_FAIL(error, code, "the worker was not ready after %u ms",
                   runtime->options.worker_timeout_ms);
}

static inline bool ps_worker_is_on_duty(const struct ps_worker *worker)
{
    return worker->phase == PS_STARTING || worker->phase == PS_READY;
}

static inline bool ps_any_worker_is_leaving(const struct ps_crew *crew)
{
    bool found = false;
    for (size_t i = 0; i < PS_WORKER_COUNT; i++)
        found |= crew->workers[i].phase == PS_LEAVING;
    return found;
}

/* Whether a batch that lacked device memory should wait for a worker's exit. */
static inline bool ps_memory_will_come_free(const struct ps_crew *crew)
{
    return ps_any_worker_is_leaving(crew) || (crew->active && crew->active->is_unfit);
}

#endif
