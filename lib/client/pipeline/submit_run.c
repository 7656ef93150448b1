#include "client/pipeline/submit_run.h"

enum { BATCHES_AHEAD = 8, MOST_STAGED_TOGETHER = 64 };

/* A bound batch, and the memory that it points to. */
struct scratch {
    struct ps_bound bound;
    penstock_buffer *buffers[PS_MAX_RUN_SLOTS];
    uint64_t output_bytes[PS_MAX_RUN_SLOTS];
    struct ps_pageable pageable[PS_MAX_RUN_SLOTS];
    uint8_t ranges[PS_MAX_RUN_SLOTS];
    alignas(struct ps_wire_batch) char record[PS_MAX_RUN_RECORD_BYTES];
};

/* Each of these ends the pipeline's runs soon after it changes, so a batch that has just missed the
 * change is no worse off than one that came just before it. */
static inline bool takes_batches(const penstock_pipeline *pipeline)
{
    return !pipeline->core->closing && !pipeline->released && !pipeline->suspended;
}

/* Returns the size of the longest pageable range, of those in one of `directions`. */
static inline uint64_t longest_pageable(const struct ps_bound *bound, uint32_t directions)
{
    uint64_t longest = 0;
    for (size_t i = 0; bound->has_pageable && i < bound->range_count; i++) {
        const struct ps_wire_binding *binding = &ps_bound_slots(bound)[bound->ranges[i]];
        if (ps_bound_is_pageable(bound, bound->ranges[i]) && binding->directions & directions)
            longest = ps_max(longest, binding->view.size);
    }
    return longest;
}

/* This is all that needs the version, which stays alive while the thread is in its cache. Unless
 * the feed is a queue, the applicant gets a member if it has none. */
static bool draft(struct ps_feed *feed, const penstock_batch *batch, struct scratch *scratch,
                  struct ps_applicant *applicant)
{
    penstock_pipeline *pipeline = feed->pipeline;
    struct ps_bound *bound = &scratch->bound;
    *bound = (struct ps_bound){(struct ps_wire_batch *)scratch->record,
                               scratch->buffers,
                               scratch->output_bytes,
                               NULL,
                               scratch->pageable,
                               scratch->ranges};
    struct ps_error unused;
    struct ps_thread_cache *cache = ps_thread_cache_enter(pipeline->set->memory->pool.caches);
    const struct ps_pipeline_version *version = pipeline->version;
    bool is_drafted = version->forms_runs;
    if (is_drafted) {
        *bound->record = (struct ps_wire_batch){.deadline = ps_deadline_of(batch, 0)};
        is_drafted = ps_bind(&version->template, batch, feed->reserved, bound, &unused) == 0 &&
                     ps_draft_write(&applicant->draft, &version->plan, &version->format, bound);
    }
    applicant->draft.key.version = version->number;
    applicant->bound = bound;
    applicant->is_timed = pipeline->set->records->is_on;
    if (is_drafted && !applicant->member && !ps_feed_is_queue(feed))
        is_drafted = (applicant->member =
                          ps_member_new(pipeline->set->memory, cache, PS_MAX_RUN_RANGES)) != NULL;
    ps_thread_cache_leave(cache);
    return is_drafted;
}

static void point_at_copies(struct ps_draft *draft, const struct ps_member *member)
{
    const struct ps_member_range *range = member->ranges;
    struct ps_entry_range *ranges = ps_draft_entry(draft)->ranges;
    for (uint32_t i = 0; range < member->ranges + member->range_count; i++) {
        if (draft->format.layout.slots[i] != range->slot)
            continue;
        if (range->entry.start >= member->pipeline->set->memory->pool.memory.size)
            ranges[i] = ps_entry_range_of(range->buffer->offset, ps_entry_size_of(ranges[i]));
        range++;
    }
}

static bool hold_memory(penstock_pipeline *pipeline, const penstock_batch *batch,
                        const struct ps_applicant *applicant)
{
    struct ps_memory *memory = pipeline->set->memory;
    struct ps_member *member = applicant->member;
    const struct ps_bound *bound = applicant->bound;
    member->pipeline = pipeline;
    member->on_done = batch->on_done;
    member->user = batch->user;
    return longest_pageable(bound, PS_H2D | PS_D2H) <= memory->pool.most_cached_bytes &&
           ps_overlap_add(member, bound, NULL, NULL) == 0 &&
           (!bound->has_pageable || ps_member_stage(member, memory));
}

