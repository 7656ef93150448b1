#include "client/plan/plan.h"

#include "base/abi.h"
#include "client/device/constant.h"
#include "client/plan/operand_names.h"
#include "client/plan/operands.h"
#include "client/plan/shape.h"
#include "client/plan/typecheck.h"

#include <stdlib.h>

static const struct ps_struct_kind slot_kind =
    PS_STRUCT_KIND(penstock_slot, PENSTOCK_PIPELINE_INIT, count_of);
static const struct ps_struct_kind launch_kind =
    PS_STRUCT_KIND(penstock_launch, PENSTOCK_PIPELINE_INIT, threads);

void ps_plan_free(struct ps_plan *plan)
{
    free(plan->slots);
    free(plan->launches);
    free(plan->variables);
}

/* Returns the count of slots if there is none of that name. */
static size_t find_slot(const struct ps_plan *plan, const char *name)
{
    size_t index = 0;
    while (index < plan->slot_count && strcmp(plan->slots[index].name, name) != 0)
        index++;
    return index;
}

int ps_plan_find_slot(const struct ps_plan *plan, const char *name, uint32_t *index,
                      struct ps_error *error)
{
    *index = (uint32_t)(name ? find_slot(plan, name) : plan->slot_count);
    return *index < plan->slot_count
               ? 0
               : PS_FAIL(error, PENSTOCK_EINVAL, "no slot is named \"%.255s\"", name ? name : "");
}

static bool is_length(uint32_t kind)
{
    return kind == PENSTOCK_SLOT_LENGTH;
}

static bool is_array(uint32_t kind)
{
    return ps_slot_is_pointer(kind) && !is_length(kind);
}

static bool is_value(uint32_t kind)
{
    return !ps_slot_is_pointer(kind);
}

/* Resolves a field that may name a slot. `number` gets the slot, counted from 1. */
static int refer(const struct ps_plan *plan, const char *field, const char *name,
                 bool (*suits)(uint32_t kind), uint32_t *number, struct ps_error *error)
{
    if (!name)
        return 0;
    if (ps_plan_find_slot(plan, name, number, error) != 0)
        return ps_error_wrap(error, "its %s", field);
    uint32_t kind = plan->slots[(*number)++].kind;
    return suits(kind) ? 0
                       : PS_FAIL(error, PENSTOCK_EINVAL, "its %s cannot be \"%s\", which is %s",
                                 field, name, ps_slot_kind_name(kind));
}

static int link_slot(struct ps_plan *plan, const penstock_pipeline_options *options, size_t index,
                     struct ps_error *error)
{
    struct ps_plan_slot *slot = &plan->slots[index];
    penstock_slot given;
    int status =
        ps_take_element(&slot_kind, &given, options->slots, options->slot_stride, index, error);
    if (status == 0)
        status = refer(plan, "length", given.length, is_length, &slot->length, error);
    if (status == 0)
        status = refer(plan, "count_of", given.count_of, is_array, &slot->count_of, error);
    if (status == 0 && slot->constant && slot->constant->set->devices != plan->devices)
        status = PS_FAIL(error, PENSTOCK_EINVAL, "the constant belongs to another runtime");
    return status == 0 ? 0 : ps_error_wrap(error, "slot \"%s\"", slot->name);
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
    if (ps_slot_take(&plan->slots[index], &given, error) != 0)
        return ps_error_wrap(error, "slot \"%s\"", given.name);
    plan->slot_count++;
    return 0;
}

int ps_plan_blame_param(const struct ps_plan *plan, const struct ps_plan_launch *launch,
                        size_t index, struct ps_error *error)
{
    const char *slot = plan->slots[launch->layout.params[index].slot].name;
    if (launch->operation && index < launch->arg_count)
        return ps_error_wrap(error, "operand %s of %s (%s), slot \"%s\"",
                             launch->operation->operands[index].name, launch->kernel->public.name,
                             launch->kernel->params[index].public.spelling, slot);
    return ps_error_wrap(error, "parameter %zu of %s (%s), slot \"%s\"", index + 1,
                         launch->kernel->public.name, launch->kernel->params[index].public.spelling,
                         slot);
}

