/*
 * Stopping guarded kernels through their stop flags, for a cancel or a time-out. The client asks,
 * and the worker answers with PS_STOPPED unless the batch ends first. The watchdog kills a worker
 * whose kernel does not stop. The caller of each function holds the lock.
 */
#ifndef PS_CLIENT_PIPELINE_STOP_H
#define PS_CLIENT_PIPELINE_STOP_H

#include "client/pipeline/pipeline.h"

/* Whether a cancel stops the batch once a worker has claimed it. UNCOMMITTED state would be lost.
 */
static inline bool ps_cancel_stops(const struct ps_batch *batch)
{
    return ps_plan_can_stop(&batch->version->plan) && !batch->pipeline->has_uncommitted_state;
}

/* Call this for a batch that was cancelled too late to be taken back. `index` is its place among
 * those that `batch` stands for. */
void ps_stop_cancelled(struct ps_batch *batch, uint32_t index);

/* Stops the batches that share the launch with this marker, which is past its time limit.
 * With `is_unclear`, another flight may have held it up. */
void ps_stop_overdue(struct ps_worker *worker, uint32_t marker, bool is_unclear);

/* For a batch that has come back with PS_STOPPED. Gives it its failure, or else returns true: its
 * launch was shared or held up, and it has to run again to tell which batch was slow. */
bool ps_stop_take_reply(struct ps_batch *batch, const struct ps_wire_reply *reply);

/* Call this for a batch whose own kernel has failed, and counts as a fault. That also explains the
 * earlier failure of its group. */
void ps_acquit_later_batches(const struct ps_batch *culprit);

#endif
