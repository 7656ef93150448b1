#include "client/device/watchdog.h"

#include "client/device/device_set.h"

#include <sys/socket.h>

/* After a longer gap this process was not running, and the worker may have been frozen with it. */
#define LONGEST_STEP (100 * PS_MILLISECOND)

/* The marker is written before the launch call returns, and a first launch may have to allocate.
 * After this long, the call is assumed to be waiting for its kernel, as it does under some
 * debugging tools. */
#define LONGEST_LAUNCH_CALL (2 * PS_SECOND)

/* A dying worker's socket closes first. Its exit status tells the cause, but a GPU can delay the
 * exit. */
#define WAIT_FOR_CAUSE (5 * PS_MILLISECOND)

/* A device is stalled after this long with no heartbeat, or in one kernel beyond twice its usual
 * time. */
#define STALLED_AFTER (100 * PS_MILLISECOND)

/* Each heartbeat wakes a thread of the worker, so not every tick asks for one. */
#define HEARTBEAT_INTERVAL (10 * PS_MILLISECOND)

/* A worker is killed if its kernel is still running this long after it was asked to stop. */
enum { STOP_GRACE_MS = 500 };

static uint64_t *timer_for(struct ps_worker *worker, uint32_t marker, bool in_kernel)
{
    struct ps_watchdog *watchdog = &worker->watchdog;
    if (!in_kernel)
        return &watchdog->between_kernels;
    bool in_call = worker->channel.shared->launching == marker &&
                   watchdog->in_launch_call < LONGEST_LAUNCH_CALL;
    return in_call ? &watchdog->in_launch_call : &watchdog->in_kernel;
}

static void ask_for_heartbeat(struct ps_worker *worker, uint64_t now)
{
    struct ps_watchdog *watchdog = &worker->watchdog;
    if (now < watchdog->next_heartbeat ||
        send(worker->child.socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL) != 1)
        return;
    watchdog->heartbeats_asked++;
    watchdog->next_heartbeat = now + HEARTBEAT_INTERVAL;
}

/* Time counts against a kernel only while its worker answers heartbeats. On the cpu device a
 * stopped worker looks just like a hung kernel, and its batch is not to blame. */
static void add_time(struct ps_worker *worker, struct ps_progress progress)
{
    struct ps_watchdog *watchdog = &worker->watchdog;
    uint32_t marker = progress.marker;
    uint64_t now = ps_now();
    uint64_t step = watchdog->last_tick ? ps_min(now - watchdog->last_tick, LONGEST_STEP) : 0;
    bool has_heartbeat = worker->channel.shared->heartbeat == watchdog->heartbeats_asked;
    watchdog->silent = has_heartbeat ? 0 : watchdog->silent + step;
    if (has_heartbeat) {
        uint64_t *timer = timer_for(worker, marker, progress.kernel_count > 0);
        *timer += step;
        watchdog->since_cancel += progress.is_cancelled && timer == &watchdog->in_kernel ? step : 0;
        ask_for_heartbeat(worker, now);
    }
    if (marker != watchdog->marker)
        watchdog->usual_kernel = ps_max(watchdog->in_kernel, watchdog->usual_kernel / 4 * 3);
    if (marker != watchdog->marker || !watchdog->last_tick)
        watchdog->in_launch_call = watchdog->in_kernel = watchdog->since_cancel =
            watchdog->between_kernels = 0;
    if (worker->channel.reply_count != watchdog->reply_count)
        watchdog->between_kernels = watchdog->silent = 0;
    watchdog->last_tick = now;
    watchdog->marker = marker;
    watchdog->reply_count = worker->channel.reply_count;
}

/* Concurrent kernels may be sharing the GPU, so the time is divided among them. */
static bool is_overdue_by(const struct ps_watchdog *watchdog, struct ps_progress progress,
                          uint64_t time)
{
    return progress.kernel_count > 0 && watchdog->in_kernel >= time &&
           (watchdog->in_kernel - time) / progress.kernel_count >= ps_limit_of(progress.timeout_ms);
}

