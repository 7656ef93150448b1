/* Names the features of CUDA that Penstock has on no device. */
#ifndef PS_JIT_COMPAT_UNSUPPORTED_H
#define PS_JIT_COMPAT_UNSUPPORTED_H

#include "jit/source/unit.h"

/* `error` is the first error's line of the log, and `loc` is the first token of its line of source,
 * if it has one. Returns the explanation, or NULL if the error has another cause. */
const char *ps_explain_unsupported(const struct ps_unit *units, struct ps_source_loc loc,
                                   const char *error);

#endif
