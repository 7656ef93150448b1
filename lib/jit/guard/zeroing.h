/* Generates the code that zeroes a block's shared memory, which holds what earlier blocks of any
 * batch left there. */
#ifndef PS_JIT_GUARD_ZEROING_H
#define PS_JIT_GUARD_ZEROING_H

#include "jit/guard/function.h"

/* For a kernel, after the declarations that precede `first`. It ends in a barrier, so the whole
 * block has to reach it. */
void ps_emit_shared_zeroing(struct ps_function *function, const struct ps_ptx_statement *first);

#endif
