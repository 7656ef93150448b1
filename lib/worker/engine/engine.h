/*
 * Runs batches on the device. The unit of work is a flight: one batch, or a group of small batches
 * that share their launches. Uploads by the copy engines take turns on one stream. The rest of a
 * flight is on its frame's compute stream, so flights overlap:
 *
 *     upload     | 1 | 2 | 3 |
 *     frame 0        | kernels of 1 | download |
 *     frame 1            | kernels of 2 | download |
 *
 * A flight occupies one of `depth` frames (a frame owns streams, events and pinned tables) and one
 * arena of device memory. It passes through three steps:
 *
 *     begin    take a frame and an arena            single.h or grouped.h
 *     submit   queue the kernels and the downloads  single.h or grouped.h
 *     retire   see the end, and free both           ps_engine_retire()
 *
 * Events order the stages of one flight, and the kernels of flights that must take turns
 * (ordering.h). A frame and its arena are reused only after the host has seen their flight end.
 *
 * Only engine.c, single.c and grouped.c write to ps_engine and ps_flight. Nothing in this directory
 * includes a file from the directory above, which decides what runs when.
 *
 * EPENDING and EAGAIN mean "call again later". Any other failure that a call returns ends the
 * worker, with the cause in the device's error. A failure that concerns only a flight's batches
 * becomes the flight's `outcome`.
 */
#ifndef PS_WORKER_ENGINE_ENGINE_H
#define PS_WORKER_ENGINE_ENGINE_H

#include "base/list.h"
#include "wire/channel.h"
#include "worker/engine/arenas.h"
#include "worker/engine/compute.h"
#include "worker/engine/group.h"
#include "worker/engine/ordering.h"
#include "worker/engine/prelaunch.h"
#include "worker/engine/redzones.h"
#include "worker/engine/stop_flags.h"
#include "worker/engine/telemetry.h"
#include "worker/engine/transfers.h"

/* One of the requests whose batches are in a flight. Only a run has more than one batch. */
struct ps_flight_request {
    uint64_t tag;
    const char *entries; /* as in ps_job */
    uint32_t batch_count;
    enum ps_listener listener;
};

/* A frame, and the flight that occupies it. */
struct ps_flight {
    /* These belong to the frame, and outlast each flight. */
    uint32_t frame; /* the index in the engine's `frames` */
    bool is_taken;
    struct ps_compute compute;
    struct ps_event *uploaded;
    struct ps_event *computed;
    struct ps_event *downloaded;
    struct ps_group_tables *tables;
    uint64_t tables_address;

    struct ps_node node; /* in the engine's `in_flight` */
    struct ps_loaded_pipeline *pipeline;
    struct ps_loaded_version *version;
    bool is_group;
    uint32_t capacity; /* of the launches' tables, as in arguments.h */
    struct ps_demand demand;
    uint64_t follows;     /* a bit for each frame whose flight it waits for, if only indirectly */
    bool has_computed;    /* the host has seen its kernels end */
    bool gathers_in_turn; /* `uploaded` follows its gather, which the next one waits for */
    bool delays_urgent_work; /* a more urgent batch would have to wait for this flight's kernels */
    struct ps_arena *arena;  /* NULL if the batch failed before it reached the device */
    struct ps_redzone_set *redzones; /* to check at the end, or NULL */

    /* How the host sees the end. By default it queries `downloaded`. */
    bool ends_on_compute;    /* no copy follows its kernels, so `computed` is the last event */
    uint32_t closing_marker; /* unless 0, the flight ends when this marker is written */
    uint32_t
        awaited_descriptors; /* unless 0, it ends when this many scatter blocks have finished */
    bool awaits_lengths;     /* `downloaded` covers the lengths, but not yet their outputs */

    /* Measurements. */
    uint64_t start_time;
    uint64_t ready_time; /* when a flight that it follows was last seen running, or else 0 */
    uint64_t interval;   /* since the previous end, if the pipeline ran back to back, or else 0 */
    struct ps_cost_model *cost; /* to update at the end, or NULL */
    uint64_t items;
    uint64_t nvtx_range;
    struct ps_flight_stats stats;

    /* What the replies say. The last three are as in ps_wire_reply. */
    struct ps_error outcome;
    uint16_t failed_launch;
    uint16_t overrun_slot;
    bool has_run;
    /* The member of a serial group that caused `outcome`, or none. It fails only if it is the
     * first: one before it could still be cancelled, and it might then succeed. All others run
     * again. */
    uint32_t failed_member;
    bool has_stopped_members; /* some of a group's batches end otherwise: see stopping.h */

    struct ps_output_lengths lengths; /* of a single batch; a group's are in `tables` */
    uint32_t batch_count;
    uint32_t request_count;
    struct ps_flight_request requests[PENSTOCK_MAX_GROUP_LIMIT];
    uint64_t ids[PS_MAX_SERIAL_LAUNCHES]; /* of a serial group's members */
};

struct ps_engine {
    struct ps_device *device;
    struct ps_channel_memory *channel;
    char *pool;
    uint64_t pool_address;

    struct ps_copy_stream upload;
    struct ps_arenas arenas;

