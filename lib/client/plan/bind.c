#include "client/plan/bind.h"

#include "base/abi.h"
#include "base/processor.h"
#include "client/plan/empty_batch.h"
#include "client/plan/operands.h"
#include "client/plan/range.h"
#include "client/plan/scalar.h"
#include "client/plan/shape.h"
#include "client/plan/variable_slots.h"

static const struct ps_struct_kind binding_kind =
    PS_STRUCT_KIND(penstock_binding, PENSTOCK_BATCH_INIT, slot_offset);

/* The working state of ps_bind(). */
struct binder {
    const struct ps_template *template;
    const struct ps_plan *plan;
    const penstock_batch *batch;
    uint64_t items;
    penstock_binding *slab;
    struct ps_wire_binding *wire;
    struct ps_bound *bound;
    const penstock_binding **given;
    uint64_t *elements; /* the rest of a longer range does not count */
};

static int check_flags(const penstock_binding *given, struct ps_error *error)
{
    const uint32_t known = PENSTOCK_BINDING_PLAIN | PENSTOCK_BINDING_READ_ONLY;
    if (given->flags & ~known)
        return ps_check_flags(given->flags, known, "a binding", error);
    if (given->kind != PENSTOCK_BIND_BUFFER && given->kind != PENSTOCK_BIND_WRITE &&
        given->kind != PENSTOCK_BIND_READ)
        return PS_FAIL(error, PENSTOCK_EINVAL, "only a range can be PLAIN or READ_ONLY");
    return 0;
}

static int take_from_slab(const struct binder *binder, size_t index, const penstock_binding **given,
                          struct ps_error *error)
{
    const penstock_binding *asked = *given;
    penstock_binding *reserved = &binder->slab[index];
    *given = reserved;
    if (asked->kind == PENSTOCK_BIND_NOTHING)
        return 0;
    if (asked->kind != PENSTOCK_BIND_SIZE)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "its range is in the queue's slab: use penstock_bind_nothing()");
    if (asked->size > reserved->size)
        return PS_FAIL(error, PENSTOCK_EINVAL, "it is given %ju bytes, but %ju were reserved",
                       (uintmax_t)asked->size, (uintmax_t)reserved->size);
    reserved->size = asked->size;
    return 0;
}

/* Checks the fields that most bindings leave at zero, and the kinds that few have. */
static int check_rare_fields(const struct ps_plan_slot *slot, const penstock_binding *given,
                             bool is_queued, struct ps_error *error)
{
    if (given->kind > PENSTOCK_BIND_READ)
        return PS_FAIL(error, PENSTOCK_ENOTSUP, "Penstock %s has no bindings of kind %u",
                       penstock_version(), given->kind);
    if (given->flags && check_flags(given, error) != 0)
        return error->code;
    if (is_queued && given->kind >= PENSTOCK_BIND_WRITE)
        return PS_FAIL(error, PENSTOCK_EINVAL, "only penstock_submit() takes a write or a read");
    if (given->slot_offset != 0 && !ps_slot_is_persistent(slot->kind))
        return PS_FAIL(error, PENSTOCK_EINVAL, "a slot_offset is only for state and constants");
    return 0;
}

static inline int note_range(const struct binder *binder, size_t index,
                             const penstock_binding *given, uint32_t directions,
                             struct ps_error *error)
{
    struct ps_bound *bound = binder->bound;
    if (given->flags & PENSTOCK_BINDING_READ_ONLY && directions & PS_D2H)
        return PS_FAIL(error, PENSTOCK_EINVAL, "it is written to, but its range is READ_ONLY");
    binder->wire[index].directions = directions;
    bound->output_bytes[index] = directions & PS_D2H ? binder->wire[index].view.size : 0;
    bound->ranges[bound->range_count++] = (uint8_t)index;
    if (given->flags & PENSTOCK_BINDING_PLAIN) {
        bound->pageable[index] =
            (struct ps_pageable){given->value.memory, {.offset = given->offset}};
        bound->has_pageable = true;
    } else {
        bound->buffers[index] = given->value.buffer;
    }
    return 0;
}

