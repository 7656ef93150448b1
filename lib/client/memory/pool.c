#include "client/memory/pool.h"

#include "base/failure.h"
#include "base/numbers.h"
#include "client/memory/waitq.h"

#include <stdlib.h>

/* Buffers that wait in caches push later ones further into the pool, where those that stay would
 * leave no long range free. So the buffers that caches may have are limited to a part of it, which
 * has space for those that one cache holds back. */
enum { POOL_PARTS = 8, POOL_FOR_EACH_CACHED_BYTE = POOL_PARTS * PS_RELEASED_HANDLES_KEPT };

int ps_pool_open(struct ps_pool *pool, uint64_t size, struct ps_tasks *tasks,
                 struct ps_error *error)
{
    pool->tasks = tasks;
    if (size < PENSTOCK_BUFFER_ALIGNMENT)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "pool_bytes is %ju, but one buffer takes at least %d", (uintmax_t)size,
                       PENSTOCK_BUFFER_ALIGNMENT);
    int status = ps_shared_memory_create(&pool->memory, "the pool", size, error);
    pool->caches = ps_thread_caches_new();
    pool->most_cached_bytes = ps_min(size / POOL_FOR_EACH_CACHED_BYTE / PENSTOCK_BUFFER_ALIGNMENT,
                                     PS_CACHE_CLASS_COUNT - 1) *
                              PENSTOCK_BUFFER_ALIGNMENT;
    if (status == 0 &&
        (!pool->caches || ps_ranges_init(&pool->ranges, size, PENSTOCK_BUFFER_ALIGNMENT) != 0))
        return ps_fail_no_memory(error);
    return status;
}

static penstock_buffer *buffer_at(struct ps_node *node)
{
    return PS_CONTAINER(node, penstock_buffer, node);
}

void ps_pool_free(struct ps_pool *pool)
{
    if (pool->hook)
        pool->hook->on_destroy(pool->hook, pool);
    for (struct ps_node *node;
         (node = ps_list_pop(&pool->in_use)) || (node = ps_list_pop(&pool->retired));) {
        ps_range_sets_free(&buffer_at(node)->range_sets);
        free(buffer_at(node));
    }
    ps_view_set_free(&pool->extents);
    free(pool->caches);
    ps_ranges_free(&pool->ranges);
    ps_shared_memory_free(&pool->memory);
}

static penstock_buffer *take_handle(struct ps_pool *pool)
{
    const penstock_buffer *oldest = pool->retired.first ? buffer_at(pool->retired.first) : NULL;
    if (oldest && (oldest->is_for_staging || oldest->retired_at < pool->reusable_before ||
                   pool->releases - oldest->retired_at > PS_RELEASED_HANDLES_KEPT))
        return buffer_at(ps_list_pop(&pool->retired));
    return aligned_alloc(alignof(penstock_buffer), sizeof(penstock_buffer));
}

/* This asks for one contiguous range for the total, so that a waiter is described by one size. */
static int check_space(struct ps_pool *pool, const uint64_t *sizes, size_t count,
                       struct ps_error *error)
{
    uint64_t capacity = pool->ranges.capacity;
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t size = ps_max(sizes[i], 1);
        if (size > capacity - total)
            return PS_FAIL(error, PENSTOCK_E2BIG,
                           "a buffer of %ju bytes%s cannot fit in a pool of %ju: raise pool_bytes",
                           (uintmax_t)sizes[i], i > 0 ? ", with those before it," : "",
                           (uintmax_t)capacity);
        total += ps_round_up(size, PENSTOCK_BUFFER_ALIGNMENT);
    }
    if (count > 0 && !ps_ranges_has_space(&pool->ranges, total))
        ps_pool_reclaim(pool);
    if (count == 0 || ps_ranges_has_space(&pool->ranges, total))
        return 0;
    if (total > pool->ranges.longest)
        return ps_fail_quarantined(total, "the pool", &pool->ranges, error);
    pool->least_wanted = pool->least_wanted ? ps_min(pool->least_wanted, total) : total;
    pool->most_wanted = ps_max(pool->most_wanted, total);
    return PS_FAIL(error, PENSTOCK_EAGAIN, "the pool has no room for %ju bytes at the moment",
                   (uintmax_t)total);
}

/* The limit may be used up by sizes or threads that have gone. So the caches are emptied when they
 * have been passed over for long enough to pay for that. */
static uint8_t choose_class(struct ps_pool *pool, uint64_t size)
{
    uint64_t capacity = pool->ranges.capacity;
    if (size > pool->most_cached_bytes)
        return 0;
    if (pool->cacheable_bytes + size <= capacity / POOL_PARTS) {
        pool->cacheable_bytes += size;
        return (uint8_t)(size / PENSTOCK_BUFFER_ALIGNMENT);
    }
    pool->passed_over_bytes += size;
    if (pool->passed_over_bytes > capacity / 2) {
        pool->passed_over_bytes = 0;
        ps_pool_reclaim(pool);
    }
    return 0;
}

