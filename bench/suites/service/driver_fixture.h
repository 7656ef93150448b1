/* The memory and the kernels that the hand-written cases share. */
#ifndef BENCH_SUITES_SERVICE_DRIVER_FIXTURE_H
#define BENCH_SUITES_SERVICE_DRIVER_FIXTURE_H

#include "suites/common/baselines.h"
#include "suites/service/kernels.h"
#include "suites/service/region.h"

struct driver_fixture {
    const struct baseline_resources *resources;
    struct region region; /* pinned and mapped */
};

/* The first call creates a CUDA context in this process. */
struct driver_fixture *shared_driver_fixture(void);

/* Its batches and its depth are not set yet. */
struct baseline baseline_for(enum kernel kernel, unsigned rounds);

#endif
