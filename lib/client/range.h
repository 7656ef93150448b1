/* Checking the range of a buffer that a batch gives a slot. */
#ifndef PS_CLIENT_RANGE_H
#define PS_CLIENT_RANGE_H

#include "client/plan.h"

#include <penstock/batch.h>

/* `wanted` is the size that follows from the items, or from the slot for a write or a read. */
int ps_range_bind(const penstock_runtime *runtime, const struct ps_plan_slot *slot,
                  const penstock_binding *binding, uint64_t items, uint64_t wanted,
                  struct ps_view *view, struct ps_error *error);

/* Refuses a range that comes down over another of the same batch. */
int ps_ranges_check_overlaps(const struct ps_plan *plan, const struct ps_wire_binding *bindings,
                             struct ps_error *error);

#endif
