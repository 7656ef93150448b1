/*
 * Edits PTX into a form that suits the guard's pass, mostly to win back speed that the pass and
 * nvJitLink would lose. The result does the same as the original.
 */
#ifndef PS_JIT_GUARD_OPTIMISE_H
#define PS_JIT_GUARD_OPTIMISE_H

#include "base/bytes.h"

/* These edits are optional. */
enum {
    PS_ALIGN_SHARED = 1 << 0, /* It can add padding, if the linker puts an odd array first. */
    PS_INLINE_CALLS = 1 << 1  /* It adds lines, so not for PTX whose lines appear in messages. */
};

/* Returns false if memory runs out. */
bool ps_optimise_ptx(const char *text, unsigned edits, struct ps_bytes *out);

#endif
