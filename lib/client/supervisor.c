#include "client/supervisor.h"

#include "base/clock.h"
#include "base/thread.h"
#include "client/compile/queue.h"
#include "client/monitor.h"

enum { RETRY_POLL_MS = 10 };

static bool try_to_finish(penstock_runtime *runtime, const struct ps_compile_queue *compiles)
{
    struct ps_core *core = &runtime->core;
    if (!ps_devices_are_gone(&runtime->devices) || ps_compile_queue_is_busy(compiles))
        return false;

    pthread_mutex_lock(&core->lock);
    bool ends = core->closing && !runtime->programs.new_compiles.first &&
                runtime->pipelines.batches.incomplete == 0 &&
                !ps_queues_hold_runtime(&runtime->queues);
    ps_unlock(core);
    if (!ends)
        return false;
    ps_devices_kill_workers(&runtime->devices);
    pthread_mutex_lock(&core->lock);
    runtime->supervisor.has_finished = true;
    ps_tasks_wake(&core->tasks);
    ps_unlock(core);
    return true;
}

static void await_events(penstock_runtime *runtime, struct ps_compile_queue *compiles,
                         uint64_t deadline)
{
    enum {
        COMPILES = 1,
        WORKERS = COMPILES + PS_COMPILE_POLL_COUNT,
        MOST_ENTRIES = WORKERS + PENSTOCK_MAX_DEVICES * PS_WORKER_COUNT * PS_WATCH_COUNT
    };
    struct pollfd entries[MOST_ENTRIES] = {{.fd = runtime->core.supervisor_fd, .events = POLLIN}};
    size_t count = WORKERS + ps_monitor_watch(runtime, entries + WORKERS);
    deadline = ps_min(deadline, ps_compile_queue_watch(compiles, entries + COMPILES));
    if (poll(entries, count, ps_poll_timeout(deadline)) < 0) {
        /* poll() fails if memory runs out, or if the limit on descriptors is below `count`. */
        poll(NULL, 0, RETRY_POLL_MS);
        return;
    }

    if (entries[0].revents)
        ps_eventfd_clear(runtime->core.supervisor_fd);
    ps_monitor_update(runtime, entries + WORKERS);
    ps_compile_queue_update(compiles, entries + COMPILES);
}

static void *supervise(void *argument)
{
    pthread_setname_np(pthread_self(), "penstock");
    penstock_runtime *runtime = argument;
    struct ps_compile_queue compiles = {&runtime->programs};
    for (;;) {
        uint64_t deadline = ps_monitor_run_timers(runtime);
        ps_compile_queue_advance(&compiles);
        ps_store_reclaim(&runtime->memory.store);
        if (try_to_finish(runtime, &compiles))
            return NULL;
        await_events(runtime, &compiles, deadline);
    }
}

int ps_supervisor_start(penstock_runtime *runtime, struct ps_error *error)
{
    int failure = ps_start_thread(&runtime->supervisor.thread, supervise, runtime);
    runtime->supervisor.is_started = failure == 0;
    return failure == 0 ? 0 : ps_fail_system(error, failure, "start a thread");
}
