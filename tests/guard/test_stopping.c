/* Tests that cancels and time limits stop guarded kernels, with no loss of a worker. */
#include "jobs.h"

#include <stdlib.h>
#include <unistd.h>

enum { GROUP = 8, CULPRIT = 3, LIMIT_MS = 300 };

/* Kernels of so many blocks take turns on any device. */
enum { WIDE_ITEMS = 256 * BLOCK_THREADS };

/* Lets the first worker start, so that a short wait is enough for a later batch to be running. */
static void open_warm(penstock_pipeline_options plan, penstock_slot state)
{
    open_for_jobs((penstock_options){0});
    plan_jobs((penstock_pipeline_options){0}, NO_STATE);
    struct job first = {1};
    start_job(&first);
    assert_succeeded(&first);
    plan_jobs(plan, state);
}

static void cancel_on_device(const struct job *job)
{
    assert_refused(penstock_cancel(rig.runtime, job->id), PENSTOCK_EBUSY, "is being stopped");
}

TEST(a_cancel_stops_a_running_kernel_and_one_that_is_queued_on_the_device)
{
    open_warm((penstock_pipeline_options){.group_limit = 1, .fault_limit = 1}, NO_STATE);
    for (int round = 0; round < 2; round++) {
        struct job jobs[] = {{100, SPIN}, {100, SPIN}, {100}};
        start_together(jobs, LENGTH(jobs));
        sleep_milliseconds(300);
        cancel_on_device(&jobs[1]);
        cancel_on_device(&jobs[0]);
        assert_job_failed(&jobs[0], PENSTOCK_ECANCELED, "cancelled");
        assert_job_failed(&jobs[1], PENSTOCK_ECANCELED, "cancelled");
        assert_succeeded(&jobs[2]);
        assert_int_equal(jobs[2].attempts, 1);
    }
    assert_no_worker_was_lost();
    rig_close(&rig);
}

TEST(a_cancel_ends_a_claimed_batch_that_still_waits_for_the_kernel_before_it)
{
    open_warm((penstock_pipeline_options){.flags = PENSTOCK_PIPELINE_UNORDERED |
                                                   PENSTOCK_PIPELINE_CHECKED},
              NO_STATE);
    /* A batch with a deadline is uploaded, but not launched while a kernel is in its way. */
    struct job jobs[] = {{WIDE_ITEMS, SPIN}, {100, .deadline_ms = 600000}};
    start_together(jobs, LENGTH(jobs));
    sleep_milliseconds(300);
    cancel_on_device(&jobs[1]);
    assert_job_failed(&jobs[1], PENSTOCK_ECANCELED, "cancelled");
    assert_int_equal(jobs[1].attempts, 0);
    assert_false(jobs[0].has_ended);
    cancel_on_device(&jobs[0]);
    assert_job_failed(&jobs[0], PENSTOCK_ECANCELED, "cancelled");
    rig_close(&rig);
}

static void start_group(struct job *jobs)
{
    for (size_t i = 0; i < GROUP; i++)
        jobs[i] = (struct job){100, i == CULPRIT ? SPIN : BEHAVE};
    start_together(jobs, GROUP);
}

static void assert_others_succeeded(struct job *jobs, uint32_t attempts)
{
    for (size_t i = 0; i < GROUP; i++) {
        if (i != CULPRIT)
            assert_succeeded(&jobs[i]);
        assert_int_equal(jobs[i].attempts, attempts);
    }
}

TEST(a_cancel_stops_one_member_of_a_group)
{
    open_warm((penstock_pipeline_options){IN_GROUPS}, NO_STATE);
    struct job jobs[GROUP];
    start_group(jobs);
    sleep_milliseconds(300);
    cancel_on_device(&jobs[CULPRIT]);
    assert_job_failed(&jobs[CULPRIT], PENSTOCK_ECANCELED, "cancelled");
    assert_int_equal(jobs[CULPRIT].group_size, GROUP);
    assert_others_succeeded(jobs, 1);
    assert_no_worker_was_lost();
    rig_close(&rig);
}

