/* Tests replacing a pipeline's kernel while it has outstanding batches. */
#include "support/answers.h"
#include "support/processes.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static struct rig rig;
static penstock_program *other;

/* This kernel has a wider scalar, so its batches have a different size. */
static const char successor[] =
    "__global__ void first(const int *table, int *y, double add) { *y = 2 * *table + add; }\n"
    "__global__ void second(const int *, int *y, long) { if (threadIdx.x == 0) *y += 2; }\n"
    "__global__ void fewer(const int *, int *y) {}\n"
    "__global__ void retyped(const int *, float *y, int) {}\n"
    "__global__ void reader(const int *, const int *y, int) {}\n"
    "__global__ void faulty(const int *, int *y, int) { __trap(); }\n";

static void plan_launches(penstock_program *program, size_t count)
{
    penstock_launch launches[] = {{program, "first"}, {program, "second"}};
    assert_ok(rig_plan(
        &rig, (penstock_pipeline_options){
                  SLOTS({"table", PENSTOCK_SLOT_CONSTANT, .data = &(int){1000}, .data_size = 4},
                        {"y", PENSTOCK_SLOT_OUTPUT}, {"add", PENSTOCK_SLOT_SCALAR}),
                  .launches = launches, .launch_count = count}));
}

static void open_with_launches(size_t count, penstock_options options)
{
    rig_open(&rig, options, successor);
    other = rig.program;
    rig_compile(
        &rig,
        "__global__ void first(const int *table, int *y, int add) { *y = *table + add; }\n"
        "__global__ void second(const int *, int *y, int) { if (threadIdx.x == 0) *y += 1; }\n");
    plan_launches(rig.program, count);
}

struct job {
    penstock_buffer *y;
    int status;
    size_t place;
    bool names_crashes;
};

static void on_done(const penstock_result *result, void *user)
{
    struct job *job = user;
    job->status = result->status;
    job->place = ++rig.ended;
    job->names_crashes = strstr(result->message, "has crashed two workers");
}

static void start(struct job *job, int add)
{
    *job = (struct job){rig_buffer(&rig, NULL, sizeof(int))};
    penstock_batch batch = {
        PENSTOCK_BATCH_INIT, .items = 1, .on_done = on_done, .user = job,
        BINDINGS(penstock_bind_nothing(), penstock_bind_buffer(job->y), penstock_bind_int(add))};
    assert_ok(penstock_submit(rig.pipeline, &batch, NULL));
}

static int answer_of(const struct job *job)
{
    assert_ok(job->status);
    return *(int *)penstock_buffer_data(job->y);
}

static int run_one(void)
{
    struct job job;
    start(&job, 0);
    rig_drain(&rig);
    return answer_of(&job);
}

/* The worker is stopped, so every batch is still waiting when the kernel is replaced. */
static void replace_between_waiting_batches(int signal_after)
{
    struct job jobs[40];
    open_with_launches(1, (penstock_options){0});
    rig_standby(&rig);
    pid_t worker = rig_worker(&rig);
    kill(worker, SIGSTOP);
    WAIT_UNTIL(is_stopped(worker));
    for (int i = 0; i < (int)LENGTH(jobs); i++) {
        if (i % 10 == 0 && i > 0)
            assert_ok(
                penstock_pipeline_replace(rig.pipeline, 0, i / 10 % 2 ? other : rig.program, NULL));
        start(&jobs[i], i);
    }
    penstock_program_release(rig.program);
    penstock_program_release(other);
    penstock_pipeline_release(rig.pipeline);
    kill(worker, signal_after);
    rig_drain(&rig);
    for (int i = 0; i < (int)LENGTH(jobs); i++) {
        assert_int_equal(answer_of(&jobs[i]), (i / 10 % 2 ? 2000 : 1000) + i);
        assert_int_equal(jobs[i].place, i + 1);
    }
    RUN_UNTIL(&rig, bytes_held_open(getpid(), "penstock-store") == 0);
    rig_close(&rig);
}

TEST(each_batch_runs_the_kernel_that_it_was_accepted_for)
{
    replace_between_waiting_batches(SIGCONT);
}

TEST(each_batch_keeps_its_kernel_when_its_worker_is_lost)
{
    replace_between_waiting_batches(SIGKILL);
}

TEST(one_launch_or_all_can_be_replaced_and_the_old_program_goes)
{
    open_with_launches(2, (penstock_options){0});
    assert_int_equal(run_one(), 1001);
    assert_ok(penstock_pipeline_replace(rig.pipeline, 1, other, NULL));
    assert_int_equal(run_one(), 1002);
    assert_ok(penstock_pipeline_replace(rig.pipeline, PENSTOCK_ALL_LAUNCHES, other, NULL));
    assert_int_equal(run_one(), 2002);
    uint64_t with_both = bytes_held_open(getpid(), "penstock-store");
    assert_ok(
        BUILD(&rig, .source = "__global__ void renamed(const int *, int *y, int) { *y = 5; }"));
    assert_refused(penstock_pipeline_replace(rig.pipeline, 0, rig.program, NULL), PENSTOCK_EINVAL,
                   "no kernel named first");
    assert_ok(penstock_pipeline_replace(rig.pipeline, 0, rig.program, "renamed"));
    assert_int_equal(run_one(), 7);
    RUN_UNTIL(&rig, bytes_held_open(getpid(), "penstock-store") <= with_both);
    rig_close(&rig);
}

