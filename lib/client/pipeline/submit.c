#include "client/pipeline/submit.h"

#include "base/abi.h"
#include "base/clock.h"
#include "base/processor.h"
#include "client/pipeline/placement.h"
#include "client/pipeline/shadow.h"
#include "client/pipeline/staging.h"
#include "client/pipeline/suspension.h"

#include <stdlib.h>

static const struct ps_struct_kind batch_kind =
    PS_STRUCT_KIND(penstock_batch, PENSTOCK_BATCH_INIT, deadline_ms);

/* This bounds the work that is done without releasing the lock, which the supervisor needs too. */
enum { LONGEST_RUN = 256 };

enum { BATCHES_AHEAD = 8 };

/* Counts the slots that a batch can bind to a range. */
static size_t count_ranges(const struct ps_plan *plan)
{
    size_t count = 0;
    for (const struct ps_plan_slot *slot = plan->slots; slot < plan->slots + plan->slot_count;
         slot++)
        count += slot->directions || slot->kind == PENSTOCK_SLOT_STATE ||
                 slot->kind == PENSTOCK_SLOT_CONSTANT;
    return count;
}

/* The fields that every batch touches come first in the block. */
static struct ps_batch *make_spare(penstock_pipeline *pipeline)
{
    size_t slot_count = pipeline->version->plan.slot_count;
    size_t record_size = ps_batch_record_size(&pipeline->version->plan);
    size_t slot_size = sizeof(void *) + 2 * sizeof(uint64_t) + sizeof(struct ps_pageable);
    size_t most_ranges = count_ranges(&pipeline->version->plan);
    struct ps_batch *batch =
        calloc(1, sizeof *batch + slot_count * slot_size + most_ranges * sizeof *batch->ranges +
                      record_size + sizeof(struct ps_staged));
    if (!batch)
        return NULL;
    batch->pipeline = pipeline;
    batch->version = pipeline->version;
    batch->bound.buffers = (penstock_buffer **)(batch + 1);
    batch->bound.output_bytes = (uint64_t *)(batch->bound.buffers + slot_count);
    batch->ranges = (struct ps_batch_range *)(batch->bound.output_bytes + slot_count);
    batch->bound.record = (struct ps_wire_batch *)(batch->ranges + most_ranges);
    batch->bound.needed_bytes = (uint64_t *)batch->bound.record + record_size / sizeof(uint64_t);
    batch->bound.pageable = (struct ps_pageable *)(batch->bound.needed_bytes + slot_count);
    batch->staged = (struct ps_staged *)(batch->bound.pageable + slot_count);
    batch->staged->batch = batch;
    batch->bound.record->header =
        (struct ps_wire_header){PS_REQUEST_BATCH, pipeline->version->id, 0};
    batch->request =
        (struct ps_request){.record = &batch->bound.record->header,
                            .size = record_size,
                            .is_bulk = pipeline->options.priority != PENSTOCK_PRIORITY_URGENT};
    ps_list_append(&pipeline->version->spare_batches, &batch->in_pipeline);
    return batch;
}

/* The batch is left on the spare list, so that a refusal has nothing to undo. */
static struct ps_batch *find_spare(penstock_pipeline *pipeline)
{
    struct ps_node *node = pipeline->version->spare_batches.first;
    if (!node)
        return make_spare(pipeline);
    struct ps_batch *batch = PS_CONTAINER(node, struct ps_batch, in_pipeline);
    /* The next spare may have been idle for long enough to leave the CPU's caches. */
    size_t size = (size_t)((char *)batch->bound.needed_bytes - (char *)batch);
    for (size_t at = 0; node->next && at < size; at += PS_CACHE_LINE_BYTES)
        __builtin_prefetch((char *)node->next + at);
    return batch;
}

static inline uint64_t deadline_of(const penstock_batch *given,
                                   const struct ps_batch_outcome *outcome)
{
    if (given->deadline_ms == 0 || given->deadline_ms > PS_NEVER / PS_MILLISECOND)
        return PS_NEVER;
    return ps_later(outcome ? outcome->start : ps_now(), given->deadline_ms * PS_MILLISECOND);
}

