#include "client/pipeline/complete.h"

#include "base/processor.h"
#include "client/pipeline/drain.h"
#include "client/pipeline/shadow.h"
#include "client/pipeline/staging.h"

#include <stdlib.h>

/* The batch's buffers keep their references, so that they are never reused. */
static void quarantine_memory(struct ps_batch *batch)
{
    struct ps_pipeline_set *set = batch->pipeline->set;
    if (batch->shadow.range)
        ps_shadow_quarantine(batch);
    if (batch->staged->range)
        ps_waitq_quarantine(&set->memory->staging_queue, &batch->staged->range);
    for (size_t i = 0; i < batch->pipeline->slot_count; i++) {
        penstock_buffer *buffer = batch->bound.buffers[i];
        if (buffer)
            ps_pool_quarantine(&set->memory->pool, buffer);
    }
    ps_waitq_advance(&set->memory->shadow_queue);
    ps_pool_notify(&set->memory->pool);
}

static void release_memory(struct ps_batch *batch)
{
    struct ps_pipeline_set *set = batch->pipeline->set;
    ps_overlap_remove(batch->ranges, batch->range_count);
    if (batch->quarantined) {
        quarantine_memory(batch);
    } else {
        if (batch->shadow.range)
            ps_shadow_release(batch);
        if (batch->bound.has_pageable)
            ps_staging_release(batch);
        for (size_t i = 0, count = batch->pipeline->slot_count; i < count; i++)
            if (batch->bound.buffers[i])
                ps_pool_unref(&set->memory->pool, batch->bound.buffers[i]);
    }
    ps_waitq_advance(&set->memory->staging_queue);
}

static bool has_ended_early(int status)
{
    return status == PENSTOCK_EFAULT || status == PENSTOCK_ETIMEDOUT ||
           status == PENSTOCK_ECANCELED || status == PENSTOCK_EWORKERLOST ||
           status == PENSTOCK_ESUSPENDED;
}

/* Kernels that ended early can leave in an output what an earlier batch had in that memory, or in
 * shared memory. That can outlast a later run whose length is shorter. Only the used bytes of
 * pageable outputs are copied out. */
static void zero_unused_outputs(const struct ps_batch *batch)
{
    char *pool = batch->pipeline->set->memory->pool.memory.data;
    for (size_t i = 0; i < batch->pipeline->slot_count; i++) {
        const struct ps_wire_binding *binding = &ps_bound_slots(&batch->bound)[i];
        if (binding->directions == PS_D2H && batch->bound.buffers[i])
            ps_view_zero(&binding->view, pool, batch->bound.output_bytes[i]);
    }
}

static void call_back(struct ps_batch *batch)
{
    penstock_pipeline *pipeline = batch->pipeline;
    penstock_result result = {
        .status = batch->status,
        .attempts = batch->attempts + batch->reruns,
        .message = "",
        .id = batch->id,
        .pipeline = pipeline,
        .used = batch->bound.output_bytes,
        .slot_count = batch->version->plan.slot_count,
        .kernel = batch->kernel ? batch->kernel : "",
        .driver_error = batch->driver_code,
        .needed = batch->status == PENSTOCK_EOVERFLOW ? batch->bound.needed_bytes : NULL,
        .group_size = batch->group_peers + 1,
        .device = batch->device->index};
    if (batch->status != 0) {
        result.message = batch->message ? batch->message : penstock_status_text(batch->status);
        memset(batch->bound.output_bytes, 0, result.slot_count * sizeof *result.used);
    }
    if (result.attempts > (has_ended_early(batch->status) ? 0 : 1)) {
        ps_unlock(pipeline->core);
        zero_unused_outputs(batch);
        ps_lock(pipeline->core);
    }
    if (batch->copies_out_inline)
        ps_staging_copy_out(batch);
    if (batch->copied && batch->status == 0) {
        ps_unlock(pipeline->core);
        batch->copied->copy_out(batch->user, result.used);
        ps_lock(pipeline->core);
    }
    if (pipeline->set->records->is_on)
        ps_count_completed(&pipeline->records, &batch->device->records,
                           (struct ps_completion){batch->accepted_at, result.group_size,
                                                  result.attempts, batch->status,
                                                  batch->bound.has_pageable});
    /* Both come first, so that the callback can use the space for its next batch. */
    release_memory(batch);
    pipeline->outstanding_count--;
    if (pipeline->space_wanted)
        ps_pipeline_notify_space(pipeline);
    if (batch->on_done) {
        ps_unlock(pipeline->core);
        batch->on_done(&result, batch->user);
        ps_lock(pipeline->core);
    }
    if (batch->outcome) {
        ps_error_set(&batch->outcome->error, batch->status, "%s", result.message);
        batch->outcome->ended = true;
    }
}

