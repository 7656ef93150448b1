/* Guarded kernels of different flights run at the same time, and blame and time limits stay exact.
 */
#include "support/rig.h"

#include <stdio.h>

/* WAIT keeps every block busy for `value` milliseconds. CRASH soon does what the guard cannot
 * catch. */
enum deed { ADD, WAIT, STRAY, CRASH };

enum { BLOCK = 1024, ONE_BLOCK = 100, LONG_MS = 20000, LIMIT_MS = 400 };

static const char source[] = TIMER_SOURCE
    "enum Deed { ADD, WAIT, STRAY, CRASH };\n"
    "__constant__ int offset;\n"
    "__global__ void __launch_bounds__(1024) work(int *y, unsigned n, Deed deed, int value) {\n"
    "    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (deed == WAIT && threadIdx.x == 0) wait_for(value * 1000000LL);\n"
    "    if (deed == CRASH) wait_for(300000000);\n"
    "    if (deed == STRAY) y[n] = 1;\n"
    "#ifdef PENSTOCK_CPU\n"
    "    if (deed == CRASH) ((void (*)())(size_t)value)();\n"
    "#else\n"
    "    __shared__ int small[2];\n"
    "    if (deed == CRASH) small[value] = 1;\n"
    "    __syncthreads();\n"
    "    if (deed == CRASH) value = small[n & 1];\n"
    "#endif\n"
    "    if (i < n) y[i] = value + i;\n"
    "}\n"
    "__global__ void shift(int *y, unsigned n, Deed, int value) {\n"
    "    if (threadIdx.x < n) y[threadIdx.x] = offset + threadIdx.x;\n"
    "}\n"
    "__global__ void follow(int *y, unsigned n, Deed deed, int value, int *last) {\n"
    "    if (deed == WAIT && threadIdx.x == 0) wait_for(value * 1000000LL);\n"
    "    if (threadIdx.x < n) y[threadIdx.x] = *last + 1 + threadIdx.x;\n"
    "    __syncthreads();\n"
    "    if (threadIdx.x == 0) *last = value;\n"
    "}\n";

struct task {
    enum deed deed;
    int value;
    unsigned items; /* default: ONE_BLOCK */
    uint64_t deadline_ms;

    penstock_buffer *y;
    uint64_t id;
    bool has_ended;
    int status;
    uint32_t attempts;
    uint32_t group_size;
    char message[512];
};

static struct rig rig;

/* The cpu device claims more multiprocessors than it has cores, so that it is scheduled alike on
 * every machine. */
static void open_rig(const char *orders)
{
    give_orders("%s %s", device_is("cpu") ? "TEST_MULTIPROCESSORS=8" : "", orders);
    rig_open(&rig, (penstock_options){.worker_path = TEST_WORKER_PATH, .pool_bytes = 32 * MIB},
             source);
}

/* So many items have two blocks for each multiprocessor, which fills a GPU. */
static unsigned filling_items(void)
{
    return 2 * BLOCK * penstock_device(rig.runtime, 0)->multiprocessors;
}

static penstock_pipeline *plan_with(const char *kernel, const char *variable,
                                    penstock_pipeline_options options)
{
    penstock_slot slots[] = {{"y", PENSTOCK_SLOT_OUTPUT},
                             {"n", PENSTOCK_SLOT_COUNT},
                             {"deed", PENSTOCK_SLOT_SCALAR},
                             {"value", PENSTOCK_SLOT_SCALAR, .variable = variable},
                             {"last", PENSTOCK_SLOT_STATE, .data_size = sizeof(int)}};
    size_t count = LENGTH(slots) - (kernel[0] != 'f');
    penstock_launch launch = {rig.program, kernel,
                              (const char *[]){"y", "n", "deed", "value", "last"}, count,
                              &(penstock_shape){.block = {BLOCK}}};
    options.slots = slots;
    options.slot_count = count;
    options.launches = &launch;
    options.launch_count = 1;
    assert_ok(rig_plan(&rig, options));
    return rig.pipeline;
}

#define PLAN(...) plan_with("work", NULL, (penstock_pipeline_options){__VA_ARGS__})

static void on_done(const penstock_result *result, void *user)
{
    struct task *task = user;
    task->has_ended = true;
    task->status = result->status;
    task->attempts = result->attempts;
    task->group_size = result->group_size;
    (void)snprintf(task->message, sizeof task->message, "%s", result->message);
}

static void start(penstock_pipeline *pipeline, struct task *task)
{
    task->items = task->items ? task->items : ONE_BLOCK;
    task->y = rig_buffer(&rig, NULL, task->items * sizeof(int));
    penstock_batch batch = {PENSTOCK_BATCH_INIT,
                            .items = task->items,
                            .on_done = on_done,
                            .user = task,
                            .deadline_ms = task->deadline_ms,
                            BINDINGS(penstock_bind_buffer(task->y), penstock_bind_nothing(),
                                     penstock_bind_int(task->deed),
                                     penstock_bind_int(task->value))};
    assert_ok(penstock_submit(pipeline, &batch, &task->id));
}

