/* A batch's request, made ready for the device: where its slots lie, and what each launch gets. */
#ifndef PS_WORKER_JOB_H
#define PS_WORKER_JOB_H

#include "worker/catalog.h"

/* In a checked pipeline, this much is left free on each side of a slot. */
enum { PS_GUARD_BYTES = 1024 };

struct ps_job {
    const struct ps_loaded_pipeline *pipeline;
    const struct ps_loaded_lineup *lineup;
    uint64_t ticket;
    uint64_t items;
    uint64_t deadline;
    char *shadow; /* where its in-outs go, or NULL */
    bool alone;
    uint64_t spare_threads; /* the most that a default grid has beyond the items */
    struct ps_wire_range ranges[PENSTOCK_MAX_SLOTS]; /* in the pool */
    uint64_t addresses[PENSTOCK_MAX_SLOTS];          /* on the device, once placed */
    struct ps_launch launches[PENSTOCK_MAX_LAUNCHES];
};

static inline bool ps_job_guards(const struct ps_job *job, uint32_t slot)
{
    return job->pipeline->checked && job->items > 0 && job->ranges[slot].offset != PS_UNBOUND;
}

/* The job points into the request. Returns false if that is malformed. */
bool ps_job_decode(struct ps_job *job, const struct ps_catalog *catalog, uint64_t pool_size,
                   char *request, size_t size);

/* Fills in default blocks and grids. Returns 0, or a launch that cannot run, counted from 1. */
uint16_t ps_job_settle_shapes(struct ps_job *job, const struct ps_launch_limits *limits,
                              struct ps_error *error);

/* For a job whose shapes are settled. */
uint64_t ps_job_arena_bytes(const struct ps_job *job);

/* Lays the slots out from `arena`, and writes their addresses into the arguments. */
void ps_job_place(struct ps_job *job, uint64_t arena);

#endif
