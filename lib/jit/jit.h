/* From source to an image, and to the signatures of its kernels. */
#ifndef PS_JIT_JIT_H
#define PS_JIT_JIT_H

#include "wire/compile.h"

/* One compile. Its process ends soon after, and that is what frees the results. */
struct ps_jit {
    struct ps_compile_request request;
    const char *folder; /* private and empty, for the cpu device's compiler */

    char label[128]; /* the source's name, made harmless, for assertions and line numbers */
    struct ps_error error;
    char compiler[128];
    struct ps_bytes log;
    struct ps_bytes image;
    struct ps_kernel *kernels;
    size_t kernel_count;
};

/* Returns ECOMPILE for bad source, and ESETUP for a compiler that is missing or broken. */
int ps_jit_compile(struct ps_jit *jit);

#endif
