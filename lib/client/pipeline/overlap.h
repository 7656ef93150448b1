/*
 * Refusing a batch whose memory overlaps that of an outstanding batch. Batches run concurrently and
 * can be replayed, so two that share bytes would race unless both only read them.
 */
#ifndef PS_CLIENT_PIPELINE_OVERLAP_H
#define PS_CLIENT_PIPELINE_OVERLAP_H

#include "base/error.h"
#include "client/pipeline/member.h"
#include "client/plan/bind.h"

struct ps_pipeline_set;

/* The memory that a slot stands for, if the slot is bound to a copy of it. */
struct ps_original_range {
    penstock_buffer *buffer; /* or NULL for pageable memory */
    struct ps_view view;     /* by address in this process; of size 0 if there is no copy */
};

/* This describes a batch in which some slots are bound to copies. */
struct ps_copied_slots {
    const struct ps_original_range *origins; /* for each slot */

    /* After a success this is called with the batch's `user`, without the lock, while the batch's
     * ranges are still registered. */
    void (*copy_out)(void *user, const uint64_t *used);
};

/* Refuses to read bytes that an outstanding batch writes. It takes the lock. */
int ps_overlap_check_read(penstock_runtime *runtime, const struct ps_original_range *origin,
                          struct ps_error *error);

/* Gives a new member the ranges of its bound batch, and references their buffers. It must run
 * before staging redirects pageable slots. `origins` is NULL, or has an entry for each slot. A
 * batch that would race is refused, and the caller then frees the member.
 *
 * Each buffer's ranges have a lock of their own, and so have those of pageable memory. The caller
 * needs the lock only if `error` is not NULL, since the message names another batch's slot. */
int ps_overlap_add(struct ps_member *member, const struct ps_bound *bound,
                   const struct ps_original_range *origins, struct ps_error *error);

/* Removes the ranges that members have staged, which nothing is copied to any more. All pageable
 * memory has one lock, which this takes once. */
void ps_overlap_remove_staged(const struct ps_place *places, uint32_t count);

/* Undoes ps_overlap_add() for one range. Returns whether its buffer has no reference left. */
static inline bool ps_overlap_remove(struct ps_member_range *range)
{
    struct ps_range_sets *sets = range->sets;
    penstock_buffer *buffer = range->buffer;
    if (sets) {
        ps_spin_lock(&sets->lock);
        ps_view_set_remove(range->is_written ? &sets->written : &sets->read, &range->entry);
        bool shares_lock = buffer && ps_buffer_lock(buffer) == &sets->lock;
        bool is_unused = shares_lock && ps_buffer_add_references(buffer, -1) == 0;
        ps_spin_unlock(&sets->lock);
        if (shares_lock)
            return is_unused;
    }
    return buffer && ps_buffer_unref(buffer);
}

#endif
