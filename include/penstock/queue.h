/*
 * Queues: the quickest way to submit small batches. The general rules are in penstock.h.
 *
 * A queue belongs to one pipeline and one thread. That thread makes every call on it, and runs its
 * callbacks, so threads with a queue each do not wait for one another. The queue owns a slab of the
 * pool, in which you write each batch's inputs and read its outputs:
 *
 *     penstock_entry *entry;
 *     while (penstock_queue_reserve(queue, items, NULL, &entry) == PENSTOCK_EAGAIN)
 *         penstock_queue_dispatch(queue, -1);
 *     memcpy(entry->data[0], message, entry->sizes[0]);
 *     penstock_queue_submit(queue, &(penstock_batch){PENSTOCK_BATCH_INIT, .items = items});
 *
 * Its batches are like any others: they can be cancelled, have deadlines and are replayed, and a
 * drain waits for them. They do not count against the pipeline's queue_limit. They are called back
 * in the queue's order, unless the pipeline is UNORDERED, but their space is always freed in that
 * order. A queue's thread must not block in a *_wait() call that waits for the queue's own batches.
 *
 * In a pipeline with state they are ordered with all of its batches. While a queue without a loop
 * waits for an earlier one, it dispatches for that batch's queue if that is of the same thread, or
 * for the runtime if this thread was the last to do so. It cannot run a loop, so on a loop's thread
 * give the queue that loop.
 */
#ifndef PENSTOCK_QUEUE_H
#define PENSTOCK_QUEUE_H

#include <penstock/batch.h>
#include <penstock/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct penstock_queue penstock_queue;

/* One batch of a queue. It is valid from its reservation until its callback has returned. The
 * arrays are indexed by slot. */
typedef struct penstock_entry {
    void *const *data; /* the range of each input, output and in-out, and NULL for other slots */
    /* The bytes of each range, which are not cleared. In the callback, an output's are those that
     * came back, and 0 after a failure. */
    const uint64_t *sizes;
    /* These are set by penstock_queue_submit(). The id is for penstock_cancel(). */
    uint64_t id;
    uint64_t items;
    void *user; /* you may change it */
} penstock_entry;

/* Called for `count` batches that follow each other, and have all ended as `result` says. Its
 * `id`, `used` and `needed` are those of the first. Their space is free once this has returned. */
typedef void penstock_entries_fn(const penstock_result *result,
                                 const penstock_entry *const *entries, size_t count, void *user);

typedef void penstock_queue_fn(penstock_queue *queue, void *user);

typedef struct penstock_queue_options {
    size_t size;

    penstock_entries_fn *on_done; /* required */
    penstock_queue_fn *on_room;   /* there may be space after an EAGAIN; default: none */
    void *user;                   /* passed to both */

    /* The uv_loop_t of the queue's thread, to call back on, which need not be the runtime's. The
     * queue keeps it alive. If you close all of its handles with uv_walk(), its next iteration
     * blocks until the queue has drained. Default: none; see penstock_queue_dispatch(). */
    struct uv_loop_s *loop;

    /* The slab's bytes for each input, output and in-out. They limit the size of one batch too.
     * Default: 8 MiB, but at most a sixteenth of the pool in all. */
    uint64_t slot_bytes;

    uint32_t limit; /* the most outstanding batches; default: 4,096 */
    uint32_t flags; /* none is defined */
} penstock_queue_options;

#define PENSTOCK_QUEUE_INIT PENSTOCK_SIZE_FIELD(size, penstock_queue_options)

/* Creates a queue for the calling thread. Returns the codes of penstock_buffer_acquire() for the
 * slab, E2BIG for a limit past PENSTOCK_MAX_QUEUE_LIMIT, ESYSTEM or EDEVICELOST. */
PENSTOCK_API int penstock_queue_create(penstock_pipeline *pipeline,
                                       const penstock_queue_options *options,
                                       penstock_queue **queue);

/* Reserves the ranges of the next batch, and never waits. A second call drops a reservation that
 * has not been submitted, even if it fails.
 *
 * With NULL `sizes`, each range has what `items` need. Otherwise that array has the bytes for each
 * slot, or PENSTOCK_FITTING_SIZE. An ANY_SIZE slot needs its size, and an OPTIONAL slot of size 0
 * stays unbound. Returns:
 *   EAGAIN        the queue or its slab is full; on_room is armed
 *   E2BIG         a range exceeds slot_bytes
 *   EDEVICELOST   a worker that would not exit can still write to the slab
 *   ECLOSED */
PENSTOCK_API int penstock_queue_reserve(penstock_queue *queue, uint64_t items,
                                        const uint64_t *sizes, penstock_entry **entry);

/* Submits the reserved batch. `batch` is as for penstock_submit(), but has no on_done. It may have
 * fewer items than were reserved. It binds nothing to the slots that have ranges, except that
 * penstock_bind_size() shortens one. State and constants cannot be written or read through a queue.
 *
 * Returns the codes of penstock_submit(), and keeps the reservation after a refusal. EAGAIN means
 * that there is no space for the batch's shadow, and arms on_room. Once the pipeline has been
 * released, it returns EINVAL. */
PENSTOCK_API int penstock_queue_submit(penstock_queue *queue, const penstock_batch *batch);

/* For a queue without a loop: runs its due callbacks, for at most about a millisecond. If none is
 * due and a batch is outstanding or on_room is armed, it first waits up to `timeout_ms` for one, or
 * forever if that is negative. Returns 0 whether or not any ran. With a time-out of 0 and nothing
 * to do, it takes a few nanoseconds. It returns EINVAL within a callback of this queue, and with
 * another time-out also within any other callback but an on_closed. */
PENSTOCK_API int penstock_queue_dispatch(penstock_queue *queue, int timeout_ms);

/* Frees the queue once its outstanding batches have been called back, and then calls `on_closed`,
 * which may be NULL. With a loop it returns at once. Without one it blocks and runs those
 * callbacks, so it returns EINVAL within any callback but an on_closed. A second call returns
 * ECLOSED.
 *
 * Closing the runtime closes the queues that are left. It waits for one with a loop to run its last
 * callbacks there. Those of one without a loop run on the callback thread. */
PENSTOCK_API int penstock_queue_close(penstock_queue *queue, penstock_closed_fn *on_closed,
                                      void *user);

#ifdef __cplusplus
}
#endif

#endif
