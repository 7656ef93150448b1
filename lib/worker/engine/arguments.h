/*
 * Writes what kernels are launched with: a job's arguments, its pointers, and the hidden parameter
 * of kernels/guard.h. Each launch has a table in its frame's pinned memory, with one entry for each
 * batch of the flight. The entries stay until the flight has retired, so that a violation can be
 * explained from them.
 */
#ifndef PS_WORKER_ENGINE_ARGUMENTS_H
#define PS_WORKER_ENGINE_ARGUMENTS_H

#include "worker/engine/job.h"

/* Sets the version's `range_count` and `entry_bytes`, and each launch's `stride`, `table` and
 * `pointers`. */
void ps_arguments_plan(const struct ps_loaded_pipeline *pipeline,
                       struct ps_loaded_version *version);

/* The offset of a batch's entry among tables that have space for `capacity` batches. */
static inline size_t ps_entry_offset(const struct ps_loaded_launch *launch, uint32_t capacity,
                                     uint32_t member)
{
    return (size_t)launch->table * capacity + (size_t)launch->stride * member;
}

/* The memory that kernels get, by slot. The workspace follows the last slot. */
struct ps_batch_ranges {
    struct penstock_range of[PENSTOCK_MAX_RANGES];
    /* For a slot in which the batches of a run differ, each one's range, or else NULL. */
    const struct penstock_range *each[PENSTOCK_MAX_RANGES];
};

/* A zero-copy input is the user's own buffer, which other batches may be reading. */
static inline uint64_t ps_read_only_bit(const struct ps_job *job, uint32_t slot)
{
    uint32_t kind = job->pipeline->slots[slot].kind;
    bool is_read_only = kind == PENSTOCK_SLOT_CONSTANT ||
                        (kind == PENSTOCK_SLOT_INPUT && job->version->zero_copy[slot]);
    return is_read_only ? PENSTOCK_READ_ONLY : 0;
}

/* Gives the ranges of a placed job for its launch `index`. */
void ps_arguments_find_ranges(const struct ps_job *job, uint32_t index,
                              struct ps_batch_ranges *ranges);

/* The entries of batches that follow each other in a launch's table. What differs between them is
 * written a field at a time for all the batches, so that the loops have no decisions to make. */
struct ps_table_rows {
    const struct ps_job *job;
    uint32_t launch;
    uint32_t count;
    char *first;
};

/* Writes all of each row but its penstock_member. `arguments` and `guard` are the first batch's,
 * and the arguments of a run's later batches are in the entries that follow. */
void ps_arguments_fill(const struct ps_table_rows *rows, const char *arguments,
                       const struct penstock_guard *guard, const struct ps_batch_ranges *ranges);

/* Writes the whole entry of a placed job that is not a run, and returns where its arguments start.
 */
char *ps_arguments_write(const struct ps_job *job, uint32_t index,
                         const struct penstock_guard *guard, char *entry);

#endif