int ps_read_deadline(const penstock_batch *given, const struct ps_batch_outcome *outcome,
                     uint64_t *deadline)
{
    penstock_batch taken;
    int status = ps_take_struct(&batch_kind, &taken, given, ps_thread_error());
    *deadline = status == 0 ? deadline_of(&taken, outcome) : PS_NEVER;
    return status;
}

static void accept_batch(struct ps_batch *batch, const penstock_batch *given,
                         const struct ps_copied_slots *copied, struct ps_batch_outcome *outcome)
{
    penstock_pipeline *pipeline = batch->pipeline;
    ps_list_remove(&pipeline->version->spare_batches, &batch->in_pipeline);
    batch->on_done = given->on_done;
    batch->user = given->user;
    batch->copied = copied;
    batch->outcome = outcome;
    batch->bound.record->deadline = deadline_of(given, outcome);
    batch->bound.record->alone = batch->bound.record->is_suspect = false;
    for (size_t i = 0; i < pipeline->version->plan.slot_count; i++)
        if (batch->bound.buffers[i])
            ps_buffer_ref(batch->bound.buffers[i]);
    ps_overlap_add(batch->ranges, batch->range_count);
    pipeline->blocked_went_last = outcome != NULL;
    pipeline->outstanding_count++;
    ps_pipeline_ref(pipeline);
    batch->version->references++;
    ps_batch_accept(batch);
}

static int borrow_memory(struct ps_batch *batch, struct ps_waiters *waiters, struct ps_error *error)
{
    uint64_t size = 0;
    int status =
        batch->bound.has_pageable ? ps_staging_check_space(batch, waiters, &size, error) : 0;
    if (status == 0 && (batch->bound.has_pageable || batch->version->plan.has_shadows))
        status = ps_staging_start_threads(batch, error);
    if (status == 0 && batch->version->plan.has_shadows)
        status = ps_shadow_take(batch, &waiters->shadow, error);
    if (status != 0 || !batch->bound.has_pageable ||
        ps_staging_take(batch, &waiters->staging, size))
        return status;
    if (batch->shadow.range)
        ps_shadow_release(batch);
    return ps_fail_no_memory(error);
}

static int reserve_space(struct ps_batch *batch, const struct ps_copied_slots *copied,
                         struct ps_batch_outcome *outcome, struct ps_error *error)
{
    penstock_pipeline *pipeline = batch->pipeline;
    if (!outcome && !ps_pipeline_has_space(pipeline)) {
        pipeline->space_wanted = true;
        return PS_FAIL(error, PENSTOCK_EAGAIN,
                       "the pipeline has its limit of %u batches, open or waiting",
                       pipeline->options.queue_limit);
    }
    if (ps_overlap_check(batch, copied ? copied->origins : NULL, error) != 0)
        return error->code;
    if (!ps_batch_table_reserve(&pipeline->set->batches))
        return ps_fail_no_memory(error);
    return borrow_memory(batch, outcome ? &outcome->waiters : &pipeline->waiters, error);
}

/* Submits element `index` of an array, whose stride is the size of its first element. */
static int submit(penstock_pipeline *pipeline, const penstock_batch *array, size_t index,
                  const struct ps_copied_slots *copied, struct ps_batch_outcome *outcome,
                  struct ps_error *error)
{
    if (!ps_accepts_work(pipeline->core))
        return ps_check_working(pipeline->set->devices);
    penstock_batch copy;
    size_t stride = array ? array->size : 0;
    const penstock_batch *given =
        ps_borrow_element(&batch_kind, &copy, array, stride, index, error);
    if (!given)
        return error->code;
    if (given->size != stride)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "its size is given as %zu, but that of the first as %zu: start each with "
                       "PENSTOCK_BATCH_INIT",
                       given->size, stride);
    if (pipeline->released)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the pipeline has been released");
    if (!given->on_done && !outcome)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the batch has no on_done callback");
    if (pipeline->suspended)
        return ps_fail_suspended(pipeline, error);

    struct ps_batch *batch = find_spare(pipeline);
    if (!batch)
        return ps_fail_no_memory(error);
    int status = ps_bind_cached(&pipeline->version->plan, &pipeline->version->bind_cache, given,
                                &batch->bound, error);
    if (status == 0)
        status = reserve_space(batch, copied, outcome, error);
    if (status == 0)
        accept_batch(batch, given, copied, outcome);
    else if (status == PENSTOCK_EAGAIN && !outcome)
        ps_count_refused(&pipeline->records, &ps_next_device_of(pipeline)->records);
    return status;
}

