/* Fails each of a worker's calls and allocations, one at a time, and kills the worker at each point
 * of a batch's life. The batches use in-outs, so a batch that is applied twice or only partly gives
 * a wrong result. */
#include "support/probes.h"
#include "support/processes.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

static struct rig rig;
static struct probe probes[4];
static penstock_pipeline *with_constant;

static void open_altered(void)
{
    give_orders(" ");
    rig_open_for_faults(&rig, (penstock_options){.worker_path = TEST_WORKER_PATH,
                                                 .depth = 2,
                                                 .pool_bytes = MIB,
                                                 .flags = PENSTOCK_NO_STANDBY,
                                                 .restart_limit = PENSTOCK_OFF,
                                                 .restart_delay_ms = PENSTOCK_OFF});
    rig.may_replay = true;
    penstock_program *program = rig.program;
    /* This pipeline is only loaded, to cover the calls that a constant needs. */
    rig_compile(&rig, "__global__ void k(const char *table) {}");
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){SLOTS(
                                 {"table", PENSTOCK_SLOT_CONSTANT, .data = "x", .data_size = 1})}));
    with_constant = rig.pipeline;
    rig.program = program;
    assert_ok(rig_plan_in_out_probes(&rig, (penstock_pipeline_options){0}));
    rig_worker(&rig);
}

/* Replaces the worker by one with these orders, and runs the probes. Returns whether the failure
 * was injected. */
static bool run_under_orders(const char *orders)
{
    char once[128];
    (void)snprintf(once, sizeof once, "%s ONCE", orders);
    rig_replace_worker(&rig, once);
    rig.log[0] = '\0';
    for (unsigned i = 0; i < LENGTH(probes); i++) {
        probe_release(&probes[i]);
        probe_start(&probes[i], &rig, 1000 + i, COMPUTE);
    }
    rig_drain(&rig);
    /* All of the worker's output has been read once it is gone. */
    rig_replace_worker(&rig, " ");
    rig_worker(&rig);
    assert_ok(penstock_dispatch(rig.runtime, 0));
    RUN_UNTIL(&rig, !is_readable(penstock_fd(rig.runtime), 0));
    return strstr(rig.log, "injected") != NULL;
}

static void close_rig(void)
{
    for (size_t i = 0; i < LENGTH(probes); i++)
        probe_release(&probes[i]);
    rig_buffer(&rig, NULL, MIB);
    rig_close(&rig);
}

/* A failure that the worker survives may fail batches. They must report its cause, and leave their
 * in-outs unchanged. */
static void assert_right_or_cleanly_failed(int status, const char *words)
{
    for (size_t i = 0; i < LENGTH(probes); i++) {
        assert_int_equal(probes[i].place, probes[0].place + i);
        if (probes[i].right)
            continue;
        assert_failed(&probes[i], status, words);
        assert_true(probe_is_untouched(&probes[i]));
    }
}

TEST(every_call_to_the_device_can_fail_in_every_way)
{
    static const char *const failures[] = {"sticky-error", "kill", "error"};
    open_altered();
    for (size_t m = 0; m < LENGTH(failures); m++) {
        unsigned call = 0;
        for (bool reached = true; reached;) {
            char orders[64];
            (void)snprintf(orders, sizeof orders, "TEST_CALL=%u TEST_MISHAP=%s", ++call,
                           failures[m]);
            reached = run_under_orders(orders);
            if (strcmp(failures[m], "error") == 0)
                assert_right_or_cleanly_failed(
                    strstr(probes[0].message, "cannot pin") ? PENSTOCK_ENOMEM : PENSTOCK_ELAUNCH,
                    "the test's device fails");
            else
                assert_right_and_in_order(probes, LENGTH(probes));
        }
        assert_true(call > 60);
    }
    close_rig();
}

TEST(every_allocation_in_the_worker_can_fail)
{
    open_altered();
    unsigned number = 0;
    for (bool reached = true; reached;) {
        char orders[64];
        (void)snprintf(orders, sizeof orders, "TEST_MALLOC=%u", ++number);
        reached = run_under_orders(orders);
        assert_right_or_cleanly_failed(PENSTOCK_ENOMEM, "out of host memory");
    }
    assert_true(number > 40);
    close_rig();
}

TEST(a_kill_at_each_point_of_a_batch_changes_its_in_out_once)
{
    static const char *const points[] = {
        "before-allocate", "before-upload",   "after-upload",  "before-marker",  "before-launch",
        "after-launch",    "before-download", "half-download", "after-download", "before-reply"};
    enum { FIRST_AFTER_LAUNCH = 5 };
    open_altered();
    for (size_t p = 0; p < LENGTH(points); p++) {
        for (unsigned call = 2; call <= (p == 0 ? 2 : 4); call++) {
            char orders[96];
            (void)snprintf(orders, sizeof orders, "TEST_CALL=%u TEST_POINT=%s TEST_MISHAP=kill",
                           call, points[p]);
            assert_true(run_under_orders(orders));
            assert_right_and_in_order(probes, LENGTH(probes));
            uint32_t attempts = 0;
            for (size_t i = 0; i < LENGTH(probes); i++)
                attempts += probes[i].attempts;
            assert_true(p < FIRST_AFTER_LAUNCH || strcmp(points[p], "before-download") == 0 ||
                        attempts > LENGTH(probes));
        }
    }
    close_rig();
}

TEST(a_kill_before_the_worker_has_the_batch_costs_no_attempt)
{
    open_altered();
    pid_t worker = rig_worker(&rig);
    kill(worker, SIGSTOP);
    WAIT_UNTIL(is_stopped(worker));
    probe_start(&probes[0], &rig, 1000, COMPUTE);
    kill(worker, SIGKILL);
    rig_drain(&rig);
    assert_true(probes[0].right && probes[0].attempts == 1);
    close_rig();
}

TEST(a_batch_that_kills_workers_before_its_launch_runs_out_of_attempts)
{
    open_altered();
    pid_t worker = rig_worker(&rig);
    /* The first allocation belongs to the worker's start. */
    give_orders("TEST_CALL=2 TEST_POINT=before-allocate TEST_MISHAP=kill");
    penstock_pipeline_release(with_constant);
    kill(worker, SIGKILL);
    WAIT_UNTIL(rig_health(&rig).workers_lost > 0);
    probe_start(&probes[0], &rig, 1000, COMPUTE);
    rig_drain(&rig);
    assert_failed(&probes[0], PENSTOCK_EWORKERLOST, "attempt 3 of 3");
    close_rig();
}

TEST(a_kill_in_every_replay_ends_at_the_limit_with_nothing_changed)
{
    open_altered();
    pid_t worker = rig_worker(&rig);
    give_orders("TEST_CALL=1 TEST_POINT=after-download TEST_MISHAP=kill");
    kill(worker, SIGKILL);
    WAIT_UNTIL(rig_health(&rig).workers_lost > 0);
    probe_start(&probes[0], &rig, 1000, COMPUTE);
    rig_drain(&rig);
    assert_failed(&probes[0], PENSTOCK_EWORKERLOST, "attempt 3 of 3");
    assert_true(probe_is_untouched(&probes[0]));
    close_rig();
}
