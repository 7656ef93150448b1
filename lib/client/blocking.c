/*
 * The calls for a runtime without a loop. They run with thread cancellation disabled, and so do the
 * callbacks. The calls that can safely be abandoned enable it again while they sleep.
 */
#include "client/blocking.h"
#include "base/cancel.h"
#include "base/condition.h"
#include "client/dispatch.h"
#include "client/pipeline/drain.h"
#include "client/pipeline/submit.h"

typedef bool condition_fn(const void *subject);

static int check_loopless(const penstock_runtime *runtime)
{
    if (runtime->core.options.loop)
        return PS_FAIL(ps_thread_error(), PENSTOCK_EINVAL,
                       "this call is for a runtime without a loop: use the callbacks");
    return 0;
}

static bool has_turn(const penstock_runtime *runtime)
{
    return runtime->blocking.turn_taken &&
           pthread_equal(runtime->blocking.turn_thread, pthread_self());
}

bool ps_dispatched_last(const penstock_runtime *runtime)
{
    return runtime->blocking.busy_turns > 0 && !runtime->blocking.turn_taken &&
           pthread_equal(runtime->blocking.turn_thread, pthread_self());
}

static int enter_to_block(penstock_runtime *runtime)
{
    int status = check_loopless(runtime);
    if (status == 0)
        status = ps_enter(&runtime->core);
    if (status != 0)
        return status;
    if (has_turn(runtime))
        return ps_leave(&runtime->core,
                        PS_FAIL(ps_thread_error(), PENSTOCK_EINVAL, "a callback must not block"));
    runtime->blocking.blocked_threads++;
    return 0;
}

static int leave_after_blocking(penstock_runtime *runtime, int status)
{
    runtime->blocking.blocked_threads--;
    if (runtime->blocking.being_freed)
        pthread_cond_broadcast(&runtime->blocking.turn_ended);
    return ps_leave(&runtime->core, status);
}

static void end_turn(penstock_runtime *runtime)
{
    runtime->blocking.turn_taken = false;
    pthread_cond_broadcast(&runtime->blocking.turn_ended);
}

static void take_turn(penstock_runtime *runtime, uint64_t deadline, int cancel_state)
{
    runtime->blocking.turn_taken = true;
    runtime->blocking.turn_thread = pthread_self();
    runtime->blocking.busy_turns += ps_await_and_run(runtime, deadline, cancel_state);
    end_turn(runtime);
}

static void await_turn(penstock_runtime *runtime, uint64_t deadline, int cancel_state)
{
    ps_restore_cancel(&cancel_state);
    ps_condition_wait(&runtime->blocking.turn_ended, &runtime->core.lock, deadline);
    ps_disable_cancel();
}

/* Only a callback can make the condition true, whichever thread runs it. */
static void take_turns(penstock_runtime *runtime, condition_fn *is_met, const void *subject,
                       uint64_t deadline, int cancel_state)
{
    for (bool in_time = true; in_time && !is_met(subject); in_time = ps_now() < deadline) {
        if (runtime->blocking.turn_taken)
            await_turn(runtime, deadline, cancel_state);
        else
            take_turn(runtime, deadline, cancel_state);
    }
}

static void block_until(penstock_runtime *runtime, condition_fn *is_met, const void *subject,
                        uint64_t deadline)
{
    take_turns(runtime, is_met, subject, deadline, PTHREAD_CANCEL_DISABLE);
}

/* A call that may be cancelled while it sleeps, with the references that it has to drop then. */
struct cancellable {
    penstock_runtime *runtime;
    int cancel_state;           /* the caller's */
    penstock_program *program;  /* or NULL */
    struct ps_drain_goal *goal; /* or NULL */
};

static int leave_cancellable(const struct cancellable *call, int status)
{
    if (call->program)
        ps_program_unref(call->program);
    if (call->goal)
        ps_drain_goal_clear(call->goal);
    return leave_after_blocking(call->runtime, status);
}

/* Both kinds of sleep have taken the lock again before this runs. */
static void on_cancelled(void *argument)
{
    const struct cancellable *call = argument;
    if (has_turn(call->runtime))
        end_turn(call->runtime);
    leave_cancellable(call, 0);
}

