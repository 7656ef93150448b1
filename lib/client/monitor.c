#include "client/monitor.h"

#include "client/device/health.h"
#include "client/failover.h"
#include "client/pipeline/cancel.h"
#include "client/pipeline/rebalance.h"
#include "client/pipeline/stop.h"

static bool has_batches(const penstock_runtime *runtime)
{
    return runtime->pipelines.batches.incomplete > 0;
}

static void collect_from(penstock_runtime *runtime, struct ps_worker *worker, bool must)
{
    if (!worker)
        return;
    /* The watchdog cannot object to a worker that makes progress. The callback thread is collecting
     * that worker's replies, and its batches are best left in that thread's cache. */
    if (must || !ps_watchdog_sees_progress(worker))
        ps_channel_collect(&worker->channel);
    if (worker->load_failed) {
        struct ps_error cause;
        ps_error_set(&cause, PENSTOCK_EWORKERLOST,
                     "the device cannot hold the programs and constants for two workers at once");
        ps_worker_set_loss(worker, &cause, ps_now());
        ps_fail_over(runtime, worker);
    }
}

/* Batches that a worker has finished keep their results even if it is then lost, so replies are
 * collected first. The standby comes before the active worker, so that it cannot take over after a
 * failed load. */
static void collect_replies(penstock_runtime *runtime, struct ps_device_ctx *device, bool must)
{
    collect_from(runtime, device->standby, true);
    collect_from(runtime, device->active, must);
}

static void watch_over(penstock_runtime *runtime, struct ps_worker *worker)
{
    struct ps_progress progress;
    ps_read_progress(worker, &progress);
    struct ps_verdict verdict = ps_watchdog_tick(worker, &progress);
    for (uint32_t i = 0; i < progress.frame_count; i++)
        if (verdict.to_stop >> i & 1 && progress.frames[i].can_stop &&
            !progress.frames[i].is_overdue)
            ps_stop_overdue(worker, progress.frames[i].marker, verdict.unclear >> i & 1);
    if (verdict.gives_up)
        ps_fail_over(runtime, worker);
}

static void tick(penstock_runtime *runtime)
{
    struct ps_device_set *devices = &runtime->devices;
    PS_EACH_DEVICE (device, devices) {
        collect_replies(runtime, device, false);
        ps_collect_telemetry(device);
    }
    ps_drop_expired(&runtime->pipelines);
    PS_EACH_DEVICE (device, devices) {
        ps_device_reserve_on_standby(device);
        for (size_t i = 0; i < PS_WORKER_COUNT; i++)
            if (ps_worker_is_on_duty(&device->workers[i]))
                watch_over(runtime, &device->workers[i]);
    }
    PS_EACH_DEVICE (device, devices)
        ps_watchdog_rate_device(device);
    ps_rebalance(&runtime->pipelines);

    ps_devices_end_tick(devices, has_batches(runtime));
    runtime->supervisor.next_tick = ps_now() + PS_TICK_INTERVAL;
}

static void advance_close(penstock_runtime *runtime)
{
    if (runtime->core.aborting && !ps_has_failed(&runtime->core))
        ps_abort(runtime);
    if (runtime->core.closing && !has_batches(runtime))
        ps_dismiss_workers(runtime);
}

/* Kills or abandons the workers that are slow to exit. Returns when to check again. */
static uint64_t check_leaving_workers(penstock_runtime *runtime, struct ps_device_ctx *device)
{
    uint64_t deadline = PS_NEVER;
    for (struct ps_worker *each = device->workers; each < device->workers + PS_WORKER_COUNT; each++)
        if (each->phase == PS_LEAVING && ps_worker_abandon_if_overdue(each))
            ps_recover_from_abandonment(runtime, each);
    for (struct ps_worker *each = device->workers; each < device->workers + PS_WORKER_COUNT; each++)
        if (each->phase == PS_LEAVING)
            deadline = ps_min(deadline, ps_min(each->kill_time, each->deadline));
    return deadline;
}

uint64_t ps_monitor_run_timers(penstock_runtime *runtime)
{
    struct ps_device_set *devices = &runtime->devices;
    pthread_mutex_lock(&runtime->core.lock);
    PS_EACH_DEVICE (device, devices)
        if (ps_now() >= ps_restart_time(device, has_batches(runtime)))
            ps_replace_worker(runtime, device);
    if (devices->is_ticking && ps_now() >= runtime->supervisor.next_tick)
        tick(runtime);
    advance_close(runtime);
    ps_queues_watch(&runtime->queues);

    uint64_t deadline = PS_NEVER;
    PS_EACH_DEVICE (device, devices) {
        deadline = ps_min(deadline, check_leaving_workers(runtime, device));
        ps_health_publish(device);
        deadline = ps_min(deadline, ps_restart_time(device, has_batches(runtime)));
    }
    deadline = ps_min(deadline, devices->is_ticking ? runtime->supervisor.next_tick : PS_NEVER);
    ps_unlock(&runtime->core);
    return deadline;
}

size_t ps_monitor_watch(const penstock_runtime *runtime, struct pollfd *entries)
{
    size_t count = 0;
    PS_EACH_DEVICE (device, &runtime->devices)
        for (size_t i = 0; i < PS_WORKER_COUNT; i++, count += PS_WATCH_COUNT)
            ps_child_watch(&device->workers[i].child, device->workers[i].may_report,
                           entries + count);
    return count;
}

static void update_worker(penstock_runtime *runtime, struct ps_worker *worker,
                          const struct pollfd *entries)
{
    struct ps_worker_events events;
    ps_worker_poll(worker, entries, &events);
    if (!events.reported && !events.exited && !entries[PS_WATCH_SOCKET].revents)
        return;

    pthread_mutex_lock(&runtime->core.lock);
    collect_replies(runtime, worker->device, true);
    if (events.exited)
        ps_recover_from_exit(runtime, worker);
    else if (!events.reported)
        ps_devices_start_ticks(&runtime->devices);
    else if (ps_worker_is_on_duty(worker) && !ps_worker_take_report(worker, &events.report))
        ps_fail_over(runtime, worker);
    ps_health_publish(worker->device);
    ps_unlock(&runtime->core);
    if (events.exited)
        ps_worker_forget(worker);
}

void ps_monitor_update(penstock_runtime *runtime, const struct pollfd *entries)
{
    PS_EACH_DEVICE (device, &runtime->devices)
        for (size_t i = 0; i < PS_WORKER_COUNT; i++, entries += PS_WATCH_COUNT)
            if (device->workers[i].phase != PS_ABSENT)
                update_worker(runtime, &device->workers[i], entries);
}
