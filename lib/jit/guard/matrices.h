/*
 * NVRTC gives a wmma load or store of doubles a generic address, even for a tile in shared memory.
 * The pass names that space instead, as ptxas would, and the hardware then confines the access. A
 * check for each would slow an unrolled product down, and can take ptxas minutes.
 */
#ifndef PS_JIT_GUARD_MATRICES_H
#define PS_JIT_GUARD_MATRICES_H

#include "jit/guard/function.h"

/* Returns the address of a generic wmma access that is traced to shared memory, or else NULL. */
const struct ps_ptx_operand *ps_shared_matrix_address(struct ps_function *function,
                                                      const struct ps_ptx_statement *statement);

void ps_emit_shared_matrix(struct ps_function *function, const struct ps_ptx_statement *statement,
                           const struct ps_ptx_operand *address);

#endif
