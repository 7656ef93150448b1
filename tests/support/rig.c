#include "rig.h"

#include "processes.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

static void keep_event(const penstock_event *event, void *user)
{
    struct rig *rig = user;
    if (rig->event_count == LENGTH(rig->events))
        return;
    struct seen_event *seen = &rig->events[rig->event_count++];
    *seen = (struct seen_event){.event = *event, .ended_before = rig->ended};
    (void)snprintf(seen->message, sizeof seen->message, "%s", event->message);
    (void)snprintf(seen->kernel, sizeof seen->kernel, "%s", event->kernel);
}

static void keep_line(const penstock_log_line *line, void *user)
{
    struct rig *rig = user;
    size_t length = strlen(rig->log);
    (void)snprintf(rig->log + length, sizeof rig->log - length, "%s\n", line->text);
}

const struct seen_event *rig_event(const struct rig *rig, uint32_t kind)
{
    for (size_t i = 0; i < rig->event_count; i++)
        if (rig->events[i].event.kind == kind)
            return &rig->events[i];
    return NULL;
}

size_t rig_count_events(const struct rig *rig, uint32_t kind)
{
    size_t count = 0;
    for (size_t i = 0; i < rig->event_count; i++)
        count += rig->events[i].event.kind == kind;
    return count;
}

penstock_health health_of(struct rig *rig, size_t device)
{
    penstock_health health = {PENSTOCK_HEALTH_INIT};
    assert_ok(penstock_get_health(rig->runtime, device, &health));
    return health;
}

penstock_runtime_stats rig_runtime_stats(const struct rig *rig)
{
    penstock_runtime_stats stats = {PENSTOCK_RUNTIME_STATS_INIT};
    assert_ok(penstock_get_runtime_stats(rig->runtime, &stats));
    return stats;
}

penstock_stats rig_pipeline_stats(const struct rig *rig)
{
    penstock_stats stats = {PENSTOCK_STATS_INIT};
    assert_ok(penstock_get_pipeline_stats(rig->pipeline, &stats));
    return stats;
}

pid_t worker_of(struct rig *rig, size_t device)
{
    pid_t pid;
    WAIT_UNTIL((pid = health_of(rig, device).worker_pid) != 0);
    return pid;
}

void rig_replace_worker(struct rig *rig, const char *orders)
{
    /* A worker can be lost by itself at any time, so the count and the id come from one reading. */
    penstock_health before;
    WAIT_UNTIL((before = rig_health(rig)).worker_pid != 0);
    give_orders("%s", orders);
    kill(before.worker_pid, SIGKILL);
    WAIT_UNTIL(rig_health(rig).workers_lost > before.workers_lost);
}

pid_t rig_standby(struct rig *rig)
{
    pid_t pid;
    WAIT_UNTIL((pid = rig_health(rig).standby_pid) != 0);
    return pid;
}

pid_t hold_device(struct rig *rig, size_t device)
{
    pid_t worker = worker_of(rig, device);
    kill(worker, SIGSTOP);
    WAIT_UNTIL(is_stopped(worker));
    return worker;
}

void release_worker(pid_t worker)
{
    kill(worker, SIGCONT);
}

pid_t rig_hold_exit(struct rig *rig, pid_t worker)
{
    pid_t thread = find_thread(worker, "");
    if (ptrace(PTRACE_SEIZE, thread, NULL, NULL) != 0) {
        rig_close(rig);
        skip_because("ptrace is not allowed here");
    }
    return thread;
}

void allow_exit(pid_t thread)
{
    assert_int_equal(waitpid(thread, NULL, __WALL), thread);
}

void rig_open(struct rig *rig, penstock_options options, const char *source)
{
    *rig = (struct rig){.loop = options.loop};
    if (rig->loop)
        assert_int_equal(uv_loop_init(rig->loop), 0);
    options = with_test_defaults(options);
    if (!options.user && !options.on_pool_room && !options.on_event && !options.on_log) {
        options.on_event = keep_event;
        options.on_log = keep_line;
        options.user = rig;
    }
    assert_ok(penstock_open(&options, &rig->runtime));
    if (source)
        rig_compile(rig, source);
}

void rig_open_unguarded(struct rig *rig, penstock_options options, const char *source)
{
    rig_open(rig, options, NULL);
    rig->compile_flags = PENSTOCK_COMPILE_UNGUARDED;
    if (source)
        rig_compile(rig, source);
}

