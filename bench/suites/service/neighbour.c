/* The part "neighbour": small batches, one at a time, beside another pipeline's long kernel of one
 * block. Both pipelines have default options. */
#include "harness/clock.h"
#include "harness/figures.h"
#include "suites/service/fixture.h"
#include "suites/service/parts.h"

enum {
    BATCH_BYTES = 4096,
    LONG_KERNEL_US = 500000,
    FIRST_PAUSE_MS = 20,
    PAUSE_MS = 2,
    TRIES = 100
};

static void on_long_done(const penstock_result *result, void *has_ended)
{
    check_result(result, NULL);
    *(bool *)has_ended = true;
}

static void on_small_done(const penstock_result *result, void *loop)
{
    check_result(result, NULL);
    uv_stop(loop);
}

/* Returns the milliseconds until the callback. */
static double run_small_batch(struct service_fixture *fixture, penstock_pipeline *pipeline)
{
    struct batches one = {take_range(&fixture->region, BATCH_BYTES), 1, BATCH_BYTES, BATCH_BYTES};
    penstock_binding bindings[SCRAMBLE_BINDINGS];
    penstock_batch batch = describe_batch(SCRAMBLE, &fixture->region, &one, 0, bindings);
    batch.on_done = on_small_done;
    batch.user = &fixture->loop;
    double start = clock_ms();
    check(penstock_submit(pipeline, &batch, NULL));
    uv_run(&fixture->loop, UV_RUN_DEFAULT);
    double time = clock_ms() - start;
    check_map(&one, 1);
    return time;
}

void measure_neighbour(const struct service_settings *settings)
{
    (void)settings;
    struct service_fixture *fixture = shared_fixture();
    penstock_pipeline_options defaults = {PENSTOCK_PIPELINE_INIT};
    penstock_pipeline *slow = make_pipeline(fixture, AFTER_WAIT, defaults);
    penstock_pipeline *quick = make_pipeline(fixture, SCRAMBLE, defaults);
    run_small_batch(fixture, quick);

    bool has_ended = false;
    struct batches one = {take_range(&fixture->region, BATCH_BYTES), 1, BATCH_BYTES, BATCH_BYTES};
    penstock_binding bindings[SCRAMBLE_BINDINGS];
    penstock_batch batch = describe_batch(AFTER_WAIT, &fixture->region, &one, 0, bindings);
    bindings[SCRAMBLE_BINDINGS - 1] = penstock_bind_uint(LONG_KERNEL_US);
    batch.on_done = on_long_done;
    batch.user = &has_ended;
    check(penstock_submit(slow, &batch, NULL));
    uv_sleep(FIRST_PAUSE_MS);

    struct sample times = {0};
    for (int i = 0; i < TRIES && !has_ended; i++) {
        add_value(&times, run_small_batch(fixture, quick));
        uv_sleep(PAUSE_MS);
    }
    stop_when_drained(fixture);
    uv_run(&fixture->loop, UV_RUN_DEFAULT);
    check_map(&one, 1);
    sort_sample(&times);
    add_figure(median(&times), "ms", NO_TARGET, "4 KiB beside a long kernel, median");
    add_figure(times.values[times.count - 1], "ms", (struct target){AT_MOST, 1},
               "4 KiB beside a long kernel, worst");
    penstock_pipeline_release(slow);
    penstock_pipeline_release(quick);
}