static int check_limits(const struct ps_worker *worker, struct ps_progress progress,
                        struct ps_error *error)
{
    const struct ps_watchdog *watchdog = &worker->watchdog;
    const penstock_options *options = &worker->device->core->options;
    uint64_t grace = STOP_GRACE_MS * PS_MILLISECOND;
    if (is_overdue_by(watchdog, progress, progress.can_stop ? grace : 0))
        return ps_fail_overdue(progress.timeout_ms, error);
    if (watchdog->since_cancel >= grace)
        return PS_FAIL(error, PENSTOCK_ETIMEDOUT, "it did not stop within %d ms of a cancel",
                       STOP_GRACE_MS);
    if (watchdog->silent >= ps_limit_of(options->stall_timeout_ms))
        return PS_FAIL(error, PENSTOCK_EWORKERLOST,
                       "the worker has stopped: it gave no sign of life for %u ms",
                       options->stall_timeout_ms);
    if (watchdog->between_kernels >= ps_limit_of(options->worker_timeout_ms))
        return PS_FAIL(error, PENSTOCK_EWORKERLOST,
                       "the worker is stuck: with no kernel running, it got nothing done in %u ms",
                       options->worker_timeout_ms);
    return 0;
}

/* Kernels that hung on several devices at once count once. */
static void add_time_hung(struct ps_device_set *set, uint64_t time)
{
    uint64_t now = ps_now();
    set->time_hung += ps_min(time, now - set->hung_until);
    set->hung_until = now;
}

static enum ps_verdict judge_progress(struct ps_worker *worker, struct ps_progress progress)
{
    if (ps_channel_is_idle(&worker->channel)) {
        worker->watchdog.last_tick = worker->watchdog.silent = 0;
        return PS_CARRY_ON;
    }
    add_time(worker, progress);
    if (check_limits(worker, progress, &worker->loss.error) == 0) {
        if (progress.is_overdue || !is_overdue_by(&worker->watchdog, progress, 0))
            return PS_CARRY_ON;
        add_time_hung(worker->device->set, worker->watchdog.in_kernel);
        return PS_STOP_KERNELS;
    }
    worker->loss.time = worker->watchdog.last_tick;
    worker->loss.marker = progress.marker;
    if (worker->loss.error.code == PENSTOCK_ETIMEDOUT)
        add_time_hung(worker->device->set, worker->watchdog.in_kernel);
    return PS_GIVE_UP;
}

enum ps_verdict ps_watchdog_tick(struct ps_worker *worker, struct ps_progress progress)
{
    struct ps_error cause;
    uint64_t time = ps_now();
    if (worker->channel.damaged) {
        ps_fail_malformed(&cause);
    } else if (worker->phase == PS_STARTING) {
        if (time < worker->deadline)
            return PS_CARRY_ON;
        ps_fail_late_start(worker->device->core->options.worker_timeout_ms, PENSTOCK_EWORKERLOST,
                           &cause);
    } else if (worker->hung_up_at != 0) {
        if (time < worker->hung_up_at + WAIT_FOR_CAUSE)
            return PS_CARRY_ON;
        worker->cause_unknown = true;
        time = worker->hung_up_at;
        ps_error_set(&cause, PENSTOCK_EWORKERLOST, "the worker has crashed or been killed");
    } else {
        return judge_progress(worker, progress);
    }
    ps_worker_set_loss(worker, &cause, time);
    return PS_GIVE_UP;
}

bool ps_watchdog_sees_progress(const struct ps_worker *worker)
{
    return !worker->load_failed && worker->hung_up_at == 0 &&
           worker->channel.reply_count != worker->watchdog.reply_count &&
           worker->channel.shared->markers.latest != worker->watchdog.marker;
}

void ps_watchdog_rate_device(struct ps_device_ctx *device)
{
    const struct ps_watchdog *seen = device->active ? &device->active->watchdog : NULL;
    bool is_busy = seen && seen->last_tick != 0;
    device->is_in_long_kernel = is_busy && seen->in_kernel >= STALLED_AFTER;
    device->is_stalled = is_busy && (seen->silent >= STALLED_AFTER ||
                                     seen->in_kernel >= STALLED_AFTER + 2 * seen->usual_kernel);
}
