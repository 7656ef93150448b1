/* Handles the #includes that are not of the user's headers: each is kept, replaced by a shim or
 * left out. */
#ifndef PS_JIT_HEADERS_SYSTEM_HEADERS_H
#define PS_JIT_HEADERS_SYSTEM_HEADERS_H

#include "jit/core/context.h"

/* For a GPU, an #include <x> of a toolkit header or a shim is rewritten to a wrapper header with
 * this prefix, which NVRTC must then be given. See kernels/gpu/constants.cuh. */
#define PS_WRAPPER_PREFIX "penstock/"

/* Call this after the user's headers are resolved and `jit->host_code` is set. Also sets
 * `jit->supplied` and `jit->may_use_host`. */
int ps_resolve_system_headers(struct ps_jit *jit);

#endif
