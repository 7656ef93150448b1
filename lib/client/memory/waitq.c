#include "client/memory/waitq.h"

#include "client/memory/memory.h"

static struct ps_waiter *waiter_at(struct ps_node *node)
{
    return PS_CONTAINER(node, struct ps_waiter, node);
}

void ps_waiters_init(struct ps_waiters *waiters, int32_t priority, penstock_pipeline *pipeline,
                     const struct ps_waiter_ops *ops)
{
    struct ps_waiter waiter = {.pair = waiters, .priority = priority};
    *waiters = (struct ps_waiters){waiter, waiter, pipeline, ops};
}

static penstock_pipeline *pipeline_of(const struct ps_waiter *waiter)
{
    return waiter->pair ? waiter->pair->pipeline : NULL;
}

/* The bytes that buffers have, which no completing batch will free. */
static uint64_t kept_bytes(const struct ps_waitq *queue)
{
    return queue->ranges->taken - queue->lent;
}

static bool blocks_others(const struct ps_waiter *waiter)
{
    return kept_bytes(waiter->queue) < waiter->blocked_above && !ps_waiter_never_fits(waiter);
}

/* A waiter is overtaken by no more bytes than it wants itself, or it could starve. */
static bool may_be_passed(const struct ps_waiter *waiter, const struct ps_waiter *by)
{
    return by->priority > waiter->priority &&
           waiter->queue->passed - waiter->passed_before < waiter->size;
}

bool ps_waitq_admits(const struct ps_waitq *queue, const struct ps_waiter *waiter, uint64_t size)
{
    struct ps_node *node = queue->waiters.first;
    for (; node && node != &waiter->node; node = node->next)
        if (blocks_others(waiter_at(node)) && !may_be_passed(waiter_at(node), waiter))
            return false;
    /* A pipeline's small batches must not starve its large ones either. */
    if (node && waiter->armed && size < waiter->size && blocks_others(waiter))
        return false;
    return ps_ranges_has_space(queue->ranges, size);
}

static void dequeue(struct ps_waiter *waiter)
{
    struct ps_memory *memory = waiter->queue->memory;
    ps_list_remove(&waiter->queue->waiters, &waiter->node);
    waiter->size = 0;
    ps_waitq_advance(&memory->shadow_queue);
    ps_waitq_advance(&memory->staging_queue);
    if (pipeline_of(waiter))
        waiter->pair->ops->unref(waiter->pair->pipeline);
}

static void call_pipeline(struct ps_task *task)
{
    struct ps_waiter *waiter = PS_CONTAINER(task, struct ps_waiter, task);
    const struct ps_waiters *pair = waiter->pair;
    bool was_armed = waiter->armed;
    waiter->armed = false;
    if (was_armed)
        pair->ops->on_space(pair->pipeline);
    /* Space that the callback has left unused is not kept for it, unless it only lacks a shadow. */
    bool lacks_shadow = waiter == &pair->staging && pair->shadow.size > 0;
    if (waiter->size > 0 && !task->due && !lacks_shadow &&
        (ps_waiter_never_fits(waiter) || ps_waitq_admits(waiter->queue, waiter, waiter->size)))
        dequeue(waiter);
    pair->ops->unref(pair->pipeline);
}

static void wake(struct ps_waiter *waiter)
{
    struct ps_memory *memory = waiter->queue->memory;
    struct ps_tasks *tasks = &memory->core->tasks;
    waiter->task.run = call_pipeline;
    if (waiter == &memory->buffer_waiter)
        ps_tasks_post(tasks, &memory->pool.space_task);
    else if (waiter->pair->task)
        ps_tasks_post(waiter->pair->tasks, waiter->pair->task);
    else if (!pipeline_of(waiter))
        ps_tasks_wake(tasks);
    else if (ps_tasks_post(tasks, &waiter->task))
        waiter->pair->ops->ref(waiter->pair->pipeline);
}

void ps_waitq_wake(struct ps_waitq *queue)
{
    /* A lost device may never give back what it has, and the next submit will say so. */
    bool is_lost = ps_has_failed(queue->memory->core);
    for (struct ps_node *node = queue->waiters.first; node; node = node->next) {
        struct ps_waiter *waiter = waiter_at(node);
        bool fits = ps_ranges_has_space(queue->ranges, waiter->size);
        /* Buffers have fragmented the free space into ranges that are too short. */
        if (!fits && queue->lent == 0)
            waiter->blocked_above = ps_min(waiter->blocked_above, kept_bytes(queue));
        bool blocks = blocks_others(waiter) && !is_lost;
        if (fits || is_lost || ps_waiter_never_fits(waiter) ||
            (!blocks && waiter->armed && waiter != &queue->memory->buffer_waiter &&
             ps_ranges_has_space(queue->ranges, waiter->least)))
            wake(waiter);
        if (blocks)
            return;
    }
}

void ps_waitq_join(struct ps_waitq *queue, struct ps_waiter *waiter, uint64_t size)
{
    bool adds = waiter->size > 0 && waiter->armed;
    if (waiter->size == 0) {
        waiter->queue = queue;
        waiter->passed_before = queue->passed;
        ps_list_append(&queue->waiters, &waiter->node);
        if (pipeline_of(waiter))
            waiter->pair->ops->ref(waiter->pair->pipeline);
    }
    uint64_t most = adds ? ps_max(waiter->size, size) : size;
    if (most != waiter->size)
        waiter->blocked_above = queue->ranges->capacity - most + 1;
    waiter->size = most;
    waiter->least = adds ? ps_min(waiter->least, size) : size;
    waiter->armed = true;
    ps_waitq_advance(queue);
}

void ps_waitq_leave(struct ps_waiter *waiter)
{
    if (waiter->size == 0)
        return;
    /* A pipeline is still owed the callback that its refusal armed. */
    if (waiter->armed)
        wake(waiter);
    dequeue(waiter);
}
