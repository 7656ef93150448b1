#include "client/shadow_line.h"

bool ps_shadow_line_admits(const penstock_runtime *runtime, const struct ps_shadow_waiter *waiter,
                           uint64_t size)
{
    const struct ps_shadow_area *area = &runtime->shadows;
    return (!area->line.first || area->line.first == &waiter->node) &&
           ps_ranges_has_room(&area->ranges, size);
}

static void step_out(penstock_runtime *runtime, struct ps_shadow_waiter *waiter)
{
    ps_list_remove(&runtime->shadows.line, &waiter->node);
    waiter->size = 0;
    ps_shadow_line_advance(runtime);
    if (waiter->pipeline)
        ps_pipeline_unref(waiter->pipeline);
}

static void take_turn(struct ps_task *task)
{
    struct ps_shadow_waiter *waiter = PS_CONTAINER(task, struct ps_shadow_waiter, turn);
    penstock_pipeline *pipeline = waiter->pipeline;
    penstock_runtime *runtime = pipeline->runtime;
    bool owed = waiter->armed;
    waiter->armed = false;
    if (owed)
        ps_pipeline_tell_of_room(pipeline);
    /* Room that it has left unused is not kept for it. */
    if (waiter->size > 0 && !task->due && ps_shadow_line_admits(runtime, waiter, waiter->size))
        step_out(runtime, waiter);
    ps_pipeline_unref(pipeline);
}

static void call(penstock_runtime *runtime, struct ps_shadow_waiter *waiter)
{
    waiter->turn.run = take_turn;
    if (!waiter->pipeline)
        ps_tasks_wake(&runtime->tasks);
    else if (ps_tasks_post(&runtime->tasks, &waiter->turn))
        waiter->pipeline->references++;
}

void ps_shadow_line_advance(penstock_runtime *runtime)
{
    struct ps_node *node = runtime->shadows.line.first;
    struct ps_shadow_waiter *first =
        node ? PS_CONTAINER(node, struct ps_shadow_waiter, node) : NULL;
    if (first && ps_shadow_line_admits(runtime, first, first->size))
        call(runtime, first);
}

void ps_shadow_line_join(penstock_runtime *runtime, struct ps_shadow_waiter *waiter, uint64_t size)
{
    if (waiter->size == 0) {
        ps_list_append(&runtime->shadows.line, &waiter->node);
        if (waiter->pipeline)
            waiter->pipeline->references++;
    }
    waiter->size = size;
    waiter->armed = true;
}

void ps_shadow_line_leave(penstock_runtime *runtime, struct ps_shadow_waiter *waiter)
{
    if (waiter->size == 0)
        return;
    /* A pipeline is still owed the callback that its refusal armed. */
    if (waiter->armed)
        call(runtime, waiter);
    step_out(runtime, waiter);
}
