#include "client/plan/variable_slots.h"

#include "base/names.h"

#include <stdlib.h>
#include <unistd.h>

static const struct ps_kernel_global *global_at(const struct ps_plan_launch *launch, size_t index)
{
    return index < launch->kernel->public.global_count ? &launch->kernel->globals[index] : NULL;
}

static bool is_written(const struct ps_kernel_global *global)
{
    return global->public.flags & PENSTOCK_GLOBAL_WRITTEN;
}

int ps_blame_variable(const struct ps_plan *plan, const struct ps_plan_variable *variable,
                      struct ps_error *error)
{
    return ps_error_wrap(error, "the variable %.255s, slot \"%s\"", variable->global->public.name,
                         plan->slots[variable->layout.slot].name);
}

const struct ps_plan_variable *ps_variable_of_slot(const struct ps_plan *plan, size_t slot)
{
    for (size_t i = 0; i < plan->variable_count; i++)
        if (plan->variables[i].layout.slot == slot)
            return &plan->variables[i];
    return NULL;
}

static const struct ps_plan_variable *find_bound(const struct ps_plan *plan,
                                                 const struct ps_plan_launch *launch,
                                                 const struct ps_kernel_global *global)
{
    for (size_t i = 0; i < plan->variable_count; i++)
        if (plan->variables[i].program == launch->program &&
            strcmp(plan->variables[i].global->symbol, global->symbol) == 0)
            return &plan->variables[i];
    return NULL;
}

static void fail_with_list(const struct ps_plan *plan, const char *wanted, bool several,
                           struct ps_error *error)
{
    if (several)
        ps_error_set(error, PENSTOCK_EINVAL, "%s could be several variables", wanted);
    else
        ps_error_set(error, PENSTOCK_EINVAL,
                     "no launch uses a variable %s, other than a const, a pointer or a function's "
                     "own",
                     wanted);
    const struct ps_kernel_global *global;
    for (size_t i = 0; i < plan->launch_count; i++) {
        const struct ps_plan_launch *launch = &plan->launches[i];
        if (global_at(launch, 0))
            ps_format_append(error->message, sizeof error->message, "; %s uses",
                             launch->kernel->public.name);
        for (size_t at = 0; (global = global_at(launch, at)); at++)
            ps_format_append(error->message, sizeof error->message, "%s %s", at > 0 ? "," : "",
                             global->public.name);
    }
}

/* Returns the full name of the one variable that fits, which several programs may each have. */
static const char *complete_name(const struct ps_plan *plan, const char *wanted,
                                 struct ps_error *error)
{
    bool several = false;
    const char *name = NULL;
    const struct ps_kernel_global *global;
    for (size_t i = 0; i < plan->launch_count; i++) {
        for (size_t at = 0; (global = global_at(&plan->launches[i], at)); at++) {
            enum ps_likeness likeness = ps_compare_names(global->public.name, wanted);
            if (likeness == PS_SAME)
                return global->public.name;
            if (likeness == PS_UNLIKE)
                continue;
            several |= name && strcmp(name, global->public.name) != 0;
            name = global->public.name;
        }
    }
    if (name && !several)
        return name;
    fail_with_list(plan, wanted, several, error);
    return NULL;
}

/* An array takes a scalar as bytes, as a struct does. */
static int match_value(struct ps_plan *plan, struct ps_plan_slot *slot,
                       struct ps_plan_variable *variable, struct ps_error *error)
{
    penstock_param *param = &variable->param;
    uint64_t size = variable->layout.size;
    param->flags &= ~(uint32_t)PENSTOCK_PARAM_POINTER;
    if (param->element_size != size)
        param->type = PENSTOCK_TYPE_OPAQUE;
    param->element_size = size;
    if (size > PS_MAX_VALUE_BYTES - plan->value_bytes)
        return PS_FAIL(error, PENSTOCK_E2BIG,
                       "it has %ju bytes, but scalars fill at most %d bytes of variables: use a "
                       "constant",
                       (uintmax_t)size, PS_MAX_VALUE_BYTES);
    variable->layout.offset = plan->value_bytes;
    plan->value_bytes += (uint32_t)ps_round_up(size, sizeof(uint64_t));
    return ps_slot_match(slot, param, error);
}

/* State lives in its variable while a batch runs, so a second place for it would go stale. */
static int check_state(const struct ps_plan *plan, const struct ps_plan_variable *variable,
                       struct ps_error *error)
{
    uint32_t slot = variable->layout.slot;
    if (!is_written(variable->global))
        return PS_FAIL(error, PENSTOCK_EINVAL, "no kernel writes it, so make the slot a constant");
    if (ps_variable_of_slot(plan, slot) != variable)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "state cannot be a variable of two programs: take the kernels from one");
    if (ps_plan_first_launch_with(plan, slot) < plan->launch_count)
        return PS_FAIL(error, PENSTOCK_EINVAL, "state cannot be both a variable and an argument");
    return 0;
}

