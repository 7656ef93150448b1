#include "client/pipeline/complete.h"

#include "base/processor.h"
#include "client/pipeline/drain.h"
#include "client/pipeline/run.h"
#include "client/pipeline/shadow.h"
#include "client/pipeline/staging.h"

#include <stdlib.h>

enum {
    /* So many callbacks of a run come between two turns with the lock, and so between two looks for
     * more urgent ones. */
    CALLBACKS_AT_ONCE = 32,
    CALLBACKS_FOR_EACH_LOOK = 4, /* at the clock */
    /* The statistics take the latency of one batch in so many of a run, and give it to the others.
     */
    BATCHES_FOR_EACH_LATENCY = 16,
    /* Other cores wrote the members and their buffers. */
    MEMBERS_AHEAD = 8,
    BUFFERS_AHEAD = 4,
    OUTPUT_BYTES_AHEAD = 512
};

/* The batch's buffers keep their references, so that they are never reused. */
static void quarantine_memory(struct ps_batch *batch)
{
    struct ps_pipeline_set *set = batch->pipeline->set;
    if (batch->shadow.range)
        ps_shadow_quarantine(batch);
    if (batch->staged->range)
        ps_waitq_quarantine(&set->memory->staging_queue, &batch->staged->range);
    for (uint32_t i = 0; i < batch->count && !ps_feed_is_queue(batch->feed); i++)
        ps_member_quarantine(ps_batch_places(batch)[i].member, set->memory);
    if (ps_feed_is_queue(batch->feed) && !atomic_exchange(&batch->feed->is_quarantined, true)) {
        ps_buffer_ref(batch->feed->slab);
        ps_pool_quarantine(&set->memory->pool, batch->feed->slab);
    }
    ps_waitq_advance(&set->memory->shadow_queue);
    ps_pool_notify(&set->memory->pool);
}

/* Gives back all but what the members have. */
static void release_memory(struct ps_batch *batch)
{
    struct ps_pipeline_set *set = batch->pipeline->set;
    if (batch->quarantined) {
        quarantine_memory(batch);
    } else {
        if (batch->shadow.range)
            ps_shadow_release(batch);
        if (batch->bound.has_pageable)
            ps_staging_release(batch);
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
        if (binding->directions == PS_D2H && (batch->run || batch->bound.buffers[i]))
            ps_view_zero(&binding->view, pool, batch->status ? 0 : batch->bound.output_bytes[i]);
    }
}

static uint32_t attempts_of(const struct ps_batch *batch)
{
    return batch->attempts + batch->reruns;
}

/* Does all that has to come before the first callback. */
static void finish_outputs(struct ps_batch *batch)
{
    penstock_pipeline *pipeline = batch->pipeline;
    if (attempts_of(batch) > (has_ended_early(batch->status) ? 0 : 1)) {
        for (uint32_t i = batch->count; i-- > 0;) {
            if (batch->count > 1)
                ps_batch_load(batch, i);
            ps_unlock(pipeline->core);
            zero_unused_outputs(batch);
            ps_lock(pipeline->core);
        }
    }
    if (batch->status != 0)
        memset(batch->bound.output_bytes, 0, pipeline->slot_count * sizeof(uint64_t));
    if (batch->copies_out_inline)
        ps_staging_copy_out(batch);
    if (batch->copied && batch->status == 0) {
        ps_unlock(pipeline->core);
        batch->copied->copy_out(batch->own.member->user, batch->bound.output_bytes);
        ps_lock(pipeline->core);
    }
    release_memory(batch);
}

static void count_completed(struct ps_batch *batch, uint32_t end)
{
    uint64_t now = ps_now();
    uint32_t step = batch->count < BATCHES_FOR_EACH_LATENCY ? 1 : BATCHES_FOR_EACH_LATENCY;
    for (uint32_t count; batch->counted < end; batch->counted += count) {
        count = (uint32_t)ps_min(step, end - batch->counted);
        uint64_t accepted_at = ps_batch_places(batch)[batch->counted + count / 2].accepted_at;
        ps_count_completed(&batch->pipeline->records, &batch->device->records,
                           (struct ps_completion){
                               now - accepted_at, count, attempts_of(batch), batch->status,
                               batch->run ? batch->run->pageable != 0 : batch->bound.has_pageable});
    }
}

