/* Checks the global and static variables that kernels use, whose values outlast a launch. */
#ifndef PS_JIT_VARIABLES_GLOBALS_H
#define PS_JIT_VARIABLES_GLOBALS_H

#include "jit/core/context.h"

/* Settles which of `jit->globals` are written, and turns coalescing off for the kernels that use
 * those. Also gives each its name. Returns 0 or ENOMEM. */
int ps_check_globals(struct ps_jit *jit);

/* If nothing in the program fills the variable, gives it its `unfilled_reason` and adds a note to
 * the log. That is ECOMPILE unless a slot `can_name` it. Call ps_check_globals() first. */
int ps_check_is_filled(struct ps_jit *jit, struct ps_global *global, bool can_name);

#endif
