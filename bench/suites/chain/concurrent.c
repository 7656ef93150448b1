#include "suites/chain/fixture.h"

/* With a `batch_bytes` of 16 MiB, each kernel has only 16 blocks. It cannot fill the GPU, so it
 * takes as long as one thread's rounds. */
enum { KERNELS = 4, RANGES_IN_BATCH = 256, ROUNDS = 30000 };

struct concurrent_state {
    const struct chain_fixture *fixture;
    penstock_pipeline *pipeline;
    size_t range_bytes; /* for one kernel, each way */
};

static penstock_pipeline *create_pipeline(const struct chain_fixture *fixture, uint32_t flags)
{
    static const char *const args[KERNELS][4] = {{"in0", "out0", "count", "rounds"},
                                                 {"in1", "out1", "count", "rounds"},
                                                 {"in2", "out2", "count", "rounds"},
                                                 {"in3", "out3", "count", "rounds"}};
    penstock_slot slots[2 + 2 * KERNELS] = {{"count", PENSTOCK_SLOT_COUNT},
                                            {"rounds", PENSTOCK_SLOT_SCALAR}};
    penstock_shape shape = {.block = {BLOCK_THREADS}};
    penstock_launch launches[KERNELS];
    for (size_t i = 0; i < KERNELS; i++) {
        slots[2 + 2 * i] = (penstock_slot){args[i][0], PENSTOCK_SLOT_INPUT};
        slots[3 + 2 * i] = (penstock_slot){args[i][1], PENSTOCK_SLOT_OUTPUT};
        launches[i] = (penstock_launch){fixture->program, "scramble", args[i], 4, &shape};
    }
    penstock_pipeline_options options = {PENSTOCK_PIPELINE_INIT,        .slots = slots,
                                         .slot_count = 2 + 2 * KERNELS, .launches = launches,
                                         .launch_count = KERNELS,       .flags = flags};
    penstock_pipeline *pipeline;
    check(penstock_pipeline_create(fixture->runtime, &options, &pipeline));
    return pipeline;
}

static void run(const struct bench_case *self)
{
    const struct concurrent_state *state = self->state;
    size_t size = state->range_bytes;
    penstock_binding bindings[2 + 2 * KERNELS] = {penstock_bind_nothing(),
                                                  penstock_bind_uint(ROUNDS)};
    penstock_batch batch = {PENSTOCK_BATCH_INIT, .items = size / ITEM_BYTES, .bindings = bindings,
                            .binding_count = 2 + 2 * KERNELS, .on_done = check_result};
    for (size_t number = 0; number < RUN_BATCHES; number++) {
        for (size_t i = 0; i < KERNELS; i++) {
            size_t offset = (number * KERNELS + i) * size;
            bindings[2 + 2 * i] = penstock_bind_range(state->fixture->in, offset, size);
            bindings[3 + 2 * i] = penstock_bind_range(state->fixture->out, offset, size);
        }
        check(penstock_submit(state->pipeline, &batch, NULL));
        /* Batches that are outstanding together would fill the GPU without the flag. */
        check(penstock_drain_wait(state->fixture->runtime, state->pipeline, -1));
    }
}

static void check_run(const struct bench_case *self)
{
    const struct concurrent_state *state = self->state;
    struct workload work = {.total_bytes = state->range_bytes * KERNELS * RUN_BATCHES,
                            .rounds = ROUNDS};
    if (!check_and_poison(state->fixture->data, &work))
        die("wrong results with independent kernels");
}

void measure_concurrent(const struct chain_fixture *fixture, struct suite_list *list,
                        unsigned repeats)
{
    struct bench_suite *suite =
        add_suite(list, "four small independent kernels, a batch at a time", "batches/s");
    size_t range_bytes = fixture->batch_bytes / RANGES_IN_BATCH;
    struct concurrent_state in_order = {fixture, create_pipeline(fixture, 0), range_bytes};
    struct concurrent_state concurrent = {
        fixture, create_pipeline(fixture, PENSTOCK_PIPELINE_CONCURRENT), range_bytes};
    add_case(suite, (struct bench_case){"in order", NO_TARGET, &in_order, RUN_BATCHES, 1,
                                        .run = run, .after = check_run});
    add_case(suite, (struct bench_case){"CONCURRENT", NO_TARGET, &concurrent, RUN_BATCHES, 1,
                                        .run = run, .after = check_run});
    run_suite(suite, repeats);
}
