/* What binding a batch needs from a plan, worked out once so that a batch pays only for what can
 * differ from the next one. */
#ifndef PS_CLIENT_PLAN_TEMPLATE_H
#define PS_CLIENT_PLAN_TEMPLATE_H

#include "client/plan/plan.h"

_Static_assert(PENSTOCK_MAX_SLOTS <= UINT8_MAX, "a byte holds the index of a slot");

/* A place in the record that takes the value of a scalar or a count. */
struct ps_value_place {
    const penstock_param *param;
    uint64_t bound;  /* of ps_scalar_bound() */
    uint32_t offset; /* from the record's first binding */
    uint16_t slot;
    uint16_t index; /* among its launch's arguments, or the plan's variables */
};

/* A zeroed template may be freed. */
struct ps_template {
    const struct ps_plan *plan;
    const struct ps_memory *memory; /* that buffers have to be of */
    size_t record_size;
    /* The record after its ps_wire_batch, for a batch that has items and binds nothing. */
    char *blank;
    uint64_t *elements;  /* of each slot in such a batch */
    bool reads_elements; /* an operation or a count does */
    /* Those of launch i start at places[starts[i]], and those of variables follow the last. */
    struct ps_value_place *places;
    uint32_t starts[PENSTOCK_MAX_LAUNCHES + 2];
    uint32_t count_count;
    uint8_t counts[PENSTOCK_MAX_SLOTS]; /* the slots of that kind */
};

/* Returns false if memory runs out. The plan has to outlast the template. Free that in any case. */
bool ps_template_make(struct ps_template *template, const struct ps_plan *plan);
void ps_template_free(struct ps_template *template);

#endif
