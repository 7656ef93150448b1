/* Writes a worker's replies to its ring, and wakes whoever waits for them. */
#ifndef PS_WORKER_REPLIES_H
#define PS_WORKER_REPLIES_H

#include "worker/scheduler.h"

/* How far the replies for an ended flight have been written. */
struct ps_owed_replies {
    const struct ps_flight *flight; /* NULL if none is owed */
    struct ps_run_limits run_limits;
    uint32_t request;       /* the first one that is not fully answered */
    uint32_t request_start; /* that request's first member */
    uint32_t member;
};

struct ps_replies {
    struct ps_ring ring;
    struct ps_run_memory *runs;
    struct ps_owed_replies owed;
};

static inline bool ps_replies_have_space(struct ps_replies *replies)
{
    return ps_ring_has_space(&replies->ring, sizeof(struct ps_wire_reply));
}

/* Answers a request that is not a batch. `numbers` are sent in the reply's `lengths`. */
void ps_reply_to_request(struct ps_replies *replies, uint64_t tag, int status,
                         const uint64_t *numbers, uint8_t count);

/* Writes as many owed replies as fit in the ring. Returns whether it wrote any. */
bool ps_replies_flush(struct ps_replies *replies, const struct ps_engine *engine);

#endif
