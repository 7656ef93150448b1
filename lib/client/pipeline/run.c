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

void ps_run_unref(struct ps_memory *memory, struct ps_run *run)
{
    if (--run->references > 0)
        return;
    ps_ranges_give(&memory->run_ranges, run->range);
    free(run);
}

static uint32_t offset_of(const struct ps_batch *batch, uint32_t index)
{
    return (uint32_t)batch->run->range->offset +
           (batch->first + index) * batch->version->format.stride;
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

static void describe(struct ps_batch *batch)
{
    struct ps_wire_batch *record = batch->bound.record;
    memset(batch->bound.output_bytes, 0, batch->pipeline->slot_count * sizeof(uint64_t));
    ps_batch_load(batch, 0);
    record->followers = batch->count - 1;
    record->entry_offset = offset_of(batch, 0);
    record->seq.id = batch->id;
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
