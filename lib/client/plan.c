#include "client/plan.h"

#include "base/text.h"
#include "client/intake.h"
#include "client/shape.h"

#include <stdlib.h>

static const struct ps_struct_kind slot_kind =
    PS_STRUCT_KIND(penstock_slot, PENSTOCK_PIPELINE_INIT, element_size);
static const struct ps_struct_kind launch_kind =
    PS_STRUCT_KIND(penstock_launch, PENSTOCK_PIPELINE_INIT, shape);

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
    return ps_error_wrap(error, "parameter %zu of %s (%s), slot \"%s\"", index + 1,
                         launch->kernel->public.name, launch->kernel->params[index].public.spelling,
                         plan->slots[launch->layout.params[index].slot].name);
}

static int check_arg_count(const struct ps_kernel *kernel, size_t count, struct ps_error *error)
{
    size_t wanted = kernel->public.param_count;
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
                         kernel->params[i].public.spelling);
    ps_format_append(error->message, sizeof error->message, ")");
    return PENSTOCK_EINVAL;
}

static int choose_kernel(struct ps_plan_launch *launch, const penstock_runtime *runtime,
                         penstock_program *program, const char *name, size_t arg_count,
                         struct ps_error *error)
{
    if (!program || program->runtime != runtime)
        return PS_FAIL(error, PENSTOCK_EINVAL, "a launch has no program of this runtime");
    const penstock_kernel *kernel;
    int status = penstock_program_find(program, name, &kernel);
    if (status != 0)
        return status;
    if (!ps_target_runs(&runtime->facts.target, &program->target))
        return PS_FAIL(error, PENSTOCK_EINVAL, "%s is compiled for %s, but the device is %s",
                       kernel->name, program->arch, runtime->facts.arch);
    launch->program = program;
    launch->kernel = (const struct ps_kernel *)kernel;
    launch->layout.program = program->id;
    launch->layout.param_count = (uint32_t)arg_count;
    return check_arg_count(launch->kernel, arg_count, error);
}

static int choose_slots(const struct ps_plan *plan, struct ps_plan_launch *launch,
                        const char *const *args, struct ps_error *error)
{
    for (size_t i = 0; i < launch->layout.param_count; i++) {
        const char *name = args ? args[i] : plan->slots[i].name;
        size_t slot = name ? find_slot(plan, name) : plan->slot_count;
        if (slot == plan->slot_count)
            return PS_FAIL(error, PENSTOCK_EINVAL, "parameter %zu of %s: no slot is named \"%s\"",
                           i + 1, launch->kernel->public.name, name ? name : "");
        launch->layout.params[i].slot = (uint16_t)slot;
    }
    return 0;
}

static int lay_out_params(struct ps_plan *plan, struct ps_plan_launch *launch,
                          struct ps_error *error)
{
    const struct ps_kernel *kernel = launch->kernel;
    uint64_t end = 0;
    for (size_t i = 0; i < kernel->public.param_count; i++) {
        const struct ps_param *param = &kernel->params[i];
        uint64_t offset = ps_round_up(end, param->alignment);
        end = offset + ps_param_size(param);
        if (end > PENSTOCK_MAX_PARAM_BYTES)
            return PS_FAIL(error, PENSTOCK_E2BIG,
                           "the parameters of %s take more than %d bytes: pass a constant instead",
                           kernel->public.name, PENSTOCK_MAX_PARAM_BYTES);
        struct ps_wire_param *place = &launch->layout.params[i];
        place->offset = (uint16_t)offset;
        launch->params[i] = param->public;
        if (ps_slot_match(&plan->slots[place->slot], &launch->params[i], error) != 0)
            return ps_plan_blame_param(plan, launch, i, error);
    }
    launch->layout.argument_bytes = (uint32_t)ps_round_up(end, sizeof(uint64_t));
    if (ps_shape_check_kernel(&launch->shape, &kernel->public,
                              &launch->program->runtime->facts.limits, error) != 0)
        return ps_error_wrap(error, "the shape of %s", kernel->public.name);
    return 0;
}

static int add_launch(struct ps_plan *plan, const penstock_runtime *runtime,
                      const penstock_pipeline_options *options, struct ps_error *error)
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
    status = choose_kernel(launch, runtime, given.program, given.kernel,
                           given.args ? given.arg_count : plan->slot_count, error);
    if (status != 0)
        return status;
    if (given.shape && ps_shape_overlay(&launch->shape, given.shape, options->shape_stride, 0,
                                        &runtime->facts.limits, error) != 0)
        return ps_error_wrap(error, "the shape of %s", launch->kernel->public.name);
    return choose_slots(plan, launch, given.args, error);
}

static int check_slot_is_served(const struct ps_plan *plan, size_t index, struct ps_error *error)
{
    const struct ps_plan_slot *slot = &plan->slots[index];
    if (!slot->used)
        return PS_FAIL(error, PENSTOCK_EINVAL, "no launch uses slot \"%s\"", slot->name);
    if (!ps_slot_comes_down(slot->kind) || slot->writable)
        return 0;
    ps_error_set(error, PENSTOCK_EINVAL, "%s needs a pointer that is not const",
                 ps_slot_kind_name(slot->kind));
    for (const struct ps_plan_launch *launch = plan->launches;; launch++)
        for (size_t i = 0; i < launch->layout.param_count; i++)
            if (launch->layout.params[i].slot == index)
                return ps_plan_blame_param(plan, launch, i, error);
}

