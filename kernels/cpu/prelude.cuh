// What CUDA gives every kernel, as far as the cpu device has it. docs/cpu-device.md lists the same.

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include <type_traits>
#include <utility>

#ifdef PENSTOCK_LISTING_KERNELS
#define __global__ __attribute__((used, section("penstock_kernels")))
#else
#define __global__
#endif
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __noinline__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

// Threads run one after another, so these would give wrong results.
#define PENSTOCK_PRAGMA(text) _Pragma(#text)
#define PENSTOCK_MISSING(message) PENSTOCK_PRAGMA(GCC error message)
#define __shared__ PENSTOCK_MISSING("the cpu device has no __shared__ memory; use a GPU")
#define __syncthreads() PENSTOCK_MISSING("the cpu device has no __syncthreads(); use a GPU")
#define PENSTOCK_WARP_CALL PENSTOCK_MISSING("the cpu device has no warp functions; use a GPU") 0
#define __syncwarp(...) PENSTOCK_WARP_CALL
#define __shfl_sync(...) PENSTOCK_WARP_CALL
#define __shfl_up_sync(...) PENSTOCK_WARP_CALL
#define __shfl_down_sync(...) PENSTOCK_WARP_CALL
#define __shfl_xor_sync(...) PENSTOCK_WARP_CALL
#define __ballot_sync(...) PENSTOCK_WARP_CALL
#define __any_sync(...) PENSTOCK_WARP_CALL
#define __all_sync(...) PENSTOCK_WARP_CALL
