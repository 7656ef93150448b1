/* The calling thread's last error, which public functions report through. */
#ifndef PS_BASE_STATUS_H
#define PS_BASE_STATUS_H

#include "base/failure.h"

/* Returns the error that penstock_last_error() reads on this thread. */
struct ps_error *ps_thread_error(void);

/* Refuses a NULL argument of a public call. */
#define PS_FAIL_NULL(argument)                                                                     \
    PS_FAIL(ps_thread_error(), PENSTOCK_EINVAL, "%s: %s is NULL", __func__, (argument))

#endif