/* If a later batch has succeeded, its shadow has all of the state, and nobody reads the committed
 * copy before that batch is committed. */
static bool commit_state(struct ps_batch *batch)
{
    penstock_pipeline *pipeline = batch->pipeline;
    if (batch->status != 0 || pipeline->state_order.last_succeeded != batch->id)
        return true;
    if (batch->shadow.range) {
        ps_unlock(pipeline->core);
        bool whole = ps_shadow_commit_some(batch);
        ps_lock(pipeline->core);
        if (!whole)
            return false;
    }
    pipeline->state_order.last_committed = batch->id;
    ps_restart_state_order(pipeline);
    return true;
}

static inline void post_if_due(struct ps_batch *batch)
{
    penstock_pipeline *pipeline = batch->pipeline;
    if (batch->state == PS_ENDED && !batch->is_being_copied &&
        (pipeline->outstanding.first == &batch->in_pipeline ||
         pipeline->options.flags & PENSTOCK_PIPELINE_UNORDERED))
        ps_tasks_post(&pipeline->core->tasks, &batch->task);
}

static void deliver(struct ps_task *task)
{
    struct ps_batch *batch = PS_CONTAINER(task, struct ps_batch, task);
    penstock_pipeline *pipeline = batch->pipeline;
    struct ps_pipeline_set *set = pipeline->set;
    /* The next submit reuses the block, and writes its record. The record is prefetched here and
     * not with the rest, since a core can have only so many cache misses in flight. */
    for (const char *at = (char *)batch->bound.record; at < (char *)batch->bound.needed_bytes;
         at += PS_CACHE_LINE_BYTES)
        __builtin_prefetch(at);
    if (!commit_state(batch)) {
        ps_tasks_post(&set->core->tasks, task);
        return;
    }
    call_back(batch);
    if (batch->message)
        free(batch->message);
    ps_batch_table_remove(&set->batches, batch);
    ps_list_remove(&pipeline->outstanding, &batch->in_pipeline);
    ps_list_insert(&batch->version->spare_batches, NULL, &batch->in_pipeline);
    ps_version_unref(batch->version);

    struct ps_batch *next = ps_next_batch(set, pipeline, NULL);
    if (next)
        post_if_due(next);
    if (pipeline->drains.first)
        ps_drains_update(set, pipeline);
    if (set->drains.first)
        ps_drains_update(set, NULL);
    ps_pipeline_unref(pipeline);
}

void ps_schedule_callback(struct ps_batch *batch)
{
    struct ps_pipeline_set *set = batch->pipeline->set;
    post_if_due(batch);
    if (--set->batches.incomplete == 0 && set->core->closing)
        ps_wake_supervisor(set->core);
}

void ps_complete(struct ps_batch *batch)
{
    batch->task.run = deliver;
    if (batch->bound.has_pageable || batch->shadow.range)
        ps_staging_end(batch, ps_schedule_callback);
    if (!batch->is_being_copied)
        ps_schedule_callback(batch);
}