static int match_all(struct ps_plan *plan, struct ps_error *error)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < plan->launch_count; i++)
        status = lay_out_params(plan, &plan->launches[i], error);
    for (size_t i = 0; status == 0 && i < plan->slot_count; i++)
        status = check_slot_is_served(plan, i, error);
    return status;
}

static int allocate(struct ps_plan *plan, size_t slot_count, size_t launch_count,
                    struct ps_error *error)
{
    plan->slots = calloc(ps_max(slot_count, 1), sizeof *plan->slots);
    plan->launches = calloc(launch_count, sizeof *plan->launches);
    return plan->slots && plan->launches ? 0 : ps_fail_no_memory(error);
}

int ps_plan_make(struct ps_plan *plan, const penstock_runtime *runtime,
                 const penstock_pipeline_options *options, struct ps_error *error)
{
    if (options->launch_count == 0)
        return PS_FAIL(error, PENSTOCK_EINVAL, "a pipeline needs a launch, but launch_count is 0");
    if (options->slot_count > PENSTOCK_MAX_SLOTS || options->launch_count > PENSTOCK_MAX_LAUNCHES)
        return PS_FAIL(error, PENSTOCK_E2BIG, "a pipeline has at most %d slots and %d launches",
                       PENSTOCK_MAX_SLOTS, PENSTOCK_MAX_LAUNCHES);
    int status = allocate(plan, options->slot_count, options->launch_count, error);
    while (status == 0 && plan->slot_count < options->slot_count)
        status = add_slot(plan, options, error);
    while (status == 0 && plan->launch_count < options->launch_count)
        status = add_launch(plan, runtime, options, error);
    return status == 0 ? match_all(plan, error) : status;
}

/* The length of the type that a spelling such as "float2 const*" points to. */
static size_t pointee_length(const char *spelling)
{
    size_t length = strlen(spelling) - 1;
    return length - (ps_ends_with(spelling, " const*") ? strlen(" const") : 0);
}

static bool point_to_the_same(const penstock_param *a, const penstock_param *b)
{
    if (a->type != b->type || a->element_size != b->element_size)
        return false;
    if (a->type != PENSTOCK_TYPE_OPAQUE || !ps_ends_with(a->spelling, "*") ||
        !ps_ends_with(b->spelling, "*"))
        return true;
    size_t length = pointee_length(a->spelling);
    return length == pointee_length(b->spelling) && memcmp(a->spelling, b->spelling, length) == 0;
}

/* Whoever submits would go on filling buffers with the old type. */
static int check_elements_stay(const struct ps_plan *plan, const struct ps_plan_launch *launch,
                               const struct ps_plan_launch *old, struct ps_error *error)
{
    for (size_t i = 0; i < launch->layout.param_count; i++) {
        const penstock_param *was = &old->params[i];
        const penstock_param *is = &launch->params[i];
        if (was->flags & PENSTOCK_PARAM_POINTER && !point_to_the_same(was, is)) {
            ps_error_set(error, PENSTOCK_EINVAL, "the kernel that it replaces takes %s",
                         was->spelling);
            return ps_plan_blame_param(plan, launch, i, error);
        }
    }
    return 0;
}

static const char *name_of_successor(const struct ps_plan *plan, const struct ps_plan_launch *old,
                                     const struct ps_replacement *change)
{
    bool has_no_choice = plan->launch_count == 1 && !penstock_program_kernel(change->program, 1);
    return change->kernel || has_no_choice ? change->kernel : old->kernel->public.name;
}

int ps_plan_derive(struct ps_plan *plan, const penstock_runtime *runtime, const struct ps_plan *old,
                   const struct ps_replacement *change, struct ps_error *error)
{
    bool all = change->launch == PENSTOCK_ALL_LAUNCHES;
    if (all && change->kernel)
        return PS_FAIL(error, PENSTOCK_EINVAL, "with PENSTOCK_ALL_LAUNCHES, no kernel is named");
    if (!all && change->launch >= old->launch_count)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the pipeline has no launch %zu: it has %zu, from 0",
                       change->launch, old->launch_count);
    int status = allocate(plan, old->slot_count, old->launch_count, error);
    if (status != 0)
        return status;
    plan->slot_count = old->slot_count;
    plan->launch_count = old->launch_count;
    memcpy(plan->slots, old->slots, old->slot_count * sizeof *old->slots);
    memcpy(plan->launches, old->launches, old->launch_count * sizeof *old->launches);
    for (size_t i = 0; i < plan->slot_count; i++)
        plan->slots[i].used = plan->slots[i].writable = false;
    for (size_t i = 0; status == 0 && i < plan->launch_count; i++) {
        struct ps_plan_launch *launch = &plan->launches[i];
        if (all || change->launch == i)
            status = choose_kernel(launch, runtime, change->program,
                                   name_of_successor(plan, launch, change),
                                   launch->layout.param_count, error);
    }
    if (status == 0)
        status = match_all(plan, error);
    for (size_t i = 0; status == 0 && i < plan->launch_count; i++)
        status = check_elements_stay(plan, &plan->launches[i], &old->launches[i], error);
    return status;
}
