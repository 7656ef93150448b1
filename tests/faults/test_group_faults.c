/* Tests that a batch which fails in a group fails alone. */
#include "support/probes.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { COUNT = 12, CULPRIT = 5 };

static struct rig rig;
static struct probe probes[COUNT];

static void start_group(enum deed deed, unsigned items)
{
    for (size_t i = 0; i < COUNT; i++)
        assert_ok(probe_prepare(&probes[i], &rig, items, i == CULPRIT ? deed : COMPUTE));
    rig_standby(&rig);
    rig_start_together(&rig, probes, COUNT);
}

static void assert_only_the_culprit_failed(int status, const char *words)
{
    rig_drain(&rig);
    assert_right_and_in_order(probes, CULPRIT);
    assert_right_and_in_order(probes + CULPRIT + 1, COUNT - CULPRIT - 1);
    assert_failed(&probes[CULPRIT], status, words);
    assert_string_equal(probes[CULPRIT].kernel, "probe");
    for (size_t i = 0; i < COUNT; i++) {
        assert_int_equal(probes[i].attempts, 2);
        assert_int_equal(probes[i].place, probes[0].place + i);
    }
}

TEST(a_fault_fails_only_its_batch_and_costs_one_more_worker)
{
    rig_open_for_group_faults(&rig, (penstock_options){0});
    rig.may_replay = true;
    /* The rounds cover both the gather/scatter kernel and the copy engines. The fault limit shows
     * that each fault counts only once. */
    penstock_pipeline_options plan = {.fault_limit = 2, .max_attempts = 2, GROUPS_AT_ONCE};
    assert_ok(rig_plan_in_out_probes(&rig, plan));
    start_group(WRITE_BAD_ADDRESS, 100);
    assert_only_the_culprit_failed(PENSTOCK_EFAULT, "the kernel probe faulted");
    assert_true(probe_is_untouched(&probes[CULPRIT]));
    assert_int_equal(rig_health(&rig).workers_lost, 2);
    const struct seen_event *lost = rig_event(&rig, PENSTOCK_EVENT_WORKER_LOST);
    assert_contains(lost->message, "one of 12 batches that ran at the same time");
    assert_true(lost->event.pipeline == rig.pipeline && lost->event.batch == 0);
    assert_int_equal(rig_event(&rig, PENSTOCK_EVENT_FAULT)->event.batch, probes[CULPRIT].id);

    assert_ok(rig_plan_in_out_probes(&rig, plan));
    start_group(FAIL_ASSERTION, 20000);
    assert_only_the_culprit_failed(PENSTOCK_EFAULT, "deed != FAIL_ASSERTION");
    assert_int_equal(rig_health(&rig).workers_lost, 4);
    assert_int_equal(rig_health(&rig).suspended_pipelines, 0);
    rig_close(&rig);
}

TEST(a_hang_fails_only_its_batch)
{
    rig_open_for_group_faults(&rig, (penstock_options){0});
    rig.may_replay = true;
    assert_ok(rig_plan_probes(
        &rig,
        (penstock_pipeline_options){GROUPS_AT_ONCE, .timeout_ms = device_is("cpu") ? 400 : 1500}));
    start_group(HANG, 100);
    assert_only_the_culprit_failed(PENSTOCK_ETIMEDOUT, "the kernel probe timed out");
    assert_int_equal(rig_health(&rig).workers_lost, 2);
    rig_close(&rig);
}

static void run_slow_groups(void (*open_rig)(struct rig *, penstock_options), uint64_t workers_lost)
{
    if (!device_is("cpu"))
        skip_because("a GPU has the capacity to run these small kernels all at once");
    open_rig(&rig, (penstock_options){0});
    rig.may_replay = true;
    /* The time limit lies midway between the time of all twelve batches and that of two. */
    assert_ok(rig_plan_probes(
        &rig, (penstock_pipeline_options){GROUPS_AT_ONCE, .timeout_ms = 350, .fault_limit = 1}));
    /* The quick rounds make the worker forget how long the slow batches take. */
    for (int round = 0; round < 6; round++) {
        for (size_t i = 0; i < COUNT; i++)
            assert_ok(probe_prepare(&probes[i], &rig, 100, round % 5 == 0 ? DAWDLE : COMPUTE));
        rig_start_together(&rig, probes, COUNT);
        rig_drain(&rig);
        assert_right_and_in_order(probes, COUNT);
        assert_int_equal(probes[0].attempts, round == 0 ? 2 : 1);
        assert_int_equal(rig_health(&rig).workers_lost, workers_lost);
    }
    assert_int_equal(rig_health(&rig).suspended_pipelines, 0);
    rig_close(&rig);
}

