/*
 * What becomes of a lost worker's batches.
 *
 * A GPU goes on with queued downloads after a fault has been reported, and even after SIGKILL. Only
 * the process's exit stops them. So a batch that the worker had claimed neither ends nor runs again
 * before the pidfd has told of that exit. Both of these want the lock held.
 */
#ifndef PS_CLIENT_FENCE_H
#define PS_CLIENT_FENCE_H

#include "client/state.h"

/* For a worker with its `loss`. Fences what it has claimed, leaves the other batches waiting, and
 * finds the culprit, whose failure the loss then holds. */
void ps_fence_raise(struct ps_worker *worker);

/* Ends each fenced batch, or leaves it waiting to run again. If the worker has not exited, all end
 * with the runtime's failure, and keep their buffers out of the pool. */
void ps_fence_lift(struct ps_worker *worker, bool exited);

#endif