static int bind_copied(const struct binder *binder, size_t index, const penstock_binding *given,
                       struct ps_error *error)
{
    const struct ps_plan_slot *slot = &binder->plan->slots[index];
    struct ps_view *view = &binder->wire[index].view;
    uint64_t items = binder->items;
    if (binder->slab && take_from_slab(binder, index, &given, error) != 0)
        return error->code;
    if (given->kind != PENSTOCK_BIND_BUFFER)
        return given->kind == PENSTOCK_BIND_NOTHING &&
                       (items == 0 || slot->flags & PENSTOCK_SLOT_OPTIONAL)
                   ? 0
                   : PS_FAIL(error, PENSTOCK_EINVAL, "it needs a buffer");
    bool by_items = slot->is_sized_by_items;
    uint64_t elements = 0;
    int status = by_items ? ps_slot_count(slot, items, &elements, error) : 0;
    if (status == 0)
        status = ps_range_bind(binder->template->memory, slot, given, items,
                               elements * slot->element_size, view, error);
    if (status != 0)
        return status;
    binder->elements[index] =
        !by_items || slot->length ? view->size / slot->element_size : elements;
    return note_range(binder, index, given, slot->directions, error);
}

static int bind_scratch(const struct binder *binder, size_t index, const penstock_binding *given,
                        struct ps_error *error)
{
    const struct ps_plan_slot *slot = &binder->plan->slots[index];
    uint64_t *elements = &binder->elements[index];
    bool by_items = slot->is_sized_by_items;
    binder->wire[index].view.offset = 0;
    if (by_items && given->kind != PENSTOCK_BIND_NOTHING)
        return PS_FAIL(
            error, PENSTOCK_EINVAL,
            "scratch that is not ANY_SIZE is sized for you: use penstock_bind_nothing()");
    if (binder->items == 0 && !by_items)
        return 0;
    if (!by_items && (given->kind != PENSTOCK_BIND_SIZE || given->size % slot->element_size != 0))
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "it needs penstock_bind_size(), with a whole number of %ju-byte elements",
                       (uintmax_t)slot->element_size);
    *elements = given->size / slot->element_size;
    if (by_items && ps_slot_count(slot, binder->items, elements, error) != 0)
        return error->code;
    uint64_t size = binder->wire[index].view.size = *elements * slot->element_size;
    if (size > binder->plan->devices->facts.memory_bytes)
        return PS_FAIL(error, PENSTOCK_E2BIG, "it takes %ju bytes, but the device has %ju",
                       (uintmax_t)size, (uintmax_t)binder->plan->devices->facts.memory_bytes);
    return 0;
}

static int bind_held(const struct binder *binder, size_t index, const penstock_binding *given,
                     struct ps_error *error)
{
    const struct ps_plan_slot *slot = &binder->plan->slots[index];
    struct ps_wire_binding *wire = &binder->wire[index];
    bool is_state = slot->kind == PENSTOCK_SLOT_STATE;
    if (given->kind != PENSTOCK_BIND_READ && (given->kind != PENSTOCK_BIND_WRITE || !is_state))
        return PS_FAIL(
            error, PENSTOCK_EINVAL,
            "%s is filled in for you: use penstock_bind_nothing(), penstock_bind_read() or %s",
            ps_slot_kind_name(slot->kind),
            is_state ? "penstock_bind_write()" : "penstock_pipeline_rewrite()");
    wire->slot_offset = given->slot_offset;
    uint64_t rest = slot->data_size - ps_min(given->slot_offset, slot->data_size);
    int status = ps_range_bind(binder->template->memory, slot, given, 0, rest, &wire->view, error);
    if (status != 0)
        return status;
    if (!ps_range_fits(given->slot_offset, wire->view.size, slot->data_size))
        return PS_FAIL(
            error, PENSTOCK_EINVAL, "%ju bytes at the slot_offset %ju do not fit in its %ju bytes",
            (uintmax_t)wire->view.size, (uintmax_t)given->slot_offset, (uintmax_t)slot->data_size);
    binder->bound->moves_persistent = true;
    return note_range(binder, index, given, given->kind == PENSTOCK_BIND_READ ? PS_D2H : PS_H2D,
                      error);
}

static int bind_slot(const struct binder *binder, size_t index, const struct ps_plan_slot *slot,
                     const penstock_binding *given, struct ps_error *error)
{
    if ((given->kind >= PENSTOCK_BIND_WRITE || given->flags | given->slot_offset) &&
        check_rare_fields(slot, given, binder->slab != NULL, error) != 0)
        return error->code;
    if (slot->directions)
        return bind_copied(binder, index, given, error);
    if (slot->kind == PENSTOCK_SLOT_SCRATCH)
        return bind_scratch(binder, index, given, error);
    if (slot->kind == PENSTOCK_SLOT_SCALAR || given->kind == PENSTOCK_BIND_NOTHING)
        return 0;
    return ps_slot_is_persistent(slot->kind)
               ? bind_held(binder, index, given, error)
               : PS_FAIL(error, PENSTOCK_EINVAL,
                         "%s is filled in for you: use penstock_bind_nothing()",
                         ps_slot_kind_name(slot->kind));
}

