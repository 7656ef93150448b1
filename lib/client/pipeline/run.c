#include "client/pipeline/run.h"

#include "client/pipeline/pipeline.h"

#include <stdlib.h>

struct ps_run *ps_run_new(struct ps_memory *memory, uint32_t capacity, uint32_t stride)
{
    struct ps_run *run = malloc(sizeof *run + capacity * sizeof *run->places);
    if (!run)
        return NULL;
    *run = (struct ps_run){.references = 1, .capacity = capacity};
    if (ps_ranges_take(&memory->run_ranges, (uint64_t)capacity * stride, &run->range) == 0)
        return run;
    free(run);
    return NULL;
}

void ps_batch_leave_run(struct ps_batch *batch)
{
    struct ps_run *run = batch->run;
    batch->run = NULL;
    if (--run->references > 0)
        return;
    ps_ranges_give(&batch->pipeline->set->memory->run_ranges, run->range);
    free(run);
}

static uint32_t offset_of(const struct ps_batch *batch, uint32_t index)
{
    return (uint32_t)batch->run->range->offset +
           (batch->first + index) * batch->version->format.layout.stride;
}

struct ps_run_entry *ps_batch_entry(const struct ps_batch *batch, uint32_t index)
{
    return (void *)(ps_memory_runs(batch->pipeline->set->memory)->entries +
                    offset_of(batch, index));
}

void ps_batch_load(struct ps_batch *batch, uint32_t index)
{
    ps_entry_read(ps_batch_entry(batch, index), &batch->version->plan, &batch->version->format,
                  &batch->bound);
}

uint64_t ps_run_shadow_bytes(const struct ps_batch *batch, uint32_t count)
{
    const struct ps_entry_layout *layout = &batch->version->format.layout;
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < layout->range_count; i++)
        for (uint32_t index = 0; ps_entry_has_in_out(layout, i) && index < count; index++)
            bytes += ps_shadow_size(ps_entry_size_of(ps_batch_entry(batch, index)->ranges[i]));
    return bytes;
}

static bool is_pageable(const struct ps_batch *batch, uint32_t slot)
{
    return batch->run->pageable >> slot & 1;
}

/* Returns a bit for each range of an entry that is copied out. */
static uint32_t ranges_to_copy_out(const struct ps_batch *batch)
{
    const struct ps_entry_layout *layout = &batch->version->format.layout;
    uint32_t ranges = layout->in_outs;
    for (uint32_t i = 0; i < layout->range_count; i++)
        if (is_pageable(batch, layout->slots[i]) &&
            batch->version->plan.slots[layout->slots[i]].directions & PS_D2H)
            ranges |= 1U << i;
    return ranges;
}

uint64_t ps_run_bytes_to_copy_out(const struct ps_batch *batch)
{
    uint64_t bytes = 0;
    for (uint32_t left = ranges_to_copy_out(batch); left; left &= left - 1)
        for (uint32_t index = 0; index < batch->count; index++)
            bytes += ps_entry_size_of(ps_batch_entry(batch, index)->ranges[__builtin_ctz(left)]);
    return bytes;
}

/* Other cores wrote the member, and the device the outputs. Only short ones need the help. */
static inline void fetch_ahead(const struct ps_batch *batch, uint32_t index, uint32_t ranges)
{
    enum { MOST_BYTES = 512 };
    const char *pool = batch->pipeline->set->memory->pool.memory.data;
    ps_member_prefetch(batch->run->places[batch->first + index].member);
    for (ranges &= ~batch->version->format.layout.in_outs; ranges; ranges &= ranges - 1) {
        struct ps_entry_range range = ps_batch_entry(batch, index)->ranges[__builtin_ctz(ranges)];
        for (uint64_t at = 0; at < ps_min(ps_entry_size_of(range), MOST_BYTES);
             at += PS_CACHE_LINE_BYTES)
            __builtin_prefetch(pool + ps_entry_offset_of(range) + at);
    }
}

/* Copies range `i` of a batch. An in-out's result is at the offset `shadow`. */
static inline void copy_range(const struct ps_batch *batch, uint32_t index, uint32_t i,
                              uint64_t shadow, struct ps_copy_pool *shared)
{
    const struct ps_entry_layout *layout = &batch->version->format.layout;
    const struct ps_memory *memory = batch->pipeline->set->memory;
    struct ps_entry_range range = ps_batch_entry(batch, index)->ranges[i];
    char *in_pool = (char *)memory->pool.memory.data + ps_entry_offset_of(range);
    const struct ps_member *member = batch->run->places[batch->first + index].member;
    char *to = is_pageable(batch, layout->slots[i])
                   ? ps_member_pageable(member, memory, layout->slots[i])
                   : in_pool;
    char *from =
        ps_entry_has_in_out(layout, i) ? (char *)memory->shadows.memory.data + shadow : in_pool;
    ps_copy_pool_add_bytes(shared, to, from, (uint32_t)ps_entry_size_of(range));
}

void ps_run_copy_out(const struct ps_batch *batch, uint32_t first, uint32_t end,
                     struct ps_copy_pool *shared)
{
    enum { BATCHES_AHEAD = 4 };
    const struct ps_entry_layout *layout = &batch->version->format.layout;
    uint32_t ranges = ranges_to_copy_out(batch);
    uint64_t shadow = batch->bound.record->shadow + ps_run_shadow_bytes(batch, first);
    for (uint32_t index = first; ranges && index < end; index++) {
        if (batch->run->pageable && index + BATCHES_AHEAD < batch->count)
            fetch_ahead(batch, index + BATCHES_AHEAD, ranges);
        for (uint32_t left = ranges; left; left &= left - 1) {
            uint32_t i = (uint32_t)__builtin_ctz(left);
            uint64_t size = ps_entry_size_of(ps_batch_entry(batch, index)->ranges[i]);
            if (size > 0)
                copy_range(batch, index, i, shadow, shared);
            shadow += ps_entry_has_in_out(layout, i) ? ps_shadow_size(size) : 0;
        }
    }
}

static void describe(struct ps_batch *batch)
{
    struct ps_wire_batch *record = batch->bound.record;
    memset(batch->bound.output_bytes, 0, batch->pipeline->slot_count * sizeof(uint64_t));
    ps_batch_load(batch, 0);
    record->followers = batch->count - 1;
    record->entry_offset = offset_of(batch, 0);
    record->seq.id = batch->id;
    record->shadow = batch->shadow.range ? batch->shadow.range->offset : 0;
    batch->is_cancelled = batch->count == 1 && ps_batch_entry(batch, 0)->is_cancelled;
}

void ps_run_cut(struct ps_batch *batch, struct ps_batch *front, uint32_t count)
{
    batch->run->references++;
    front->count = count;
    batch->first += count;
    batch->count -= count;
    describe(front);
    describe(batch);
}
