/*
 * Hand-written pipelines that take batches through a kernel, with one launch for each batch. They
 * get every advantage: graphs are instantiated before the clock starts, and the host waits only
 * once, so it is never told that a single batch has completed.
 */
#ifndef BENCH_SUITES_COMMON_BASELINES_H
#define BENCH_SUITES_COMMON_BASELINES_H

#include "suites/common/driver.h"

enum { MAX_STREAMS = 32 };

struct baseline {
    struct batches batches;
    CUfunction kernel; /* takes the input, the output, the count, and perhaps `rounds` and state */
    size_t item_bytes;
    unsigned rounds;
    unsigned depth;      /* streams; for stage streams, batches on the device at once */
    CUgraphExec *graphs; /* one for each batch, if they have been built */
};

struct baseline_resources {
    CUdeviceptr in;
    CUdeviceptr out;
    CUdeviceptr state;
    CUstream streams[MAX_STREAMS];
};

/* Opens the driver, and allocates device memory for runs of this size. Call it once in a process.
 */
const struct baseline_resources *open_baselines(size_t run_bytes);

/* `buffer` selects one batch's space in device memory. */
void queue_upload(const struct baseline *baseline, size_t batch, size_t buffer, CUstream stream);
void queue_launch(const struct baseline *baseline, size_t batch, size_t buffer, CUstream stream);

/* Each of these queues all the work for one batch, on that buffer's stream. */
typedef void queue_fn(const struct baseline *baseline, size_t batch, size_t buffer);
queue_fn queue_with_copies, queue_on_mapped_memory;

/* Builds a graph for each batch. They can then run at the baseline's depth, or at any divisor of
 * it. */
void build_graphs(struct baseline *baseline, queue_fn *queue);
void destroy_graphs(struct baseline *baseline);

typedef void baseline_fn(const struct baseline *baseline);
baseline_fn run_serial, run_stream_per_batch, run_stage_streams, run_on_mapped_memory, run_graphs;

#endif