static void block_cancellably(struct cancellable *call, condition_fn *is_met, const void *subject,
                              int timeout_ms)
{
    pthread_cleanup_push(on_cancelled, call);
    take_turns(call->runtime, is_met, subject, ps_deadline_in(timeout_ms), call->cancel_state);
    pthread_cleanup_pop(false);
}

static bool is_finished(const void *subject)
{
    const penstock_runtime *runtime = subject;
    return ps_is_finished(runtime) && !runtime->blocking.turn_taken;
}

int penstock_fd(const penstock_runtime *runtime)
{
    int status = runtime ? check_loopless(runtime) : PS_FAIL_NULL("runtime");
    if (status == 0)
        status = ps_check_owner(&runtime->core);
    return status == 0 ? runtime->core.tasks.fd : status;
}

struct progress {
    const penstock_runtime *runtime;
    uint64_t busy_turns;
};

static bool has_progressed(const void *subject)
{
    const struct progress *before = subject;
    return before->runtime->blocking.busy_turns != before->busy_turns ||
           is_finished(before->runtime);
}

int penstock_dispatch(penstock_runtime *runtime, int timeout_ms)
{
    PS_CANCELLATION_POINT();
    int status = runtime ? enter_to_block(runtime) : PS_FAIL_NULL("runtime");
    if (status != 0)
        return status;
    struct progress before = {runtime, runtime->blocking.busy_turns};
    struct cancellable call = {runtime, ps_cancel_state};
    block_cancellably(&call, has_progressed, &before, timeout_ms);
    return leave_cancellable(&call, is_finished(runtime) ? ps_check_open(&runtime->core) : 0);
}

int penstock_close_wait(penstock_runtime *runtime, penstock_close_mode mode)
{
    PS_DEFER_CANCEL();
    if (!runtime)
        return 0;
    int status = enter_to_block(runtime);
    if (status != 0)
        return status;
    status = runtime->blocking.being_freed ? ps_check_open(&runtime->core)
                                           : ps_begin_close(&runtime->core, mode);
    if (status != 0)
        return leave_after_blocking(runtime, status);
    runtime->blocking.being_freed = true;
    ps_queues_adopt(&runtime->queues, NULL);
    block_until(runtime, is_finished, runtime, PS_NEVER);
    /* Threads that were waiting for a batch or a compile still have to wake up and leave. */
    while (runtime->blocking.blocked_threads > 1)
        pthread_cond_wait(&runtime->blocking.turn_ended, &runtime->core.lock);
    ps_unlock(&runtime->core);
    ps_runtime_free(runtime);
    return 0;
}

static bool has_called_back(const void *program)
{
    return ((const penstock_program *)program)->called_back;
}

int penstock_program_wait(penstock_program *program, int timeout_ms)
{
    PS_CANCELLATION_POINT();
    if (!program)
        return PS_FAIL_NULL("program");
    penstock_runtime *runtime = program->set->core->runtime;
    int status = enter_to_block(runtime);
    if (status != 0)
        return status;
    /* The callback may release the program. */
    ps_program_ref(program);
    struct cancellable call = {runtime, ps_cancel_state, .program = program};
    block_cancellably(&call, has_called_back, program, timeout_ms);
    return leave_cancellable(&call, penstock_program_status(program));
}

static bool has_space(const void *pipeline)
{
    return ps_pipeline_free_entries(pipeline) > 0;
}

static bool has_ended(const void *outcome)
{
    return ((const struct ps_batch_outcome *)outcome)->ended;
}

struct memory_wait {
    const penstock_runtime *runtime;
    const struct ps_waiters *waiters;
};

/* Only releasing a buffer could free space, and this thread may be the one that has the buffers. */
static bool needs_a_release(const struct memory_wait *wait)
{
    uint64_t size = wait->waiters->staging.size;
    return size > 0 && !ps_waiter_never_fits(&wait->waiters->staging) &&
           wait->runtime->pipelines.batches.count == 0 &&
           !ps_ranges_has_space(&wait->runtime->memory.pool.ranges, size);
}

/* A lost device may never give back what it has. */
static bool is_over(const void *subject)
{
    const struct memory_wait *wait = subject;
    const struct ps_waiter *waiter =
        wait->waiters->shadow.size > 0 ? &wait->waiters->shadow : &wait->waiters->staging;
    return waiter->size == 0 || wait->runtime->core.failure.code != 0 || needs_a_release(wait) ||
           ps_waiter_never_fits(waiter) || ps_waitq_admits(waiter->queue, waiter, waiter->size);
}

