/* What Penstock knows of a header from its name alone. */
#ifndef PS_JIT_COMPAT_HEADER_KINDS_H
#define PS_JIT_COMPAT_HEADER_KINDS_H

#include <stdbool.h>

/* Whether the header declares nothing that a kernel needs beyond the prelude, so it may be
 * missing. */
bool ps_header_is_optional(const char *name);

/* Whether it is one of C++ or POSIX, which any host has. */
bool ps_header_is_standard(const char *name);

/* Whether it belongs to a library for host code, such as OpenGL or PyTorch. */
bool ps_header_is_for_host(const char *name);

/* Replaces a header that the cpu device lacks. */
#define PS_LACKING_HEADER "penstock-lacking.cuh"

/* Returns the feature that the header gives and the cpu device lacks, such as "CUB", or NULL. Ask
 * this only of a header that has no shim. */
const char *ps_header_missing_cpu_feature(const char *name);

#endif
