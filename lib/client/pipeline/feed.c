#include "client/pipeline/feed.h"

#include "base/clock.h"
#include "client/pipeline/placement.h"
#include "client/pipeline/run.h"
#include "client/pipeline/shadow.h"

enum {
    LEAST_CAPACITY = 32,
    BATCHES_FOR_EACH_TIME = 8,
    ENTRY_BYTES_AHEAD = 256,
    /* A shared launch gives every batch as many threads as the largest needs. These bound the
     * waste.
     */
    THREADS_PER_USEFUL_THREAD = 4,
    IDLE_THREAD_ALLOWANCE = 1 << 20
};

/* Threads read the clock before they take their turns, so equal deadline_ms can come out of order
 * by about this much. */
#define DEADLINE_SLACK (100 * PS_MICROSECOND)

static const char *values_of(const struct ps_bound *bound, const struct ps_draft *draft)
{
    return (const char *)bound->record + draft->format.record_size - draft->value_bytes;
}

static inline bool has_space(struct ps_feed *feed)
{
    struct ps_open_run *open = &feed->open;
    uint64_t accepted = atomic_load_explicit(&open->accepted, memory_order_relaxed);
    if (accepted - open->completed_seen >= feed->limit)
        open->completed_seen = feed->completed;
    return accepted - open->completed_seen < feed->limit;
}

static inline bool fits(const struct ps_open_run *open, struct ps_applicant *applicant)
{
    struct ps_draft *draft = &applicant->draft;
    const struct ps_run_entry *entry = ps_draft_entry(draft);
    return open->count < open->capacity && draft->bytes <= open->bytes_left &&
           entry->items <= open->items_left &&
           ps_later(entry->deadline, DEADLINE_SLACK) >= open->latest_deadline &&
           ps_max(open->most_threads, draft->threads) * (open->count + 1) <=
               THREADS_PER_USEFUL_THREAD * (open->total_threads + draft->threads) +
                   IDLE_THREAD_ALLOWANCE &&
           memcmp(&open->key, &draft->key, draft->key_size) == 0 &&
           (draft->value_bytes == 0 ||
            memcmp(open->values, values_of(applicant->bound, draft), draft->value_bytes) == 0);
}

/* Reading the clock takes a tenth of a batch's time, so a long run does it for only some. */
static inline uint64_t time_of(struct ps_open_run *open, const struct ps_applicant *applicant)
{
    if (applicant->is_timed &&
        (open->count < BATCHES_FOR_EACH_TIME || open->count % BATCHES_FOR_EACH_TIME == 0))
        open->latest_time = ps_now();
    return open->latest_time;
}

/* The entry counts only once the run's length has been raised. */
static inline void write_entry(struct ps_open_run *open, struct ps_applicant *applicant)
{
    struct ps_draft *draft = &applicant->draft;
    struct ps_run_entry *entry =
        (void *)(open->entries + (size_t)open->count * draft->format.layout.stride);
    memcpy(entry, draft->entry, draft->format.layout.stride);
    entry->deadline = ps_max(ps_draft_entry(draft)->deadline, open->latest_deadline);
    open->places[open->count] = (struct ps_place){applicant->member, time_of(open, applicant)};
    /* A worker was the last to read the next entries' lines. Fetching them pays if this thread will
     * be the one to write them, as it is likely to be if it wrote the one before. */
    uint8_t thread = applicant->member ? applicant->member->cached.home : 0;
    for (uint32_t at = 0; thread == open->latest_thread && at < draft->format.layout.stride;
         at += PS_CACHE_LINE_BYTES)
        ps_prefetch_to_write((char *)entry + ENTRY_BYTES_AHEAD + at);
    open->latest_thread = thread;
}

static inline void count_entry(struct ps_open_run *open, struct ps_applicant *applicant)
{
    struct ps_draft *draft = &applicant->draft;
    const struct ps_run_entry *entry = ps_draft_entry(draft);
    uint64_t id = open->first_id + open->count++;
    open->bytes_left -= draft->bytes;
    open->items_left -= (uint32_t)ps_min(entry->items, open->items_left);
    open->most_threads = (uint32_t)ps_max(open->most_threads, draft->threads);
    open->total_threads += draft->threads;
    open->latest_deadline = ps_max(entry->deadline, open->latest_deadline);
    /* The id is stored before the run can be sealed, since the callback may read it. */
    if (applicant->id)
        *applicant->id = id;
    if (applicant->member)
        atomic_store_explicit(&applicant->member->id, id, memory_order_relaxed);
}

enum ps_joining ps_feed_join(struct ps_feed *feed, struct ps_applicant *applicant)
{
    struct ps_open_run *open = &feed->open;
    ps_spin_lock(&open->lock);
    enum ps_joining outcome = !has_space(feed)        ? PS_FEED_IS_FULL
                              : fits(open, applicant) ? PS_JOINED
                                                      : PS_NEEDS_NEW_RUN;
    if (outcome == PS_JOINED) {
        ps_prefetch_to_write(open->length);
        write_entry(open, applicant);
        outcome = ps_run_publish(open->length, open->count) ? PS_JOINED : PS_NEEDS_NEW_RUN;
    }
    if (outcome == PS_JOINED) {
        count_entry(open, applicant);
        ps_feed_count_accepted(feed);
    }
    ps_spin_unlock(&open->lock);
    return outcome;
}

