/* The part "scaling": whether a batch costs more with ten times the batches, or ten times the
 * pipelines. The batches are small, so that PCIe does not hide the cost. */
#include "harness/figures.h"
#include "harness/tuning.h"
#include "suites/common/runtime.h"
#include "suites/service/feed.h"
#include "suites/service/parts.h"
#include "suites/service/usage.h"

/* A long run is a multiple of RUN_UNIT, so that each fraction of it below is a valid count. */
enum { BATCH_BYTES = 1024, RUN_UNIT = 800, LONGEST_RUN = 128 * RUN_UNIT, LONG_RUN_MS = 60 };

static struct bench_case make_load(const char *name, size_t batches, struct feed_plan plan)
{
    struct bench_case load =
        make_feed(name, &shared_fixture()->region, (struct job){SCRAMBLE, BATCH_BYTES}, plan);
    load.count = batches;
    return load;
}

static size_t batches_in_long_run(void)
{
    struct bench_case load = make_load("pacing", RUN_UNIT, (struct feed_plan){0});
    load.max_count = LONGEST_RUN;
    calibrate(&load, LONG_RUN_MS);
    free_feed(&load);
    return (load.count + RUN_UNIT - 1) / RUN_UNIT * RUN_UNIT;
}

static void measure_memory(size_t batches)
{
    struct bench_case load = make_load("memory", batches, (struct feed_plan){0});
    penstock_runtime *runtime = shared_fixture()->runtime;
    if (run_once(&load) > 0) {
        await_workers(runtime, true);
        double before = private_bytes(runtime);
        for (size_t i = 1; i < 10; i++)
            run_once(&load);
        double after = private_bytes(runtime);
        add_figure(before / MIB, "MiB", NO_TARGET, "private memory after 10 N batches");
        add_figure(after / MIB, "MiB", NO_TARGET, "private memory after 100 N batches");
        add_figure((after - before) / (9 * (double)batches), "bytes", (struct target){AT_MOST, 1},
                   "its growth for each batch");
    }
    free_feed(&load);
}

static void measure_costs(uint32_t n, unsigned repeats)
{
    const struct {
        const char *name;
        uint32_t batches;
        struct feed_plan plan;
        double max_growth; /* of the cost from the previous load, which is a tenth; or 0 */
    } loads[] = {
        {"N batches", n, {0}},
        {"10 N batches", 10 * n, {0}, 1.3},
        {"N / 5 open at once", 10 * n, {.queue_limit = n / 5}},
        {"2 N open at once", 10 * n, {.queue_limit = 2 * n}, 1.3},
        {"1 pipeline", 10 * n, {true, n / 20, 1}},
        {"10 pipelines", 10 * n, {true, n / 20, 10}, 1.3},
        {"100 pipelines", 10 * n, {true, n / 20, MAX_PIPELINES}, 1.2},
        {"10 pipelines, N open in all", 10 * n, {true, n / 10, 10}},
        {"100 pipelines, N open in all", 10 * n, {true, n / 100, MAX_PIPELINES}, 1.3},
    };
    struct bench_suite suite = {0};
    for (size_t i = 0; i < sizeof loads / sizeof *loads; i++)
        add_case(&suite, make_load(loads[i].name, loads[i].batches, loads[i].plan));
    run_suite(&suite, repeats);
    double last_cost = 0;
    for (size_t i = 0; i < suite.count; i++) {
        double cost = ratio_of(BATCH_BYTES, median(&suite.cases[i].results));
        add_figure(cost, "ns a batch", NO_TARGET, "%s", loads[i].name);
        if (loads[i].max_growth > 0)
            add_figure(ratio_of(cost, last_cost), "times",
                       (struct target){AT_MOST, loads[i].max_growth}, "%s, against a tenth",
                       loads[i].name);
        last_cost = cost;
        free_feed(&suite.cases[i]);
    }
}

void measure_scaling(const struct service_settings *settings)
{
    uint32_t n = (uint32_t)(batches_in_long_run() / 10);
    add_figure(n, "batches", NO_TARGET, "N");
    /* Memory is measured first, since a leak could hide in memory that longer queues have freed. */
    measure_memory(10 * (size_t)n);
    measure_costs(n, settings->repeats);
}
