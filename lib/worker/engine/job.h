/* A job: one batch's request, decoded, validated and prepared for the device. */
#ifndef PS_WORKER_ENGINE_JOB_H
#define PS_WORKER_ENGINE_JOB_H

#include "worker/engine/pipeline.h"

/* Where a slot lies on the device. */
struct ps_slot_address {
    uint64_t range;        /* the device's copy of the binding, or the scratch or length itself */
    uint64_t padded_bytes; /* what `range` takes in the arena, with its padding and redzones */
    /* A copy of committed state, which is downloaded while the next batch changes the original. */
    uint64_t snapshot;
};

/* Only layout.c and layout.h write to it. It holds offsets once it is planned, and device addresses
 * once it is placed. */
struct ps_layout {
    uint64_t bytes;
    struct ps_device_span counters; /* the lengths and the workspaces, which are zeroed together */
    uint64_t workspaces[PENSTOCK_MAX_LAUNCHES];
    struct ps_slot_address slots[PENSTOCK_MAX_SLOTS];
};

/* The sums over a run's entries. The arrays are indexed as the ranges of an entry. */
struct ps_run_totals {
    uint64_t bytes[PS_MAX_RUN_RANGES];
    uint64_t arena_bytes[PS_MAX_RUN_RANGES];
    uint64_t zero_copy_bytes;
    uint64_t shadow_bytes;
    uint64_t max_blocks[PS_MAX_RUN_LAUNCHES];
    uint64_t total_blocks[PS_MAX_RUN_LAUNCHES];
};

/* For a run, all that is not in its entries is that of its first batch. */
struct ps_job {
    struct ps_loaded_pipeline *pipeline;
    struct ps_loaded_version *version;
    const struct ps_device_memory *memory;
    uint64_t tag;
    uint32_t batch_count;
    enum ps_listener listener;
    const char *entries; /* of a run, or NULL if they lie outside the memory of runs */
    struct ps_run_totals run;
    uint64_t items;    /* of all its batches, once a run has been measured */
    bool has_launches; /* as in ps_wire_batch */
    uint64_t deadline;
    struct ps_wire_sequence seq;
    uint64_t shadow; /* the offset in the shadows that its in-outs and state are downloaded to */
    bool alone;      /* both as in ps_wire_batch */
    bool is_suspect;
    uint32_t group_cap;
    uint64_t spare_threads; /* the most that rounding up a default grid added */
    const struct ps_wire_binding *bindings;
    const char *values; /* for the version's variables */
    struct ps_launch launches[PENSTOCK_MAX_LAUNCHES];
    struct ps_layout layout;
};

static inline bool ps_job_is_run(const struct ps_job *job)
{
    return job->batch_count > 1;
}

/* Whether the job runs again to be told from others, and so needs launches of its own. */
static inline bool ps_job_is_replayed(const struct ps_job *job)
{
    return job->alone || job->is_suspect;
}

static inline bool ps_job_is_persistent(const struct ps_job *job, uint32_t slot)
{
    return ps_slot_is_persistent(job->pipeline->slots[slot].kind);
}

/* The device memory of such a slot, or NULL for other slots. */
static inline const struct ps_device_span *ps_job_persistent(const struct ps_job *job,
                                                             uint32_t slot)
{
    if (!ps_job_is_persistent(job, slot))
        return NULL;
    return job->pipeline->slots[slot].kind == PENSTOCK_SLOT_STATE ? &job->pipeline->states[slot]
                                                                  : &job->version->constants[slot];
}

static inline bool ps_job_is_scratch(const struct ps_job *job, uint32_t slot)
{
    return job->pipeline->slots[slot].kind == PENSTOCK_SLOT_SCRATCH;
}

/* Whether kernels get memory that belongs to this batch alone for the slot. */
static inline bool ps_job_has_range(const struct ps_job *job, uint32_t slot)
{
    return ps_job_is_scratch(job, slot) || (ps_slot_is_copied(job->pipeline->slots[slot].kind) &&
                                            job->bindings[slot].view.offset != PS_UNBOUND);
}

static inline bool ps_job_commits(const struct ps_job *job, uint32_t slot)
{
    return ps_slot_is_committed(job->pipeline->slots[slot].kind, job->pipeline->slots[slot].flags);
}

static inline bool ps_job_shadow_fits(const struct ps_job *job, uint64_t size)
{
    return size == 0 || ps_range_fits(job->shadow, size, job->memory->shadow_bytes);
}

/* Whether the slot has bytes to transfer in `direction`, which is PS_H2D, PS_D2H or both. */
static inline bool ps_job_moves(const struct ps_job *job, uint32_t slot, uint64_t direction)
{
    return job->bindings[slot].directions & direction && job->bindings[slot].view.size > 0;
}

/* `request` is aligned to 8 bytes and has the version's `record_bytes`. The job points into it.
 * Returns false if the request is malformed. A run is sealed, and `request` gets its length. */
bool ps_job_decode(struct ps_job *job, struct ps_loaded_pipeline *pipeline,
                   struct ps_loaded_version *version, const struct ps_device_memory *memory,
                   uint64_t pool_size, char *request);

/* Fills in default blocks and grids. Returns 0, or else the first launch that cannot run, counted
 * from 1, with the cause in `error`. */
uint16_t ps_job_resolve_shapes(struct ps_job *job, const struct ps_launch_limits *limits,
                               struct ps_error *error);

#endif
