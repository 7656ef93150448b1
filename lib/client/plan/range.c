#include "client/plan/range.h"

int ps_range_check_rows(struct ps_view view, struct ps_error *error)
{
    if (view.width == 0 ? view.pitch != 0 : view.width > view.pitch)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "a view has rows of %ju bytes that start %ju apart: it needs a width of at "
                       "least 1 and at most its pitch",
                       (uintmax_t)view.width, (uintmax_t)view.pitch);
    if (view.pitch > PS_MAX_PITCH)
        return PS_FAIL(error, PENSTOCK_E2BIG, "a view's pitch is at most %ju bytes",
                       (uintmax_t)PS_MAX_PITCH);
    return 0;
}

int ps_range_find_pageable(const struct ps_shared_memory *pool, const void *memory,
                           struct ps_view view, struct ps_backing *backing, struct ps_error *error)
{
    uintptr_t address = (uintptr_t)memory;
    if (view.size == PENSTOCK_FITTING_SIZE)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "plain memory needs its size in bytes, and not PENSTOCK_FITTING_SIZE");
    if (!memory && view.size > 0)
        return PS_FAIL(error, PENSTOCK_EINVAL, "its plain memory is NULL");
    uint64_t span = ps_view_span(&view);
    uint64_t end = ps_min(UINTPTR_MAX, PS_UNBOUND - 1 - pool->size);
    if (address > end || !ps_view_fits(&view, end - address))
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "%ju bytes at offset %ju of %p reach past the end of the address space",
                       (uintmax_t)span, (uintmax_t)view.offset, memory);
    uint64_t first = address + view.offset;
    if (span > 0 && first < (uintptr_t)pool->data + pool->size &&
        first + span > (uintptr_t)pool->data)
        return PS_FAIL(
            error, PENSTOCK_EINVAL,
            "its plain memory lies in the pool: bind the buffer, with penstock_bind_range()");
    *backing = (struct ps_backing){pool->size + address, end - address};
    return 0;
}

static const char *name_of_use(uint32_t kind)
{
    if (kind == PENSTOCK_SLOT_OUTPUT)
        return "output";
    return kind == PENSTOCK_SLOT_INOUT ? "in-out" : "read of";
}

int ps_range_fail_overlap(const struct ps_plan_slot *written, const struct ps_plan_slot *other,
                          struct ps_error *error)
{
    return PS_FAIL(error, PENSTOCK_EINVAL, "the %s \"%s\" overlaps \"%s\"",
                   name_of_use(written->kind), written->name, other->name);
}
