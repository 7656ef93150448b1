/* A pipeline's slots and launches, checked once against the kernels' signatures. */
#ifndef PS_CLIENT_PLAN_H
#define PS_CLIENT_PLAN_H

#include "client/program.h"

struct ps_plan_slot {
    char name[PENSTOCK_MAX_NAME_BYTES + 1];
    uint32_t kind;
    uint32_t flags;
    uint64_t per_item;
    uint64_t element_size; /* the largest of the parameters that point to it */
    uint64_t item_bytes;   /* 0 if its size does not follow from the item count */
    const void *data;      /* a constant's, and only while the pipeline is being made */
    uint64_t data_size;
    bool used;
    bool writable;
};

struct ps_plan_launch {
    penstock_program *program;
    const struct ps_kernel *kernel;
    struct ps_wire_shape shape;
    struct ps_wire_launch layout;
};

/* All zeros may be freed. */
struct ps_plan {
    struct ps_plan_slot *slots;
    size_t slot_count;
    struct ps_plan_launch *launches;
    size_t launch_count;
};

/* Takes no lock and no reference. Free the plan even if this fails. */
int ps_plan_make(struct ps_plan *plan, const penstock_runtime *runtime,
                 const penstock_pipeline_options *options, struct ps_error *error);
void ps_plan_free(struct ps_plan *plan);

/* Puts "parameter 2 of scale (float), slot "x": " before the message, and returns its code. */
int ps_plan_blame_param(const struct ps_plan *plan, const struct ps_plan_launch *launch,
                        size_t index, struct ps_error *error);

#endif