/* The caller has checked for space, so NULL means that host memory has run out. */
static penstock_buffer *take_buffer(struct ps_pool *pool, uint64_t size)
{
    struct ps_range *range;
    if (ps_ranges_take(&pool->ranges, size, &range) != 0)
        return NULL;
    penstock_buffer *buffer = take_handle(pool);
    if (!buffer) {
        ps_ranges_give(&pool->ranges, range);
        return NULL;
    }
    uint8_t class = choose_class(pool, range->size);
    *buffer = (penstock_buffer){.cached = {NULL, ps_thread_cache_index(), class},
                                .data = (char *)pool->memory.data + range->offset,
                                .size = size,
                                .offset = range->offset,
                                .range = range,
                                .references = 1};
    ps_list_append(&pool->in_use, &buffer->node);
    ps_view_entry_init(&buffer->extent, &(struct ps_view){range->offset, range->size});
    ps_view_set_add(&pool->extents, &buffer->extent);
    return buffer;
}

int ps_pool_acquire(struct ps_pool *pool, const uint64_t *sizes, size_t count,
                    penstock_buffer **buffers, struct ps_error *error)
{
    int status = check_space(pool, sizes, count, error);
    for (size_t i = 0; status == 0 && i < count; i++)
        if (!(buffers[i] = take_buffer(pool, sizes[i])))
            status = ps_fail_no_memory(error);
    for (size_t i = 0; status != 0 && i < count && buffers[i]; i++) {
        ps_pool_unref(pool, buffers[i]);
        buffers[i] = NULL;
    }
    return status;
}

/* Another thread can release the buffer at any moment, since that takes no lock. */
static bool try_to_ref(penstock_buffer *buffer)
{
    ps_spin_lock(ps_buffer_lock(buffer));
    bool is_alive = buffer->references > 0;
    ps_buffer_add_references(buffer, is_alive);
    ps_spin_unlock(ps_buffer_lock(buffer));
    return is_alive;
}

int ps_pool_alias(struct ps_pool *pool, penstock_buffer *buffer, penstock_buffer **alias,
                  struct ps_error *error)
{
    penstock_buffer *original = ps_buffer_original(buffer);
    char *data = buffer->data;
    if (!data || !try_to_ref(original))
        return PS_FAIL(error, PENSTOCK_EINVAL, "the buffer has been released");
    if (!(*alias = take_handle(pool))) {
        ps_pool_unref(pool, original);
        return ps_fail_no_memory(error);
    }
    **alias = (penstock_buffer){.memory = buffer->memory,
                                .data = data,
                                .size = buffer->size,
                                .offset = buffer->offset,
                                .references = 1,
                                .original = original};
    ps_list_append(&pool->in_use, &(*alias)->node);
    ps_list_append(&original->aliases, &(*alias)->in_original);
    return 0;
}

static bool contains(const penstock_buffer *buffer, uintptr_t address, uint64_t size)
{
    const char *data = buffer->data;
    return data && ps_range_fits(address - (uintptr_t)data, size, buffer->size);
}

penstock_buffer *ps_pool_find(struct ps_pool *pool, uintptr_t address, uint64_t size)
{
    struct ps_view_entry sought;
    ps_view_entry_init(&sought, &(struct ps_view){address - (uintptr_t)pool->memory.data, 1});
    const struct ps_view_entry *extent = ps_view_set_find(&pool->extents, &sought);
    penstock_buffer *original = extent ? PS_CONTAINER(extent, penstock_buffer, extent) : NULL;
    if (!original || contains(original, address, size))
        return original;
    for (struct ps_node *node = original->aliases.last; node; node = node->prev)
        if (contains(PS_CONTAINER(node, penstock_buffer, in_original), address, size))
            return PS_CONTAINER(node, penstock_buffer, in_original);
    return NULL;
}

struct ps_shared_memory ps_pool_detach(struct ps_pool *pool)
{
    /* An alias comes after its original in the list. */
    for (struct ps_node *node = pool->in_use.first; node; node = node->next) {
        penstock_buffer *buffer = buffer_at(node);
        buffer->references = 0;
        if (buffer->original && buffer->data)
            buffer->original->references++;
    }
    for (struct ps_node *node = pool->in_use.first; node; node = node->next)
        if (!buffer_at(node)->original && buffer_at(node)->references == 0)
            ps_ranges_give(&pool->ranges, buffer_at(node)->range);
    for (struct ps_node *node = pool->ranges.by_address.first; node; node = node->next) {
        const struct ps_range *range = PS_CONTAINER(node, struct ps_range, by_address);
        if (range->free)
            ps_shared_memory_discard(&pool->memory, range->offset, range->size);
    }
    struct ps_shared_memory memory = pool->memory;
    pool->memory = (struct ps_shared_memory){0};
    ps_close(&memory.fd);
    return memory;
}

