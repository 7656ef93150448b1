// The start of the cpu device's <cuda_bf16.h>. float16.cuh follows it.
#pragma once

#include <cuda_fp16.h>

#define PENSTOCK_TYPE(suffix) __nv_bfloat16##suffix
#define PENSTOCK_NAME(prefix, suffix) prefix##bfloat16##suffix
#define PENSTOCK_DOUBLED __bfloat162bfloat162
#define PENSTOCK_FRACTION 7
#ifndef __CUDA_NO_BFLOAT16_CONVERSIONS__
#define PENSTOCK_HAS_CONVERSIONS
#endif
#ifndef __CUDA_NO_BFLOAT16_OPERATORS__
#define PENSTOCK_HAS_OPERATORS
#endif
#ifndef __CUDA_NO_BFLOAT162_OPERATORS__
#define PENSTOCK_HAS_PAIR_OPERATORS
#endif

#define __CUDA_BF16_TYPES_EXIST__
#define PENSTOCK_OTHER_TYPE __half

#ifndef CUDA_NO_BFLOAT16
typedef struct __nv_bfloat16 nv_bfloat16;
typedef struct __nv_bfloat162 nv_bfloat162;
#endif

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(1)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
