/* Tests that what happens to one batch of a run leaves the others alone. Each test has two runs of
 * one pipeline: one from penstock_submit(), and one from a queue. */
#include "support/devices.h"
#include "support/runs.h"

#include <signal.h>
#include <sys/wait.h>

enum { SUBMITTED, QUEUED, WAYS };
enum { COUNT = 12, CULPRIT = 5, ALL = (1 << COUNT) - 1 };

static struct rig rig;
static penstock_queue *queue;
static struct probe probes[WAYS][COUNT];

static void add_queue(void)
{
    assert_ok(rig_queue_probes(&rig, (penstock_queue_options){0}));
    queue = rig.queue;
}

static void open_rig(penstock_options options, penstock_pipeline_options plan)
{
    rig_open_for_probes(&rig, for_runs(options));
    assert_ok(rig_plan_probes(&rig, plan));
    add_queue();
    rig_warm_up(&rig);
}

/* The lengths differ, so that a batch which gets another's entry is wrong. */
static void prepare(enum deed deed)
{
    for (int way = 0; way < WAYS; way++) {
        rig.queue = way == QUEUED ? queue : NULL;
        for (unsigned i = 0; i < COUNT; i++)
            assert_ok(
                probe_prepare(&probes[way][i], &rig, 3 + 37 * i, i == CULPRIT ? deed : COMPUTE));
    }
}

static void submit_runs(void)
{
    rig_allow_runs(&rig);
    for (int way = 0; way < WAYS; way++) {
        rig.queue = way == QUEUED ? queue : NULL;
        submit_as_run(&rig, probes[way], COUNT);
    }
}

static pid_t hold_runs(enum deed deed)
{
    prepare(deed);
    pid_t worker = rig_hold_worker(&rig);
    submit_runs();
    return worker;
}

static pid_t have_run_claimed(int way)
{
    rig.queue = way == QUEUED ? queue : NULL;
    pid_t worker = rig_hold_worker(&rig);
    rig_allow_runs(&rig);
    submit_as_run(&rig, probes[way], COUNT);
    release_worker(worker);
    rig_await_claims(&rig);
    return worker;
}

static void cancel_both(size_t index, int expected)
{
    for (int way = 0; way < WAYS; way++)
        assert_refused(penstock_cancel(rig.runtime, probes[way][index].id), expected, NULL);
}

/* `failed` has a bit for each batch of a run that must have failed. The others must be right. */
static void assert_outcomes(unsigned failed, int status, const char *words)
{
    for (int way = 0; way < WAYS; way++) {
        for (size_t i = 0; i < COUNT; i++) {
            const struct probe *probe = &probes[way][i];
            if (failed >> i & 1)
                assert_failed(probe, status, words);
            else
                assert_right_and_in_order(probe, 1);
            assert_int_equal(probe->result_id, probe->id);
            assert_true(i == 0 || (probe->place > probe[-1].place && probe->id > probe[-1].id));
        }
    }
}

static void finish(unsigned failed, int status, const char *words)
{
    rig_drain(&rig);
    assert_outcomes(failed, status, words);
}

TEST(a_violation_fails_only_its_batch_and_costs_no_worker)
{
    static const enum deed deeds[] = {WRITE_BAD_ADDRESS, TRAP, FAIL_ASSERTION, MISALIGN};
    open_rig((penstock_options){0}, (penstock_pipeline_options){0});
    for (size_t round = 0; round < LENGTH(deeds); round++) {
        release_worker(hold_runs(deeds[round]));
        finish(1 << CULPRIT, PENSTOCK_EFAULT, "probe");
        assert_string_equal(probes[QUEUED][CULPRIT].kernel, "probe");
        assert_int_equal(probes[QUEUED][0].called_with, CULPRIT);
        assert_int_equal(probes[QUEUED][COUNT - 1].called_with, COUNT - CULPRIT - 1);
    }
    assert_int_equal(rig_pipeline_stats(&rig).faulted, WAYS * LENGTH(deeds));
    assert_int_equal(rig_health(&rig).workers_lost, 0);
    rig_close(&rig);
}

