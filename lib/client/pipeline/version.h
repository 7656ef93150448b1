/*
 * An immutable set of a pipeline's kernels and constants. Replacing one makes a new version, and
 * the old one lasts as long as its batches. The caller of all but the first two holds the lock.
 */
#ifndef PS_CLIENT_PIPELINE_VERSION_H
#define PS_CLIENT_PIPELINE_VERSION_H

#include "client/device/constant.h"
#include "client/pipeline/batch.h"
#include "client/plan/entry.h"

struct ps_pipeline_version {
    struct ps_pipeline_set *set;
    uint32_t id;
    uint64_t number; /* unlike the id, it is never reused */
    struct ps_plan plan;
    struct ps_template template;
    struct ps_entry_format format;
    atomic_bool forms_runs; /* `run_batches` is at least 2; this is read without the lock */
    char padding[PS_CACHE_LINE_BYTES];

    uint32_t run_batches; /* both as in the latest ps_wire_reply */
    uint32_t run_items;
    uint64_t references;          /* its pipeline's while it is current, and one for each batch */
    bool is_retired;              /* it is no longer current */
    struct ps_list spare_batches; /* blocks from malloc() that start with their node */
    struct ps_bytes load_record;
    struct ps_remote_object remote;
};

/* The caller makes the plan. Returns NULL if memory runs out. */
struct ps_pipeline_version *ps_version_new(struct ps_pipeline_set *set);

/* Frees a version that was never sent, or one of a closed runtime. It drops no references. */
void ps_version_free(struct ps_pipeline_version *version);

/* Does all that can fail, so that ps_version_send() cannot, and references the programs and
 * constants. */
int ps_version_enter(struct ps_pipeline_version *version, uint32_t pipeline_id,
                     struct ps_error *error);

/* Adds the version and all that it uses to devices, as ps_remote_object_add() does. */
void ps_version_send(struct ps_pipeline_version *version, struct ps_device_ctx *only);

/* Records that no new batch will use the version. Its pipeline still has to drop its reference. */
void ps_version_retire(struct ps_pipeline_version *version);

void ps_version_unref(struct ps_pipeline_version *version);

/* Takes the limits on runs from a reply to one of the version's batches. */
void ps_version_take_limits(struct ps_pipeline_version *version, const struct ps_wire_reply *reply);

/* Returns a batch of the pipeline with nothing set that changes from batch to batch, or NULL if
 * memory runs out. It stays among the spares until it is accepted, so a refusal has nothing to
 * undo. */
struct ps_batch *ps_version_find_spare(struct ps_pipeline_version *version,
                                       penstock_pipeline *pipeline);

/* Returns NULL if the batch has no such launch. */
static inline const char *ps_batch_kernel_name(const struct ps_batch *batch, uint32_t launch)
{
    const struct ps_plan *plan = &batch->version->plan;
    return launch < plan->launch_count ? plan->launches[launch].kernel->public.name : NULL;
}

#endif
