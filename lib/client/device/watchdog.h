/*
 * Notices a kernel that is past its time limit, and a worker that has crashed, stopped or got
 * stuck. The supervisor thread calls these at each tick, and holds the lock.
 */
#ifndef PS_CLIENT_DEVICE_WATCHDOG_H
#define PS_CLIENT_DEVICE_WATCHDOG_H

#include "base/clock.h"
#include "client/device/device.h"

/* A time limit is noticed up to two ticks late. */
#define PS_TICK_INTERVAL (4 * PS_MILLISECOND)

/* What a worker is running, by its latest progress marker. */
struct ps_progress {
    uint32_t marker;
    size_t kernel_count; /* that have started and not ended */
    uint32_t timeout_ms; /* of their pipeline */
    bool can_stop;       /* through their stop flags */
    bool is_overdue;     /* they have been asked to, for their time limit */
    bool is_cancelled;   /* they have been asked to for a cancel, and serve no other batch */
};

enum ps_verdict {
    PS_CARRY_ON,
    PS_STOP_KERNELS, /* those of the progress marker, which are past their time limit */
    PS_GIVE_UP       /* the worker's `loss` is set */
};

/* For a worker that is on duty and whose replies have just been collected. */
enum ps_verdict ps_watchdog_tick(struct ps_worker *worker, struct ps_progress progress);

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
