/*
 * Runs batches through upload, compute and download, each stage on a stream of its own:
 *
 *     upload    | 1 | 2 | 3 | 4 |
 *     compute       | 1 | 2 | 3 |
 *     download          | 1 | 2 |
 *
 * Events join the stages of one batch. Nothing joins two batches: a place in the ring, and its
 * memory, are reused only after the host has seen their download end.
 *
 * A failure that a call returns ends the worker, and its cause is in the device's error. One that
 * only concerns a batch comes out as that batch's outcome.
 */
#ifndef PS_WORKER_ENGINE_H
#define PS_WORKER_ENGINE_H

#include "worker/arenas.h"
#include "worker/compute.h"
#include "worker/guards.h"
#include "worker/transfers.h"

/* One place in the ring. */
struct ps_flight {
    struct ps_event *uploaded;
    struct ps_event *computed;
    struct ps_event *downloaded;
    struct ps_arena *arena; /* NULL if the batch failed before it reached the device */
    uint64_t ticket;
    struct ps_guard_set *guards; /* to check at its end, or NULL */
    struct ps_error outcome;
    uint16_t failed_launch; /* these three as in ps_wire_reply */
    uint16_t overrun_slot;
    bool has_run;
    struct ps_loaded_pipeline *pipeline;
    bool awaits_lengths; /* and `downloaded` is then for those */
    struct ps_measures measures;
};

struct ps_engine {
    struct ps_device *device;
    struct ps_lane upload;
    struct ps_compute compute; /* the owner sets its `launching` */
    struct ps_lane download;
    /* For outputs that have a length, which would otherwise wait behind later batches' kernels. It
     * is made when it is first needed. */
    struct ps_lane late_download;
    struct ps_arenas arenas;
    uint32_t depth;
    uint32_t oldest;
    uint32_t in_flight;
    bool latest_is_alone;
    struct ps_event *latest_computed;
    struct ps_guards guards;
    struct ps_flight ring[PENSTOCK_MAX_DEPTH];
};

/* `pool` is pinned, and `mark_address` is where the device notes each launch that it starts. */
int ps_engine_open(struct ps_engine *engine, struct ps_device *device, uint32_t depth, char *pool,
                   uint64_t mark_address);

/* For a standby. An allocation can wait for as long as another process takes to exit. */
int ps_engine_reserve(struct ps_engine *engine, uint64_t arena_bytes);

bool ps_engine_has_place(const struct ps_engine *engine, const struct ps_job *job);

/* A job that has a place passes these two before the next begins. The first queues its uploads, and
 * returns EAGAIN if an earlier batch has to be retired for its memory. The second queues the rest.
 * A queued launch cannot be taken back, so for a job with a deadline it returns EPENDING while
 * earlier kernels are running. A job that has failed before its launch comes back in `ended`. */
int ps_engine_begin(struct ps_engine *engine, struct ps_job *job);
int ps_engine_launch(struct ps_engine *engine, const struct ps_job *job,
                     const struct ps_flight **ended);

/* Takes the oldest batch if it has ended, or returns EPENDING. Read it before the next start. */
int ps_engine_retire(struct ps_engine *engine, const struct ps_flight **ended);

#endif
