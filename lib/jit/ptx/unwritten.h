/* Finds the registers that a function may read before it has written them. */
#ifndef PS_JIT_PTX_UNWRITTEN_H
#define PS_JIT_PTX_UNWRITTEN_H

#include "base/bytes.h"
#include "jit/ptx/definitions.h"

/* Fills `names` with one struct ps_ptx_word for each. It takes every path for possible, and also
 * lists names that are no registers, such as variables. Returns false if memory runs out. */
bool ps_find_unwritten(const struct ps_definitions *definitions, struct ps_bytes *names);

#endif
