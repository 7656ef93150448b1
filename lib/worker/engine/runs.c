#include "worker/engine/runs.h"

#include "base/processor.h"
#include "worker/engine/arguments.h"
#include "worker/engine/stop_flags.h"

enum {
    /* Each range may need a descriptor, and the rest are left for the pieces of long ranges. */
    MAX_RANGES_IN_A_RUN = PS_MAX_DESCRIPTORS / 4 * 3,
    BULK_BATCH_BYTES = 4096,
    /* The client's core wrote the entries, and each cache line takes as long as several batches. */
    BYTES_AHEAD = 1024,
    /* The columns of so many batches are written together, while their rows are in the cache. */
    BATCHES_AT_ONCE = 32
};

_Static_assert((int)PS_MAX_RUN_BYTES < (int)PS_MAX_MEMBER_BYTES, "a run fits in an empty group");

static bool can_have_runs(const struct ps_loaded_pipeline *pipeline,
                          const struct ps_loaded_version *version)
{
    bool can = version->coalesces && !version->is_serial && !version->traps && pipeline->replays &&
               pipeline->length_count == 0 && version->launch_count <= PS_MAX_RUN_LAUNCHES;
    for (uint32_t i = 0; i < pipeline->slot_count; i++)
        can &= pipeline->slots[i].kind != PENSTOCK_SLOT_LENGTH;
    return can;
}

void ps_runs_plan(const struct ps_loaded_pipeline *pipeline, struct ps_loaded_version *version)
{
    size_t argument_bytes = 0;
    for (uint32_t i = 0; i < version->launch_count; i++)
        argument_bytes += version->launches[i].layout.argument_bytes;
    version->runs = ps_entry_layout_begin(version->launch_count, argument_bytes);
    bool can = can_have_runs(pipeline, version);
    for (uint32_t i = 0; can && i < pipeline->slot_count; i++)
        can = ps_entry_layout_add(&version->runs, i, pipeline->slots[i].kind);
    version->most_run_batches =
        can ? (uint32_t)ps_min(MAX_RANGES_IN_A_RUN / ps_max(version->runs.range_count, 1),
                               PS_MEMBER_TABLE_BYTES / version->entry_bytes)
            : 0;
}

static inline const struct ps_entry_launch *first_launch_of(const struct ps_job *job,
                                                            const struct ps_run_entry *entry)
{
    return (const void *)(entry->ranges + job->version->runs.range_count);
}

static inline const struct ps_entry_launch *launch_after(const struct ps_job *job, uint32_t index,
                                                         const struct ps_entry_launch *launch)
{
    return (const void *)((const char *)(launch + 1) +
                          job->version->launches[index].layout.argument_bytes);
}

/* A run's launch has the block, and the y and z of the grid, of its first batch. */
static inline struct penstock_member member_of(const struct ps_wire_shape *shape,
                                               const struct ps_entry_launch *launch)
{
    uint32_t width = launch->grid_x;
    /* Most small batches have one block, and so need no division. */
    if (width == 0)
        width =
            launch->threads <= shape->block[0] ? 1 : (launch->threads - 1) / shape->block[0] + 1;
    return (struct penstock_member){{width, shape->grid[1], shape->grid[2]},
                                    width * shape->grid[1] * shape->grid[2]};
}

