#include "client/queue/entries.h"

#include "base/processor.h"

#include <stdlib.h>

/* An entry is followed by its `data` and its `sizes`, and by each ring's `taken` after it. */
static void **data_of(penstock_entry *entry)
{
    return (void **)(entry + 1);
}

static uint64_t *sizes_of(const struct ps_entries *entries, penstock_entry *entry)
{
    return (uint64_t *)(data_of(entry) + entries->slot_count);
}

static uint64_t *ends_of(const struct ps_entries *entries, penstock_entry *entry)
{
    return sizes_of(entries, entry) + entries->slot_count;
}

int ps_entries_init(struct ps_entries *entries, const struct ps_pipeline_version *version,
                    struct ps_error *error)
{
    const struct ps_plan *plan = &version->plan;
    size_t count = 0;
    for (size_t i = 0; i < plan->slot_count; i++)
        count += plan->slots[i].directions != 0;
    entries->slot_count = plan->slot_count;
    entries->gap = version->format.gap;
    if (!(entries->rings = calloc(ps_max(count, 1), sizeof *entries->rings)))
        return ps_fail_no_memory(error);
    for (uint32_t i = 0; i < plan->slot_count; i++)
        if (plan->slots[i].directions)
            entries->rings[entries->ring_count++] = (struct ps_slab_ring){plan->slots[i], i};
    return 0;
}

int ps_entries_open(struct ps_entries *entries, penstock_buffer *slab, uint32_t limit,
                    struct ps_error *error)
{
    size_t stride = sizeof(penstock_entry) +
                    entries->slot_count * (sizeof(void *) + sizeof(uint64_t)) +
                    entries->ring_count * sizeof(uint64_t);
    entries->slab = slab;
    entries->slab_data = penstock_buffer_data(slab);
    entries->limit = limit;
    entries->storage = calloc(limit, stride);
    entries->ring = calloc(2 * (size_t)limit, sizeof(penstock_entry *));
    entries->bindings = calloc(ps_max(entries->slot_count, 1), sizeof *entries->bindings);
    entries->ended = calloc(limit, sizeof *entries->ended);
    if (!entries->ended || !entries->storage || !entries->ring || !entries->bindings)
        return ps_fail_no_memory(error);
    for (size_t i = 0; i < limit; i++) {
        penstock_entry *entry = (void *)(entries->storage + i * stride);
        *entry = (penstock_entry){data_of(entry), sizes_of(entries, entry)};
        entries->ring[i] = entries->ring[limit + i] = entry;
    }
    for (uint32_t i = 0; i < entries->ring_count; i++)
        entries->rings[i].start = i * entries->ring_bytes;
    return 0;
}

void ps_entries_free(struct ps_entries *entries)
{
    free(entries->rings);
    free(entries->ring);
    free(entries->ended);
    free(entries->storage);
    free(entries->bindings);
}

static inline int size_for_items(const struct ps_plan_slot *slot, uint64_t items, uint64_t *size,
                                 struct ps_error *error)
{
    if (!slot->is_sized_by_items)
        return PS_FAIL(error, PENSTOCK_EINVAL, "it is ANY_SIZE, so `sizes` has to give its size");
    uint64_t elements = 0;
    int status = ps_slot_count(slot, items, &elements, error);
    *size = elements * slot->element_size;
    return status;
}

/* The gap may reach past the ring's end, since no transfer ends in one. */
static inline uint64_t stride_at(const struct ps_entries *entries, uint64_t start, uint64_t size)
{
    return ps_min(ps_range_stride(size, entries->gap), entries->ring_bytes - start);
}

static inline uint64_t skipped_bytes(const struct ps_entries *entries,
                                     const struct ps_slab_ring *ring)
{
    return ring->reserved_at == ring->head ? 0 : entries->ring_bytes - ring->head;
}

static inline int reserve_range(struct ps_entries *entries, struct ps_slab_ring *ring,
                                uint64_t size, struct ps_error *error)
{
    if (size > entries->ring_bytes)
        return PS_FAIL(error, PENSTOCK_E2BIG,
                       "it needs %ju bytes, but the queue's slot_bytes is %ju: raise that, or use "
                       "penstock_submit()",
                       (uintmax_t)size, (uintmax_t)entries->ring_bytes);
    if (ring->taken == ring->freed)
        ring->head = 0;
    ring->reserved_at = size <= entries->ring_bytes - ring->head ? ring->head : 0;
    uint64_t needed = skipped_bytes(entries, ring) + stride_at(entries, ring->reserved_at, size);
    return needed <= entries->ring_bytes - (ring->taken - ring->freed) ? 0 : PENSTOCK_EAGAIN;
}

