/*
 * Notices a kernel that is past its time limit, and a worker that has crashed, stopped or got
 * stuck. The supervisor thread calls these at each tick, and holds the lock.
 */
#ifndef PS_CLIENT_DEVICE_WATCHDOG_H
#define PS_CLIENT_DEVICE_WATCHDOG_H

#include "client/device/device.h"

/* Each mask has a bit for a frame. */
struct ps_verdict {
    bool gives_up;    /* the worker's `loss` is set */
    uint64_t to_stop; /* for a time limit */
    uint64_t unclear; /* those of them that may only have been held up by the others */
};

/* For a worker that is on duty and whose replies have just been collected. */
struct ps_verdict ps_watchdog_tick(struct ps_worker *worker, const struct ps_progress *progress);

static inline int ps_fail_overdue(uint32_t timeout_ms, struct ps_error *error)
{
    return PS_FAIL(error, PENSTOCK_ETIMEDOUT, "it ran for more than its limit of %u ms",
                   timeout_ms);
}

/* Whether the worker has made progress since the last tick. */
bool ps_watchdog_sees_progress(const struct ps_worker *worker);

/* Sets the device's `is_in_long_kernel` and `is_stalled`, after the ticks of its workers. */
void ps_watchdog_rate_device(struct ps_device_ctx *device);

#endif
