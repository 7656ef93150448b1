/*
 * The programs, constants, pipelines and pipeline versions that a worker has loaded, by the ids
 * that the client gave them. An object that fails to load is kept with its error, and the batches
 * that need it fail with that error.
 *
 * EAGAIN asks the caller to repeat the request once a flight has retired. Any other failure ends
 * the worker, with the cause in the device's error.
 */
#ifndef PS_WORKER_REGISTRY_H
#define PS_WORKER_REGISTRY_H

#include "base/bytes.h"
#include "base/id_table.h"
#include "worker/constant_memory.h"
#include "worker/engine/arenas.h"
#include "worker/engine/job.h"
#include "worker/run_queue.h"
#include "worker/transfer_policy.h"

/* A pipeline as the engine sees it, and what the scheduler keeps for it. */
struct ps_registered_pipeline {
    struct ps_loaded_pipeline loaded;
    uint32_t group_limit;
    struct ps_run_queue queue;
    uint64_t skipped_until; /* the scheduler's `retired_count` */
    struct ps_transfer_policy policy;
};

struct ps_registry {
    struct ps_device *device;
    struct ps_arenas *arenas;   /* reclaimed when a load runs out of device memory */
    struct ps_backlog *backlog; /* holds the pipelines' run queues */
    struct ps_device_memory memory;
    struct ps_constant_memory constant_memory;
    uint32_t pipelines_by_priority[PS_PRIORITY_COUNT]; /* how many are loaded */
    uint64_t versions_loaded;                          /* ever */
    struct ps_id_table programs;
    struct ps_id_table constants;
    struct ps_id_table pipelines; /* of ps_registered_pipeline */
    struct ps_id_table versions;  /* of ps_loaded_version */
};

int ps_registry_open(struct ps_registry *registry, struct ps_device *device,
                     struct ps_arenas *arenas, struct ps_backlog *backlog, int store_fd);

/* Carries out a load or a drop. After a load, `outcome` has the object's error code, or 0. */
int ps_registry_apply(struct ps_registry *registry, const struct ps_wire_header *header,
                      struct ps_reader *body, int *outcome);

static inline struct ps_registered_pipeline *ps_registration_of(struct ps_loaded_pipeline *pipeline)
{
    return PS_CONTAINER(pipeline, struct ps_registered_pipeline, loaded);
}

/* The pipeline that `version` belongs to. NULL if `version` is NULL or its pipeline was dropped. */
static inline struct ps_registered_pipeline *
ps_registry_pipeline_of(const struct ps_registry *registry, const struct ps_loaded_version *version)
{
    return version ? ps_id_table_get(&registry->pipelines, version->pipeline) : NULL;
}

/* Looks up the version that a batch's request names, and then does ps_job_decode(). */
static inline bool ps_registry_decode(const struct ps_registry *registry, struct ps_job *job,
                                      uint64_t pool_size, char *request, size_t size)
{
    const struct ps_wire_batch *batch = (const void *)request;
    struct ps_loaded_version *version =
        size >= sizeof *batch ? ps_id_table_get(&registry->versions, batch->header.object) : NULL;
    struct ps_registered_pipeline *pipeline = ps_registry_pipeline_of(registry, version);
    return version && pipeline && size == version->record_bytes &&
           ps_job_decode(job, &pipeline->loaded, version, &registry->memory, pool_size, request);
}

#endif