static int check_arg_count(const struct ps_plan_launch *launch, struct ps_error *error)
{
    const struct ps_kernel *kernel = launch->kernel;
    const struct ps_operation *operation = launch->operation;
    size_t count = launch->arg_count;
    size_t wanted = operation ? operation->operand_count : kernel->public.param_count;
    if (wanted > PENSTOCK_MAX_PARAMS || strlen(kernel->symbol) > PS_MAX_SYMBOL_BYTES)
        return PS_FAIL(error, PENSTOCK_E2BIG,
                       "%.255s has more than %d parameters, or a symbol of more than %d bytes",
                       kernel->public.name, PENSTOCK_MAX_PARAMS, PS_MAX_SYMBOL_BYTES);
    if (count == wanted)
        return 0;
    ps_error_set(error, PENSTOCK_EINVAL, "%s takes %zu argument%s but is given %zu: %s(",
                 kernel->public.name, wanted, wanted == 1 ? "" : "s", count, kernel->public.name);
    for (size_t i = 0; i < wanted; i++)
        ps_format_append(error->message, sizeof error->message, "%s%s", i > 0 ? ", " : "",
                         operation ? operation->operands[i].name
                                   : kernel->params[i].public.spelling);
    ps_format_append(error->message, sizeof error->message, ")");
    return PENSTOCK_EINVAL;
}

static int find_kernel(const struct ps_plan *plan, struct ps_plan_launch *launch,
                       penstock_program *program, const char *name, struct ps_error *error)
{
    if (!program || program->set->devices != plan->devices)
        return PS_FAIL(error, PENSTOCK_EINVAL, "a launch has no program of this runtime");
    const penstock_kernel *kernel;
    const struct ps_operation *operation = program->operation;
    int status =
        penstock_program_find(program, !name && operation ? operation->kernel : name, &kernel);
    if (status != 0)
        return status;
    if (!ps_target_runs(&plan->devices->facts.target, &program->target))
        return PS_FAIL(error, PENSTOCK_EINVAL, "%s is compiled for %s, but the device is %s",
                       kernel->name, program->arch, plan->devices->facts.arch);
    launch->program = program;
    launch->kernel = (const struct ps_kernel *)kernel;
    launch->layout.program = program->id;
    launch->operation = operation && ps_is_kernel_of(operation, kernel) ? operation : NULL;
    launch->layout.param_count = (uint32_t)kernel->param_count;
    return 0;
}

int ps_plan_choose_kernel(const struct ps_plan *plan, struct ps_plan_launch *launch,
                          penstock_program *program, const char *name, struct ps_error *error)
{
    const struct ps_operation *replaced = launch->operation;
    int status = find_kernel(plan, launch, program, name, error);
    if (status == 0)
        status = check_arg_count(launch, error);
    if (status != 0)
        return status;
    /* A kernel takes the slots as they were given, however an operation has matched them. */
    for (size_t i = 0; !launch->operation && i < launch->arg_count; i++)
        launch->layout.params[i].slot = launch->given_slots[i];
    if (launch->operation)
        ps_match_operands_by_name(plan, launch, replaced);
    return 0;
}

static int take_all_slots(const struct ps_plan *plan, struct ps_plan_launch *launch,
                          struct ps_error *error)
{
    for (size_t i = 0; i < plan->slot_count; i++)
        if (!plan->slots[i].variable[0] && (!launch->operation || !is_length(plan->slots[i].kind)))
            launch->layout.params[launch->arg_count++].slot = (uint16_t)i;
    return check_arg_count(launch, error);
}

static int take_named_slots(const struct ps_plan *plan, struct ps_plan_launch *launch,
                            const penstock_launch *given, struct ps_error *error)
{
    launch->lists_args = true;
    launch->arg_count = (uint32_t)ps_min(given->arg_count, UINT32_MAX);
    int status = check_arg_count(launch, error);
    for (size_t i = 0; status == 0 && i < launch->arg_count; i++) {
        uint32_t slot;
        if (ps_plan_find_slot(plan, given->args[i], &slot, error) != 0)
            return ps_error_wrap(error, "parameter %zu of %s", i + 1, launch->kernel->public.name);
        launch->layout.params[i].slot = (uint16_t)slot;
    }
    return status;
}

