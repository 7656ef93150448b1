/* A pipeline with its batches and the check of their results, on a runtime without a loop. */
#ifndef BENCH_SUITES_TELEMETRY_JOB_H
#define BENCH_SUITES_TELEMETRY_JOB_H

#include "harness/suite.h"
#include "suites/common/workload.h"

enum form { OWN_KERNEL, UNGUARDED_KERNEL, UNGUARDED_OPTED_IN, READY_MADE_MAP };

struct job_plan {
    size_t batch_items;
    size_t batch_count; /* a multiple of SHUFFLED_BATCHES */
    unsigned in_width;  /* in bytes; kernels.cu has the pairs, and the map takes 4 and 4 */
    unsigned out_width;
    enum form form;
    unsigned passes;          /* launches, with scratch between them; default: 1 */
    unsigned rounds;          /* of the step in each pass; default: 1 */
    bool folds_rounds;        /* do the rounds as one step with the same result */
    uint32_t max_outstanding; /* default: 4,096 */
    unsigned pause_ms;        /* before each submission */
};

struct job {
    struct job_plan plan;
    penstock_runtime *runtime;
    penstock_pipeline *pipeline;
    penstock_buffer *buffers[2];
    penstock_batch *batches;
    penstock_binding *bindings;
    char *expected;
    size_t submitted;
    size_t finished;
};

/* Opens a runtime without a standby, because several runtimes are open at once. */
penstock_runtime *open_for_jobs(const char *device, uint64_t pool_bytes, uint32_t flags);

/* Callbacks keep a pointer to `job`, so it must not move afterwards. */
void make_job(struct job *job, penstock_runtime *runtime, struct job_plan plan);
void free_job(struct job *job);

void run_job(struct job *job);

/* Dies if an output is wrong. Otherwise it poisons the outputs for the next run. */
void check_job(const struct job *job);

/* Returns a case that runs and checks `job`. Each item counts as `work_per_item` in its rate. */
struct bench_case make_job_case(const char *name, struct target target, struct job *job,
                                double work_per_item);

#endif
