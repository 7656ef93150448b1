#include "client/plan/bind.h"

#include "base/abi.h"
#include "client/plan/empty_batch.h"
#include "client/plan/operands.h"
#include "client/plan/range.h"
#include "client/plan/scalar.h"
#include "client/plan/shape.h"
#include "client/plan/variable_slots.h"

static const struct ps_struct_kind binding_kind =
    PS_STRUCT_KIND(penstock_binding, PENSTOCK_BATCH_INIT, slot_offset);

size_t ps_batch_record_size(const struct ps_plan *plan)
{
    size_t size = sizeof(struct ps_wire_batch) + plan->slot_count * sizeof(struct ps_wire_binding);
    for (size_t i = 0; i < plan->launch_count; i++)
        size += sizeof(struct ps_wire_shape) + plan->launches[i].layout.argument_bytes;
    return size + plan->value_bytes;
}

/* The working state of ps_bind(). */
struct binder {
    const struct ps_plan *plan;
    const penstock_batch *batch;
    penstock_binding *slab;
    struct ps_wire_binding *wire;
    const penstock_binding *given[PENSTOCK_MAX_SLOTS];
    uint64_t elements[PENSTOCK_MAX_SLOTS];     /* the rest of a longer range does not count */
    penstock_binding made[PENSTOCK_MAX_SLOTS]; /* for counts, and for structs of another size */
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

static int take_from_slab(struct binder *binder, size_t index, struct ps_error *error)
{
    const penstock_binding *given = binder->given[index];
    penstock_binding *reserved = &binder->slab[index];
    if (given->kind == PENSTOCK_BIND_WRITE || given->kind == PENSTOCK_BIND_READ)
        return PS_FAIL(error, PENSTOCK_EINVAL, "only penstock_submit() takes a write or a read");
    if (!binder->plan->slots[index].directions)
        return 0;
    binder->given[index] = reserved;
    if (given->kind == PENSTOCK_BIND_NOTHING)
        return 0;
    if (given->kind != PENSTOCK_BIND_SIZE)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "its range is in the queue's slab: use penstock_bind_nothing()");
    if (given->size > reserved->size)
        return PS_FAIL(error, PENSTOCK_EINVAL, "it is given %ju bytes, but %ju were reserved",
                       (uintmax_t)given->size, (uintmax_t)reserved->size);
    reserved->size = given->size;
    return 0;
}

static int take_binding(struct binder *binder, size_t index, struct ps_error *error)
{
    static const penstock_binding nothing = {PENSTOCK_BIND_NOTHING};
    const penstock_batch *batch = binder->batch;
    const penstock_binding *given = binder->given[index] =
        index < batch->binding_count
            ? ps_borrow_element(&binding_kind, &binder->made[index], batch->bindings,
                                batch->binding_stride, index, error)
            : &nothing;
    if (!given)
        return error->code;
    if (given->kind > PENSTOCK_BIND_READ)
        return PS_FAIL(error, PENSTOCK_ENOTSUP, "Penstock %s has no bindings of kind %u",
                       penstock_version(), given->kind);
    if (given->flags && check_flags(given, error) != 0)
        return error->code;
    return binder->slab ? take_from_slab(binder, index, error) : 0;
}

static int bind_copied(struct binder *binder, size_t index, struct ps_error *error)
{
    const struct ps_plan_slot *slot = &binder->plan->slots[index];
    const penstock_binding *given = binder->given[index];
    struct ps_wire_binding *wire = &binder->wire[index];
    uint64_t items = binder->batch->items;
    uint64_t *elements = &binder->elements[index];
    if (given->kind == PENSTOCK_BIND_NOTHING &&
        (items == 0 || slot->flags & PENSTOCK_SLOT_OPTIONAL))
        return 0;
    if (given->kind != PENSTOCK_BIND_BUFFER)
        return PS_FAIL(error, PENSTOCK_EINVAL, "it needs a buffer");
    bool by_items = slot->is_sized_by_items;
    int status = by_items ? ps_slot_count(slot, items, elements, error) : 0;
    if (status == 0)
        status = ps_range_bind(binder->plan->devices->memory, slot, given, items,
                               *elements * slot->element_size, &wire->view, error);
    if (status != 0)
        return status;
    if (!by_items || slot->length)
        *elements = wire->view.size / slot->element_size;
    wire->directions = slot->directions;
    return 0;
}

