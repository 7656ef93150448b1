#include "client/dispatch.h"

enum { REPLIES_AT_ONCE = 32, TASKS_FOR_EACH_LOOK = 8 };

/* Replies are collected a few at a time, so that a batch is still in the CPU's cache for its
 * callback. An urgent one must not wait behind the others' callbacks, though. */
static void collect_replies(penstock_runtime *runtime)
{
    uint64_t most = runtime->core.tasks.due.first ? 1 : REPLIES_AT_ONCE;
    bool has_priority_work = false;
    PS_EACH_DEVICE (device, &runtime->devices) {
        if (!device->active)
            continue;
        ps_channel_collect_some(&device->active->channel, most);
        has_priority_work |= ps_channel_has_priority_work(&device->active->channel);
    }
    if (has_priority_work || !runtime->core.tasks.due.first)
        ps_devices_collect(&runtime->devices);
}

static bool spin_for_work(penstock_runtime *runtime)
{
    return ps_awaits_replies(&runtime->pipelines) && ps_spin_for_work(&runtime->spin);
}

/* Without a loop, a blocked thread that has run a task first has to see whether its wait is over.
 */
static struct ps_task *find_task(penstock_runtime *runtime, uint64_t *next_look)
{
    struct ps_tasks *tasks = &runtime->core.tasks;
    if (!tasks->due.first || tasks->slice.callback_count >= *next_look) {
        collect_replies(runtime);
        *next_look = tasks->slice.callback_count + TASKS_FOR_EACH_LOOK;
    }
    while (!tasks->due.first && runtime->core.options.loop && spin_for_work(runtime)) {
        collect_replies(runtime);
        if (ps_now() >= tasks->slice.end)
            break;
    }
    return ps_tasks_take(tasks);
}

static bool run_tasks(penstock_runtime *runtime)
{
    struct ps_tasks *tasks = &runtime->core.tasks;
    ps_tasks_begin_run(tasks);
    ps_devices_signal(&runtime->devices, PS_CALLBACK_THREAD)->is_armed = 0;
    tasks->slice = ps_slice_begin();
    uint64_t next_look = 0;
    for (struct ps_task *task; (task = find_task(runtime, &next_look));) {
        ps_task_run(task);
        if (ps_slice_advance(&tasks->slice))
            break;
    }
    ps_tasks_end_run(tasks);
    if (!tasks->due.first && ps_devices_have_replies(&runtime->devices, PS_CALLBACK_THREAD))
        ps_devices_collect(&runtime->devices);
    if (tasks->due.first || runtime->supervisor.has_finished ||
        ps_keeps_spinning(&runtime->pipelines) ||
        !ps_devices_arm(&runtime->devices, PS_CALLBACK_THREAD))
        ps_tasks_wake(tasks);
    return tasks->slice.callback_count > 0;
}

bool ps_run_due(penstock_runtime *runtime)
{
    ps_eventfd_clear(runtime->core.tasks.fd);
    return run_tasks(runtime);
}

bool ps_await_and_run(penstock_runtime *runtime, uint64_t deadline, int cancel_state)
{
    struct ps_tasks *tasks = &runtime->core.tasks;
    if (tasks->due.first || ps_poll_timeout(deadline) == 0)
        return ps_run_due(runtime);
    /* A reply that was seen by spinning has rung no doorbell, so there is none to clear. */
    if (spin_for_work(runtime))
        return tasks->awake ? ps_run_due(runtime) : run_tasks(runtime);
    if (!tasks->awake && ps_devices_arm(&runtime->devices, PS_CALLBACK_THREAD))
        ps_sleep_for_work(&runtime->spin, deadline, cancel_state);
    return ps_run_due(runtime);
}
