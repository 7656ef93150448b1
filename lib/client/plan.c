#include "client/plan.h"

#include "client/intake.h"
#include "client/shape.h"

#include <stdlib.h>

static const struct ps_struct_kind slot_kind =
    PS_STRUCT_KIND(penstock_slot, PENSTOCK_PIPELINE_INIT, data_size);
static const struct ps_struct_kind launch_kind =
    PS_STRUCT_KIND(penstock_launch, PENSTOCK_PIPELINE_INIT, shape);

static const struct {
    const char *name;
    uint32_t flags;
} kinds[] = {
    [PENSTOCK_SLOT_INPUT] = {"an input", PENSTOCK_SLOT_OPTIONAL | PENSTOCK_SLOT_ANY_SIZE},
    [PENSTOCK_SLOT_OUTPUT] = {"an output", PENSTOCK_SLOT_OPTIONAL | PENSTOCK_SLOT_ANY_SIZE |
                                               PENSTOCK_SLOT_ZEROED},
    [PENSTOCK_SLOT_CONSTANT] = {"a constant", 0},
    [PENSTOCK_SLOT_SCALAR] = {"a scalar", 0},
    [PENSTOCK_SLOT_COUNT] = {"a count", 0},
    [PENSTOCK_SLOT_INOUT] = {"an in-out", PENSTOCK_SLOT_OPTIONAL | PENSTOCK_SLOT_ANY_SIZE},
};

void ps_plan_free(struct ps_plan *plan)
{
    free(plan->slots);
    free(plan->launches);
}

/* Returns the count of slots if there is none of that name. */
static size_t find_slot(const struct ps_plan *plan, const char *name)
{
    size_t index = 0;
    while (index < plan->slot_count && strcmp(plan->slots[index].name, name) != 0)
        index++;
    return index;
}

static int check_slot_fields(const penstock_slot *slot, struct ps_error *error)
{
    if (slot->kind == 0)
        return PS_FAIL(error, PENSTOCK_EINVAL, "it has no kind");
    if (slot->kind >= PS_LENGTH(kinds))
        return PS_FAIL(error, PENSTOCK_ENOTSUP, "Penstock %s has no slots of kind %u",
                       penstock_version(), slot->kind);
    const char *kind = kinds[slot->kind].name;
    int status = ps_check_flags(slot->flags, kinds[PENSTOCK_SLOT_OUTPUT].flags, "a slot", error);
    if (status != 0)
        return status;
    if (slot->flags & ~kinds[slot->kind].flags)
        return PS_FAIL(error, PENSTOCK_EINVAL, "%s cannot have the flags 0x%x", kind,
                       slot->flags & ~kinds[slot->kind].flags);
    if (slot->per_item && (!ps_slot_is_copied(slot->kind) || slot->flags & PENSTOCK_SLOT_ANY_SIZE))
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "per_item is only for inputs, outputs and in-outs that are not ANY_SIZE");
    if (slot->kind != PENSTOCK_SLOT_CONSTANT && (slot->data || slot->data_size))
        return PS_FAIL(error, PENSTOCK_EINVAL, "%s cannot have data: each batch binds it", kind);
    if (!slot->data && slot->data_size)
        return PS_FAIL(error, PENSTOCK_EINVAL, "its data is NULL");
    if (slot->data && !slot->data_size)
        return PS_FAIL(error, PENSTOCK_EINVAL, "it has data but no data_size");
    return 0;
}

static int add_slot(struct ps_plan *plan, const penstock_pipeline_options *options,
                    struct ps_error *error)
{
    size_t index = plan->slot_count;
    penstock_slot given;
    int status =
        ps_take_element(&slot_kind, &given, options->slots, options->slot_stride, index, error);
    if (status != 0)
        return status;
    if (!given.name || !given.name[0])
        return PS_FAIL(error, PENSTOCK_EINVAL, "slots[%zu] has no name", index);
    if (strnlen(given.name, PENSTOCK_MAX_NAME_BYTES + 1) > PENSTOCK_MAX_NAME_BYTES)
        return PS_FAIL(error, PENSTOCK_E2BIG, "the name of slots[%zu] is longer than %d bytes",
                       index, PENSTOCK_MAX_NAME_BYTES);
    if (find_slot(plan, given.name) < index)
        return PS_FAIL(error, PENSTOCK_EINVAL, "two slots are named \"%s\"", given.name);
    if (check_slot_fields(&given, error) != 0)
        return ps_error_wrap(error, "slot \"%s\"", given.name);

