#include "client/device/worker.h"

#include "base/clock.h"
#include "client/device/device_set.h"

#include <sys/socket.h>

static void on_line(const char *line, void *user)
{
    struct ps_worker *worker = user;
    pthread_mutex_lock(&worker->device->core->lock);
    ps_notify_line(worker->device->set->events, (penstock_log_line){.text = line,
                                                                    .device = worker->device->index,
                                                                    .pid = worker->child.pid});
    ps_unlock(worker->device->core);
}

static void on_output(struct ps_child *child, const char *data, size_t size)
{
    struct ps_worker *worker = PS_CONTAINER(child, struct ps_worker, child);
    ps_output_add(&worker->output, data, size, on_line, worker);
}

static int start_process(struct ps_worker *worker, const char *device, struct ps_error *error)
{
    const struct ps_device_set *set = worker->device->set;
    const struct ps_memory *memory = set->memory;
    const struct ps_core *core = set->core;
    worker->channel.shared->waiting = core->options.waiting;
    worker->channel.shared->wants_telemetry = set->records->is_on;
    char depth[16];
    ps_format(depth, sizeof depth, "%u", core->options.depth);
    int fds[PS_FD_SERVE_END] = {[PS_FD_CHANNEL] = worker->channel.shm.fd,
                                [PS_FD_POOL] = memory->pool.memory.fd,
                                [PS_FD_SHADOWS] = memory->shadows.fd,
                                [PS_FD_STORE] = memory->store.fd,
                                [PS_FD_REQUEST_DOORBELL] = worker->channel.doorbell_fd,
                                [PS_FD_RUNS] = memory->runs.fd,
                                [PS_FD_REPLY_DOORBELL] = core->tasks.fd,
                                [PS_FD_QUEUE_DOORBELL] = core->supervisor_fd};
    return ps_child_start(
        &worker->child, set->launcher,
        (const char *[]){"serve", device, depth, worker->device->facts.uuid, NULL},
        fds + PS_FD_FIRST_OF_ROLE, PS_FD_SERVE_END - PS_FD_FIRST_OF_ROLE, error);
}

int ps_worker_spawn(struct ps_worker *worker, const char *device, struct ps_error *error)
{
    int status = ps_channel_open(&worker->channel, error);
    if (status == 0)
        status = start_process(worker, device, error);
    if (status != 0) {
        ps_channel_close(&worker->channel);
        return status;
    }
    worker->child.on_output = on_output;
    worker->may_report = true;
    worker->start_time = ps_now();
    worker->deadline =
        ps_later(worker->start_time, ps_limit_of(worker->device->core->options.worker_timeout_ms));
    return 0;
}

/* Returns whether a report was read. The socket closes well before the process exits. */
static bool receive_report(struct ps_worker *worker, struct ps_report *report)
{
    ssize_t size = recv(worker->child.socket, report, sizeof *report, MSG_DONTWAIT);
    /* If the worker left a heartbeat unread, this error comes once, ahead of its last report. */
    if (size < 0 && errno == ECONNRESET)
        size = recv(worker->child.socket, report, sizeof *report, MSG_DONTWAIT);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return false;
    worker->may_report = size == (ssize_t)sizeof *report;
    if (worker->may_report)
        ps_report_terminate_strings(report);
    else
        worker->hung_up_at = ps_now();
    return worker->may_report;
}

void ps_worker_poll(struct ps_worker *worker, const struct pollfd *entries,
                    struct ps_worker_events *events)
{
    bool ended = entries[PS_WATCH_EXIT].revents != 0;
    events->reported = worker->may_report && (ended || entries[PS_WATCH_SOCKET].revents) &&
                       receive_report(worker, &events->report);
    /* An assertion's text comes just before the report of its fault. */
    if (events->reported)
        ps_child_read_output(&worker->child);
    /* The exit is handled only after every report has been read. Until then poll() repeats it. */
    events->exited = !events->reported && ps_child_update(&worker->child, entries);
    if (events->exited)
        ps_output_flush(&worker->output, on_line, worker);
}

static void describe_exit(const struct ps_worker *worker, struct ps_error *error)
{
    char end[PS_MESSAGE_BYTES / 2];
    ps_child_describe_end(&worker->child, end, sizeof end);
    if (worker->phase == PS_STARTING)
        ps_error_set(error, PENSTOCK_ESETUP, "%s did not start: it %s",
                     worker->device->set->launcher->path, end);
    else
        ps_error_set(error, PENSTOCK_EWORKERLOST, "the worker %s", end);
}

void ps_worker_forget(struct ps_worker *worker)
{
    struct ps_core *core = worker->device->core;
    ps_child_forget(&worker->child);
    ps_channel_close(&worker->channel);
    pthread_mutex_lock(&core->lock);
    *worker = (struct ps_worker){.device = worker->device};
    ps_unlock(core);
}

static void await_events(struct ps_worker *worker, uint64_t deadline,
                         struct ps_worker_events *events)
{
    events->exited = events->reported = false;
    while (!events->exited && !events->reported && ps_now() < deadline) {
        struct pollfd entries[PS_WATCH_COUNT];
        ps_child_watch(&worker->child, worker->may_report, entries);
        if (poll(entries, PS_WATCH_COUNT, ps_poll_timeout(deadline)) > 0)
            ps_worker_poll(worker, entries, events);
    }
}

