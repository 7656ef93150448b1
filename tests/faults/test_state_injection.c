/* Tests that state changes exactly once on a device that misbehaves. See support/test_worker.c. */
#include "support/stream.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct rig rig;
static struct stream streams[2];
static struct step steps[60];

/* Guarded streams form groups, which take other calls to the device. */
static void open_altered(penstock_options options, bool is_guarded)
{
    options.worker_path = TEST_WORKER_PATH;
    options.pool_bytes = MIB;
    options.restart_limit = options.restart_delay_ms = PENSTOCK_OFF;
    (is_guarded ? rig_open_for_guarded_streams : rig_open_for_streams)(&rig, options);
}

static void plan(struct stream *stream, uint32_t flags)
{
    assert_ok(stream_plan(
        stream, &rig,
        (penstock_pipeline_options){
            .flags = flags, .group_delay_us = 1, .max_attempts = 100, .fault_limit = PENSTOCK_OFF},
        (penstock_slot){0}));
}

static void replace_worker(const char *orders, unsigned call)
{
    char once[128];
    (void)snprintf(once, sizeof once, "ONCE TEST_CALL=%u %s", call, orders);
    rig_replace_worker(&rig, once);
}

TEST(a_kill_at_each_point_of_a_batch_changes_the_state_once)
{
    static const char *const points[] = {"before-upload", "before-zero",    "before-launch",
                                         "after-launch",  "before-copy",    "before-download",
                                         "half-download", "after-download", "before-reply"};
    enum { STEPS = 8 };
    give_orders(" ");
    open_altered((penstock_options){.flags = PENSTOCK_NO_STANDBY}, false);
    plan(streams, 0);
    size_t successes = 0;
    for (size_t p = 0; p < LENGTH(points); p++) {
        /* The only upload is the one that restores the state. */
        for (unsigned call = 1; call <= (p == 0 ? 1 : 7); call += device_is("cpu") ? 1 : 6) {
            uint64_t lost = rig_health(&rig).workers_lost;
            char orders[64];
            (void)snprintf(orders, sizeof orders, "TEST_POINT=%s TEST_MISHAP=kill", points[p]);
            replace_worker(orders, call);
            for (size_t i = 0; i < STEPS; i++)
                assert_ok(step_submit(&steps[i], streams, SUCCEED));
            rig_drain(&rig);
            assert_steps(steps, STEPS, 0);
            assert_int_equal(rig_health(&rig).workers_lost, lost + 2);
            assert_stream(streams, successes += STEPS);
        }
    }
    rig_close(&rig);
}

static void fail_each_call(bool is_guarded)
{
    if (!device_is("cpu"))
        skip_because("it starts a hundred workers");
    give_orders(" ");
    open_altered((penstock_options){.flags = PENSTOCK_NO_STANDBY, .depth = 2}, is_guarded);
    plan(streams, PENSTOCK_PIPELINE_SKIP_FAILED);
    unsigned call = 0;
    for (bool reached = true; reached;) {
        replace_worker("TEST_MISHAP=error", ++call);
        rig.log[0] = '\0';
        for (size_t i = 0; i < 3; i++)
            assert_ok(step_submit(&steps[i], streams, SUCCEED));
        rig_drain(&rig);
        for (size_t i = 0; i < 3; i++)
            if (steps[i].status != 0)
                assert_contains(steps[i].message, "the test's device fails");
        replace_worker("TEST_MISHAP=error", UINT32_MAX);
        assert_stream(streams, streams->successes);
        reached = strstr(rig.log, "injected");
    }
    assert_true(call > (is_guarded ? 40 : 60));
    rig_close(&rig);
}

TEST(any_call_to_the_device_can_fail)
{
    fail_each_call(false);
}

TEST(any_call_to_the_device_can_fail_in_a_group)
{
    fail_each_call(true);
}