void ps_feed_expect_replies(struct ps_feed *feed)
{
    struct ps_pipeline_set *set = feed->pipeline->set;
    if (!ps_feed_is_queue(feed) || feed->tasks == &set->core->tasks)
        ps_expect_replies(set);
    else if (set->core->options.waiting == PENSTOCK_WAIT_SPIN || ps_wakes_early(set))
        ps_tasks_wake(feed->tasks);
    else if (!feed->tasks->awake && !ps_devices_arm(set->devices, PS_QUEUE_THREADS))
        ps_wake_supervisor(set->core);
}

static bool open_run(struct ps_feed *feed, struct ps_applicant *applicant)
{
    penstock_pipeline *pipeline = feed->pipeline;
    bool is_queue = ps_feed_is_queue(feed);
    if (!ps_accepts_work(pipeline->core) || !takes_batches(pipeline) ||
        pipeline->version->number != applicant->draft.key.version ||
        (!is_queue && pipeline->blocked_submitters > 0) || ps_feed_space(feed) == 0)
        return false;
    ps_feed_seal(feed);
    if (ps_feed_space(feed) == 0 || !ps_feed_open_run(feed, applicant))
        return false;
    pipeline->blocked_went_last &= is_queue;
    ps_feed_expect_replies(feed);
    return true;
}

/* When a run is sealed, every thread finds out at once. One opens the next, and the others wait for
 * that and then join it, so that they do not keep the lock from the callback thread. */
static enum ps_joining join_or_open(struct ps_feed *feed, struct ps_applicant *applicant)
{
    if (applicant->bound->has_pageable)
        point_at_copies(&applicant->draft, applicant->member);
    for (;;) {
        uint64_t runs_before = feed->runs_opened;
        enum ps_joining outcome = ps_feed_join(feed, applicant);
        if (outcome != PS_NEEDS_NEW_RUN)
            return outcome;
        if (!ps_spin_try_lock(&feed->opening))
            ps_spinlock_await_free(&feed->opening);
        else if (feed->runs_opened != runs_before)
            ps_spin_unlock(&feed->opening);
        else
            break;
    }
    struct ps_core *core = feed->pipeline->core;
    ps_lock(core);
    enum ps_joining outcome = open_run(feed, applicant) ? PS_JOINED : PS_NEEDS_NEW_RUN;
    ps_counter_add(&feed->runs_opened, outcome == PS_JOINED);
    /* Once the lock is released, the batch's callback may release the pipeline. */
    ps_spin_unlock(&feed->opening);
    ps_unlock(core);
    return outcome;
}

/* Submits a batch that has just been drafted. */
static int submit_alone(struct ps_feed *feed, const penstock_batch *batch,
                        struct ps_applicant *applicant)
{
    penstock_pipeline *pipeline = feed->pipeline;
    struct ps_member *member = applicant->member;
    enum ps_joining outcome = PS_NEEDS_NEW_RUN;
    /* Threads that keep trying on a full queue would otherwise keep the locks of their memory from
     * the callbacks that empty it. Other threads do not pay for the look. */
    static _Thread_local bool was_refused;
    if (member && was_refused && ps_feed_space(feed) == 0) {
        outcome = PS_FEED_IS_FULL;
    } else if (!member || hold_memory(pipeline, batch, applicant)) {
        if (applicant->bound->has_pageable)
            ps_member_copy_in(member, pipeline->set->memory, NULL);
        outcome = join_or_open(feed, applicant);
    }
    if (member)
        was_refused = outcome == PS_FEED_IS_FULL;
    if (outcome == PS_JOINED)
        return 0;
    if (member)
        ps_member_free(member, pipeline->set->memory, false);
    /* If on_queue_room is armed already, a thread that keeps trying need not take the lock. */
    if (outcome != PS_FEED_IS_FULL || !member || !pipeline->space_wanted)
        return PENSTOCK_EPENDING;
    feed->refused++;
    return ps_fail_full(pipeline, ps_thread_error());
}

/* A batch that is not of this release's size, or lacks its callback, is left to submit.c. */
static bool apply(struct ps_feed *feed, const penstock_batch *batch, struct scratch *scratch,
                  struct ps_applicant *applicant)
{
    applicant->member = NULL;
    return (ps_feed_is_queue(feed) || (batch && batch->size == sizeof *batch && batch->on_done)) &&
           takes_batches(feed->pipeline) && draft(feed, batch, scratch, applicant);
}

