/* A queue's entries and its slab. Both are rings, since batches mostly end in order. Each slot
 * has a ring of its own, so that the ranges of a run are neighbours. Only the queue's thread uses
 * this. */
#ifndef PS_CLIENT_QUEUE_ENTRIES_H
#define PS_CLIENT_QUEUE_ENTRIES_H

#include "client/pipeline/version.h"

#include <penstock/queue.h>

struct ps_slab_ring {
    struct ps_plan_slot slot; /* a copy, since versions come and go */
    uint32_t index;           /* of that slot */
    uint64_t start;           /* in the slab */
    uint64_t head;            /* where the next range starts if it fits there */
    uint64_t taken;           /* both are totals, and include what a wrap skips */
    uint64_t freed;
    uint64_t reserved_at; /* where the reserved range starts */
};

/* A zeroed struct may be freed. */
struct ps_entries {
    size_t slot_count;
    uint32_t limit;
    uint32_t gap;
    uint64_t ring_bytes;
    penstock_buffer *slab;
    char *slab_data;
    struct ps_slab_ring *rings;
    uint32_t ring_count;

    /* Each entry appears twice, so that any stretch of them is contiguous. */
    penstock_entry **ring;
    char *storage;
    uint32_t *ended; /* for the first of each stretch that has been called back, its length */
    uint32_t oldest;
    uint32_t count;
    penstock_entry *reserved;   /* or NULL */
    penstock_binding *bindings; /* for the batch that is being submitted */
};

/* Takes what it needs from the version, for which the caller holds the lock. The caller then gives
 * it a slab of `ring_count` times `ring_bytes`. */
int ps_entries_init(struct ps_entries *entries, const struct ps_pipeline_version *version,
                    struct ps_error *error);
int ps_entries_open(struct ps_entries *entries, penstock_buffer *slab, uint32_t limit,
                    struct ps_error *error);
void ps_entries_free(struct ps_entries *entries);

/* Sets `reserved`, as penstock_queue_reserve() describes. */
int ps_entries_reserve(struct ps_entries *entries, uint64_t items, const uint64_t *sizes,
                       struct ps_error *error);

/* Sets `bindings` to the reserved ranges. */
void ps_entries_bind(struct ps_entries *entries);

/* Makes the reserved entry outstanding, once its batch has been accepted. */
void ps_entries_commit(struct ps_entries *entries, const penstock_batch *batch);

/* Returns the entries that follow `position` others, with the sizes of their outputs as `result`
 * has them. */
const penstock_entry *const *ps_entries_complete(struct ps_entries *entries,
                                                 const penstock_result *result, uint64_t position,
                                                 uint32_t count);

/* Frees them, and returns true, unless earlier ones are still outstanding. They then go with those.
 */
bool ps_entries_release(struct ps_entries *entries, uint64_t position, uint32_t count);

#endif
