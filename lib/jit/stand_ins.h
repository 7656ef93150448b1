/* The headers that Penstock supplies, and those that it does without. */
#ifndef PS_JIT_STAND_INS_H
#define PS_JIT_STAND_INS_H

#include <stdbool.h>
#include <stddef.h>

struct ps_stand_in {
    const char *name;
    const char *text;
};

/* For NVRTC, which has no standard headers. The list ends with a NULL name. */
extern const struct ps_stand_in ps_gpu_stand_ins[];

/* NULL if there is none. */
const struct ps_stand_in *ps_find_stand_in(const char *name);

/* Those that only declare what a kernel has anyway, and so need not be found. */
bool ps_header_is_needless(const char *name);

/* What the cpu device lacks for this header, such as "half precision", or NULL. */
const char *ps_cpu_lacks_for(const char *name);

#endif