/* Each of these two adds one column of the entries to the totals, and says whether it is valid. */
static bool sum_ranges(struct ps_job *job, uint32_t index, struct ps_transfer_rules rules,
                       uint64_t pool_size)
{
    uint32_t slot = job->version->runs.slots[index];
    uint64_t gap = ps_version_gap(job->version);
    uint64_t mapped_below = ps_zero_copy_limit(job->version, slot, rules);
    uint64_t end = 0;
    uint64_t bytes = 0;
    uint64_t arena_bytes = 0;
    uint64_t zero_copy_bytes = 0;
    uint64_t shadow_bytes = 0;
    size_t stride = job->version->runs.stride;
    for (const char *at = (const char *)&ps_entry_at(job->version, job->entries, 0)->ranges[index],
                    *last = at + (job->batch_count - 1) * stride;
         at <= last; at += stride) {
        uint64_t offset = ps_entry_offset_of(*(const struct ps_entry_range *)at);
        uint64_t size = ps_entry_size_of(*(const struct ps_entry_range *)at);
        if (offset == PS_ENTRY_UNBOUND)
            continue;
        end = ps_max(end, offset + size);
        bytes += size;
        shadow_bytes += ps_shadow_size(size);
        if (ps_is_zero_copy(mapped_below, offset, size))
            zero_copy_bytes += size;
        else
            arena_bytes += ps_range_stride(size, gap);
    }
    job->run.bytes[index] = bytes;
    job->run.arena_bytes[index] = arena_bytes;
    job->run.zero_copy_bytes += zero_copy_bytes;
    job->run.shadow_bytes += ps_entry_has_in_out(&job->version->runs, index) ? shadow_bytes : 0;
    return end <= pool_size || ps_job_is_scratch(job, slot);
}

static bool sum_blocks(struct ps_job *job, uint32_t index, const struct ps_entry_launch *launch)
{
    const struct ps_wire_shape *shape = &job->launches[index].shape;
    size_t stride = job->version->runs.stride;
    uint64_t rows = (uint64_t)shape->grid[1] * shape->grid[2];
    if (shape->threads == 0 || shape->workspace_bytes > 0 || rows - 1 >= PS_MAX_MEMBER_BLOCKS)
        return false;
    uint64_t widest = 0;
    uint64_t widths = 0;
    for (uint32_t i = 0; i < job->batch_count; i++) {
        uint64_t width = member_of(shape, launch).grid[0];
        widest = ps_max(widest, width);
        widths += width;
        launch = (const void *)((const char *)launch + stride);
    }
    job->run.max_blocks[index] = widest * rows;
    job->run.total_blocks[index] = widths * rows;
    return widest * rows <= PS_MAX_MEMBER_BLOCKS;
}

struct ps_group_load ps_run_measure(struct ps_job *job, struct ps_transfer_rules rules,
                                    uint64_t pool_size)
{
    const struct ps_loaded_version *version = job->version;
    const struct ps_group_load none = {0};
    if (!job->entries || job->batch_count > version->most_run_batches || ps_job_is_replayed(job) ||
        !job->has_launches)
        return none;
    uint64_t items = 0;
    for (uint32_t i = 0; i < job->batch_count; i++) {
        const struct ps_run_entry *entry = ps_entry_at(version, job->entries, i);
        for (uint32_t at = 0; at < version->runs.stride; at += PS_CACHE_LINE_BYTES)
            __builtin_prefetch((const char *)entry + BYTES_AHEAD + at);
        items += entry->items;
    }
    job->items = items;
    job->run.zero_copy_bytes = job->run.shadow_bytes = 0;
    uint64_t arena_bytes = 1;
    for (uint32_t i = 0; i < version->runs.range_count; i++) {
        if (!sum_ranges(job, i, rules, pool_size))
            return none;
        arena_bytes += job->run.arena_bytes[i];
    }
    const struct ps_entry_launch *launch = first_launch_of(job, (const void *)job->entries);
    for (uint32_t i = 0; i < version->launch_count; launch = launch_after(job, i++, launch))
        if (!sum_blocks(job, i, launch))
            return none;
    return arena_bytes <= PS_MAX_MEMBER_BYTES && ps_job_shadow_fits(job, job->run.shadow_bytes)
               ? (struct ps_group_load){arena_bytes, job->run.zero_copy_bytes}
               : none;
}

uint64_t ps_run_bulk_bytes(const struct ps_job *job)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < job->version->runs.range_count; i++)
        bytes += ps_job_is_scratch(job, job->version->runs.slots[i]) ? 0 : job->run.bytes[i];
    return bytes / job->batch_count >= BULK_BATCH_BYTES ? bytes : 0;
}

static uint64_t long_bytes_of(const struct ps_group *group, const struct ps_job *job)
{
    return ps_run_bulk_bytes(job) > 0 ? group->rules.long_bytes : UINT64_MAX;
}

