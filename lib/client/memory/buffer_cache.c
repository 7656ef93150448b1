#include "client/memory/buffer_cache.h"

#include "base/numbers.h"

static void put_back(struct ps_thread_cache *cache, penstock_buffer **buffer)
{
    ps_thread_cache_put(cache, &(*buffer)->cached);
    *buffer = NULL;
}

/* The first buffer is usually an input, which is filled at once. The submit would wait for those
 * writes at its first atomic operation, unless the lines have been fetched by then. */
static void fetch_ahead(const struct ps_pool *pool, const struct ps_cached *next, size_t count)
{
    enum { MOST_BYTES = 512 };
    next = next && count > 1 ? next->next : next;
    if (!next)
        return;
    const char *data =
        (char *)pool->memory.data + PS_CONTAINER(next, const penstock_buffer, cached)->offset;
    for (uint64_t at = 0; at < ps_min(ps_cached_bytes(next), MOST_BYTES); at += PS_CACHE_LINE_BYTES)
        ps_prefetch_to_write(data + at);
}

bool ps_buffers_take_cached(struct ps_pool *pool, const uint64_t *sizes, size_t count,
                            penstock_buffer **buffers)
{
    struct ps_thread_cache *cache = ps_thread_cache_enter(pool->caches);
    size_t taken = 0;
    for (; taken < count && ps_max(sizes[taken], 1) <= pool->most_cached_bytes; taken++) {
        uint64_t class = ps_divide_up(ps_max(sizes[taken], 1), PENSTOCK_BUFFER_ALIGNMENT);
        struct ps_cached *cached = ps_thread_cache_take(cache, (uint32_t) class);
        if (!cached)
            break;
        buffers[taken] = PS_CONTAINER(cached, penstock_buffer, cached);
        if (taken == 0)
            fetch_ahead(pool, cache->ready[class], count);
    }
    bool has_all = taken == count;
    while (!has_all && taken > 0)
        put_back(cache, &buffers[--taken]);
    for (size_t i = 0; i < taken; i++) {
        penstock_buffer *buffer = buffers[i];
        cache->bytes -= ps_cached_bytes(&buffer->cached);
        buffer->is_for_staging = false;
        atomic_store_explicit(&buffer->size, sizes[i], memory_order_relaxed);
        atomic_store_explicit(&buffer->references, 1, memory_order_relaxed);
        atomic_store_explicit(&buffer->data, (char *)pool->memory.data + buffer->offset,
                              memory_order_release);
    }
    ps_thread_cache_leave(cache);
    return has_all;
}

penstock_buffer *ps_buffer_take_small(struct ps_memory *memory, uint64_t size)
{
    struct ps_pool *pool = &memory->pool;
    penstock_buffer *buffer = NULL;
    if (!ps_buffers_take_cached(pool, &size, 1, &buffer)) {
        struct ps_error unused;
        ps_lock(memory->core);
        ps_memory_note_relief(memory);
        if (!pool->is_short && ps_ranges_has_space(&pool->ranges, ps_max(size, 1)) &&
            ps_pool_acquire(pool, &size, 1, &buffer, &unused) == 0)
            buffer->memory = memory;
        ps_unlock(memory->core);
    }
    /* The user never has this handle, so it counts as released from the start. */
    if (buffer) {
        atomic_store_explicit(&buffer->data, NULL, memory_order_relaxed);
        buffer->is_for_staging = true;
    }
    return buffer;
}

/* Returns the buffer whose handle may be reused now that this one is held back, or NULL. */
static struct ps_cached *hold_back(struct ps_thread_cache *cache, struct ps_cached *cached)
{
    cached->next = NULL;
    *(cache->oldest_released ? &cache->newest_released->next : &cache->oldest_released) = cached;
    cache->newest_released = cached;
    if (cache->released_count < PS_RELEASED_HANDLES_KEPT) {
        cache->released_count++;
        return NULL;
    }
    struct ps_cached *oldest = cache->oldest_released;
    cache->oldest_released = oldest->next;
    __builtin_prefetch(oldest->next);
    return oldest;
}

/* The buffer waits in this thread's cache until its handle may be reused, and then goes home. */
static bool keep_in_cache(struct ps_pool *pool, penstock_buffer *buffer)
{
    struct ps_thread_cache *cache = ps_thread_cache_enter(pool->caches);
    bool is_kept = !pool->is_short;
    if (is_kept) {
        cache->bytes += ps_cached_bytes(&buffer->cached);
        struct ps_cached *reusable =
            buffer->is_for_staging ? &buffer->cached : hold_back(cache, &buffer->cached);
        if (reusable && reusable->home == cache->index)
            ps_thread_cache_put(cache, reusable);
        else if (reusable)
            ps_thread_caches_give(pool->caches, reusable);
    }
    ps_thread_cache_leave(cache);
    return is_kept;
}

void ps_buffer_retire(penstock_buffer *buffer)
{
    struct ps_memory *memory = buffer->memory;
    if (buffer->cached.class != 0 && keep_in_cache(&memory->pool, buffer))
        return;
    ps_lock(memory->core);
    ps_pool_retire(&memory->pool, buffer);
    ps_waitq_advance(&memory->staging_queue);
    ps_unlock(memory->core);
}
