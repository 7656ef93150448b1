/* Chooses which batches go to the engine next: by priority, then by arrival, and in groups where
 * possible. */
#ifndef PS_WORKER_SCHEDULER_H
#define PS_WORKER_SCHEDULER_H

#include "worker/engine/engine.h"
#include "worker/registry.h"

struct ps_scheduler {
    struct ps_registry *registry;
    struct ps_backlog *backlog;
    struct ps_engine *engine;
    uint64_t pool_size;
    uint64_t retired_count; /* of flights */
    /* For each priority, how many flights of higher priority have overtaken it in a row. */
    uint32_t times_passed[PS_PRIORITY_COUNT];

    struct ps_transfer_rules rules; /* for the flight that is being started */
    bool follows_policy;            /* the pipeline's transfer policy applies to that flight */

    /* For each of the engine's frames, what to tell the transfer policy when the flight ends. */
    struct ps_policy_sample {
        uint64_t bytes; /* 0 if the policy did not apply */
        bool uses_kernel;
    } samples[PENSTOCK_MAX_DEPTH];

    /* The single batch that has been claimed but not yet submitted. It can have to wait at either
     * stage, and once it has begun, a more urgent group can overtake it. */
    enum { PS_NO_SINGLE, PS_CLAIMED, PS_BEGUN } stage;
    struct ps_queue_entry *single_entry;
    struct ps_job single;

    struct ps_job job; /* the candidate at the head of a run queue */
};

/* `scheduler` has to be zeroed. */
void ps_scheduler_init(struct ps_scheduler *scheduler, struct ps_registry *registry,
                       struct ps_engine *engine, uint64_t pool_size);

/* Takes ownership of a batch's request, and puts it in its pipeline's run queue. */
int ps_scheduler_add(struct ps_scheduler *scheduler, struct ps_queue_entry *entry, uint64_t now);

/* Starts or advances one flight. Returns EPENDING if there is nothing to do, or EAGAIN if a flight
 * has to retire first. A batch that failed before its launch is returned in `ended`. */
int ps_scheduler_advance(struct ps_scheduler *scheduler, uint64_t now,
                         const struct ps_flight **ended);

/* Both are as in ps_wire_reply. */
struct ps_run_limits {
    uint16_t batches;
    uint32_t items;
};

/* Returns how large the later runs of an ended flight's version may be. */
struct ps_run_limits ps_scheduler_run_limits(const struct ps_scheduler *scheduler,
                                             const struct ps_flight *flight);

/* Call it for each flight that ps_engine_retire() returns. */
void ps_scheduler_note_retired(struct ps_scheduler *scheduler, const struct ps_flight *flight);

#endif
