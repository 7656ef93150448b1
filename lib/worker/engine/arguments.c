#include "worker/engine/arguments.h"

#include "base/processor.h"
#include "worker/engine/layout.h"
#include "worker/engine/stop_flags.h"

enum { BYTES_AHEAD = 4096 };

static void list_pointers(const struct ps_loaded_pipeline *pipeline,
                          struct ps_loaded_launch *launch)
{
    launch->pointer_count = 0;
    for (uint32_t i = 0; i < launch->layout.param_count; i++) {
        struct ps_wire_param param = launch->layout.params[i];
        if (ps_is_address(pipeline, param))
            launch->pointers[launch->pointer_count++] = (struct ps_pointer_param){
                (uint16_t)i, param.offset,
                param.slot == PS_WORKSPACE ? (uint16_t)pipeline->slot_count : param.slot};
    }
}

void ps_arguments_plan(const struct ps_loaded_pipeline *pipeline, struct ps_loaded_version *version)
{
    version->range_count = 1;
    for (uint32_t i = 0; i < pipeline->slot_count; i++)
        version->range_count += ps_slot_is_pointer(pipeline->slots[i].kind);
    version->entry_bytes = 0;
    for (uint32_t i = 0; i < version->launch_count; i++) {
        struct ps_loaded_launch *launch = &version->launches[i];
        launch->table = version->entry_bytes;
        launch->stride = (uint32_t)ps_round_up(
            sizeof(struct penstock_member) + ps_launch_bytes(&launch->layout, version->range_count),
            16);
        version->entry_bytes += launch->stride;
        list_pointers(pipeline, launch);
    }
}

void ps_arguments_find_ranges(const struct ps_job *job, uint32_t index,
                              struct ps_batch_ranges *ranges)
{
    uint32_t count = job->pipeline->slot_count;
    ranges->each[count] = NULL;
    for (uint32_t i = 0; i < count; i++) {
        ranges->each[i] = NULL;
        if (!ps_slot_is_pointer(job->pipeline->slots[i].kind))
            continue;
        struct ps_device_span span = ps_layout_find(job, i);
        ranges->of[i] = (struct penstock_range){span.address, (span.address ? span.size : 0) |
                                                                  ps_read_only_bit(job, i)};
    }
    ranges->of[count] = (struct penstock_range){job->layout.workspaces[index],
                                                job->launches[index].shape.workspace_bytes};
}

/* Outside its live range, scratch has another slot's bytes, or an earlier batch's. */
static bool is_live(const struct ps_job *job, uint32_t slot, uint32_t step)
{
    struct ps_live_range live = job->version->live_ranges[slot];
    return !ps_job_is_scratch(job, slot) || (live.first <= step && step < live.end);
}

/* Writes a slot's starts and sizes to these offsets in the rows. An offset of 0 means nowhere. */
static void write_column(const struct ps_table_rows *rows, const struct ps_batch_ranges *ranges,
                         uint32_t slot, size_t start_at, size_t size_at)
{
    const struct penstock_range *range =
        ranges->each[slot] ? ranges->each[slot] : &ranges->of[slot];
    size_t step = ranges->each[slot] != NULL;
    size_t stride = rows->job->version->launches[rows->launch].stride;
    for (char *row = rows->first, *end = row + rows->count * stride; row < end;
         row += stride, range += step) {
        memcpy(row + start_at, &range->start, sizeof range->start);
        if (size_at)
            memcpy(row + size_at, &range->size, sizeof range->size);
    }
}

/* Each pointer slot has a range, in order, and the workspace has the last. */
static void list_ranges(const struct ps_table_rows *rows, const struct ps_batch_ranges *ranges,
                        size_t at)
{
    const struct ps_job *job = rows->job;
    uint32_t step = job->launches[rows->launch].layout->step;
    for (uint32_t i = 0; i <= job->pipeline->slot_count; i++) {
        bool is_slot = i < job->pipeline->slot_count;
        if (is_slot && !ps_slot_is_pointer(job->pipeline->slots[i].kind))
            continue;
        if (!is_slot || is_live(job, i, step))
            write_column(rows, ranges, i, at, at + offsetof(struct penstock_range, size));
        at += sizeof(struct penstock_range);
    }
}

