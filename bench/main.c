/*
 * Runs the selected parts of the benchmark, and reports them. harness/ has the timing loop and the
 * reporter, and suites/ has a directory for each subject.
 *
 * This file is built twice. Without BENCH_ON_GPU, it leaves out the parts that need a GPU.
 */
#include "harness/failure.h"
#include "options.h"
#include "suites/cache/cache.h"
#include "suites/chain/chain.h"
#include "suites/cpu/cpu_device.h"
#include "suites/guard/guard.h"
#include "suites/operations/operations.h"
#include "suites/recovery/recovery.h"
#include "suites/service/service.h"
#include "suites/telemetry/telemetry.h"
#include "suites/throughput/throughput.h"

#include <stdlib.h>

/* Slow parts cap --repeats. */
enum {
    MAX_CACHE_AND_CPU_REPEATS = 15,
    MAX_BOTTLENECK_REPEATS = 11,
    MAX_GUARD_REPEATS = 11,
    MAX_SERVICE_REPEATS = 11,
    MAX_OPERATION_REPEATS = 7,
    MAX_CHAIN_REPEATS = 25
};

enum { REPEATS_WITHOUT_STANDBY = 5 };

static const struct report_section *const sections[] = {
#if BENCH_ON_GPU
    &throughput_section, &recovery_section,   &operations_section,
    &chain_section,
#endif
    &guard_section,      &statistics_section, &bottlenecks_section,
#if BENCH_ON_GPU
    &service_section,
#endif
    &cache_section,      &cpu_device_section, NULL};

static const struct bench_options *options;
static struct report report = {.sections = sections};

static unsigned repeats_up_to(unsigned max)
{
    return options->repeats < max ? options->repeats : max;
}

static void identify_device(void)
{
    penstock_runtime *runtime;
    penstock_options small = {PENSTOCK_OPTIONS_INIT, .device = BENCH_ON_GPU ? "cuda" : "cpu",
                              .pool_bytes = 1 << 20, .flags = PENSTOCK_NO_STANDBY};
    check(penstock_open(&small, &runtime));
    const penstock_device_info *device = penstock_device(runtime, 0);
    (void)snprintf(report.device, sizeof report.device, "%s", device->name);
    (void)snprintf(report.driver, sizeof report.driver, "%s", device->driver);
    check(penstock_close_wait(runtime, PENSTOCK_CLOSE_DRAIN));
}

/* Returns whether either part ran. */
static bool run_cache_and_cpu_parts(void)
{
    if (is_selected("cache")) {
        (void)fputs("measuring the cache\n", stderr);
        measure_cache(repeats_up_to(MAX_CACHE_AND_CPU_REPEATS));
    }
    if (is_selected("cpu")) {
        (void)fputs("measuring the cpu device\n", stderr);
        measure_cpu_device(repeats_up_to(MAX_CACHE_AND_CPU_REPEATS));
    }
    return is_selected("cache") || is_selected("cpu");
}

/* Returns whether any of these parts ran. Without a GPU, they run only if --only names them. */
static bool run_telemetry_parts(void)
{
    enum { SHRINK_FOR_CPU = 256 };
    bool records = is_selected("timelines") && options->trace_directory;
    if ((!BENCH_ON_GPU && !options->has_only) ||
        !(is_selected("statistics") || is_selected("verdicts") || records))
        return false;
    struct telemetry_settings settings = {"cuda", 1, options->repeats};
    if (!BENCH_ON_GPU) {
        (void)fputs("these parts run small on the cpu device, and say nothing about a GPU\n",
                    stderr);
        settings = (struct telemetry_settings){"cpu", SHRINK_FOR_CPU, options->repeats};
    }
    if (is_selected("statistics")) {
        (void)fputs("measuring statistics\n", stderr);
        measure_statistics(&settings);
    }
    if (is_selected("verdicts")) {
        (void)fputs("measuring verdicts\n", stderr);
        settings.repeats = repeats_up_to(MAX_BOTTLENECK_REPEATS);
        measure_bottlenecks(&settings);
    }
    if (records)
        record_timelines(options->trace_directory, &settings);
    return true;
}

/* Without a GPU, only the compile is measured unless --only names the part. */
static bool run_guard_part(void)
{
    if (!is_selected("guard"))
        return true;
    (void)fputs("measuring the guard\n", stderr);
    struct guard_settings settings = {BENCH_ON_GPU ? "cuda" : "cpu", .is_small = !BENCH_ON_GPU,
                                      .only_compiles = !BENCH_ON_GPU && !options->has_only,
                                      .is_quick = options->is_quick,
                                      .repeats = repeats_up_to(MAX_GUARD_REPEATS)};
    return measure_guard(&settings);
}

#if BENCH_ON_GPU

static bool run_service_parts(void)
{
    if (!is_any_service_part_selected())
        return true;
    bool succeeded = measure_service(&(struct service_settings){
        is_selected, repeats_up_to(MAX_SERVICE_REPEATS), !options->without_peers, options->is_quick,
        options->has_equal_lengths});
    (void)fflush(stdout);
    save_partial_report(&report);
    return succeeded;
}

static void run_operations_part(void)
{
    /* The quick form's arrays of 256 MiB are still several times the size of the L2 cache. */
    size_t side = options->is_quick ? 8192 : 16384;
    const struct peers *peers = load_peers();
    if (peers) {
        (void)fputs("measuring operations\n", stderr);
        measure_operations(peers, "cuda", side, repeats_up_to(MAX_OPERATION_REPEATS));
    } else if (!options->has_only) {
        (void)fputs("without nvcc and cuBLAS, operations are left out\n", stderr);
    } else {
        die("that part takes nvcc and cuBLAS, with which bench/run builds the peers");
    }
}

/* Returns false if a service part or the guard's failed. Any other failure ends the process. */
static bool run_parts(void)
{
    /* These fork, so they come before anything starts a thread or creates a context. */
    bool succeeded = run_service_parts();
    (void)run_cache_and_cpu_parts();
    (void)run_telemetry_parts();
    succeeded &= run_guard_part();
    /* Recovery comes before the parts that leave a context of this process on the GPU. */
    if (is_selected("recovery")) {
        (void)fputs("measuring recovery\n", stderr);
        measure_recovery(options->repeats, options->is_quick ? 1 : REPEATS_WITHOUT_STANDBY);
    }
    if (is_selected("operations"))
        run_operations_part();
    if (is_selected("chain")) {
        (void)fputs("measuring chains\n", stderr);
        measure_chains("cuda", 16 << 20, repeats_up_to(MAX_CHAIN_REPEATS));
    }
    if (is_selected("throughput"))
        measure_throughput(options->depths, options->repeats, options->is_quick);
    return succeeded;
}

#else

static bool run_parts(void)
{
    bool has_run = run_cache_and_cpu_parts();
    has_run |= run_telemetry_parts();
    if (!has_run && !is_selected("guard"))
        die("that part takes a working GPU, and a whole CUDA toolkit to link the baselines");
    if (!options->has_only)
        (void)fputs("the parts that need a GPU and a toolkit are left out\n", stderr);
    return run_guard_part();
}

#endif

int main(int argc, char **argv)
{
    run_cache_child_if_asked(argc, argv);
    options = parse_options(argc, argv);
    report.is_quick = options->is_quick;
    identify_device();
    if (options->json_path)
        open_json(&report, options->json_path);
    bool succeeded = run_parts();
    print_report(&report);
    save_report(&report);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
