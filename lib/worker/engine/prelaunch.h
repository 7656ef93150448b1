/*
 * Launches the graph for a single small batch before that batch has come. Its first kernel waits on
 * the device, and polls the mailbox of kernels/group.h. The worker posts a batch there with no call
 * to the driver: the descriptors of each move, and for each kernel its entry in a table of one
 * member. So the user's kernels run the same machine code as in any other flight.
 *
 * A graph serves one batch, and is modelled on the batches before it. To park it is to post zeros,
 * with which all its kernels exit at once. Park it before anything else is queued, and before any
 * call that can wait for running kernels: it times out by itself only after a second.
 */
#ifndef PS_WORKER_ENGINE_PRELAUNCH_H
#define PS_WORKER_ENGINE_PRELAUNCH_H

#include "worker/engine/sequence.h"

enum { PS_MAX_PRELAUNCHED_KERNELS = 8, PS_MAX_PRELAUNCHES = 2 * PS_MAX_PRELAUNCHED_KERNELS + 1 };

/* A group of one, planned with moves. */
struct ps_lone_batch {
    const struct ps_loaded_version *version;
    const struct ps_compute *compute;
    const struct ps_sequence *sequence;
    uint64_t time; /* at which its flight started */
};

/* A zeroed struct is valid, and never launches. */
struct ps_prelaunch {
    struct ps_device *device;
    struct penstock_mailbox *mailbox; /* in pinned host memory */
    uint64_t mailbox_address;
    uint64_t inbox_address;

    uint32_t tag; /* of the latest graph */
    bool is_waiting;
    uint64_t launch_time;
    uint32_t misses; /* graphs in a row that were parked */
    uint32_t batches_to_skip;

    /* The graph. Each launch has as many blocks as any of the batches so far has needed, and its
     * part of the message has the words from its `start` to the next one. */
    const struct ps_loaded_version *version; /* or NULL */
    struct ps_stream *stream; /* or NULL; its end implies that of all graphs so far */
    struct ps_event *ended;   /* for changing streams */
    uint32_t count;
    struct ps_launch launches[PS_MAX_PRELAUNCHES];
    uint32_t starts[PS_MAX_PRELAUNCHES + 1];
    struct penstock_move_table tables[PS_MAX_PRELAUNCHES];
    _Alignas(uint64_t) char arguments[PS_MAX_PRELAUNCHED_KERNELS][PS_MAX_DECLARED_BYTES];
};

/* It clears device memory on `stream`, and waits for that. */
int ps_prelaunch_open(struct ps_prelaunch *prelaunch, struct ps_device *device,
                      struct ps_stream *stream);

static inline bool ps_prelaunch_is_open(const struct ps_prelaunch *prelaunch)
{
    return prelaunch->device != NULL;
}

/* Whether a graph is waiting that fits the batch. */
bool ps_prelaunch_can_serve(const struct ps_prelaunch *prelaunch, struct ps_lone_batch batch);

/* Hands the batch to that graph, which will clear the `is_awaited` flags in the batch's own table.
 */
int ps_prelaunch_post(struct ps_prelaunch *prelaunch, struct ps_lone_batch batch);

/* Launches a graph for the next batch, behind this one on its stream. It does nothing if such a
 * batch is too large, or if recent graphs have waited in vain. No graph may be waiting. */
int ps_prelaunch_launch_like(struct ps_prelaunch *prelaunch, struct ps_lone_batch batch);

/* These do nothing unless a graph is waiting. */
void ps_prelaunch_park(struct ps_prelaunch *prelaunch);
void ps_prelaunch_park_if_idle(struct ps_prelaunch *prelaunch, uint64_t now);

/* Parks the graph and forgets its version. Call it before a version can be freed. */
void ps_prelaunch_reset(struct ps_prelaunch *prelaunch);

#endif
