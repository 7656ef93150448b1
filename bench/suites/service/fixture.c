#include "suites/service/fixture.h"

#include "suites/common/runtime.h"

#include <stdio.h>

static struct service_fixture shared = {.has_loop = true};

struct region make_pool_region(struct service_fixture *fixture, size_t bytes)
{
    penstock_buffer *buffers[2];
    check(penstock_buffer_acquire_all(fixture->runtime, (uint64_t[]){bytes, bytes}, 2, buffers));
    struct region region = make_region(
        (struct host_data){penstock_buffer_data(buffers[0]), penstock_buffer_data(buffers[1])},
        bytes);
    region.buffers[0] = buffers[0];
    region.buffers[1] = buffers[1];
    return region;
}

void open_fixture(struct service_fixture *fixture, penstock_options options, size_t region_bytes)
{
    if (fixture->has_loop && uv_loop_init(&fixture->loop) != 0)
        die("cannot make a loop");
    options.loop = fixture->has_loop ? &fixture->loop : NULL;
    options.device = "cuda";
    check(penstock_open(&options, &fixture->runtime));
    fixture->region = make_pool_region(fixture, region_bytes);
}

void close_fixture(struct service_fixture *fixture)
{
    if (!fixture->has_loop) {
        check(penstock_close_wait(fixture->runtime, PENSTOCK_CLOSE_DRAIN));
        return;
    }
    check(penstock_close(fixture->runtime, PENSTOCK_CLOSE_DRAIN, NULL, NULL));
    uv_run(&fixture->loop, UV_RUN_DEFAULT);
    uv_loop_close(&fixture->loop);
}

static void compile_map(struct service_fixture *fixture, const penstock_compile_options *options)
{
    struct lcg step = fold_steps(1);
    char expression[64];
    (void)snprintf(expression, sizeof expression, "y = (x * %uU + %uU) | 1", step.multiplier,
                   step.increment);
    penstock_variable variables[] = {{"x", PENSTOCK_VARIABLE_INPUT, PENSTOCK_U32},
                                     {"y", PENSTOCK_VARIABLE_OUTPUT, PENSTOCK_U32}};
    penstock_map map = {PENSTOCK_MAP_INIT, .expression = expression, .variables = variables,
                        .variable_count = 2};
    check(penstock_compile_map(fixture->runtime, &map, options, &fixture->programs[MAP]));
}

static penstock_program *program_for(struct service_fixture *fixture, enum kernel kernel)
{
    if (fixture->programs[kernel])
        return fixture->programs[kernel];
    penstock_compile_options options = {PENSTOCK_COMPILE_INIT};
    if (fixture->has_loop) {
        options.on_done = stop_when_compiled;
        options.user = &fixture->loop;
    }
    if (kernel == MAP) {
        compile_map(fixture, &options);
    } else {
        options.source = source_of(kernel);
        check(penstock_compile(fixture->runtime, &options, &fixture->programs[kernel]));
    }
    if (fixture->has_loop)
        uv_run(&fixture->loop, UV_RUN_DEFAULT);
    else
        check(penstock_program_wait(fixture->programs[kernel], -1));
    return fixture->programs[kernel];
}

struct service_fixture *shared_fixture(void)
{
    /* The region leaves 256 MiB of the pool, which is the default size, for staging pageable
     * memory. */
    penstock_options options = {PENSTOCK_OPTIONS_INIT, .pool_bytes = 2 * REGION_BYTES + 256 * MIB};
    if (!shared.runtime) {
        open_fixture(&shared, options, REGION_BYTES);
        program_for(&shared, MAP);
        await_workers(shared.runtime, true);
    }
    return &shared;
}

void close_shared_fixture(void)
{
    if (shared.runtime)
        close_fixture(&shared);
}

penstock_pipeline *make_pipeline(struct service_fixture *fixture, enum kernel kernel,
                                 penstock_pipeline_options options)
{
    bool sums = kernel == BLOCK_SUM;
    penstock_slot slots[] = {{"in", PENSTOCK_SLOT_INPUT},
                             {"out", PENSTOCK_SLOT_OUTPUT, .item_group = sums ? BLOCK_THREADS : 0},
                             {"count", PENSTOCK_SLOT_COUNT},
                             {"rounds", PENSTOCK_SLOT_SCALAR},
                             {"state", PENSTOCK_SLOT_STATE, .data_size = STATE_BYTES}};
    static const size_t slot_counts[KERNEL_COUNT] = {
        [MAP] = 2,        [SCRAMBLE] = 4, [AFTER_WAIT] = 4,
        [WITH_STATE] = 5, [IN_PLACE] = 2, [BLOCK_SUM] = 3};
    if (kernel == IN_PLACE)
        slots[1].kind = PENSTOCK_SLOT_INOUT;
    penstock_shape shape = {.block = {BLOCK_THREADS}};
    penstock_launch launch = {program_for(fixture, kernel), name_of(kernel),
                              .shape = sums ? &shape : NULL};
    options.slots = kernel == IN_PLACE ? slots + 1 : slots;
    options.slot_count = slot_counts[kernel];
    options.launches = &launch;
    options.launch_count = 1;
    penstock_pipeline *pipeline = NULL;
    check(penstock_pipeline_create(fixture->runtime, &options, &pipeline));
    return pipeline;
}

void stop_loop(void *loop)
{
    uv_stop(loop);
}

void stop_when_drained(struct service_fixture *fixture)
{
    check(penstock_drain(fixture->runtime, NULL, stop_loop, &fixture->loop));
}

penstock_batch describe_batch(enum kernel kernel, const struct region *region,
                              const struct batches *batches, size_t offset,
                              penstock_binding *bindings)
{
    size_t bytes = length_at(batches, offset);
    size_t out_bytes = out_length_at(batches, offset);
    if (region->buffers[0]) {
        size_t at = (size_t)(batches->data.in - region->data.in) + offset;
        bindings[0] = penstock_bind_range(region->buffers[0], at, bytes);
        bindings[1] = penstock_bind_range(region->buffers[1], at, out_bytes);
    } else {
        bindings[0] = penstock_bind_const_memory(batches->data.in + offset, bytes);
        bindings[1] = penstock_bind_memory(batches->data.out + offset, out_bytes);
    }
    penstock_batch batch = {PENSTOCK_BATCH_INIT, .items = bytes / sizeof(uint32_t),
                            .bindings = bindings, .binding_count = MAP_BINDINGS};
    if (kernel == MAP || kernel == BLOCK_SUM)
        return batch;
    bindings[2] = penstock_bind_nothing();
    bindings[3] = penstock_bind_uint(1);
    batch.items = bytes / ITEM_BYTES;
    batch.bindings += kernel == IN_PLACE;
    batch.binding_count = kernel == IN_PLACE ? 1 : SCRAMBLE_BINDINGS;
    return batch;
}

void submit_reserved(penstock_queue *queue, size_t bytes, unsigned rounds)
{
    penstock_binding bindings[] = {penstock_bind_nothing(), penstock_bind_nothing(),
                                   penstock_bind_nothing(), penstock_bind_uint(rounds)};
    penstock_batch batch = {PENSTOCK_BATCH_INIT, .items = bytes / ITEM_BYTES, .bindings = bindings,
                            .binding_count = SCRAMBLE_BINDINGS};
    check(penstock_queue_submit(queue, &batch));
}