/* Copies a multiple of 8 bytes. A call of memcpy() would take longer than these few words, and the
 * empty statement keeps the compiler from making one. */
static inline void copy_words(char *to, const char *from, size_t size)
{
    enum { PAIR = 2 * sizeof(uint64_t) };
    for (size_t at = 0; at + PAIR <= size; at += PAIR) {
        memcpy(to + at, from + at, PAIR);
        __asm__("");
    }
    if (size % PAIR != 0)
        memcpy(to + size - sizeof(uint64_t), from + size - sizeof(uint64_t), sizeof(uint64_t));
}

/* The later rows are copies of the first, but for their arguments and their flags' addresses. */
static void copy_rows(const struct ps_table_rows *rows, const char *arguments,
                      struct penstock_guard guard)
{
    const struct ps_loaded_version *version = rows->job->version;
    const struct ps_loaded_launch *launch = &version->launches[rows->launch];
    size_t stride = launch->stride;
    size_t entry_stride = version->runs.stride;
    size_t argument_bytes = launch->layout.argument_bytes;
    size_t hidden_at = sizeof(struct penstock_member) + argument_bytes;
    bool has_guard = launch->layout.features & PS_HAS_CHECKS;
    const char *hidden = rows->first + hidden_at;
    for (char *row = rows->first + stride, *end = rows->first + rows->count * stride; row < end;
         row += stride) {
        /* The device has read these lines since they were last written. */
        for (size_t at = 0; at < stride; at += PS_CACHE_LINE_BYTES)
            ps_prefetch_to_write(row + BYTES_AHEAD + at);
        copy_words(row + sizeof(struct penstock_member), arguments += entry_stride, argument_bytes);
        copy_words(row + hidden_at, hidden, stride - hidden_at);
        if (!has_guard)
            continue;
        struct penstock_guard *own = (void *)(row + hidden_at + sizeof(struct penstock_table));
        ps_stop_flags_skip(&guard, 1);
        own->stop = guard.stop;
        own->report = guard.report;
    }
}

void ps_arguments_fill(const struct ps_table_rows *rows, const char *arguments,
                       const struct penstock_guard *guard, const struct ps_batch_ranges *ranges)
{
    const struct ps_loaded_version *version = rows->job->version;
    const struct ps_loaded_launch *launch = &version->launches[rows->launch];
    const struct ps_wire_launch *layout = &launch->layout;
    char *written =
        memcpy(rows->first + sizeof(struct penstock_member), arguments, layout->argument_bytes);
    memset(written + layout->argument_bytes, 0,
           launch->stride - sizeof(struct penstock_member) - layout->argument_bytes);
    struct penstock_guard *first = ps_launch_guard(layout, written);
    if (first) {
        *first = *guard;
        first->launch = (unsigned short)rows->launch;
        first->range_count = layout->features & PS_NEEDS_RANGES ? version->range_count : 0;
    }
    copy_rows(rows, arguments, *guard);
    for (const struct ps_pointer_param *param = launch->pointers;
         param < launch->pointers + launch->pointer_count; param++)
        write_column(rows, ranges, param->range, sizeof(struct penstock_member) + param->offset,
                     first ? (size_t)((char *)&ps_guard_sizes(first)[param->index] - rows->first)
                           : 0);
    if (first && layout->features & PS_NEEDS_RANGES)
        list_ranges(rows, ranges,
                    (size_t)((char *)ps_guard_ranges(first, layout->param_count) - rows->first));
}

char *ps_arguments_write(const struct ps_job *job, uint32_t index,
                         const struct penstock_guard *guard, char *entry)
{
    const struct ps_launch *launch = &job->launches[index];
    const uint32_t *grid = launch->shape.grid;
    *(struct penstock_member *)entry = (struct penstock_member){
        {grid[0], grid[1], grid[2]}, (uint32_t)ps_shape_blocks(&launch->shape)};
    struct ps_batch_ranges ranges;
    ps_arguments_find_ranges(job, index, &ranges);
    ps_arguments_fill(&(struct ps_table_rows){job, index, 1, entry}, launch->arguments, guard,
                      &ranges);
    return entry + sizeof(struct penstock_member);
}
