/*
 * Generates the code that zeroes a thread's own storage. Registers and local memory hold what
 * earlier threads of any batch left there, so a variable that is read before it is written would
 * show that.
 */
#ifndef PS_JIT_GUARD_LOCALS_H
#define PS_JIT_GUARD_LOCALS_H

#include "jit/guard/function.h"

/* Whether the function has local memory, a call, or a register that the plan lists as unwritten. */
bool ps_may_read_unwritten(const struct ps_ptx_item *item, const struct ps_item_plan *own);

/* Call it where the function's head ends, before the statement `first`. */
void ps_emit_local_zeroing(struct ps_function *function, const struct ps_ptx_statement *first);

/* Call it before `first`, the first statement of a basic block. */
void ps_emit_frame_zeroing(struct ps_function *function, const struct ps_ptx_statement *first);

/* Copies a statement, and adds the zeroing that belongs after it: of what it declares or allocates,
 * or of the frame for the code that follows a label or a branch. */
void ps_emit_with_zeroing(struct ps_function *function, const struct ps_ptx_statement *statement);

#endif