static int match_held(const struct ps_plan *plan, struct ps_plan_slot *slot,
                      struct ps_plan_variable *variable, struct ps_error *error)
{
    uint64_t size = variable->layout.size;
    bool is_state = slot->kind == PENSTOCK_SLOT_STATE;
    int status = is_state ? check_state(plan, variable, error) : 0;
    if (is_state && slot->data_size == 0)
        slot->data_size = size;
    if (status == 0)
        status = ps_slot_match(slot, &variable->param, error);
    if (status != 0 || slot->data_size == size ||
        (slot->data_size < size && slot->flags & PENSTOCK_SLOT_ANY_SIZE))
        return status;
    return PS_FAIL(error, PENSTOCK_EINVAL, "it has %ju bytes, but the slot has %ju%s",
                   (uintmax_t)size, (uintmax_t)slot->data_size,
                   slot->data_size < size && !is_state
                       ? ": to fill the rest with zeros, make the slot ANY_SIZE"
                       : "");
}

static int add_variable(struct ps_plan *plan, const struct ps_plan_launch *launch,
                        const struct ps_kernel_global *global, uint32_t index,
                        struct ps_error *error)
{
    struct ps_plan_slot *slot = &plan->slots[index];
    const struct ps_plan_variable *bound = find_bound(plan, launch, global);
    if (bound && bound->layout.slot == index)
        return 0;
    if (bound) {
        ps_error_set(error, PENSTOCK_EINVAL, "slot \"%s\" names it too", slot->name);
        return ps_blame_variable(plan, bound, error);
    }
    if (plan->variable_count == PS_MAX_BOUND_VARIABLES)
        return PS_FAIL(error, PENSTOCK_E2BIG, "a pipeline's slots fill at most %d variables",
                       PS_MAX_BOUND_VARIABLES);
    struct ps_plan_variable *variables =
        realloc(plan->variables, (plan->variable_count + 1) * sizeof *variables);
    if (!variables)
        return ps_fail_no_memory(error);
    plan->variables = variables;
    struct ps_plan_variable *variable = &variables[plan->variable_count++];
    *variable = (struct ps_plan_variable){
        launch->program,
        global,
        global->elements.public,
        {launch->program->id, index, global->public.size, 0, is_written(global)}};
    int status = ps_slot_is_pointer(slot->kind) ? match_held(plan, slot, variable, error)
                                                : match_value(plan, slot, variable, error);
    return status == 0 ? 0 : ps_blame_variable(plan, variable, error);
}

static int match_slot(struct ps_plan *plan, uint32_t index, struct ps_error *error)
{
    const char *name = complete_name(plan, plan->slots[index].variable, error);
    if (!name)
        return ps_error_wrap(error, "slot \"%s\"", plan->slots[index].name);
    int status = 0;
    const struct ps_kernel_global *global;
    for (size_t i = 0; i < plan->launch_count; i++)
        for (size_t at = 0; status == 0 && (global = global_at(&plan->launches[i], at)); at++)
            if (strcmp(global->public.name, name) == 0)
                status = add_variable(plan, &plan->launches[i], global, index, error);
    return status;
}

static int check_unbound(const struct ps_plan *plan, struct ps_plan_launch *launch,
                         struct ps_error *error)
{
    launch->keeps_variables = launch->kernel->keeps_unlisted;
    const struct ps_kernel_global *global;
    for (size_t at = 0; (global = global_at(launch, at)); at++) {
        if (find_bound(plan, launch, global))
            continue;
        if (global->public.flags & PENSTOCK_GLOBAL_UNFILLED)
            return PS_FAIL(error, PENSTOCK_EINVAL,
                           "%s, which %s uses: name it as the variable of a slot",
                           global->unfilled_reason, launch->kernel->public.name);
        launch->keeps_variables |= is_written(global);
    }
    return 0;
}

int ps_match_variables(struct ps_plan *plan, struct ps_error *error)
{
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < plan->slot_count; i++)
        if (plan->slots[i].variable[0])
            status = match_slot(plan, i, error);
    for (size_t i = 0; status == 0 && i < plan->launch_count; i++)
        status = check_unbound(plan, &plan->launches[i], error);
    return status;
}

int ps_read_initialiser(const struct ps_plan *plan, size_t slot, void **data,
                        struct ps_error *error)
{
    const struct ps_plan_variable *variable = ps_variable_of_slot(plan, slot);
    *data = NULL;
    if (!variable)
        return 0;
    const struct ps_kernel_global *global = variable->global;
    if (global->public.flags & PENSTOCK_GLOBAL_UNFILLED)
        return PS_FAIL(error, PENSTOCK_EINVAL, "%s: give the slot its data",
                       global->unfilled_reason);
    if (global->initial_offset == 0)
        return 0;
    *data = malloc(global->public.size);
    if (!*data)
        return ps_fail_no_memory(error);
    off_t offset = (off_t)(variable->program->image.place.offset + global->initial_offset);
    return pread(plan->devices->memory->store.fd, *data, global->public.size, offset) ==
                   (ssize_t)global->public.size
               ? 0
               : ps_fail_system(error, errno, "read a variable's initialiser");
}

static bool uses(const struct ps_plan_launch *launch, const struct ps_plan_variable *variable)
{
    const struct ps_kernel_global *global;
    for (size_t at = 0; launch->program == variable->program && (global = global_at(launch, at));
         at++)
        if (strcmp(global->symbol, variable->global->symbol) == 0)
            return true;
    return false;
}

bool ps_share_written_variable(const struct ps_plan *plan, const struct ps_plan_launch *a,
                               const struct ps_plan_launch *b)
{
    for (size_t i = 0; i < plan->variable_count; i++)
        if (plan->variables[i].layout.is_written && uses(a, &plan->variables[i]) &&
            uses(b, &plan->variables[i]))
            return true;
    return false;
}