static void assert_ends(struct task *task, int status, uint32_t attempts)
{
    RUN_UNTIL(&rig, task->has_ended);
    if (task->status != status || task->attempts != attempts)
        fail_msg("%s in attempt %u: %s", penstock_status_name(task->status), task->attempts,
                 task->message);
    const int *y = penstock_buffer_data(task->y);
    for (unsigned i = 0; status == 0 && i < task->items; i++)
        assert_int_equal(y[i], task->value + (int)i);
    penstock_buffer_release(task->y);
}

static void run(penstock_pipeline *pipeline, struct task task)
{
    start(pipeline, &task);
    assert_ends(&task, 0, 1);
}

static void cancel(struct task *task)
{
    int status = penstock_cancel(rig.runtime, task->id);
    assert_true(status == 0 || status == PENSTOCK_EBUSY);
}

static void assert_no_loss_and_close(void)
{
    assert_int_equal(rig_health(&rig).workers_lost, 0);
    rig_close(&rig);
}

TEST(long_kernels_of_one_block_hold_up_nobody)
{
    open_rig("");
    penstock_pipeline *slow = PLAN(.group_limit = 1);
    penstock_pipeline *others[] = {PLAN(0), PLAN(.priority = PENSTOCK_PRIORITY_URGENT)};
    penstock_pipeline *with_state = plan_with("follow", NULL, (penstock_pipeline_options){0});
    /* There are more of them than frames. */
    struct task waiting[7];
    for (size_t i = 0; i < LENGTH(waiting); i++) {
        waiting[i] = (struct task){WAIT, LONG_MS};
        start(slow, &waiting[i]);
    }
    run(others[1], (struct task){ADD, 1});
    penstock_pipeline_release(others[1]);
    run(others[0], (struct task){ADD, 2});
    /* This one is wide, takes the copy engines, and needs a larger arena. */
    run(others[0], (struct task){ADD, 3, 800000});
    run(with_state, (struct task){ADD, 1});
    run(with_state, (struct task){ADD, 2});

    for (size_t i = LENGTH(waiting); i-- > 0;)
        cancel(&waiting[i]);
    rig_drain(&rig);
    for (size_t i = 0; i < LENGTH(waiting); i++)
        assert_int_equal(waiting[i].status, PENSTOCK_ECANCELED);
    assert_no_loss_and_close();
}

TEST(a_batch_with_a_deadline_that_waits_for_its_own_pipeline_holds_up_no_other)
{
    open_rig("");
    penstock_pipeline *with_state = plan_with("follow", NULL, (penstock_pipeline_options){0});
    penstock_pipeline *other = PLAN(0);
    struct task first = {WAIT, LONG_MS};
    struct task second = {ADD, .deadline_ms = UINT64_C(10) * LONG_MS};
    start(with_state, &first);
    start(with_state, &second);
    run(other, (struct task){ADD, 1});
    assert_false(first.has_ended);
    cancel(&first);
    assert_no_loss_and_close();
}

TEST(a_time_limit_fails_only_its_own_batch)
{
    open_rig("");
    struct task patient = {WAIT, LONG_MS};
    struct task late = {WAIT, LONG_MS};
    start(PLAN(0), &patient);
    start(PLAN(.timeout_ms = LIMIT_MS), &late);
    assert_ends(&late, PENSTOCK_ETIMEDOUT, 1);
    assert_false(patient.has_ended);
    cancel(&patient);
    assert_ends(&patient, PENSTOCK_ECANCELED, 1);
    assert_no_loss_and_close();
}

/* On a GPU, the wide kernel leaves no room for the other's block. On the cpu device it stands for
 * that, and the other takes longer than its limit by itself. */
TEST(waiting_for_multiprocessors_does_not_count_against_a_time_limit)
{
    open_rig("");
    penstock_pipeline *wide = PLAN(0);
    penstock_pipeline *impatient = PLAN(.timeout_ms = LIMIT_MS);
    run(impatient, (struct task){ADD, 1});
    struct task filling = {WAIT, LONG_MS, filling_items()};
    struct task small = {WAIT, device_is("cpu") ? 2 * LIMIT_MS : 1};
    start(wide, &filling);
    sleep_milliseconds(100);
    start(impatient, &small);
    sleep_milliseconds(3 * LIMIT_MS);
    cancel(&filling);
    assert_ends(&filling, PENSTOCK_ECANCELED, 1);
    assert_ends(&small, 0, 1);
    assert_no_loss_and_close();
}

TEST(of_wide_flights_that_were_expected_to_be_short_only_the_one_that_hangs_fails)
{
    open_rig("");
    penstock_pipeline *pipeline = PLAN(.timeout_ms = LIMIT_MS, .group_limit = 2);
    for (int i = 0; i < 4; i++)
        run(pipeline, (struct task){ADD, i, filling_items()});
    struct task tasks[8];
    pid_t worker = rig_hold_worker(&rig);
    for (int i = 0; i < (int)LENGTH(tasks); i++) {
        tasks[i] = (struct task){i == 2 ? WAIT : ADD, i == 2 ? LONG_MS : i, filling_items()};
        start(pipeline, &tasks[i]);
    }
    release_worker(worker);
    rig_drain(&rig);
    for (size_t i = 0; i < LENGTH(tasks); i++)
        assert_ends(&tasks[i], i == 2 ? PENSTOCK_ETIMEDOUT : 0, tasks[i].attempts == 1 ? 1 : 2);
    assert_no_loss_and_close();
}

