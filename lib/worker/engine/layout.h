/*
 * Lays a job out in an arena. Single and grouped flights both use this layout:
 *
 *     | ranges and state snapshots | reused scratch | lengths | workspaces |
 *                                                    `----- counters -----'
 *
 * Every part starts at a multiple of PS_SLOT_ALIGNMENT. A slot is followed by padding, and in a
 * checked pipeline it has a redzone on each side. Plan first, to learn the size, and then place.
 */
#ifndef PS_WORKER_ENGINE_LAYOUT_H
#define PS_WORKER_ENGINE_LAYOUT_H

#include "worker/engine/job.h"

enum { PS_REDZONE_BYTES = 1024 };

/* The alignment that cuMemAlloc gives, and that kernels therefore assume of their pointers. */
enum { PS_SLOT_ALIGNMENT = 256 };

struct ps_layout_options {
    /* Scratch slots whose live ranges do not overlap share memory, so the caller has to zero each
     * just before its first step. Otherwise scratch lies among the ranges, in slot order. */
    bool reuses_scratch;
    /* For each slot, whether it gets no range and no snapshot in the arena. NULL omits none. */
    const bool *omitted;
};

/* Computes the offsets of a job whose shapes are resolved. Returns the bytes that it needs. */
uint64_t ps_layout_plan(struct ps_job *job, struct ps_layout_options options);

/* Turns the offsets into addresses that start at `base`. Call it once after each plan. */
void ps_layout_place(struct ps_job *job, uint64_t base);

/* Whether the slot has redzones. For such a state slot, kernels get the snapshot in place of the
 * state itself. */
static inline bool ps_layout_has_redzones(const struct ps_job *job, uint32_t slot)
{
    return job->pipeline->checked && job->has_launches &&
           (ps_job_has_range(job, slot) ||
            (ps_job_commits(job, slot) && !job->version->variables.state_addresses[slot]));
}

/* The remaining functions need a job that has been placed. */

/* Gives an omitted slot an address outside the arena. */
static inline void ps_layout_place_outside(struct ps_job *job, uint32_t slot, uint64_t address)
{
    job->layout.slots[slot].range = address;
}

/* The memory that kernels get for the slot. The address is 0 if the slot is unbound. */
static inline struct ps_device_span ps_layout_find(const struct ps_job *job, uint32_t slot)
{
    const struct ps_slot_address *placed = &job->layout.slots[slot];
    const struct ps_device_span *persistent = ps_job_persistent(job, slot);
    if (persistent)
        return ps_layout_has_redzones(job, slot)
                   ? (struct ps_device_span){placed->snapshot, persistent->size}
                   : *persistent;
    if (job->pipeline->slots[slot].kind == PENSTOCK_SLOT_LENGTH)
        return (struct ps_device_span){placed->range, sizeof(uint64_t)};
    return (struct ps_device_span){ps_job_has_range(job, slot) ? placed->range : 0,
                                   job->bindings[slot].view.size};
}

/* The part of the slot that has to be zeroed before kernels see it. */
static inline struct ps_device_span ps_layout_zeroed(const struct ps_job *job, uint32_t slot)
{
    if (!ps_job_has_range(job, slot))
        return (struct ps_device_span){0};
    const struct ps_wire_binding *binding = &job->bindings[slot];
    const struct ps_slot_address *placed = &job->layout.slots[slot];
    /* In a checked pipeline, the redzone starts where the padding would. */
    uint64_t end = ps_layout_has_redzones(job, slot) ? binding->view.size : placed->padded_bytes;
    uint64_t start = binding->zeroing == PS_ZERO_NOTHING ? end
                     : binding->zeroing == PS_ZERO_ALL   ? 0
                                                         : binding->view.size;
    return (struct ps_device_span){placed->range + start, end - start};
}

#endif
