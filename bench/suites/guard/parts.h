/* The measurements of the guard's benchmark. guard.c holds them to their targets. */
#ifndef BENCH_SUITES_GUARD_PARTS_H
#define BENCH_SUITES_GUARD_PARTS_H

#include "suites/guard/guard.h"
#include "suites/guard/jobs.h"

/* A way to compile a kernel. Each is compared with the first. */
enum variant { UNGUARDED, GUARDED, VARIANT_COUNT };

static inline uint64_t flags_of(enum variant variant)
{
    return variant == UNGUARDED ? PENSTOCK_COMPILE_UNGUARDED : 0;
}

struct kernel_time {
    const char *name;
    double microseconds[VARIANT_COUNT]; /* medians, for one launch */
    bool has_same_bits;
};

/* Returns the number of kernels. */
size_t measure_kernel_times(const struct guard_settings *settings,
                            struct kernel_time times[MAX_JOBS]);

struct stream_results {
    double lowest_guarded_ratio; /* of all the batch sizes */
    double poisoned_ratio;
    size_t failed_good_batches;
};

/* These add their suites to `list`. */
struct stream_results measure_streams(const struct guard_settings *settings,
                                      struct suite_list *list);
double measure_stopping(const struct guard_settings *settings, struct suite_list *list);
double measure_first_compile(const struct guard_settings *settings, struct suite_list *list);

#endif
