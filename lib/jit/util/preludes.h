/* Source files from kernels/, which the build embeds as strings. */
#ifndef PS_JIT_UTIL_PRELUDES_H
#define PS_JIT_UTIL_PRELUDES_H

/* The preludes are compiled before the user's source. */
extern const char ps_host_prelude[];
extern const char ps_nvrtc_prelude[];

/* This follows NVRTC's prelude. */
extern const char ps_nvrtc_gather_scatter[];

/* This follows either prelude, if the source needs it. */
extern const char ps_library_c[];

/* The rest are headers, or parts of them. */
extern const char ps_host_bf16[];
extern const char ps_host_cooperative_groups[];
extern const char ps_host_cu_complex[];
extern const char ps_host_fp16[];
extern const char ps_host_group_collectives[];
extern const char ps_host_math_constants[];
extern const char ps_host_rare_intrinsics[];
extern const char ps_library_algorithms[];
extern const char ps_library_complex[];
extern const char ps_library_host_types[];
extern const char ps_library_thrust[];
extern const char ps_nvrtc_constants[];
extern const char ps_nvrtc_cub[];
extern const char ps_nvrtc_inttypes[];
extern const char ps_nvrtc_std_algorithms[];
extern const char ps_nvrtc_std_names[];
extern const char ps_nvrtc_std_numeric[];

#endif
