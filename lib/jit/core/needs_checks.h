/* Decides whether a program's kernels get the guard's checks. */
#ifndef PS_JIT_CORE_NEEDS_CHECKS_H
#define PS_JIT_CORE_NEEDS_CHECKS_H

#include "jit/core/context.h"

/* Returns false if the user has opted out. It is also false for a ready-made operation, whose own
 * code stays within its operands, unless the user's part of it may access memory, trap or loop. */
bool ps_needs_checks(const struct ps_jit *jit);

/* Whether unwritten variables have to be zeroed. Even an operation that needs no checks can have
 * one in the user's own text. */
bool ps_needs_zeroing(const struct ps_jit *jit);

#endif
