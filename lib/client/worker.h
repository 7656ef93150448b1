/*
 * The client's side of the worker process: its start, and its end behind the fence.
 *
 * The fence: a GPU goes on with queued downloads after a fault has been reported, and even after
 * SIGKILL. Only the process's exit stops them, so no batch ends before the pidfd has told of that.
 *
 * None of these wants the lock held.
 */
#ifndef PS_CLIENT_WORKER_H
#define PS_CLIENT_WORKER_H

#include "client/state.h"

/* Blocks until the device is ready, and fills in the runtime's facts. If it fails, no process is
 * left. */
int ps_worker_start(penstock_runtime *runtime, const char *device, struct ps_error *error);

/* For a runtime that will not open after all. */
void ps_worker_discard(penstock_runtime *runtime);

/* Kills a worker that has failed or whose work is aborted. Returns when to look again. */
uint64_t ps_worker_steer(penstock_runtime *runtime);

/* Takes in what poll() found. */
void ps_worker_update(penstock_runtime *runtime, const struct pollfd *entries);

#endif