/* This is also true if a waiter has to learn that its size can never fit. */
static bool has_wanted_space(const struct ps_pool *pool)
{
    return pool->least_wanted && (ps_ranges_has_space(&pool->ranges, pool->least_wanted) ||
                                  pool->most_wanted > pool->ranges.longest);
}

void ps_pool_notify(struct ps_pool *pool)
{
    if (pool->space_task.run && !pool->space_task.due && has_wanted_space(pool))
        ps_tasks_post(pool->tasks, &pool->space_task);
}

static void retire_handle(struct ps_pool *pool, penstock_buffer *buffer)
{
    ps_range_sets_free(&buffer->range_sets);
    ps_list_remove(&pool->in_use, &buffer->node);
    ps_list_insert(&pool->retired, buffer->is_for_staging ? NULL : pool->retired.last,
                   &buffer->node);
    buffer->retired_at = pool->releases += !buffer->is_for_staging;
}

void ps_pool_retire(struct ps_pool *pool, penstock_buffer *buffer)
{
    if (buffer->original) {
        ps_list_remove(&buffer->original->aliases, &buffer->in_original);
        retire_handle(pool, buffer);
        buffer = buffer->original;
        if (!ps_buffer_unref(buffer))
            return;
    }
    pool->cacheable_bytes -= ps_cached_bytes(&buffer->cached);
    ps_view_set_remove(&pool->extents, &buffer->extent);
    ps_ranges_give(&pool->ranges, buffer->range);
    retire_handle(pool, buffer);
    ps_pool_notify(pool);
}

static void retire_all(struct ps_pool *pool, struct ps_thread_cache *cache, struct ps_cached *list)
{
    for (struct ps_cached *next; list; list = next) {
        next = list->next;
        cache->bytes -= ps_cached_bytes(list);
        penstock_buffer *buffer = PS_CONTAINER(list, penstock_buffer, cached);
        ps_pool_retire(pool, buffer);
        buffer->retired_at = pool->releases -= !buffer->is_for_staging;
        pool->reclaimed_count += !buffer->is_for_staging;
    }
}

void ps_pool_reclaim(struct ps_pool *pool)
{
    if (pool->is_short)
        return;
    pool->is_short = true;
    /* A thread that has not seen the flag may still send a buffer to any cache. */
    ps_thread_caches_await(pool->caches);
    for (size_t i = 0; i < PS_THREAD_CACHE_COUNT; i++) {
        struct ps_thread_cache *cache = &pool->caches->all[i];
        ps_spin_lock(&cache->lock);
        for (uint32_t class = PS_MEMBER_CLASS + 1; class < PS_CACHE_CLASS_COUNT; class ++) {
            for (struct ps_cached *list; (list = ps_thread_cache_peek(cache, class));) {
                cache->ready[class] = NULL;
                retire_all(pool, cache, list);
            }
        }
        retire_all(pool, cache, cache->oldest_released);
        cache->oldest_released = cache->newest_released = NULL;
        cache->released_count = 0;
        ps_spin_unlock(&cache->lock);
    }
    if (pool->reclaimed_count < PS_RELEASED_HANDLES_KEPT)
        return;
    pool->reclaimed_count = 0;
    pool->reusable_before = pool->reclaimed_after;
    pool->reclaimed_after = ++pool->releases;
}

uint64_t ps_pool_used_bytes(const struct ps_pool *pool)
{
    /* A buffer enters one cache and leaves by another, so all are locked together. */
    struct ps_thread_cache *caches = pool->caches->all;
    uint64_t bytes = pool->ranges.taken;
    for (size_t i = 0; i < PS_THREAD_CACHE_COUNT; i++) {
        ps_spin_lock(&caches[i].lock);
        bytes -= caches[i].bytes;
    }
    for (size_t i = 0; i < PS_THREAD_CACHE_COUNT; i++)
        ps_spin_unlock(&caches[i].lock);
    return bytes;
}

void ps_pool_quarantine(struct ps_pool *pool, penstock_buffer *buffer)
{
    ps_ranges_quarantine(&pool->ranges, ps_buffer_original(buffer)->range);
}

bool ps_pool_take_notice(struct ps_pool *pool)
{
    if (!has_wanted_space(pool))
        return false;
    /* Until the largest size fits too, somebody is still waiting, and later releases must
     * notify. */
    pool->most_wanted = ps_min(pool->most_wanted, pool->ranges.longest);
    if (pool->least_wanted > pool->most_wanted ||
        ps_ranges_has_space(&pool->ranges, pool->most_wanted))
        pool->least_wanted = pool->most_wanted = 0;
    return true;
}