TEST(a_kernel_that_does_not_suit_is_refused_and_the_old_one_stays)
{
    open_with_launches(1, (penstock_options){0});
    penstock_pipeline *pipeline = rig.pipeline;
    assert_refused(penstock_pipeline_replace(pipeline, 0, other, "fewer"), PENSTOCK_EINVAL,
                   "fewer takes 2 arguments but is given 3");
    assert_refused(
        penstock_pipeline_replace(pipeline, 0, other, "retyped"), PENSTOCK_EINVAL,
        "parameter 2 of retyped (float*), slot \"y\": the kernel that it replaces takes int*");
    assert_refused(penstock_pipeline_replace(pipeline, 0, other, "reader"), PENSTOCK_EINVAL,
                   "an output needs a pointer that is not const");
    assert_refused(penstock_pipeline_replace(pipeline, 1, other, NULL), PENSTOCK_EINVAL,
                   "no launch 1");
    assert_refused(penstock_pipeline_replace(pipeline, PENSTOCK_ALL_LAUNCHES, other, "first"),
                   PENSTOCK_EINVAL, "no kernel is named");
    assert_refused(penstock_pipeline_replace(pipeline, 0, NULL, NULL), PENSTOCK_EINVAL,
                   "no program");
    assert_refused(BUILD(&rig, .source = "", DEFINES("?")), PENSTOCK_EINVAL, "define");
    assert_refused(penstock_pipeline_replace(pipeline, 0, rig.program, NULL), PENSTOCK_EINVAL,
                   "define");
    assert_int_equal(run_one(), 1000);
    rig_close(&rig);
}

TEST(a_kernel_with_other_structs_or_that_could_not_be_launched_is_refused)
{
    rig_open(&rig, (penstock_options){0},
             "__global__ void k(float2 *y) {}\n__global__ void ints(int2 *y) {}\n"
             "__global__ void __launch_bounds__(128) small(float2 *y) {}\n");
    penstock_launch launch = {rig.program, "k", .shape = &(penstock_shape){.block = {256}}};
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){SLOTS({"y", PENSTOCK_SLOT_OUTPUT}),
                                                         .launches = &launch}));
    assert_refused(penstock_pipeline_replace(rig.pipeline, 0, rig.program, "ints"), PENSTOCK_EINVAL,
                   "takes float2*");
    if (device_is("cuda"))
        assert_refused(penstock_pipeline_replace(rig.pipeline, 0, rig.program, "small"),
                       PENSTOCK_E2BIG, "launch bounds allow 128");
    assert_ok(BUILD(&rig, .source = "__global__ void renamed(float2 *y) {}"));
    assert_ok(penstock_pipeline_replace(rig.pipeline, PENSTOCK_ALL_LAUNCHES, rig.program, NULL));
    rig_close(&rig);
}

TEST(a_fault_names_the_kernel_that_has_been_replaced_since)
{
    struct job jobs[2];
    open_with_launches(1, (penstock_options){0});
    penstock_program *guarded = rig.program;
    rig.compile_flags = PENSTOCK_COMPILE_UNGUARDED;
    rig_compile(&rig, successor);
    other = rig.program;
    rig.program = guarded;
    assert_ok(penstock_pipeline_replace(rig.pipeline, 0, other, "faulty"));
    start(&jobs[0], 0);
    assert_ok(penstock_pipeline_replace(rig.pipeline, 0, rig.program, "first"));
    penstock_program_release(other);
    start(&jobs[1], 1);
    rig_drain(&rig);
    assert_int_equal(jobs[0].status, PENSTOCK_EFAULT);
    assert_string_equal(rig_event(&rig, PENSTOCK_EVENT_FAULT)->kernel, "faulty");
    assert_int_equal(answer_of(&jobs[1]), 1001);
    rig_close(&rig);
}

TEST(a_constant_is_not_uploaded_again)
{
    /* One allocation is for the constant, and one for the arena of each frame. */
    give_orders("TEST_ALLOCATIONS=2");
    open_with_launches(1, (penstock_options){.worker_path = TEST_WORKER_PATH,
                                             .depth = 1,
                                             .flags = PENSTOCK_NO_STANDBY});
    assert_int_equal(run_one(), 1000);
    assert_ok(penstock_pipeline_replace(rig.pipeline, 0, other, NULL));
    assert_int_equal(run_one(), 2000);
    rig_close(&rig);
}

static void crash_in_the_second_program(const char *call, unsigned calls_before)
{
    give_orders("TEST_CALL=%u TEST_POINT=before-%s TEST_MISHAP=kill", calls_before + 1, call);
    open_with_launches(
        1, (penstock_options){.worker_path = TEST_WORKER_PATH, .restart_delay_ms = PENSTOCK_OFF});
    assert_int_equal(run_one(), 1000);
    struct job jobs[2];
    penstock_pipeline *valid = rig.pipeline;
    plan_launches(other, 1);
    start(&jobs[0], 0);
    rig_drain(&rig);
    assert_int_equal(jobs[0].status, PENSTOCK_ELAUNCH);
    assert_true(jobs[0].names_crashes);
    rig.pipeline = valid;
    start(&jobs[1], 1);
    rig_drain(&rig);
    assert_int_equal(answer_of(&jobs[1]), 1001);
    rig_close(&rig);
}

TEST(a_program_that_crashes_workers_as_it_loads_fails_only_its_own_batches)
{
    crash_in_the_second_program("load", 1);
}

/* A driver can defer most of the loading until the kernel is looked up. */
TEST(a_program_that_crashes_workers_at_kernel_lookup_fails_only_its_own_batches)
{
    /* The first program's lookups are of its kernel and of the gather/scatter kernel. */
    crash_in_the_second_program("find", 2);
}
