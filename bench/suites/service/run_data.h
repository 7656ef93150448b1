/* What the Penstock cases and the hand-written cases share: the batches that a run works on, and
 * the check of their output. */
#ifndef BENCH_SUITES_SERVICE_RUN_DATA_H
#define BENCH_SUITES_SERVICE_RUN_DATA_H

#include "harness/suite.h"
#include "suites/service/kernels.h"
#include "suites/service/region.h"

/* Cases are calibrated so that a measured run takes about this long. */
#define MEASURED_RUN_MS 12.0

struct job {
    enum kernel kernel;
    size_t batch_bytes; /* or their mean */
    bool varies;
    unsigned rounds; /* of SCRAMBLE, or the microseconds of AFTER_WAIT; default: 1 */
};

struct run_data {
    struct batches batches;
    struct region *region; /* gives each run new memory; if NULL, the batches stay where they are */
    struct job job;
};

struct run_data make_run_data(struct job job, struct region *region);

/* Dies unless every output is right, and zeroes the outputs for the next run. */
void check_run(const struct run_data *data);

/* Returns a case in GB/s of input, with the smallest count and with `after` set. `data` must be the
 * first member of the case's state. The caller sets `before` and `run`. */
struct bench_case make_batch_case(const char *name, struct run_data *data);

/* Points `data->batches` at the memory for the next run. Call it from the case's `before`. */
void take_batches(struct run_data *data, size_t count);

#endif
