/* The failures that every layer meets, as penstock_status codes. */
#ifndef PS_BASE_FAILURE_H
#define PS_BASE_FAILURE_H

#include "base/error.h"

#include <penstock/status.h>

#include <errno.h>
#include <string.h>

static inline int ps_fail_no_memory(struct ps_error *error)
{
    return PS_FAIL(error, PENSTOCK_ENOMEM, "out of host memory");
}

/* `number` is an errno of either sign. `action` completes "cannot ...". */
static inline int ps_fail_system(struct ps_error *error, int number, const char *action)
{
    char text[128];
    number = number < 0 ? -number : number;
    const char *cause = strerror_r(number, text, sizeof text);
    if (number == ENOMEM)
        return PS_FAIL(error, PENSTOCK_ENOMEM, "cannot %s: %s", action, cause);
    return PS_FAIL(error, PENSTOCK_ESYSTEM, "cannot %s: %s", action, cause);
}

#endif
