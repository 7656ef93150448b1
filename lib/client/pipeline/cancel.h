/* Ending batches before they run: cancels, deadlines and failures. The caller holds the lock. */
#ifndef PS_CLIENT_PIPELINE_CANCEL_H
#define PS_CLIENT_PIPELINE_CANCEL_H

#include "client/pipeline/pipeline.h"

/* Takes back as many as it can of the batches with a higher id, of one pipeline, or of all if
 * `pipeline` is NULL. */
void ps_drop_after(struct ps_pipeline_set *set, penstock_pipeline *pipeline, uint64_t id,
                   const struct ps_error *failure);

/* Ends the batches that are past their deadline. The worker only checks a batch as it claims it. */
void ps_drop_expired(struct ps_pipeline_set *set);

#endif