TEST(a_kill_after_any_launch_of_a_group_changes_the_state_once)
{
    /* The first step has two launches, and the group of the others a move before and after. */
    enum { STEPS = 5, LAUNCHES = 2 * STEPS + 2 };
    give_orders(" ");
    open_altered((penstock_options){.flags = PENSTOCK_NO_STANDBY}, true);
    plan(streams, 0);
    size_t successes = 0;
    for (unsigned call = 3; call <= LAUNCHES; call += device_is("cpu") ? 1 : 4) {
        uint64_t lost = rig_health(&rig).workers_lost;
        replace_worker("TEST_POINT=after-launch TEST_MISHAP=kill", call);
        steps_start_together(steps, STEPS, streams, 0, SUCCEED);
        rig_drain(&rig);
        assert_steps(steps, STEPS, 0);
        assert_int_equal(rig_health(&rig).workers_lost, lost + 2);
        assert_stream(streams, successes += STEPS);
    }
    rig_close(&rig);
}

TEST(a_refused_launch_in_a_group_makes_its_members_run_again)
{
    /* The first step has two launches, and then come the gather and two for each member. */
    give_orders("TEST_REFUSED_LAUNCH=9");
    open_altered((penstock_options){0}, true);
    plan(streams, PENSTOCK_PIPELINE_SKIP_FAILED);
    steps_start_together(steps, 8, streams, 0, SUCCEED);
    rig_drain(&rig);
    assert_steps(steps, 8, 0);
    assert_int_equal(steps[3].attempts, 2);
    assert_int_equal(steps[3].group_size, 1);
    assert_stream(streams, 8);
    rig_close(&rig);
}

TEST(a_refused_second_launch_takes_back_what_the_first_did)
{
    give_orders("TEST_SEED=1 TEST_REFUSED_LAUNCH=6");
    open_altered((penstock_options){0}, false);
    plan(streams, PENSTOCK_PIPELINE_SKIP_FAILED);
    steps_start_together(steps, 8, streams, 0, SUCCEED);
    rig_drain(&rig);
    assert_steps(steps + 2, 1, PENSTOCK_ELAUNCH);
    assert_stream(streams, 7);
    rig_close(&rig);
}

static enum step_action draw_action(unsigned *seed)
{
    static const enum step_action failures[] = {OVERFLOW, OVERFLOW, BAD_SHAPE, CRASH};
    size_t drawn = (size_t)rand_r(seed) % 40;
    return drawn < LENGTH(failures) ? failures[drawn] : SUCCEED;
}

static void meddle(unsigned *seed, size_t submitted)
{
    int drawn = rand_r(seed) % 60;
    pid_t worker = rig_health(&rig).worker_pid;
    if (drawn == 0 && worker != 0)
        kill(worker, SIGKILL);
    else if (drawn < 6)
        (void)penstock_cancel(rig.runtime, steps[(size_t)rand_r(seed) % submitted].id);
    else if (drawn < 12)
        assert_ok(penstock_pipeline_resume(streams[1].pipeline));
    else if (drawn < 24)
        rig_turn(&rig);
}

TEST(random_histories_agree_with_the_model)
{
    for (unsigned run = 1;
         run <= number_from_environment("TEST_MODEL_RUNS", device_is("cpu") ? 24 : 4); run++) {
        unsigned seed = run;
        give_orders(run % 2 ? "TEST_SEED=%u" : " ", run);
        open_altered((penstock_options){.depth = 1 + run % 6}, run / 2 % 2);
        plan(&streams[0], PENSTOCK_PIPELINE_SKIP_FAILED);
        plan(&streams[1], run % 3 ? 0 : PENSTOCK_PIPELINE_CHECKED);
        for (size_t i = 0; i < LENGTH(steps); i++) {
            int status =
                step_submit(&steps[i], &streams[rand_r(&seed) % 3 == 0], draw_action(&seed));
            assert_true(status == 0 ||
                        (status == PENSTOCK_ESUSPENDED && steps[i].stream == &streams[1]));
            meddle(&seed, i + 1);
        }
        rig_drain(&rig);
        size_t successes[LENGTH(streams)] = {0};
        for (size_t i = 0; i < LENGTH(steps); i++) {
            assert_int_equal(steps[i].calls, steps[i].id != 0);
            assert_true(steps[i].status != PENSTOCK_ESUSPENDED || steps[i].stream == &streams[1]);
            successes[steps[i].stream - streams] += steps[i].id != 0 && steps[i].status == 0;
        }
        assert_true(successes[0] > 10);
        assert_ok(penstock_pipeline_resume(streams[1].pipeline));
        for (size_t i = 0; i < LENGTH(streams); i++)
            assert_stream(&streams[i], successes[i]);
        rig_close(&rig);
    }
}
