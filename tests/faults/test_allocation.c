/* Fails each allocation in the client, first alone and then with all later ones. The sanitizers
 * look for leaks. */
#include "support/failing_malloc.h"
#include "support/runs.h"
#include "support/stream.h"

static struct rig rig;

static const penstock_options options = {
    .worker_path = TEST_WORKER_PATH, .pool_bytes = MIB, .flags = PENSTOCK_NO_STANDBY};

static bool succeeded(int status)
{
    if (status != 0)
        assert_refused(status, PENSTOCK_ENOMEM, "memory");
    return status == 0;
}

/* Repeats the scenario until it no longer reaches the allocation that is to fail. */
static void fail_each_allocation(void (*scenario)(void), bool and_later, long at_least)
{
    long number = 0;
    do {
        fail_allocation(++number, and_later);
        scenario();
    } while (allocation_has_failed());
    fail_allocation(0, false);
    assert_true(number > at_least);
}

static void open_and_close(void)
{
    penstock_options chosen = with_test_defaults(options);
    penstock_runtime *runtime;
    if (succeeded(penstock_open(&chosen, &runtime)))
        assert_ok(penstock_close_wait(runtime, PENSTOCK_CLOSE_DRAIN));
}

TEST(allocations_can_fail_in_an_open)
{
    fail_each_allocation(open_and_close, false, 4);
}

static void compile(void)
{
    penstock_compile_options source = {PENSTOCK_COMPILE_INIT,
                                       .source = "__global__ void k(int) {}"};
    penstock_program *program;
    if (succeeded(penstock_compile(rig.runtime, &source, &program)) &&
        succeeded(penstock_program_wait(program, -1)))
        assert_string_equal(penstock_program_kernel(program, 0)->name, "k");
    penstock_program_release(program);
}

TEST(allocations_can_fail_in_a_compile)
{
    rig_open(&rig, options, NULL);
    fail_each_allocation(compile, false, 6);
    rig_close(&rig);
}

static void replace_kernel(void)
{
    (void)succeeded(penstock_pipeline_replace(rig.pipeline, 0, rig.program, NULL));
    struct probe probe = {0};
    if (succeeded(probe_prepare(&probe, &rig, 100, COMPUTE)) &&
        succeeded(probe_submit_wait(&probe)))
        assert_true(probe.right);
    probe_release(&probe);
}

TEST(allocations_can_fail_in_a_replacement)
{
    rig_open_for_faults(&rig, options);
    fail_each_allocation(replace_kernel, false, 4);
    rig_close(&rig);
}

static void run_with_state(void)
{
    struct stream stream;
    if (!succeeded(stream_plan(&stream, &rig, (penstock_pipeline_options){0}, (penstock_slot){0})))
        return;
    for (int i = 0; i < 2; i++)
        (void)succeeded(step_run(&stream, SUCCEED));
    assert_int_equal(stream.wrong, 0);
    penstock_pipeline_release(stream.pipeline);
}

static void rewrite_constant(void)
{
    penstock_buffer *y = NULL;
    if (!succeeded(rig_plan(&rig, (penstock_pipeline_options){SLOTS(
                                      {"c", PENSTOCK_SLOT_CONSTANT, .data = "a", .data_size = 1},
                                      {"y", PENSTOCK_SLOT_OUTPUT})})))
        return;
    char expected = succeeded(penstock_pipeline_rewrite(rig.pipeline, "c", "b", 1)) ? 'b' : 'a';
    if (succeeded(penstock_buffer_acquire(rig.runtime, 1, &y)) &&
        succeeded(rig_run(
            &rig, (penstock_batch){.items = 1,
                                   BINDINGS(penstock_bind_nothing(), penstock_bind_buffer(y))})))
        assert_int_equal(*(char *)penstock_buffer_data(y), expected);
    penstock_buffer_release(y);
    penstock_pipeline_release(rig.pipeline);
}

TEST(allocations_can_fail_in_state_and_in_constants)
{
    rig_open_for_streams(&rig, options);
    fail_each_allocation(run_with_state, false, 6);
    rig_compile(&rig, "__global__ void k(const char *c, char *y) { *y = *c; }");
    fail_each_allocation(rewrite_constant, false, 10);
    rig_close(&rig);
}

static void run_on_pageable_memory(void)
{
    if (!succeeded(rig_plan(&rig, (penstock_pipeline_options){SLOTS({"y", PENSTOCK_SLOT_INOUT})})))
        return;
    /* Ranges keep their records, so the pool allocates another record only for a new buffer. */
    penstock_buffer *kept;
    (void)succeeded(penstock_buffer_acquire(rig.runtime, 1, &kept));
    char y = 0;
    bool ran = succeeded(
        rig_run(&rig, (penstock_batch){.items = 1, BINDINGS(penstock_bind_memory(&y, 1))}));
    assert_int_equal(y, ran);
    penstock_pipeline_release(rig.pipeline);
}

