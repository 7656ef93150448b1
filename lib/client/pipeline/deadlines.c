#include "client/pipeline/deadlines.h"

#include "client/device/launch_clocks.h"

static struct ps_batch *batch_at(struct ps_node *node)
{
    return PS_CONTAINER(node, struct ps_batch, in_deadlines);
}

static void move_to(struct ps_list *list, struct ps_batch *batch)
{
    ps_deadlines_remove(batch);
    ps_list_append(batch->deadline_list = list, &batch->in_deadlines);
}

void ps_deadlines_add(struct ps_deadlines *deadlines, struct ps_batch *batch)
{
    uint64_t deadline = batch->bound.record->deadline;
    if (deadline == PS_NEVER || batch->deadline_list)
        return;
    uint64_t tick = ps_max(deadline / PS_TICK_INTERVAL, deadlines->tick);
    move_to(&deadlines->lists[tick % PS_TICKS_IN_A_TURN], batch);
}

void ps_deadlines_remove(struct ps_batch *batch)
{
    if (batch->deadline_list)
        ps_list_remove(batch->deadline_list, &batch->in_deadlines);
    batch->deadline_list = NULL;
}

void ps_deadlines_advance(struct ps_deadlines *deadlines, uint64_t now)
{
    uint64_t last = now / PS_TICK_INTERVAL;
    uint64_t first = last - ps_min(last - deadlines->tick, PS_TICKS_IN_A_TURN - 1);
    for (uint64_t tick = first; tick <= last; tick++)
        for (struct ps_list *list = &deadlines->lists[tick % PS_TICKS_IN_A_TURN]; list->first;)
            move_to(&deadlines->passed, batch_at(list->first));
    deadlines->tick = last;
}

struct ps_batch *ps_deadlines_take_due(struct ps_deadlines *deadlines, uint64_t now)
{
    while (deadlines->passed.first) {
        struct ps_batch *batch = batch_at(deadlines->passed.first);
        ps_deadlines_remove(batch);
        if (batch->bound.record->deadline <= now)
            return batch;
        ps_deadlines_add(deadlines, batch);
    }
    return NULL;
}
