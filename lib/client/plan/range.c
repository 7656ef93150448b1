#include "client/plan/range.h"

static int check_rows(const struct ps_view *view, struct ps_error *error)
{
    if (view->width == 0 ? view->pitch != 0 : view->width > view->pitch)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "a view has rows of %ju bytes that start %ju apart: it needs a width of at "
                       "least 1 and at most its pitch",
                       (uintmax_t)view->width, (uintmax_t)view->pitch);
    if (view->pitch > PS_MAX_PITCH)
        return PS_FAIL(error, PENSTOCK_E2BIG, "a view's pitch is at most %ju bytes",
                       (uintmax_t)PS_MAX_PITCH);
    return 0;
}

/* Returns the most bytes that fit from the view's offset on, in whole rows. */
static uint64_t space_in(const struct ps_view *view, uint64_t whole)
{
    uint64_t rest = whole - ps_min(view->offset, whole);
    if (view->width == 0)
        return rest;
    return rest < view->width ? 0 : ((rest - view->width) / view->pitch + 1) * view->width;
}

static uint64_t fitting_size(const struct ps_plan_slot *slot, uint64_t wanted,
                             const struct ps_view *view, uint64_t whole)
{
    if (slot->flags & PENSTOCK_SLOT_ANY_SIZE)
        return space_in(view, whole);
    if (!slot->length)
        return wanted;
    return ps_min(wanted, space_in(view, whole) / slot->element_size * slot->element_size);
}

static int check_size(const struct ps_plan_slot *slot, const struct ps_view *view, uint64_t whole,
                      struct ps_error *error)
{
    if (view->width > 0 && view->size % view->width != 0)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "%ju bytes are not a whole number of the view's %ju-byte rows",
                       (uintmax_t)view->size, (uintmax_t)view->width);
    if (!ps_view_fits(view, whole))
        return PS_FAIL(
            error, PENSTOCK_EINVAL, "%ju bytes%s at offset %ju do not fit in a buffer of %ju bytes",
            (uintmax_t)ps_view_span(view), view->width ? ", with the gaps of the view," : "",
            (uintmax_t)view->offset, (uintmax_t)whole);
    if (!ps_is_multiple(view->size, slot->element_size))
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "%ju bytes are not a whole number of %ju-byte elements",
                       (uintmax_t)view->size, (uintmax_t)slot->element_size);
    return 0;
}

/* The buffer or the address space that a range lies in. */
struct backing {
    uint64_t offset;
    uint64_t size;
};

static int find_buffer(const struct ps_memory *memory, const penstock_buffer *buffer,
                       struct backing *backing, struct ps_error *error)
{
    if (!buffer)
        return PS_FAIL(error, PENSTOCK_EINVAL, "it needs a buffer");
    if (buffer->memory != memory)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the buffer belongs to another runtime");
    if (!buffer->data)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the buffer has been released");
    *backing = (struct backing){buffer->offset, buffer->size};
    return 0;
}

static int find_pageable(const struct ps_shared_memory *pool, const void *memory,
                         const struct ps_view *view, struct backing *backing,
                         struct ps_error *error)
{
    uintptr_t address = (uintptr_t)memory;
    if (view->size == PENSTOCK_FITTING_SIZE)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "plain memory needs its size in bytes, and not PENSTOCK_FITTING_SIZE");
    if (!memory && view->size > 0)
        return PS_FAIL(error, PENSTOCK_EINVAL, "its plain memory is NULL");
    uint64_t span = ps_view_span(view);
    uint64_t end = ps_min(UINTPTR_MAX, PS_UNBOUND - 1 - pool->size);
    if (address > end || !ps_view_fits(view, end - address))
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "%ju bytes at offset %ju of %p reach past the end of the address space",
                       (uintmax_t)span, (uintmax_t)view->offset, memory);
    uint64_t first = address + view->offset;
    if (span > 0 && first < (uintptr_t)pool->data + pool->size &&
        first + span > (uintptr_t)pool->data)
        return PS_FAIL(
            error, PENSTOCK_EINVAL,
            "its plain memory lies in the pool: bind the buffer, with penstock_bind_range()");
    *backing = (struct backing){pool->size + address, end - address};
    return 0;
}

static inline int find_backing(const struct ps_memory *memory, const penstock_binding *binding,
                               const struct ps_view *view, struct backing *backing,
                               struct ps_error *error)
{
    return binding->flags & PENSTOCK_BINDING_PLAIN
               ? find_pageable(&memory->pool.memory, binding->value.memory, view, backing, error)
               : find_buffer(memory, binding->value.buffer, backing, error);
}

int ps_range_bind(const struct ps_memory *memory, const struct ps_plan_slot *slot,
                  const penstock_binding *binding, uint64_t items, uint64_t wanted,
                  struct ps_view *view, struct ps_error *error)
{
    struct ps_view taken = {binding->offset, binding->size, binding->width, binding->pitch};
    struct backing backing;
    int status = check_rows(&taken, error);
    if (status == 0)
        status = find_backing(memory, binding, &taken, &backing, error);
    if (status != 0)
        return status;
    if (taken.size == PENSTOCK_FITTING_SIZE)
        taken.size = fitting_size(slot, wanted, &taken, backing.size);
    bool follows_items = slot->is_sized_by_items && !slot->length;
    if (taken.size < wanted && follows_items)
        return PS_FAIL(error, PENSTOCK_EINVAL, "%ju items take %ju bytes, but the range has %ju",
                       (uintmax_t)items, (uintmax_t)wanted, (uintmax_t)taken.size);
    status = check_size(slot, &taken, backing.size, error);
    taken.offset += backing.offset;
    /* The rest of a longer range is not the batch's: no kernel writes it, and it need not move. */
    if (follows_items)
        taken.size = wanted;
    /* Rows with no gaps between them are copied faster as one contiguous range. */
    if (taken.width == taken.pitch || taken.size <= taken.width)
        taken.width = taken.pitch = 0;
    *view = taken;
    return status;
}

static const char *name_of_use(uint32_t kind)
{
    if (kind == PENSTOCK_SLOT_OUTPUT)
        return "output";
    return kind == PENSTOCK_SLOT_INOUT ? "in-out" : "read of";
}

int ps_ranges_check_overlaps(const struct ps_plan *plan, const struct ps_wire_binding *bindings,
                             struct ps_error *error)
{
    for (size_t later = 1; later < plan->slot_count; later++) {
        for (size_t i = 0; bindings[later].directions && i < later; i++) {
            if (!((bindings[i].directions | bindings[later].directions) & PS_D2H) ||
                !bindings[i].directions ||
                !ps_views_overlap(&bindings[i].view, &bindings[later].view))
                continue;
            size_t out = bindings[i].directions & PS_D2H ? i : later;
            return PS_FAIL(error, PENSTOCK_EINVAL, "the %s \"%s\" overlaps \"%s\"",
                           name_of_use(plan->slots[out].kind), plan->slots[out].name,
                           plan->slots[out == i ? later : i].name);
        }
    }
    return 0;
}