static int bind_scratch(struct binder *binder, size_t index, struct ps_error *error)
{
    const struct ps_plan_slot *slot = &binder->plan->slots[index];
    const penstock_binding *given = binder->given[index];
    uint64_t *elements = &binder->elements[index];
    bool by_items = slot->is_sized_by_items;
    binder->wire[index].view.offset = 0;
    if (by_items && given->kind != PENSTOCK_BIND_NOTHING)
        return PS_FAIL(
            error, PENSTOCK_EINVAL,
            "scratch that is not ANY_SIZE is sized for you: use penstock_bind_nothing()");
    if (binder->batch->items == 0 && !by_items)
        return 0;
    if (!by_items && (given->kind != PENSTOCK_BIND_SIZE || given->size % slot->element_size != 0))
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "it needs penstock_bind_size(), with a whole number of %ju-byte elements",
                       (uintmax_t)slot->element_size);
    *elements = given->size / slot->element_size;
    if (by_items && ps_slot_count(slot, binder->batch->items, elements, error) != 0)
        return error->code;
    uint64_t size = binder->wire[index].view.size = *elements * slot->element_size;
    if (size > binder->plan->devices->facts.memory_bytes)
        return PS_FAIL(error, PENSTOCK_E2BIG, "it takes %ju bytes, but the device has %ju",
                       (uintmax_t)size, (uintmax_t)binder->plan->devices->facts.memory_bytes);
    return 0;
}

static int bind_held(struct binder *binder, size_t index, struct ps_error *error)
{
    const struct ps_plan_slot *slot = &binder->plan->slots[index];
    const penstock_binding *given = binder->given[index];
    struct ps_wire_binding *wire = &binder->wire[index];
    bool is_state = slot->kind == PENSTOCK_SLOT_STATE;
    binder->elements[index] = slot->data_size / slot->element_size;
    if (given->kind == PENSTOCK_BIND_NOTHING)
        return 0;
    if (given->kind != PENSTOCK_BIND_READ && (given->kind != PENSTOCK_BIND_WRITE || !is_state))
        return PS_FAIL(
            error, PENSTOCK_EINVAL,
            "%s is filled in for you: use penstock_bind_nothing(), penstock_bind_read() or %s",
            ps_slot_kind_name(slot->kind),
            is_state ? "penstock_bind_write()" : "penstock_pipeline_rewrite()");
    wire->directions = given->kind == PENSTOCK_BIND_READ ? PS_D2H : PS_H2D;
    wire->slot_offset = given->slot_offset;
    uint64_t rest = slot->data_size - ps_min(given->slot_offset, slot->data_size);
    int status =
        ps_range_bind(binder->plan->devices->memory, slot, given, 0, rest, &wire->view, error);
    if (status == 0 && !ps_range_fits(given->slot_offset, wire->view.size, slot->data_size))
        return PS_FAIL(
            error, PENSTOCK_EINVAL, "%ju bytes at the slot_offset %ju do not fit in its %ju bytes",
            (uintmax_t)wire->view.size, (uintmax_t)given->slot_offset, (uintmax_t)slot->data_size);
    return status;
}

