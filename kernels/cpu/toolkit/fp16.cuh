// The start of the cpu device's <cuda_fp16.h>. float16.cuh follows it.
#pragma once

#define PENSTOCK_TYPE(suffix) __half##suffix
#define PENSTOCK_NAME(prefix, suffix) prefix##half##suffix
#define PENSTOCK_DOUBLED __half2half2
#define PENSTOCK_FRACTION 10
#ifndef __CUDA_NO_HALF_CONVERSIONS__
#define PENSTOCK_HAS_CONVERSIONS
#endif
#ifndef __CUDA_NO_HALF_OPERATORS__
#define PENSTOCK_HAS_OPERATORS
#endif
#ifndef __CUDA_NO_HALF2_OPERATORS__
#define PENSTOCK_HAS_PAIR_OPERATORS
#endif

// Source tests for this to see whether the header is there.
#define __CUDA_FP16_TYPES_EXIST__

struct __nv_bfloat16;
#define PENSTOCK_OTHER_TYPE __nv_bfloat16

#ifndef CUDA_NO_HALF
typedef struct __half half, nv_half, __nv_half;
typedef struct __half2 half2, nv_half2, __nv_half2;
typedef struct __half_raw __nv_half_raw;
typedef struct __half2_raw __nv_half2_raw;
#endif

#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(1)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