/* One slot's stretch of the arena, while it is being filled. */
struct stretch {
    uint32_t slot;
    uint32_t kind;
    uint64_t read_only_bit;
    uint64_t mapped_below;
    uint64_t long_bytes;
    bool covers_padding; /* a transfer may include the bytes between two ranges */
    uint64_t next;       /* the address of the next range */
    /* The transfer that the latest ranges share. */
    uint64_t address;
    uint64_t offset;
    uint64_t end;
    uint64_t next_offset; /* that a range needs to join it, or PS_ENTRY_UNBOUND */
};

static inline void end_transfer(struct ps_group *group, struct stretch stretch)
{
    struct ps_view view = {stretch.offset, stretch.end - stretch.offset};
    if (ps_slot_is_uploaded(stretch.kind))
        ps_group_upload(group, stretch.address, &view, view.size >= stretch.long_bytes);
    else if (stretch.kind == PENSTOCK_SLOT_OUTPUT)
        ps_group_download(group, stretch.address, &view, view.size >= stretch.long_bytes);
}

/* Only a queue owns the bytes between its ranges. Those of an output then have to be zeroed, or
 * they would carry another batch's data into the slab. */
static struct stretch begin_stretch(struct ps_group *group, const struct ps_job *job,
                                    uint32_t index)
{
    uint32_t slot = job->version->runs.slots[index];
    struct ps_device_span span = {group->memory.arena.address + group->used,
                                  job->run.arena_bytes[index]};
    struct stretch stretch = {.slot = slot,
                              .kind = job->pipeline->slots[slot].kind,
                              .read_only_bit = ps_read_only_bit(job, slot),
                              .long_bytes = long_bytes_of(group, job),
                              .covers_padding = job->listener == PS_QUEUE_THREADS,
                              .mapped_below = ps_zero_copy_limit(job->version, slot, group->rules),
                              .next = span.address,
                              .next_offset = PS_ENTRY_UNBOUND};
    group->used += span.size;
    bool has_padding = stretch.covers_padding && span.size > job->run.bytes[index];
    if (!ps_slot_is_uploaded(stretch.kind) &&
        (job->bindings[slot].zeroing != PS_ZERO_NOTHING || has_padding))
        ps_group_zero(group, span);
    return stretch;
}

/* Gives the batches from `first` on their ranges in the stretch. The loop works on copies, which
 * the compiler can keep in registers. */
static void place(struct ps_group *group, const struct ps_job *job, uint32_t index, uint32_t first,
                  uint32_t count, struct stretch *kept, struct penstock_range *ranges)
{
    struct stretch stretch = *kept;
    size_t stride = job->version->runs.stride;
    uint64_t gap = ps_version_gap(job->version);
    const char *at = (const char *)&ps_entry_at(job->version, job->entries, first)->ranges[index];
    for (struct penstock_range *end = ranges + count; ranges < end; ranges++, at += stride) {
        uint64_t offset = ps_entry_offset_of(*(const struct ps_entry_range *)at);
        uint64_t size = ps_entry_size_of(*(const struct ps_entry_range *)at);
        if (offset == PS_ENTRY_UNBOUND) {
            *ranges = (struct penstock_range){0, stretch.read_only_bit};
            continue;
        }
        ranges->size = size | stretch.read_only_bit;
        if (ps_is_zero_copy(stretch.mapped_below, offset, size)) {
            ranges->start = group->memory.pool_address + offset;
            continue;
        }
        ranges->start = stretch.next;
        if (offset != stretch.next_offset) {
            end_transfer(group, stretch);
            stretch.address = stretch.next;
            stretch.offset = offset;
        }
        uint64_t taken = ps_range_stride(size, gap);
        stretch.end = offset + size;
        stretch.next += taken;
        stretch.next_offset =
            stretch.covers_padding || taken == size ? offset + taken : PS_ENTRY_UNBOUND;
    }
    *kept = stretch;
}

/* Downloads the in-out at `range` to the next bytes of the run's shadow, of which `pending` has the
 * latest. Neighbours share a transfer, since nobody reads a shadow's padding. */
