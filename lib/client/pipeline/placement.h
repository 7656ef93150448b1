/*
 * Choosing a batch's device. A batch has a device from its acceptance on, and adds its weight to
 * that device's load until it ends. A bound pipeline's batches go to its device. Other batches go
 * to the least loaded device, and migrate if that cannot run them soon. The caller holds the lock.
 */
#ifndef PS_CLIENT_PIPELINE_PLACEMENT_H
#define PS_CLIENT_PIPELINE_PLACEMENT_H

#include "client/pipeline/pipeline.h"

/* Returns the device that the pipeline's next batch would go to. */
struct ps_device_ctx *ps_next_device_of(const penstock_pipeline *pipeline);

/* These three are the slow paths of the calls below, for a runtime with several devices. */
void ps_place_among_several(struct ps_batch *batch);
struct ps_device_ctx *ps_choose_device(struct ps_batch *batch);
void ps_subtract_load(const struct ps_batch *batch);

static inline void ps_place_new(struct ps_batch *batch)
{
    struct ps_device_ctx *device = batch->device = batch->pipeline->bound_device;
    if (!device || device->set->count > 1)
        ps_place_among_several(batch);
}

/* Returns the device that a WAITING batch can be sent to now, and moves it there, or returns
 * NULL. */
static inline struct ps_device_ctx *ps_place_waiting(struct ps_batch *batch)
{
    const penstock_pipeline *pipeline = batch->pipeline;
    if (batch->weight > 0)
        return ps_choose_device(batch);
    return pipeline->bound_device->active && pipeline->held_batches == 0 ? pipeline->bound_device
                                                                         : NULL;
}

static inline void ps_place_ended(const struct ps_batch *batch)
{
    if (batch->weight > 0)
        ps_subtract_load(batch);
}

/* These follow a change of the batch's `count`. */
void ps_place_grown(struct ps_batch *batch);
void ps_place_cut(struct ps_batch *batch, struct ps_batch *front);

/* Whether a worker would hold this unbound batch back until its group is full. */
bool ps_waits_for_group(const struct ps_batch *batch);

/* Rules out the device that could not start the batch. Returns whether another is left to try. */
bool ps_rule_out_device(struct ps_batch *batch);

/* For an unbound batch that was sent, returns a device that is in a better state, or one in the
 * same state whose load would stay below this one's, or NULL. */
struct ps_device_ctx *ps_find_better_device(const struct ps_batch *batch);

void ps_move_batch(struct ps_batch *batch, struct ps_device_ctx *to);

#endif