PS_FLATTEN int ps_submit_to_run(struct ps_feed *feed, const penstock_batch *batch, uint64_t *id)
{
    struct scratch scratch;
    struct ps_applicant applicant;
    applicant.id = id;
    return apply(feed, batch, &scratch, &applicant) ? submit_alone(feed, batch, &applicant)
                                                    : PENSTOCK_EPENDING;
}

/* Batches whose inputs are staged together, before any of them joins a run. */
struct staged_set {
    uint64_t version; /* that they were checked against */
    size_t count;
    struct ps_member *members[MOST_STAGED_TOGETHER];
};

/* Holds the memory of up to `count` batches, of which the first has just been drafted. */
static void hold_set(struct ps_feed *feed, const penstock_batch *batches, size_t count,
                     struct scratch *scratch, struct ps_applicant *applicant,
                     struct staged_set *set)
{
    set->version = applicant->draft.key.version;
    set->count = 0;
    uint64_t bytes = 0;
    do {
        if (applicant->draft.key.version != set->version ||
            !hold_memory(feed->pipeline, &batches[set->count], applicant)) {
            ps_member_free(applicant->member, feed->pipeline->set->memory, false);
            return;
        }
        set->members[set->count++] = applicant->member;
        bytes += longest_pageable(applicant->bound, PS_H2D);
    } while (set->count < count && bytes < PS_MOST_BYTES_OF_A_SET &&
             apply(feed, &batches[set->count], scratch, applicant));
}

/* Returns how many of the set it has accepted, and frees the members of the rest. Drafting each
 * batch again costs less than keeping a draft for each would. */
static size_t submit_set(struct ps_feed *feed, const penstock_batch *batches, uint64_t *ids,
                         struct scratch *scratch, struct ps_applicant *applicant,
                         const struct staged_set *set)
{
    struct ps_memory *memory = feed->pipeline->set->memory;
    struct ps_copy_pool *shared = ps_copy_pool_begin_small(&memory->copy_pool);
    for (size_t i = 0; i < set->count; i++)
        ps_member_copy_in(set->members[i], memory, shared);
    ps_copy_pool_end_small(shared);
    size_t accepted = 0;
    for (; accepted < set->count; accepted++) {
        applicant->member = set->members[accepted];
        applicant->id = ids ? &ids[accepted] : NULL;
        if (!draft(feed, &batches[accepted], scratch, applicant) ||
            applicant->draft.key.version != set->version ||
            join_or_open(feed, applicant) != PS_JOINED)
            break;
    }
    for (size_t i = accepted; i < set->count; i++)
        ps_member_free(set->members[i], memory, false);
    return accepted;
}

/* Submits the first batch, and with it later ones if its inputs are worth sharing with the staging
 * threads. Adds to `*accepted`. */
static int submit_some(struct ps_feed *feed, const penstock_batch *batches, size_t count,
                       uint64_t *ids, size_t *accepted)
{
    struct scratch scratch;
    struct ps_applicant applicant;
    applicant.id = ids;
    if (!apply(feed, batches, &scratch, &applicant))
        return PENSTOCK_EPENDING;
    size_t most = longest_pageable(&scratch.bound, PS_H2D) > PS_LEAST_BYTES_TO_SHARE
                      ? ps_min(ps_min(count, MOST_STAGED_TOGETHER), ps_feed_space(feed))
                      : 1;
    if (most <= 1) {
        int status = submit_alone(feed, batches, &applicant);
        *accepted += status == 0;
        return status;
    }
    struct staged_set set;
    hold_set(feed, batches, most, &scratch, &applicant, &set);
    size_t taken = submit_set(feed, batches, ids, &scratch, &applicant, &set);
    *accepted += taken;
    return taken > 0 && taken == set.count ? 0 : PENSTOCK_EPENDING;
}

PS_FLATTEN int ps_submit_to_runs(struct ps_feed *feed, const penstock_batch *batches, size_t count,
                                 uint64_t *ids, size_t *accepted)
{
    int status = batches && batches->size == sizeof *batches ? 0 : PENSTOCK_EPENDING;
    for (size_t next; status == 0 && (next = *accepted) < count;) {
        if (next + BATCHES_AHEAD < count)
            __builtin_prefetch(batches[next + BATCHES_AHEAD].bindings);
        status = submit_some(feed, &batches[next], count - next, ids ? &ids[next] : NULL, accepted);
    }
    return status;
}
