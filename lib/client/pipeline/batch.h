/*
 * A batch, and its state machine. Only batch.c changes `state`. A ps_batch can also stand for
 * several batches of a run, for as long as they share their fate: see run.h.
 *
 *      submit.c
 *         | ps_batch_accept
 *         v
 *    +---------+  ps_batch_send                 +------+  ps_batch_recall: the worker  +------+
 *    | WAITING | -----------------------------> | SENT | ----------------------------> | HELD |
 *    |         | <----------------------------- |      |  is lost, and had claimed it  |      |
 *    +---------+  the worker sends it back,     +------+                               +------+
 *      |     ^    ps_batch_migrate, or             |                                     |  |
 *      |     |    ps_batch_recall if unclaimed     | the worker's reply,                 |  |
 *      |     |                                     | or ps_batch_take_back               |  |
 *      |     +-------------------------------------|--- ps_batch_release: to replay -----+  |
 *      |                                           v                                        |
 *      | ps_batch_take_back, or lost variables +-------+   ps_batch_release: it has failed  |
 *      +-------------------------------------> | ENDED | <----------------------------------+
 *                                              +-------+
 *                                                  | complete.c commits it, and calls on_done
 *                                                  v
 *
 * blame.c decides which of a lost worker's batches fail and which are replayed. The caller of each
 * function holds the lock.
 */
#ifndef PS_CLIENT_PIPELINE_BATCH_H
#define PS_CLIENT_PIPELINE_BATCH_H

#include "client/memory/copy_pool.h"
#include "client/pipeline/overlap.h"
#include "client/plan/bind.h"

struct ps_feed;
struct ps_pipeline_set;

enum ps_batch_state {
    PS_WAITING, /* for a worker, for staging, or for earlier batches of its pipeline */
    PS_SENT,    /* it is in the channel of its device's active worker */
    PS_HELD,    /* a lost worker has claimed it, and can write to its memory until it has exited */
    PS_ENDED    /* it has its status, and waits for its callback */
};

/* Where a thread that blocks for a batch finds the outcome, once the callback has run. */
struct ps_batch_outcome {
    uint64_t start; /* of the wait, from which the deadline counts */
    struct ps_waiters waiters;
    bool ended;
    struct ps_error error;
};

/* See shadow.h. */
struct ps_shadow {
    struct ps_range *range; /* of the shadow area, or NULL */
    uint64_t committed;     /* how far its state has been copied out */
};

/* See staging.h. */
struct ps_staged {
    struct ps_batch *batch;
    struct ps_range *range; /* of the pool, for all of the batch's pageable slots */
    struct ps_node in_filling;
    struct ps_node in_set;
    struct ps_copy_job copy;
    void (*then)(struct ps_batch *batch);
};

struct ps_staging_set {
    struct ps_list batches;
    uint64_t cost;
};

/* Where a batch is replayed after its worker was lost. */
enum { PS_ANY_DEVICE, PS_SAME_DEVICE, PS_OTHER_DEVICE };

/* The arrays of `bound` and `staged` follow it in the same block. */
struct ps_batch {
    struct ps_node in_pipeline; /* in its pipeline's outstanding batches, or its version's spares */
    struct ps_node in_feed;
    struct ps_node in_table;
    struct ps_batch *next_in_bucket;
    struct ps_node in_deadlines;
    struct ps_list *deadline_list; /* that has it, or NULL: see deadlines.h */
    struct ps_request request;
    struct ps_task task;
    penstock_pipeline *pipeline;
    struct ps_pipeline_version *version;
    struct ps_feed *feed;
    struct ps_bound bound; /* of the first, if it stands for several */
    struct ps_shadow shadow;
    struct ps_staged *staged;
    const struct ps_copied_slots *copied; /* or NULL */
    struct ps_batch_outcome *outcome;     /* or NULL */
    struct ps_device_ctx *device;         /* see placement.h */

    /* It stands for `count` batches with consecutive ids. While its run is open, that is still 1.
     */
    uint64_t id;
    uint64_t position; /* how many batches its feed had accepted before it, or before its run */
    uint32_t count;
    uint32_t first;      /* its index in its run */
    struct ps_run *run;  /* or NULL */
    struct ps_place own; /* for one that is in no run */

