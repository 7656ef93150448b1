/* The memory that a client shares with one worker. */
#ifndef PS_WIRE_CHANNEL_H
#define PS_WIRE_CHANNEL_H

#include "wire/ring.h"

#include <penstock/pipeline.h>

/* A whole number of pages on every platform. */
enum { PS_MARK_PAGE_BYTES = 1 << 16 };

struct ps_channel {
    /* The only part that the device can address, so that a stray write cannot reach the rings. */
    union {
        _Atomic uint32_t last_started; /* the device writes a mark here before each launch */
        unsigned char page[PS_MARK_PAGE_BYTES];
    } marks;
    struct ps_ring_memory requests;
    struct ps_ring_memory replies;
};

/* A mark keeps the low bits of a ticket, which are enough to tell the open batches apart. */
static inline uint32_t ps_mark(uint64_t ticket, uint32_t launch)
{
    return (uint32_t)(ticket * PENSTOCK_MAX_LAUNCHES + launch);
}

static inline uint32_t ps_mark_launch(uint32_t mark)
{
    return mark % PENSTOCK_MAX_LAUNCHES;
}

#endif
