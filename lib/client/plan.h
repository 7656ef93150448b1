/* A pipeline's slots and launches, checked once against the kernels' signatures. */
#ifndef PS_CLIENT_PLAN_H
#define PS_CLIENT_PLAN_H

#include "client/program.h"
#include "client/slot.h"

struct ps_plan_launch {
    penstock_program *program;
    const struct ps_kernel *kernel;
    struct ps_wire_shape shape;
    struct ps_wire_launch layout;
    penstock_param params[PENSTOCK_MAX_PARAMS]; /* with what the slots add to them */
};

/* All zeros may be freed. */
struct ps_plan {
    struct ps_plan_slot *slots;
    size_t slot_count;
    struct ps_plan_launch *launches;
    size_t launch_count;
};

/* The arguments of penstock_pipeline_replace(). */
struct ps_replacement {
    size_t launch;
    penstock_program *program;
    const char *kernel;
};

/* These take no lock and no reference. Free the plan even if they fail. */
int ps_plan_make(struct ps_plan *plan, const penstock_runtime *runtime,
                 const penstock_pipeline_options *options, struct ps_error *error);
int ps_plan_derive(struct ps_plan *plan, const penstock_runtime *runtime, const struct ps_plan *old,
                   const struct ps_replacement *change, struct ps_error *error);
void ps_plan_free(struct ps_plan *plan);

/* Puts "parameter 2 of scale (float), slot "x": " before the message, and returns its code. */
int ps_plan_blame_param(const struct ps_plan *plan, const struct ps_plan_launch *launch,
                        size_t index, struct ps_error *error);

#endif
