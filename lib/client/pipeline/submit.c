#include "client/pipeline/submit.h"

#include "base/abi.h"
#include "base/clock.h"
#include "client/pipeline/placement.h"
#include "client/pipeline/shadow.h"
#include "client/pipeline/staging.h"
#include "client/pipeline/submit_run.h"
#include "client/pipeline/suspension.h"

static const struct ps_struct_kind batch_kind =
    PS_STRUCT_KIND(penstock_batch, PENSTOCK_BATCH_INIT, deadline_ms);

/* This bounds the work that is done without releasing the lock, which the supervisor needs too. */
enum { MOST_BATCHES_AT_ONCE = 256 };

enum { BATCHES_AHEAD = 8 };

/* What a call gives besides its batches. */
struct submission {
    struct ps_feed *feed;
    const struct ps_copied_slots *copied; /* or NULL */
    struct ps_batch_outcome *outcome;     /* or NULL */
};

const penstock_batch *ps_borrow_batch(const penstock_batch *given, penstock_batch *copy,
                                      struct ps_error *error)
{
    const penstock_batch *taken =
        ps_borrow_element(&batch_kind, copy, given, given ? given->size : 0, 0, error);
    copy->size = sizeof *copy;
    return taken;
}

int ps_read_deadline(const penstock_batch *given, const struct ps_batch_outcome *outcome,
                     uint64_t *deadline)
{
    penstock_batch taken;
    int status = ps_take_struct(&batch_kind, &taken, given, ps_thread_error());
    *deadline = status == 0 ? ps_deadline_of(&taken, outcome->start) : PS_NEVER;
    return status;
}

