/* The hand-written cases. A family is one of the baselines, at any depth. */
#ifndef BENCH_SUITES_SERVICE_HAND_WRITTEN_H
#define BENCH_SUITES_SERVICE_HAND_WRITTEN_H

#include "suites/service/run_data.h"

/* The families before HAND_COALESCED launch once for each batch. */
enum family {
    STAGE_STREAMS,
    STREAM_PER_BATCH,
    GRAPHS,
    MAPPED,
    MAPPED_GRAPHS,
    HAND_COALESCED,
    FAMILY_COUNT
};

const char *family_name(enum family family);

/* Makes tuning runs at each depth, and returns the fastest case, calibrated for measured runs. */
struct bench_case tune_family(enum family family, struct job job, unsigned repeats);

/* Adds the tuned case of each family that can do the job with a launch for each batch. `cases` gets
 * them by family, or NULL. */
void add_hand_written(struct bench_suite *suite, struct job job, unsigned repeats,
                      const struct bench_case *cases[HAND_COALESCED]);

/* The map over `region`, one batch at a time. */
struct bench_case make_serial_case(const char *name, struct region *region, size_t batch_bytes);

unsigned depth_of(const struct bench_case *self);
void free_hand_written(const struct bench_case *self);

#endif
