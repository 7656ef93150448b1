#include "client/shadow.h"

enum { SLICE_BYTES = 1 << 20 };

static uint64_t shadow_bytes(const struct ps_batch *batch, size_t slot)
{
    return ps_shadow_bytes(batch->pipeline->plan.slots[slot].kind,
                           ps_bound_ranges(&batch->bound)[slot].size);
}

/* What the batch's own buffers take of the pool. */
static uint64_t bound_bytes(const struct ps_batch *batch)
{
    penstock_buffer *const *buffers = batch->bound.buffers;
    uint64_t total = 0;
    for (size_t i = 0; i < batch->pipeline->plan.slot_count; i++) {
        size_t first = 0;
        while (buffers[first] != buffers[i])
            first++;
        total += buffers[i] && first == i ? buffers[i]->range->size : 0;
    }
    return total;
}

int ps_shadow_take(struct ps_batch *batch, struct ps_error *error)
{
    struct ps_pool *pool = &batch->pipeline->runtime->pool;
    uint64_t size = 0;
    for (size_t i = 0; i < batch->pipeline->plan.slot_count; i++)
        size += shadow_bytes(batch, i);
    batch->shadow = (struct ps_shadow){0};
    batch->bound.record->shadow = 0;
    if (size == 0)
        return 0;
    if (size > pool->ranges.capacity - bound_bytes(batch))
        return PS_FAIL(
            error, PENSTOCK_E2BIG,
            "its in-outs need a shadow of %ju bytes, which cannot fit beside its buffers "
            "in a pool of %ju: raise pool_bytes",
            (uintmax_t)size, (uintmax_t)pool->ranges.capacity);
    if (ps_pool_acquire(pool, &size, 1, &batch->shadow.buffer, error) != 0)
        return ps_error_wrap(error, "its in-outs need a shadow");
    batch->bound.record->shadow = batch->shadow.buffer->range->offset;
    return 0;
}

bool ps_shadow_commit_some(struct ps_batch *batch)
{
    struct ps_shadow *shadow = &batch->shadow;
    char *pool = batch->pipeline->runtime->pool.memory.data;
    uint64_t from = shadow->committed;
    uint64_t to = ps_min(from + SLICE_BYTES, shadow->buffer->size);
    uint64_t start = 0;
    for (size_t i = 0; start < to; start += shadow_bytes(batch, i++)) {
        struct ps_wire_range range = ps_bound_ranges(&batch->bound)[i];
        uint64_t first = ps_max(start, from);
        uint64_t end = ps_min(start + range.size, to);
        if (shadow_bytes(batch, i) > 0 && first < end)
            memcpy(pool + range.offset + (first - start), shadow->buffer->data + first,
                   end - first);
    }
    shadow->committed = to;
    return to == shadow->buffer->size;
}
