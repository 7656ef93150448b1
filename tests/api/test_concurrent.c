/* Tests that concurrent launches keep the order that their slots require, and that blame stays
 * exact. */
#include "support/rig.h"

#include <stdio.h>

static struct rig rig;

static const char source[] = TIMER_SOURCE
    "#define I (blockIdx.x * blockDim.x + threadIdx.x)\n"
    "__global__ void mix(const int *a, const int *b, int *y, int n) { if (I < n) y[I] = 3 * a[I] + "
    "b[I]; }\n"
    "__global__ void calm(int *y) { wait_for(20000000); *y = 1; }\n"
    "__global__ void wild(int *y, int deed) {\n"
    "    if (deed == 1) __trap();\n"
    "    if (deed == 2) wait_for(10000000000);\n"
    "    *y = 2;\n"
    "}\n"
    "__device__ int arrived;\n"
    "__global__ void meet(int *met) {\n"
    "    int pair_end = (atomicAdd(&arrived, 1) | 1) + 1;\n"
    "    for (int i = 0; i < 1000 && atomicAdd(&arrived, 0) < pair_end; i++) wait_for(1000000);\n"
    "    *met = atomicAdd(&arrived, 0) >= pair_end;\n"
    "}\n"
    "__device__ int inside;\n"
    "__global__ void shy(int *y) {\n"
    "    if (atomicAdd(&inside, 1) > 0) __trap();\n"
    "    wait_for(200000000);\n"
    "    *y = atomicSub(&inside, 1);\n"
    "}\n";

static struct {
    uint32_t attempts;
    char kernel[32];
} latest;

static void keep_result(const penstock_result *result, void *user)
{
    (void)user;
    latest.attempts = result->attempts;
    (void)snprintf(latest.kernel, sizeof latest.kernel, "%s", result->kernel);
}

#define MIX(a, b, y)                                                                               \
    {                                                                                              \
        rig.program, "mix", ARGS(a, b, y, "n")                                                     \
    }
#define SCRATCH(name)                                                                              \
    {                                                                                              \
        name, PENSTOCK_SLOT_SCRATCH                                                                \
    }

static size_t count_wrong_in_diamond(void)
{
    enum { ITEMS = 700 };
    rig_open(&rig,
             (penstock_options){.worker_path = TEST_WORKER_PATH, .flags = PENSTOCK_NO_STANDBY},
             source);
    /* The pipeline has more branches than there are streams, a write after a read, and a write
     * after a write. */
    assert_ok(rig_plan(
        &rig,
        (penstock_pipeline_options){
            .flags = PENSTOCK_PIPELINE_CONCURRENT,
            SLOTS({"x", PENSTOCK_SLOT_INPUT}, {"y", PENSTOCK_SLOT_OUTPUT},
                  {"n", PENSTOCK_SLOT_COUNT}, SCRATCH("a"), SCRATCH("b"), SCRATCH("c"),
                  SCRATCH("d"), SCRATCH("e"), SCRATCH("f"), SCRATCH("g")),
            LAUNCHES(MIX("x", "x", "a"), MIX("a", "x", "b"), MIX("x", "a", "c"), MIX("a", "a", "d"),
                     MIX("a", "x", "e"), MIX("x", "a", "f"), MIX("x", "x", "e"), MIX("b", "c", "g"),
                     MIX("d", "e", "b"), MIX("x", "f", "a"), MIX("g", "b", "c"), MIX("c", "a", "y"),
                     MIX("x", "x", "a"))}));
    size_t wrong = 0;
    for (int round = 1; round <= 12; round++) {
        penstock_buffer *x = rig_buffer(&rig, NULL, ITEMS * sizeof(int));
        penstock_buffer *y = rig_buffer(&rig, NULL, ITEMS * sizeof(int));
        for (int i = 0; i < ITEMS; i++)
            ((int *)penstock_buffer_data(x))[i] = round + i;
        assert_ok(rig_run(
            &rig, (penstock_batch){.items = ITEMS,
                                   BINDINGS(penstock_bind_buffer(x), penstock_bind_buffer(y))}));
        /* a = 4, b = 13, c = 7, d = 16, f = 7, e = 4, g = 46, b = 52, a = 10, c = 190 */
        for (int i = 0; i < ITEMS; i++)
            wrong += ((int *)penstock_buffer_data(y))[i] != 580 * (round + i);
    }
    rig_close(&rig);
    return wrong;
}

TEST(results_are_right_in_any_order_that_the_events_allow)
{
    for (unsigned seed = 0; seed <= 3; seed++) {
        give_orders(seed > 0 ? "TEST_SEED=%u" : " ", seed);
        assert_int_equal(count_wrong_in_diamond(), 0);
    }
}

TEST(the_reordering_exposes_a_branch_that_does_not_wait)
{
    /* The worker opens three streams and one for each of six frames, before any branch's. */
    give_orders("TEST_SEED=1 TEST_STREAM_WITHOUT_WAITS=10");
    assert_true(count_wrong_in_diamond() > 0);
}

static const penstock_shape one_thread = {.block = {1}};

