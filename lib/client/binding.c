#include "client/binding.h"

#include "client/intake.h"
#include "client/scalar.h"
#include "client/shape.h"

static const struct ps_struct_kind binding_kind =
    PS_STRUCT_KIND(penstock_binding, PENSTOCK_BATCH_INIT, size);

size_t ps_batch_record_size(const struct ps_plan *plan)
{
    size_t size = sizeof(struct ps_wire_batch) + plan->slot_count * sizeof(struct ps_wire_range);
    for (size_t i = 0; i < plan->launch_count; i++)
        size += sizeof(struct ps_wire_shape) + plan->launches[i].layout.argument_bytes;
    return size;
}

static int take_binding(const penstock_batch *batch, size_t index, penstock_binding *binding,
                        struct ps_error *error)
{
    *binding = penstock_bind_nothing();
    if (index >= batch->binding_count)
        return 0;
    int status = ps_take_element(&binding_kind, binding, batch->bindings, batch->binding_stride,
                                 index, error);
    if (status == 0 && binding->kind > PENSTOCK_BIND_BYTES)
        return PS_FAIL(error, PENSTOCK_ENOTSUP, "Penstock %s has no bindings of kind %u",
                       penstock_version(), binding->kind);
    return status == 0 ? ps_check_flags(binding->flags, 0, "a binding", error) : status;
}

static int measure_range(const struct ps_plan_slot *slot, const penstock_binding *binding,
                         uint64_t items, uint64_t *size, struct ps_error *error)
{
    uint64_t whole = binding->value.buffer->size;
    uint64_t needed = 0;
    bool any_size = slot->flags & PENSTOCK_SLOT_ANY_SIZE;
    if (__builtin_mul_overflow(items, slot->item_bytes, &needed))
        return PS_FAIL(error, PENSTOCK_EINVAL, "%ju items take more bytes than can be counted",
                       (uintmax_t)items);
    *size = binding->size;
    if (*size == PENSTOCK_FITTING_SIZE)
        *size = any_size ? whole - ps_min(binding->offset, whole) : needed;

    if (*size < needed)
        return PS_FAIL(error, PENSTOCK_EINVAL, "%ju items take %ju bytes, but the range has %ju",
                       (uintmax_t)items, (uintmax_t)needed, (uintmax_t)*size);
    if (!ps_range_fits(binding->offset, *size, whole))
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "%ju bytes at offset %ju do not fit in a buffer of %ju bytes",
                       (uintmax_t)*size, (uintmax_t)binding->offset, (uintmax_t)whole);
    if (*size % slot->element_size != 0)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "%ju bytes are not a whole number of %ju-byte elements", (uintmax_t)*size,
                       (uintmax_t)slot->element_size);
    return 0;
}

static int bind_range(const penstock_runtime *runtime, const struct ps_plan_slot *slot,
                      const penstock_binding *binding, uint64_t items, struct ps_wire_range *range,
                      struct ps_error *error)
{
    const penstock_buffer *buffer = binding->value.buffer;
    if (binding->kind != PENSTOCK_BIND_BUFFER || !buffer)
        return PS_FAIL(error, PENSTOCK_EINVAL, "it needs a buffer");
    if (buffer->runtime != runtime)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the buffer belongs to another runtime");
    if (!buffer->data)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the buffer has been released");
    range->offset = buffer->range->offset + binding->offset;
    int status = measure_range(slot, binding, items, &range->size, error);
    /* With no launch, anything else would bring back what an earlier batch left on the device. */
    if (items == 0 && !(slot->flags & PENSTOCK_SLOT_ZEROED))
        range->size = 0;
    return status;
}

static int bind_slot(const penstock_runtime *runtime, const struct ps_plan_slot *slot,
                     const penstock_binding *binding, uint64_t items, struct ps_wire_range *range,
                     struct ps_error *error)
{
    *range = (struct ps_wire_range){PS_UNBOUND, 0};
    bool unbound = binding->kind == PENSTOCK_BIND_NOTHING;
    if (ps_slot_is_copied(slot->kind)) {
        bool needed = items > 0 && !(slot->flags & PENSTOCK_SLOT_OPTIONAL);
        return unbound && !needed ? 0 : bind_range(runtime, slot, binding, items, range, error);
    }
    if (slot->kind != PENSTOCK_SLOT_SCALAR && !unbound)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "a constant or a count is filled in for you: use penstock_bind_nothing()");
    return 0;
}