TEST(allocations_can_fail_in_a_batch_on_pageable_memory)
{
    penstock_options one_shadow = options;
    one_shadow.shadow_bytes = PENSTOCK_BUFFER_ALIGNMENT;
    rig_open(&rig, one_shadow, "__global__ void k(char *y) { if (threadIdx.x == 0) ++*y; }");
    fail_each_allocation(run_on_pageable_memory, false, 6);
    rig_close(&rig);
}

static void count_call(void *calls)
{
    ++*(unsigned *)calls;
}

static void run_through_a_fault(void)
{
    if (!succeeded(rig_plan_in_out_probes(&rig, (penstock_pipeline_options){.fault_limit = 1})))
        return;
    struct probe probes[4] = {0};
    bool accepted[LENGTH(probes)];
    for (size_t i = 0; i < LENGTH(probes); i++)
        accepted[i] =
            succeeded(probe_prepare(&probes[i], &rig, 100, i == 3 ? FAIL_ASSERTION : COMPUTE)) &&
            succeeded(probe_submit(&probes[i]));
    unsigned drains = 0;
    bool draining = succeeded(penstock_drain(rig.runtime, NULL, count_call, &drains));
    rig_drain(&rig);
    RUN_UNTIL(&rig, drains == draining);
    for (size_t i = 0; i < LENGTH(probes); i++) {
        assert_int_equal(probes[i].calls, accepted[i]);
        if (accepted[i] && i == 3)
            assert_failed(&probes[i], PENSTOCK_EFAULT, "faulted");
        assert_true(!accepted[i] || (i == 3 ? probe_is_untouched(&probes[i]) : probes[i].right));
        probe_release(&probes[i]);
    }
    penstock_pipeline_release(rig.pipeline);
}

TEST(allocations_can_fail_in_batches_and_their_recovery)
{
    rig_open_for_faults(&rig, options);
    rig.may_replay = true;
    fail_each_allocation(run_through_a_fault, false, 20);
    fail_each_allocation(run_through_a_fault, true, 15);
    rig_buffer(&rig, NULL, MIB);
    rig_close(&rig);
}

enum { RUN_LENGTH = 6, FAULTY = 1, CANCELLED = 4 };

static bool run_has_formed;

static void check_run(struct probe *probes, const bool *accepted, bool is_cancelled)
{
    const struct probe *last = NULL;
    for (size_t i = 0; i < RUN_LENGTH; i++) {
        struct probe *probe = &probes[i];
        int expected = i == FAULTY                      ? PENSTOCK_EFAULT
                       : i == CANCELLED && is_cancelled ? PENSTOCK_ECANCELED
                                                        : 0;
        assert_int_equal(probe->calls, accepted[i]);
        probe_release(probe);
        if (!accepted[i])
            continue;
        /* A run that cannot be cut for lack of memory fails as a whole. */
        assert_true(probe->status == expected ||
                    (probe->status == PENSTOCK_ENOMEM && allocation_has_failed()));
        assert_true(probe->right == (probe->status == 0) && probe->result_id == probe->id);
        assert_true(!last || probe->place > last->place);
        last = probe;
    }
}

static void cut_a_run(bool is_queued)
{
    if (!succeeded(rig_plan_probes(&rig, (penstock_pipeline_options){0})))
        return;
    if (!is_queued || succeeded(rig_queue_probes(&rig, (penstock_queue_options){.limit = 8}))) {
        struct probe probes[RUN_LENGTH] = {0};
        bool accepted[RUN_LENGTH];
        pid_t worker = rig_hold_worker(&rig);
        rig_allow_runs(&rig);
        for (size_t i = 0; i < RUN_LENGTH; i++)
            accepted[i] =
                succeeded(probe_prepare(&probes[i], &rig, 10, i == FAULTY ? TRAP : COMPUTE)) &&
                succeeded(probe_submit(&probes[i]));
        run_has_formed = open_run_length(&rig) == RUN_LENGTH;
        bool is_cancelled =
            accepted[CANCELLED] && succeeded(penstock_cancel(rig.runtime, probes[CANCELLED].id));
        release_worker(worker);
        assert_ok(penstock_queue_close(rig.queue, NULL, NULL));
        rig.queue = NULL;
        rig_drain(&rig);
        check_run(probes, accepted, is_cancelled);
    }
    penstock_pipeline_release(rig.pipeline);
}

static void cut_a_submitted_run(void)
{
    cut_a_run(false);
}

static void cut_a_queued_run(void)
{
    cut_a_run(true);
}

TEST(allocations_can_fail_in_queues_and_wherever_a_run_is_cut)
{
    rig_open_for_probes(&rig, options);
    for (int and_later = 0; and_later <= 1; and_later++) {
        fail_each_allocation(cut_a_submitted_run, and_later, 15);
        assert_true(run_has_formed);
        fail_each_allocation(cut_a_queued_run, and_later, 15);
        assert_true(run_has_formed);
    }
    rig_buffer(&rig, NULL, MIB);
    rig_close(&rig);
}
