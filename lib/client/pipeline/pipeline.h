/* A pipeline, from its creation until the workers have dropped it, and the set of all pipelines. */
#ifndef PS_CLIENT_PIPELINE_PIPELINE_H
#define PS_CLIENT_PIPELINE_PIPELINE_H

#include "client/pipeline/batch_table.h"
#include "client/pipeline/blame.h"
#include "client/pipeline/deadlines.h"
#include "client/pipeline/feed.h"
#include "client/pipeline/overlap.h"
#include "client/pipeline/version.h"

/* The work that is assigned to one device: see placement.h. */
struct ps_device_load {
    uint64_t weight;
    uint64_t unbound_batches;
    uint32_t bound_pipelines;
};

/* All the pipelines of a runtime, and their batches. */
struct ps_pipeline_set {
    /* These are fixed at open. */
    struct ps_core *core;
    struct ps_memory *memory;
    struct ps_device_set *devices;
    struct ps_program_set *programs;
    struct ps_runtime_records *records;

    char padding[PS_CACHE_LINE_BYTES];

    struct ps_batch_table batches;
    struct ps_list drains;    /* those that wait for all pipelines */
    struct ps_list uncounted; /* of feeds: see ps_feeds_count() */
    struct ps_staging_set staging_set;
    struct ps_id_table by_id;
    struct ps_id_table versions;
    uint64_t versions_made;
    uint32_t suspended_count;
    struct ps_device_load loads[PENSTOCK_MAX_DEVICES];
    struct ps_blame blames[PENSTOCK_MAX_DEVICES][PS_WORKER_COUNT];
    struct ps_range_sets pageable_ranges; /* see overlap.h */
    struct ps_deadlines deadlines;
};

struct ps_pipeline_set *ps_pipelines_of(penstock_runtime *runtime);

/* The set starts zeroed. Freeing is for a closed runtime, whatever references are left. */
void ps_pipelines_init(struct ps_pipeline_set *set, struct ps_device_set *devices,
                       struct ps_program_set *programs);
void ps_pipelines_free(struct ps_pipeline_set *set);

/* The order of the batches of a pipeline with state: see state_order.h. */
struct ps_state_order {
    bool is_whole; /* the next batch can follow the one that was sent last */
    bool lacks_memory;
    uint64_t sent; /* how many batches the active worker has yet to answer */
    /* The rest are the ids of batches, or 0. */
    uint64_t last_sent;
    uint64_t last_succeeded;
    uint64_t last_committed;
    uint64_t last_lost; /* UNCOMMITTED state starts afresh after this batch */
};

/* The latest batches of an unbound pipeline with a group delay, which all go to one device. */
struct ps_group_window {
    struct ps_device_ctx *device;
    uint64_t end;
    uint64_t count;
    uint64_t weight;
};

struct penstock_pipeline {
    struct ps_feed feed; /* of penstock_submit() */

    /* These seldom change, and are also read without the lock. So is the version's plan, by a
     * thread that has entered its cache. */
    struct ps_core *core;
    struct ps_pipeline_set *set;
    struct ps_pipeline_version *_Atomic version; /* the one that new batches get */
    size_t slot_count;
    atomic_bool released;
    atomic_bool suspended;    /* see suspension.h */
    atomic_bool space_wanted; /* on_queue_room is owed */

    struct ps_device_ctx *bound_device; /* or NULL: see affinity.h */
    uint32_t id;
    penstock_pipeline_options options; /* with defaults filled in, and without its arrays */
    const struct ps_wire_slot *slots;  /* in the load record */
    struct ps_stored *states;          /* for each slot: its last commit, or its initial value */
    bool has_state;
    bool has_uncommitted_state;
    struct ps_state_order state_order;
    enum { PS_VARIABLES_KEPT, PS_VARIABLES_LOST, PS_VARIABLES_LOSS_REPORTED } variables;
    bool has_named_device;

    uint64_t references; /* the user's, and one for each outstanding batch, due task and drain */
    struct ps_list outstanding; /* its batches, in order */
    struct ps_list drains;
    uint32_t outstanding_count; /* those whose last callback has not started */
    uint32_t blocked_submitters;
    bool blocked_went_last; /* the latest batch came from a thread that blocks */
    struct ps_task space_task;
    struct ps_waiters waiters;
    struct ps_list filling; /* the batches whose pageable memory is being copied into the pool */

