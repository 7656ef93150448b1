/*
 * The functions that kernels/cpu/hooks.h lists. Kernels are compiled with the sanitizers of g++ or
 * clang++, which call the __asan and __ubsan ones, but are linked with no sanitizer's library.
 */
#include "cpu/hooks.h"

#include "device/cpu/block.h"
#include "device/cpu/checks.h"
#include "device/cpu/heap.h"
#include "device/cpu/stopping.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#define HOOK(result, name, ...)                                                                    \
    __attribute__((visibility("default")))                                                         \
    result ps_hook_##name(__VA_ARGS__) __asm__(PENSTOCK_CPU_HOOK_PREFIX #name);                    \
    PS_UNSANITIZED result ps_hook_##name(__VA_ARGS__)

#define SITE ((uintptr_t)__builtin_return_address(0))
#define READ PENSTOCK_SITE_READ
#define WRITE PENSTOCK_SITE_WRITE

PS_UNSANITIZED static inline void poll_flag(void)
{
    if (ps_is_stopped())
        ps_block_leave_kernel();
}

/* Not inlined, so that the hooks need no stack frame. */
PS_UNSANITIZED __attribute__((noinline)) static void
check_uncached(const void *address, size_t size, enum penstock_site_kind kind, uintptr_t site)
{
    if (ps_is_stopped() || !ps_check_access(site, kind, (uintptr_t)address, size))
        ps_block_leave_kernel();
}

PS_UNSANITIZED static inline void check(uintptr_t site, enum penstock_site_kind kind,
                                        const void *address, size_t size)
{
    if (!ps_window_holds(*ps_recent_window(site, kind), (uintptr_t)address, size))
        check_uncached(address, size, kind, site);
}