    uint32_t depth;
    uint32_t flight_count;
    struct ps_list in_flight;       /* submitted and not yet retired, oldest first */
    struct ps_flight *begun_single; /* between its begin and its submit, or else NULL */
    struct ps_flight *begun_group;  /* valid between its begin and its submit */
    bool latest_is_alone;           /* the last submitted batch may not share the device */

    uint64_t latest_end;
    uint64_t latest_pending; /* when a poll last found that no flight had ended */
    const struct ps_loaded_pipeline *latest_to_end; /* only compared, since it may be freed */

    /* The `computed` event of the last flight that ended by its marker or its descriptors. What its
     * kernels printed appears only once this event has been queried. */
    struct ps_event *deferred_event;
    bool needs_query;
    uint64_t deferred_since;

    struct ps_stop_flags stop_flags;
    struct ps_prelaunch prelaunch; /* open only if the worker spins */
    struct ps_redzones redzones;
    struct ps_telemetry_writer telemetry;
    struct ps_group group; /* the contents of `begun_group` */
    struct ps_flight frames[PENSTOCK_MAX_DEPTH];
};

static inline struct ps_flight *ps_flight_at(struct ps_node *node)
{
    return node ? PS_CONTAINER(node, struct ps_flight, node) : NULL;
}

enum { PS_NO_MEMBER = PENSTOCK_MAX_GROUP_LIMIT };

static inline bool ps_flight_is_serial(const struct ps_flight *flight)
{
    return flight->is_group && flight->version->is_serial;
}

static inline void ps_flight_add_request(struct ps_flight *flight, const struct ps_job *job)
{
    flight->requests[flight->request_count++] =
        (struct ps_flight_request){job->tag, job->entries, job->batch_count, job->listener};
    flight->batch_count += job->batch_count;
}

/* A length that one batch of an ended flight produced. `index` counts the slots that have one. */
static inline uint64_t ps_flight_length(const struct ps_flight *flight, size_t batch, size_t index)
{
    return flight->is_group
               ? flight->tables->lengths[batch * flight->pipeline->length_count + index]
               : ps_output_length(&flight->lengths, index);
}

/* Pins the pool and the channel's progress markers, and creates the streams and frames. */
int ps_engine_open(struct ps_engine *engine, struct ps_device *device, uint32_t depth,
                   struct ps_channel_memory *channel, char *pool, uint64_t pool_size);

/* Has a standby allocate its arenas ahead of a failover, during which an allocation could block
 * until the old worker has exited. */
int ps_engine_reserve(struct ps_engine *engine, uint64_t arena_bytes);

/* Whether the job can begin. A job that must run alone needs every frame to be free. */
bool ps_engine_has_frame(const struct ps_engine *engine, const struct ps_job *job);

static inline uint32_t ps_engine_free_frames(const struct ps_engine *engine)
{
    return engine->depth - engine->flight_count - (engine->begun_single != NULL);
}

/* How many of the submitted flights are the pipeline's. */
uint32_t ps_engine_flights_of(const struct ps_engine *engine,
                              const struct ps_loaded_pipeline *pipeline);

/* Work is outranked if a pipeline of higher priority exists, whose batches could have to wait
 * behind it. Returns 0 if one more outranked flight may begin, or EPENDING. */
int ps_engine_admit_outranked(struct ps_engine *engine, bool may_take_last_frame);

/* Returns 0 if the job's kernels would start at once, however many blocks they have, or EPENDING.
 */
int ps_engine_query_compute(struct ps_engine *engine, const struct ps_job *job, bool is_short);

/* The same, but for only the kernels that hold up this job and would not hold up others. */
int ps_engine_query_own_turn(struct ps_engine *engine, const struct ps_job *job);

/* Retires one flight that has ended, or returns EPENDING. `*ended` is valid until the next flight
 * begins. */
int ps_engine_retire(struct ps_engine *engine, uint64_t now, const struct ps_flight **ended);

/* When ps_engine_retire() will next query the deferred event, or PS_NEVER. */
uint64_t ps_engine_event_due(const struct ps_engine *engine);

/* Waits for the deferred event, but not for later flights. Call it before unloading a module: the
 * scatter kernel of a flight that ended by its descriptors may still be running. */
int ps_engine_await_deferred(struct ps_engine *engine);

/* The remaining functions are the steps that single.c and grouped.c have in common. */

/* Resets a free frame for a flight that starts with `job`. */
struct ps_flight *ps_engine_begin_flight(struct ps_engine *engine, const struct ps_job *job);

/* Returns what ps_arenas_take() does. */
int ps_engine_take_arena(struct ps_engine *engine, struct ps_flight *flight, uint64_t bytes);

/* What the scheduler and the caller know of a flight that is submitted. */
struct ps_submission {
    bool is_outranked;
    bool is_short; /* as in ps_demand */
    bool is_suspect;
    uint64_t blocks;    /* of its largest launch */
    const char *values; /* for its variables, or NULL if it has no launches */
};

/* Puts the flight in `in_flight`, and has its stream wait for those that it must follow. The caller
 * then queues its kernels. */
int ps_engine_submit_flight(struct ps_engine *engine, struct ps_flight *flight,
                            struct ps_submission submission);

static inline struct ps_copy_stream ps_download_stream(const struct ps_engine *engine,
                                                       const struct ps_flight *flight)
{
    return (struct ps_copy_stream){engine->device, flight->compute.stream, engine->pool};
}

#endif
