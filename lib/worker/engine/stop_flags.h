/*
 * The stop flags and the reports of kernels/guard.h. Each frame has one of each for every batch
 * that its flight can hold. A kernel sets a flag at a violation, and the host sets it to stop the
 * batch.
 *
 * A frame keeps its epoch until one of its flags has been set. A batch that ends well therefore
 * costs no driver call: nothing has to be cleared, and a graph's parameters stay the same.
 */
#ifndef PS_WORKER_ENGINE_STOP_FLAGS_H
#define PS_WORKER_ENGINE_STOP_FLAGS_H

#include "worker/engine/device_memory.h"

#include <penstock/runtime.h>

/* In pinned host memory. */
struct ps_frame_reports {
    struct penstock_report reports[PENSTOCK_MAX_GROUP_LIMIT];
    /* What the host has uploaded to each flag. Only the current epoch means that it is set. */
    uint64_t uploaded[PENSTOCK_MAX_GROUP_LIMIT];
};

struct ps_frame_flags {
    struct ps_frame_reports *host;
    struct penstock_guard first; /* for the flight's first batch */
    struct ps_event *event;      /* follows the frame's latest upload */
    bool has_uploads;            /* in this epoch */
    uint32_t reports_end;        /* one past the last batch that has a report, or 0 */
};

struct ps_stop_flags {
    struct ps_device *device;
    struct ps_stream *stream; /* its own, so that a stop waits for no batch */
    struct ps_frame_flags frames[PENSTOCK_MAX_DEPTH];
};

int ps_stop_flags_open(struct ps_stop_flags *flags, struct ps_device *device, uint32_t depth);

/* Call it before each flight. */
void ps_stop_flags_clear(struct ps_stop_flags *flags, uint32_t frame);

/* Makes a batch's guard that of the batch which comes `count` later in its flight. */
static inline void ps_stop_flags_skip(struct penstock_guard *guard, uint32_t count)
{
    guard->stop += count * sizeof(uint64_t);
    guard->report += count * sizeof(struct penstock_report);
}

/* Returns the addresses and the epoch for one batch of the frame's flight. */
static inline struct penstock_guard ps_stop_flags_guard(const struct ps_stop_flags *flags,
                                                        uint32_t frame, uint32_t member, bool traps)
{
    struct penstock_guard guard = flags->frames[frame].first;
    ps_stop_flags_skip(&guard, member);
    guard.traps = traps;
    return guard;
}

/* Sets the flags of `count` batches, from `first` on. */
int ps_stop_flags_set(struct ps_stop_flags *flags, uint32_t frame, uint32_t first, uint32_t count);

static inline bool ps_stop_flags_host_has_set(const struct ps_stop_flags *flags, uint32_t frame,
                                              uint32_t member)
{
    const struct ps_frame_flags *own = &flags->frames[frame];
    return own->has_uploads && own->host->uploaded[member] == own->first.epoch;
}

/* Stops a single batch or a serial group, unless the host has done so already. */
static inline int ps_stop_flags_set_first(struct ps_stop_flags *flags, uint32_t frame)
{
    return ps_stop_flags_host_has_set(flags, frame, 0) ? 0 : ps_stop_flags_set(flags, frame, 0, 1);
}

/* Returns EPENDING until the frame's uploads have arrived. Its flight must not retire before, or a
 * late one could clear a flag that a kernel of the next flight has set. */
static inline int ps_stop_flags_query(const struct ps_stop_flags *flags, uint32_t frame)
{
    const struct ps_frame_flags *own = &flags->frames[frame];
    return own->has_uploads ? flags->device->ops->query(flags->device, own->event) : 0;
}

/* Looks for the reports of a flight of `count` batches, whose kernels have ended. Returns whether
 * any of its flags is set. */
bool ps_stop_flags_collect(struct ps_stop_flags *flags, uint32_t frame, uint32_t count);

static inline const struct penstock_report *ps_stop_flags_report(const struct ps_stop_flags *flags,
                                                                 uint32_t frame, uint32_t member)
{
    return &flags->frames[frame].host->reports[member];
}

static inline bool ps_stop_flags_has_report(const struct ps_stop_flags *flags, uint32_t frame,
                                            uint32_t member)
{
    return __atomic_load_n(&ps_stop_flags_report(flags, frame, member)->key, __ATOMIC_ACQUIRE) != 0;
}

#endif
