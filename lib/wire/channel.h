/* The memory that a client shares with one worker. */
#ifndef PS_WIRE_CHANNEL_H
#define PS_WIRE_CHANNEL_H

#include "base/numbers.h"
#include "wire/ring.h"

#include <penstock/pipeline.h>
#include <penstock/runtime.h>

enum {
    /* This is a whole number of pages on every platform. */
    PS_MARKER_PAGE_BYTES = 1 << 16,
    /* A tag's remainder by this is its bucket, which no other outstanding request has. */
    PS_TAG_BUCKETS = 1 << 16,
    /* The records of the outstanding requests take at most this much together. */
    PS_MAX_OPEN_BYTES = 32 << 20
};

/* A flight's share of the device's multiprocessors is counted in these parts. A wide flight has
 * all of them, and can keep another flight's blocks from starting. The narrow flights together have
 * at most three quarters, so they never do that to each other. */
enum { PS_WIDE = 256, PS_NARROW_TOGETHER = PS_WIDE / 4 * 3 };

/* A flight is what a worker submits to the device at once: a batch, or a group. */
struct ps_flight_info {
    _Atomic uint64_t tag; /* of its first batch */
    _Atomic uint32_t batch_count;
    _Atomic uint32_t share;
};

struct ps_channel_memory {
    /* This is the only part that is pinned, which keeps stray writes away from the rings on a GPU
     * that cannot address pageable memory. */
    union {
        /* Each is written before a launch of its frame's flight, and after the last. */
        _Atomic uint32_t of_frame[PENSTOCK_MAX_DEPTH];
        unsigned char page[PS_MARKER_PAGE_BYTES];
    } markers;
    struct ps_ring_memory requests;
    struct ps_ring_memory replies;
    struct ps_ring_memory telemetry;

    /* A request that has been sent is only offered. Whichever side changes its word first owns it:
     * the worker to run it, or the client to cancel it or to send it elsewhere. */
    _Atomic uint64_t offers[PS_TAG_BUCKETS];
    struct ps_flight_info flights[2 * PENSTOCK_MAX_DEPTH];

    uint64_t waiting; /* penstock_waiting */
    uint64_t wants_telemetry;
    _Atomic uint32_t is_traced;   /* every flight is to be timed */
    _Atomic uint32_t windows;     /* how many have begun; each needs a timed flight */
    _Atomic uint64_t heartbeat;   /* the bytes that the worker has read from its socket */
    _Atomic uint64_t arena_bytes; /* what a batch takes on the device, for a standby to reserve */
    _Atomic uint64_t loading;     /* the tag of a load or a drop that is under way, or else 0 */
    _Atomic uint32_t launching;   /* the marker of a launch call that has not returned, or 0 */
    _Atomic uint32_t stops;       /* changes after batches have been asked to stop */
    _Atomic uint32_t dismissed;   /* take nothing more, and exit once the device is idle */
};

static inline _Atomic uint64_t *ps_offer_of(struct ps_channel_memory *channel, uint64_t tag)
{
    return &channel->offers[tag % PS_TAG_BUCKETS];
}

static inline void ps_offer(struct ps_channel_memory *channel, uint64_t tag)
{
    /* The write to the ring, which follows, publishes it. */
    atomic_store_explicit(ps_offer_of(channel, tag), tag, memory_order_relaxed);
}

static inline bool ps_is_on_offer(struct ps_channel_memory *channel, uint64_t tag)
{
    return atomic_load_explicit(ps_offer_of(channel, tag), memory_order_relaxed) == tag;
}

static inline bool ps_withdraw(struct ps_channel_memory *channel, uint64_t tag)
{
    return atomic_compare_exchange_strong(ps_offer_of(channel, tag), &tag, 0);
}

/* A claim leaves the flight's number in the word, beside a bit that no tag has. */
static inline bool ps_claim(struct ps_channel_memory *channel, uint64_t tag, uint32_t flight)
{
    return atomic_compare_exchange_strong(ps_offer_of(channel, tag), &tag,
                                          UINT64_C(1) << 63 | flight);
}

/* These are for a batch that the worker has claimed. */
#define PS_ASKED_TO_STOP (UINT64_C(1) << 62)

static inline void ps_ask_to_stop(struct ps_channel_memory *channel, uint64_t tag)
{
    atomic_fetch_or(ps_offer_of(channel, tag), PS_ASKED_TO_STOP);
}

/* A worker with flights on the device never sleeps for long, so this needs no doorbell. */
static inline void ps_publish_stops(struct ps_channel_memory *channel)
{
    channel->stops++;
}

static inline bool ps_is_asked_to_stop(struct ps_channel_memory *channel, uint64_t tag)
{
    return *ps_offer_of(channel, tag) & PS_ASKED_TO_STOP;
}

static inline void ps_renumber(struct ps_channel_memory *channel, uint64_t tag, uint32_t flight)
{
    /* This changes only the number, because the client may be asking for a stop. */
    _Atomic uint64_t *word = ps_offer_of(channel, tag);
    atomic_fetch_xor(word, (uint32_t)*word ^ flight);
}

static inline uint32_t ps_flight_of(struct ps_channel_memory *channel, uint64_t tag)
{
    return (uint32_t)*ps_offer_of(channel, tag);
}

static inline struct ps_flight_info *ps_flight_info_of(struct ps_channel_memory *channel,
                                                       uint32_t flight)
{
    return &channel->flights[flight % PS_LENGTH(channel->flights)];
}

/* A marker can hold these in place of a launch's number. PS_NO_LAUNCH means that all of the
 * flight's launches have ended. PS_FIRST_STEP plus a step's number means that the launches of that
 * step are running concurrently. */
enum {
    PS_NO_LAUNCH = PENSTOCK_MAX_LAUNCHES,
    PS_FIRST_STEP,
    PS_MARKERS_PER_FLIGHT = 2 * PENSTOCK_MAX_LAUNCHES
};

/* A flight's number is its frame's index, plus PENSTOCK_MAX_DEPTH for each use of that frame. It
 * wraps around so that it fits in a marker, which leaves PS_NO_FLIGHT for a batch with no frame. */
#define PS_NO_FLIGHT UINT32_MAX

static inline uint32_t ps_next_flight(uint32_t flight)
{
    return (flight + PENSTOCK_MAX_DEPTH) & UINT32_MAX / PS_MARKERS_PER_FLIGHT;
}

static inline uint32_t ps_frame_of(uint32_t flight)
{
    return flight % PENSTOCK_MAX_DEPTH;
}

static inline uint32_t ps_marker(uint32_t flight, uint32_t launch)
{
    return flight * PS_MARKERS_PER_FLIGHT + launch;
}

static inline uint32_t ps_marker_launch(uint32_t marker)
{
    return marker % PS_MARKERS_PER_FLIGHT;
}

static inline uint32_t ps_marker_flight(uint32_t marker)
{
    return marker / PS_MARKERS_PER_FLIGHT;
}

/* Whether the device has reached the first launch of this outstanding flight. */
static inline bool ps_flight_has_started(const struct ps_channel_memory *channel, uint32_t flight)
{
    return flight != PS_NO_FLIGHT &&
           channel->markers.of_frame[ps_frame_of(flight)] - ps_marker(flight, 0) < UINT32_MAX / 2;
}

#endif
