// What CUDA gives every kernel, as far as the cpu device has it. docs/cpu-device.md lists the same.

// The C library declares these non-standard names, but on a GPU kernels are free to use them.
#define drem penstock_libc_drem
#define fadd penstock_libc_fadd
#define fdiv penstock_libc_fdiv
#define finite penstock_libc_finite
#define fmul penstock_libc_fmul
#define fsub penstock_libc_fsub
#define gamma penstock_libc_gamma
#define index penstock_libc_index
#define random penstock_libc_random
#define select penstock_libc_select
#define significand penstock_libc_significand

// std::equal() and its kin would otherwise call the host's memcmp(), which the guard cannot check.
// See library/c_library.cuh.
template <class> int penstock_memcmp(const void *, const void *, decltype(sizeof 0));
#define __builtin_memcmp penstock_memcmp<void>

// libstdc++'s special functions, which a GPU lacks, would take half the time of parsing this file.
#define _GLIBCXX_BITS_SPECFUN_H

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#undef drem
#undef fadd
#undef fdiv
#undef finite
#undef fmul
#undef fsub
#undef gamma
#undef index
#undef random
#undef select
#undef significand

#include <type_traits>
#include <utility>

// An unusual alignment is the only attribute that reaches the object file from every kind of
// function, so it identifies the kernels there.
#ifdef PENSTOCK_KERNEL_ALIGNMENT
#define __global__ __attribute__((used, aligned(PENSTOCK_KERNEL_ALIGNMENT)))
#elif defined PENSTOCK_FLAT_KERNELS && defined __clang__
#define __global__ __attribute__((always_inline, flatten))
#elif defined PENSTOCK_FLAT_KERNELS
// The flatten of g++ inlines at every depth, which can take exponential time.
#define __global__ __attribute__((always_inline))
#else
#define __global__
#endif
#define __device__
#define __host__
#define __managed__
#define __constant__
#define __grid_constant__
#define __noinline__
#define __forceinline__ inline
#define __builtin_align__(bytes) __align__(bytes)
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

// An alignas() after __shared__ is rewritten to this. Like alignas(), it takes a type or a number.
template <class T> constexpr size_t penstock_alignment()
{
    return alignof(T);
}
template <size_t Bytes> constexpr size_t penstock_alignment()
{
    return Bytes;
}
#define PENSTOCK_ALIGNAS(...) __attribute__((aligned(penstock_alignment<__VA_ARGS__>())))

// A message gives the line of the call for a function that is inlined, and not its line in here.
#define PENSTOCK_INLINE __attribute__((always_inline)) inline

// See cpu/hooks.h.
#ifdef PENSTOCK_CHECKS
extern "C" void penstock_poll();
extern "C" void penstock_check_atomic(const volatile void *address, size_t size);
extern "C" [[noreturn]] void penstock_fail_trap();
#else
#define penstock_poll()
#define penstock_check_atomic(address, size)
#endif

// A system thread runs one block at a time, and all the threads of that block.
#define __shared__ thread_local
