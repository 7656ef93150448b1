/*
 * As much of a ready-made kernel's parameter types as can be told: their sizes from the cubin, and
 * more from a mangled name or from the PTX.
 */
#ifndef PS_JIT_GPU_IMAGE_PARAMS_H
#define PS_JIT_GPU_IMAGE_PARAMS_H

#include "jit/source/tokens.h"
#include "wire/compile_reply.h"

/* `list` is as in "(float*, int)", or "". `ptx` may be NULL. The parameters are one block, to free.
 * Returns false if memory runs out. */
bool ps_describe_image_params(struct ps_kernel *kernel, const uint32_t *sizes, size_t count,
                              const char *list, const struct ps_tokens *ptx);

#endif
