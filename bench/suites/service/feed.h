/* Penstock's cases. A feed runs on the shared fixture's loop, and its callbacks keep the queues of
 * its pipelines full. */
#ifndef BENCH_SUITES_SERVICE_FEED_H
#define BENCH_SUITES_SERVICE_FEED_H

#include "suites/service/fixture.h"
#include "suites/service/run_data.h"

enum { MAX_PIPELINES = 100 };

struct feed_plan {
    bool one_by_one; /* use penstock_submit() instead of penstock_submit_many() */
    uint32_t
        queue_limit; /* of each pipeline; default: QUEUE_LIMIT for the map, or else the library's */
    size_t pipelines; /* fed round-robin; default: 1 */
};

struct bench_case make_feed(const char *name, struct region *region, struct job job,
                            struct feed_plan plan);
void free_feed(const struct bench_case *self);

/* Returns the mean group size over the batches of the last run, or NaN if the case never ran. */
double mean_group_size(const struct bench_case *self);

#endif