static inline void add_to_shadow(struct ps_group *group, const struct ps_job *job,
                                 struct ps_shadow_transfer *pending, struct penstock_range range)
{
    uint64_t taken = ps_shadow_size(pending->size);
    if (range.size > 0 && range.start == pending->address + taken) {
        pending->size = taken + range.size;
    } else if (range.size > 0) {
        ps_group_download_to_shadow(group, job->memory, *pending);
        *pending = (struct ps_shadow_transfer){range.start, pending->offset + taken, range.size,
                                               pending->long_bytes};
    }
}

static void write_members(const struct ps_table_rows *rows, const struct ps_entry_launch *launch)
{
    const struct ps_loaded_version *version = rows->job->version;
    struct ps_wire_shape shape = rows->job->launches[rows->launch].shape;
    size_t row_stride = version->launches[rows->launch].stride;
    size_t stride = version->runs.stride;
    for (char *row = rows->first, *end = row + rows->count * row_stride; row < end;
         row += row_stride, launch = (const void *)((const char *)launch + stride))
        *(struct penstock_member *)row = member_of(&shape, launch);
}

static void add_launches(struct ps_group *group, const struct ps_job *job)
{
    for (uint32_t i = 0; i < job->version->launch_count; i++) {
        struct ps_group_launch *launch = &group->launches[i];
        if (launch->max_blocks == 0)
            launch->shape = job->launches[i].shape;
        launch->max_blocks = ps_max(launch->max_blocks, job->run.max_blocks[i]);
        launch->total_blocks += job->run.total_blocks[i];
    }
}

void ps_run_add(struct ps_group *group, struct ps_job *job, struct penstock_guard guard)
{
    const struct ps_loaded_version *version = job->version;
    struct stretch stretches[PS_MAX_RUN_RANGES];
    uint32_t range_count = version->runs.range_count;
    for (uint32_t i = 0; i < range_count; i++) {
        stretches[i] = begin_stretch(group, job, i);
        ps_layout_place_outside(job, stretches[i].slot, 0);
    }
    /* This finds the constants. No launch of a run has a workspace. */
    struct ps_batch_ranges ranges;
    job->layout.workspaces[0] = 0;
    ps_arguments_find_ranges(job, 0, &ranges);
    if (group->count == 0)
        memcpy(group->memory.tables->values, job->values, version->variables.value_bytes);

    struct ps_shadow_transfer shadowed = {.offset = job->shadow,
                                          .long_bytes = long_bytes_of(group, job)};
    struct penstock_range columns[PS_MAX_RUN_RANGES][BATCHES_AT_ONCE];
    for (uint32_t first = 0, count; first < job->batch_count; first += count) {
        count = (uint32_t)ps_min(job->batch_count - first, BATCHES_AT_ONCE);
        for (uint32_t i = 0; i < range_count; i++) {
            place(group, job, i, first, count, &stretches[i], columns[i]);
            ranges.each[stretches[i].slot] = columns[i];
        }
        for (uint32_t batch = 0; version->runs.in_outs && batch < count; batch++)
            for (uint32_t i = 0; i < range_count; i++)
                if (ps_entry_has_in_out(&version->runs, i))
                    add_to_shadow(group, job, &shadowed, columns[i][batch]);
        const struct ps_entry_launch *launch =
            first_launch_of(job, ps_entry_at(version, job->entries, first));
        for (uint32_t i = 0; i < version->launch_count; launch = launch_after(job, i++, launch)) {
            size_t at =
                ps_entry_offset(&version->launches[i], group->capacity, group->count + first);
            struct ps_table_rows rows = {job, i, count, group->memory.tables->members + at};
            ps_arguments_fill(&rows, (const char *)(launch + 1), &guard, &ranges);
            write_members(&rows, launch);
        }
        ps_stop_flags_skip(&guard, count);
    }
    for (uint32_t i = 0; i < range_count; i++)
        end_transfer(group, stretches[i]);
    ps_group_download_to_shadow(group, job->memory, shadowed);
    add_launches(group, job);
    group->zero_copy_bytes += job->run.zero_copy_bytes;
    group->count += job->batch_count;
}