int ps_entries_reserve(struct ps_entries *entries, uint64_t items, const uint64_t *sizes,
                       struct ps_error *error)
{
    entries->reserved = NULL;
    if (entries->count == entries->limit)
        return PS_FAIL(error, PENSTOCK_EAGAIN, "the queue has its limit of batches");
    penstock_entry *entry = entries->ring[entries->oldest + entries->count];
    bool is_full = false;
    for (struct ps_slab_ring *ring = entries->rings; ring < entries->rings + entries->ring_count;
         ring++) {
        uint64_t size = sizes ? sizes[ring->index] : PENSTOCK_FITTING_SIZE;
        bool is_unbound = size == 0 && ring->slot.flags & PENSTOCK_SLOT_OPTIONAL;
        int status =
            size == PENSTOCK_FITTING_SIZE ? size_for_items(&ring->slot, items, &size, error) : 0;
        if (status == 0)
            status = reserve_range(entries, ring, size, error);
        if (status != 0 && status != PENSTOCK_EAGAIN)
            return ps_error_wrap(error, "slot \"%s\"", ring->slot.name);
        is_full |= status != 0;
        data_of(entry)[ring->index] =
            is_unbound ? NULL : entries->slab_data + ring->start + ring->reserved_at;
        sizes_of(entries, entry)[ring->index] = size;
    }
    if (is_full)
        return PS_FAIL(error, PENSTOCK_EAGAIN, "the queue's slab is full");
    entries->reserved = entry;
    return 0;
}

void ps_entries_bind(struct ps_entries *entries)
{
    for (const struct ps_slab_ring *ring = entries->rings;
         ring < entries->rings + entries->ring_count; ring++) {
        penstock_binding *binding = &entries->bindings[ring->index];
        binding->kind =
            entries->reserved->data[ring->index] ? PENSTOCK_BIND_BUFFER : PENSTOCK_BIND_NOTHING;
        binding->value.buffer = entries->slab;
        binding->offset = ring->start + ring->reserved_at;
        binding->size = entries->reserved->sizes[ring->index];
    }
}

/* The batch has only as much of a longer range as its items need. */
static inline uint64_t bound_size(const struct ps_entries *entries, const struct ps_slab_ring *ring,
                                  const penstock_batch *batch)
{
    uint64_t size = entries->bindings[ring->index].size;
    struct ps_error unused;
    if (size > 0 && ring->slot.is_sized_by_items && !ring->slot.length)
        size_for_items(&ring->slot, batch->items, &size, &unused);
    return size;
}

/* The next batches' inputs will be written to lines that the device has read since. Otherwise each
 * submit would wait for those writes, at its first atomic operation. */
static inline void fetch_ahead(const struct ps_entries *entries, const struct ps_slab_ring *ring,
                               uint64_t stride)
{
    enum { BYTES_AHEAD = 1024 };
    const char *data = entries->slab_data + ring->start;
    uint64_t end = ps_min(ring->head + BYTES_AHEAD, entries->ring_bytes);
    /* The processor sees a longer write coming by itself. */
    for (uint64_t at = ring->head + BYTES_AHEAD - stride; stride <= BYTES_AHEAD && at < end;
         at += PS_CACHE_LINE_BYTES)
        ps_prefetch_to_write(data + at);
}

void ps_entries_commit(struct ps_entries *entries, const penstock_batch *batch)
{
    penstock_entry *entry = entries->reserved;
    entry->items = batch->items;
    entry->user = batch->user;
    for (uint32_t i = 0; i < entries->ring_count; i++) {
        struct ps_slab_ring *ring = &entries->rings[i];
        uint64_t size = sizes_of(entries, entry)[ring->index] = bound_size(entries, ring, batch);
        uint64_t stride = stride_at(entries, ring->reserved_at, size);
        ends_of(entries, entry)[i] = ring->taken += skipped_bytes(entries, ring) + stride;
        ring->head = ring->reserved_at + stride;
        if (ring->slot.directions & PS_H2D)
            fetch_ahead(entries, ring, stride);
    }
    entries->reserved = NULL;
    entries->count++;
}

const penstock_entry *const *ps_entries_complete(struct ps_entries *entries,
                                                 const penstock_result *result, uint64_t position,
                                                 uint32_t count)
{
    penstock_entry **first = &entries->ring[position % entries->limit];
    /* The outputs of a run that has succeeded are whole. */
    for (uint32_t i = 0; i < count && (count == 1 || result->status != 0); i++)
        for (const struct ps_slab_ring *ring = entries->rings;
             ring < entries->rings + entries->ring_count; ring++)
            if (ring->slot.kind == PENSTOCK_SLOT_OUTPUT)
                sizes_of(entries, first[i])[ring->index] = result->used[ring->index];
    return (const penstock_entry *const *)first;
}

bool ps_entries_release(struct ps_entries *entries, uint64_t position, uint32_t count)
{
    entries->ended[position % entries->limit] = count;
    bool has_freed = entries->ended[entries->oldest] > 0;
    while ((count = entries->ended[entries->oldest]) > 0) {
        const uint64_t *ends = ends_of(entries, entries->ring[entries->oldest + count - 1]);
        for (uint32_t i = 0; i < entries->ring_count; i++)
            entries->rings[i].freed = ends[i];
        entries->ended[entries->oldest] = 0;
        entries->oldest = (entries->oldest + count) % entries->limit;
        entries->count -= count;
    }
    return has_freed;
}
