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

// Sizes and alignments are CUDA's, so that a struct has one layout on both devices.
#define PENSTOCK_VECTORS(name, T)                                                                  \
    struct name##1                                                                                 \
    {                                                                                              \
        T x;                                                                                       \
    };                                                                                             \
    struct alignas(2 * sizeof(T)) name##2                                                          \
    {                                                                                              \
        T x, y;                                                                                    \
    };                                                                                             \
    struct name##3                                                                                 \
    {                                                                                              \
        T x, y, z;                                                                                 \
    };                                                                                             \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4                                     \
    {                                                                                              \
        T x, y, z, w;                                                                              \
    };                                                                                             \
    inline name##1 make_##name##1(T x)                                                             \
    {                                                                                              \
        return {x};                                                                                \
    }                                                                                              \
    inline name##2 make_##name##2(T x, T y)                                                        \
    {                                                                                              \
        return {x, y};                                                                             \
    }                                                                                              \
    inline name##3 make_##name##3(T x, T y, T z)                                                   \
    {                                                                                              \
        return {x, y, z};                                                                          \
    }                                                                                              \
    inline name##4 make_##name##4(T x, T y, T z, T w)                                              \
    {                                                                                              \
        return {x, y, z, w};                                                                       \
    }
PENSTOCK_VECTORS(char, signed char)
PENSTOCK_VECTORS(uchar, unsigned char)
PENSTOCK_VECTORS(short, short)
PENSTOCK_VECTORS(ushort, unsigned short)
PENSTOCK_VECTORS(int, int)
PENSTOCK_VECTORS(uint, unsigned)
PENSTOCK_VECTORS(long, long)
PENSTOCK_VECTORS(ulong, unsigned long)
PENSTOCK_VECTORS(longlong, long long)
PENSTOCK_VECTORS(ulonglong, unsigned long long)
PENSTOCK_VECTORS(float, float)
PENSTOCK_VECTORS(double, double)
#undef PENSTOCK_VECTORS

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z)
    {
    }
};

static uint3 threadIdx, blockIdx;
static dim3 blockDim, gridDim;
constexpr int warpSize = 32;

extern "C" int penstock_raise(int) __asm__("raise");

[[noreturn]] inline void __trap()
{
    penstock_raise(PENSTOCK_CPU_TRAP_SIGNAL);
    __builtin_trap();
}

// glibc declares these names for its own use, so without this they would fail only at the link.
#define __cosf cosf
#define __exp10f exp10f
#define __expf expf
#define __log10f log10f
#define __log2f log2f
#define __logf logf
#define __powf powf
#define __sinf sinf
#define __tanf tanf

// As with fmin() and fmax(), a NaN loses to a number.
template <class A, class B, class = std::enable_if_t<std::is_arithmetic<A>::value>>
inline auto min(A a, B b) -> decltype(a + b)
{
    decltype(a + b) x = a, y = b;
    return y < x || x != x ? y : x;
}

template <class A, class B, class = std::enable_if_t<std::is_arithmetic<A>::value>>
inline auto max(A a, B b) -> decltype(a + b)
{
    decltype(a + b) x = a, y = b;
    return y > x || x != x ? y : x;
}

// With one thread running at a time, plain updates are atomic.
#define PENSTOCK_ATOMIC(name, result)                                                              \
    template <class T> inline T name(T *address, std::remove_cv_t<T> value)                        \
    {                                                                                              \
        T old = *address;                                                                          \
        *address = result;                                                                         \
        return old;                                                                                \
    }
PENSTOCK_ATOMIC(atomicAdd, old + value)
PENSTOCK_ATOMIC(atomicSub, old - value)
PENSTOCK_ATOMIC(atomicMin, min(old, value))
PENSTOCK_ATOMIC(atomicMax, max(old, value))
PENSTOCK_ATOMIC(atomicAnd, (old & value))
PENSTOCK_ATOMIC(atomicOr, old | value)
PENSTOCK_ATOMIC(atomicXor, old ^ value)
PENSTOCK_ATOMIC(atomicExch, value)
#undef PENSTOCK_ATOMIC

template <class T>
inline T atomicCAS(T *address, std::remove_cv_t<T> expected, std::remove_cv_t<T> value)
{
    T old = *address;
    if (old == expected)
        *address = value;
    return old;
}
