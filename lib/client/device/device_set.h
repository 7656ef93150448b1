/* All the devices of a runtime. */
#ifndef PS_CLIENT_DEVICE_DEVICE_SET_H
#define PS_CLIENT_DEVICE_DEVICE_SET_H

#include "client/core/events.h"
#include "client/device/device.h"
#include "client/memory/memory.h"
#include "wire/device_list.h"

#include <stdatomic.h>

struct ps_device_set {
    /* These are fixed at open. */
    struct ps_core *core;
    const struct ps_launcher *launcher;
    struct ps_memory *memory;
    struct ps_events *events;
    struct ps_runtime_records *records;
    /* Empties a worker's telemetry ring, whose entries name objects by ids that are about to be
     * reused. */
    void (*collect_telemetry)(struct ps_device_ctx *device);
    struct ps_device_ctx *all;
    uint32_t count;
    struct ps_device_facts facts; /* what plans and batches are checked against */

    bool
        is_ticking; /* the watchdog's timer is running, so a request need not wake the supervisor */
    bool had_requests;  /* since the last tick */
    uint64_t time_hung; /* spent in kernels, on any device, that went on to time out */
    uint64_t hung_until;
    char padding[PS_CACHE_LINE_BYTES];
    /* Each reply signal's count before the rings were last emptied. It is read without the lock. */
    _Atomic uint64_t collected[PS_LISTENER_COUNT];
    _Atomic uint64_t noticed[PS_LISTENER_COUNT]; /* see ps_spin_sees_work() */
    char more_padding[PS_CACHE_LINE_BYTES];
};

// NOLINTBEGIN(bugprone-macro-parentheses): it declares `device`
#define PS_EACH_DEVICE(device, set)                                                                \
    for (struct ps_device_ctx *device = (set)->all; (device) < (set)->all + (set)->count;          \
         (device)++)
// NOLINTEND(bugprone-macro-parentheses)

/* Starts a worker on each device of the list, blocks until all are ready, and fills in the facts.
 * The caller has filled in the pointers to other modules, and closes the set even if this fails. */
int ps_devices_open(struct ps_device_set *set, const struct ps_device_list *list,
                    struct ps_error *error);

/* Kills the workers that are left: abandoned ones, or those of a runtime that failed to open. The
 * caller does not hold the lock. */
void ps_devices_kill_workers(struct ps_device_set *set);
void ps_devices_free(struct ps_device_set *set);

/* Whether no worker is left that is worth waiting for. Only the supervisor thread calls this. */
bool ps_devices_are_gone(const struct ps_device_set *set);

static inline int ps_check_device(const struct ps_device_set *set, size_t index)
{
    return index < set->count ? 0
                              : PS_FAIL(ps_thread_error(), PENSTOCK_EINVAL,
                                        "the runtime has no device %zu", index);
}

/* The caller of all the others holds the lock, unless they say otherwise. */

/* Refuses new work if the runtime is closing or has no device left. */
static inline int ps_check_working(const struct ps_device_set *set)
{
    const struct ps_core *core = set->core;
    if (core->closing || !ps_has_failed(core))
        return ps_check_open(core);
    return PS_FAIL(ps_thread_error(), PENSTOCK_EDEVICELOST,
                   "this runtime has lost %s, so close it and open another: %s",
                   set->count > 1 ? "all of its devices" : "its device", core->failure.message);
}

/* Marks the runtime and each remaining device as failed, for a close with ABORT. */
void ps_devices_abort(struct ps_device_set *set);

/* Starts the watchdog's ticks. They go on until ps_devices_end_tick() finds nothing to watch. */
static inline void ps_devices_start_ticks(struct ps_device_set *set)
{
    if (set->had_requests)
        return;
    if (!set->is_ticking)
        ps_wake_supervisor(set->core);
    set->is_ticking = set->had_requests = true;
}

void ps_devices_end_tick(struct ps_device_set *set, bool has_batches);

/* These do as their namesakes in channel.h, for the channel of each active worker. */
static inline void ps_devices_cork(struct ps_device_set *set)
{
    PS_EACH_DEVICE (device, set)
        if (device->active)
            ps_channel_cork(&device->active->channel);
}

static inline void ps_devices_uncork(struct ps_device_set *set)
{
    PS_EACH_DEVICE (device, set)
        if (device->active)
            ps_channel_uncork(&device->active->channel);
}

/* Takes all replies of the active workers. The supervisor thread deals with a damaged channel. */
void ps_devices_collect(struct ps_device_set *set);

/* These three need no lock. */
static inline struct ps_reply_signal *ps_devices_signal(const struct ps_device_set *set,
                                                        enum ps_listener listener)
{
    return &ps_memory_runs(set->memory)->signals[listener];
}

static inline bool ps_devices_have_replies(const struct ps_device_set *set,
                                           enum ps_listener listener)
{
    return ps_devices_signal(set, listener)->count != set->collected[listener];
}

/* Asks for the listener's doorbell. Returns false if there are already replies to collect. */
static inline bool ps_devices_arm(const struct ps_device_set *set, enum ps_listener listener)
{
    return ps_reply_signal_arm(ps_devices_signal(set, listener), set->collected[listener]);
}

/* Whether threads spin by default. The cpu device needs the cores for its kernels. */
static inline bool ps_devices_suit_spinning(const struct ps_device_set *set)
{
    return set->core->options.waiting == PENSTOCK_WAIT_ADAPTIVE &&
           set->facts.target.kind != PS_DEVICE_CPU;
}

/* Whether any active worker could send a reply. */
bool ps_devices_may_reply(const struct ps_device_set *set);

/* Tells the active workers whether a trace is on, and that a window of statistics has begun. */
void ps_devices_update_tracing(struct ps_device_set *set);
void ps_devices_begin_window(struct ps_device_set *set);

#endif