static penstock_result result_of(const struct ps_batch *batch)
{
    const char *failure = batch->message ? batch->message : penstock_status_text(batch->status);
    return (penstock_result){
        .status = batch->status,
        .attempts = attempts_of(batch),
        .message = batch->status != 0 ? failure : "",
        .id = batch->id,
        .pipeline = batch->pipeline,
        .used = batch->bound.output_bytes,
        .slot_count = batch->pipeline->slot_count,
        .kernel = batch->kernel ? batch->kernel : "",
        .driver_error = batch->driver_code,
        .needed = batch->status == PENSTOCK_EOVERFLOW ? batch->bound.needed_bytes : NULL,
        .group_size = batch->group_peers + 1,
        .device = batch->device->index};
}

static inline void prefetch_buffers(const struct ps_member *member,
                                    const struct ps_shared_memory *pool)
{
    for (const struct ps_member_range *range = member->ranges, *end = range + member->range_count;
         range < end; range++) {
        ps_prefetch_to_write(range->buffer);
        ps_prefetch_to_write(range->sets);
        if (!range->is_written || range->entry.start >= pool->size)
            continue;
        /* The device has just written an output, and the callback will read it. */
        const char *at = (const char *)pool->data + range->entry.start;
        for (const char *last =
                 at + ps_min(range->entry.end - range->entry.start, OUTPUT_BYTES_AHEAD);
             at < last; at += PS_CACHE_LINE_BYTES)
            __builtin_prefetch(at);
    }
}

static inline void fetch_ahead(const struct ps_place *places, uint32_t index, uint32_t count,
                               const struct ps_shared_memory *pool)
{
    for (uint32_t i = 0; index == 0 && i < ps_min(MEMBERS_AHEAD, count); i++)
        ps_member_prefetch(places[i].member);
    for (uint32_t i = 0; index == 0 && i < ps_min(BUFFERS_AHEAD, count); i++)
        prefetch_buffers(places[i].member, pool);
    if (index + MEMBERS_AHEAD < count)
        ps_member_prefetch(places[index + MEMBERS_AHEAD].member);
    if (index + BUFFERS_AHEAD < count)
        prefetch_buffers(places[index + BUFFERS_AHEAD].member, pool);
}

/* A run's outputs have no lengths, so all of each has come back. */
static inline void find_used(const struct ps_member *member, uint64_t *used, size_t slot_count)
{
    memset(used, 0, slot_count * sizeof *used);
    for (const struct ps_member_range *range = member->ranges;
         range < member->ranges + member->range_count; range++)
        used[range->slot] = range->is_written ? range->entry.end - range->entry.start : 0;
}

static void unstage(struct ps_batch *batch, uint32_t end)
{
    if (batch->copies_out_in_parts)
        ps_run_copy_out(batch, batch->unstaged, end, NULL);
    ps_overlap_remove_staged(ps_batch_places(batch) + batch->unstaged, end - batch->unstaged);
    batch->unstaged = end;
}

/* Calls back members from `index` on, without the lock. Returns where it has stopped. */
static uint32_t call_members(struct ps_batch *batch, penstock_result result, uint32_t index,
                             uint32_t end)
{
    struct ps_feed *feed = batch->feed;
    struct ps_slice *slice = &feed->pipeline->core->tasks.slice;
    struct ps_memory *memory = feed->pipeline->set->memory;
    const struct ps_place *places = ps_batch_places(batch);
    uint32_t count = batch->count;
    uint64_t used[PS_MAX_RUN_SLOTS];
    bool sizes_vary = count > 1 && result.status == 0;
    result.used = sizes_vary ? used : result.used;
    result.id += index;
    if (batch->run && batch->run->pageable)
        unstage(batch, end);
    for (; index < end; index++, result.id++) {
        struct ps_member *member = places[index].member;
        if (count > 1)
            fetch_ahead(places, index, count, &memory->pool.memory);
        if (sizes_vary)
            find_used(member, used, result.slot_count);
        penstock_done_fn *on_done = member->on_done;
        void *user = member->user;
        /* Both come first, so that the callback can use the space for its next batch. */
        ps_member_free(member, memory, false);
        ps_counter_add(&feed->completed, 1);
        if (on_done)
            on_done(&result, user);
        if (index + 1 < end && index % CALLBACKS_FOR_EACH_LOOK == 0 && ps_slice_advance(slice))
            return index + 1;
    }
    return end;
}

