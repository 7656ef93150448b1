#include "client/worker.h"

#include "base/clock.h"
#include "client/batch.h"

#include <sys/socket.h>

/* Returns whether there was one. The socket ends well before the process does. */
static bool receive_report(struct ps_worker *worker, struct ps_report *report)
{
    ssize_t size = recv(worker->child.socket, report, sizeof *report, MSG_DONTWAIT);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return false;
    worker->may_report = size == (ssize_t)sizeof *report;
    if (worker->may_report)
        ps_report_terminate_strings(report);
    return worker->may_report;
}

/* Returns whether the worker has exited. */
static bool poll_alone(struct ps_worker *worker, uint64_t deadline)
{
    struct pollfd entries[PS_WATCH_COUNT];
    ps_child_watch(&worker->child, worker->may_report, entries);
    return poll(entries, PS_WATCH_COUNT, ps_poll_timeout(deadline)) > 0 &&
           ps_child_update(&worker->child, entries);
}

void ps_worker_discard(penstock_runtime *runtime)
{
    struct ps_worker *worker = &runtime->worker;
    worker->may_report = false;
    ps_child_kill(&worker->child);
    uint64_t deadline = ps_deadline_in(runtime->options.worker_timeout_ms);
    while (worker->child.running && !poll_alone(worker, deadline) && ps_now() < deadline)
        continue;
    ps_child_forget(&worker->child);
}

static int await_ready(penstock_runtime *runtime, struct ps_error *error)
{
    struct ps_worker *worker = &runtime->worker;
    uint64_t deadline = ps_deadline_in(runtime->options.worker_timeout_ms);
    while (ps_now() < deadline) {
        bool exited = poll_alone(worker, deadline);
        struct ps_report report;
        if (worker->may_report && receive_report(worker, &report)) {
            runtime->facts = report.facts;
            if (report.error.code != 0)
                *error = report.error;
            return report.error.code;
        }
        if (exited) {
            char end[PS_MESSAGE_BYTES / 2];
            ps_child_describe_end(&worker->child, end, sizeof end);
            return PS_FAIL(error, PENSTOCK_ESETUP, "%s did not start: it %s",
                           runtime->launcher.path, end);
        }
    }
    return PS_FAIL(error, PENSTOCK_ETIMEDOUT, "the worker was not ready after %u ms",
                   runtime->options.worker_timeout_ms);
}

int ps_worker_start(penstock_runtime *runtime, const char *device, struct ps_error *error)
{
    char depth[16];
    ps_format(depth, sizeof depth, "%u", runtime->options.depth);
    int fds[PS_FD_SERVE_END] = {[PS_FD_CHANNEL] = runtime->link.memory.fd,
                                [PS_FD_POOL] = runtime->pool.memory.fd,
                                [PS_FD_STORE] = runtime->store.fd,
                                [PS_FD_REQUEST_DOORBELL] = runtime->link.doorbell_fd,
                                [PS_FD_REPLY_DOORBELL] = runtime->tasks.fd};
    int status = ps_child_start(
        &runtime->worker.child, &runtime->launcher, (const char *[]){"serve", device, depth, NULL},
        fds + PS_FD_FIRST_OF_ROLE, PS_FD_SERVE_END - PS_FD_FIRST_OF_ROLE, error);
    if (status != 0)
        return status;
    runtime->worker.may_report = true;
    status = await_ready(runtime, error);
    if (status != 0)
        ps_worker_discard(runtime);
    return status;
}

uint64_t ps_worker_steer(penstock_runtime *runtime)
{
    struct ps_worker *worker = &runtime->worker;
    if (!worker->child.running)
        return PS_NEVER;
    pthread_mutex_lock(&runtime->lock);
    if (runtime->aborting && runtime->failure.code == 0)
        ps_error_set(&runtime->failure, PENSTOCK_ECANCELED, "the runtime was closed with ABORT");
    bool failed = runtime->failure.code != 0;
    pthread_mutex_unlock(&runtime->lock);

    if (failed && worker->exit_deadline == 0) {
        ps_child_kill(&worker->child);
        worker->exit_deadline = ps_deadline_in(runtime->options.worker_timeout_ms);
    }
    return failed ? worker->exit_deadline : PS_NEVER;
}

/* The batch whose mark landed last gets the fault, and the others are told that it was not theirs.
 */
static void end_after_fault(penstock_runtime *runtime)
{
    struct ps_link *link = &runtime->link;
    struct ps_error *failure = &runtime->failure;
    uint32_t launch;
    struct ps_request *culprit = ps_link_find_marked(link, &launch);
    const char *kernel = culprit ? ps_batch_kernel_name(culprit, launch) : NULL;
    if (kernel) {
        struct ps_error fault = *failure;
        ps_error_wrap(&fault, "the kernel %s faulted", kernel);
        ps_error_wrap(failure, "the worker was lost when %s faulted in the batch with id %ju",
                      kernel, (uintmax_t)culprit->record->ticket);
        ps_link_end_before(link, culprit, PENSTOCK_EWORKERLOST, failure->message);
        ps_link_end_request(link, culprit, PENSTOCK_EFAULT, fault.message);
    }
    ps_link_cut(link, PENSTOCK_EWORKERLOST, failure->message);
}

static void end_open_requests(penstock_runtime *runtime)
{
    struct ps_error *failure = &runtime->failure;
    if (failure->code == 0) {
        char end[PS_MESSAGE_BYTES / 2];
        ps_child_describe_end(&runtime->worker.child, end, sizeof end);
        ps_error_set(failure, PENSTOCK_EWORKERLOST, "the worker %s", end);
    }
    if (failure->code == PENSTOCK_EFAULT)
        end_after_fault(runtime);
    else
        ps_link_cut(&runtime->link, failure->code, failure->message);
}

static void note_reported_failure(penstock_runtime *runtime, const struct ps_error *reported)
{
    pthread_mutex_lock(&runtime->lock);
    if (runtime->failure.code == 0 && reported->code == PENSTOCK_EFAULT)
        runtime->failure = *reported;
    else if (runtime->failure.code == 0)
        ps_error_set(&runtime->failure, PENSTOCK_EWORKERLOST, "the worker failed: %s",
                     reported->message);
    pthread_mutex_unlock(&runtime->lock);
}

void ps_worker_update(penstock_runtime *runtime, const struct pollfd *entries)
{
    struct ps_worker *worker = &runtime->worker;
    if (!worker->child.running)
        return;
    bool exited = ps_child_update(&worker->child, entries);
    struct ps_report report;
    if (worker->may_report && (exited || entries[PS_WATCH_SOCKET].revents) &&
        receive_report(worker, &report))
        note_reported_failure(runtime, &report.error);
    bool overdue = worker->exit_deadline != 0 && ps_now() >= worker->exit_deadline;
    if (!exited && !overdue)
        return;

    pthread_mutex_lock(&runtime->lock);
    /* What the worker finished stands. */
    ps_link_collect(&runtime->link);
    if (!exited)
        ps_error_set(&runtime->failure, PENSTOCK_EDEVICELOST,
                     "the worker had not exited %u ms after it was killed (%s)",
                     runtime->options.worker_timeout_ms, runtime->failure.message);
    end_open_requests(runtime);
    pthread_mutex_unlock(&runtime->lock);
    ps_child_forget(&worker->child);
}
