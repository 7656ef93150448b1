/*
 * Those who were refused a shadow take turns. A shadow is freed just before its callback, so a
 * callback that submits again would otherwise always be first. All of these want the lock held.
 */
#ifndef PS_CLIENT_SHADOW_LINE_H
#define PS_CLIENT_SHADOW_LINE_H

#include "client/pipeline.h"

/* Whether nobody is ahead of it, and there is room for that size. */
bool ps_shadow_line_admits(const penstock_runtime *runtime, const struct ps_shadow_waiter *waiter,
                           uint64_t size);

/* One that is in the line already keeps its place, and one that is not may leave it too. */
void ps_shadow_line_join(penstock_runtime *runtime, struct ps_shadow_waiter *waiter, uint64_t size);
void ps_shadow_line_leave(penstock_runtime *runtime, struct ps_shadow_waiter *waiter);

/* Gives the first its turn if there is room for it. */
void ps_shadow_line_advance(penstock_runtime *runtime);

#endif