static int bind_slot(struct binder *binder, size_t index, struct ps_error *error)
{
    const struct ps_plan_slot *slot = &binder->plan->slots[index];
    uint32_t kind = slot->kind;
    const penstock_binding *given = binder->given[index];
    /* In a batch of no items, the launch that would overwrite the slot may be left out. */
    bool may_stay_empty = binder->batch->items == 0 && ps_slot_starts_empty(slot);
    binder->wire[index] = (struct ps_wire_binding){
        .view.offset = PS_UNBOUND, .zeroing = may_stay_empty ? PS_ZERO_ALL : slot->zeroing};
    binder->elements[index] = kind == PENSTOCK_SLOT_LENGTH;
    if (kind == PENSTOCK_SLOT_CONSTANT || kind == PENSTOCK_SLOT_STATE)
        return bind_held(binder, index, error);
    if (given->slot_offset != 0)
        return PS_FAIL(error, PENSTOCK_EINVAL, "a slot_offset is only for state and constants");
    if (slot->directions)
        return bind_copied(binder, index, error);
    if (kind == PENSTOCK_SLOT_SCRATCH)
        return bind_scratch(binder, index, error);
    if (kind != PENSTOCK_SLOT_SCALAR && given->kind != PENSTOCK_BIND_NOTHING)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "%s is filled in for you: use penstock_bind_nothing()",
                       ps_slot_kind_name(kind));
    return 0;
}

static int note_range(const struct binder *binder, size_t index, struct ps_bound *bound,
                      struct ps_error *error)
{
    const penstock_binding *given = binder->given[index];
    const struct ps_wire_binding *wire = &binder->wire[index];
    bool is_downloaded = wire->directions & PS_D2H;
    if (given->flags & PENSTOCK_BINDING_READ_ONLY && is_downloaded)
        return PS_FAIL(error, PENSTOCK_EINVAL, "it is written to, but its range is READ_ONLY");
    bound->output_bytes[index] = is_downloaded ? wire->view.size : 0;
    bound->buffers[index] = wire->directions ? given->value.buffer : NULL;
    if (given->flags & PENSTOCK_BINDING_PLAIN) {
        bound->buffers[index] = NULL;
        bound->pageable[index] =
            (struct ps_pageable){given->value.memory, {.offset = given->offset}};
        bound->has_pageable = true;
    }
    return 0;
}

static int fill_in_counts(struct binder *binder, struct ps_error *error)
{
    for (size_t i = 0; i < binder->plan->slot_count; i++) {
        const struct ps_plan_slot *slot = &binder->plan->slots[i];
        if (slot->kind != PENSTOCK_SLOT_COUNT)
            continue;
        uint64_t count = slot->count_of ? binder->elements[slot->count_of - 1] : 0;
        if (!slot->count_of && ps_slot_count(slot, binder->batch->items, &count, error) != 0)
            return ps_error_wrap(error, "slot \"%s\"", slot->name);
        binder->made[i] = penstock_bind_uint(count);
        binder->given[i] = &binder->made[i];
    }
    return 0;
}

static inline int write_scalar(const struct binder *binder, size_t slot, bool runs,
                               const penstock_param *param, char *out, struct ps_error *error)
{
    const penstock_binding *given = binder->given[slot];
    bool is_idle = !runs && given->kind == PENSTOCK_BIND_NOTHING;
    return ps_slot_is_pointer(binder->plan->slots[slot].kind) || is_idle
               ? 0
               : ps_scalar_convert(given, param, out, error);
}

static int write_scalars(const struct binder *binder, const struct ps_plan_launch *launch,
                         bool runs, char *arguments, struct ps_error *error)
{
    for (size_t i = 0; i < launch->arg_count; i++) {
        struct ps_wire_param place = launch->layout.params[i];
        if (write_scalar(binder, place.slot, runs, &launch->params[i], arguments + place.offset,
                         error) != 0)
            return ps_plan_blame_param(binder->plan, launch, i, error);
    }
    return 0;
}

/* The worker compares these bytes between batches, so the padding has to be zeros. */
static int write_values(const struct binder *binder, bool runs, char *values,
                        struct ps_error *error)
{
    const struct ps_plan *plan = binder->plan;
    memset(values, 0, plan->value_bytes);
    for (size_t i = 0; i < plan->variable_count; i++) {
        const struct ps_plan_variable *variable = &plan->variables[i];
        if (write_scalar(binder, variable->layout.slot, runs, &variable->param,
                         values + variable->layout.offset, error) != 0)
            return ps_blame_variable(plan, variable, error);
    }
    return 0;
}

