/* With PENSTOCK_WAIT_SPIN, a single small batch goes to a graph that is waiting on the device. */
#include "support/probes.h"
#include "support/processes.h"
#include "support/spinning.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { ITEMS = 1024, ROUNDS = 40 };

static struct rig rig;
static struct prelaunch_counts *counts;

/* A flight that is timed for the statistics is launched in the usual way. */
static penstock_options spinning(const char *orders)
{
    penstock_options options = {.flags = PENSTOCK_NO_STATISTICS | PENSTOCK_NO_STANDBY};
    counts = watch_prelaunches(&options, orders);
    return options;
}

static void close_rig(void)
{
    rig_close(&rig);
    check_prelaunches(counts);
}

/* A busy machine can hold up the test until the graph has been parked. So a test repeats its step
 * until that has needed no launch so many times. */
static void repeat_until_served(void (*step)(void), unsigned times)
{
    unsigned served = 0;
    for (uint64_t give_up = milliseconds_now() + 60000; served < times;) {
        unsigned before = counts->launched;
        step();
        served += counts->launched == before;
        check_in_time(give_up, "a waiting graph serves the batches", __FILE__, __LINE__);
    }
}

static void run_probe(void)
{
    assert_probe_works(&rig, ITEMS);
}

static void warm_up(void)
{
    repeat_until_served(run_probe, 1);
}

static void run_probe_of_any_length(void)
{
    static unsigned round;
    assert_probe_works(&rig, 1 + ++round * 2749 % 9000);
}

TEST(batches_of_varying_lengths_need_no_launch)
{
    rig_open_for_probes(&rig, spinning(""));
    unsigned times = device_is("cpu") ? ROUNDS : 5000;
    repeat_until_served(run_probe_of_any_length, times);
    assert_ok(rig_plan_in_out_probes(&rig, (penstock_pipeline_options){0}));
    repeat_until_served(run_probe_of_any_length, times);
    assert_ok(
        rig_plan_probes(&rig, (penstock_pipeline_options){.priority = PENSTOCK_PRIORITY_URGENT}));
    assert_ok(rig_queue_probes(&rig, (penstock_queue_options){0}));
    repeat_until_served(run_probe_of_any_length, times);
    close_rig();
}

static struct {
    penstock_buffer *x;
    penstock_buffer *y;
    unsigned round;
    unsigned total;
} same;

/* Returns the items of the next batch. Its buffers are those of the last, which a cache may hold.
 */
static unsigned refill(void)
{
    unsigned items = ITEMS - ++same.round * 37 % 300;
    unsigned *x = penstock_buffer_data(same.x);
    for (unsigned i = 0; i < items; i++)
        x[i] = same.round * ITEMS + i;
    return items;
}

static void take_buffers(void)
{
    same.x = rig_buffer(&rig, NULL, ITEMS * sizeof(unsigned));
    same.y = rig_buffer(&rig, NULL, ITEMS * sizeof(unsigned));
    same.total = 0;
}

static void run_and_expect(unsigned items, unsigned factor, unsigned term)
{
    assert_ok(rig_run(&rig, (penstock_batch){.items = items,
                                             BINDINGS(penstock_bind_buffer(same.x),
                                                      penstock_bind_buffer(same.y))}));
    const unsigned *x = penstock_buffer_data(same.x);
    const unsigned *y = penstock_buffer_data(same.y);
    for (unsigned i = 0; i < items; i++)
        assert_int_equal(y[i], factor * x[i] + term);
}

static void run_map(void)
{
    run_and_expect(refill(), 3, 0);
}

TEST(a_zero_copy_map_sees_the_new_contents_of_its_buffer)
{
    rig_open(&rig, spinning(""), NULL);
    penstock_variable variables[] = {{"x", PENSTOCK_VARIABLE_INPUT, PENSTOCK_U32},
                                     {"y", PENSTOCK_VARIABLE_OUTPUT, PENSTOCK_U32}};
    penstock_map map = {PENSTOCK_MAP_INIT, .expression = "y = 3 * x", .variables = variables,
                        .variable_count = LENGTH(variables)};
    assert_ok(penstock_compile_map(rig.runtime, &map, NULL, &rig.program));
    rig_await_program(&rig);
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){
                                 SLOTS({"x", PENSTOCK_SLOT_INPUT}, {"y", PENSTOCK_SLOT_OUTPUT})}));
    take_buffers();
    repeat_until_served(run_map, device_is("cpu") ? ROUNDS : 5000);
    close_rig();
}

