/* Makes one call to a device go wrong. The worker prints "injected" when it does. */
#ifndef TESTS_SUPPORT_INJECTION_H
#define TESTS_SUPPORT_INJECTION_H

#include "device/device.h"

struct injection {
    /* Which call, counted from 1: among all, or if a point is named, among those of that point.
     * Queries count only when they find their event reached. */
    uint64_t number;
    const char *point; /* "" or, for example, "before-upload" or "half-download" */

    const char *mishap; /* "error", "sticky-error", "kill", "hang", or "pause" for a second */
};

void add_injection(struct ps_device_ops *ops, struct injection settings);

#endif