TEST(a_group_that_only_takes_too_long_is_no_fault_and_later_ones_are_smaller)
{
    run_slow_groups(rig_open_for_group_faults, 1);
}

TEST(if_its_kernel_is_guarded_it_costs_no_worker_either)
{
    run_slow_groups(rig_open_for_groups, 0);
}

static void expect_ungrouped(const penstock_result *result, void *user)
{
    expect_success(result, user);
    assert_int_equal(result->group_size, 1);
}

TEST(a_group_is_not_sized_by_quicker_batches_than_its_own)
{
    static const char source[] =
        TIMER_SOURCE "__global__ void by_items(int *y, int n) { if (blockIdx.x + threadIdx.x == 0) "
                     "{ wait_for(n * 2000LL); *y = n; } }\n";
    rig_open_unguarded(&rig, (penstock_options){0}, NULL);
    rig.compile_flags |= PENSTOCK_COMPILE_COALESCE;
    rig_compile(&rig, source);
    assert_ok(rig_plan(
        &rig, (penstock_pipeline_options){
                  SLOTS({"y", PENSTOCK_SLOT_OUTPUT, .per_batch = 1}, {"n", PENSTOCK_SLOT_COUNT}),
                  LAUNCHES({rig.program, "by_items"})}));
    penstock_buffer *y = rig_buffer(&rig, NULL, COUNT * sizeof(int));
    assert_ok(rig_run(&rig, (penstock_batch){.items = 1, BINDINGS(penstock_bind_buffer(y))}));
    pid_t worker = rig_hold_worker(&rig);
    for (size_t i = 0; i < 3; i++)
        assert_ok(penstock_submit(
            rig.pipeline,
            &(penstock_batch){PENSTOCK_BATCH_INIT, .items = 30000, .on_done = expect_ungrouped,
                              BINDINGS(penstock_bind_range(y, i * sizeof(int), sizeof(int)))},
            NULL));
    release_worker(worker);
    rig_drain(&rig);
    rig_close(&rig);
}

TEST(a_worker_that_is_killed_at_any_call_loses_no_batch_of_a_group)
{
    give_orders(" ");
    rig_open_for_group_faults(&rig, (penstock_options){.worker_path = TEST_WORKER_PATH,
                                                       .flags = PENSTOCK_NO_STANDBY,
                                                       .restart_limit = PENSTOCK_OFF,
                                                       .restart_delay_ms = PENSTOCK_OFF});
    rig.may_replay = true;
    assert_ok(rig_plan_in_out_probes(
        &rig, (penstock_pipeline_options){.group_limit = COUNT,
                                          .group_delay_us = PENSTOCK_MAX_GROUP_DELAY_US}));
    static const char *const points[] = {"after-upload", "before-launch", "after-launch",
                                         "half-download", "before-reply"};
    for (size_t round = 0; round < LENGTH(points) + 2; round++) {
        /* The last two rounds fail after the kernel, and after the scatter kernel that follows
         * it. */
        bool is_later = round >= LENGTH(points);
        give_orders("ONCE TEST_MISHAP=kill TEST_POINT=%s TEST_CALL=%zu",
                    is_later ? "after-launch" : points[round],
                    is_later ? round - LENGTH(points) + 2 : 1);
        pid_t old = rig_worker(&rig);
        uint64_t lost = rig_health(&rig).workers_lost;
        kill(old, SIGKILL);
        WAIT_UNTIL(rig_worker(&rig) != old);
        for (size_t i = 0; i < COUNT; i++)
            probe_start(&probes[i], &rig, i % 2 ? 100 : 20000, COMPUTE);
        rig_drain(&rig);
        assert_right_and_in_order(probes, COUNT);
        assert_int_equal(rig_health(&rig).workers_lost, lost + 2);
        for (size_t i = 0; i < COUNT; i++)
            probe_release(&probes[i]);
    }
    rig_close(&rig);
}