/* Runs grow longer while they keep filling up. Both sides work through a long one in parts, and the
 * larger batches go by the copy engines. */
TEST(a_violation_far_into_a_long_run_is_blamed_on_the_right_batch)
{
    enum { FIRST_RUN = 32, SECOND_RUN = 100, FAULTY = FIRST_RUN + 70 };
    static struct probe many[FIRST_RUN + SECOND_RUN];
    for (unsigned round = 0; round < 2 * WAYS; round++) {
        open_rig((penstock_options){0}, (penstock_pipeline_options){0});
        rig.queue = round % WAYS == QUEUED ? queue : NULL;
        for (unsigned i = 0; i < LENGTH(many); i++)
            assert_ok(probe_prepare(&many[i], &rig, (round < WAYS ? 1 : 1000) + i,
                                    i == FAULTY ? TRAP : COMPUTE));
        pid_t worker = rig_hold_worker(&rig);
        submit_as_run(&rig, many, FIRST_RUN);
        submit_as_run(&rig, many + FIRST_RUN, SECOND_RUN);
        release_worker(worker);
        rig_drain(&rig);
        assert_right_and_in_order(many, FAULTY);
        assert_failed(&many[FAULTY], PENSTOCK_EFAULT, "probe");
        assert_right_and_in_order(many + FAULTY + 1, LENGTH(many) - FAULTY - 1);
        rig_close(&rig);
    }
}

TEST(any_batches_of_an_unclaimed_run_can_be_cancelled)
{
    static const unsigned choices[] = {1, 1 << CULPRIT, 1 << (COUNT - 1), 0x333, 0xAAA, ALL};
    open_rig((penstock_options){0}, (penstock_pipeline_options){0});
    for (const unsigned *chosen = choices; chosen < choices + LENGTH(choices); chosen++) {
        pid_t worker = hold_runs(COMPUTE);
        /* The steps of five reach every index, and cut the pieces at either end and within. */
        for (size_t step = 0, i = 7; step < COUNT; step++, i = (i + 5) % COUNT) {
            if (!(*chosen >> i & 1))
                continue;
            cancel_both(i, 0);
            cancel_both(i, PENSTOCK_ENOENT);
        }
        release_worker(worker);
        finish(*chosen, PENSTOCK_ECANCELED, "cancelled");
        for (int way = 0; way < WAYS; way++)
            for (size_t i = 0; i < COUNT; i++)
                assert_int_equal(probe_is_untouched(&probes[way][i]), *chosen >> i & 1);
    }
    assert_int_equal(rig_pipeline_stats(&rig).open, 0);
    rig_close(&rig);
}

TEST(an_id_that_an_open_run_has_not_given_out_is_unknown)
{
    open_rig((penstock_options){0}, (penstock_pipeline_options){0});
    pid_t worker = hold_runs(COMPUTE);
    assert_refused(penstock_cancel(rig.runtime, probes[QUEUED][COUNT - 1].id + 1), PENSTOCK_ENOENT,
                   "no unfinished batch");
    release_worker(worker);
    finish(0, 0, NULL);
    rig_close(&rig);
}

/* A worker can leave the second run unclaimed while the first hangs, so each way has its turn. */
TEST(a_hanging_batch_of_a_claimed_run_is_stopped_alone)
{
    open_rig((penstock_options){0}, (penstock_pipeline_options){0});
    prepare(HANG);
    for (int way = 0; way < WAYS; way++) {
        have_run_claimed(way);
        assert_refused(penstock_cancel(rig.runtime, probes[way][CULPRIT].id), PENSTOCK_EBUSY,
                       "is being stopped");
        rig_drain(&rig);
    }
    assert_outcomes(1 << CULPRIT, PENSTOCK_ECANCELED, "cancelled");
    assert_int_equal(rig_health(&rig).workers_lost, 0);
    rig_close(&rig);
}