    /* ps_batch_accept() zeroes everything from here on, and ps_batch_cut() copies it. */
    enum ps_batch_state state;
    uint32_t attempts;
    uint32_t counted;       /* of its batches, by the statistics */
    uint32_t unstaged;      /* how many have let go of their pageable memory */
    uint32_t delivered;     /* how many have been called back */
    uint32_t group_peers;   /* how many other batches were in the group in which it ended */
    uint32_t reruns;        /* runs on a failed batch's state, which do not count as attempts */
    uint16_t slow_group;    /* the size of a group that timed out, if this was its last batch */
    uint8_t overdue_launch; /* the marker's launch that it is being stopped in, from 1, or 0 */
    bool may_have_waited;   /* that launch may have been held up by another flight */
    bool sent_in_recovery;  /* while a lost worker still had device memory */
    bool has_had_effect;    /* its failure, or an earlier one, has suspended its pipeline */
    bool owes_fault;        /* a fault or time-out of its launch is not counted yet */
    bool is_cancelled;    /* the cancel came too late for this attempt, so there will be no other */
    bool is_being_copied; /* it can be neither sent nor called back while the copy pool has it */
    bool copies_out_inline;   /* the callback thread copies its outputs and in-outs itself */
    bool copies_out_in_parts; /* or does that just before each few callbacks of a run */
    bool quarantined;         /* a worker that would not exit can still write to its buffers */

    /* See placement.h. */
    uint32_t weight;
    uint16_t refused_by; /* a bit for each device */
    uint8_t retry_on : 2;
    uint8_t migrations : 6; /* how often it has migrated from a stalled device */

    /* A batch can have its failure before it is ENDED. It then ends with that, and does not run
     * again. */
    int status;
    int driver_code;
    char *message;
    const char *kernel;
};

static inline struct ps_batch *ps_batch_of(struct ps_request *request)
{
    return request ? PS_CONTAINER(request, struct ps_batch, request) : NULL;
}

/* The failure that a cancelled batch ends with. */
extern const struct ps_error ps_cancellation;

/* Gives the batch the failure that it will end with, unless it has one. Its state is unchanged. */
void ps_batch_fail(struct ps_batch *batch, const struct ps_error *failure);

/* Replaces its failure with this one, and keeps its memory out of the pool forever. */
void ps_batch_quarantine(struct ps_batch *batch, const struct ps_error *failure);

/* Makes a spare that has been bound, and has its memory, outstanding, and sends it if it can go.
 * `id_count` ids are kept for it. The batch table has space for it. */
void ps_batch_accept(struct ps_batch *batch, uint32_t id_count);

/* Gives the first `count` batches of a sealed run a ps_batch of their own, which is in the same
 * state but in no channel. If memory runs out, it fails the whole run and returns NULL. */
struct ps_batch *ps_batch_cut(struct ps_batch *batch, uint32_t count);

/* Returns a WAITING ps_batch for only `count` batches of a sealed run, from `index` on, and sends
 * the others again. Returns NULL if a worker has claimed the run. */
struct ps_batch *ps_batch_extract(struct ps_batch *batch, uint32_t index, uint32_t count);

/* These send WAITING batches that can go now: one, all in order, or those of a pipeline with state
 * whose order was broken and can restart. */
void ps_batch_send(struct ps_batch *batch);
void ps_send_waiting_batches(struct ps_pipeline_set *set);
void ps_restart_state_order(penstock_pipeline *pipeline);

/* Makes the batch end with this failure, and not run or not run again. Returns false if that is too
 * late, because an active worker has claimed it or it already has a status. */
bool ps_batch_take_back(struct ps_batch *batch, const struct ps_error *failure);

/* Sends a batch that has been withdrawn from its channel to another device. */
void ps_batch_migrate(struct ps_batch *batch, struct ps_device_ctx *to);

/* Makes a batch HELD or WAITING, after it has been taken out of a lost worker's channel. */
void ps_batch_recall(struct ps_batch *batch, bool was_claimed);

/* Releases a HELD batch whose worker has exited or been abandoned. If that leaves it WAITING, the
 * caller sends it. */
void ps_batch_release(struct ps_batch *batch);

#endif