#define ACCESS_HOOKS(size)                                                                         \
    HOOK(void, __asan_load##size##_noabort, const void *address)                                   \
    {                                                                                              \
        check(SITE, READ, address, size);                                                          \
    }                                                                                              \
    HOOK(void, __asan_store##size##_noabort, const void *address)                                  \
    {                                                                                              \
        check(SITE, WRITE, address, size);                                                         \
    }
ACCESS_HOOKS(1)
ACCESS_HOOKS(2)
ACCESS_HOOKS(4)
ACCESS_HOOKS(8)
ACCESS_HOOKS(16)

HOOK(void, __asan_loadN_noabort, const void *address, size_t size)
{
    check(SITE, READ, address, size);
}

HOOK(void, __asan_storeN_noabort, const void *address, size_t size)
{
    check(SITE, WRITE, address, size);
}

#define UNUSED_HOOK(name)                                                                          \
    HOOK(void, name, void)                                                                         \
    {                                                                                              \
    }
UNUSED_HOOK(__asan_handle_no_return)
UNUSED_HOOK(__asan_before_dynamic_init)
UNUSED_HOOK(__asan_after_dynamic_init)

HOOK(void, penstock_check_atomic, const void *address, size_t size)
{
    if (!ps_is_multiple((uintptr_t)address, size)) {
        ps_report_access(SITE, PENSTOCK_SITE_ATOMIC, (uintptr_t)address, size);
        ps_block_leave_kernel();
    }
    check(SITE, PENSTOCK_SITE_ATOMIC, address, size);
}

/* What both compilers pass for a misaligned pointer. */
struct type_mismatch {
    const char *file;
    uint32_t line;
    uint32_t column;
    const void *type;
    unsigned char log_alignment;
    unsigned char use; /* 0 is a load and 1 a store; the others, such as `p->x`, can be either */
};

HOOK(void, __ubsan_handle_type_mismatch_v1_abort, const struct type_mismatch *data,
     uintptr_t address)
{
    enum penstock_site_kind kind = data->use == 0 ? READ : data->use == 1 ? WRITE : 0;
    ps_report_access(SITE, kind, address, UINT64_C(1) << data->log_alignment);
    ps_block_leave_kernel();
}

/* These two are faults, as in a kernel with no hooks. */
HOOK(void, __ubsan_handle_alignment_assumption_abort, void)
{
    __builtin_trap();
}

HOOK(void, __ubsan_handle_missing_return, void)
{
    __builtin_trap();
}

HOOK(void, penstock_fail_trap, void)
{
    ps_report_trap(SITE);
    ps_block_leave_kernel();
}

HOOK(void, __assert_fail, const char *text, const char *file, unsigned line, const char *function)
{
    ps_report_assertion(SITE, text, file, line, function);
    ps_block_leave_kernel();
}

#define COPYING_HOOK(name)                                                                         \
    HOOK(void *, name, void *to, const void *from, size_t size)                                    \
    {                                                                                              \
        check(SITE, READ, from, size);                                                             \
        check(SITE, WRITE, to, size);                                                              \
        return memmove(to, from, size);                                                            \
    }
COPYING_HOOK(memcpy)
COPYING_HOOK(memmove)

HOOK(void *, memset, void *to, int byte, size_t size)
{
    check(SITE, WRITE, to, size);
    return memset(to, byte, size);
}

/* CUDA's mathematical functions that return a result through a pointer. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define MATH_HOOKS(T, f)                                                                           \
    HOOK(void, sincos##f, T x, T *sine, T *cosine)                                                 \
    {                                                                                              \
        check(SITE, WRITE, sine, sizeof *sine);                                                    \
        check(SITE, WRITE, cosine, sizeof *cosine);                                                \
        sincos##f(x, sine, cosine);                                                                \
    }                                                                                              \
    HOOK(T, frexp##f, T x, int *exponent)                                                          \
    {                                                                                              \
        check(SITE, WRITE, exponent, sizeof *exponent);                                            \
        return frexp##f(x, exponent);                                                              \
    }                                                                                              \
    HOOK(T, modf##f, T x, T *whole)                                                                \
    {                                                                                              \
        check(SITE, WRITE, whole, sizeof *whole);                                                  \
        return modf##f(x, whole);                                                                  \
    }                                                                                              \
    HOOK(T, remquo##f, T x, T y, int *quotient)                                                    \
    {                                                                                              \
        check(SITE, WRITE, quotient, sizeof *quotient);                                            \
        return remquo##f(x, y, quotient);                                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)
MATH_HOOKS(double, )
MATH_HOOKS(float, f)

/* As on a GPU, `new` gives NULL when memory runs out. */
#define HEAP_HOOKS(allocating, freeing)                                                            \
    HOOK(void *, allocating, size_t size)                                                          \
    {                                                                                              \
        return ps_heap_allocate(size);                                                             \
    }                                                                                              \
    FREEING_HOOK(freeing)
#define FREEING_HOOK(name)                                                                         \
    HOOK(void, name, void *memory)                                                                 \
    {                                                                                              \
        ps_heap_free(memory);                                                                      \
    }
HEAP_HOOKS(malloc, free)
HEAP_HOOKS(_Znwm, _ZdlPv)
HEAP_HOOKS(_Znam, _ZdaPv)
HEAP_HOOKS(_ZnwmRKSt9nothrow_t, _ZdlPvm)
FREEING_HOOK(_ZdaPvm)

/* The compiler makes this of a malloc() and a memset(). */
HOOK(void *, calloc, size_t count, size_t size)
{
    return __builtin_mul_overflow(count, size, &size) ? NULL : ps_heap_allocate(size);
}

/* The rest poll the stop flag. A loop around one of them spends nearly all its time outside the
 * kernel's own code, where the signal of stopping.h has no effect. */
HOOK(void, penstock_poll, void)
{
    poll_flag();
}

HOOK(int, clock_gettime, clockid_t clock, struct timespec *time)
{
    poll_flag();
    check(SITE, WRITE, time, sizeof *time);
    return clock_gettime(clock, time);
}

PS_PRINTF(1, 2) HOOK(int, printf, const char *format, ...)
{
    poll_flag();
    va_list args;
    va_start(args, format);
    int result = vprintf(format, args);
    va_end(args);
    return result;
}

HOOK(int, puts, const char *text)
{
    poll_flag();
    return puts(text);
}

HOOK(int, putchar, int letter)
{
    poll_flag();
    return putchar(letter);
}
