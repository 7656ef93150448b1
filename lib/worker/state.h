/*
 * A pipeline's state on the device. Batches are queued ahead, each trusting that the one before
 * will succeed. One that finds otherwise goes back to the client, which starts again from its last
 * commit.
 */
#ifndef PS_WORKER_STATE_H
#define PS_WORKER_STATE_H

#include "worker/layout.h"

/* Sees that the state is what the job follows, or gives it an `outcome`. */
int ps_state_check_turn(const struct ps_job *job, struct ps_error *outcome);
void ps_state_fail_turn(struct ps_error *outcome);

/* These queue the copies on the device that come before a job's launches, and after them. */
int ps_state_queue_writes(const struct ps_job *job, struct ps_stream *stream);
int ps_state_queue_reads(const struct ps_job *job, struct ps_stream *stream);

#endif