static void accept_batch(struct ps_batch *batch, const penstock_batch *given,
                         const struct submission *call)
{
    penstock_pipeline *pipeline = batch->pipeline;
    batch->feed = call->feed;
    batch->copied = call->copied;
    batch->outcome = call->outcome;
    batch->own.accepted_at = pipeline->set->records->is_on ? ps_now() : 0;
    batch->bound.record->deadline =
        ps_deadline_of(given, call->outcome ? call->outcome->start : batch->own.accepted_at);
    batch->bound.record->followers = 0;
    if (!ps_feed_is_queue(call->feed))
        pipeline->blocked_went_last = call->outcome != NULL;
    ps_batch_accept(batch, 1);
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

/* An open run could take the last entry at any moment, and has to end anyway to keep the order. */
static int check_space(const struct submission *call, struct ps_error *error)
{
    penstock_pipeline *pipeline = call->feed->pipeline;
    bool has_space = call->outcome || ps_feed_is_queue(call->feed);
    if (has_space || ps_pipeline_has_space(pipeline))
        ps_feed_seal(call->feed);
    if (has_space || (!call->feed->open_batch && ps_pipeline_has_space(pipeline)))
        return 0;
    pipeline->space_wanted = true;
    ps_feed_note_uncounted(call->feed);
    return ps_fail_full(pipeline, error);
}

static int add_member(struct ps_batch *batch, const penstock_batch *given,
                      const struct submission *call, struct ps_error *error)
{
    penstock_pipeline *pipeline = batch->pipeline;
    struct ps_thread_cache *cache = ps_thread_cache_enter(pipeline->set->memory->pool.caches);
    struct ps_member *member = batch->own.member =
        ps_member_new(pipeline->set->memory, cache, batch->bound.range_count);
    ps_thread_cache_leave(cache);
    if (!member)
        return ps_fail_no_memory(error);
    member->pipeline = pipeline;
    member->on_done = given->on_done;
    member->user = given->user;
    return ps_overlap_add(member, &batch->bound, call->copied ? call->copied->origins : NULL,
                          error);
}

static int reserve_space(struct ps_batch *batch, const penstock_batch *given,
                         const struct submission *call, struct ps_error *error)
{
    struct ps_pipeline_set *set = batch->pipeline->set;
    batch->own.member = NULL;
    int status = check_space(call, error);
    if (status == 0 && !ps_feed_is_queue(call->feed))
        status = add_member(batch, given, call, error);
    if (status == 0 && !ps_batch_table_reserve(&set->batches))
        status = ps_fail_no_memory(error);
    if (status == 0)
        status = borrow_memory(batch, call->outcome ? &call->outcome->waiters : call->feed->waiters,
                               error);
    if (status != 0 && batch->own.member)
        ps_member_free(batch->own.member, set->memory, true);
    return status;
}

/* Submits element `index` of an array, whose stride is the size of its first element. */
static int submit(const struct submission *call, const penstock_batch *array, size_t index,
                  struct ps_error *error)
{
    penstock_pipeline *pipeline = call->feed->pipeline;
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
    if (!given->on_done && !call->outcome && !ps_feed_is_queue(call->feed))
        return PS_FAIL(error, PENSTOCK_EINVAL, "the batch has no on_done callback");
    if (pipeline->suspended)
        return ps_fail_suspended(pipeline, error);

    struct ps_batch *batch = ps_version_find_spare(pipeline->version, pipeline);
    if (!batch)
        return ps_fail_no_memory(error);
    int status =
        ps_bind(&pipeline->version->template, given, call->feed->reserved, &batch->bound, error);
    if (status == 0)
        status = reserve_space(batch, given, call, error);
    if (status == 0)
        accept_batch(batch, given, call);
    else if (status == PENSTOCK_EAGAIN && !call->outcome)
        ps_count_refused(&pipeline->records, &ps_next_device_of(pipeline)->records, 1);
    return status;
}

int ps_submit(penstock_pipeline *pipeline, const penstock_batch *given,
              const struct ps_copied_slots *copied, struct ps_batch_outcome *outcome)
{
    struct submission call = {&pipeline->feed, copied, outcome};
    int status = submit(&call, given, 0, ps_thread_error());
    ps_staging_copy_in(pipeline->set);
    return status;
}

/* The id is stored under the lock, since the callback may run on another thread and read it. */
static int submit_with_lock(const struct submission *call, const penstock_batch *batch,
                            uint64_t *id)
{
    struct ps_pipeline_set *set = call->feed->pipeline->set;
    ps_lock(set->core);
    int status = submit(call, batch, 0, ps_thread_error());
    if (status == 0 && id)
        *id = set->batches.last_id;
    if (status == 0)
        ps_feed_expect_replies(call->feed);
    ps_staging_copy_in(set);
    return ps_leave(set->core, status);
}

int ps_submit_copies(penstock_pipeline *pipeline, const penstock_batch *batch,
                     const struct ps_copied_slots *copied, uint64_t *id)
{
    if (id)
        *id = 0;
    if (!pipeline)
        return PS_FAIL(ps_thread_error(), PENSTOCK_EINVAL, "penstock_submit: pipeline is NULL");
    int status = ps_check_owner(pipeline->core);
    if (status != 0)
        return status;
    status = copied ? PENSTOCK_EPENDING : ps_submit_to_run(&pipeline->feed, batch, id);
    return status == PENSTOCK_EPENDING
               ? submit_with_lock(&(struct submission){&pipeline->feed, copied}, batch, id)
               : status;
}

int penstock_submit(penstock_pipeline *pipeline, const penstock_batch *batch, uint64_t *id)
{
    return ps_submit_copies(pipeline, batch, NULL, id);
}

int ps_submit_entry(struct ps_feed *feed, const penstock_batch *batch, uint64_t *id)
{
    int status = ps_submit_to_run(feed, batch, id);
    return status == PENSTOCK_EPENDING ? submit_with_lock(&(struct submission){feed}, batch, id)
                                       : status;
}

/* This continues from `*accepted`. */
static int submit_together(penstock_pipeline *pipeline, const penstock_batch *batches, size_t count,
                           uint64_t *ids, size_t *accepted)
{
    struct ps_pipeline_set *set = pipeline->set;
    struct submission call = {&pipeline->feed};
    size_t next = *accepted;
    size_t end = next + ps_min(count - next, MOST_BATCHES_AT_ONCE);
    int status = 0;
    ps_lock(set->core);
    ps_devices_cork(set->devices);
    for (; next < end && !ps_staging_set_is_full(set) &&
           (status = submit(&call, batches, next, ps_thread_error())) == 0;
         next++) {
        if (ids)
            ids[next] = set->batches.last_id;
        if (batches->size == sizeof *batches && next + BATCHES_AHEAD < count)
            __builtin_prefetch(batches[next + BATCHES_AHEAD].bindings);
    }
    ps_devices_uncork(set->devices);
    ps_staging_copy_in(set);
    if (next > *accepted)
        ps_expect_replies(set);
    *accepted = next;
    return ps_leave(set->core, status);
}

int penstock_submit_many(penstock_pipeline *pipeline, const penstock_batch *batches, size_t count,
                         uint64_t *ids, size_t *accepted)
{
    if (!accepted)
        return PS_FAIL_NULL("accepted");
    *accepted = 0;
    if (!pipeline)
        return PS_FAIL_NULL("pipeline");
    struct ps_core *core = pipeline->core;
    int status = ps_enter(core);
    if (status != 0)
        return status;
    /* A callback may release the pipeline meanwhile. */
    ps_pipeline_ref(pipeline);
    ps_unlock(core);
    while (status == 0 && *accepted < count) {
        status = ps_submit_to_runs(&pipeline->feed, batches, count, ids, accepted);
        if (status == PENSTOCK_EPENDING)
            status = submit_together(pipeline, batches, count, ids, accepted);
    }
    if (status != 0)
        ps_error_wrap(ps_thread_error(), "batches[%zu]", *accepted);
    ps_lock(core);
    ps_pipeline_unref(pipeline);
    return ps_leave(core, status);
}
