/*
 * A frame's compute stream: queues a job's launches, each after a progress marker that tells the
 * client which one is running. Launches of one step that may run side by side fork onto branch
 * streams, and join the compute stream again by events.
 */
#ifndef PS_WORKER_ENGINE_COMPUTE_H
#define PS_WORKER_ENGINE_COMPUTE_H

#include "worker/engine/job.h"
#include "worker/engine/timing.h"

#include <stdatomic.h>

struct ps_channel_memory;

struct ps_compute {
    struct ps_device *device;
    _Atomic uint32_t *marker;    /* the frame's */
    uint64_t marker_address;     /* the device's address of that */
    _Atomic uint32_t *launching; /* as in ps_channel_memory */
    struct ps_timer *timer;

    /* Of the frame's latest flight. */
    uint32_t flight;
    struct ps_stream *stream;

    /* These are created on first use. */
    struct ps_stream *streams[2]; /* the second is for urgent flights */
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

/* `markers_address` is where the caller has pinned the channel's markers. */
int ps_compute_open(struct ps_compute *compute, struct ps_channel_memory *channel,
                    uint64_t markers_address, uint32_t frame, struct ps_timer *timer);

/* Gives the frame's next flight its number. */
void ps_compute_begin_flight(struct ps_compute *compute);

/* Call it before any of the flight's work is queued. */
int ps_compute_choose_stream(struct ps_compute *compute, bool is_urgent);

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
