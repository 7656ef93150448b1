/* Pipelines, from their creation until the worker has dropped them. */
#ifndef PS_CLIENT_PIPELINE_H
#define PS_CLIENT_PIPELINE_H

#include "client/plan.h"

struct penstock_pipeline {
    penstock_runtime *runtime;
    uint32_t id;
    uint32_t queue_limit;
    penstock_queue_room_fn *on_queue_room;
    void *user;
    struct ps_plan plan;
    struct ps_stored *constants; /* for each slot */

    uint64_t references; /* the user's, the room task's, and one for each open batch */
    bool released;
    uint32_t open_batches;
    uint32_t blocked_submitters;
    bool blocked_went_last; /* the latest batch was one of theirs */
    bool room_wanted;
    struct ps_task room_task;
    struct ps_list spare_batches; /* blocks from malloc() that start with their node */

    struct ps_bytes load_record;
    struct ps_wire_header drop_record;
    struct ps_request load;
    struct ps_request drop;
};

static inline uint32_t ps_pipeline_free_places(const penstock_pipeline *pipeline)
{
    return pipeline->queue_limit - pipeline->open_batches;
}

/* For penstock_submit(). It takes turns with blocked threads, or either could keep the other out.
 */
static inline bool ps_pipeline_has_room(const penstock_pipeline *pipeline)
{
    bool one_is_kept = pipeline->blocked_submitters > 0 && !pipeline->blocked_went_last;
    return ps_pipeline_free_places(pipeline) > (one_is_kept ? 1 : 0);
}

/* These want the lock held. The first is for whenever a place may have come free. */
void ps_pipeline_offer_room(penstock_pipeline *pipeline);
void ps_pipeline_unref(penstock_pipeline *pipeline);

/* For a closed runtime. It leaves the programs alone. */
void ps_pipeline_free(penstock_pipeline *pipeline);

#endif
