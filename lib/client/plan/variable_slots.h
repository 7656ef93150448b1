/* Matching the slots that name a variable with the variables that a plan's kernels use. */
#ifndef PS_CLIENT_PLAN_VARIABLE_SLOTS_H
#define PS_CLIENT_PLAN_VARIABLE_SLOTS_H

#include "client/plan/plan.h"

/* Fills in the plan's `variables`, and each launch's `keeps_variables`. Refuses a plan that leaves
 * a variable without a value. */
int ps_match_variables(struct ps_plan *plan, struct ps_error *error);

/* Returns the first variable that the slot names, or NULL. */
const struct ps_plan_variable *ps_variable_of_slot(const struct ps_plan *plan, size_t slot);

/* For state that has no data: gives a copy of its variable's initialiser, which the caller frees,
 * or NULL for zeros. */
int ps_read_initialiser(const struct ps_plan *plan, size_t slot, void **data,
                        struct ps_error *error);

/* Whether both launches use a variable that a slot names, and that kernels may write. */
bool ps_share_written_variable(const struct ps_plan *plan, const struct ps_plan_launch *a,
                               const struct ps_plan_launch *b);

/* Puts "the variable gain, slot "g": " before the message, and returns its code. */
int ps_blame_variable(const struct ps_plan *plan, const struct ps_plan_variable *variable,
                      struct ps_error *error);

#endif
