#include "client/pipeline/member.h"

#include "client/memory/buffer_cache.h"
#include "client/pipeline/overlap.h"

#include <stdlib.h>

enum { CACHED_RANGES = PS_MAX_RUN_RANGES, SPARE_MEMBERS = 16384 };

struct ps_member *ps_member_new(struct ps_memory *memory, struct ps_thread_cache *cache,
                                size_t most_ranges)
{
    bool is_cached = most_ranges <= CACHED_RANGES;
    struct ps_cached *cached = is_cached ? ps_thread_cache_take(cache, PS_MEMBER_CLASS) : NULL;
    size_t size = sizeof(struct ps_member) +
                  ps_max(most_ranges, CACHED_RANGES) * sizeof(struct ps_member_range);
    struct ps_member *member =
        cached ? PS_CONTAINER(cached, struct ps_member, cached)
               : aligned_alloc(PS_CACHE_LINE_BYTES, ps_round_up(size, PS_CACHE_LINE_BYTES));
    if (!member)
        return NULL;
    if (is_cached && !cached)
        memory->pool.caches->member_count++;
    member->cached = (struct ps_cached){NULL, cache->index, PS_MEMBER_CLASS};
    atomic_init(&member->id, 0);
    member->range_count = 0;
    member->is_cached = is_cached;
    return member;
}

/* The offsets of pageable memory are those of ps_range_bind(). */
static char *pageable_of(const struct ps_member_range *range, const struct ps_memory *memory)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (char *)(uintptr_t)(range->entry.start - memory->pool.memory.size);
}

char *ps_member_pageable(const struct ps_member *member, const struct ps_memory *memory,
                         uint32_t slot)
{
    const struct ps_member_range *range = member->ranges;
    while (range->slot != slot)
        range++;
    return pageable_of(range, memory);
}

bool ps_member_stage(struct ps_member *member, struct ps_memory *memory)
{
    for (struct ps_member_range *range = member->ranges;
         range < member->ranges + member->range_count; range++) {
        uint64_t size = range->entry.end - range->entry.start;
        if (range->buffer)
            continue;
        if (!(range->buffer = ps_buffer_take_small(memory, size)))
            return false;
        range->is_staged = size > 0;
    }
    return true;
}

void ps_member_copy_in(const struct ps_member *member, const struct ps_memory *memory,
                       struct ps_copy_pool *shared)
{
    for (const struct ps_member_range *range = member->ranges;
         range < member->ranges + member->range_count; range++) {
        uint32_t size = (uint32_t)(range->entry.end - range->entry.start);
        if (range->is_staged && range->is_read)
            ps_copy_pool_add_bytes(shared, (char *)memory->pool.memory.data + range->buffer->offset,
                                   pageable_of(range, memory), size);
    }
}

void ps_member_quarantine(struct ps_member *member, struct ps_memory *memory)
{
    for (struct ps_member_range *range = member->ranges;
         range < member->ranges + member->range_count; range++) {
        if (range->buffer)
            ps_pool_quarantine(&memory->pool, range->buffer);
        range->buffer = NULL;
    }
}

void ps_member_free(struct ps_member *member, struct ps_memory *memory, bool has_lock)
{
    for (struct ps_member_range *range = member->ranges;
         range < member->ranges + member->range_count; range++) {
        if (!ps_overlap_remove(range))
            continue;
        if (has_lock)
            ps_pool_retire(&memory->pool, range->buffer);
        else
            ps_buffer_retire(range->buffer);
    }
    if (member->is_cached)
        ps_thread_caches_give(memory->pool.caches, &member->cached);
    else
        free(member);
}

void ps_members_free_cached(struct ps_memory *memory)
{
    struct ps_thread_caches *caches = memory->pool.caches;
    for (size_t i = 0; caches && i < PS_THREAD_CACHE_COUNT; i++) {
        ps_spin_lock(&caches->all[i].lock);
        uint64_t count = 0;
        for (struct ps_cached *cached;
             (cached = ps_thread_cache_take(&caches->all[i], PS_MEMBER_CLASS)); count++)
            free(PS_CONTAINER(cached, struct ps_member, cached));
        caches->members_left = atomic_fetch_sub(&caches->member_count, count) - count;
        ps_spin_unlock(&caches->all[i].lock);
    }
}

void ps_members_trim(struct ps_memory *memory)
{
    const struct ps_thread_caches *caches = memory->pool.caches;
    if (caches->member_count > 2 * caches->members_left + SPARE_MEMBERS)
        ps_members_free_cached(memory);
}
