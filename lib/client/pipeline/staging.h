/*
 * Staging pageable memory through one range of the pool for each batch, so that a worker sees only
 * the pool. No worker writes to a staged input, so a replay needs no second copy. In-outs come
 * back from their shadows in the same way, also to buffers, and so do the results of a run. Large
 * copies are left to the copy pool. The current thread waits for small ones, and shares those of a
 * set of batches with the pool. The caller holds the lock.
 */
#ifndef PS_CLIENT_PIPELINE_STAGING_H
#define PS_CLIENT_PIPELINE_STAGING_H

#include "client/pipeline/pipeline.h"

/* This runs with the lock held, on a thread of the copy pool or in ps_staging_copy_in(). */
typedef void ps_staged_fn(struct ps_batch *batch);

/* Measures the space that a bound batch's pageable slots need. On EAGAIN, the waiter is queued. */
int ps_staging_check_space(struct ps_batch *batch, struct ps_waiters *waiters, uint64_t *size,
                           struct ps_error *error);

/* Starts the copy pool if the batch will need it, while a failure can still refuse the batch. */
int ps_staging_start_threads(struct ps_batch *batch, struct ps_error *error);

/* Takes that space, and points the batch's record at it. Returns false if host memory runs out. */
bool ps_staging_take(struct ps_batch *batch, struct ps_waiter *waiter, uint64_t size);
void ps_staging_release(struct ps_batch *batch);

/* Has the inputs copied into the pool, and `then` called afterwards. Small ones wait for
 * ps_staging_copy_in(). */
void ps_staging_fill(struct ps_batch *batch, ps_staged_fn *then);

/* Whoever has accepted batches calls this before it releases the lock. It copies their small inputs
 * together, without the lock. */
void ps_staging_copy_in(struct ps_pipeline_set *set);
bool ps_staging_set_is_full(const struct ps_pipeline_set *set);

/* Call this once the batch has its status. It cuts short a copy of inputs, or hands large outputs
 * to the copy pool. Only in the latter case is `then` called. */
void ps_staging_end(struct ps_batch *batch, ps_staged_fn *then);

/* Copies out the outputs of a batch that has `copies_out_inline` set, and of such batches that
 * directly follow it. It releases the lock meanwhile. */
void ps_staging_copy_out(struct ps_batch *first);

/* Whether the batch has to wait for its own inputs to be staged, or for an earlier batch's. */
static inline bool ps_staging_holds_back(const struct ps_batch *batch)
{
    struct ps_node *oldest = batch->pipeline->filling.first;
    if (!oldest)
        return false;
    return batch->pipeline->options.flags & PENSTOCK_PIPELINE_UNORDERED
               ? batch->is_being_copied
               : PS_CONTAINER(oldest, struct ps_staged, in_filling)->batch->id <= batch->id;
}

#endif
