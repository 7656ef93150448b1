/* Accepting a batch, or refusing it. */
#ifndef PS_CLIENT_PIPELINE_SUBMIT_H
#define PS_CLIENT_PIPELINE_SUBMIT_H

#include "client/pipeline/pipeline.h"

/* This is penstock_submit() for a batch in which some slots are bound to copies. `copied` has to
 * stay valid until the callback. */
int ps_submit_copies(penstock_pipeline *pipeline, const penstock_batch *batch,
                     const struct ps_copied_slots *copied, uint64_t *id);

/* Submits a batch of a queue, which needs no callback and binds only the feed's slab. The caller
 * does not hold the lock, and has seen that the feed has space. */
int ps_submit_entry(struct ps_feed *feed, const penstock_batch *batch, uint64_t *id);

/* Gives the batch as this release has it, in `copy` if necessary, or NULL. */
const penstock_batch *ps_borrow_batch(const penstock_batch *given, penstock_batch *copy,
                                      struct ps_error *error);

/* Submits for a thread that blocks. The batch needs no callback. The caller holds the lock, and has
 * seen a free entry in the queue. It calls ps_expect_replies() unless it will wait itself. */
int ps_submit(penstock_pipeline *pipeline, const penstock_batch *given,
              const struct ps_copied_slots *copied, struct ps_batch_outcome *outcome);

/* Gives the deadline that such a batch will have. */
int ps_read_deadline(const penstock_batch *given, const struct ps_batch_outcome *outcome,
                     uint64_t *deadline);

#endif
