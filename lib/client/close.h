/* The end of a runtime. */
#ifndef PS_CLIENT_CLOSE_H
#define PS_CLIENT_CLOSE_H

#include "client/state.h"

/* Wants the lock held. A close that has begun can only be made an abort. */
int ps_begin_close(penstock_runtime *runtime, penstock_close_mode mode);

/* Frees a runtime that is finished or that failed to open, and then calls its close callback. */
void ps_runtime_free(penstock_runtime *runtime);

#endif
