/* The texts from kernels/, which the build turns into strings. */
#ifndef PS_JIT_PRELUDES_H
#define PS_JIT_PRELUDES_H

/* These two are read before the user's source. */
extern const char ps_host_prelude[];
extern const char ps_nvrtc_prelude[];

extern const char ps_host_math_constants[];
extern const char ps_nvrtc_constants[];
extern const char ps_nvrtc_std_names[];
extern const char ps_nvrtc_cub[];

#endif