void ps_feed_seal(struct ps_feed *feed)
{
    struct ps_batch *batch = feed->open_batch;
    if (!batch)
        return;
    ps_spin_lock(&feed->open.lock);
    batch->count = feed->open.count;
    feed->open.capacity = 0;
    ps_spin_unlock(&feed->open.lock);
    feed->open_batch = NULL;
    bool was_full = batch->count == batch->run->capacity;
    feed->next_capacity =
        (uint32_t)ps_max(batch->count * (was_full ? UINT64_C(4) : 2), feed->next_capacity / 2);
    batch->bound.record->followers = batch->count - 1;
    ps_batch_table_trim(&feed->pipeline->set->batches, batch, batch->run->capacity);
    ps_count_accepted(&feed->pipeline->records, &batch->device->records, batch->count - 1);
    ps_place_grown(batch);
    if (batch->shadow.range)
        ps_shadow_trim(batch);
}

static uint32_t choose_capacity(const struct ps_feed *feed)
{
    const penstock_pipeline *pipeline = feed->pipeline;
    uint64_t most = ps_min(pipeline->version->run_batches, feed->limit);
    most = pipeline->group_cap ? ps_min(most, pipeline->group_cap) : most;
    return (uint32_t)ps_min(most, ps_max(feed->next_capacity, LEAST_CAPACITY));
}

/* The record comes from the entry too, since only that has the offsets of staged ranges. */
static void describe_first(struct ps_batch *batch, struct ps_applicant *applicant)
{
    const struct ps_entry_format *format = &applicant->draft.format;
    memcpy(batch->bound.record, applicant->bound->record, format->record_size);
    memset(batch->bound.output_bytes, 0, batch->pipeline->slot_count * sizeof(uint64_t));
    ps_entry_read(ps_draft_entry(&applicant->draft), &batch->version->plan, format, &batch->bound);
    batch->bound.has_pageable = false;
    batch->bound.record->shadow = 0;
    batch->bound.record->followers = PS_STILL_OPEN;
    batch->bound.record->entry_offset = (uint32_t)batch->run->range->offset;
    batch->copied = NULL;
    batch->outcome = NULL;
}

/* No other batch joins until the capacity has been set. */
static void begin(struct ps_open_run *open, struct ps_batch *batch, uint32_t bytes,
                  struct ps_applicant *applicant)
{
    struct ps_run_memory *runs = ps_memory_runs(batch->pipeline->set->memory);
    uint32_t offset = batch->bound.record->entry_offset;
    open->count = open->most_threads = 0;
    open->total_threads = open->latest_deadline = 0;
    open->bytes_left = bytes;
    open->items_left = batch->version->run_items;
    open->first_id = batch->pipeline->set->batches.last_id + 1;
    open->entries = runs->entries + offset;
    open->length = ps_run_length(runs, offset);
    open->places = batch->run->places;
    open->values = values_of(&batch->bound, &applicant->draft);
    memcpy(&open->key, &applicant->draft.key, applicant->draft.key_size);
    write_entry(open, applicant);
    count_entry(open, applicant);
    *open->length = 1;
}

bool ps_feed_open_run(struct ps_feed *feed, struct ps_applicant *applicant)
{
    penstock_pipeline *pipeline = feed->pipeline;
    struct ps_pipeline_set *set = pipeline->set;
    uint32_t capacity = choose_capacity(feed);
    struct ps_batch *batch = capacity > 0 && ps_batch_table_reserve(&set->batches)
                                 ? ps_version_find_spare(pipeline->version, pipeline)
                                 : NULL;
    if (!batch ||
        !(batch->run = ps_run_new(set->memory, capacity, applicant->draft.format.layout.stride)))
        return false;
    batch->run->pageable = applicant->draft.key.pageable;
    batch->feed = feed;
    describe_first(batch, applicant);
    uint32_t bytes = PS_MAX_RUN_BYTES;
    if (applicant->draft.format.layout.in_outs &&
        !ps_shadow_take_for_run(batch, applicant->draft.bytes, &bytes)) {
        ps_batch_leave_run(batch);
        return false;
    }
    ps_spin_lock(&feed->open.lock);
    begin(&feed->open, batch, bytes, applicant);
    ps_spin_unlock(&feed->open.lock);
    ps_batch_accept(batch, capacity);
    ps_spin_lock(&feed->open.lock);
    feed->open.capacity = capacity;
    ps_spin_unlock(&feed->open.lock);
    feed->open_batch = batch;
    ps_feed_note_uncounted(feed);
    return true;
}

void ps_feed_note_uncounted(struct ps_feed *feed)
{
    if (!feed->is_uncounted)
        ps_list_append(&feed->pipeline->set->uncounted, &feed->node);
    feed->is_uncounted = true;
}

static void count_refusals(struct ps_feed *feed)
{
    ps_count_refused(&feed->pipeline->records, &ps_next_device_of(feed->pipeline)->records,
                     atomic_exchange(&feed->refused, 0));
}

void ps_feed_close(struct ps_feed *feed)
{
    count_refusals(feed);
    if (feed->is_uncounted)
        ps_list_remove(&feed->pipeline->set->uncounted, &feed->node);
    feed->is_uncounted = false;
}

void ps_feeds_count(struct ps_pipeline_set *set)
{
    for (struct ps_node *node = set->uncounted.first, *next; node; node = next) {
        struct ps_feed *feed = PS_CONTAINER(node, struct ps_feed, node);
        next = node->next;
        ps_feed_seal(feed);
        if (feed->pipeline->space_wanted || ps_feed_is_queue(feed))
            count_refusals(feed);
        else
            ps_feed_close(feed);
    }
}
