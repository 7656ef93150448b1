#ifndef PS_CLIENT_STATUS_H
#define PS_CLIENT_STATUS_H

#include "base/failure.h"

/* What penstock_last_error() reads on this thread. */
struct ps_error *ps_thread_error(void);

/* Refuses a NULL argument of a public call. */
#define PS_FAIL_NULL(argument)                                                                     \
    PS_FAIL(ps_thread_error(), PENSTOCK_EINVAL, "%s: %s is NULL", __func__, (argument))

#endif
