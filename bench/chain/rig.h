/* What the contests of pipelines share. */
#ifndef BENCH_CHAIN_RIG_H
#define BENCH_CHAIN_RIG_H

#include "contest.h"
#include "workload.h"

enum { RUN_BATCHES = 64 };

struct rig {
    penstock_runtime *runtime;
    penstock_program *program; /* kernels.cu, with the workload's kernel */
    size_t batch_bytes;

    /* Each has room for a whole run. Between runs, `out` is all zeros. */
    penstock_buffer *in;
    penstock_buffer *between;
    penstock_buffer *out;
    struct host_data data; /* of `in` and `out` */
};

/* One plain kernel, beside pipelines that each use one feature more. */
void race_variants(const struct rig *rig, struct contests *list, unsigned repeats);

/* Small kernels one after another, and side by side. */
void race_concurrent(const struct rig *rig, struct contests *list, unsigned repeats);

#endif
