/* How a queue's thread runs its callbacks: on its loop, or in penstock_queue_dispatch(). */
#include "client/queue/queue.h"

#include "base/cancel.h"
#include "client/device/launch_clocks.h"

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
            ps_task_run(task);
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

/* In a pipeline with state, returns the other feed whose callback has to come first, or NULL. */
static struct ps_feed *feed_ahead(const penstock_queue *queue)
{
    penstock_pipeline *pipeline = queue->feed.pipeline;
    struct ps_batch *oldest =
        pipeline->has_state ? ps_next_batch(pipeline->set, pipeline, NULL) : NULL;
    return oldest && oldest->feed != &queue->feed ? oldest->feed : NULL;
}

// NOLINTBEGIN(misc-no-recursion): is_calling_back lets each queue into the chain only once.

/* Runs that feed's callbacks if only this thread would, and returns whether that is so. */
static bool dispatch_for(penstock_queue *queue, struct ps_feed *feed)
{
    struct ps_core *core = queue->spin.devices->core;
    penstock_queue *other =
        feed->tasks != &core->tasks ? PS_CONTAINER(feed, penstock_queue, feed) : NULL;
    if (other ? !pthread_equal(other->thread, pthread_self()) || other->options.loop ||
                    other->is_calling_back
              : !ps_dispatched_last(core->runtime))
        return false;
    queue->is_calling_back = true;
    ps_unlock(core);
    if (other)
        penstock_queue_dispatch(other, 1);
    else
        penstock_dispatch(core->runtime, 1);
    ps_lock(core);
    queue->is_calling_back = false;
    return true;
}

static void await_work(penstock_queue *queue, uint64_t deadline)
{
    struct ps_feed *ahead = feed_ahead(queue);
    if (ahead && dispatch_for(queue, ahead))
        return;
    /* Nothing wakes this thread when the turn passes to another of its own feeds. */
    if (ahead)
        deadline = ps_min(deadline, ps_now() + PS_TICK_INTERVAL);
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
    if (timeout_ms != 0 && (status = ps_queue_check_may_block()) != 0)
        return status;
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

// NOLINTEND(misc-no-recursion)

static bool on_readable(void *owner)
{
    penstock_queue *queue = owner;
    struct ps_core *core = queue->spin.devices->core;
    ps_eventfd_clear(queue->tasks.fd);
    ps_lock(core);
    ps_tasks_begin_run(&queue->tasks);
    run_due(queue, true);
    queue->has_seen_close = core->closing;
    bool ends = (queue->is_closing || core->closing) && is_drained(queue);
    if (!ends && !arm(queue))
        ps_tasks_wake(&queue->tasks);
    ps_unlock(core);
    return ends;
}

/* Unless the user has closed the queue, it stays until that call, or until the runtime is freed. */
static void on_left(void *owner)
{
    penstock_queue *queue = owner;
    struct ps_core *core = queue->spin.devices->core;
    if (queue->is_closing) {
        ps_queue_destroy(queue);
        return;
    }
    ps_lock(core);
    queue->attachment = NULL;
    ps_wake_supervisor(core);
    ps_unlock(core);
}

/* This blocks, since the host may never run the loop again. If it is the runtime's loop, the
 * runtime is about to do that for all its batches. */
static void drain_without_loop(void *owner)
{
    penstock_queue *queue = owner;
    struct ps_core *core = queue->spin.devices->core;
    bool shares_loop = queue->options.loop == core->options.loop;
    ps_lock(core);
    queue->has_lost_loop = true;
    ps_queue_stop_waiting_for_shadow(queue);
    if (shares_loop)
        ps_queue_hand_over(queue);
    else
        ps_queue_await_drain(queue);
    ps_unlock(core);
    if (!shares_loop)
        on_left(queue);
}

int ps_queue_attach(penstock_queue *queue, struct ps_error *error)
{
    static const struct ps_attachment_ops ops = {on_readable, on_left, drain_without_loop};
    struct ps_attachment_options options = {queue->spin.devices->core, queue->options.loop,
                                            queue->tasks.fd, &ops, queue};
    queue->attachment = ps_attach(options, error);
    return queue->attachment ? 0 : error->code;
}
