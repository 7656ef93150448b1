/* The part "latency": one small batch at a time, from before its submission to the start of its
 * callback. */
#include "harness/figures.h"
#include "harness/latencies.h"
#include "suites/service/driver_fixture.h"
#include "suites/service/fixture.h"
#include "suites/service/parts.h"

/* The first batches of a block wait for the GPU to switch to their context, so they do not count.
 */
enum { BATCH_BYTES = 4096, BLOCK_BATCHES = 512, WARM_UP = 32, BLOCKS = 7 };

#define MODE_REGION_BYTES (16 * MIB)

static const struct mode {
    const char *name;
    penstock_waiting waiting;
    bool has_loop;
    struct target target; /* for the map */
} modes[] = {{"default, loop", PENSTOCK_WAIT_ADAPTIVE, true, {AT_MOST, 2}},
             {"default, submit_wait", PENSTOCK_WAIT_ADAPTIVE, false, {AT_MOST, 2}},
             {"spinning, loop", PENSTOCK_WAIT_SPIN, true, {AT_MOST, 1}},
             {"spinning, submit_wait", PENSTOCK_WAIT_SPIN, false, {AT_MOST, 1}},
             {"sleeping, loop", PENSTOCK_WAIT_SLEEP, true},
             {"sleeping, submit_wait", PENSTOCK_WAIT_SLEEP, false}};

/* The quick form measures only the default way of waiting, which comes first. */
enum { MODE_COUNT = sizeof modes / sizeof *modes, QUICK_MODE_COUNT = 2 };

struct mode_state {
    const struct mode *mode;
    struct latencies *by_hand;                /* shared by all modes */
    struct latencies latencies[SCRAMBLE + 1]; /* indexed by kernel */
};

struct block {
    struct service_fixture *fixture;
    penstock_pipeline *pipeline;
    struct batches batches;
    penstock_batch prepared[BLOCK_BATCHES];
    penstock_binding bindings[BLOCK_BATCHES][SCRAMBLE_BINDINGS];
    size_t finished;
    uint64_t start;
    uint64_t nanoseconds[BLOCK_BATCHES];
};

static struct block block;

static void begin_block(struct region *region)
{
    block.batches = (struct batches){take_range(region, BLOCK_BATCHES * BATCH_BYTES), BLOCK_BATCHES,
                                     BATCH_BYTES, BATCH_BYTES};
    block.finished = 0;
}

static void end_block(struct latencies *latencies)
{
    check_map(&block.batches, 1);
    for (size_t i = WARM_UP; i < BLOCK_BATCHES; i++)
        add_latency(latencies, block.nanoseconds[i]);
}

static void time_block_by_hand(struct latencies *latencies)
{
    struct driver_fixture *driver = shared_driver_fixture();
    struct baseline baseline = baseline_for(SCRAMBLE, 1);
    begin_block(&driver->region);
    baseline.batches = block.batches;
    for (size_t i = 0; i < BLOCK_BATCHES; i++) {
        uint64_t start = uv_hrtime();
        queue_with_copies(&baseline, i, 0);
        CHECK(cuStreamSynchronize(driver->resources->streams[0]));
        block.nanoseconds[i] = uv_hrtime() - start;
    }
    end_block(latencies);
}

static void submit_next(void)
{
    const penstock_batch *batch = &block.prepared[block.finished];
    block.start = uv_hrtime();
    check(block.fixture->has_loop ? penstock_submit(block.pipeline, batch, NULL)
                                  : penstock_submit_wait(block.pipeline, batch));
}

static void on_done(const penstock_result *result, void *user)
{
    block.nanoseconds[block.finished++] = uv_hrtime() - block.start;
    check_result(result, user);
    if (!block.fixture->has_loop)
        return;
    if (block.finished < BLOCK_BATCHES)
        submit_next();
    else
        uv_stop(&block.fixture->loop);
}

