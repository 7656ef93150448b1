/*
 * The compute stream: queues a job's launches, each after a progress marker that tells the client
 * which one is running. Launches of one step that may run side by side fork onto branch streams,
 * and join the compute stream again by events.
 */
#ifndef PS_WORKER_ENGINE_COMPUTE_H
#define PS_WORKER_ENGINE_COMPUTE_H

#include "worker/engine/job.h"
#include "worker/engine/timing.h"

#include <stdatomic.h>

struct ps_channel_memory;

struct ps_compute {
    struct ps_device *device;
    struct ps_stream *stream;
    uint64_t marker_address;     /* the device's address of the channel's marker */
    _Atomic uint32_t *launching; /* as in ps_channel_memory */

    /* The flight that is being queued. */
    uint32_t flight;
    struct ps_timer *timer;

    /* These are created on first use. */
    struct ps_event *forked;
    struct ps_branch {
        struct ps_stream *stream;
        struct ps_event *ended;
    } branches[PS_MAX_BRANCHES - 1];
};

/* A launch that the device refused, which fails its flight but not the worker. */
struct ps_refusal {
    struct ps_error *error;
    uint16_t launch; /* counted from 1, or 0 for none */
    uint32_t member; /* of a serial group */
};

/* `marker_address` is where the caller has pinned the channel's markers. */
int ps_compute_open(struct ps_compute *compute, struct ps_device *device,
                    struct ps_channel_memory *channel, uint64_t marker_address);

/* Says which flight the following launches belong to. */
static inline void ps_compute_select_flight(struct ps_compute *compute, uint32_t flight,
                                            struct ps_timer *timer)
{
    compute->flight = flight;
    compute->timer = timer;
}

/* Tells the client the marker of the launch call that is under way, or 0 once it has returned. */
static inline void ps_compute_set_launching(const struct ps_compute *compute, uint32_t marker)
{
    *compute->launching = marker;
}

/* Takes the `status` of a launch call. Records a refusal and returns 0, or else returns `status`.
 */
int ps_note_refusal(struct ps_device *device, int status, const struct ps_loaded_version *version,
                    uint32_t index, struct ps_refusal *refusal);

/* `launch` is as for ps_marker(). */
int ps_compute_queue_marker(struct ps_compute *compute, uint32_t launch);

/* Zeroes what ps_layout_zeroed() asks for, except scratch. This can overlap with the uploads. */
int ps_compute_queue_zeroing(struct ps_compute *compute, const struct ps_job *job);

int ps_compute_queue_launches(struct ps_compute *compute, const struct ps_job *job,
                              struct ps_refusal *refusal);

#endif