/* `copies` has space for each slot's binding, in case the caller's are of another size. */
static int bind_slots(const struct binder *binder, penstock_binding *copies, struct ps_error *error)
{
    static const penstock_binding nothing = {PENSTOCK_BIND_NOTHING};
    const penstock_binding *bindings = binder->batch->bindings;
    size_t stride = binder->batch->binding_stride;
    size_t count = binder->batch->binding_count;
    const struct ps_plan_slot *slot = binder->plan->slots;
    penstock_buffer **buffers = binder->bound->buffers;
    uint64_t *output_bytes = binder->bound->output_bytes;
    for (size_t i = 0, end = binder->plan->slot_count; i < end; i++, slot++) {
        const penstock_binding *given = binder->given[i] =
            i < count ? ps_borrow_element(&binding_kind, &copies[i], bindings, stride, i, error)
                      : &nothing;
        buffers[i] = NULL;
        output_bytes[i] = 0;
        if (!given || bind_slot(binder, i, slot, given, error) != 0)
            return ps_error_wrap(error, "slot \"%s\"", slot->name);
    }
    /* In a batch of no items, the launch that would overwrite a slot may be left out. */
    for (size_t i = 0; binder->items == 0 && i < binder->plan->slot_count; i++)
        if (ps_slot_starts_empty(&binder->plan->slots[i]))
            binder->wire[i].zeroing = PS_ZERO_ALL;
    return 0;
}

/* Refuses a written range that overlaps another range of the same batch. */
static int check_overlaps(const struct binder *binder, struct ps_error *error)
{
    const uint8_t *ranges = binder->bound->ranges;
    for (const uint8_t *later = ranges + 1; later < ranges + binder->bound->range_count; later++) {
        for (const uint8_t *earlier = ranges; earlier < later; earlier++) {
            const struct ps_wire_binding *a = &binder->wire[*earlier];
            const struct ps_wire_binding *b = &binder->wire[*later];
            if (!((a->directions | b->directions) & PS_D2H) ||
                !ps_views_overlap(&a->view, &b->view))
                continue;
            const struct ps_plan_slot *slots = binder->plan->slots;
            return a->directions & PS_D2H
                       ? ps_range_fail_overlap(&slots[*earlier], &slots[*later], error)
                       : ps_range_fail_overlap(&slots[*later], &slots[*earlier], error);
        }
    }
    return 0;
}

/* A count becomes a binding like a scalar's, in `copies`. Only its kind and value are read. */
static int fill_in_counts(const struct binder *binder, penstock_binding *copies,
                          struct ps_error *error)
{
    const struct ps_template *template = binder->template;
    for (const uint8_t *at = template->counts; at < template->counts + template->count_count;
         at++) {
        const struct ps_plan_slot *slot = &binder->plan->slots[*at];
        penstock_binding *made = &copies[*at];
        binder->given[*at] = made;
        made->kind = PENSTOCK_BIND_UINT;
        if (slot->count_of)
            made->value.u = binder->elements[slot->count_of - 1];
        else if (ps_slot_count(slot, binder->items, &made->value.u, error) != 0)
            return ps_error_wrap(error, "slot \"%s\"", slot->name);
    }
    return 0;
}

static inline int write_value(const struct binder *binder, const struct ps_value_place *place,
                              bool runs, struct ps_error *error)
{
    const penstock_binding *given = binder->given[place->slot];
    char *out = (char *)binder->wire + place->offset;
    bool is_integer = given->kind == PENSTOCK_BIND_INT || given->kind == PENSTOCK_BIND_UINT;
    if (is_integer && given->value.u < place->bound) {
        ps_scalar_store(out, given->value.u, place->param->element_size);
        return 0;
    }
    return !runs && given->kind == PENSTOCK_BIND_NOTHING
               ? 0
               : ps_scalar_convert(given, place->param, out, error);
}

/* Writes the values of a launch, or with the count of launches as `index` those of the variables.
 */
static inline int write_values(const struct binder *binder, size_t index, bool runs,
                               struct ps_error *error)
{
    const struct ps_template *template = binder->template;
    const struct ps_plan *plan = binder->plan;
    for (const struct ps_value_place *place = template->places + template->starts[index],
                                     *end = template->places + template->starts[index + 1];
         place < end; place++)
        if (write_value(binder, place, runs, error) != 0)
            return index < plan->launch_count
                       ? ps_plan_blame_param(plan, &plan->launches[index], place->index, error)
                       : ps_blame_variable(plan, &plan->variables[place->index], error);
    return 0;
}