static void time_block(struct service_fixture *fixture, enum kernel kernel,
                       penstock_pipeline *pipeline, struct latencies *latencies)
{
    begin_block(&fixture->region);
    block.fixture = fixture;
    block.pipeline = pipeline;
    for (size_t i = 0; i < BLOCK_BATCHES; i++) {
        block.prepared[i] = describe_batch(kernel, &fixture->region, &block.batches,
                                           offset_of(&block.batches, i), block.bindings[i]);
        block.prepared[i].on_done = on_done;
    }
    while (block.finished < BLOCK_BATCHES) {
        submit_next();
        if (fixture->has_loop)
            uv_run(&fixture->loop, UV_RUN_DEFAULT);
    }
    end_block(latencies);
}

static void alternate(struct service_fixture *fixture, struct mode_state *state)
{
    penstock_pipeline_options options = {PENSTOCK_PIPELINE_INIT};
    penstock_pipeline *pipelines[] = {[MAP] = make_pipeline(fixture, MAP, options),
                                      [SCRAMBLE] = make_pipeline(fixture, SCRAMBLE, options)};
    for (size_t i = 0; i < BLOCKS; i++) {
        /* Once a spinning worker has had a batch, it could slow the baseline down. */
        if (i == 0 || state->mode->waiting != PENSTOCK_WAIT_SPIN)
            time_block_by_hand(state->by_hand);
        for (enum kernel kernel = MAP; kernel <= SCRAMBLE; kernel++)
            time_block(fixture, kernel, pipelines[kernel], &state->latencies[kernel]);
    }
    penstock_pipeline_release(pipelines[MAP]);
    penstock_pipeline_release(pipelines[SCRAMBLE]);
}

static void run_mode(const struct bench_case *self)
{
    struct mode_state *state = self->state;
    const struct mode *mode = state->mode;
    if (mode->has_loop && mode->waiting == PENSTOCK_WAIT_ADAPTIVE) {
        alternate(shared_fixture(), state);
        return;
    }
    /* A standby would still be starting while the clock runs. */
    struct service_fixture fixture = {.has_loop = mode->has_loop};
    open_fixture(&fixture,
                 (penstock_options){PENSTOCK_OPTIONS_INIT, .pool_bytes = 4 * MODE_REGION_BYTES,
                                    .flags = PENSTOCK_NO_STANDBY, .waiting = mode->waiting},
                 MODE_REGION_BYTES);
    alternate(&fixture, state);
    close_fixture(&fixture);
}

static double add_percentiles(struct latencies *latencies, const char *subject, const char *mode)
{
    struct percentiles taken = take_percentiles(latencies);
    add_figure(taken.p50, "us", NO_TARGET, "%s, %s, median", subject, mode);
    add_figure(taken.p99, "us", NO_TARGET, "%s, %s, p99", subject, mode);
    return taken.p50;
}

void measure_latency(const struct service_settings *settings)
{
    size_t mode_count = settings->is_quick ? QUICK_MODE_COUNT : MODE_COUNT;
    struct latencies by_hand = {0};
    struct mode_state states[MODE_COUNT];
    shared_driver_fixture();
    for (size_t i = 0; i < mode_count; i++) {
        states[i] = (struct mode_state){&modes[i], &by_hand};
        run_once(&(struct bench_case){modes[i].name, .state = &states[i], .run = run_mode,
                                      .batch_bytes = BATCH_BYTES});
    }
    double baseline = add_percentiles(&by_hand, "by hand", "copy, launch, copy, synchronize");
    for (size_t i = 0; i < mode_count; i++) {
        double p50 = add_percentiles(&states[i].latencies[MAP], "map", modes[i].name);
        add_figure(ratio_of(p50, baseline), "times", modes[i].target, "map, %s, against by hand",
                   modes[i].name);
    }
    for (size_t i = 0; i < mode_count; i++)
        add_percentiles(&states[i].latencies[SCRAMBLE], "own kernel", modes[i].name);
}
