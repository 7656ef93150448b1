#include "client/dispatch.h"

#include "base/clock.h"

/* Callbacks that submit again could otherwise hold the loop for good. */
#define LONGEST_TURN PS_MILLISECOND

/* The supervisor collects too, but only every few milliseconds. It also deals with damage. */
static void collect_replies(penstock_runtime *runtime)
{
    if (runtime->crew.active)
        ps_link_collect(&runtime->crew.active->link);
}

bool ps_run_due(penstock_runtime *runtime)
{
    struct ps_tasks *tasks = &runtime->tasks;
    ps_eventfd_clear(tasks->fd);
    tasks->awake = true;
    bool ran = false;
    for (uint64_t end = ps_now() + LONGEST_TURN; !ran || ps_now() < end; ran = true) {
        collect_replies(runtime);
        struct ps_task *task = ps_tasks_take(tasks);
        if (!task)
            break;
        task->run(task);
    }
    tasks->awake = false;
    if (tasks->due.first || runtime->processes_ended ||
        (runtime->crew.active && !ps_link_arm(&runtime->crew.active->link)))
        ps_tasks_wake(tasks);
    return ran;
}