static int choose_shape(const struct binder *binder, size_t index, struct ps_wire_shape *shape,
                        struct ps_error *error)
{
    static const penstock_param threads = {"", PENSTOCK_TYPE_UINT, 0, sizeof shape->threads};
    const struct ps_plan_launch *launch = &binder->plan->launches[index];
    const penstock_batch *batch = binder->batch;
    *shape = launch->shape;
    shape->threads = batch->items;
    int status = index < batch->shape_count
                     ? ps_shape_overlay(shape, batch->shapes, batch->shape_stride, index,
                                        &binder->plan->devices->facts.limits, error)
                     : 0;
    if (status != 0 || batch->items == 0)
        return status;
    if (launch->threads && ps_scalar_convert(binder->given[launch->threads - 1], &threads,
                                             &shape->threads, error) != 0)
        return ps_error_wrap(error, "slot \"%s\"", binder->plan->slots[launch->threads - 1].name);
    return ps_shape_check_complete(shape, &launch->kernel->public, error);
}

static int write_launches(const struct binder *binder, struct ps_wire_batch *record,
                          struct ps_error *error)
{
    char *next = (char *)(binder->wire + binder->plan->slot_count);
    struct ps_empty_batch empty;
    if (binder->batch->items == 0)
        empty = (struct ps_empty_batch){0};
    record->has_launches = false;
    for (size_t i = 0; i < binder->plan->launch_count; i++) {
        const struct ps_plan_launch *launch = &binder->plan->launches[i];
        struct ps_wire_shape *shape = (struct ps_wire_shape *)(void *)next;
        char *arguments = next + sizeof *shape;
        if (choose_shape(binder, i, shape, error) != 0)
            return ps_error_wrap(error, "the shape of %s", launch->kernel->public.name);
        bool runs = binder->batch->items > 0;
        uint64_t amounts[PS_MAX_OPERANDS];
        for (size_t arg = 0; runs && launch->operation && arg < launch->arg_count; arg++)
            amounts[arg] = binder->elements[launch->layout.params[arg].slot];
        if (!runs) {
            if (ps_empty_batch_decide(&empty, binder->plan, launch, binder->elements, &runs,
                                      amounts, error) != 0)
                return error->code;
            shape->threads = runs;
        }
        record->has_launches |= runs;
        if (launch->has_values && write_scalars(binder, launch, runs, arguments, error) != 0)
            return error->code;
        if (launch->operation && runs &&
            ps_operands_prepare(binder->plan, launch, amounts, binder->wire, shape, arguments,
                                error) != 0)
            return ps_error_wrap(error, "launch %zu, %s", i, launch->kernel->public.name);
        next = arguments + launch->layout.argument_bytes;
    }
    return binder->plan->value_bytes > 0 ? write_values(binder, record->has_launches, next, error)
                                         : 0;
}

int ps_bind(const struct ps_plan *plan, const penstock_batch *batch, penstock_binding *slab,
            struct ps_bound *bound, struct ps_error *error)
{
    if (batch->binding_count > plan->slot_count)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the batch has %zu bindings for %zu slots",
                       batch->binding_count, plan->slot_count);
    if (batch->shape_count > plan->launch_count)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the batch has %zu shapes for %zu launches",
                       batch->shape_count, plan->launch_count);
    bound->record->items = batch->items;
    bound->has_pageable = false;

    /* The arrays are left uninitialised, since most of each goes unused. */
    struct binder binder;
    binder.plan = plan;
    binder.batch = batch;
    binder.slab = slab;
    binder.wire = ps_bound_slots(bound);
    for (size_t i = 0; i < plan->slot_count; i++) {
        if (take_binding(&binder, i, error) != 0 || bind_slot(&binder, i, error) != 0 ||
            note_range(&binder, i, bound, error) != 0)
            return ps_error_wrap(error, "slot \"%s\"", plan->slots[i].name);
    }
    int status = ps_ranges_check_overlaps(plan, binder.wire, error);
    if (status == 0 && plan->has_counts)
        status = fill_in_counts(&binder, error);
    return status == 0 ? write_launches(&binder, bound->record, error) : status;
}
