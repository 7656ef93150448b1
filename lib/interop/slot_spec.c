#include "interop/slot_spec.h"

#include "base/element_type.h"
#include "base/text.h"
#include "client/pipeline/pipeline.h"
#include "client/plan/variable_slots.h"

#include <string.h>

int ps_count_slots(penstock_pipeline *pipeline, size_t *slot_count)
{
    *slot_count = pipeline->slot_count;
    return ps_check_owner(pipeline->core);
}

static const penstock_param *first_typed_param(const struct ps_plan *plan, uint32_t index)
{
    const penstock_param *first = NULL;
    for (size_t i = 0; i < plan->launch_count; i++) {
        const struct ps_plan_launch *launch = &plan->launches[i];
        for (size_t arg = 0; arg < launch->arg_count; arg++) {
            if (launch->layout.params[arg].slot != index)
                continue;
            if (launch->params[arg].type != PENSTOCK_TYPE_OPAQUE)
                return &launch->params[arg];
            first = first ? first : &launch->params[arg];
        }
    }
    const struct ps_plan_variable *variable = ps_variable_of_slot(plan, index);
    return first || !variable ? first : &variable->param;
}

static int describe(struct ps_slot_spec *spec, const struct ps_plan *plan, struct ps_error *error)
{
    const struct ps_plan_slot *slot = &plan->slots[spec->index];
    spec->kind = slot->kind;
    spec->flags = slot->flags;
    spec->item_group = slot->sizing.item_group;
    const penstock_param *param = first_typed_param(plan, spec->index);
    if (param) {
        spec->element = (struct ps_element){param->type, param->element_size};
        ps_format(spec->spelling, sizeof spec->spelling, "%s", param->spelling);
    }
    spec->has_fixed_size = slot->is_sized_by_items && !slot->length;
    uint64_t elements = 0;
    int status = spec->has_fixed_size ? ps_slot_count(slot, spec->items, &elements, error) : 0;
    spec->fixed_size = elements * slot->element_size;
    return status;
}

int ps_slot_spec_find(struct ps_slot_spec *spec, penstock_pipeline *pipeline, const char *name,
                      uint64_t items, struct ps_error *error)
{
    struct ps_core *core = pipeline->core;
    int status = ps_enter(core);
    if (status != 0)
        return status;
    *spec = (struct ps_slot_spec){.runtime = core->runtime,
                                  .pool_bytes = pipeline->set->memory->pool.ranges.capacity,
                                  .items = items};
    const struct ps_plan *plan = &pipeline->version->plan;
    status = ps_plan_find_slot(plan, name, &spec->index, error);
    return ps_leave(core, status == 0 ? describe(spec, plan, error) : status);
}

int ps_slot_spec_check_kind(const struct ps_slot_spec *spec, const char *what, bool is_writable,
                            struct ps_error *error)
{
    if (spec->kind == PENSTOCK_SLOT_INPUT || (is_writable && ps_slot_is_copied(spec->kind)))
        return 0;
    return PS_FAIL(error, PENSTOCK_EINVAL, "it is %s, but %s can only be %s",
                   ps_slot_kind_name(spec->kind), what,
                   is_writable ? "an input, an output or an in-out" : "an input");
}

/* A parameter of a CUDA vector type is opaque, so only its spelling tells what it holds. Returns
 * the number of lanes and sets their type, or returns 0 if it is not a vector. */
static uint64_t find_lanes(const char *spelling, uint32_t *type)
{
    const char *digit = spelling;
    const struct ps_element_type *lane = ps_take_lane_type(&digit);
    if (!lane || *digit < '1' || *digit > '4')
        return 0;
    const char *rest = digit + 1;
    if (ps_starts_with(rest, "_16a") || ps_starts_with(rest, "_32a"))
        rest += strlen("_16a");
    if (*rest != ' ' && *rest != '*')
        return 0;
    *type = lane->type;
    return (uint64_t)(*digit - '0');
}

bool ps_slot_spec_takes(const struct ps_slot_spec *spec, struct ps_element element, uint64_t row)
{
    struct ps_element taken = spec->element;
    uint64_t lanes =
        taken.type == PENSTOCK_TYPE_OPAQUE ? find_lanes(spec->spelling, &taken.type) : 0;
    if (lanes > 1 && lanes != row)
        return false;
    if (lanes > 0)
        taken.size /= lanes;
    if (taken.type == PENSTOCK_TYPE_OPAQUE)
        return ps_element_is_unknown(taken) || taken.size == element.size ||
               (taken.size % element.size == 0 && taken.size / element.size == row);
    /* Ready-made operations have no bool type, so bools may bind to unsigned bytes. */
    bool is_flag = element.type == PENSTOCK_TYPE_BOOL && taken.type == PENSTOCK_TYPE_UINT;
    return taken.size == element.size && (taken.type == element.type || is_flag);
}

int ps_slot_spec_refuse_type(const struct ps_slot_spec *spec, const char *given,
                             struct ps_error *error)
{
    return PS_FAIL(error, PENSTOCK_EINVAL, "%s, but the kernel takes %ss (%s)", given,
                   ps_name_type(spec->element.type, spec->element.size).text, spec->spelling);
}

int ps_slot_spec_check_size(const struct ps_slot_spec *spec, uint64_t count, uint64_t size,
                            struct ps_error *error)
{
    if (count > spec->pool_bytes / size)
        return PS_FAIL(error, PENSTOCK_E2BIG,
                       "%ju %ju-byte elements cannot pass through a pool of %ju bytes: bind fewer "
                       "at a time, or raise pool_bytes",
                       (uintmax_t)count, (uintmax_t)size, (uintmax_t)spec->pool_bytes);
    if (spec->has_fixed_size && count * size != spec->fixed_size)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "%ju items take %ju bytes, but it is given %ju %ju-byte elements",
                       (uintmax_t)spec->items, (uintmax_t)spec->fixed_size, (uintmax_t)count,
                       (uintmax_t)size);
    return 0;
}