TEST(a_sticky_error_beside_another_kernel_is_settled_by_replay)
{
    open_rig("");
    penstock_pipeline *innocent = PLAN(.fault_limit = 1);
    penstock_pipeline *guilty = PLAN(0);
    run(innocent, (struct task){ADD, 1});
    struct task crash = {CRASH, 1 << 20};
    struct task running = {WAIT, 1500};
    pid_t worker = rig_hold_worker(&rig);
    start(guilty, &crash);
    start(innocent, &running);
    release_worker(worker);
    assert_ends(&crash, PENSTOCK_EFAULT, 2);
    assert_ends(&running, 0, 2);
    assert_null(rig_event(&rig, PENSTOCK_EVENT_WORKER_LOST)->event.pipeline);
    assert_ptr_equal(rig_event(&rig, PENSTOCK_EVENT_FAULT)->event.pipeline, guilty);
    run(innocent, (struct task){ADD, 2});
    rig_close(&rig);
}

TEST(a_pipeline_that_cannot_replay_runs_alone_so_that_its_fault_is_its_own)
{
    open_rig("");
    penstock_pipeline *innocent = PLAN(0);
    penstock_pipeline *guilty = PLAN(.flags = PENSTOCK_PIPELINE_NO_REPLAY);
    struct task running = {WAIT, 300};
    struct task crash = {CRASH, 1 << 20};
    start(innocent, &running);
    start(guilty, &crash);
    assert_ends(&crash, PENSTOCK_EFAULT, 1);
    RUN_UNTIL(&rig, running.has_ended);
    assert_ok(running.status);
    rig_close(&rig);
}

static void start_group(penstock_pipeline *pipeline, struct task tasks[4], enum deed second)
{
    for (int i = 0; i < 4; i++) {
        tasks[i] = (struct task){i == 1 ? second : ADD, LONG_MS + i};
        start(pipeline, &tasks[i]);
    }
}

TEST(batches_that_are_never_replayed_form_groups_and_run_once)
{
    open_rig("");
    penstock_pipeline *pipeline =
        PLAN(.flags = PENSTOCK_PIPELINE_NO_REPLAY, .timeout_ms = 50, .fault_limit = 2,
             .group_limit = 4, .group_delay_us = PENSTOCK_MAX_GROUP_DELAY_US);
    struct task tasks[4];
    start_group(pipeline, tasks, WAIT);
    for (size_t i = 0; i < LENGTH(tasks); i++)
        assert_ends(&tasks[i], PENSTOCK_ETIMEDOUT, 1);
    assert_contains(tasks[0].message, "shared a launch with 3 others, and cannot be replayed");
    assert_int_equal(rig_health(&rig).suspended_pipelines, 0);

    pipeline = PLAN(.flags = PENSTOCK_PIPELINE_NO_REPLAY, .group_limit = 4,
                    .group_delay_us = PENSTOCK_MAX_GROUP_DELAY_US);
    start_group(pipeline, tasks, STRAY);
    for (size_t i = 0; i < LENGTH(tasks); i++)
        assert_ends(&tasks[i], i == 1 ? PENSTOCK_EFAULT : 0, 1);
    assert_int_equal(tasks[0].group_size, 4);

    /* Together, these would have more blocks than the device has multiprocessors. */
    pipeline =
        PLAN(.flags = PENSTOCK_PIPELINE_NO_REPLAY, .group_limit = 2, .group_delay_us = 100000);
    for (int i = 0; i < 2; i++) {
        tasks[i] = (struct task){ADD, i, filling_items() / 3};
        start(pipeline, &tasks[i]);
    }
    for (int i = 0; i < 2; i++)
        assert_ends(&tasks[i], 0, 1);
    assert_int_equal(tasks[0].group_size, 1);
    assert_no_loss_and_close();
}

TEST(state_and_variables_are_right_in_any_order_that_the_events_allow)
{
    open_rig("TEST_SEED=1");
    penstock_pipeline_options singly = {.group_limit = 1};
    penstock_pipeline *pipelines[] = {plan_with("shift", "offset", singly),
                                      plan_with("shift", "offset", singly),
                                      plan_with("follow", NULL, singly)};
    static struct task tasks[120];
    pid_t worker = rig_hold_worker(&rig);
    for (int i = 0; i < (int)LENGTH(tasks); i++) {
        /* A batch with state gives one more than the value of the one before it. */
        tasks[i] = (struct task){ADD, i + 1};
        start(pipelines[i < (int)LENGTH(tasks) / 2 ? 2 : i % 2], &tasks[i]);
    }
    release_worker(worker);
    for (size_t i = 0; i < LENGTH(tasks); i++)
        assert_ends(&tasks[i], 0, 1);
    assert_no_loss_and_close();
}
