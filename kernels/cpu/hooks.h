/*
 * The hooks of the cpu device's guard: functions of the worker that a guarded kernel calls. The
 * compile puts the prefix before each name in these lists, and lib/device/cpu/hooks.c defines the
 * results. The prefix keeps them apart from the C library, and from a sanitizer in the worker.
 */
#ifndef PENSTOCK_CPU_HOOKS_H
#define PENSTOCK_CPU_HOOKS_H

#define PENSTOCK_CPU_HOOK_PREFIX "penstock_cpu_hook_"

/* A call of one of these can fail, so it is a site. */
#define PENSTOCK_CPU_CHECKING_HOOKS                                                                \
    "__asan_load1_noabort __asan_load2_noabort __asan_load4_noabort __asan_load8_noabort "         \
    "__asan_load16_noabort __asan_loadN_noabort __asan_store1_noabort __asan_store2_noabort "      \
    "__asan_store4_noabort __asan_store8_noabort __asan_store16_noabort __asan_storeN_noabort "    \
    "memcpy memmove memset sincos sincosf frexp frexpf modf modff remquo remquof "                 \
    "__assert_fail penstock_fail_trap"

/* These are sites too, and need an address that is a multiple of the reported size. */
#define PENSTOCK_CPU_ALIGNING_HOOKS "__ubsan_handle_type_mismatch_v1_abort penstock_check_atomic"

/* The mangled names are those of new and delete. */
#define PENSTOCK_CPU_HEAP_HOOKS                                                                    \
    "malloc calloc free _Znwm _ZnwmRKSt9nothrow_t _Znam _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm"

#define PENSTOCK_CPU_OTHER_HOOKS                                                                   \
    "__asan_handle_no_return __asan_before_dynamic_init __asan_after_dynamic_init "                \
    "__ubsan_handle_missing_return "                                                               \
    "__ubsan_handle_alignment_assumption_abort penstock_poll clock_gettime printf puts putchar"

/* Unused bytes after each variable, so that an overrun does not land in the next one. */
enum { PENSTOCK_CPU_VARIABLE_GAP_BYTES = 1024 };

#endif
