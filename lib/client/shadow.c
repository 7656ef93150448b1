#include "client/shadow.h"

#include "client/shadow_line.h"

#include <search.h>

enum { SLICE_BYTES = 1 << 20 };

static uint64_t shadow_bytes(const struct ps_batch *batch, size_t slot)
{
    return ps_shadow_bytes(batch->lineup->plan.slots[slot].kind,
                           ps_bound_ranges(&batch->bound)[slot].size);
}

/* The ranges in the tree are apart, so any that overlaps counts as the one sought. */
static int compare_ranges(const void *first, const void *second)
{
    const struct ps_wire_range *a = first;
    const struct ps_wire_range *b = second;
    return (a->offset >= b->offset + b->size) - (b->offset >= a->offset + a->size);
}

static int check_open_in_outs(const struct ps_batch *batch, struct ps_error *error)
{
    void *const *tree = &batch->pipeline->runtime->shadows.in_outs;
    for (size_t i = 0; *tree && i < batch->lineup->plan.slot_count; i++) {
        const struct ps_wire_range *range = &ps_bound_ranges(&batch->bound)[i];
        if (range->size > 0 && tfind(range, tree, compare_ranges))
            return PS_FAIL(error, PENSTOCK_EINVAL,
                           "slot \"%s\" overlaps an in-out of an open batch: wait for its callback",
                           batch->lineup->plan.slots[i].name);
    }
    return 0;
}

/* Also for a batch whose in-outs are only partly in the tree. */
static void give_back(struct ps_batch *batch)
{
    struct ps_shadow_area *area = &batch->pipeline->runtime->shadows;
    for (size_t i = 0; i < batch->lineup->plan.slot_count; i++)
        if (shadow_bytes(batch, i) > 0)
            tdelete(&ps_bound_ranges(&batch->bound)[i], &area->in_outs, compare_ranges);
    ps_ranges_give(&area->ranges, batch->shadow.range);
    batch->shadow.range = NULL;
}

static int take_room(struct ps_batch *batch, uint64_t size, struct ps_error *error)
{
    struct ps_shadow_area *area = &batch->pipeline->runtime->shadows;
    if (ps_ranges_take(&area->ranges, size, &batch->shadow.range) != 0)
        return ps_fail_no_memory(error);
    batch->bound.record->shadow = batch->shadow.range->offset;
    for (size_t i = 0; i < batch->lineup->plan.slot_count; i++) {
        if (shadow_bytes(batch, i) > 0 &&
            !tsearch(&ps_bound_ranges(&batch->bound)[i], &area->in_outs, compare_ranges)) {
            give_back(batch);
            return ps_fail_no_memory(error);
        }
    }
    return 0;
}

int ps_shadow_take(struct ps_batch *batch, struct ps_shadow_waiter *waiter, struct ps_error *error)
{
    penstock_runtime *runtime = batch->pipeline->runtime;
    uint64_t size = 0;
    for (size_t i = 0; i < batch->lineup->plan.slot_count; i++)
        size += shadow_bytes(batch, i);
    batch->shadow = (struct ps_shadow){0};
    batch->bound.record->shadow = 0;
    int status = check_open_in_outs(batch, error);
    if (status != 0 || size == 0)
        return status;
    if (size > runtime->shadows.ranges.capacity)
        return PS_FAIL(error, PENSTOCK_E2BIG,
                       "its in-outs take %ju bytes, but shadow_bytes is %ju: raise that",
                       (uintmax_t)size, (uintmax_t)runtime->shadows.ranges.capacity);
    if (!ps_shadow_line_admits(runtime, waiter, size)) {
        ps_shadow_line_join(runtime, waiter, size);
        return PS_FAIL(error, PENSTOCK_EAGAIN,
                       "other in-outs, open or waiting, leave no room for a shadow of %ju bytes",
                       (uintmax_t)size);
    }
    status = take_room(batch, size, error);
    ps_shadow_line_leave(runtime, waiter);
    return status;
}

void ps_shadow_release(struct ps_batch *batch)
{
    if (!batch->shadow.range)
        return;
    give_back(batch);
    ps_shadow_line_advance(batch->pipeline->runtime);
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