    struct ps_plan_slot *slot = &plan->slots[plan->slot_count++];
    *slot = (struct ps_plan_slot){.kind = given.kind,
                                  .flags = given.flags,
                                  .per_item = given.per_item ? given.per_item : 1,
                                  .data = given.data,
                                  .data_size = given.data_size};
    ps_format(slot->name, sizeof slot->name, "%s", given.name);
    return 0;
}

static int match_pointer(struct ps_plan_slot *slot, const penstock_param *param,
                         struct ps_error *error)
{
    if (!ps_slot_is_pointer(slot->kind))
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "a pointer takes an input, an output, an in-out or a constant, not %s",
                       kinds[slot->kind].name);
    if (slot->data_size % param->element_size != 0)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "%ju bytes are not a whole number of %ju-byte elements",
                       (uintmax_t)slot->data_size, (uintmax_t)param->element_size);
    bool sized_by_items = ps_slot_is_copied(slot->kind) && !(slot->flags & PENSTOCK_SLOT_ANY_SIZE);
    if (sized_by_items && slot->used && slot->element_size != param->element_size)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "its elements have %ju bytes here and %ju elsewhere, so its size does not "
                       "follow from the item count: make it ANY_SIZE",
                       (uintmax_t)param->element_size, (uintmax_t)slot->element_size);
    if (sized_by_items &&
        __builtin_mul_overflow(slot->per_item, param->element_size, &slot->item_bytes))
        return PS_FAIL(error, PENSTOCK_E2BIG, "an item takes more bytes than can be counted");
    slot->element_size = ps_max(slot->element_size, param->element_size);
    slot->writable |= !(param->flags & PENSTOCK_PARAM_CONST);
    return 0;
}

static int match_param(struct ps_plan_slot *slot, const penstock_param *param,
                       struct ps_error *error)
{
    if (param->flags & PENSTOCK_PARAM_POINTER)
        return match_pointer(slot, param, error);
    if (ps_slot_is_pointer(slot->kind))
        return PS_FAIL(error, PENSTOCK_EINVAL, "%s needs a pointer, but this is passed by value",
                       kinds[slot->kind].name);
    if (slot->kind == PENSTOCK_SLOT_COUNT && param->type != PENSTOCK_TYPE_INT &&
        param->type != PENSTOCK_TYPE_UINT)
        return PS_FAIL(error, PENSTOCK_EINVAL, "a count needs an integer");
    return 0;
}

int ps_plan_blame_param(const struct ps_plan *plan, const struct ps_plan_launch *launch,
                        size_t index, struct ps_error *error)
{
    return ps_error_wrap(error, "parameter %zu of %s (%s), slot \"%s\"", index + 1,
                         launch->kernel->public.name, launch->kernel->params[index].public.spelling,
                         plan->slots[launch->layout.params[index].slot].name);
}

static int check_arg_count(const struct ps_plan *plan, const penstock_launch *given,
                           const struct ps_kernel *kernel, struct ps_error *error)
{
    size_t wanted = kernel->public.param_count;
    if (!given->args && given->arg_count)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the args of %s are NULL", kernel->public.name);
    if (wanted > PENSTOCK_MAX_PARAMS || strlen(kernel->symbol) > PS_MAX_SYMBOL_BYTES)
        return PS_FAIL(error, PENSTOCK_E2BIG,
                       "%.255s has more than %d parameters, or a symbol of more than %d bytes",
                       kernel->public.name, PENSTOCK_MAX_PARAMS, PS_MAX_SYMBOL_BYTES);
    size_t count = given->args ? given->arg_count : plan->slot_count;
    if (count == wanted)
        return 0;
    ps_error_set(error, PENSTOCK_EINVAL, "%s takes %zu argument%s but is given %zu: %s(",
                 kernel->public.name, wanted, wanted == 1 ? "" : "s", count, kernel->public.name);
    for (size_t i = 0; i < wanted; i++)
        ps_format_append(error->message, sizeof error->message, "%s%s", i > 0 ? ", " : "",
                         kernel->params[i].public.spelling);
    ps_format_append(error->message, sizeof error->message, ")");
    return PENSTOCK_EINVAL;
}

