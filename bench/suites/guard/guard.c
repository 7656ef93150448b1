#include "suites/guard/guard.h"

#include "harness/figures.h"
#include "suites/guard/parts.h"

#include <math.h>

enum {
    MEAN_KERNEL,
    WORST_KERNEL,
    DIFFERING_KERNELS,
    HOST_TO_HOST,
    POISONED,
    FAILED_GOOD_BATCHES,
    STOP_DELAY,
    FIRST_COMPILE,
    FIGURE_COUNT
};

static struct figure figures[FIGURE_COUNT] = {
    {"guard", "kernel time, geometric mean", (double)NAN, "times unguarded", {AT_MOST, 1.10}},
    {"guard", "kernel time, worst", (double)NAN, "times unguarded", {AT_MOST, 1.5}},
    {"guard", "kernels whose bits differ", (double)NAN, "kernels", {AT_MOST, 0}},
    {"guard", "host to host from 1 MiB, worst", (double)NAN, "of unguarded", {AT_LEAST, 0.98}},
    {"guard",
     "64 KiB, one in 100 reading wildly",
     (double)NAN,
     "of the clean rate",
     {AT_LEAST, 0.9}},
    {"guard", "good batches that failed beside those", (double)NAN, "batches", {AT_MOST, 0}},
    {"guard", "stopping a kernel, the slower way", (double)NAN, "ms", {AT_MOST, 10}},
    {"guard", "first compile of saxpy", (double)NAN, "times unguarded", {AT_MOST, 1.3}}};

static struct kernel_time kernels[MAX_JOBS];
static size_t kernel_count;
static struct suite_list suites;

static double slowdown(const struct kernel_time *kernel)
{
    return kernel->microseconds[GUARDED] / kernel->microseconds[UNGUARDED];
}

static double mean_slowdown(void)
{
    double sum = 0;
    for (size_t i = 0; i < kernel_count; i++)
        sum += log(slowdown(&kernels[i]));
    return exp(sum / (double)kernel_count);
}

static double worst_slowdown(void)
{
    double worst = 0;
    for (size_t i = 0; i < kernel_count; i++)
        worst = fmax(worst, slowdown(&kernels[i]));
    return worst;
}

bool measure_guard(const struct guard_settings *settings)
{
    if (BENCH_HAS_NVRTC)
        figures[FIRST_COMPILE].value = measure_first_compile(settings, &suites);
    if (settings->only_compiles)
        return true;
    if (settings->is_small)
        (void)fputs("its kernels run small on the cpu device, and say nothing about a GPU\n",
                    stderr);

    kernel_count = measure_kernel_times(settings, kernels);
    size_t differing = 0;
    for (size_t i = 0; i < kernel_count; i++)
        differing += !kernels[i].has_same_bits;
    figures[MEAN_KERNEL].value = mean_slowdown();
    figures[WORST_KERNEL].value = worst_slowdown();
    figures[DIFFERING_KERNELS].value = (double)differing;

    struct stream_results streams = measure_streams(settings, &suites);
    figures[HOST_TO_HOST].value = streams.lowest_guarded_ratio;
    figures[POISONED].value = streams.poisoned_ratio;
    figures[FAILED_GOOD_BATCHES].value = (double)streams.failed_good_batches;
    figures[STOP_DELAY].value = measure_stopping(settings, &suites);
    return differing == 0 && streams.failed_good_batches == 0;
}

static void print_kernels(void)
{
    printf("\nKernel times with the data on the device: medians, and ratios to unguarded.\n");
    printf("    %-18s%14s%10s\n", "", "unguarded, us", "guarded");
    for (const struct kernel_time *each = kernels; each < kernels + kernel_count; each++)
        printf("    %-18s%14.1f%10.3f%s\n", each->name, each->microseconds[UNGUARDED],
               slowdown(each), each->has_same_bits ? "" : "  DIFFERENT BITS");
    printf("    %-32s%10.3f\n", "geometric mean", mean_slowdown());
    printf("    %-32s%10.3f\n", "worst", worst_slowdown());
}

static void print_guard(void)
{
    if (suites.count == 0)
        return;
    print_rates("The guard", &suites);
    if (kernel_count > 0)
        print_kernels();
    printf("\nThe guard's targets\n");
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        print_figure(&figures[i]);
}

static void write_kernel(const struct kernel_time *kernel, FILE *file)
{
    write_string("\n  {\"name\": ", kernel->name, file);
    (void)fprintf(file, ", \"unguarded_us\": %.2f, \"guarded\": %.4f, \"same_bits\": %s}",
                  kernel->microseconds[UNGUARDED], slowdown(kernel),
                  json_bool(kernel->has_same_bits));
}

static void write_guard(FILE *file)
{
    if (suites.count == 0)
        return;
    write_rates("guard_suites", &suites, file);
    (void)fputs(",\n \"guard_kernels\": [", file);
    for (size_t i = 0; i < kernel_count; i++) {
        (void)fputs(i > 0 ? "," : "", file);
        write_kernel(&kernels[i], file);
    }
    (void)fputs("],\n \"guard\": [", file);
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        write_figure(&figures[i], file);
        (void)fputc(i + 1 < FIGURE_COUNT ? ',' : ']', file);
    }
}

const struct report_section guard_section = {print_guard, write_guard};
