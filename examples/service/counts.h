/* The service's own metrics. Any thread may make these calls. */
#ifndef SERVICE_COUNTS_H
#define SERVICE_COUNTS_H

#include <stdint.h>

enum count {
    COUNT_CONNECTIONS,
    COUNT_PAUSED_CONNECTIONS,
    COUNT_BUFFER_BYTES,
    COUNT_PAUSES,
    COUNT_STALLED_CLIENTS,
    COUNT_SUCCEEDED_REQUESTS,
    COUNT_FAILED_REQUESTS,
    COUNT_ABANDONED_REQUESTS,
    COUNT_RELOADS,
    COUNT_REFUSED_RELOADS,
    COUNT_KINDS
};

void count_add(enum count count, int64_t change);
int64_t count_total(enum count count);

#endif
