/* The queues of <penstock/queue.h>. queue.c makes and frees them, entries.c has their slabs, and
 * waiting.c runs their callbacks. */
#ifndef PS_CLIENT_QUEUE_QUEUE_H
#define PS_CLIENT_QUEUE_QUEUE_H

#include "client/core/attachment.h"
#include "client/device/spin.h"
#include "client/pipeline/pipeline.h"
#include "client/queue/entries.h"

struct ps_queue_set {
    struct ps_pipeline_set *pipelines;
    struct ps_list all;
};

struct ps_queue_set *ps_queues_of(penstock_runtime *runtime);

/* Whether the runtime has no loop, and this thread was the last to dispatch for it and is not doing
 * so now. The caller holds the lock. */
bool ps_dispatched_last(const penstock_runtime *runtime);

struct penstock_queue {
    struct ps_feed feed;
    struct ps_queue_set *set;
    penstock_queue_options options;
    pthread_t thread;

    /* Only the queue's thread uses these. */
    struct ps_entries entries;
    bool wants_room;
    bool is_calling_back;
    bool has_lost_loop; /* the host has closed its handles */
    struct ps_spin spin;

    /* The lock guards the rest. Only the queue's thread changes `is_closing`. */
    alignas(PS_CACHE_LINE_BYTES) struct ps_node node;
    struct ps_tasks tasks;
    struct ps_waiters waiters;
    struct ps_task room_task;
    struct ps_attachment *attachment; /* to its loop, or NULL */
    bool is_closing;
    bool has_seen_close; /* of the runtime */
    penstock_closed_fn *on_closed;
    void *closed_user;
};

/* Takes the lock to free a queue that is drained and has left its loop, and then calls its close
 * callback. */
void ps_queue_destroy(penstock_queue *queue);

/* In a pipeline with state, a callback that waited for any queue could be waiting for itself. */
static inline int ps_queue_check_may_block(void)
{
    return ps_is_in_task()
               ? PS_FAIL(ps_thread_error(), PENSTOCK_EINVAL, "a callback must not block")
               : 0;
}

/* Frees the queues of a closed runtime. */
void ps_queues_free(struct ps_queue_set *set);

/* The caller of the rest holds the lock. */

void ps_queue_stop_waiting_for_shadow(penstock_queue *queue);

/* Has the callback thread run the queue's callbacks from now on. */
void ps_queue_hand_over(penstock_queue *queue);

/* Does that for the queues that have no loop, and for those on
 * `loop`, which is NULL or has been closed by its owner. */
void ps_queues_adopt(struct ps_queue_set *set, const struct uv_loop_s *loop);

/* Whether the runtime has to last until a queue has left its loop, or ended its own close. */
bool ps_queues_hold_runtime(const struct ps_queue_set *set);

/* The supervisor thread calls this whenever it wakes. It collects the replies for queues whose
 * threads sleep, since a worker has one doorbell for them all. */
void ps_queues_watch(struct ps_queue_set *set);

/* These two are in waiting.c.  */
int ps_queue_attach(penstock_queue *queue, struct ps_error *error);
void ps_queue_await_drain(penstock_queue *queue);

#endif
