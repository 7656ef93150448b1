/* The memory that a client shares with one worker. */
#ifndef PS_WIRE_CHANNEL_H
#define PS_WIRE_CHANNEL_H

#include "wire/ring.h"

#include <penstock/pipeline.h>

enum {
    /* A whole number of pages on every platform. */
    PS_MARK_PAGE_BYTES = 1 << 16,
    /* The tickets of the requests that are open on one channel lie less than this apart. */
    PS_TICKET_WINDOW = 1 << 14
};

struct ps_channel {
    /* The only part that the device can address, so that a stray write cannot reach the rings. */
    union {
        _Atomic uint32_t latest; /* written before each launch, and after a batch's last */
        unsigned char page[PS_MARK_PAGE_BYTES];
    } marks;
    struct ps_ring_memory requests;
    struct ps_ring_memory replies;

    /* A batch in the ring is only on offer. Whichever side clears its word first has it: the worker
     * to run it, or the client to cancel it or to send it elsewhere. */
    _Atomic uint64_t offers[PS_TICKET_WINDOW];

    _Atomic uint64_t pulse;       /* the bytes that the worker has read from its socket */
    _Atomic uint64_t arena_bytes; /* what a batch takes on the device, for a standby to reserve */
    _Atomic uint64_t loading;     /* the ticket of a load or a drop that is under way, or else 0 */
    _Atomic uint32_t launching;   /* the mark of a launch whose call has not returned, or else 0 */
    _Atomic uint32_t dismissed;   /* take nothing more, and exit once the device is idle */
};

static inline void ps_offer(struct ps_channel *channel, uint64_t ticket)
{
    /* The write to the ring, which follows, publishes it. */
    atomic_store_explicit(&channel->offers[ticket % PS_TICKET_WINDOW], ticket,
                          memory_order_relaxed);
}

static inline bool ps_claim(struct ps_channel *channel, uint64_t ticket)
{
    return atomic_compare_exchange_strong(&channel->offers[ticket % PS_TICKET_WINDOW], &ticket, 0);
}

/* In place of a launch's number: all of the batch's launches have ended; or, with the number of a
 * step added, that step's launches are running side by side. */
enum {
    PS_NO_LAUNCH = PENSTOCK_MAX_LAUNCHES,
    PS_FIRST_STEP,
    PS_MARKS_PER_TICKET = 2 * PENSTOCK_MAX_LAUNCHES
};

/* A mark keeps the low bits of a ticket, which are enough to tell the open batches apart. */
static inline uint32_t ps_mark(uint64_t ticket, uint32_t launch)
{
    return (uint32_t)(ticket * PS_MARKS_PER_TICKET + launch);
}

static inline uint32_t ps_mark_launch(uint32_t mark)
{
    return mark % PS_MARKS_PER_TICKET;
}

/* Whether the device has got as far as this open batch's first launch. */
static inline bool ps_mark_has_reached(uint32_t mark, uint64_t ticket)
{
    return mark - ps_mark(ticket, 0) < UINT32_MAX / 2;
}

static inline bool ps_mark_is_of(uint32_t mark, uint64_t ticket)
{
    return ps_mark(ticket, ps_mark_launch(mark)) == mark;
}

#endif