TEST(a_cancel_rolls_state_back)
{
    open_warm((penstock_pipeline_options){.flags = PENSTOCK_PIPELINE_SKIP_FAILED},
              (penstock_slot){.kind = PENSTOCK_SLOT_STATE});
    struct job jobs[] = {{1}, {10, SPIN}, {100}};
    start_together(jobs, LENGTH(jobs));
    assert_succeeded(&jobs[0]);
    sleep_milliseconds(300);
    cancel_on_device(&jobs[1]);
    assert_job_failed(&jobs[1], PENSTOCK_ECANCELED, "cancelled");
    assert_succeeded(&jobs[2]);
    unsigned total;
    assert_ok(penstock_pipeline_copy_state(rig.pipeline, "total", &total, sizeof total));
    assert_int_equal(total, 101);
    assert_no_worker_was_lost();
    rig_close(&rig);
}

TEST(a_cancel_does_not_cost_uncommitted_state)
{
    open_warm((penstock_pipeline_options){0}, NO_STATE);
    struct job ahead = {WIDE_ITEMS, SPIN};
    start_job(&ahead);
    plan_jobs((penstock_pipeline_options){0},
              (penstock_slot){.kind = PENSTOCK_SLOT_STATE, .flags = PENSTOCK_SLOT_UNCOMMITTED});
    struct job job = {WIDE_ITEMS};
    start_job(&job);
    sleep_milliseconds(300);
    assert_refused(penstock_cancel(rig.runtime, job.id), PENSTOCK_EBUSY, "will not run again");
    cancel_on_device(&ahead);
    assert_succeeded(&job);
    rig_close(&rig);
}

static penstock_pipeline *plan_other(penstock_program *program, const char *kernel,
                                     uint64_t scratch_items)
{
    penstock_slot slot = {"y", PENSTOCK_SLOT_SCRATCH, .per_batch = scratch_items};
    penstock_pipeline_options plan = {PENSTOCK_PIPELINE_INIT, .slots = &slot, .slot_count = 1,
                                      .launches = &(penstock_launch){program, kernel},
                                      .launch_count = 1};
    penstock_pipeline *pipeline;
    assert_ok(penstock_pipeline_create(rig.runtime, &plan, &pipeline));
    return pipeline;
}

static void count_success(const penstock_result *result, void *user)
{
    assert_string_equal(result->message, "");
    ++*(size_t *)user;
}

/* Each step needs a call of a GPU's driver that waits for the running kernel. */
TEST(a_kernel_stops_while_the_worker_has_to_load_free_or_grow_something)
{
    static const char source[] = "__global__ void first(int *y) { *y = 1; }\n"
                                 "__global__ void second(int *y) { *y = 2; }\n"
                                 "__global__ void deep(int *y) { volatile int own[999];\n"
                                 "    own[*y] = 1; *y = own[*y]; }\n";
    static const struct {
        const char *kernel; /* or NULL to release the program */
        uint64_t scratch_items;
    } steps[] = {{"first", 1}, {"second", 1}, {"second", 1 << 20}, {"deep", 1}, {NULL}};
    open_warm((penstock_pipeline_options){0}, NO_STATE);
    penstock_program *program;
    assert_ok(penstock_compile(rig.runtime,
                               &(penstock_compile_options){PENSTOCK_COMPILE_INIT, .source = source},
                               &program));
    assert_ok(penstock_program_wait(program, -1));
    size_t done = 0;
    for (size_t i = 0; i < LENGTH(steps); i++) {
        struct job job = {1, SPIN};
        start_job(&job);
        sleep_milliseconds(100);
        if (steps[i].kernel) {
            penstock_pipeline *other = plan_other(program, steps[i].kernel, steps[i].scratch_items);
            penstock_batch batch = {PENSTOCK_BATCH_INIT, .items = 1, .on_done = count_success,
                                    .user = &done};
            assert_ok(penstock_submit(other, &batch, NULL));
            penstock_pipeline_release(other);
        } else {
            penstock_program_release(program);
        }
        sleep_milliseconds(200);
        (void)penstock_cancel(rig.runtime, job.id);
        assert_job_failed(&job, PENSTOCK_ECANCELED, "cancelled");
        rig_drain(&rig);
        assert_no_worker_was_lost();
    }
    assert_int_equal(done, LENGTH(steps) - 1);
    rig_close(&rig);
}