TEST(only_the_batches_whose_deadlines_have_passed_expire)
{
    open_rig((penstock_options){0}, (penstock_pipeline_options){0});
    prepare(COMPUTE);
    for (int way = 0; way < WAYS; way++)
        for (size_t i = 0; i < COUNT; i++)
            probes[way][i].deadline_ms = i < CULPRIT ? 300 + 10 * i : 600000;
    pid_t worker = rig_hold_worker(&rig);
    submit_runs();
    RUN_UNTIL(&rig, probes[SUBMITTED][CULPRIT - 1].calls && probes[QUEUED][CULPRIT - 1].calls);
    release_worker(worker);
    finish((1 << CULPRIT) - 1, PENSTOCK_EEXPIRED, "deadline_ms");
    assert_int_equal(probes[QUEUED][CULPRIT].called_with, COUNT - CULPRIT);
    rig_close(&rig);
}

TEST(a_deadline_is_not_put_off_by_those_before_it)
{
    open_rig((penstock_options){0}, (penstock_pipeline_options){0});
    prepare(COMPUTE);
    pid_t worker = rig_hold_worker(&rig);
    for (int way = 0; way < WAYS; way++) {
        for (size_t i = 0; i < COUNT; i++) {
            probes[way][i].deadline_ms = i == CULPRIT ? 1 : i < COUNT - 2 ? 600000 : 0;
            assert_ok(probe_submit(&probes[way][i]));
        }
    }
    assert_int_equal(open_run_length(&rig), 2);
    sleep_milliseconds(2);
    release_worker(worker);
    finish(1 << CULPRIT, PENSTOCK_EEXPIRED, "deadline_ms");
    rig_close(&rig);
}

TEST(a_time_out_fails_only_its_batch)
{
    open_rig((penstock_options){0},
             (penstock_pipeline_options){.timeout_ms = device_is("cpu") ? 400 : 1500});
    rig.may_replay = true;
    release_worker(hold_runs(HANG));
    finish(1 << CULPRIT, PENSTOCK_ETIMEDOUT, "the kernel probe timed out");
    assert_int_equal(rig_pipeline_stats(&rig).timed_out, WAYS);
    rig_close(&rig);
}

TEST(a_run_that_a_lost_worker_had_not_claimed_stays_whole)
{
    open_rig((penstock_options){0}, (penstock_pipeline_options){0});
    kill(hold_runs(COMPUTE), SIGKILL);
    finish(0, 0, NULL);
    assert_int_equal(probes[QUEUED][0].called_with, COUNT);
    assert_int_equal(rig_health(&rig).workers_lost, 1);
    rig_close(&rig);
}

/* The worker is stopped before the cancel, so only the entry tells the replay to leave it out. */
TEST(a_claimed_run_is_replayed_without_its_cancelled_batch)
{
    open_rig((penstock_options){0}, (penstock_pipeline_options){0});
    rig.may_replay = true;
    prepare(HANG);
    for (int way = 0; way < WAYS; way++) {
        pid_t worker = have_run_claimed(way);
        rig_hold_worker(&rig);
        assert_refused(penstock_cancel(rig.runtime, probes[way][CULPRIT].id), PENSTOCK_EBUSY, NULL);
        kill(worker, SIGKILL);
        rig_drain(&rig);
    }
    assert_outcomes(1 << CULPRIT, PENSTOCK_ECANCELED, "cancelled");
    assert_int_equal(rig_health(&rig).workers_lost, WAYS);
    rig_close(&rig);
}

/* An unguarded kernel faults ahead of the runs, which have the kernel that has replaced it. */
TEST(a_suspension_fails_every_batch_of_the_runs_behind_it)
{
    rig_open_for_group_faults(&rig, for_runs((penstock_options){.depth = 1}));
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){.fault_limit = 1}));
    rig_guard_probes(&rig);
    pid_t worker = rig_hold_worker(&rig);
    struct probe probe;
    probe_start(&probe, &rig, 10, TRAP);
    assert_ok(penstock_pipeline_replace(rig.pipeline, 0, rig.program, NULL));
    add_queue();
    prepare(COMPUTE);
    submit_runs();
    release_worker(worker);
    finish(ALL, PENSTOCK_ESUSPENDED, "fault_limit of 1");
    assert_failed(&probe, PENSTOCK_EFAULT, "faulted");
    for (int way = 0; way < WAYS; way++)
        assert_refused(probe_submit(&probes[way][0]), PENSTOCK_ESUSPENDED, "resume");
    assert_ok(penstock_pipeline_resume(rig.pipeline));
    release_worker(hold_runs(COMPUTE));
    finish(0, 0, NULL);
    rig_close(&rig);
}

