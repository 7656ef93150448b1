#include "client/plan/typecheck.h"

#include "client/plan/dag.h"
#include "client/plan/operands.h"
#include "client/plan/shape.h"
#include "client/plan/variable_slots.h"
#include "client/plan/zeroing.h"

/* Reading scratch that nothing has written is a mistake, unless ZEROED says that zeros are meant.
 */
static int check_scratch_is_filled(const struct ps_plan *plan, const struct ps_plan_launch *launch,
                                   struct ps_error *error)
{
    for (size_t i = 0; i < launch->arg_count; i++) {
        const struct ps_plan_slot *slot = &plan->slots[launch->layout.params[i].slot];
        if (slot->kind == PENSTOCK_SLOT_SCRATCH && !slot->writable &&
            !(slot->flags & PENSTOCK_SLOT_ZEROED)) {
            ps_error_set(error, PENSTOCK_EINVAL,
                         "it reads scratch that no launch before it writes");
            return ps_plan_blame_param(plan, launch, i, error);
        }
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
        if (place->slot < plan->slot_count &&
            ps_slot_match(&plan->slots[place->slot], &launch->params[i], error) != 0)
            return ps_plan_blame_param(plan, launch, i, error);
    }
    launch->layout.stack_limit = kernel->stack_limit;
    launch->layout.flags = kernel->public.flags;
    launch->layout.features = kernel->features;
    launch->layout.argument_bytes = (uint32_t)ps_round_up(end, sizeof(uint64_t));
    if (ps_shape_check_kernel(&launch->shape, &kernel->public, &plan->devices->facts.limits,
                              error) != 0)
        return ps_error_wrap(error, "the shape of %s", kernel->public.name);
    return check_scratch_is_filled(plan, launch, error);
}

static int check_slot_is_served(const struct ps_plan *plan, size_t index, struct ps_error *error)
{
    const struct ps_plan_slot *slot = &plan->slots[index];
    if (!slot->used)
        return PS_FAIL(error, PENSTOCK_EINVAL, "no launch uses slot \"%s\"", slot->name);
    if (slot->kind == PENSTOCK_SLOT_STATE && slot->data_size == 0)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the state \"%s\" has no data_size", slot->name);
    if ((!ps_slot_is_downloaded(slot->kind) && slot->kind != PENSTOCK_SLOT_LENGTH) ||
        slot->writable)
        return 0;
    ps_error_set(error, PENSTOCK_EINVAL, "%s needs a pointer that is not const",
                 ps_slot_kind_name(slot->kind));
    for (const struct ps_plan_launch *launch = plan->launches;; launch++)
        for (size_t i = 0; i < launch->layout.param_count; i++)
            if (launch->layout.params[i].slot == index)
                return ps_plan_blame_param(plan, launch, i, error);
}

/* A kernel that stops half-way would leave variables half written, and its allocations on the heap.
 * An unguarded one would go on with the unfinished results of the launches before it. */
static bool needs_new_worker(const struct ps_plan_launch *launch)
{
    return launch->keeps_variables || launch->kernel->features & PS_USES_HEAP ||
           !ps_launch_is_guarded(launch);
}

static void summarise(struct ps_plan *plan)
{
    plan->has_checks = plan->traps = false;
    for (size_t i = 0; i < plan->slot_count; i++) {
        const struct ps_plan_slot *slot = &plan->slots[i];
        plan->has_lengths |= slot->length != 0;
        plan->has_shadows |=
            slot->kind == PENSTOCK_SLOT_INOUT || ps_slot_is_committed(slot->kind, slot->flags);
    }
    for (size_t i = 0; i < plan->launch_count; i++) {
        struct ps_plan_launch *launch = &plan->launches[i];
        plan->has_checks |= ps_launch_has_checks(launch);
        plan->traps |= needs_new_worker(launch);
        plan->keeps_variables |= launch->keeps_variables && !plan->has_transient_variables;
        for (size_t arg = 0; arg < launch->arg_count; arg++)
            launch->has_values |=
                !ps_slot_is_pointer(plan->slots[launch->layout.params[arg].slot].kind);
    }
}

int ps_plan_match(struct ps_plan *plan, struct ps_error *error)
{
    for (size_t i = 0; i < plan->slot_count; i++)
        plan->slots[i].used = plan->slots[i].writable = plan->slots[i].has_floats =
            plan->slots[i].has_integers = false;
    int status = ps_match_variables(plan, error);
    for (size_t i = 0; status == 0 && i < plan->launch_count; i++) {
        struct ps_plan_launch *launch = &plan->launches[i];
        status = launch->operation ? ps_operands_match(plan, launch, error) : 0;
        if (status == 0)
            status = lay_out_params(plan, launch, error);
        if (launch->threads)
            plan->slots[launch->threads - 1].used = true;
    }
    for (size_t i = 0; status == 0 && i < plan->launch_count; i++)
        if (plan->launches[i].operation)
            status = ps_operands_check_elements(plan, &plan->launches[i], error);
    for (size_t i = 0; status == 0 && i < plan->slot_count; i++)
        status = check_slot_is_served(plan, i, error);
    if (status != 0)
        return status;
    ps_assign_steps(plan);
    ps_choose_zeroing(plan);
    summarise(plan);
    return 0;
}
