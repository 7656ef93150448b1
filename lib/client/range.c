#include "client/range.h"

static int take_rows(const penstock_binding *binding, struct ps_view *view, struct ps_error *error)
{
    if (binding->width == 0 ? binding->pitch != 0 : binding->width > binding->pitch)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "a view has rows of %ju bytes that start %ju apart: it needs a width of at "
                       "least 1 and at most its pitch",
                       (uintmax_t)binding->width, (uintmax_t)binding->pitch);
    if (binding->pitch > PS_MAX_PITCH)
        return PS_FAIL(error, PENSTOCK_E2BIG, "a view's pitch is at most %ju bytes",
                       (uintmax_t)PS_MAX_PITCH);
    *view = (struct ps_view){binding->offset, binding->size, binding->width, binding->pitch};
    return 0;
}

/* The most that fits from its offset on, in whole rows. */
static uint64_t room_in(const struct ps_view *view, uint64_t whole)
{
    uint64_t rest = whole - ps_min(view->offset, whole);
    if (view->width == 0)
        return rest;
    return rest < view->width ? 0 : ((rest - view->width) / view->pitch + 1) * view->width;
}

static uint64_t fitting_size(const struct ps_plan_slot *slot, uint64_t wanted, uint64_t room)
{
    if (slot->flags & PENSTOCK_SLOT_ANY_SIZE)
        return room;
    return slot->length ? ps_min(wanted, room - room % slot->element_size) : wanted;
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
    if (view->size % slot->element_size != 0)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "%ju bytes are not a whole number of %ju-byte elements",
                       (uintmax_t)view->size, (uintmax_t)slot->element_size);
    return 0;
}

int ps_range_bind(const penstock_runtime *runtime, const struct ps_plan_slot *slot,
                  const penstock_binding *binding, uint64_t items, uint64_t wanted,
                  struct ps_view *view, struct ps_error *error)
{
    const penstock_buffer *buffer = binding->value.buffer;
    if (!buffer)
        return PS_FAIL(error, PENSTOCK_EINVAL, "it needs a buffer");
    if (buffer->runtime != runtime)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the buffer belongs to another runtime");
    if (!buffer->data)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the buffer has been released");
    int status = take_rows(binding, view, error);
    if (status != 0)
        return status;
    if (view->size == PENSTOCK_FITTING_SIZE)
        view->size = fitting_size(slot, wanted, room_in(view, buffer->size));
    if (view->size < wanted && ps_slot_is_sized_by_items(slot) && !slot->length)
        return PS_FAIL(error, PENSTOCK_EINVAL, "%ju items take %ju bytes, but the range has %ju",
                       (uintmax_t)items, (uintmax_t)wanted, (uintmax_t)view->size);
    status = check_size(slot, view, buffer->size, error);
    view->offset += buffer->range->offset;
    /* One copy is faster than rows that touch. */
    if (view->width == view->pitch || view->size <= view->width)
        view->width = view->pitch = 0;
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
    for (size_t out = 0; out < plan->slot_count; out++) {
        if (!(bindings[out].moves & PS_COMES_DOWN))
            continue;
        for (size_t other = 0; other < plan->slot_count; other++)
            if (other != out && bindings[other].moves &&
                ps_views_overlap(&bindings[out].view, &bindings[other].view))
                return PS_FAIL(error, PENSTOCK_EINVAL, "the %s \"%s\" overlaps \"%s\"",
                               name_of_use(plan->slots[out].kind), plan->slots[out].name,
                               plan->slots[other].name);
    }
    return 0;
}