TEST(a_time_limit_stops_the_kernel_and_counts_as_a_fault)
{
    open_warm(
        (penstock_pipeline_options){.timeout_ms = LIMIT_MS, .fault_limit = 2, .group_limit = 1},
        NO_STATE);
    for (uint32_t round = 0; round < 2; round++) {
        struct job jobs[] = {{100}, {100, SPIN}};
        uint64_t start = milliseconds_now();
        start_together(jobs, LENGTH(jobs));
        assert_succeeded(&jobs[0]);
        assert_job_failed(&jobs[1], PENSTOCK_ETIMEDOUT,
                          "the kernel work timed out: it ran for more than its limit of 300 ms");
        assert_true(milliseconds_now() - start >= LIMIT_MS);
        assert_string_equal(jobs[1].kernel, "work");
        assert_int_equal(jobs[1].attempts, 1);
        assert_int_equal(rig_health(&rig).suspended_pipelines, round);
    }
    assert_no_worker_was_lost();
    rig_close(&rig);
}

TEST(a_group_that_times_out_runs_again_one_by_one_and_counts_once)
{
    open_warm((penstock_pipeline_options){IN_GROUPS, .timeout_ms = LIMIT_MS, .fault_limit = 2},
              NO_STATE);
    struct job jobs[GROUP];
    start_group(jobs);
    assert_job_failed(&jobs[CULPRIT], PENSTOCK_ETIMEDOUT, "the kernel work timed out");
    assert_others_succeeded(jobs, 2);
    assert_int_equal(rig_health(&rig).suspended_pipelines, 0);
    assert_no_worker_was_lost();
    rig_close(&rig);
}

TEST(cancels_that_race_with_results_and_violations_touch_no_other_batch)
{
    enum { JOBS = 12, ROUNDS = 300 };
    open_warm((penstock_pipeline_options){.group_limit = 3}, NO_STATE);
    unsigned seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        struct job jobs[JOBS];
        for (struct job *job = jobs; job < jobs + JOBS; job++) {
            *job = (struct job){1000, rand_r(&seed) % 4 ? BEHAVE : READ_X, 1000};
            start_job(job);
        }
        usleep((useconds_t)rand_r(&seed) % 500);
        for (size_t i = 0; i < JOBS; i += 2)
            (void)penstock_cancel(rig.runtime, jobs[i].id);
        rig_drain(&rig);
        for (size_t i = 0; i < JOBS; i++) {
            if (i % 2 == 0 && jobs[i].status == PENSTOCK_ECANCELED)
                assert_job_failed(&jobs[i], PENSTOCK_ECANCELED, "cancelled");
            else if (jobs[i].deed == READ_X)
                assert_job_failed(&jobs[i], PENSTOCK_EFAULT, fault_of(READ_X, "a read"));
            else
                assert_succeeded(&jobs[i]);
        }
    }
    assert_no_worker_was_lost();
    rig_close(&rig);
}

TEST(a_kernel_that_does_not_stop_costs_its_worker)
{
    give_orders("TEST_NO_STOPS=1");
    open_for_jobs((penstock_options){.worker_path = TEST_WORKER_PATH});
    plan_jobs((penstock_pipeline_options){0}, NO_STATE);
    struct job job = {1};
    start_job(&job);
    assert_succeeded(&job);
    job.deed = SPIN;
    start_job(&job);
    sleep_milliseconds(300);
    uint64_t start = milliseconds_now();
    cancel_on_device(&job);
    assert_job_failed(&job, PENSTOCK_ECANCELED, "cancelled");
    /* The watchdog's first step can have begun just before the cancel. */
    assert_in_range(milliseconds_now() - start, 400, 20000);
    assert_contains(rig_event(&rig, PENSTOCK_EVENT_FAULT)->message, "within 500 ms of a cancel");

    plan_jobs((penstock_pipeline_options){.timeout_ms = LIMIT_MS}, NO_STATE);
    start = milliseconds_now();
    start_job(&job);
    assert_job_failed(&job, PENSTOCK_ETIMEDOUT, "the kernel work timed out");
    assert_in_range(milliseconds_now() - start, LIMIT_MS + 500, 20000);
    assert_int_equal(rig_health(&rig).workers_lost, 2);
    rig_close(&rig);
}
