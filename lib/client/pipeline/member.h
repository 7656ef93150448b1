/*
 * A member is what one batch of penstock_submit() keeps for itself, whether or not it is in a run:
 * its callback, and its hold on its memory. A queue's batches have none, since the queue owns their
 * memory. No function here needs the lock.
 */
#ifndef PS_CLIENT_PIPELINE_MEMBER_H
#define PS_CLIENT_PIPELINE_MEMBER_H

#include "client/memory/copy_pool.h"
#include "client/memory/pool.h"

#include <penstock/batch.h>

struct ps_member_range {
    struct ps_view_entry entry;
    struct ps_range_sets *sets; /* that it has been added to, or NULL; see overlap.h */
    penstock_buffer *buffer;    /* that it references, or NULL */
    uint16_t slot;
    uint16_t index; /* among its member's ranges */
    bool is_read;
    bool is_written;
    bool is_staged; /* `entry` is of pageable memory, and `buffer` has its copy */
};

struct ps_member {
    alignas(PS_CACHE_LINE_BYTES) struct ps_cached cached;
    penstock_done_fn *on_done; /* or NULL */
    void *user;
    penstock_pipeline *pipeline;
    _Atomic uint64_t id; /* 0 until it is accepted */
    uint32_t range_count;
    bool is_cached;
    alignas(PS_CACHE_LINE_BYTES) struct ps_member_range ranges[];
};

/* What the client keeps for each batch besides its record or its entry. */
struct ps_place {
    struct ps_member *member; /* or NULL in a queue */
    uint64_t accepted_at;     /* or 0 if there are no statistics */
};

/* Returns a member that has no ranges yet, or NULL if memory runs out. `cache` is locked. */
struct ps_member *ps_member_new(struct ps_memory *memory, struct ps_thread_cache *cache,
                                size_t most_ranges);

/* Gives the member a buffer for each pageable range. Returns false if the pool cannot do that at
 * once. The caller does not hold the lock. */
bool ps_member_stage(struct ps_member *member, struct ps_memory *memory);

/* Fills those of inputs and in-outs. `shared` is as ps_copy_pool_add_small() takes it. */
void ps_member_copy_in(const struct ps_member *member, const struct ps_memory *memory,
                       struct ps_copy_pool *shared);

/* Returns the pageable memory that the slot is bound to. */
char *ps_member_pageable(const struct ps_member *member, const struct ps_memory *memory,
                         uint32_t slot);

static inline void ps_member_prefetch(const struct ps_member *member)
{
    for (int line = 0; line < 3; line++)
        ps_prefetch_to_write((const char *)member + (ptrdiff_t)line * PS_CACHE_LINE_BYTES);
}

/* Keeps its buffers out of the pool forever. The caller holds the lock. */
void ps_member_quarantine(struct ps_member *member, struct ps_memory *memory);

/* Lets go of the member's memory, and frees it. */
void ps_member_free(struct ps_member *member, struct ps_memory *memory, bool has_lock);

/* Frees the members that the caches have. The caller holds the lock, or the runtime has closed. */
void ps_members_free_cached(struct ps_memory *memory);

/* Does that if their number has doubled since the last time, since each cache would otherwise keep
 * as many as its thread ever had outstanding. The caller holds the lock. */
void ps_members_trim(struct ps_memory *memory);

#endif
