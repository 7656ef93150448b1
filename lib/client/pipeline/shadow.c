#include "client/pipeline/shadow.h"

#include "client/pipeline/run.h"

enum { SLICE_BYTES = 1 << 20 };

/* An open run has more shadow than it needs, but only this part of the area. */
enum { AREA_PARTS = 64 };

/* What an earlier run gave back is always a little too short for the next. So a run makes do with
 * this part of what it wants, or runs would scatter over the whole area. */
enum { WANTED_PARTS = 4 };

static uint64_t shadowed_bytes(const struct ps_batch *batch, size_t slot)
{
    return ps_shadowed_bytes(&batch->pipeline->slots[slot], &ps_bound_slots(&batch->bound)[slot]);
}

int ps_shadow_take(struct ps_batch *batch, struct ps_waiter *waiter, struct ps_error *error)
{
    struct ps_pipeline_set *set = batch->pipeline->set;
    uint64_t size = 0;
    for (size_t i = 0; i < batch->version->plan.slot_count; i++)
        size += ps_shadow_size(shadowed_bytes(batch, i));
    batch->shadow = (struct ps_shadow){0};
    batch->bound.record->shadow = 0;
    if (size == 0)
        return 0;
    if (size > set->memory->shadows.ranges.capacity)
        return PS_FAIL(error, PENSTOCK_E2BIG,
                       "its in-outs%s take %ju bytes, but shadow_bytes is %ju: raise that",
                       batch->pipeline->has_state ? " and state" : "", (uintmax_t)size,
                       (uintmax_t)set->memory->shadows.ranges.capacity);
    if (size > set->memory->shadows.ranges.longest)
        return ps_fail_quarantined(size, "the shadows", &set->memory->shadows.ranges, error);
    /* Sealing the open runs frees what they have in reserve. */
    if (!ps_ranges_has_space(&set->memory->shadows.ranges, size))
        ps_feeds_count(set);
    if (!ps_waitq_admits(&set->memory->shadow_queue, waiter, size)) {
        ps_waitq_join(&set->memory->shadow_queue, waiter, size);
        return PS_FAIL(error, PENSTOCK_EAGAIN,
                       "other batches, open or waiting, leave no room for a shadow of %ju bytes",
                       (uintmax_t)size);
    }
    int status = ps_waitq_borrow(&set->memory->shadow_queue, waiter, size, &batch->shadow.range);
    ps_waitq_leave(waiter);
    if (status != 0)
        return ps_fail_no_memory(error);
    batch->bound.record->shadow = batch->shadow.range->offset;
    return 0;
}

void ps_shadow_release(struct ps_batch *batch)
{
    ps_waitq_give_back(&batch->pipeline->set->memory->shadow_queue, &batch->shadow.range);
    ps_waitq_advance(&batch->pipeline->set->memory->shadow_queue);
}

void ps_shadow_quarantine(struct ps_batch *batch)
{
    ps_waitq_quarantine(&batch->pipeline->set->memory->shadow_queue, &batch->shadow.range);
}

bool ps_shadow_take_for_run(struct ps_batch *batch, uint32_t least, uint32_t *bytes)
{
    struct ps_waitq *queue = &batch->pipeline->set->memory->shadow_queue;
    uint64_t wanted = ps_max(least, ps_min(*bytes, queue->ranges->capacity / AREA_PARTS));
    uint64_t found = ps_ranges_fitting_size(queue->ranges, ps_max(least, wanted / WANTED_PARTS));
    *bytes = (uint32_t)ps_min(wanted, found);
    if (found == 0 || queue->waiters.first ||
        ps_waitq_borrow(queue, &batch->feed->waiters->shadow, *bytes, &batch->shadow.range) != 0)
        return false;
    batch->bound.record->shadow = batch->shadow.range->offset;
    return true;
}

bool ps_shadow_cut(struct ps_batch *batch, uint32_t count, struct ps_shadow *front)
{
    struct ps_range *whole = batch->shadow.range;
    uint64_t size = whole ? ps_run_shadow_bytes(batch, count) : 0;
    *front = (struct ps_shadow){0};
    if (size == 0)
        return true;
    if (size == whole->size) {
        front->range = whole;
        batch->shadow.range = NULL;
        return true;
    }
    front->range = ps_ranges_split(&batch->pipeline->set->memory->shadows.ranges, whole, size);
    return front->range != NULL;
}

void ps_shadow_trim(struct ps_batch *batch)
{
    struct ps_shadow used;
    if (!ps_shadow_cut(batch, batch->count, &used))
        return;
    if (batch->shadow.range)
        ps_shadow_release(batch);
    batch->shadow = used;
}

char *ps_shadow_of(const struct ps_batch *batch, size_t slot)
{
    uint64_t offset = batch->shadow.range->offset;
    for (size_t i = 0; i < slot; i++)
        offset += ps_shadow_size(shadowed_bytes(batch, i));
    return (char *)batch->pipeline->set->memory->shadows.memory.data + offset;
}

bool ps_shadow_commit_some(struct ps_batch *batch)
{
    uint64_t from = batch->shadow.committed;
    uint64_t to = batch->shadow.committed += SLICE_BYTES;
    uint64_t start = 0;
    for (size_t i = 0; i < batch->pipeline->slot_count; i++) {
        char *state = batch->pipeline->states[i].mapped;
        uint64_t size = state ? shadowed_bytes(batch, i) : 0;
        uint64_t first = ps_max(start, from);
        uint64_t end = ps_min(start + size, to);
        if (state && first < end)
            memcpy(state + (first - start), ps_shadow_of(batch, i) + (first - start), end - first);
        start += size;
    }
    return to >= start;
}