    uint32_t held_batches; /* those of a lost worker that its other batches have to wait for */
    uint32_t group_cap;    /* 0 until a group has timed out with no batch to blame */

    /* See suspension.h. */
    uint64_t suspended_by; /* the id of a failed batch, or 0 if it reached its fault_limit */
    uint32_t faults;       /* those that count against the limit */
    uint64_t forgiven_at;

    struct ps_group_window window;
    struct ps_bytes load_record;
    struct ps_pipeline_records records;
    struct ps_remote_object remote;
};

/* The caller of the rest holds the lock. */

/* The outstanding batch after `batch`, or the first if `batch` is NULL. It is of `pipeline`, or of
 * any pipeline if that is NULL. */
static inline struct ps_batch *ps_next_batch(const struct ps_pipeline_set *set,
                                             const penstock_pipeline *pipeline,
                                             const struct ps_batch *batch)
{
    if (pipeline) {
        struct ps_node *node = batch ? batch->in_pipeline.next : pipeline->outstanding.first;
        return node ? PS_CONTAINER(node, struct ps_batch, in_pipeline) : NULL;
    }
    struct ps_node *node = batch ? batch->in_table.next : set->batches.outstanding.first;
    return node ? PS_CONTAINER(node, struct ps_batch, in_table) : NULL;
}

/* Whether the callback thread can expect a reply from any worker. */
static inline bool ps_awaits_replies(const struct ps_pipeline_set *set)
{
    return set->batches.incomplete > set->batches.incomplete_of_queues &&
           ps_devices_may_reply(set->devices);
}

/* Whether the callback thread stays awake, as PENSTOCK_WAIT_SPIN asks. With no worker to wait for
 * it must sleep, or it would never release the lock, which recovery needs. */
static inline bool ps_keeps_spinning(const struct ps_pipeline_set *set)
{
    return set->core->options.waiting == PENSTOCK_WAIT_SPIN && ps_awaits_replies(set);
}

/* Whether the batch that was just sent is the only one. Its loop then wakes at once and spins,
 * while the worker wakes too, which is quicker than one after the other. */
static inline bool ps_wakes_early(const struct ps_pipeline_set *set)
{
    return set->batches.incomplete == 1 && ps_devices_suit_spinning(set->devices);
}

/* Call this after sending batches, so that a callback thread that is to spin starts spinning. */
static inline void ps_expect_replies(struct ps_pipeline_set *set)
{
    if (ps_keeps_spinning(set) || (set->core->options.loop && ps_wakes_early(set)))
        ps_tasks_wake(&set->core->tasks);
}

static inline void ps_pipeline_ref(penstock_pipeline *pipeline)
{
    pipeline->references++;
}

void ps_pipeline_unref(penstock_pipeline *pipeline);

static inline uint32_t ps_pipeline_free_entries(const penstock_pipeline *pipeline)
{
    return ps_feed_space(&pipeline->feed);
}

/* Whether penstock_submit() may add a batch. It alternates with threads that block, or either could
 * starve the other. */
static inline bool ps_pipeline_has_space(const penstock_pipeline *pipeline)
{
    bool one_is_kept = pipeline->blocked_submitters > 0 && !pipeline->blocked_went_last;
    return ps_pipeline_free_entries(pipeline) > (one_is_kept ? 1 : 0);
}

/* A thread calls these around its wait for a free entry in the queue. */
static inline void ps_pipeline_begin_wait(penstock_pipeline *pipeline)
{
    /* No run grows or opens meanwhile, or it would take the entry that is kept. */
    ps_feed_seal(&pipeline->feed);
    pipeline->blocked_submitters++;
}

static inline void ps_pipeline_end_wait(penstock_pipeline *pipeline)
{
    pipeline->blocked_submitters--;
}

/* Schedules on_queue_room if it is owed. Call it whenever an entry may have become free. */
void ps_pipeline_notify_space(penstock_pipeline *pipeline);

#endif
