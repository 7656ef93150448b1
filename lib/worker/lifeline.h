/* Noticing that the client has gone: its process has exited, or it has shut the socket. */
#ifndef PS_WORKER_LIFELINE_H
#define PS_WORKER_LIFELINE_H

#include "base/error.h"

#include <stdbool.h>

/* Returns true when `fd` is readable, or false when the client has gone. */
bool ps_lifeline_await(int fd);

/* Starts a thread that then ends this process, whatever its other threads are stuck in. */
int ps_lifeline_start(struct ps_error *error);

#endif
