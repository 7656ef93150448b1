/* Checks the global and static variables that kernels use, whose values outlast a launch. */
#ifndef PS_JIT_VARIABLES_GLOBALS_H
#define PS_JIT_VARIABLES_GLOBALS_H

#include "jit/core/context.h"

/* Settles which of `jit->globals` are written, and turns coalescing off for the kernels that use
 * those. Also gives each its name, and the reason if nothing in the program fills it. Returns 0 or
 * ENOMEM. */
int ps_check_globals(struct ps_jit *jit);

#endif