static int choose_shape(const struct binder *binder, size_t index, struct ps_wire_shape *shape,
                        struct ps_error *error)
{
    static const penstock_param threads = {"", PENSTOCK_TYPE_UINT, 0, sizeof shape->threads};
    const struct ps_plan_launch *launch = &binder->plan->launches[index];
    const penstock_batch *batch = binder->batch;
    shape->threads = binder->items;
    int status = index < batch->shape_count
                     ? ps_shape_overlay(shape, batch->shapes, batch->shape_stride, index,
                                        &binder->plan->devices->facts.limits, error)
                     : 0;
    if (status != 0 || binder->items == 0)
        return status;
    if (launch->threads && ps_scalar_convert(binder->given[launch->threads - 1], &threads,
                                             &shape->threads, error) != 0)
        return ps_error_wrap(error, "slot \"%s\"", binder->plan->slots[launch->threads - 1].name);
    return ps_shape_check_complete(shape, &launch->kernel->public, error);
}

static int write_launches(const struct binder *binder, struct ps_error *error)
{
    const struct ps_plan *plan = binder->plan;
    char *next = (char *)(binder->wire + plan->slot_count);
    struct ps_empty_batch empty;
    if (binder->items == 0)
        empty = (struct ps_empty_batch){0};
    bool any_runs = false;
    for (size_t i = 0; i < plan->launch_count; i++) {
        const struct ps_plan_launch *launch = &plan->launches[i];
        struct ps_wire_shape *shape = (struct ps_wire_shape *)(void *)next;
        char *arguments = next + sizeof *shape;
        if (choose_shape(binder, i, shape, error) != 0)
            return ps_error_wrap(error, "the shape of %s", launch->kernel->public.name);
        bool runs = binder->items > 0;
        uint64_t amounts[PS_MAX_OPERANDS];
        for (size_t arg = 0; runs && launch->operation && arg < launch->arg_count; arg++)
            amounts[arg] = binder->elements[launch->layout.params[arg].slot];
        if (!runs) {
            bool has_result = false;
            if (ps_empty_batch_decide(&empty, plan, launch, binder->elements, &has_result, amounts,
                                      error) != 0)
                return error->code;
            shape->threads = runs = has_result;
        }
        any_runs |= runs;
        if (write_values(binder, i, runs, error) != 0)
            return error->code;
        if (launch->operation && runs &&
            ps_operands_prepare(plan, launch, amounts, binder->wire, shape, arguments, error) != 0)
            return ps_error_wrap(error, "launch %zu, %s", i, launch->kernel->public.name);
        next = arguments + launch->layout.argument_bytes;
    }
    binder->bound->record->has_launches = any_runs;
    return plan->value_bytes > 0 ? write_values(binder, plan->launch_count, any_runs, error) : 0;
}

PS_FLATTEN int ps_bind(const struct ps_template *template, const penstock_batch *batch,
                       penstock_binding *slab, struct ps_bound *bound, struct ps_error *error)
{
    const struct ps_plan *plan = template->plan;
    if (batch->binding_count > plan->slot_count)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the batch has %zu bindings for %zu slots",
                       batch->binding_count, plan->slot_count);
    if (batch->shape_count > plan->launch_count)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the batch has %zu shapes for %zu launches",
                       batch->shape_count, plan->launch_count);
    /* The worker copies arguments and compares values whole, so their padding has to be zeros. */
    memcpy(ps_bound_slots(bound), template->blank, template->record_size - sizeof *bound->record);
    bound->record->items = batch->items;
    bound->has_pageable = bound->moves_persistent = false;
    bound->range_count = 0;

    /* The arrays are left uninitialised, since most of each goes unused. */
    const penstock_binding *given[PENSTOCK_MAX_SLOTS];
    uint64_t elements[PENSTOCK_MAX_SLOTS];
    penstock_binding copies[PENSTOCK_MAX_SLOTS];
    if (template->reads_elements)
        memcpy(elements, template->elements, plan->slot_count * sizeof *elements);
    const struct binder binder = {
        template, plan, batch, batch->items, slab, ps_bound_slots(bound), bound, given, elements};
    int status = bind_slots(&binder, copies, error);
    if (status == 0)
        status = check_overlaps(&binder, error);
    if (status == 0)
        status = fill_in_counts(&binder, copies, error);
    return status == 0 ? write_launches(&binder, error) : status;
}
