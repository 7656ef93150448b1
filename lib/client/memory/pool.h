/* The pinned pool and its buffers. The caller of each function holds the lock, unless its comment
 * says otherwise. buffer_cache.h spares most small buffers that lock. */
#ifndef PS_CLIENT_MEMORY_POOL_H
#define PS_CLIENT_MEMORY_POOL_H

#include "base/ranges.h"
#include "client/core/tasks.h"
#include "client/memory/thread_cache.h"
#include "client/memory/view_set.h"
#include "client/process/shm.h"

#include <penstock/buffer.h>

/* The ranges of some memory that outstanding batches read and write: see pipeline/overlap.h. */
struct ps_range_sets {
    struct ps_spinlock lock;
    struct ps_view_set read;
    struct ps_view_set written;
};

static inline void ps_range_sets_free(struct ps_range_sets *sets)
{
    ps_view_set_free(&sets->read);
    ps_view_set_free(&sets->written);
}

struct penstock_buffer {
    alignas(
        PS_CACHE_LINE_BYTES) struct ps_cached cached; /* of class 0 unless a cache may have it */
    struct ps_memory *memory;
    char *_Atomic data; /* NULL once the user has released it */
    _Atomic uint64_t size;
    uint64_t offset;             /* a copy of its range's, which saves each batch a cache miss */
    _Atomic uint64_t references; /* the user's, and one for each range that a batch binds */
    penstock_buffer *original;   /* for an alias, which references this in place of a range */
    bool is_for_staging;         /* the user never had this handle, so it can be reused at once */
    struct ps_range_sets range_sets; /* an alias uses those of its original */
    struct ps_range *range;
    struct ps_node node;         /* a buffer in a cache is still in the pool's `in_use` */
    struct ps_view_entry extent; /* an original's range, in the pool's `extents` */
    struct ps_list aliases;      /* of an original */
    struct ps_node in_original;
    uint64_t retired_at; /* as the pool counts releases */
};

/* A handle is not reused before this many others have been released, so that a second release can
 * be refused. */
enum { PS_RELEASED_HANDLES_KEPT = 1024 };

static inline uint64_t ps_cached_bytes(const struct ps_cached *cached)
{
    return (uint64_t)cached->class * PENSTOCK_BUFFER_ALIGNMENT;
}

/* Returns the buffer that owns the range: this one, unless it is an alias. */
static inline penstock_buffer *ps_buffer_original(penstock_buffer *buffer)
{
    return buffer->original ? buffer->original : buffer;
}

struct ps_pool;

/* Called just before the pool is freed, for the owner of aliases that may outlive it. */
struct ps_pool_hook {
    void (*on_destroy)(struct ps_pool_hook *hook, struct ps_pool *pool);
};

/* A zeroed pool may be freed. */
struct ps_pool {
    /* These are read without the lock. */
    struct ps_shared_memory memory;
    struct ps_thread_caches *caches;
    uint64_t most_cached_bytes; /* of one buffer */
    atomic_bool is_short;       /* someone may be waiting for space, so the caches stay empty */
    char padding[PS_CACHE_LINE_BYTES];

    struct ps_ranges ranges;
    struct ps_list in_use;
    struct ps_view_set extents;
    uint64_t cacheable_bytes;   /* of the buffers that have a class, in a cache or not */
    uint64_t passed_over_bytes; /* of those that have none, because of the limit on that sum */
    struct ps_list retired;     /* handles */
    uint64_t releases;          /* of handles that went straight to that list */
    /* Those that came through the caches may have been released earlier than others in the list. So
     * they count only for the handles that were there before the previous ones came. */
    uint64_t reclaimed_count;
    uint64_t reclaimed_after;
    uint64_t reusable_before;

    /* The sizes refused with EAGAIN lie between these. Both are 0 if nobody waits. */
    uint64_t least_wanted;
    uint64_t most_wanted;
    struct ps_tasks *tasks;
    struct ps_task space_task; /* the owner of the pool sets its function */
    struct ps_pool_hook *hook;
};

int ps_pool_open(struct ps_pool *pool, uint64_t size, struct ps_tasks *tasks,
                 struct ps_error *error);
void ps_pool_free(struct ps_pool *pool);

/* Acquires all the buffers or none. `buffers` must hold NULLs. Each buffer gets one reference. */
int ps_pool_acquire(struct ps_pool *pool, const uint64_t *sizes, size_t count,
                    penstock_buffer **buffers, struct ps_error *error);

/* Gives a second handle for the same memory, which is released separately. */
int ps_pool_alias(struct ps_pool *pool, penstock_buffer *buffer, penstock_buffer **alias,
                  struct ps_error *error);

/* Returns an unreleased buffer or alias that contains all of these bytes, or NULL. */
penstock_buffer *ps_pool_find(struct ps_pool *pool, uintptr_t address, uint64_t size);

/* The hook calls this to take over the mapping. Pages that no alias uses go back to the system. */
struct ps_shared_memory ps_pool_detach(struct ps_pool *pool);

/* Frees a buffer that has no reference left. */
void ps_pool_retire(struct ps_pool *pool, penstock_buffer *buffer);

/* The lock of the original's range sets also guards `references`, since a batch changes both. */
static inline struct ps_spinlock *ps_buffer_lock(penstock_buffer *buffer)
{
    return &ps_buffer_original(buffer)->range_sets.lock;
}

/* The caller holds that spinlock. Returns the new number, and the caller retires the buffer at 0.
 */
static inline uint64_t ps_buffer_add_references(penstock_buffer *buffer, int change)
{
    uint64_t count =
        atomic_load_explicit(&buffer->references, memory_order_relaxed) + (uint64_t)change;
    atomic_store_explicit(&buffer->references, count, memory_order_relaxed);
    return count;
}

/* This takes the spinlock itself, and does not need the lock. */
static inline uint64_t ps_buffer_change_references(penstock_buffer *buffer, int change)
{
    struct ps_spinlock *lock = ps_buffer_lock(buffer);
    ps_spin_lock(lock);
    uint64_t count = ps_buffer_add_references(buffer, change);
    ps_spin_unlock(lock);
    return count;
}

static inline void ps_buffer_ref(penstock_buffer *buffer)
{
    ps_buffer_change_references(buffer, 1);
}

static inline bool ps_buffer_unref(penstock_buffer *buffer)
{
    return ps_buffer_change_references(buffer, -1) == 0;
}

static inline void ps_pool_unref(struct ps_pool *pool, penstock_buffer *buffer)
{
    if (ps_buffer_unref(buffer))
        ps_pool_retire(pool, buffer);
}

/* Takes all buffers back from the caches, and sets `is_short`. Call it before refusing space. */
void ps_pool_reclaim(struct ps_pool *pool);

/* Returns the bytes that buffers and staging have, without those in the caches. */
uint64_t ps_pool_used_bytes(const struct ps_pool *pool);

/* Keeps the buffer's range out of the pool forever, because a worker that would not exit can still
 * write to it. */
void ps_pool_quarantine(struct ps_pool *pool, penstock_buffer *buffer);

/* Schedules on_pool_room if it is owed. Call it whenever a range has been freed. */
void ps_pool_notify(struct ps_pool *pool);

/* Returns whether on_pool_room should run now, and forgets the refusals that it answers. */
bool ps_pool_take_notice(struct ps_pool *pool);

#endif
