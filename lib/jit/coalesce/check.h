/* Marking the kernels that coalesce, and telling the user of those that do not. */
#ifndef PS_JIT_COALESCE_CHECK_H
#define PS_JIT_COALESCE_CHECK_H

#include "jit/core/context.h"

struct ps_source_line {
    const struct ps_unit *unit; /* NULL if it is not known */
    uint32_t number;
};
#define PS_NO_LINE ((struct ps_source_line){0})

void ps_allow_coalescing(struct ps_kernel *kernel);
bool ps_any_coalesces(const struct ps_jit *jit);

/* Call it once it is known whether the kernel is guarded. Batches could notice each other through
 * stray accesses, or by filling the heap together, so such kernels coalesce only on request. */
void ps_limit_default_coalescing(const struct ps_jit *jit, struct ps_kernel *kernel,
                                 bool uses_heap);

/* For one kernel, or with NULL for all. The text has the cause and the fix. A user who did not ask
 * for coalescing is warned only of what lies in a line that they gave to an operation. */
void ps_deny_coalescing(struct ps_jit *jit, struct ps_kernel *kernel, struct ps_source_line line,
                        const char *format, ...) PS_PRINTF(4, 5);

#endif
