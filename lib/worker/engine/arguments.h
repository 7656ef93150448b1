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

/* The memory that a batch's kernels get, by slot. The workspace follows the last slot. */
struct ps_batch_ranges {
    struct penstock_range of[PENSTOCK_MAX_RANGES];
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

/* What one batch gives one launch. `guard` has the batch's addresses and epoch. */
struct ps_launch_values {
    struct penstock_member member;
    const char *arguments;
    const struct ps_batch_ranges *ranges;
    const struct penstock_guard *guard;
};

void ps_arguments_list_ranges(const struct ps_job *job, uint32_t index,
                              const struct ps_batch_ranges *ranges, struct penstock_range *list);

/* Writes the entry of one of the job's batches, and returns where its arguments start. This is
 * inline because it is most of the worker's time for a batch of a run. */
static inline char *ps_arguments_fill(const struct ps_job *job, uint32_t index,
                                      const struct ps_launch_values *values, char *entry)
{
    const struct ps_loaded_launch *launch = &job->version->launches[index];
    const struct ps_wire_launch *layout = &launch->layout;
    *(struct penstock_member *)entry = values->member;
    char *arguments = entry + sizeof(struct penstock_member);
    memcpy(arguments, values->arguments, layout->argument_bytes);
    if (ps_has_hidden_parameter(layout))
        *ps_launch_table(layout, arguments) = (struct penstock_table){0};
    struct penstock_guard *guard = ps_launch_guard(layout, arguments);
    if (guard) {
        *guard = *values->guard;
        guard->launch = (unsigned short)index;
        guard->range_count = layout->features & PS_NEEDS_RANGES ? job->version->range_count : 0;
        memset(ps_guard_sizes(guard), 0, layout->param_count * sizeof(uint64_t));
        if (layout->features & PS_NEEDS_RANGES)
            ps_arguments_list_ranges(job, index, values->ranges,
                                     ps_guard_ranges(guard, layout->param_count));
    }
    for (uint32_t i = 0, count = launch->pointer_count; i < count; i++) {
        struct ps_pointer_param param = launch->pointers[i];
        struct penstock_range range = values->ranges->of[param.range];
        memcpy(arguments + param.offset, &range.start, sizeof range.start);
        if (guard)
            ps_guard_sizes(guard)[param.index] = range.size;
    }
    return arguments;
}

/* Does both steps for a placed job that is not a run. */
char *ps_arguments_write(const struct ps_job *job, uint32_t index,
                         const struct penstock_guard *guard, char *entry);

#endif
