/* Giving up a worker: who takes over, when the next may start, and when the device counts as lost.
 * They are for the supervisor's thread, with the lock held. */
#ifndef PS_CLIENT_FAILOVER_H
#define PS_CLIENT_FAILOVER_H

#include "client/state.h"

/* For the active worker or the standby, with its `loss` filled in and its replies collected. */
void ps_lose_worker(struct ps_worker *worker);

/* For one that could not even be spawned. */
void ps_note_failed_start(penstock_runtime *runtime, bool as_active, const struct ps_error *cause);

/* Dismisses both workers and drops every batch, for the reason in the runtime's `failure`. */
void ps_stop_everything(penstock_runtime *runtime);

/* For a drained runtime. */
void ps_dismiss_workers(penstock_runtime *runtime);

/* Makes a starting or ready worker the active one. */
void ps_activate(struct ps_worker *worker);

#endif
