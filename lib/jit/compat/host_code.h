/*
 * Leaves out whatever no kernel can reach, so that a whole CUDA program gives its kernels.
 *
 * A use of a name reaches every declaration of that name, so overloads and specialisations stay or
 * go together. That keeps too much if host code shares a name with something in a kernel, and the
 * compiler then finds it out: less stays of a declaration that has a token with `has_error`. Its
 * first token counts these `failures`.
 */
#ifndef PS_JIT_COMPAT_HOST_CODE_H
#define PS_JIT_COMPAT_HOST_CODE_H

#include "jit/source/unit.h"

/* Finds a main(), a launch with <<<, or a use of the CUDA runtime. `is_certain` tells whether no
 * compiler could accept the source with it. */
struct ps_source_loc ps_find_host_code(const struct ps_unit *units, bool *is_certain);

/* Blanks what is not reached from a kernel, a device variable or `also_used`, which also holds the
 * caller's macros. Appends the blanked names to `names`. If that is NULL, it blanks nothing
 * and marks the tokens as `is_unreached`. Returns false if memory runs out. */
bool ps_strip_host_code(struct ps_unit *units, const struct ps_tokens *also_used,
                        struct ps_bytes *names);

#endif
