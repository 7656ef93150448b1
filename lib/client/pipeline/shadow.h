/*
 * Write-back buffers for in-out and state slots. Results are downloaded to a shadow, and the client
 * commits them to the original once the batch has succeeded. No worker ever writes to the original,
 * so a replay starts from the same bytes, wherever the worker died.
 */
#ifndef PS_CLIENT_PIPELINE_SHADOW_H
#define PS_CLIENT_PIPELINE_SHADOW_H

#include "client/pipeline/pipeline.h"

/* Allocates a bound batch's shadow. On EAGAIN, `waiter` is queued. The caller of these three holds
 * the lock, and calls the last two only for a batch that has a shadow. */
int ps_shadow_take(struct ps_batch *batch, struct ps_waiter *waiter, struct ps_error *error);
void ps_shadow_release(struct ps_batch *batch);
void ps_shadow_quarantine(struct ps_batch *batch);

/* Allocates the shadow of a run that is about to open, for batches that take up to `*bytes` as
 * ps_draft counts them. It may lower that to `least`. Returns false if there is no space to spare.
 */
bool ps_shadow_take_for_run(struct ps_batch *batch, uint32_t least, uint32_t *bytes);

/* Gives back what a run that has just been sealed does not need. */
void ps_shadow_trim(struct ps_batch *batch);

/* Takes the shadow of a run's first `count` batches from it. Returns false if memory runs out. */
bool ps_shadow_cut(struct ps_batch *batch, uint32_t count, struct ps_shadow *front);

/* Returns the address of a slot's result in the shadow. */
char *ps_shadow_of(const struct ps_batch *batch, size_t slot);

/* Commits a slice of the state that is short enough for one iteration of the loop, and returns
 * whether it was the last. The batch has ENDED, so this needs no lock. staging.c commits in-outs.
 */
bool ps_shadow_commit_some(struct ps_batch *batch);

#endif