static void run_chain(void)
{
    unsigned items = refill();
    same.total += items;
    run_and_expect(items, 1, same.total);
}

/* A parked graph runs its kernels too, and must not add to the state. */
TEST(a_chain_with_state_runs_once_for_each_batch)
{
    rig_open(&rig, spinning(""),
             "__global__ void count(unsigned *total, unsigned n) {\n"
             "    if (blockIdx.x * blockDim.x + threadIdx.x < n) atomicAdd(total, 1);\n"
             "}\n"
             "__global__ void add(const unsigned *x, unsigned *y, const unsigned *total,\n"
             "                    unsigned n) {\n"
             "    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"
             "    if (i < n) y[i] += x[i] + *total;\n"
             "}\n");
    assert_ok(
        rig_plan(&rig, (penstock_pipeline_options){
                           SLOTS({"x", PENSTOCK_SLOT_INPUT}, {"y", PENSTOCK_SLOT_OUTPUT},
                                 {"total", PENSTOCK_SLOT_STATE, .data_size = sizeof(unsigned)},
                                 {"n", PENSTOCK_SLOT_COUNT}),
                           LAUNCHES({rig.program, "count", ARGS("total", "n")},
                                    {rig.program, "add", ARGS("x", "y", "total", "n")})}));
    take_buffers();
    repeat_until_served(run_chain, ROUNDS);
    WAIT_UNTIL(!counts->is_waiting);
    repeat_until_served(run_chain, 1);
    rig_replace_worker(&rig, " ");
    run_chain();
    close_rig();
}

static unsigned term;
static penstock_shape shape;

static void run_with_settings(void)
{
    unsigned items = refill();
    assert_ok(rig_run(
        &rig, (penstock_batch){.items = items,
                               .shapes = &shape,
                               .shape_count = 1,
                               BINDINGS(penstock_bind_buffer(same.x), penstock_bind_buffer(same.y),
                                        penstock_bind_nothing(), penstock_bind_uint(term),
                                        penstock_bind_uint(shape.shared_bytes))}));
    const unsigned *x = penstock_buffer_data(same.x);
    const unsigned *y = penstock_buffer_data(same.y);
    for (unsigned i = 0; i < items; i++)
        assert_int_equal(y[i], x[i] + term + shape.block[0]);
}

TEST(a_batch_gets_its_own_variables_block_and_shared_memory)
{
    rig_open(&rig, spinning(""),
             "__constant__ unsigned term;\n"
             "__global__ void k(const unsigned *x, unsigned *y, unsigned n, unsigned bytes) {\n"
             "    extern __shared__ char staged[];\n"
             "    if (threadIdx.x == 0) staged[bytes - 1] = 1;\n"
             "    __syncthreads();\n"
             "    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"
             "    if (i < n) y[i] = x[i] + term * staged[bytes - 1] + blockDim.x;\n"
             "}\n");
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){
                                 SLOTS({"x", PENSTOCK_SLOT_INPUT}, {"y", PENSTOCK_SLOT_OUTPUT},
                                       {"n", PENSTOCK_SLOT_COUNT},
                                       {"term", PENSTOCK_SLOT_SCALAR, .variable = "term"},
                                       {"bytes", PENSTOCK_SLOT_SCALAR}),
                                 LAUNCHES({rig.program, ARGS("x", "y", "n", "bytes")})}));
    take_buffers();
    shape = (penstock_shape){.block = {128}, .shared_bytes = 16};
    for (int change = 0; change < 4; change++) {
        term = change > 0 ? 7 : 5;
        shape.block[0] = change > 1 ? 256 : 128;
        shape.shared_bytes = change > 2 ? 32768 : 16;
        unsigned before = counts->launched;
        run_with_settings();
        assert_int_not_equal(counts->launched, before);
        repeat_until_served(run_with_settings, 3);
    }
    close_rig();
}

/* The first has more descriptors than there are blocks to receive them, the second has more
 * arguments than a message holds, and the third cannot take its arguments from a table. */
