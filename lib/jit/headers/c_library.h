/* Gives both devices the functions of C's library that CUDA lacks, such as strlen(). */
#ifndef PS_JIT_HEADERS_C_LIBRARY_H
#define PS_JIT_HEADERS_C_LIBRARY_H

#include "jit/core/context.h"

/* These take and give only numbers. Each also has a form that ends in f, and one in l. */
#define PS_MATH_FUNCTIONS                                                                          \
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 "  \
    "expm1 fabs fdim floor fma fmax fmin fmod hypot ilogb j0 j1 jn ldexp lgamma llrint llround "   \
    "log log10 log1p log2 logb lrint lround nan nearbyint nextafter pow remainder rint round "     \
    "roundeven scalbln scalbn sin sinh sqrt tan tanh tgamma trunc y0 y1 yn"

/* Renames the source's calls to the functions of kernels/library/c_library.cuh, and returns whether
 * there are any. The usual names cannot be used: the host's headers have them on the cpu device,
 * and source may define them for itself. It can add macros to `jit->supplied`. */
bool ps_use_c_library(struct ps_jit *jit);

#endif
