/* Sums up what each token can expand to, through any chain of macros and whichever #if is true. */
#ifndef PS_JIT_SOURCE_TRAITS_H
#define PS_JIT_SOURCE_TRAITS_H

#include "jit/source/unit.h"

/* Sets the `traits` of every token in the units, and reads their declarations again. `defines`
 * holds the caller's macros. Fills the index `macros` with the name in each #define. Returns false
 * if memory runs out.
 *
 * Within a declaration, it also marks the tokens of a kernel or of anything __device__ as
 * `is_device_code`, those that are __host__ as well as `is_host_too`, and those that a <<< follows
 * as `precedes_launch`. A token `is_in_class` outside the bodies of its methods, and only the name
 * in an unscoped enum `is_enumerator`. */
bool ps_mark_traits(struct ps_unit *units, const struct ps_tokens *defines,
                    struct ps_bytes *macros);

#endif
