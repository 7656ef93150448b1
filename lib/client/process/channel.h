/* The client's end of the rings to a worker: requests, replies and telemetry. The lock guards
 * it. */
#ifndef PS_CLIENT_PROCESS_CHANNEL_H
#define PS_CLIENT_PROCESS_CHANNEL_H

#include "base/list.h"
#include "client/process/shm.h"
#include "wire/channel.h"
#include "wire/telemetry.h"

struct ps_request {
    struct ps_node node;
    struct ps_wire_header *record; /* the sender owns it, and keeps it valid until the reply */
    size_t size;
    bool is_bulk; /* a batch that is not urgent, which other requests may overtake */
    uint64_t tag; /* 0 until it goes into the ring */
    /* Called for each reply, with the lock held. Unless the reply `has_more`, it may free the
     * request, or send it again. */
    void (*done)(struct ps_request *request, const struct ps_wire_reply *reply);
};

/* Bulk batches have one share of the tags and the ring, and all other requests have the rest. So
 * neither kind can keep the other from the worker. */
struct ps_credits {
    struct ps_list queued; /* requests that wait for credits or for ring space */
    uint32_t tags_left;
    uint64_t bytes_left;
};

/* One bucket is left out, since no tag is 0. */
enum { PS_PRIORITY_TAGS = PS_TAG_BUCKETS / 4 - 1 };

struct ps_channel {
    struct ps_shared_memory shm;
    struct ps_channel_memory *shared;
    int doorbell_fd;
    struct ps_ring requests;
    struct ps_ring replies;
    struct ps_ring telemetry;
    struct ps_list sent;
    struct ps_credits credits[2]; /* by `is_bulk` */
    /* queued requests that are not batches; no bulk batch may overtake them */
    uint64_t queued_others;
    struct ps_tags *tags;
    uint64_t reply_count;
    bool has_begun;
    bool is_corked;
    bool was_asleep; /* the latest requests had to wake the worker */
    bool damaged;    /* the worker wrote a malformed record, so nothing more is read */
};

static inline struct ps_request *ps_request_at(struct ps_node *node)
{
    return node ? PS_CONTAINER(node, struct ps_request, node) : NULL;
}

static inline bool ps_channel_is_idle(const struct ps_channel *channel)
{
    return !channel->sent.first && !channel->credits[0].queued.first &&
           !channel->credits[1].queued.first;
}

/* Close the channel even if opening fails. */
int ps_channel_open(struct ps_channel *channel, struct ps_error *error);
void ps_channel_close(struct ps_channel *channel);

/* Before this call, requests go into the ring in order, but the worker sees none of them. */
void ps_channel_begin(struct ps_channel *channel);

void ps_channel_send(struct ps_channel *channel, struct ps_request *request);

/* Between these two calls, requests are published together. Keep the lock meanwhile. */
void ps_channel_cork(struct ps_channel *channel);
void ps_channel_uncork(struct ps_channel *channel);

/* Takes an outstanding request back, unless the worker has claimed it. Its `done` is not called. */
bool ps_channel_withdraw(struct ps_channel *channel, struct ps_request *request);

/* Removes the newest request of a lost worker without calling its `done`, or returns NULL.
 * `claimed` says whether it is a batch that the worker has claimed. If not, the worker never
 * will. */
struct ps_request *ps_channel_take_newest(struct ps_channel *channel, bool *claimed);

/* Completes up to `most` requests that have replies, and sends queued ones. Batches that share
 * a commit of their state count as one. */
void ps_channel_collect_some(struct ps_channel *channel, uint64_t most);

static inline void ps_channel_collect(struct ps_channel *channel)
{
    ps_channel_collect_some(channel, UINT64_MAX);
}

/* Whether any request other than a bulk batch is outstanding. */
static inline bool ps_channel_has_priority_work(const struct ps_channel *channel)
{
    return channel->credits[false].tags_left < PS_PRIORITY_TAGS;
}

/* Hands each entry of the telemetry ring to `take`, which returns false for one that is invalid. */
typedef bool ps_take_flight_fn(const struct ps_wire_flight *flight, size_t size, void *user);
void ps_channel_read_telemetry(struct ps_channel *channel, ps_take_flight_fn *take, void *user);

/* Whether a request that has been sent is a batch of the marker's flight. */
bool ps_channel_is_marked(const struct ps_channel *channel, const struct ps_request *request,
                          uint32_t marker);

/* Returns a batch of the flight that wrote this marker, or NULL. `batch_count` gets the number of
 * batches in that flight. */
struct ps_request *ps_channel_find_by_marker(const struct ps_channel *channel, uint32_t marker,
                                             uint64_t *batch_count);

#endif
