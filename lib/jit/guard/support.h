/*
 * Generates the functions that guarded code calls:
 *
 *     $ps_malloc(guard, size)                  calls malloc(), zeroes the block, extends the heap
 *     $ps_assert(guard, key, ...)              reports what __assertfail(...) would print
 */
#ifndef PS_JIT_GUARD_SUPPORT_H
#define PS_JIT_GUARD_SUPPORT_H

#include "jit/guard/plan.h"

#define PS_REGISTERS                                                                               \
    ".reg .pred $ps_p, $ps_q, $ps_grouped, $ps_is_sampled;\n"                                      \
    ".reg .b32 $ps_r, $ps_key, $ps_fuel, $ps_trips;\n"                                             \
    ".reg .b64 $ps_a, $ps_b, $ps_guard, $ps_ranges, $ps_member, $ps_address, $ps_span;\n"

/* Emits those that the bodies in `plan` call. The prototypes go before the module's items, and the
 * definitions after them. */
void ps_emit_support(struct ps_bytes *out, const struct ps_plan *plan, bool as_prototypes);

#endif
