/*
 * A queue of records in shared memory, with one writing and one reading process. Each side keeps
 * its own position privately and checks the other's, so a broken peer cannot make it stray.
 *
 * The ring holds the facts, and a doorbell only wakes. A reader that wants to sleep calls
 * ps_ring_arm(), and a writer rings if ps_ring_needs_doorbell() says so after a write.
 */
#ifndef PS_WIRE_RING_H
#define PS_WIRE_RING_H

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PS_RING_BYTES = 1 << 20 };

/* All zeros is empty. The counters have a cache line each, since different cores write them. */
struct ps_ring_memory {
    alignas(64) _Atomic uint64_t written;
    alignas(64) _Atomic uint64_t read;
    alignas(64) _Atomic uint32_t armed;
    alignas(64) unsigned char data[PS_RING_BYTES];
};

/* One side's view. */
struct ps_ring {
    struct ps_ring_memory *memory;
    uint64_t position;
};

bool ps_ring_has_room(const struct ps_ring *ring, size_t size);

/* Returns false, and writes nothing, if there is no room. `size` is not 0. */
bool ps_ring_write(struct ps_ring *ring, const void *record, size_t size);
bool ps_ring_needs_doorbell(struct ps_ring *ring);

/* Copies the next record out. Returns its size, 0 if there is none, or -1 if the ring is damaged
 * or the record is longer than `capacity`. */
ptrdiff_t ps_ring_read(struct ps_ring *ring, void *record, size_t capacity);

/* Asks for a doorbell. Returns false if a record is waiting, for which none may come. */
bool ps_ring_arm(struct ps_ring *ring);

#endif
