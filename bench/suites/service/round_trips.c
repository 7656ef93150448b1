#include "suites/service/round_trips.h"

#include "harness/clock.h"
#include "suites/service/driver_fixture.h"
#include "suites/service/usage.h"

#include <string.h>

/* The first batches of a block wait for the GPU to switch to their context, so they do not count.
 */
enum { BLOCK_BATCHES = 512, PAUSED_BLOCK_BATCHES = 256, WARM_UP = 32 };

static struct {
    struct service_fixture *fixture;
    struct trip_plan plan;
    penstock_pipeline *pipeline;
    penstock_queue *queue;
    struct batches batches;
    penstock_batch prepared[BLOCK_BATCHES];
    penstock_binding bindings[BLOCK_BATCHES][SCRAMBLE_BINDINGS];
    size_t finished;
    uint64_t start;
    uint64_t nanoseconds[BLOCK_BATCHES];
} block;

static void begin_block(struct service_fixture *fixture, struct region *region,
                        struct trip_plan plan)
{
    size_t count = plan.pause_ms > 0 ? PAUSED_BLOCK_BATCHES : BLOCK_BATCHES;
    block.fixture = fixture;
    block.plan = plan;
    block.batches =
        (struct batches){take_range(region, count * TRIP_BYTES), count, TRIP_BYTES, TRIP_BYTES};
    block.finished = 0;
}

/* Each call of `advance` finishes at least one batch. */
static void run_block(void (*advance)(void), struct trip_results *results)
{
    double processor_start = processor_seconds_without_standby(block.fixture->runtime);
    double start_ms = clock_ms();
    while (block.finished < block.batches.count) {
        if (block.plan.pause_ms > 0)
            uv_sleep(block.plan.pause_ms);
        advance();
    }
    results->seconds += (clock_ms() - start_ms) / 1e3;
    results->processor_seconds +=
        processor_seconds_without_standby(block.fixture->runtime) - processor_start;
    check_map(&block.batches, 1);
    for (size_t i = WARM_UP; i < block.batches.count; i++)
        add_latency(&results->latencies, block.nanoseconds[i]);
}

static void advance_by_hand(void)
{
    CUstream stream = shared_driver_fixture()->resources->streams[0];
    struct baseline baseline = baseline_for(SCRAMBLE, 1);
    baseline.batches = block.batches;
    uint64_t start = uv_hrtime();
    queue_with_copies(&baseline, block.finished, 0);
    CHECK(cuStreamSynchronize(stream));
    block.nanoseconds[block.finished++] = uv_hrtime() - start;
}

void time_block_by_hand(struct service_fixture *fixture, unsigned pause_ms,
                        struct trip_results *results)
{
    begin_block(fixture, &shared_driver_fixture()->region,
                (struct trip_plan){SCRAMBLE, .pause_ms = pause_ms});
    run_block(advance_by_hand, results);
}

/* The clock starts with the input in place, as it does for the other ways. */
static void queue_next(void)
{
    penstock_entry *entry = NULL;
    check(penstock_queue_reserve(block.queue, TRIP_BYTES / ITEM_BYTES, NULL, &entry));
    memcpy(entry->data[IN_SLOT], block.batches.data.in + offset_of(&block.batches, block.finished),
           TRIP_BYTES);
    block.start = uv_hrtime();
    submit_reserved(block.queue, TRIP_BYTES, 1);
}

static void submit_next(void)
{
    if (block.plan.uses_queue) {
        queue_next();
        return;
    }
    const penstock_batch *batch = &block.prepared[block.finished];
    block.start = uv_hrtime();
    check(block.fixture->has_loop ? penstock_submit(block.pipeline, batch, NULL)
                                  : penstock_submit_wait(block.pipeline, batch));
}

static void continue_on_loop(void)
{
    if (!block.fixture->has_loop)
        return;
    if (block.finished < block.batches.count && block.plan.pause_ms == 0)
        submit_next();
    else
        uv_stop(&block.fixture->loop);
}

static void on_done(const penstock_result *result, void *user)
{
    block.nanoseconds[block.finished++] = uv_hrtime() - block.start;
    check_result(result, user);
    continue_on_loop();
}

static void on_entries_done(const penstock_result *result, const penstock_entry *const *entries,
                            size_t count, void *user)
{
    (void)count;
    block.nanoseconds[block.finished] = uv_hrtime() - block.start;
    check_result(result, user);
    memcpy(block.batches.data.out + offset_of(&block.batches, block.finished++),
           entries[0]->data[OUT_SLOT], entries[0]->sizes[OUT_SLOT]);
    continue_on_loop();
}

static void advance_through_penstock(void)
{
    size_t finished = block.finished;
    submit_next();
    if (block.fixture->has_loop)
        uv_run(&block.fixture->loop, UV_RUN_DEFAULT);
    while (block.plan.uses_queue && block.finished == finished)
        check(penstock_queue_dispatch(block.queue, -1));
}

static void run_block_through_queue(struct trip_results *results)
{
    uv_loop_t *loop = block.fixture->has_loop ? &block.fixture->loop : NULL;
    penstock_queue_options options = {PENSTOCK_QUEUE_INIT, .on_done = on_entries_done,
                                      .loop = loop};
    check(penstock_queue_create(block.pipeline, &options, &block.queue));
    run_block(advance_through_penstock, results);
    check(penstock_queue_close(block.queue, loop ? stop_loop : NULL, loop));
    if (loop)
        uv_run(loop, UV_RUN_DEFAULT);
}

void time_block(struct service_fixture *fixture, penstock_pipeline *pipeline, struct trip_plan plan,
                struct trip_results *results)
{
    begin_block(fixture, &fixture->region, plan);
    block.pipeline = pipeline;
    if (plan.uses_queue) {
        run_block_through_queue(results);
        return;
    }
    for (size_t i = 0; i < block.batches.count; i++) {
        block.prepared[i] = describe_batch(plan.kernel, &fixture->region, &block.batches,
                                           offset_of(&block.batches, i), block.bindings[i]);
        block.prepared[i].on_done = on_done;
    }
    run_block(advance_through_penstock, results);
}
