/*
 * Adds the runs of wire/run.h to groups. A run's batches become members like any others, but what
 * they share is worked out once. Each slot gets one stretch of the arena, in which the batches'
 * ranges follow each other, so neighbours in the pool share a transfer.
 */
#ifndef PS_WORKER_ENGINE_RUNS_H
#define PS_WORKER_ENGINE_RUNS_H

#include "worker/engine/group.h"

/* Sets the `runs` of a version that is otherwise complete. */
void ps_runs_plan(const struct ps_loaded_pipeline *pipeline, struct ps_loaded_version *version);

static inline const struct ps_run_entry *ps_entry_at(const struct ps_loaded_version *version,
                                                     const char *entries, uint32_t index)
{
    return (const void *)(entries + (size_t)index * version->runs.stride);
}

/* Validates the entries of a run whose shapes are resolved, and sets its `items` and `run`. A run
 * that cannot be grouped has no load, and has to be split. */
struct ps_group_load ps_run_measure(struct ps_job *job, struct ps_transfer_rules rules,
                                    uint64_t pool_size);

/* Returns the bytes that a measured run transfers, or 0 if its batches are too small for the copy
 * engines to be worth their driver calls. */
uint64_t ps_run_bulk_bytes(const struct ps_job *job);

/* The run must have just been measured with the group's rules. `guard` is its first batch's. */
void ps_run_add(struct ps_group *group, struct ps_job *job, struct penstock_guard guard);

#endif
