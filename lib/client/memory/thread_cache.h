/*
 * Caches of small objects, so that threads that acquire, submit and release share no lock. Each
 * thread has its own cache until there are more threads than caches, and so a thread that exits
 * leaves nothing to clean up.
 *
 * An object is usually freed by the callback thread. It goes back to the cache that first made it,
 * whose thread takes all that have come back in one step.
 *
 * A cache's lock also serves as a read lock for data that seldom changes. The writer changes a
 * pointer, and then waits for the readers with ps_thread_caches_await(). The lock comes before a
 * cache's lock.
 */
#ifndef PS_CLIENT_MEMORY_THREAD_CACHE_H
#define PS_CLIENT_MEMORY_THREAD_CACHE_H

#include "base/processor.h"
#include "base/spinlock.h"

#include <stdalign.h>
#include <stddef.h>
#include <stdint.h>

/* Class 0 is for the members of pipeline/member.h, and class n for buffers of n units. */
enum { PS_THREAD_CACHE_COUNT = 32, PS_MEMBER_CLASS = 0, PS_CACHE_CLASS_COUNT = 65 };

/* An object that a cache can hold has one of these. */
struct ps_cached {
    struct ps_cached *next;
    uint8_t home; /* the index of its cache */
    uint8_t class;
};

struct ps_thread_cache {
    alignas(2 * PS_CACHE_LINE_BYTES) struct ps_spinlock lock;
    uint8_t index;

    /* The lock of the cache guards these. They are for pool.c. */
    struct ps_cached *oldest_released;
    struct ps_cached *newest_released;
    uint32_t released_count;
    uint64_t bytes; /* of the pool; only the sum over all caches has a meaning */

    struct ps_cached *ready[PS_CACHE_CLASS_COUNT];
    alignas(2 * PS_CACHE_LINE_BYTES) struct ps_cached *_Atomic returned[PS_CACHE_CLASS_COUNT];
};

struct ps_thread_caches {
    struct ps_thread_cache all[PS_THREAD_CACHE_COUNT];
    /* These are for member.c: how many members exist, and how many the last trim has left. */
    _Atomic uint64_t member_count;
    uint64_t members_left;
};

/* Returns NULL if memory runs out. The owners of the objects take them out before the free(). */
struct ps_thread_caches *ps_thread_caches_new(void);

uint8_t ps_thread_cache_index(void);

/* Returns this thread's cache, locked. */
static inline struct ps_thread_cache *ps_thread_cache_enter(struct ps_thread_caches *caches)
{
    struct ps_thread_cache *cache = &caches->all[ps_thread_cache_index()];
    ps_spin_lock(&cache->lock);
    return cache;
}

static inline void ps_thread_cache_leave(struct ps_thread_cache *cache)
{
    ps_spin_unlock(&cache->lock);
}

/* Returns once every thread that had entered its cache has left it. */
void ps_thread_caches_await(struct ps_thread_caches *caches);

/* Returns the object that ps_thread_cache_take() would, or NULL. The cache is locked for both. */
static inline struct ps_cached *ps_thread_cache_peek(struct ps_thread_cache *cache, uint32_t class)
{
    if (!cache->ready[class] && atomic_load_explicit(&cache->returned[class], memory_order_relaxed))
        cache->ready[class] = atomic_exchange(&cache->returned[class], NULL);
    return cache->ready[class];
}

static inline struct ps_cached *ps_thread_cache_take(struct ps_thread_cache *cache, uint32_t class)
{
    struct ps_cached *object = ps_thread_cache_peek(cache, class);
    if (!object)
        return NULL;
    /* Another core may have written the later objects, whose busy parts have up to three cache
     * lines. The next one was fetched by the call before this. */
    const struct ps_cached *next = cache->ready[class] = object->next;
    for (int line = 0; next && next->next && line < 3; line++)
        ps_prefetch_to_write((const char *)next->next + (ptrdiff_t)line * PS_CACHE_LINE_BYTES);
    return object;
}

/* This is for an object whose home is this cache. */
static inline void ps_thread_cache_put(struct ps_thread_cache *cache, struct ps_cached *object)
{
    object->next = cache->ready[object->class];
    cache->ready[object->class] = object;
}

/* Sends an object home. This needs no lock. */
static inline void ps_thread_caches_give(struct ps_thread_caches *caches, struct ps_cached *object)
{
    struct ps_cached *_Atomic *list = &caches->all[object->home].returned[object->class];
    object->next = atomic_load_explicit(list, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(list, &object->next, object))
        continue;
}

#endif
