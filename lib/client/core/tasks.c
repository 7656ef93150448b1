#include "client/core/tasks.h"

/* A callback may dispatch for a queue, so tasks can nest. */
static _Thread_local unsigned depth;

void ps_task_run(struct ps_task *task)
{
    depth++;
    task->run(task);
    depth--;
}

bool ps_is_in_task(void)
{
    return depth > 0;
}
