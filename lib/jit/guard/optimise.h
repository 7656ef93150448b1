/*
 * Edits PTX into a form that suits the guard's pass, mostly to win back speed that the pass and
 * nvJitLink would lose. The result does the same as the original.
 */
#ifndef PS_JIT_GUARD_OPTIMISE_H
#define PS_JIT_GUARD_OPTIMISE_H

#include "base/bytes.h"

/* Only inlining adds lines, so it is not for PTX whose own line numbers appear in messages. Returns
 * false if memory runs out. */
bool ps_optimise_ptx(const char *text, bool inlines, struct ps_bytes *out);

#endif
