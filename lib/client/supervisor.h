/* The thread that minds a runtime's processes, so that a busy loop delays no time limit. */
#ifndef PS_CLIENT_SUPERVISOR_H
#define PS_CLIENT_SUPERVISOR_H

#include "client/state.h"

/* The thread ends when the runtime is closing and its processes have ended. */
int ps_supervisor_start(penstock_runtime *runtime, struct ps_error *error);

#endif
