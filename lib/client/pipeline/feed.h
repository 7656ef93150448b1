/*
 * A feed is a sequence of batches whose callbacks come in order, on one thread. Each pipeline has
 * one for penstock_submit(), and each queue has its own. A feed has at most one open run, which
 * other batches join without the lock.
 *
 * The caller of each function holds the lock, unless its comment says otherwise.
 */
#ifndef PS_CLIENT_PIPELINE_FEED_H
#define PS_CLIENT_PIPELINE_FEED_H

#include "client/pipeline/batch.h"
#include "client/plan/entry.h"

/* The open run, with copies of all that a batch needs to join it. Those save cache misses while
 * other threads wait. */
struct ps_open_run {
    /* Every batch changes the first of these cache lines. */
    alignas(2 * PS_CACHE_LINE_BYTES) struct ps_spinlock lock; /* comes after the lock */
    uint8_t latest_thread;
    uint32_t count;
    uint32_t capacity; /* or 0 if no run is open */
    uint32_t bytes_left;
    uint32_t items_left;
    uint32_t most_threads;
    uint64_t total_threads;
    uint64_t latest_deadline;
    _Atomic uint64_t accepted; /* ever, by the feed; with no open run, the lock guards it */
    uint64_t completed_seen;
    uint64_t latest_time;

    alignas(PS_CACHE_LINE_BYTES) uint64_t first_id;
    char *entries;
    _Atomic uint32_t *length;
    struct ps_place *places;
    const char *values;
    struct ps_run_key key;
};

struct ps_feed {
    /* These are fixed. */
    penstock_pipeline *pipeline;
    enum ps_listener listener;
    uint32_t limit; /* of outstanding batches */
    struct ps_waiters *waiters;
    /* Only a queue has these. Its thread runs `call_back` without the lock. */
    penstock_buffer *slab;
    penstock_binding *reserved; /* as ps_bind() takes them */
    void (*call_back)(struct ps_feed *feed, const penstock_result *result, uint64_t position,
                      uint32_t count);
    atomic_bool is_quarantined; /* a worker that would not exit can still write to the slab */

    alignas(PS_CACHE_LINE_BYTES) struct ps_tasks *tasks; /* of the thread that calls back */
    struct ps_list outstanding;
    struct ps_batch *open_batch; /* or NULL */
    uint32_t next_capacity;
    struct ps_node node; /* in its set's `uncounted` */
    bool is_uncounted;

    /* The thread that calls back adds to this without the lock. */
    alignas(2 * PS_CACHE_LINE_BYTES) _Atomic uint64_t completed;
    alignas(2 * PS_CACHE_LINE_BYTES) _Atomic uint64_t refused; /* and not yet in the statistics */
    /* Held by the one thread that goes for the lock to open a run, so it comes before the lock. */
    alignas(2 * PS_CACHE_LINE_BYTES) struct ps_spinlock opening;
    _Atomic uint64_t runs_opened;
    struct ps_open_run open;
};

static inline bool ps_feed_is_queue(const struct ps_feed *feed)
{
    return feed->listener == PS_QUEUE_THREADS;
}

/* Returns how many more batches the feed's limit allows. This needs no lock. */
static inline uint32_t ps_feed_space(const struct ps_feed *feed)
{
    uint64_t completed = feed->completed;
    return feed->limit - (uint32_t)ps_min(feed->open.accepted - completed, feed->limit);
}

/* Only one thread at a time changes each counter, so neither needs an atomic addition. */
static inline void ps_counter_add(_Atomic uint64_t *counter, uint64_t count)
{
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + count,
                          memory_order_release);
}

static inline void ps_feed_count_accepted(struct ps_feed *feed)
{
    ps_counter_add(&feed->open.accepted, 1);
}

/* A batch that is ready to be accepted into a run. */
struct ps_applicant {
    struct ps_draft draft;
    const struct ps_bound *bound;
    struct ps_member *member; /* or NULL in a queue */
    bool is_timed;
    uint64_t *id; /* or NULL */
};

enum ps_joining { PS_JOINED, PS_NEEDS_NEW_RUN, PS_FEED_IS_FULL };

/* Accepts the batch into the open run if it fits there. This needs no lock. */
enum ps_joining ps_feed_join(struct ps_feed *feed, struct ps_applicant *applicant);

/* Accepts the batch as the first of a new run, or returns false if that cannot be had. The batch is
 * of the pipeline's present version, and the feed is sealed and has space for it. */
bool ps_feed_open_run(struct ps_feed *feed, struct ps_applicant *applicant);

/* Ends the growth of the open run, if there is one, and gives its ps_batch its final `count`. */
void ps_feed_seal(struct ps_feed *feed);

static inline void ps_feed_seal_batch(const struct ps_batch *batch)
{
    if (batch->feed->open_batch == batch)
        ps_feed_seal(batch->feed);
}

/* Lists a feed that may accept or refuse batches without the lock, for ps_feeds_count(). */
void ps_feed_note_uncounted(struct ps_feed *feed);

/* Seals every open run, so that the batch table and the statistics have every batch. */
void ps_feeds_count(struct ps_pipeline_set *set);

/* Call this before freeing a feed, which has no batch left. */
void ps_feed_close(struct ps_feed *feed);

#endif
