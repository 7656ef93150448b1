#include "client/shadow.h"

#include "client/ledger.h"

enum { SLICE_BYTES = 1 << 20 };

static uint64_t shadow_bytes(const struct ps_batch *batch, size_t slot)
{
    return ps_shadow_bytes(batch->pipeline->plan.slots[slot].kind,
                           ps_bound_ranges(&batch->bound)[slot].size);
}

static bool overlaps(struct ps_wire_range range, uint64_t start, uint64_t end)
{
    return range.size > 0 && range.offset < end && start < range.offset + range.size;
}

static const struct ps_batch *find_open_in_out(const penstock_runtime *runtime,
                                               struct ps_wire_range range)
{
    for (const struct ps_batch *open = NULL; (open = ps_ledger_next(runtime, NULL, open));) {
        const struct ps_wire_range *ranges = ps_bound_ranges(&open->bound);
        for (size_t i = 0; open->shadow.range && i < open->pipeline->plan.slot_count; i++)
            if (shadow_bytes(open, i) > 0 &&
                overlaps(range, ranges[i].offset, ranges[i].offset + ranges[i].size))
                return open;
    }
    return NULL;
}

static int check_open_in_outs(const struct ps_batch *batch, struct ps_error *error)
{
    const penstock_pipeline *pipeline = batch->pipeline;
    for (size_t i = 0; i < pipeline->plan.slot_count; i++) {
        const penstock_buffer *buffer = batch->bound.buffers[i];
        struct ps_wire_range range = ps_bound_ranges(&batch->bound)[i];
        const struct ps_batch *open =
            buffer && buffer->in_outs > 0 &&
                    overlaps(range, buffer->in_outs_start, buffer->in_outs_end)
                ? find_open_in_out(pipeline->runtime, range)
                : NULL;
        if (open)
            return PS_FAIL(error, PENSTOCK_EINVAL,
                           "slot \"%s\" overlaps an in-out of the batch with id %ju: wait for its "
                           "callback",
                           pipeline->plan.slots[i].name, (uintmax_t)open->id);
    }
    return 0;
}

static void note_in_out(penstock_buffer *buffer, struct ps_wire_range range)
{
    bool first = buffer->in_outs++ == 0;
    buffer->in_outs_start = ps_min(first ? UINT64_MAX : buffer->in_outs_start, range.offset);
    buffer->in_outs_end = ps_max(first ? 0 : buffer->in_outs_end, range.offset + range.size);
}

static int take_range(struct ps_shadow_area *area, uint64_t size, struct ps_range **range,
                      struct ps_error *error)
{
    switch (ps_ranges_take(&area->ranges, size, range)) {
    case 0:
        return 0;
    case -E2BIG:
        return PS_FAIL(error, PENSTOCK_E2BIG,
                       "its in-outs take %ju bytes, but shadow_bytes is %ju: raise that",
                       (uintmax_t)size, (uintmax_t)area->ranges.capacity);
    case -EAGAIN:
        return PS_FAIL(error, PENSTOCK_EAGAIN,
                       "the in-outs of open batches leave no room for a shadow of %ju bytes",
                       (uintmax_t)size);
    default:
        return ps_fail_no_memory(error);
    }
}

int ps_shadow_take(struct ps_batch *batch, struct ps_error *error)
{
    size_t slot_count = batch->pipeline->plan.slot_count;
    uint64_t size = 0;
    for (size_t i = 0; i < slot_count; i++)
        size += shadow_bytes(batch, i);
    batch->shadow = (struct ps_shadow){0};
    batch->bound.record->shadow = 0;
    int status = check_open_in_outs(batch, error);
    if (status != 0 || size == 0)
        return status;
    status = take_range(&batch->pipeline->runtime->shadows, size, &batch->shadow.range, error);
    if (status != 0)
        return status;
    batch->bound.record->shadow = batch->shadow.range->offset;
    for (size_t i = 0; i < slot_count; i++)
        if (shadow_bytes(batch, i) > 0)
            note_in_out(batch->bound.buffers[i], ps_bound_ranges(&batch->bound)[i]);
    return 0;
}

void ps_shadow_release(struct ps_batch *batch)
{
    penstock_runtime *runtime = batch->pipeline->runtime;
    if (!batch->shadow.range)
        return;
    for (size_t i = 0; i < batch->pipeline->plan.slot_count; i++)
        if (shadow_bytes(batch, i) > 0)
            batch->bound.buffers[i]->in_outs--;
    ps_ranges_give(&runtime->shadows.ranges, batch->shadow.range);
    batch->shadow.range = NULL;

    for (uint32_t id = 0; runtime->shadows.room_wanted && id < runtime->pipelines.capacity; id++) {
        penstock_pipeline *pipeline = runtime->pipelines.items[id];
        if (pipeline && !pipeline->released)
            ps_pipeline_offer_room(pipeline);
    }
    runtime->shadows.room_wanted = false;
}

bool ps_shadow_commit_some(struct ps_batch *batch)
{
    struct ps_shadow *shadow = &batch->shadow;
    const penstock_runtime *runtime = batch->pipeline->runtime;
    char *pool = runtime->pool.memory.data;
    const char *result = (char *)runtime->shadows.memory.data + shadow->range->offset;
    uint64_t from = shadow->committed;
    uint64_t to = ps_min(from + SLICE_BYTES, shadow->range->size);
    uint64_t start = 0;
    for (size_t i = 0; start < to; start += shadow_bytes(batch, i++)) {
        struct ps_wire_range range = ps_bound_ranges(&batch->bound)[i];
        uint64_t first = ps_max(start, from);
        uint64_t end = ps_min(start + range.size, to);
        if (shadow_bytes(batch, i) > 0 && first < end)
            memcpy(pool + range.offset + (first - start), result + first, end - first);
    }
    shadow->committed = to;
    return to == shadow->range->size;
}
