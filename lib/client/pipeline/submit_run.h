/* The quick way to submit: a small batch is checked on its own thread, and joins its feed's run.
 * Only the batch that opens a run takes the lock. */
#ifndef PS_CLIENT_PIPELINE_SUBMIT_RUN_H
#define PS_CLIENT_PIPELINE_SUBMIT_RUN_H

#include "client/pipeline/pipeline.h"

/* Returns 0 or EAGAIN as penstock_submit() does. With EPENDING nothing has changed, and the batch
 * has to take the way of submit.c, which also gives the cause of any other refusal. The caller does
 * not hold the lock. */
int ps_submit_to_run(struct ps_feed *feed, const penstock_batch *batch, uint64_t *id);

/* The same for the batches of penstock_submit_many() from `*accepted` on, up to the first refusal.
 */
int ps_submit_to_runs(struct ps_feed *feed, const penstock_batch *batches, size_t count,
                      uint64_t *ids, size_t *accepted);

static inline uint64_t ps_deadline_of(const penstock_batch *batch, uint64_t start)
{
    if (batch->deadline_ms == 0 || batch->deadline_ms > PS_NEVER / PS_MILLISECOND)
        return PS_NEVER;
    return ps_later(start ? start : ps_now(), batch->deadline_ms * PS_MILLISECOND);
}

static inline int ps_fail_full(const penstock_pipeline *pipeline, struct ps_error *error)
{
    return PS_FAIL(error, PENSTOCK_EAGAIN,
                   "the pipeline has its limit of %u batches, open or waiting",
                   pipeline->feed.limit);
}

/* Call this with the lock, after the feed has accepted batches. */
void ps_feed_expect_replies(struct ps_feed *feed);

#endif