TEST(a_launch_that_is_refused_fails_its_group_and_costs_no_worker)
{
    give_orders("TEST_REFUSED_LAUNCH=2");
    rig_open_for_group_faults(&rig, (penstock_options){.worker_path = TEST_WORKER_PATH});
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){GROUPS_AT_ONCE}));
    start_group(COMPUTE, 100);
    rig_drain(&rig);
    for (size_t i = 0; i < COUNT; i++) {
        assert_failed(&probes[i], PENSTOCK_ELAUNCH, "cannot launch probe");
        assert_true(probe_is_untouched(&probes[i]));
    }
    assert_probe_works(&rig, 100);
    assert_int_equal(rig_health(&rig).workers_lost, 0);
    rig_close(&rig);
}

TEST(the_gather_scatter_kernels_markers_name_the_kernel_of_a_single_batch)
{
    give_orders("TEST_GRAPHS=1");
    rig_open_unguarded(
        &rig, (penstock_options){.worker_path = TEST_WORKER_PATH},
        "#define KERNEL(name, n) __global__ void name(int *y, int bad) { if (bad == n) "
        "__trap(); *y = n; }\n"
        "KERNEL(first, 0) KERNEL(second, 1) KERNEL(third, 2)");
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){
                                 SLOTS({"y", PENSTOCK_SLOT_OUTPUT}, {"bad", PENSTOCK_SLOT_SCALAR}),
                                 LAUNCHES({rig.program, "first"}, {rig.program, "second"},
                                          {rig.program, "third"})}));
    static const char *const causes[] = {"first faulted", "second faulted", "third faulted", NULL};
    penstock_buffer *y = rig_buffer(&rig, NULL, sizeof(int));
    for (size_t i = 0; i < LENGTH(causes); i++)
        assert_refused(rig_run(&rig, (penstock_batch){.items = 1,
                                                      BINDINGS(penstock_bind_buffer(y),
                                                               penstock_bind_uint(i))}),
                       causes[i] ? PENSTOCK_EFAULT : 0, causes[i]);
    assert_int_equal(*(int *)penstock_buffer_data(y), 2);
    assert_int_equal(rig_health(&rig).workers_lost, 3);
    rig_close(&rig);
}

/* The worker has claimed them all by the time that one of them is running. */
static void start_and_cancel(size_t spared)
{
    rig_open_for_group_faults(&rig, (penstock_options){0});
    rig.may_replay = true;
    assert_ok(rig_plan_probes(
        &rig, (penstock_pipeline_options){GROUPS_AT_ONCE, .fault_limit = 1, .timeout_ms = 1500}));
    for (size_t i = 0; i < COUNT; i++)
        assert_ok(probe_prepare(&probes[i], &rig, 100, i == spared ? COMPUTE : HANG));
    rig_standby(&rig);
    rig_start_together(&rig, probes, COUNT);
    rig_await_running(&rig, NULL);
    for (size_t i = 0; i < COUNT; i++)
        if (i != spared)
            assert_refused(penstock_cancel(rig.runtime, probes[i].id), PENSTOCK_EBUSY,
                           "will not run again");
    rig_drain(&rig);
    for (size_t i = 0; i < COUNT; i++) {
        if (i == spared)
            continue;
        assert_failed(&probes[i], PENSTOCK_ECANCELED, "cancelled");
        assert_int_equal(probes[i].attempts, 1);
    }
    assert_int_equal(rig_health(&rig).workers_lost, 1);
    /* Cancelling does not get around the fault_limit. */
    assert_int_equal(rig_health(&rig).suspended_pipelines, 1);
}

TEST(batches_that_were_cancelled_on_the_device_do_not_run_again)
{
    start_and_cancel(COUNT);
    rig_close(&rig);
    start_and_cancel(CULPRIT);
    assert_right_and_in_order(&probes[CULPRIT], 1);
    rig_close(&rig);
}