TEST(an_abort_cancels_every_batch_of_a_run)
{
    for (int is_claimed = 0; is_claimed <= 1; is_claimed++) {
        open_rig((penstock_options){0}, (penstock_pipeline_options){0});
        pid_t worker = hold_runs(HANG);
        if (is_claimed) {
            release_worker(worker);
            rig_await_running(&rig, NULL);
        }
        rig_begin_close(&rig, PENSTOCK_CLOSE_ABORT);
        for (int way = 0; way < WAYS; way++)
            assert_refused(probe_submit(&(struct probe){&rig, rig.pipeline, probes[way][0].queue}),
                           PENSTOCK_ECLOSED, NULL);
        rig_await_close(&rig);
        assert_outcomes(ALL, PENSTOCK_ECANCELED, "ABORT");
    }
}

TEST(the_memory_of_runs_stays_out_of_the_pool_if_their_worker_never_exits)
{
    open_rig((penstock_options){.worker_timeout_ms = device_is("cpu") ? 2000 : 15000},
             (penstock_pipeline_options){0});
    pid_t worker = hold_runs(HANG);
    release_worker(worker);
    rig_await_claims(&rig);
    pid_t held = rig_hold_exit(&rig, worker);
    uint64_t used = rig_runtime_stats(&rig).pool_used_bytes;
    kill(worker, SIGKILL);
    finish(ALL, PENSTOCK_EDEVICELOST, "had not exited");
    assert_refused(probe_submit(&probes[QUEUED][0]), PENSTOCK_EDEVICELOST, "the queue's slab");
    assert_ok(penstock_queue_close(queue, NULL, NULL));
    rig.queue = NULL;
    for (size_t i = 0; i < COUNT; i++)
        probe_release(&probes[SUBMITTED][i]);
    assert_int_equal(rig_runtime_stats(&rig).pool_used_bytes, used);
    /* A close would wait for the worker once more. It may or may not reap one that has exited. */
    allow_exit(held);
    rig_close(&rig);
    (void)waitpid(worker, NULL, 0);
}

/* The second run sees only the first batch of the first as load, which is enough to part them. */
TEST(runs_spread_over_devices_and_move_whole_from_a_lost_one)
{
    open_rig(losable_devices(2), (penstock_pipeline_options){0});
    prepare(COMPUTE);
    rig_await_idle_devices(&rig);
    hold_device(&rig, 0);
    pid_t survivor = hold_device(&rig, 1);
    submit_runs();
    assert_int_equal(stats_of(&rig, 0).open, COUNT);
    assert_int_equal(stats_of(&rig, 1).open, COUNT);
    lose_device(&rig, 0);
    release_worker(survivor);
    finish(0, 0, NULL);
    for (int way = 0; way < WAYS; way++)
        for (size_t i = 0; i < COUNT; i++)
            assert_int_equal(probes[way][i].device, 1);
    assert_int_equal(stats_of(&rig, 0).moved, COUNT);
    assert_int_equal(stats_of(&rig, 0).open + stats_of(&rig, 1).open, 0);
    rig_close(&rig);
}

/* The runs are longer than a group may be, since the test has lifted their limits. */
TEST(a_run_that_the_worker_cannot_start_as_one_is_split)
{
    open_rig((penstock_options){0}, (penstock_pipeline_options){.group_limit = COUNT - 1});
    release_worker(hold_runs(TRAP));
    finish(1 << CULPRIT, PENSTOCK_EFAULT, "probe");
    assert_int_equal(probes[QUEUED][0].called_with, 1);
    assert_int_equal(rig_pipeline_stats(&rig).replays, 0);
    rig_close(&rig);
}
