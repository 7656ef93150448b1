/* Giving batches to the active worker, and taking them back. All of these want the lock held. */
#ifndef PS_CLIENT_ROUTE_H
#define PS_CLIENT_ROUTE_H

#include "client/batch.h"

/* Sends a waiting batch if it may go now. The second does that for all, in order. */
void ps_route(struct ps_batch *batch);
void ps_route_all(penstock_runtime *runtime);

/* Makes the batch end with this failure and not run, or not run again. Returns false if it is too
 * late: the active worker has it, or its outcome is settled. */
bool ps_drop(struct ps_batch *batch, const struct ps_error *failure);

/* Drops what it can of the batches with a higher id, of one pipeline or of all. */
void ps_drop_after(penstock_runtime *runtime, penstock_pipeline *pipeline, uint64_t id,
                   const struct ps_error *failure);

/* The worker minds the deadline of the batch that it has in hand. This is for the others. */
void ps_drop_expired(penstock_runtime *runtime);

#endif
