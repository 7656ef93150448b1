/* Host memory that runs take their batches from, and the checks of their output. */
#ifndef BENCH_SUITES_SERVICE_REGION_H
#define BENCH_SUITES_SERVICE_REGION_H

#include "suites/common/workload.h"

/* This holds a run of the largest batches, and is far larger than any cache. */
#define REGION_BYTES (768 * MIB)

/* The input is random, and between runs the output is all zeros. */
struct region {
    struct host_data data;
    size_t bytes;
    size_t used;
    penstock_buffer *buffers[2]; /* of the input and the output, if they are in a pool */
};

struct region make_region(struct host_data data, size_t bytes);
struct region make_pageable_region(size_t bytes);
void free_pageable_region(struct region *region);

/* Each range starts where the last one ended, so that even short runs rotate through the region. */
struct host_data take_range(struct region *region, size_t bytes);

void copy_inputs_to_outputs(const struct batches *batches);

/* Each dies unless every output is right, and zeroes the outputs for the next run. The map is
 * `rounds` of the workload's kernel. */
void check_map(const struct batches *batches, unsigned rounds);
void check_block_sums(const struct batches *batches);

#endif
