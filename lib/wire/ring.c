#include "wire/ring.h"

#include "base/numbers.h"

#include <string.h>

/* A record is its size and then its bytes, either of which may wrap around. */
typedef uint32_t record_size;

static void copy_in(struct ps_ring *ring, const void *from, size_t size)
{
    size_t start = ring->position % PS_RING_BYTES;
    size_t first = ps_min(size, PS_RING_BYTES - start);
    memcpy(ring->memory->data + start, from, first);
    memcpy(ring->memory->data, (const char *)from + first, size - first);
    ring->position += size;
}

static void copy_out(const struct ps_ring *ring, uint64_t position, void *to, size_t size)
{
    size_t start = position % PS_RING_BYTES;
    size_t first = ps_min(size, PS_RING_BYTES - start);
    memcpy(to, ring->memory->data + start, first);
    memcpy((char *)to + first, ring->memory->data, size - first);
}

bool ps_ring_has_room(const struct ps_ring *ring, size_t size)
{
    uint64_t used =
        ring->position - atomic_load_explicit(&ring->memory->read, memory_order_acquire);
    return ps_range_fits(used, sizeof(record_size) + size, PS_RING_BYTES);
}

bool ps_ring_write(struct ps_ring *ring, const void *record, size_t size)
{
    if (!ps_ring_has_room(ring, size))
        return false;
    record_size header = (record_size)size;
    copy_in(ring, &header, sizeof header);
    copy_in(ring, record, size);
    /* The writer stores `written` and loads `armed`; the reader stores `armed` and loads `written`.
     * All four are seq_cst, which puts a full fence between each store and its load, so at least
     * one side sees the other. With anything weaker both can miss, and the reader sleeps on. */
    atomic_store(&ring->memory->written, ring->position);
    return true;
}

bool ps_ring_needs_doorbell(struct ps_ring *ring)
{
    return atomic_load(&ring->memory->armed) && atomic_exchange(&ring->memory->armed, 0);
}

bool ps_ring_arm(struct ps_ring *ring)
{
    atomic_store(&ring->memory->armed, 1);
    return atomic_load(&ring->memory->written) == ring->position;
}

ptrdiff_t ps_ring_read(struct ps_ring *ring, void *record, size_t capacity)
{
    uint64_t waiting =
        atomic_load_explicit(&ring->memory->written, memory_order_acquire) - ring->position;
    if (waiting == 0)
        return 0;
    record_size size;
    if (waiting > PS_RING_BYTES || waiting < sizeof size)
        return -1;
    copy_out(ring, ring->position, &size, sizeof size);
    if (size == 0 || size > capacity || size > waiting - sizeof size)
        return -1;
    copy_out(ring, ring->position + sizeof size, record, size);
    ring->position += sizeof size + size;
    atomic_store_explicit(&ring->memory->read, ring->position, memory_order_release);
    return (ptrdiff_t)size;
}
