/* The part "priority": small batches at random moments, while large ones saturate PCIe. */
#include "harness/figures.h"
#include "harness/latencies.h"
#include "suites/service/fixture.h"
#include "suites/service/parts.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define BULK_BYTES (16 * MIB)

/* A pass queues all its bulk batches at once. From the end of batch STEADY_FROM to the end of batch
 * STEADY_UNTIL, PCIe is saturated, and more batches are queued than the device has been given. */
enum {
    BULK_BATCHES = REGION_BYTES / BULK_BYTES,
    STEADY_FROM = 3,
    STEADY_UNTIL = BULK_BATCHES - 9,
    SMALL_BYTES = 4096,
    MAX_SMALL = 256,
    LONGEST_GAP_NS = 1000000,
    URGENT_PASSES = 6 /* in each round, since a 99th percentile needs many batches */
};

struct timing {
    uint64_t start;
    uint64_t end;
};

struct scenario {
    const char *name;
    penstock_pipeline *pipeline; /* of the small batches; NULL if there are none */
    struct latencies latencies;
};

static struct {
    struct service_fixture *fixture;
    penstock_pipeline *bulk;
    struct region small_region;
    uint64_t bulk_ends[BULK_BATCHES];
    atomic_size_t bulk_finished;
    struct timing timings[MAX_SMALL];
    struct batches small;
} pass;

static void on_bulk_done(const penstock_result *result, void *user)
{
    pass.bulk_ends[pass.bulk_finished++] = uv_hrtime();
    check_result(result, user);
}

static void on_small_done(const penstock_result *result, void *user)
{
    ((struct timing *)user)->end = uv_hrtime();
    check_result(result, NULL);
}

static void submit_small(penstock_pipeline *pipeline)
{
    struct timing *timing = &pass.timings[pass.small.count];
    penstock_binding bindings[MAP_BINDINGS];
    penstock_batch batch = describe_batch(MAP, &pass.small_region, &pass.small,
                                          pass.small.count++ * SMALL_BYTES, bindings);
    batch.on_done = on_small_done;
    batch.user = timing;
    timing->start = uv_hrtime();
    check(penstock_submit(pipeline, &batch, NULL));
}

static void *submit_small_at_random(void *pipeline)
{
    static unsigned seed = 1;
    while (pipeline && pass.small.count < MAX_SMALL) {
        nanosleep(&(struct timespec){.tv_nsec = rand_r(&seed) % LONGEST_GAP_NS}, NULL);
        size_t finished = pass.bulk_finished;
        if (finished > STEADY_UNTIL)
            break;
        if (finished > STEADY_FROM)
            submit_small(pipeline);
    }
    stop_when_drained(pass.fixture);
    return NULL;
}

/* Returns the mean microseconds per bulk batch while PCIe was saturated. */
static double run_pass(const struct bench_case *self)
{
    struct scenario *scenario = self->state;
    struct batches bulk = {pass.fixture->region.data, BULK_BATCHES, BULK_BYTES, BULK_BYTES};
    pass.small = (struct batches){pass.small_region.data, 0, SMALL_BYTES, SMALL_BYTES};
    pass.bulk_finished = 0;
    for (size_t i = 0; i < BULK_BATCHES; i++) {
        penstock_binding bindings[MAP_BINDINGS];
        penstock_batch batch =
            describe_batch(MAP, &pass.fixture->region, &bulk, offset_of(&bulk, i), bindings);
        batch.on_done = on_bulk_done;
        check(penstock_submit(pass.bulk, &batch, NULL));
    }
    pthread_t thread;
    if (pthread_create(&thread, NULL, submit_small_at_random, scenario->pipeline) != 0)
        die("cannot start a thread");
    uv_run(&pass.fixture->loop, UV_RUN_DEFAULT);
    pthread_join(thread, NULL);

    check_map(&bulk, 1);
    check_map(&pass.small, 1);
    for (size_t i = 0; i < pass.small.count; i++)
        add_latency(&scenario->latencies, pass.timings[i].end - pass.timings[i].start);
    return (double)(pass.bulk_ends[STEADY_UNTIL] - pass.bulk_ends[STEADY_FROM]) / 1e3 /
           (STEADY_UNTIL - STEADY_FROM);
}

static struct bench_case *add_pass(struct bench_suite *suite, struct scenario *scenario)
{
    return add_case(suite,
                    (struct bench_case){scenario->name, .state = scenario, .measure = run_pass});
}

/* Returns the median over all passes of the scenario, which may have several in each round. */
static double bulk_batch_us(const struct bench_suite *suite, const struct scenario *scenario)
{
    struct sample pooled = {0};
    for (const struct bench_case *each = suite->cases; each < suite->cases + suite->count; each++)
        for (size_t i = 0; each->state == scenario && i < each->results.count; i++)
            add_value(&pooled, each->results.values[i]);
    sort_sample(&pooled);
    return median(&pooled);
}

static void add_figures(const struct bench_suite *suite, struct scenario *scenario, double alone_us,
                        struct target target)
{
    size_t count = scenario->latencies.count;
    struct percentiles taken = take_percentiles(&scenario->latencies);
    add_figure((double)count, "batches", NO_TARGET, "%s, timed", scenario->name);
    add_figure(ratio_of(taken.p50, alone_us), "bulk batch times", NO_TARGET, "%s, median",
               scenario->name);
    add_figure(ratio_of(taken.p99, alone_us), "bulk batch times", target, "%s, p99",
               scenario->name);
    add_figure(ratio_of(alone_us, bulk_batch_us(suite, scenario)), "times", NO_TARGET,
               "%s, the bulk's throughput against alone", scenario->name);
}

void measure_priority(const struct service_settings *settings)
{
    pass.fixture = shared_fixture();
    pass.small_region = make_pool_region(pass.fixture, MAX_SMALL * SMALL_BYTES);
    penstock_pipeline_options options = {PENSTOCK_PIPELINE_INIT};
    pass.bulk = make_pipeline(pass.fixture, MAP, options);
    struct scenario alone = {"bulk alone"};
    struct scenario normal = {"no priority", make_pipeline(pass.fixture, MAP, options)};
    options.priority = PENSTOCK_PRIORITY_URGENT;
    struct scenario urgent = {"urgent", make_pipeline(pass.fixture, MAP, options)};

    struct bench_suite suite = {.keeps_order = true};
    const struct bench_case *warm_up = add_pass(&suite, &alone);
    add_pass(&suite, &normal);
    for (size_t i = 0; i < URGENT_PASSES; i++)
        add_pass(&suite, &urgent);
    run_once(warm_up);
    run_rounds(&suite, settings->repeats);

    double alone_us = bulk_batch_us(&suite, &alone);
    add_figure(if_measured(alone_us), "us", NO_TARGET, "a bulk batch time");
    add_figure(ratio_of((double)BULK_BYTES / 1e3, alone_us), "GB/s", NO_TARGET, "bulk alone");
    add_figures(&suite, &urgent, alone_us, (struct target){AT_MOST, 3});
    add_figures(&suite, &normal, alone_us, NO_TARGET);

    penstock_pipeline_release(pass.bulk);
    penstock_pipeline_release(normal.pipeline);
    penstock_pipeline_release(urgent.pipeline);
    check(penstock_buffer_release(pass.small_region.buffers[0]));
    check(penstock_buffer_release(pass.small_region.buffers[1]));
}