TEST(a_batch_that_fits_no_message_is_launched)
{
    static const char *const sources[] = {
        "__global__ void k(unsigned *y, char *s) { *y = 7 + s[599999]; }",
        "struct Big { char c[4000]; };\n"
        "__global__ void k(unsigned *y, Big big) { *y = 7 + big.c[3999]; }",
        "__global__ void k(unsigned *y, char *s) {\n"
        "#ifdef PENSTOCK_CPU\n"
        "    char *volatile block = (char *)malloc(1);\n"
        "    free(block);\n"
        "#else\n"
        "    asm volatile(\"{ .reg .u64 id; mov.u64 id, %%gridid; }\" :: \"r\"(0));\n"
        "#endif\n"
        "    *y = 7 + *s;\n"
        "}\n"};
    static const char zeros[4000];
    for (size_t i = 0; i < LENGTH(sources); i++) {
        rig_open(&rig, spinning(""), sources[i]);
        penstock_slot second =
            i == 1 ? (penstock_slot){"s", PENSTOCK_SLOT_SCALAR}
                   : (penstock_slot){"s", PENSTOCK_SLOT_SCRATCH, .per_batch = i == 0 ? 600000 : 1};
        assert_ok(rig_plan(
            &rig, (penstock_pipeline_options){SLOTS({"y", PENSTOCK_SLOT_OUTPUT}, second)}));
        for (int round = 0; round < 3; round++) {
            penstock_buffer *y = rig_buffer(&rig, NULL, sizeof(unsigned));
            assert_ok(rig_run(
                &rig, (penstock_batch){.items = 1,
                                       BINDINGS(penstock_bind_buffer(y),
                                                i == 1 ? penstock_bind_bytes(zeros, sizeof zeros)
                                                       : penstock_bind_nothing())}));
            assert_int_equal(*(unsigned *)penstock_buffer_data(y), 7);
        }
        assert_int_equal(counts->prelaunched, 0);
        close_rig();
    }
}

static enum deed deed;
static int expected_status;

static void run_failing_probe(void)
{
    warm_up();
    counts->launched = 0;
    struct probe probe;
    probe_start(&probe, &rig, ITEMS, deed);
    rig_drain(&rig);
    assert_failed(&probe, expected_status, "probe");
    probe_release(&probe);
}

TEST(violations_and_time_limits_cost_no_worker)
{
    rig_open_for_probes(&rig, spinning(""));
    assert_ok(rig_plan_probes(
        &rig, (penstock_pipeline_options){.fault_limit = PENSTOCK_OFF, .timeout_ms = 500}));
    static const enum deed deeds[] = {WRITE_BAD_ADDRESS, TRAP, HANG};
    for (size_t i = 0; i < LENGTH(deeds); i++) {
        deed = deeds[i];
        expected_status = deed == HANG ? PENSTOCK_ETIMEDOUT : PENSTOCK_EFAULT;
        REPEAT_UNTIL((run_failing_probe(), counts->launched == 0), (void)0);
    }
    warm_up();
    assert_int_equal(rig_health(&rig).workers_lost, 0);
    close_rig();
}

TEST(the_graph_leaves_when_no_batch_comes)
{
    rig_open_for_probes(&rig, spinning(""));
    REPEAT_UNTIL(counts->is_waiting, run_probe());
    WAIT_UNTIL(!counts->is_waiting);
    warm_up();
    close_rig();
}

TEST(the_graph_is_parked_for_loads_frees_and_other_batches)
{
    rig_open_for_probes(&rig, spinning(""));
    penstock_pipeline *first = rig.pipeline;
    penstock_program *program = rig.program;
    warm_up();
    assert_probe_works(&rig, 400000);
    warm_up();
    assert_probe_works(&rig, 3000000);
    /* This one needs no new memory, and cannot be in a group. */
    struct probe large;
    assert_ok(probe_prepare(&large, &rig, 400000, COMPUTE));
    warm_up();
    assert_ok(probe_submit_wait(&large));
    assert_true(large.right);

    struct probe probes[8];
    for (size_t i = 0; i < LENGTH(probes); i++)
        assert_ok(probe_prepare(&probes[i], &rig, ITEMS, COMPUTE));
    warm_up();
    for (size_t i = 0; i < LENGTH(probes); i++)
        assert_ok(probe_submit(&probes[i]));
    rig_drain(&rig);
    assert_right_and_in_order(probes, LENGTH(probes));

    rig_compile(&rig, "__global__ void k(int *y) { *y = 1; }");
    warm_up();
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){SLOTS({"y", PENSTOCK_SLOT_OUTPUT})}));
    penstock_pipeline *second = rig.pipeline;
    rig.pipeline = first;
    warm_up();
    penstock_pipeline_release(second);
    penstock_program_release(rig.program);
    warm_up();
    penstock_pipeline_release(first);
    rig.program = program;
    assert_ok(rig_plan_in_out_probes(&rig, (penstock_pipeline_options){0}));
    warm_up();
    close_rig();
}

