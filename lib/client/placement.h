/*
 * The device that a batch runs on. Each has one from its acceptance on, and adds its weight to that
 * device's load until it ends. A batch of a pipeline with a home follows that. A roaming one goes
 * to the least loaded, and moves if that cannot run it soon. All of these want the lock held.
 */
#ifndef PS_CLIENT_PLACEMENT_H
#define PS_CLIENT_PLACEMENT_H

#include "client/batch.h"

/* Where the pipeline's next batch would go. */
struct ps_crew *ps_next_crew_of(const penstock_pipeline *pipeline);

/* These three are for the calls below. */
void ps_place_among_several(struct ps_batch *batch);
struct ps_crew *ps_reconsider(struct ps_batch *batch);
void ps_take_off_load(const struct ps_batch *batch);

static inline void ps_place_new(struct ps_batch *batch)
{
    if (batch->pipeline->runtime->fleet.count > 1)
        ps_place_among_several(batch);
}

/* The crew that a waiting batch can be sent to now, or NULL. It moves the batch there. */
static inline struct ps_crew *ps_place_waiting(struct ps_batch *batch)
{
    const penstock_pipeline *pipeline = batch->pipeline;
    if (batch->weight > 0)
        return ps_reconsider(batch);
    return pipeline->home->active && pipeline->holds == 0 ? pipeline->home : NULL;
}

static inline void ps_place_ended(const struct ps_batch *batch)
{
    if (batch->weight > 0)
        ps_take_off_load(batch);
}

/* For a roaming batch: whether its worker would keep it back for a group to fill. */
bool ps_awaits_company(const struct ps_batch *batch);

/* For a batch that its device could not start. Returns whether there is another to try. */
bool ps_rule_out_device(struct ps_batch *batch);

/* For a roaming batch that was sent: another device that is in a better state, or one in the same
 * state whose load would stay below this one's. Or NULL. */
struct ps_crew *ps_find_better_crew(const struct ps_batch *batch);

void ps_move_batch(struct ps_batch *batch, struct ps_crew *to);

/* Whether it would start a batch as soon as those before it allow. */
static inline bool ps_crew_is_brisk(const struct ps_crew *crew)
{
    return crew->active && crew->active->phase == PS_READY && !crew->is_held_up;
}

#endif
