/* The resources that this process, a runtime's worker and its standby use together. */
#ifndef BENCH_SUITES_SERVICE_USAGE_H
#define BENCH_SUITES_SERVICE_USAGE_H

#include <penstock/penstock.h>

/* Returns the processor time of all their threads. */
double processor_seconds(penstock_runtime *runtime);

/* The same for this process and the worker alone. The runtime need not have a standby. */
double processor_seconds_without_standby(penstock_runtime *runtime);

/* Returns their private resident memory. That excludes the pool and the rings, which do not grow.
 */
double private_bytes(penstock_runtime *runtime);

#endif