static int add_launch(struct ps_plan *plan, const penstock_pipeline_options *options,
                      struct ps_error *error)
{
    penstock_launch given;
    int status = ps_take_element(&launch_kind, &given, options->launches, options->launch_stride,
                                 plan->launch_count, error);
    if (status != 0)
        return status;
    if (!given.args && given.arg_count)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the args of launches[%zu] are NULL",
                       plan->launch_count);
    struct ps_plan_launch *launch = &plan->launches[plan->launch_count++];
    status = find_kernel(plan, launch, given.program, given.kernel, error);
    if (status == 0)
        status = given.args ? take_named_slots(plan, launch, &given, error)
                            : take_all_slots(plan, launch, error);
    if (status != 0)
        return status;
    for (size_t i = 0; i < launch->arg_count; i++)
        launch->given_slots[i] = launch->layout.params[i].slot;
    if (launch->operation)
        ps_match_operands_by_name(plan, launch, NULL);
    if (given.shape && ps_shape_overlay(&launch->shape, given.shape, options->shape_stride, 0,
                                        &plan->devices->facts.limits, error) != 0)
        return ps_error_wrap(error, "the shape of %s", launch->kernel->public.name);
    if (refer(plan, "threads", given.threads, is_value, &launch->threads, error) != 0)
        return ps_error_wrap(error, "the launch of %s", launch->kernel->public.name);
    if (launch->operation)
        ps_operands_fill_in_slots(plan, launch);
    for (size_t i = 0; i < launch->arg_count; i++)
        plan->slots[launch->layout.params[i].slot].used = true;
    return 0;
}

static int allocate(struct ps_plan *plan, size_t slot_count, size_t launch_count,
                    struct ps_error *error)
{
    *plan = (struct ps_plan){.slots = calloc(ps_max(slot_count, 1), sizeof *plan->slots),
                             .launches = calloc(launch_count, sizeof *plan->launches)};
    return plan->slots && plan->launches ? 0 : ps_fail_no_memory(error);
}

/* Only a second attempt can tell which of several kernels faulted. */
static bool can_replay(const struct ps_plan *plan, const penstock_pipeline_options *options)
{
    bool can = options->max_attempts > 1;
    for (size_t i = 0; i < plan->slot_count; i++)
        can &= !(plan->slots[i].flags & PENSTOCK_SLOT_UNCOMMITTED);
    return can;
}

int ps_plan_make(struct ps_plan *plan, const struct ps_device_set *devices,
                 const penstock_pipeline_options *options, struct ps_error *error)
{
    if (options->launch_count == 0)
        return PS_FAIL(error, PENSTOCK_EINVAL, "a pipeline needs a launch, but launch_count is 0");
    if (options->slot_count > PENSTOCK_MAX_SLOTS || options->launch_count > PENSTOCK_MAX_LAUNCHES)
        return PS_FAIL(error, PENSTOCK_E2BIG, "a pipeline has at most %d slots and %d launches",
                       PENSTOCK_MAX_SLOTS, PENSTOCK_MAX_LAUNCHES);
    int status = allocate(plan, options->slot_count, options->launch_count, error);
    plan->devices = devices;
    while (status == 0 && plan->slot_count < options->slot_count)
        status = add_slot(plan, options, error);
    for (size_t i = 0; status == 0 && i < plan->slot_count; i++)
        status = link_slot(plan, options, i, error);
    while (status == 0 && plan->launch_count < options->launch_count)
        status = add_launch(plan, options, error);
    plan->has_transient_variables = options->flags & PENSTOCK_PIPELINE_TRANSIENT_VARIABLES;
    plan->is_concurrent =
        options->flags & PENSTOCK_PIPELINE_CONCURRENT && can_replay(plan, options);
    return status == 0 ? ps_plan_match(plan, error) : status;
}

int ps_plan_copy(struct ps_plan *plan, const struct ps_plan *old, struct ps_error *error)
{
    int status = allocate(plan, old->slot_count, old->launch_count, error);
    if (status != 0)
        return status;
    plan->devices = old->devices;
    plan->slot_count = old->slot_count;
    plan->launch_count = old->launch_count;
    plan->is_concurrent = old->is_concurrent;
    plan->has_transient_variables = old->has_transient_variables;
    memcpy(plan->slots, old->slots, old->slot_count * sizeof *old->slots);
    memcpy(plan->launches, old->launches, old->launch_count * sizeof *old->launches);
    return 0;
}
