/* Sums up what each token can expand to, through any chain of macros and whichever #if is true. */
#ifndef PS_JIT_SOURCE_TRAITS_H
#define PS_JIT_SOURCE_TRAITS_H

#include "jit/source/unit.h"

/* Sets the `traits` of every token in the units, and reads their declarations again. `defines`
 * holds the caller's macros. Fills the index `macros` with the name in each #define. Returns false
 * if memory runs out. */
bool ps_mark_traits(struct ps_unit *units, const struct ps_tokens *defines,
                    struct ps_bytes *macros);

#endif
