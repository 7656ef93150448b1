/* Validating the range, of a buffer or of pageable memory, that a batch binds to a slot. */
#ifndef PS_CLIENT_PLAN_RANGE_H
#define PS_CLIENT_PLAN_RANGE_H

#include "client/plan/plan.h"

#include <penstock/batch.h>

/* `wanted` is the size that follows from the items, or from the slot for a write or a read.
 * Pageable memory gets its address plus the pool's size as its offset, so that all ranges are
 * checked for overlaps in the same way. Staging later replaces that with an offset in the pool. */
int ps_range_bind(const struct ps_memory *memory, const struct ps_plan_slot *slot,
                  const penstock_binding *binding, uint64_t items, uint64_t wanted,
                  struct ps_view *view, struct ps_error *error);

/* Refuses a written range that overlaps another range of the same batch. */
int ps_ranges_check_overlaps(const struct ps_plan *plan, const struct ps_wire_binding *bindings,
                             struct ps_error *error);

#endif
