/* Which kernels can share a launch between batches: those that could not tell the difference. */
#ifndef PS_JIT_COALESCE_COALESCING_H
#define PS_JIT_COALESCE_COALESCING_H

#include "jit/core/context.h"

/* Marks the kernels that coalesce by default or on request. Later checks can take the mark away. */
void ps_ask_for_coalescing(struct ps_jit *jit);

#endif
