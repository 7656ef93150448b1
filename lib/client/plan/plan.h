/* A pipeline's slots and launches, checked once against the kernels' signatures. */
#ifndef PS_CLIENT_PLAN_PLAN_H
#define PS_CLIENT_PLAN_PLAN_H

#include "client/compile/program.h"
#include "client/plan/slot.h"

struct ps_plan_launch {
    penstock_program *program;
    const struct ps_kernel *kernel;
    const struct ps_operation *operation; /* or NULL */
    uint32_t arg_count;                   /* an operation has more parameters */
    uint32_t threads;                     /* a slot, counted from 1, or 0 */
    bool lists_args;                      /* otherwise it takes all the slots, in order */
    bool has_values;                      /* scalars or counts among its arguments */
    bool keeps_variables;                 /* it uses a written variable that no slot names */
    struct ps_wire_shape shape;
    struct ps_wire_launch layout;
    uint16_t given_slots[PENSTOCK_MAX_PARAMS];  /* before any were matched by name */
    penstock_param params[PENSTOCK_MAX_PARAMS]; /* completed from the slots */
};

static inline bool ps_launch_has_slot(const struct ps_plan_launch *launch, size_t slot)
{
    for (size_t i = 0; i < launch->arg_count; i++)
        if (launch->layout.params[i].slot == slot)
            return true;
    return false;
}

static inline bool ps_launch_is_guarded(const struct ps_plan_launch *launch)
{
    return launch->kernel->public.flags & PENSTOCK_KERNEL_GUARDED;
}

static inline bool ps_launch_has_checks(const struct ps_plan_launch *launch)
{
    return launch->kernel->features & PS_HAS_CHECKS;
}

/* A variable of one program, and the slot that names it. */
struct ps_plan_variable {
    const penstock_program *program;
    const struct ps_kernel_global *global;
    penstock_param param; /* as which the slot is matched; completed from the slot */
    struct ps_wire_variable layout;
};

/* A zeroed plan may be freed. */
struct ps_plan {
    const struct ps_device_set *devices; /* for their facts, and to refuse foreign objects */
    struct ps_plan_slot *slots;
    size_t slot_count;
    struct ps_plan_launch *launches;
    size_t launch_count;
    struct ps_plan_variable *variables;
    size_t variable_count;
    uint32_t value_bytes; /* that a batch needs for the scalars and counts among them */
    bool is_concurrent;
    bool has_transient_variables;

    /* These follow from the rest, and are kept so that no batch has to work them out. */
    bool has_shadows;
    bool has_lengths;
    bool keeps_variables; /* it has variables whose loss must be reported */
    bool has_checks;      /* some kernel has, and looks at its stop flag */
    bool traps;           /* a violation costs a worker, as in penstock_guard */
};

/* Whether a running batch can be stopped, with no loss of its worker. */
static inline bool ps_plan_can_stop(const struct ps_plan *plan)
{
    return plan->has_checks && !plan->traps;
}

/* Returns the count of launches if none has the slot. */
static inline size_t ps_plan_first_launch_with(const struct ps_plan *plan, size_t slot)
{
    size_t index = 0;
    while (index < plan->launch_count && !ps_launch_has_slot(&plan->launches[index], slot))
        index++;
    return index;
}

/* These take no lock and no reference. Free the plan even if they fail. */
int ps_plan_make(struct ps_plan *plan, const struct ps_device_set *devices,
                 const penstock_pipeline_options *options, struct ps_error *error);
void ps_plan_free(struct ps_plan *plan);

/* To derive a plan: copy it, choose kernels or constants, and match it again. */
int ps_plan_copy(struct ps_plan *plan, const struct ps_plan *old, struct ps_error *error);
int ps_plan_choose_kernel(const struct ps_plan *plan, struct ps_plan_launch *launch,
                          penstock_program *program, const char *name, struct ps_error *error);

/* Gives the index of the slot with this name. */
int ps_plan_find_slot(const struct ps_plan *plan, const char *name, uint32_t *index,
                      struct ps_error *error);

/* Puts "parameter 2 of scale (float), slot "x": " before the message, and returns its code. */
int ps_plan_blame_param(const struct ps_plan *plan, const struct ps_plan_launch *launch,
                        size_t index, struct ps_error *error);

#endif