static int check_overlaps(const struct ps_plan *plan, const struct ps_wire_range *ranges,
                          struct ps_error *error)
{
    for (size_t out = 0; out < plan->slot_count; out++) {
        if (!ps_slot_comes_down(plan->slots[out].kind) || ranges[out].size == 0)
            continue;
        for (size_t other = 0; other < plan->slot_count; other++)
            if (other != out && ranges[other].size > 0 &&
                ranges[other].offset < ranges[out].offset + ranges[out].size &&
                ranges[out].offset < ranges[other].offset + ranges[other].size)
                return PS_FAIL(error, PENSTOCK_EINVAL, "the %s \"%s\" overlaps \"%s\"",
                               ps_slot_goes_up(plan->slots[out].kind) ? "in-out" : "output",
                               plan->slots[out].name, plan->slots[other].name);
    }
    return 0;
}

static int write_arguments(const struct ps_plan *plan, const struct ps_plan_launch *launch,
                           const penstock_binding *bindings, char *arguments,
                           struct ps_error *error)
{
    for (size_t i = 0; i < launch->layout.param_count; i++) {
        struct ps_wire_param place = launch->layout.params[i];
        if (!ps_slot_is_pointer(plan->slots[place.slot].kind) &&
            ps_scalar_convert(&bindings[place.slot], &launch->params[i], arguments + place.offset,
                              error) != 0)
            return ps_plan_blame_param(plan, launch, i, error);
    }
    return 0;
}

static int write_launches(const penstock_runtime *runtime, const struct ps_plan *plan,
                          const penstock_batch *batch, const penstock_binding *bindings, char *next,
                          struct ps_error *error)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < plan->launch_count; i++) {
        const struct ps_plan_launch *launch = &plan->launches[i];
        struct ps_wire_shape shape = launch->shape;
        if (i < batch->shape_count)
            status = ps_shape_overlay(&shape, batch->shapes, batch->shape_stride, i,
                                      &runtime->facts.limits, error);
        if (status != 0 || (batch->items > 0 && ps_shape_check_complete(&shape, error) != 0))
            return ps_error_wrap(error, "the shape of %s", launch->kernel->public.name);
        memcpy(next, &shape, sizeof shape);
        next += sizeof shape;
        status = write_arguments(plan, launch, bindings, next, error);
        next += launch->layout.argument_bytes;
    }
    return status;
}

int ps_bind(const penstock_runtime *runtime, const struct ps_plan *plan,
            const penstock_batch *batch, const struct ps_bound *bound, struct ps_error *error)
{
    if (batch->binding_count > plan->slot_count)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the batch has %zu bindings for %zu slots",
                       batch->binding_count, plan->slot_count);
    if (batch->shape_count > plan->launch_count)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the batch has %zu shapes for %zu launches",
                       batch->shape_count, plan->launch_count);
    bound->record->items = batch->items;
    struct ps_wire_range *ranges = ps_bound_ranges(bound);

    penstock_binding bindings[PENSTOCK_MAX_SLOTS];
    for (size_t i = 0; i < plan->slot_count; i++) {
        const struct ps_plan_slot *slot = &plan->slots[i];
        if (take_binding(batch, i, &bindings[i], error) != 0 ||
            bind_slot(runtime, slot, &bindings[i], batch->items, &ranges[i], error) != 0)
            return ps_error_wrap(error, "slot \"%s\"", slot->name);
        bound->buffers[i] = ranges[i].offset == PS_UNBOUND ? NULL : bindings[i].value.buffer;
        bound->output_bytes[i] = ps_slot_comes_down(slot->kind) ? ranges[i].size : 0;
        if (slot->kind == PENSTOCK_SLOT_COUNT)
            bindings[i] = penstock_bind_uint(batch->items);
    }
    int status = check_overlaps(plan, ranges, error);
    if (status != 0)
        return status;
    return write_launches(runtime, plan, batch, bindings, (char *)(ranges + plan->slot_count),
                          error);
}
