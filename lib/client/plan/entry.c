#include "client/plan/entry.h"

#include "base/clock.h"

/* A larger launch gains nothing from a run. */
enum { MOST_THREADS = 1 << 16 };

/* The worker has further conditions, which it tells by the limits in its replies. */
static bool may_form_runs(const struct ps_template *template)
{
    const struct ps_plan *plan = template->plan;
    return !plan->has_lengths && !plan->traps && plan->slot_count <= PS_MAX_RUN_SLOTS &&
           plan->launch_count <= PS_MAX_RUN_LAUNCHES &&
           template->record_size <= PS_MAX_RUN_RECORD_BYTES;
}

struct ps_entry_format ps_entry_format_of(const struct ps_template *template)
{
    const struct ps_plan *plan = template->plan;
    struct ps_entry_format format = {.record_size = (uint32_t) template->record_size};
    size_t argument_bytes = 0;
    for (size_t i = 0; i < plan->launch_count; i++) {
        argument_bytes += plan->launches[i].layout.argument_bytes;
        format.gap |= plan->launches[i].layout.features & PS_NEEDS_RANGES ? PS_GAP_BYTES : 0;
    }
    struct ps_entry_layout layout = ps_entry_layout_begin(plan->launch_count, argument_bytes);
    bool fits = may_form_runs(template);
    for (size_t i = 0; fits && i < plan->slot_count; i++)
        fits = ps_entry_layout_add(&layout, i, plan->slots[i].kind);
    if (fits && layout.stride <= PS_MAX_ENTRY_BYTES)
        format.layout = layout;
    return format;
}

static bool write_ranges(struct ps_draft *draft, const struct ps_entry_format *format,
                         const struct ps_bound *bound)
{
    const struct ps_wire_binding *bindings = ps_bound_slots(bound);
    struct ps_entry_range *range = ps_draft_entry(draft)->ranges;
    uint64_t bytes = 0;
    for (const uint16_t *slot = format->layout.slots, *end = slot + format->layout.range_count;
         slot < end; slot++) {
        const struct ps_view *view = &bindings[*slot].view;
        if (view->width > 0 || view->size > PS_MAX_ENTRY_RANGE_BYTES ||
            (view->offset >= PS_ENTRY_UNBOUND && bound->buffers[*slot]))
            return false;
        *range++ = ps_entry_range_of(view->offset, view->size);
        bytes += ps_range_stride(view->size, format->gap);
    }
    draft->bytes = (uint32_t)bytes;
    draft->key.pageable = 0;
    for (size_t i = 0; bound->has_pageable && i < bound->range_count; i++)
        draft->key.pageable |= (uint32_t)ps_bound_is_pageable(bound, bound->ranges[i])
                               << bound->ranges[i];
    return !bound->moves_persistent;
}

static bool write_launches(struct ps_draft *draft, const struct ps_plan *plan,
                           const struct ps_bound *bound)
{
    const char *from = (const char *)(ps_bound_slots(bound) + plan->slot_count);
    char *to = (char *)(ps_draft_entry(draft)->ranges + draft->format.layout.range_count);
    draft->threads = 0;
    for (size_t i = 0; i < plan->launch_count; i++) {
        const struct ps_wire_shape *shape = (const void *)from;
        const uint32_t *block = shape->block;
        uint64_t blocks = ps_shape_blocks(shape);
        uint64_t threads = blocks > 0 ? blocks * ps_max((uint64_t)block[0] * block[1] * block[2], 1)
                                      : shape->threads;
        if (shape->threads - 1 >= UINT32_MAX || blocks > MOST_THREADS || threads > MOST_THREADS ||
            shape->workspace_bytes > 0)
            return false;
        draft->threads = (uint32_t)ps_max(draft->threads, threads);
        draft->key.launches[i] = (struct ps_launch_key){{block[0], block[1], block[2]},
                                                        shape->grid[1],
                                                        shape->grid[2],
                                                        (uint32_t)shape->shared_bytes};
        size_t size = plan->launches[i].layout.argument_bytes;
        *(struct ps_entry_launch *)to =
            (struct ps_entry_launch){(uint32_t)shape->threads, shape->grid[0]};
        memcpy(to + sizeof(struct ps_entry_launch), shape + 1, size);
        from += sizeof *shape + size;
        to += sizeof(struct ps_entry_launch) + size;
    }
    return true;
}

bool ps_draft_write(struct ps_draft *draft, const struct ps_plan *plan,
                    const struct ps_entry_format *format, const struct ps_bound *bound)
{
    const struct ps_wire_batch *record = bound->record;
    struct ps_run_entry *entry = ps_draft_entry(draft);
    entry->deadline = record->deadline;
    entry->items = (uint32_t)record->items;
    atomic_init(&entry->is_cancelled, false);
    draft->format = *format;
    draft->value_bytes = plan->value_bytes;
    draft->key_size = (uint32_t)(offsetof(struct ps_run_key, launches) +
                                 plan->launch_count * sizeof(struct ps_launch_key));
    draft->key.has_deadline = record->deadline != PS_NEVER;
    return record->items - 1 < UINT32_MAX && write_ranges(draft, format, bound) &&
           write_launches(draft, plan, bound);
}

void ps_entry_read(const struct ps_run_entry *entry, const struct ps_plan *plan,
                   const struct ps_entry_format *format, struct ps_bound *bound)
{
    bound->record->items = entry->items;
    bound->record->deadline = entry->deadline;
    for (uint32_t i = 0; i < format->layout.range_count; i++) {
        uint32_t slot = format->layout.slots[i];
        struct ps_entry_range range = entry->ranges[i];
        struct ps_wire_binding *binding = &ps_bound_slots(bound)[slot];
        bool is_bound = ps_entry_offset_of(range) != PS_ENTRY_UNBOUND;
        binding->view = (struct ps_view){is_bound ? ps_entry_offset_of(range) : PS_UNBOUND,
                                         ps_entry_size_of(range)};
        binding->directions = is_bound ? plan->slots[slot].directions : 0;
        bound->output_bytes[slot] = binding->directions & PS_D2H ? ps_entry_size_of(range) : 0;
    }
    const char *from = (const char *)(entry->ranges + format->layout.range_count);
    char *to = (char *)(ps_bound_slots(bound) + plan->slot_count);
    for (size_t i = 0; i < plan->launch_count; i++) {
        const struct ps_entry_launch *launch = (const void *)from;
        struct ps_wire_shape *shape = (void *)to;
        size_t size = plan->launches[i].layout.argument_bytes;
        shape->threads = launch->threads;
        shape->grid[0] = launch->grid_x;
        memcpy(shape + 1, launch + 1, size);
        from += sizeof *launch + size;
        to += sizeof *shape + size;
    }
}
