/* Generates the code that zeroes memory, which holds what earlier kernels of any batch left there.
 */
#ifndef PS_JIT_GUARD_ZEROING_H
#define PS_JIT_GUARD_ZEROING_H

#include "jit/guard/function.h"

/* Returns the greatest power of two that divides `number`, up to the width of a vector. */
unsigned ps_store_width(uint64_t number);

struct ps_zeros {
    const char *space; /* such as ".local", or "" for generic addresses */
    unsigned width;    /* of each store, in bytes */
    uint32_t label;
    bool is_unrolled;
};

/* One thread zeroes the $ps_span bytes at $ps_a with whole stores, and leaves both registers at the
 * rest. */
void ps_emit_zeros(struct ps_bytes *out, struct ps_zeros loop);

/* For a kernel, after the declarations that precede `first`. It ends in a barrier, so the whole
 * block has to reach it. */
void ps_emit_shared_zeroing(struct ps_function *function, const struct ps_ptx_statement *first);

#endif
