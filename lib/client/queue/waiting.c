/* How a queue's thread runs its callbacks: on its loop, or in penstock_queue_dispatch(). */
#include "client/queue/queue.h"

#include "base/cancel.h"

#include <stdlib.h>
#include <uv.h>

/* It starts a block of its own and leaves `data` NULL, for the reason that client/loop.c gives. */
struct ps_queue_handle {
    uv_poll_t poll;
    penstock_queue *queue;
};

static bool has_batches(const penstock_queue *queue)
{
    return queue->feed.outstanding.first != NULL;
}

static bool is_drained(const penstock_queue *queue)
{
    return !has_batches(queue) && !queue->tasks.due.first;
}

static void collect(penstock_queue *queue)
{
    if (ps_devices_have_replies(queue->spin.devices, PS_QUEUE_THREADS))
        ps_devices_collect(queue->spin.devices);
}

/* Returns whether any callback ran. With `waits`, it spins for more until its time is up. */
static bool run_due(penstock_queue *queue, bool waits)
{
    struct ps_tasks *tasks = &queue->tasks;
    tasks->slice = ps_slice_begin();
    for (collect(queue); !tasks->slice.is_over; collect(queue)) {
        struct ps_task *task = ps_tasks_take(tasks);
        if (task)
            task->run(task);
        else if (!waits || !has_batches(queue) || !ps_spin_for_work(&queue->spin))
            break;
        tasks->slice.callback_count += task != NULL;
        tasks->slice.is_over = ps_now() >= tasks->slice.end;
    }
    return tasks->slice.callback_count > 0;
}

static bool spins(const penstock_queue *queue)
{
    return queue->spin.devices->core->options.waiting == PENSTOCK_WAIT_SPIN && has_batches(queue) &&
           ps_devices_may_reply(queue->spin.devices);
}

/* Returns whether the thread may sleep until the queue's descriptor is readable. */
static bool arm(penstock_queue *queue)
{
    ps_tasks_end_run(&queue->tasks);
    return !queue->tasks.due.first && !spins(queue) &&
           (!has_batches(queue) || ps_devices_arm(queue->spin.devices, PS_QUEUE_THREADS));
}

static void await_work(penstock_queue *queue, uint64_t deadline)
{
    if (has_batches(queue) && ps_spin_for_work(&queue->spin))
        return;
    if (arm(queue))
        ps_sleep_for_work(&queue->spin, deadline, PTHREAD_CANCEL_DISABLE);
    if (queue->tasks.awake)
        ps_eventfd_clear(queue->tasks.fd);
    ps_tasks_begin_run(&queue->tasks);
}

void ps_queue_await_drain(penstock_queue *queue)
{
    while (!is_drained(queue))
        if (!run_due(queue, false))
            await_work(queue, PS_NEVER);
}

int penstock_queue_dispatch(penstock_queue *queue, int timeout_ms)
{
    if (!queue)
        return PS_FAIL_NULL("queue");
    struct ps_core *core = queue->spin.devices->core;
    int status = ps_check_owner(core);
    if (status != 0)
        return status;
    if (queue->options.loop)
        return PS_FAIL(ps_thread_error(), PENSTOCK_EINVAL,
                       "this call is for a queue without a loop: use the callbacks");
    if (queue->is_calling_back)
        return PS_FAIL(ps_thread_error(), PENSTOCK_EINVAL, "a callback must not dispatch");
    if (timeout_ms == 0 && !ps_spin_sees_work(&queue->spin))
        return 0;
    PS_DEFER_CANCEL();
    uint64_t deadline = ps_deadline_in(timeout_ms);
    ps_lock(core);
    while (!run_due(queue, false) && (has_batches(queue) || queue->waiters.shadow.size > 0) &&
           queue->feed.tasks == &queue->tasks && ps_now() < deadline)
        await_work(queue, deadline);
    return ps_leave(core, 0);
}

/* If only the runtime is closing, the user still has the queue, which stays until the runtime is
 * freed. */
static void on_handle_closed(uv_handle_t *closed)
{
    PS_DEFER_CANCEL();
    penstock_queue *queue = ((struct ps_queue_handle *)closed)->queue;
    struct ps_core *core = queue->spin.devices->core;
    if (queue->is_closing) {
        ps_queue_destroy(queue);
    } else {
        ps_lock(core);
        queue->handle = NULL;
        ps_wake_supervisor(core);
        ps_unlock(core);
    }
    free(closed);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    PS_DEFER_CANCEL();
    penstock_queue *queue = ((struct ps_queue_handle *)poll)->queue;
    struct ps_core *core = queue->spin.devices->core;
    /* The descriptor is shared with the parent, whose doorbells a child must not take. */
    if (ps_is_forked(core)) {
        uv_poll_stop(poll);
        return;
    }
    ps_eventfd_clear(queue->tasks.fd);
    ps_lock(core);
    ps_tasks_begin_run(&queue->tasks);
    run_due(queue, true);
    queue->has_seen_close = core->closing;
    bool ends = (queue->is_closing || core->closing) && is_drained(queue);
    if (!ends && !arm(queue))
        ps_tasks_wake(&queue->tasks);
    ps_unlock(core);
    if (ends && !uv_is_closing((uv_handle_t *)poll))
        uv_close((uv_handle_t *)poll, on_handle_closed);
}

int ps_queue_attach(penstock_queue *queue, struct ps_error *error)
{
    struct ps_queue_handle *handle = calloc(1, sizeof *handle);
    if (!handle)
        return ps_fail_no_memory(error);
    int failure = uv_poll_init(queue->options.loop, &handle->poll, queue->tasks.fd);
    if (failure != 0) {
        free(handle);
        return ps_fail_system(error, failure, "join the loop");
    }
    handle->queue = queue;
    queue->handle = handle;
    /* It fails only if another handle has the same descriptor, which the call above ruled out. */
    uv_poll_start(&handle->poll, UV_READABLE, on_readable);
    return 0;
}