void rig_compile(struct rig *rig, const char *source)
{
    penstock_compile_options options = {PENSTOCK_COMPILE_INIT, .source = source,
                                        .flags = rig->compile_flags};
    assert_ok(penstock_compile(rig->runtime, &options, &rig->program));
    rig_await_program(rig);
}

void rig_await_program(struct rig *rig)
{
    RUN_UNTIL(rig, penstock_program_status(rig->program) != PENSTOCK_EPENDING);
    assert_ok(penstock_program_status(rig->program));
}

int rig_plan(struct rig *rig, penstock_pipeline_options plan)
{
    penstock_launch only = {.program = rig->program};
    plan.size = sizeof plan;
    plan.slot_stride = sizeof(penstock_slot);
    plan.launch_stride = sizeof(penstock_launch);
    plan.shape_stride = sizeof(penstock_shape);
    plan.launches = plan.launches ? plan.launches : &only;
    plan.launch_count = plan.launch_count ? plan.launch_count : 1;
    return penstock_pipeline_create(rig->runtime, &plan, &rig->pipeline);
}

int rig_run(struct rig *rig, penstock_batch batch)
{
    batch.size = sizeof batch;
    batch.binding_stride = sizeof(penstock_binding);
    batch.shape_stride = sizeof(penstock_shape);
    return penstock_submit_wait(rig->pipeline, &batch);
}

void expect_success(const penstock_result *result, void *user)
{
    (void)user;
    assert_ok(result->status);
}

void ignore_result(const penstock_result *result, void *user)
{
    (void)result;
    (void)user;
}

void rig_turn(struct rig *rig)
{
    if (rig->loop) {
        uv_run(rig->loop, UV_RUN_NOWAIT);
        sleep_milliseconds(1);
    } else {
        if (rig->queue)
            assert_ok(penstock_queue_dispatch(rig->queue, 1));
        int status = penstock_dispatch(rig->runtime, rig->queue ? 1 : 10);
        assert_false(rig->closed);
        assert_ok(status == PENSTOCK_ECLOSED
                      ? penstock_close_wait(rig->runtime, PENSTOCK_CLOSE_DRAIN)
                      : status);
    }
}

static void on_closed(void *user)
{
    struct rig *rig = user;
    assert_false(rig->closed);
    rig->closed = true;
}

void rig_begin_close(struct rig *rig, penstock_close_mode mode)
{
    assert_ok(penstock_close(rig->runtime, mode, on_closed, rig));
}

void rig_await_close(struct rig *rig)
{
    RUN_UNTIL(rig, rig->closed);
    if (rig->loop)
        assert_int_equal(uv_loop_close(rig->loop), 0);
}

void rig_close(struct rig *rig)
{
    rig_begin_close(rig, PENSTOCK_CLOSE_DRAIN);
    rig_await_close(rig);
}

penstock_buffer *rig_buffer(struct rig *rig, const void *contents, uint64_t size)
{
    penstock_buffer *buffer = NULL;
    assert_ok(penstock_buffer_acquire(rig->runtime, size, &buffer));
    if (contents)
        memcpy(penstock_buffer_data(buffer), contents, size);
    else
        memset(penstock_buffer_data(buffer), POISON, size);
    return buffer;
}

bool is_filled(const void *data, size_t size, unsigned char byte)
{
    const unsigned char *bytes = data;
    return size == 0 || (bytes[0] == byte && memcmp(bytes, bytes + 1, size - 1) == 0);
}

void rig_drain(struct rig *rig)
{
    /* A drain does not run a queue's callbacks, although it waits for them. */
    if (rig->queue)
        RUN_UNTIL(rig, penstock_drain_wait(rig->runtime, NULL, 0) == 0);
    assert_ok(penstock_drain_wait(rig->runtime, NULL, 120000));
}

void give_orders(const char *format, ...)
{
    char orders[PATH_MAX];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(orders, sizeof orders, format, args);
    va_end(args);
    /* The rename keeps a worker that is starting from reading half a file. */
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/orders", scratch_folder());
    assert_int_equal(rename(scratch_file("draft", orders), path), 0);
    if (!getenv("TEST_ORDERS"))
        set_variable("TEST_ORDERS", path);
}
