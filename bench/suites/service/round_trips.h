/* Blocks of small batches, one at a time. Each is timed from before its submission to the start of
 * its callback, or by hand to the end of the wait for it. */
#ifndef BENCH_SUITES_SERVICE_ROUND_TRIPS_H
#define BENCH_SUITES_SERVICE_ROUND_TRIPS_H

#include "harness/latencies.h"
#include "suites/service/fixture.h"

enum { TRIP_BYTES = 4096 };

struct trip_plan {
    enum kernel kernel;
    bool uses_queue;   /* on the fixture's loop, if it has one; the kernel must be SCRAMBLE */
    unsigned pause_ms; /* the thread sleeps this long before each batch */
};

/* Each block adds to these. */
struct trip_results {
    struct latencies latencies;
    double seconds;
    double processor_seconds; /* of this process and the fixture's worker */
};

void time_block(struct service_fixture *fixture, penstock_pipeline *pipeline, struct trip_plan plan,
                struct trip_results *results);

/* Each batch is a copy, a launch of SCRAMBLE, a copy and a synchronize. */
void time_block_by_hand(struct service_fixture *fixture, unsigned pause_ms,
                        struct trip_results *results);

#endif
