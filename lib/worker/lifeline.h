/* Ends this process when its client goes, whatever its other threads are stuck in. */
#ifndef PS_WORKER_LIFELINE_H
#define PS_WORKER_LIFELINE_H

#include "base/error.h"

/* Starts a thread that calls `end`, which must not return, when the host process exits or shuts
 * the socket. */
int ps_lifeline_start(void (*end)(void), struct ps_error *error);

#endif