static int wait_for_memory(penstock_runtime *runtime, const struct ps_waiters *waiters,
                           uint64_t deadline)
{
    struct memory_wait wait = {runtime, waiters};
    block_until(runtime, is_over, &wait, deadline);
    if (ps_now() >= deadline)
        return PS_FAIL(ps_thread_error(), PENSTOCK_EEXPIRED, PS_EXPIRY_MESSAGE);
    if (runtime->core.failure.code == 0 && needs_a_release(&wait))
        return PS_FAIL(ps_thread_error(), PENSTOCK_EAGAIN,
                       "buffers leave the pool no room for %ju bytes of plain memory, and no batch "
                       "is open: release some, or raise pool_bytes",
                       (uintmax_t)waiters->staging.size);
    return 0;
}

static int submit_when_there_is_space(penstock_pipeline *pipeline, const penstock_batch *batch,
                                      const struct ps_copied_slots *copied,
                                      struct ps_batch_outcome *outcome)
{
    penstock_runtime *runtime = pipeline->core->runtime;
    uint64_t deadline;
    int status = ps_read_deadline(batch, outcome, &deadline);
    while (status == 0) {
        ps_pipeline_begin_wait(pipeline);
        block_until(runtime, has_space, pipeline, deadline);
        ps_pipeline_end_wait(pipeline);
        status =
            has_space(pipeline) ? ps_submit(pipeline, batch, copied, outcome) : PENSTOCK_EAGAIN;
        /* Whether or not the batch was accepted, the queue entry that was kept for this thread is
         * free now. */
        ps_pipeline_notify_space(pipeline);
        if (status != PENSTOCK_EAGAIN)
            break;
        status = wait_for_memory(runtime, &outcome->waiters, deadline);
    }
    ps_waitq_leave(&outcome->waiters.staging);
    ps_waitq_leave(&outcome->waiters.shadow);
    return status;
}

int ps_submit_copies_wait(penstock_pipeline *pipeline, const penstock_batch *batch,
                          const struct ps_copied_slots *copied)
{
    penstock_runtime *runtime = pipeline->core->runtime;
    int status = enter_to_block(runtime);
    if (status != 0)
        return status;
    struct ps_batch_outcome outcome;
    outcome.start = ps_now();
    ps_waiters_init(&outcome.waiters, pipeline->options.priority, NULL, NULL);
    outcome.ended = false;
    /* A callback may release the pipeline. */
    ps_pipeline_ref(pipeline);
    status = submit_when_there_is_space(pipeline, batch, copied, &outcome);
    ps_pipeline_unref(pipeline);
    if (status == 0) {
        if (runtime->blocking.turn_taken)
            ps_expect_replies(pipeline->set);
        block_until(runtime, has_ended, &outcome, PS_NEVER);
        status = outcome.error.code;
        if (status != 0)
            *ps_thread_error() = outcome.error;
    }
    return leave_after_blocking(runtime, status);
}

/* Only its start is a cancellation point, since a batch can use memory on the caller's stack. */
int penstock_submit_wait(penstock_pipeline *pipeline, const penstock_batch *batch)
{
    PS_CANCELLATION_POINT();
    return pipeline ? ps_submit_copies_wait(pipeline, batch, NULL) : PS_FAIL_NULL("pipeline");
}

int penstock_drain_wait(penstock_runtime *runtime, penstock_pipeline *pipeline, int timeout_ms)
{
    PS_CANCELLATION_POINT();
    int status = runtime ? enter_to_block(runtime) : PS_FAIL_NULL("runtime");
    if (status != 0)
        return status;
    struct ps_drain_goal goal;
    status = ps_drain_goal_set(&goal, &runtime->pipelines, pipeline);
    if (status != 0)
        return leave_after_blocking(runtime, status);
    struct cancellable call = {runtime, ps_cancel_state, .goal = &goal};
    block_cancellably(&call, ps_drain_goal_is_met, &goal, timeout_ms);
    if (!ps_drain_goal_is_met(&goal))
        status = PS_FAIL(ps_thread_error(), PENSTOCK_EPENDING, "batches are still open after %d ms",
                         timeout_ms);
    return leave_cancellable(&call, status);
}