TEST(pipelines_that_alternate_waste_few_graphs)
{
    rig_open_for_probes(&rig, spinning(""));
    penstock_pipeline *pipelines[2] = {rig.pipeline};
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){0}));
    pipelines[1] = rig.pipeline;
    for (unsigned i = 0; i < 200; i++) {
        rig.pipeline = pipelines[i % 2];
        run_probe();
    }
    assert_in_range(counts->prelaunched, 1, 20);
    warm_up();
    close_rig();
}

/* An urgent pipeline has another stream. */
TEST(graphs_keep_their_order_across_priorities)
{
    rig_open_for_probes(&rig, spinning(""));
    penstock_pipeline *pipelines[2] = {rig.pipeline};
    assert_ok(
        rig_plan_probes(&rig, (penstock_pipeline_options){.priority = PENSTOCK_PRIORITY_URGENT}));
    pipelines[1] = rig.pipeline;
    for (unsigned i = 0; i < (device_is("cpu") ? ROUNDS : 2000); i++) {
        rig.pipeline = pipelines[i % 2];
        warm_up();
    }
    assert_int_equal(rig_health(&rig).workers_lost, 0);
    close_rig();
}

/* rig_hold_worker() would send a health probe, for which the graph is parked. */
static bool stop_while_waiting(pid_t worker)
{
    warm_up();
    kill(worker, SIGSTOP);
    WAIT_UNTIL(is_stopped(worker));
    return counts->is_waiting;
}

TEST(a_graph_that_has_timed_out_gets_no_batch)
{
    penstock_options options = spinning("");
    options.stall_timeout_ms = PENSTOCK_OFF;
    rig_open_for_probes(&rig, options);
    pid_t worker = rig_worker(&rig);
    REPEAT_UNTIL(stop_while_waiting(worker), release_worker(worker));
    struct probe probe;
    probe_start(&probe, &rig, ITEMS, COMPUTE);
    sleep_milliseconds(1200);
    release_worker(worker);
    rig_drain(&rig);
    assert_right_and_in_order(&probe, 1);
    warm_up();
    assert_int_equal(rig_health(&rig).workers_lost, 0);
    close_rig();
}

TEST(launches_that_block_end_the_prelaunching)
{
    penstock_options options = spinning("");
    counts->launches_block = device_is("cpu");
    set_variable("CUDA_LAUNCH_BLOCKING", "1");
    rig_open_for_probes(&rig, options);
    for (int i = 0; i < ROUNDS; i++)
        run_probe();
    assert_true(counts->prelaunched == 1 || !device_is("cpu"));
    assert_int_equal(rig_health(&rig).workers_lost, 0);
    close_rig();
}

TEST(what_a_served_batch_prints_is_logged)
{
    rig_open(&rig, spinning(""),
             "__global__ void k(const unsigned *x, unsigned *y, unsigned n) {\n"
             "    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"
             "    if (i < n) y[i] = 3 * x[i];\n"
             "    if (i == 0) printf(\"%u\\n\", *x / 1024);\n"
             "}\n");
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){SLOTS({"x", PENSTOCK_SLOT_INPUT},
                                                               {"y", PENSTOCK_SLOT_OUTPUT},
                                                               {"n", PENSTOCK_SLOT_COUNT})}));
    take_buffers();
    repeat_until_served(run_map, 3);
    char line[16];
    (void)snprintf(line, sizeof line, "\n%u\n", same.round);
    RUN_UNTIL(&rig, strstr(rig.log, line));
    close_rig();
}

TEST(no_graph_waits_by_default_under_mps_or_for_an_unguarded_kernel)
{
    for (int i = 0; i < 3; i++) {
        penstock_options options = spinning(i == 1 ? "TEST_MPS=1" : "");
        options.waiting = i == 0 ? PENSTOCK_WAIT_ADAPTIVE : PENSTOCK_WAIT_SPIN;
        (i == 2 ? rig_open_for_group_faults : rig_open_for_groups)(&rig, options);
        assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){0}));
        for (int round = 0; round < 5; round++)
            run_probe();
        assert_int_equal(counts->prelaunched, 0);
        close_rig();
    }
}
