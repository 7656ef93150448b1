/* A batch, from its submission to its callback. */
#ifndef PS_CLIENT_BATCH_H
#define PS_CLIENT_BATCH_H

#include "client/pipeline.h"

#include <penstock/batch.h>

/* Where a thread that waits for a batch finds its outcome, once its callback has run. */
struct ps_batch_outcome {
    bool ended;
    struct ps_error error;
};

/* Wants the lock held. With an `outcome`, the batch needs no callback, and the caller has seen a
 * free place. */
int ps_batch_submit(penstock_pipeline *pipeline, const penstock_batch *given,
                    struct ps_batch_outcome *outcome, uint64_t *id);

/* NULL if the batch behind this request has no such launch. */
const char *ps_batch_kernel_name(const struct ps_request *request, uint32_t launch);

#endif
