/* Closed loads on one pipeline of SCRAMBLE: each thread submits as fast as it is allowed to for a
 * fixed time, and the run ends with the last callback. */
#ifndef BENCH_SUITES_SERVICE_LOAD_H
#define BENCH_SUITES_SERVICE_LOAD_H

#include "suites/service/payload.h"

/* A thread reads the clock only once in this many batches, so that the reading costs little. */
enum { BATCHES_PER_CLOCK_READING = 64 };

struct load {
    size_t threads;
    struct lengths lengths;
    double run_ms;

    /* These two are for queues. A load that leaves its data alone does as the baselines do: it
     * fills the slab before the run, has one round in every batch, and checks afterwards. */
    bool has_loops;
    bool leaves_data_alone;

    penstock_pipeline *pipeline; /* the first run makes it, and the caller releases it */
};

struct tally {
    uint64_t batches;
    uint64_t bytes;
    uint64_t group_sizes;
    uint64_t nanoseconds;
};

typedef struct tally load_fn(struct load *load);

/* Acquires two buffers for each batch, fills one, calls penstock_submit() and releases it. The
 * callback checks and releases the other. A single thread is the loop's own. */
load_fn run_submit_load;

/* Gives each thread a queue, in which it fills and checks its batches in place. */
load_fn run_queue_load;

#endif