static int *run_pair(penstock_pipeline_options plan, const char *first, const char *second,
                     int deed, int *status)
{
    penstock_slot slots[] = {
        {"a", PENSTOCK_SLOT_OUTPUT}, {"b", PENSTOCK_SLOT_OUTPUT}, {"deed", PENSTOCK_SLOT_SCALAR}};
    penstock_launch launches[] = {{rig.program, first, ARGS("a"), &one_thread},
                                  {rig.program, second, ARGS("b", "deed"), &one_thread}};
    bool has_deed = deed >= 0;
    launches[1].arg_count = 1 + has_deed;
    plan.slots = slots;
    plan.slot_count = 2 + has_deed;
    plan.launches = launches;
    plan.launch_count = 2;
    assert_ok(rig_plan(&rig, plan));
    penstock_buffer *both = rig_buffer(&rig, NULL, 8);
    penstock_binding bindings[] = {penstock_bind_range(both, 0, 4), penstock_bind_range(both, 4, 4),
                                   penstock_bind_int(deed)};
    *status = rig_run(&rig, (penstock_batch){.items = 1,
                                             .bindings = bindings,
                                             .binding_count = plan.slot_count,
                                             .on_done = keep_result});
    return penstock_buffer_data(both);
}

TEST(independent_launches_overlap_only_if_the_pipeline_asks_for_that)
{
    rig_open(&rig, (penstock_options){0}, source);
    for (int concurrent = 0; concurrent <= 1; concurrent++) {
        int status;
        const int *met = run_pair(
            (penstock_pipeline_options){.flags = concurrent ? PENSTOCK_PIPELINE_CONCURRENT : 0},
            "meet", "meet", -1, &status);
        assert_ok(status);
        assert_int_equal(met[0] && met[1], concurrent);
    }
    rig_close(&rig);
}

TEST(the_kernel_that_faults_or_hangs_beside_another_is_the_one_named)
{
    static const struct {
        uint32_t flags;
        int deed;
        int status;
        uint32_t attempts;
    } cases[] = {{0, 0, 0, 1},
                 {0, 1, PENSTOCK_EFAULT, 2},
                 {0, 2, PENSTOCK_ETIMEDOUT, 2},
                 {PENSTOCK_PIPELINE_NO_REPLAY, 1, PENSTOCK_EFAULT, 1}};
    /* Time that a GPU gives to other tests also counts against the kernel that does not hang. */
    uint32_t hang_limit_ms = device_is("cpu") ? 500 : 3000;
    rig_open_unguarded(&rig, (penstock_options){0}, source);
    for (size_t i = 0; i < LENGTH(cases); i++) {
        int status;
        run_pair((penstock_pipeline_options){.flags = PENSTOCK_PIPELINE_CONCURRENT | cases[i].flags,
                                             .timeout_ms = cases[i].deed == 2 ? hang_limit_ms : 0},
                 "calm", "wild", cases[i].deed, &status);
        assert_int_equal(status, cases[i].status);
        assert_string_equal(latest.kernel, status ? "wild" : "");
        assert_int_equal(latest.attempts, cases[i].attempts);
    }
    assert_int_equal(rig_count_events(&rig, PENSTOCK_EVENT_FAULT), 3);
    rig_close(&rig);
}

TEST(a_fault_that_needs_concurrent_launches_counts_against_its_pipeline)
{
    rig_open_unguarded(&rig, (penstock_options){0}, source);
    int status;
    run_pair((penstock_pipeline_options){.flags = PENSTOCK_PIPELINE_CONCURRENT, .fault_limit = 1},
             "shy", "shy", -1, &status);
    assert_ok(status);
    assert_int_equal(latest.attempts, 2);
    assert_int_equal(rig_health(&rig).suspended_pipelines, 1);
    const struct seen_event *loss = rig_event(&rig, PENSTOCK_EVENT_WORKER_LOST);
    assert_ptr_equal(loss->event.pipeline, rig.pipeline);
    assert_contains(loss->message, "side by side");
    rig_close(&rig);
}

TEST(with_uncommitted_state_the_first_attempt_names_the_kernel)
{
    rig_open_unguarded(&rig, (penstock_options){0}, source);
    assert_ok(rig_plan(
        &rig, (penstock_pipeline_options){
                  .flags = PENSTOCK_PIPELINE_CONCURRENT,
                  SLOTS({"deed", PENSTOCK_SLOT_SCALAR},
                        {"a", PENSTOCK_SLOT_STATE, PENSTOCK_SLOT_UNCOMMITTED, .data_size = 4},
                        SCRATCH("b")),
                  LAUNCHES({rig.program, "calm", ARGS("a"), &one_thread},
                           {rig.program, "wild", ARGS("b", "deed"), &one_thread})}));
    assert_ok(rig_run(&rig, (penstock_batch){.items = 1, BINDINGS(penstock_bind_int(0))}));
    assert_refused(rig_run(&rig, (penstock_batch){.items = 1, BINDINGS(penstock_bind_int(1))}),
                   PENSTOCK_EFAULT, "the kernel wild faulted");
    rig_close(&rig);
}
