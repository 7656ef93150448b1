#include "client/dispatch.h"

#include "base/clock.h"

/* Callbacks that submit again could otherwise hold the loop for good. */
#define LONGEST_TURN PS_MILLISECOND

/* Once the worker has failed, its last replies are the supervisor's to collect. */
static bool takes_replies(const penstock_runtime *runtime)
{
    return runtime->failure.code == 0;
}

static void collect_replies(penstock_runtime *runtime)
{
    if (takes_replies(runtime) && !ps_link_collect(&runtime->link)) {
        ps_fail_malformed(&runtime->failure);
        ps_eventfd_signal(runtime->supervisor_fd);
    }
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
        (takes_replies(runtime) && !ps_link_arm(&runtime->link)))
        ps_tasks_wake(tasks);
    return ran;
}
