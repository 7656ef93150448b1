/* Validating the range, of a buffer or of pageable memory, that a batch binds to a slot. Every
 * batch does that, so most of it is inline. */
#ifndef PS_CLIENT_PLAN_RANGE_H
#define PS_CLIENT_PLAN_RANGE_H

#include "client/plan/plan.h"

#include <penstock/batch.h>

/* The buffer or the address space that a range lies in. */
struct ps_backing {
    uint64_t offset;
    uint64_t size;
};

int ps_range_check_rows(struct ps_view view, struct ps_error *error);
int ps_range_find_pageable(const struct ps_shared_memory *pool, const void *memory,
                           struct ps_view view, struct ps_backing *backing, struct ps_error *error);

/* For a written range that overlaps another range of the same batch. */
PS_COLD int ps_range_fail_overlap(const struct ps_plan_slot *written,
                                  const struct ps_plan_slot *other, struct ps_error *error);

/* Returns the most bytes that fit from the view's offset on, in whole rows. */
static inline uint64_t ps_range_space_in(const struct ps_view *view, uint64_t whole)
{
    uint64_t rest = whole - ps_min(view->offset, whole);
    if (view->width == 0)
        return rest;
    return rest < view->width ? 0 : ((rest - view->width) / view->pitch + 1) * view->width;
}

static inline uint64_t ps_range_fitting_size(const struct ps_plan_slot *slot, uint64_t wanted,
                                             const struct ps_view *view, uint64_t whole)
{
    if (slot->flags & PENSTOCK_SLOT_ANY_SIZE)
        return ps_range_space_in(view, whole);
    if (!slot->length)
        return wanted;
    return ps_min(wanted, ps_range_space_in(view, whole) / slot->element_size * slot->element_size);
}

static inline int ps_range_check_size(const struct ps_plan_slot *slot, const struct ps_view *view,
                                      uint64_t whole, struct ps_error *error)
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

static inline int ps_range_find_buffer(const struct ps_memory *memory,
                                       const penstock_buffer *buffer, struct ps_backing *backing,
                                       struct ps_error *error)
{
    if (!buffer)
        return PS_FAIL(error, PENSTOCK_EINVAL, "it needs a buffer");
    if (buffer->memory != memory)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the buffer belongs to another runtime");
    if (!buffer->data)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the buffer has been released");
    *backing = (struct ps_backing){buffer->offset, buffer->size};
    return 0;
}

/* `wanted` is the size that follows from the items, or from the slot for a write or a read.
 * Pageable memory gets its address plus the pool's size as its offset, so that all ranges are
 * checked for overlaps in the same way. Staging later replaces that with an offset in the pool. */
static inline int ps_range_bind(const struct ps_memory *memory, const struct ps_plan_slot *slot,
                                const penstock_binding *binding, uint64_t items, uint64_t wanted,
                                struct ps_view *view, struct ps_error *error)
{
    struct ps_view taken = {binding->offset, binding->size, binding->width, binding->pitch};
    struct ps_backing backing;
    int status = taken.width | taken.pitch ? ps_range_check_rows(taken, error) : 0;
    if (status == 0)
        status = binding->flags & PENSTOCK_BINDING_PLAIN
                     ? ps_range_find_pageable(&memory->pool.memory, binding->value.memory, taken,
                                              &backing, error)
                     : ps_range_find_buffer(memory, binding->value.buffer, &backing, error);
    if (status != 0)
        return status;
    if (taken.size == PENSTOCK_FITTING_SIZE)
        taken.size = ps_range_fitting_size(slot, wanted, &taken, backing.size);
    bool follows_items = slot->is_sized_by_items && !slot->length;
    if (taken.size < wanted && follows_items)
        return PS_FAIL(error, PENSTOCK_EINVAL, "%ju items take %ju bytes, but the range has %ju",
                       (uintmax_t)items, (uintmax_t)wanted, (uintmax_t)taken.size);
    status = ps_range_check_size(slot, &taken, backing.size, error);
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

#endif
