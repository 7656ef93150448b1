/*
 * A pipeline's state on the device. Batches are queued ahead, each on the assumption that the one
 * before it succeeds. A batch whose predecessor failed goes back to the client as out of order, and
 * the client starts again from its last commit.
 */
#ifndef PS_WORKER_ENGINE_STATE_H
#define PS_WORKER_ENGINE_STATE_H

#include "worker/engine/layout.h"

/* Whether the state comes from the batch that the job follows, or the pipeline has none. */
static inline bool ps_state_is_ready_for(const struct ps_job *job)
{
    const struct ps_state_origin *order = &job->pipeline->order;
    return !job->pipeline->has_state || (order->is_valid && order->latest_id == job->seq.follows);
}

/* Checks that the state comes from the batch that the job follows. If not, it restores the state
 * from the store or sets `outcome`, as the job asks. */
int ps_state_check_order(const struct ps_job *job, struct ps_error *outcome);

/* Records that the job's launches are queued, so that the next batch can follow it. */
void ps_state_advance(const struct ps_job *job);

/* After a failure: no batch can follow until the state is restored. */
void ps_state_invalidate(struct ps_loaded_pipeline *pipeline);

/* Call one of these when a flight has ended. A failure wastes all that is queued behind it, so
 * groups then start again from one member, and grow slowly. `suspect_id` is that of
 * a batch that has to run again in a group of its own, or 0. */
void ps_state_note_success(struct ps_loaded_pipeline *pipeline);
void ps_state_note_failure(struct ps_loaded_pipeline *pipeline, uint64_t suspect_id);

/* Whether the job may follow the `count` members that a serial group has. */
static inline bool ps_state_may_join(const struct ps_job *job, uint32_t count)
{
    const struct ps_serial_limits *limits = &job->pipeline->serial;
    return (limits->members == 0 || count < limits->members) && job->seq.id != limits->suspect_id &&
           job->seq.follows != limits->suspect_id;
}

void ps_state_fail_out_of_order(struct ps_error *outcome);

/* Queue the device-to-device copies that come before a job's launches, and those after them. */
int ps_state_queue_writes(const struct ps_job *job, struct ps_stream *stream);
int ps_state_queue_reads(const struct ps_job *job, struct ps_stream *stream);

#endif
