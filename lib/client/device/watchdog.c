#include "client/device/watchdog.h"

#include "client/device/device_set.h"

#include <sys/socket.h>

/* After a longer gap this process was not running, and the worker may have been frozen with it. */
#define LONGEST_STEP (100 * PS_MILLISECOND)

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
static void add_time(struct ps_worker *worker, const struct ps_progress *progress)
{
    struct ps_watchdog *watchdog = &worker->watchdog;
    uint64_t now = ps_now();
    uint64_t step = watchdog->last_tick ? ps_min(now - watchdog->last_tick, LONGEST_STEP) : 0;
    bool has_heartbeat = worker->channel.shared->heartbeat == watchdog->heartbeats_asked;
    watchdog->silent = has_heartbeat ? 0 : watchdog->silent + step;
    if (has_heartbeat)
        ask_for_heartbeat(worker, now);
    else
        step = 0;
    bool is_between = true;
    for (uint32_t i = 0; i < progress->frame_count; i++)
        is_between &= progress->frames[i].kernel_count == 0;
    watchdog->between_kernels += is_between ? step : 0;
    if (ps_launch_clocks_advance(&watchdog->clocks, progress, step, !watchdog->last_tick) ||
        !watchdog->last_tick)
        watchdog->between_kernels = 0;
    if (worker->channel.reply_count != watchdog->reply_count)
        watchdog->between_kernels = watchdog->silent = 0;
    watchdog->last_tick = now;
    watchdog->reply_count = worker->channel.reply_count;
}

/* Fails if only killing the worker can end the frame's kernels. */
static int check_frame(const struct ps_launch_clocks *clocks, const struct ps_progress *progress,
                       uint32_t frame, struct ps_error *error)
{
    const struct ps_running *running = &progress->frames[frame];
    if (clocks->frames[frame].since_stop < STOP_GRACE_MS * PS_MILLISECOND)
        return !running->can_stop && ps_is_past_limit(clocks, progress, frame)
                   ? ps_fail_overdue(running->timeout_ms, error)
                   : 0;
    return running->is_overdue ? ps_fail_overdue(running->timeout_ms, error)
                               : PS_FAIL(error, PENSTOCK_ETIMEDOUT,
                                         "it did not stop within %d ms of a cancel", STOP_GRACE_MS);
}

static int check_worker(const struct ps_worker *worker, struct ps_error *error)
{
    const struct ps_watchdog *watchdog = &worker->watchdog;
    const penstock_options *options = &worker->device->core->options;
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

/* The loss keeps the markers of only the frames that may be to blame. */
static struct ps_verdict give_up(struct ps_worker *worker, const struct ps_progress *progress,
                                 uint64_t frames)
{
    worker->loss.time = worker->watchdog.last_tick;
    for (uint32_t i = 0; i < progress->frame_count; i++)
        worker->loss.markers[i] =
            frames >> i & 1 ? progress->frames[i].marker : ps_marker(i, PS_NO_LAUNCH);
    return (struct ps_verdict){.gives_up = true};
}

static struct ps_verdict judge_progress(struct ps_worker *worker,
                                        const struct ps_progress *progress)
{
    struct ps_verdict verdict = {0};
    if (ps_channel_is_idle(&worker->channel)) {
        worker->watchdog.last_tick = worker->watchdog.silent = 0;
        return verdict;
    }
    add_time(worker, progress);
    const struct ps_launch_clocks *clocks = &worker->watchdog.clocks;
    for (uint32_t i = 0; i < progress->frame_count; i++) {
        bool is_lost = check_frame(clocks, progress, i, &worker->loss.error) != 0;
        if (!is_lost && (progress->frames[i].is_overdue || !ps_is_past_limit(clocks, progress, i)))
            continue;
        add_time_hung(worker->device->set, clocks->frames[i].in_kernel);
        uint64_t suspects = ps_find_suspects(clocks, progress, i);
        if (is_lost)
            return give_up(worker, progress, suspects);
        verdict.to_stop |= suspects;
        verdict.unclear |= ps_may_have_waited(clocks, progress, i) ? suspects : 0;
    }
    return check_worker(worker, &worker->loss.error) == 0 ? verdict
                                                          : give_up(worker, progress, UINT64_MAX);
}

struct ps_verdict ps_watchdog_tick(struct ps_worker *worker, const struct ps_progress *progress)
{
    struct ps_error cause;
    uint64_t time = ps_now();
    if (worker->channel.damaged) {
        ps_fail_malformed(&cause);
    } else if (worker->phase == PS_STARTING) {
        if (time < worker->deadline)
            return (struct ps_verdict){0};
        ps_fail_late_start(worker->device->core->options.worker_timeout_ms, PENSTOCK_EWORKERLOST,
                           &cause);
    } else if (worker->hung_up_at != 0) {
        if (time < worker->hung_up_at + WAIT_FOR_CAUSE)
            return (struct ps_verdict){0};
        worker->cause_unknown = true;
        time = worker->hung_up_at;
        ps_error_set(&cause, PENSTOCK_EWORKERLOST, "the worker has crashed or been killed");
    } else {
        return judge_progress(worker, progress);
    }
    ps_worker_set_loss(worker, &cause, time);
    return (struct ps_verdict){.gives_up = true};
}

bool ps_watchdog_sees_progress(const struct ps_worker *worker)
{
    bool has_moved_on = false;
    for (uint32_t i = 0; i < worker->device->core->options.depth; i++)
        has_moved_on |=
            worker->channel.shared->markers.of_frame[i] != worker->watchdog.clocks.frames[i].marker;
    return !worker->load_failed && worker->hung_up_at == 0 && has_moved_on &&
           worker->channel.reply_count != worker->watchdog.reply_count;
}

void ps_watchdog_rate_device(struct ps_device_ctx *device)
{
    const struct ps_watchdog *seen = device->active ? &device->active->watchdog : NULL;
    bool is_busy = seen && seen->last_tick != 0;
    device->is_in_long_kernel = is_busy && seen->clocks.longest_kernel >= STALLED_AFTER;
    device->is_stalled =
        is_busy && (seen->silent >= STALLED_AFTER ||
                    seen->clocks.longest_kernel >= STALLED_AFTER + 2 * seen->clocks.usual_kernel);
}