int ps_submit(penstock_pipeline *pipeline, const penstock_batch *given,
              const struct ps_copied_slots *copied, struct ps_batch_outcome *outcome)
{
    int status = submit(pipeline, given, 0, copied, outcome, ps_thread_error());
    if (status == 0)
        ps_expect_replies(pipeline->set);
    return status;
}

struct submission {
    struct ps_call call;
    penstock_pipeline *pipeline;
    const penstock_batch *batch;
    const struct ps_copied_slots *copied;
    uint64_t *id;
};

static int run_submission(struct ps_call *call)
{
    struct submission *submission = PS_CONTAINER(call, struct submission, call);
    int status = ps_submit(submission->pipeline, submission->batch, submission->copied, NULL);
    /* The id is stored under the lock, since the callback may run on another thread and read it. */
    if (status == 0 && submission->id)
        *submission->id = submission->pipeline->set->batches.last_id;
    return status;
}

int ps_submit_copies(penstock_pipeline *pipeline, const penstock_batch *batch,
                     const struct ps_copied_slots *copied, uint64_t *id)
{
    if (id)
        *id = 0;
    if (!pipeline)
        return PS_FAIL(ps_thread_error(), PENSTOCK_EINVAL, "penstock_submit: pipeline is NULL");
    struct ps_pipeline_set *set = pipeline->set;
    int status = ps_check_owner(set->core);
    if (status != 0)
        return status;
    struct submission submission = {{.run = run_submission}, pipeline, batch, copied, id};
    bool was_queued;
    if (ps_combiner_enqueue(&set->combiner, &submission.call, &was_queued))
        return submission.call.status;
    ps_lock(set->core);
    if (was_queued)
        ps_combiner_close(&set->combiner);
    return ps_leave(set->core, run_submission(&submission.call));
}

int penstock_submit(penstock_pipeline *pipeline, const penstock_batch *batch, uint64_t *id)
{
    return ps_submit_copies(pipeline, batch, NULL, id);
}

/* Continues from `*accepted`, for as long as it may keep the lock. */
static int submit_run(penstock_pipeline *pipeline, const penstock_batch *batches, size_t count,
                      uint64_t *ids, size_t *accepted)
{
    struct ps_pipeline_set *set = pipeline->set;
    struct ps_error *error = ps_thread_error();
    size_t next = *accepted;
    size_t end = next + ps_min(count - next, LONGEST_RUN);
    int status = 0;
    ps_devices_cork(set->devices);
    ps_staging_begin_run(set);
    for (; next < end && !ps_staging_run_is_full(set) &&
           (status = submit(pipeline, batches, next, NULL, NULL, error)) == 0;
         next++) {
        if (ids)
            ids[next] = set->batches.last_id;
        if (batches->size == sizeof *batches && next + BATCHES_AHEAD < count)
            __builtin_prefetch(batches[next + BATCHES_AHEAD].bindings);
    }
    ps_staging_end_run(set);
    ps_devices_uncork(set->devices);
    if (next > *accepted)
        ps_expect_replies(set);
    *accepted = next;
    return status == 0 ? 0 : ps_error_wrap(error, "batches[%zu]", next);
}

int penstock_submit_many(penstock_pipeline *pipeline, const penstock_batch *batches, size_t count,
                         uint64_t *ids, size_t *accepted)
{
    if (!accepted)
        return PS_FAIL_NULL("accepted");
    *accepted = 0;
    if (!pipeline)
        return PS_FAIL_NULL("pipeline");
    struct ps_pipeline_set *set = pipeline->set;
    int status = ps_enter(set->core);
    if (status != 0)
        return status;
    /* A callback may release the pipeline between two runs. */
    ps_pipeline_ref(pipeline);
    while ((status = submit_run(pipeline, batches, count, ids, accepted)) == 0 &&
           *accepted < count) {
        ps_unlock(set->core);
        ps_lock(set->core);
    }
    ps_pipeline_unref(pipeline);
    return ps_leave(set->core, status);
}