/* Returns whether no callback is left. */
static bool call_back(struct ps_batch *batch)
{
    penstock_pipeline *pipeline = batch->pipeline;
    struct ps_feed *feed = batch->feed;
    uint32_t index = batch->delivered;
    uint32_t end = ps_feed_is_queue(feed)
                       ? batch->count
                       : (uint32_t)ps_min(batch->count, index + CALLBACKS_AT_ONCE);
    if (index == 0)
        finish_outputs(batch);
    if (pipeline->set->records->is_on)
        count_completed(batch, end);
    penstock_result result = result_of(batch);
    /* Only a pipeline without state has runs, so only a single batch has to be exact here. */
    pipeline->outstanding_count -= batch->count == 1;
    ps_unlock(pipeline->core);
    if (ps_feed_is_queue(feed))
        feed->call_back(feed, &result, batch->position + batch->first, end);
    else
        end = call_members(batch, result, index, end);
    ps_lock(pipeline->core);
    batch->delivered = end;
    pipeline->outstanding_count -= batch->count > 1 && end == batch->count;
    if (batch->outcome) {
        ps_error_set(&batch->outcome->error, batch->status, "%s", result.message);
        batch->outcome->ended = true;
    }
    return end == batch->count;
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

/* State is committed in the pipeline's order, whichever threads its batches call back on. */
static inline void post_if_due(struct ps_batch *batch)
{
    const penstock_pipeline *pipeline = batch->pipeline;
    bool is_unordered = pipeline->options.flags & PENSTOCK_PIPELINE_UNORDERED;
    bool is_next = pipeline->has_state ? pipeline->outstanding.first == &batch->in_pipeline
                                       : batch->feed->outstanding.first == &batch->in_feed;
    if (batch->state == PS_ENDED && !batch->is_being_copied && (is_next || is_unordered))
        ps_tasks_post(batch->feed->tasks, &batch->task);
}

static struct ps_batch *next_to_call_back(const struct ps_feed *feed)
{
    if (feed->pipeline->has_state)
        return ps_next_batch(feed->pipeline->set, feed->pipeline, NULL);
    struct ps_node *node = feed->outstanding.first;
    return node ? PS_CONTAINER(node, struct ps_batch, in_feed) : NULL;
}

/* A producer that is called for each few free entries is refused as often, and opens short runs. So
 * while more callbacks follow at once, on_queue_room waits for a part of the queue. */
static void notify_space(penstock_pipeline *pipeline, bool more_follow)
{
    enum { PARTS = 4 };
    if (pipeline->space_wanted &&
        (!more_follow || ps_pipeline_free_entries(pipeline) >= pipeline->feed.limit / PARTS))
        ps_pipeline_notify_space(pipeline);
}

/* Batches that are in no run have a member and a record each, which have left the processor's cache
 * by now. The next submit reuses this one's record. */
static void fetch_for_single(const struct ps_batch *batch)
{
    for (const char *at = (char *)batch->bound.record; at < (char *)batch->bound.needed_bytes;
         at += PS_CACHE_LINE_BYTES)
        __builtin_prefetch(at);
    const struct ps_node *node = batch->in_feed.next;
    const struct ps_batch *next = node ? PS_CONTAINER(node, const struct ps_batch, in_feed) : NULL;
    if (next && !next->run && next->own.member)
        ps_member_prefetch(next->own.member);
}

static void deliver(struct ps_task *task)
{
    struct ps_batch *batch = PS_CONTAINER(task, struct ps_batch, task);
    penstock_pipeline *pipeline = batch->pipeline;
    struct ps_pipeline_set *set = pipeline->set;
    struct ps_feed *feed = batch->feed;
    if (!batch->run)
        fetch_for_single(batch);
    if (!commit_state(batch) || !call_back(batch)) {
        notify_space(pipeline, !ps_feed_is_queue(feed));
        ps_tasks_post(feed->tasks, task);
        return;
    }
    if (batch->run)
        ps_batch_leave_run(batch);
    ps_list_remove(&feed->outstanding, &batch->in_feed);
    if (batch->message)
        free(batch->message);
    ps_batch_table_remove(&set->batches, batch);
    ps_list_remove(&pipeline->outstanding, &batch->in_pipeline);
    ps_list_insert(&batch->version->spare_batches, NULL, &batch->in_pipeline);
    ps_version_unref(batch->version);

    struct ps_batch *next = next_to_call_back(feed);
    notify_space(pipeline, next && next->run && next->state == PS_ENDED && !ps_feed_is_queue(feed));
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
    set->batches.incomplete_of_queues -= ps_feed_is_queue(batch->feed);
    if (--set->batches.incomplete == 0 && set->core->closing)
        ps_wake_supervisor(set->core);
}

void ps_complete(struct ps_batch *batch)
{
    batch->task.run = deliver;
    if (batch->bound.has_pageable || batch->shadow.range || (batch->run && batch->run->pageable))
        ps_staging_end(batch, ps_schedule_callback);
    if (!batch->is_being_copied)
        ps_schedule_callback(batch);
}