static int lay_out_params(struct ps_plan *plan, struct ps_plan_launch *launch,
                          const penstock_launch *given, struct ps_error *error)
{
    const struct ps_kernel *kernel = launch->kernel;
    uint64_t end = 0;
    for (size_t i = 0; i < kernel->public.param_count; i++) {
        const char *name = given->args ? given->args[i] : plan->slots[i].name;
        size_t slot = name ? find_slot(plan, name) : plan->slot_count;
        if (slot == plan->slot_count)
            return PS_FAIL(error, PENSTOCK_EINVAL, "parameter %zu of %s: no slot is named \"%s\"",
                           i + 1, kernel->public.name, name ? name : "");
        const struct ps_param *param = &kernel->params[i];
        uint64_t offset = ps_round_up(end, param->alignment);
        end = offset + ps_param_size(param);
        if (end > PENSTOCK_MAX_PARAM_BYTES)
            return PS_FAIL(error, PENSTOCK_E2BIG,
                           "the parameters of %s take more than %d bytes: pass a constant instead",
                           kernel->public.name, PENSTOCK_MAX_PARAM_BYTES);
        launch->layout.params[i] = (struct ps_wire_param){(uint16_t)slot, (uint16_t)offset};
        if (match_param(&plan->slots[slot], &param->public, error) != 0)
            return ps_plan_blame_param(plan, launch, i, error);
        plan->slots[slot].used = true;
    }
    launch->layout.param_count = (uint32_t)kernel->public.param_count;
    launch->layout.argument_bytes = (uint32_t)ps_round_up(end, sizeof(uint64_t));
    return 0;
}

static int add_launch(struct ps_plan *plan, const penstock_runtime *runtime,
                      const penstock_pipeline_options *options, struct ps_error *error)
{
    size_t index = plan->launch_count;
    penstock_launch given;
    int status = ps_take_element(&launch_kind, &given, options->launches, options->launch_stride,
                                 index, error);
    if (status != 0)
        return status;
    if (!given.program || given.program->runtime != runtime)
        return PS_FAIL(error, PENSTOCK_EINVAL, "launches[%zu] has no program of this runtime",
                       index);
    const penstock_kernel *kernel;
    status = penstock_program_find(given.program, given.kernel, &kernel);
    if (status != 0)
        return status;

    struct ps_plan_launch *launch = &plan->launches[plan->launch_count++];
    launch->program = given.program;
    launch->kernel = (const struct ps_kernel *)kernel;
    launch->layout.program = given.program->id;
    if (given.shape && ps_shape_overlay(&launch->shape, given.shape, options->shape_stride, 0,
                                        &runtime->facts.limits, error) != 0)
        return ps_error_wrap(error, "the shape of %s", kernel->name);
    status = check_arg_count(plan, &given, launch->kernel, error);
    return status == 0 ? lay_out_params(plan, launch, &given, error) : status;
}

static int check_slot_is_served(const struct ps_plan *plan, size_t index, struct ps_error *error)
{
    const struct ps_plan_slot *slot = &plan->slots[index];
    if (!slot->used)
        return PS_FAIL(error, PENSTOCK_EINVAL, "no launch uses slot \"%s\"", slot->name);
    if (!ps_slot_comes_down(slot->kind) || slot->writable)
        return 0;
    ps_error_set(error, PENSTOCK_EINVAL, "%s needs a pointer that is not const",
                 kinds[slot->kind].name);
    for (const struct ps_plan_launch *launch = plan->launches;; launch++)
        for (size_t i = 0; i < launch->layout.param_count; i++)
            if (launch->layout.params[i].slot == index)
                return ps_plan_blame_param(plan, launch, i, error);
}

int ps_plan_make(struct ps_plan *plan, const penstock_runtime *runtime,
                 const penstock_pipeline_options *options, struct ps_error *error)
{
    if (options->launch_count == 0)
        return PS_FAIL(error, PENSTOCK_EINVAL, "a pipeline needs a launch, but launch_count is 0");
    if (options->slot_count > PENSTOCK_MAX_SLOTS || options->launch_count > PENSTOCK_MAX_LAUNCHES)
        return PS_FAIL(error, PENSTOCK_E2BIG, "a pipeline has at most %d slots and %d launches",
                       PENSTOCK_MAX_SLOTS, PENSTOCK_MAX_LAUNCHES);
    plan->slots = calloc(ps_max(options->slot_count, 1), sizeof *plan->slots);
    plan->launches = calloc(options->launch_count, sizeof *plan->launches);
    if (!plan->slots || !plan->launches)
        return ps_fail_no_memory(error);

    int status = 0;
    while (status == 0 && plan->slot_count < options->slot_count)
        status = add_slot(plan, options, error);
    while (status == 0 && plan->launch_count < options->launch_count)
        status = add_launch(plan, runtime, options, error);
    for (size_t i = 0; status == 0 && i < plan->slot_count; i++)
        status = check_slot_is_served(plan, i, error);
    return status;
}
