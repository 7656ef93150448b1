/* Noticing a kernel past its time limit, and a worker that has stopped or is stuck. */
#ifndef PS_CLIENT_WATCH_H
#define PS_CLIENT_WATCH_H

#include "base/clock.h"
#include "client/state.h"

#define PS_LOOK_INTERVAL (10 * PS_MILLISECOND)

/* For a ready worker whose replies have just been collected, with the lock held. Returns true, with
 * the worker's `loss` filled in, if it has to go. */
bool ps_watch_look(struct ps_worker *worker);

#endif
