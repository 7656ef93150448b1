/* A list of callbacks that are due, and the descriptor that signals it. The callback thread has
 * one, and so has each queue's thread. The lock guards it. */
#ifndef PS_CLIENT_CORE_TASKS_H
#define PS_CLIENT_CORE_TASKS_H

#include "base/clock.h"
#include "base/io.h"
#include "base/list.h"

#include <stdatomic.h>

struct ps_task {
    struct ps_node node;
    /* Called on its list's thread with the lock held, which it drops around the user's code. */
    void (*run)(struct ps_task *task);
    bool due;
};

/* The time for which a thread may go on running callbacks. Only that thread uses it. */
struct ps_slice {
    uint64_t end;
    uint64_t coarse_time;
    uint64_t callback_count;
    bool is_over;
};

/* Callbacks that submit again could otherwise hold a loop forever. */
static inline struct ps_slice ps_slice_begin(void)
{
    return (struct ps_slice){.end = ps_now() + PS_MILLISECOND};
}

/* Call this after each callback, or each few of a run. Reading the clock takes a fifth of a small
 * batch's time, but the coarse clock is cheap, and advances during any slow callback. */
static inline bool ps_slice_advance(struct ps_slice *slice)
{
    enum { CALLBACKS_FOR_EACH_READING = 4 };
    uint64_t before = slice->coarse_time;
    slice->coarse_time = ps_read_clock(CLOCK_MONOTONIC_COARSE);
    if (++slice->callback_count % CALLBACKS_FOR_EACH_READING == 0 || slice->coarse_time != before)
        slice->is_over = ps_now() >= slice->end;
    return slice->is_over;
}

struct ps_tasks {
    struct ps_list due;
    atomic_bool has_due; /* for a thread that looks without the lock */
    int fd;     /* an eventfd, which the worker also uses as the doorbell for its replies */
    bool awake; /* signalled, or a thread is running tasks and will look again */
    struct ps_slice slice;
};

static inline void ps_tasks_wake(struct ps_tasks *tasks)
{
    if (!tasks->awake)
        ps_eventfd_signal(tasks->fd);
    tasks->awake = true;
}

/* Returns false if the task was due already. */
static inline bool ps_tasks_post(struct ps_tasks *tasks, struct ps_task *task)
{
    if (task->due)
        return false;
    task->due = true;
    ps_list_append(&tasks->due, &task->node);
    atomic_store_explicit(&tasks->has_due, true, memory_order_relaxed);
    ps_tasks_wake(tasks);
    return true;
}

/* A thread calls these around a run of tasks, during which nobody needs to wake it. It has
 * cleared the descriptor if that may be readable. */
static inline void ps_tasks_begin_run(struct ps_tasks *tasks)
{
    tasks->awake = true;
}

static inline void ps_tasks_end_run(struct ps_tasks *tasks)
{
    tasks->awake = false;
}

/* Runs a task that has been taken. */
void ps_task_run(struct ps_task *task);

/* Whether the calling thread is in a task, of any list of any runtime. This needs no lock. */
bool ps_is_in_task(void);

static inline struct ps_task *ps_tasks_take(struct ps_tasks *tasks)
{
    struct ps_node *node = ps_list_pop(&tasks->due);
    if (!node)
        return NULL;
    struct ps_task *task = PS_CONTAINER(node, struct ps_task, node);
    task->due = false;
    atomic_store_explicit(&tasks->has_due, tasks->due.first != NULL, memory_order_relaxed);
    return task;
}

#endif