int ps_worker_await_ready(struct ps_worker *worker, struct ps_error *error)
{
    struct ps_worker_events events;
    await_events(worker, worker->deadline, &events);
    if (events.reported && events.report.error.code == 0) {
        worker->device->facts = events.report.facts;
        return 0;
    }
    if (events.reported)
        *error = events.report.error;
    else if (events.exited)
        describe_exit(worker, error);
    else
        ps_fail_late_start(worker->device->core->options.worker_timeout_ms, PENSTOCK_ETIMEDOUT,
                           error);
    return error->code;
}

void ps_worker_discard(struct ps_worker *worker, uint32_t timeout_ms)
{
    struct ps_worker_events events;
    worker->may_report = false;
    ps_child_kill(&worker->child);
    await_events(worker, ps_deadline_in(timeout_ms), &events);
    ps_worker_forget(worker);
}

void ps_worker_accept(struct ps_worker *worker)
{
    worker->phase = PS_READY;
    ps_channel_begin(&worker->channel);
}

void ps_worker_set_loss(struct ps_worker *worker, const struct ps_error *cause, uint64_t time)
{
    worker->loss = (struct ps_loss){*cause, time};
    for (size_t i = 0; i < PENSTOCK_MAX_DEPTH; i++)
        worker->loss.markers[i] = worker->channel.shared->markers.of_frame[i];
}

void ps_worker_lose_with_device(struct ps_worker *worker)
{
    worker->loss = (struct ps_loss){.error = worker->device->failure};
}

bool ps_worker_take_report(struct ps_worker *worker, struct ps_report *report)
{
    const char *uuid = worker->device->facts.uuid;
    struct ps_error *cause = &report->error;
    if (cause->code == 0 && strcmp(report->facts.uuid, uuid) == 0) {
        worker->device->shortage = (struct ps_backoff){0};
        ps_worker_accept(worker);
        return true;
    }
    if (cause->code == 0)
        ps_error_set(cause, PENSTOCK_ESYSTEM, "it opened %s and not %s", report->facts.uuid, uuid);
    if (cause->code != PENSTOCK_EFAULT) {
        cause->code = PENSTOCK_EWORKERLOST;
        ps_error_wrap(cause, "the worker %s",
                      worker->phase == PS_STARTING ? "did not start" : "failed");
    }
    ps_worker_set_loss(worker, cause, report->time);
    worker->loss.violator = report->violator;
    return false;
}

void ps_worker_take_exit(struct ps_worker *worker)
{
    if (ps_worker_is_on_duty(worker)) {
        struct ps_error cause;
        describe_exit(worker, &cause);
        cause.code = PENSTOCK_EWORKERLOST;
        ps_worker_set_loss(worker, &cause, ps_now());
    } else if (worker->cause_unknown) {
        describe_exit(worker, &worker->loss.error);
        if (worker->was_active)
            worker->device->last_loss = worker->loss.error;
    }
}

void ps_worker_send(struct ps_worker *worker, struct ps_request *request)
{
    ps_devices_start_ticks(worker->device->set);
    ps_channel_send(&worker->channel, request);
}

static void on_control_done(struct ps_request *request, const struct ps_wire_reply *reply)
{
    (void)reply;
    request->done = NULL;
}

bool ps_worker_send_control(struct ps_worker *worker, enum ps_request_type type, uint64_t bytes)
{
    if (worker->control.done)
        return false;
    worker->control_record = (struct ps_wire_reserve){.header.type = type, .arena_bytes = bytes};
    worker->control = (struct ps_request){.record = &worker->control_record.header,
                                          .size = sizeof worker->control_record,
                                          .done = on_control_done};
    ps_worker_send(worker, &worker->control);
    return true;
}

/* Killing a client of MPS while it has work can take the GPU's other clients down. */
static bool must_not_kill(const struct ps_device_ctx *device)
{
    return device->facts.under_mps && !(device->core->options.flags & PENSTOCK_KILL_UNDER_MPS);
}

static void kill_if_due(struct ps_worker *worker)
{
    if (ps_now() >= worker->kill_time) {
        ps_child_kill(&worker->child);
        worker->kill_time = PS_NEVER;
    }
}

void ps_worker_dismiss(struct ps_worker *worker, bool by_force)
{
    const struct ps_core *core = worker->device->core;

    /* A worker that is still starting has seen no request, so killing it is always safe. */
    bool starting = worker->phase == PS_STARTING;
    bool may_kill = starting || !must_not_kill(worker->device);
    uint64_t due =
        ps_later(ps_now(), by_force || starting ? 0 : ps_limit_of(core->options.stall_timeout_ms));
    worker->kill_time = may_kill ? due : PS_NEVER;
    worker->deadline = ps_later(due, ps_limit_of(core->options.worker_timeout_ms));
    worker->phase = PS_LEAVING;
    kill_if_due(worker);
    worker->channel.shared->dismissed = 1;
    ps_eventfd_signal(worker->channel.doorbell_fd);
}

bool ps_worker_abandon_if_overdue(struct ps_worker *worker)
{
    kill_if_due(worker);
    if (ps_now() < worker->deadline)
        return false;
    struct ps_error failure;
    ps_error_set(&failure, PENSTOCK_EDEVICELOST,
                 "the worker had not exited %u ms after it was %s (%s)",
                 worker->device->core->options.worker_timeout_ms,
                 must_not_kill(worker->device) ? "told to, and PENSTOCK_KILL_UNDER_MPS is not set"
                                               : "killed",
                 worker->loss.error.message);
    worker->phase = PS_ABANDONED;
    ps_device_fail(worker->device, &failure);
    return true;
}
