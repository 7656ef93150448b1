/*
 * Moves shared variables out of functions and inline PTX, to the module's level. A kernel can only
 * zero those that it can name at its start. No line changes its number.
 */
#ifndef PS_JIT_GUARD_HOISTING_H
#define PS_JIT_GUARD_HOISTING_H

#include "base/bytes.h"
#include "jit/ptx/module.h"

/* Writes the edited module to `out`, or nothing if there is nothing to move. */
void ps_hoist_shared(const struct ps_ptx *ptx, struct ps_bytes *out);

#endif
