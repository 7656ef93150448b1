/*
 * A run is one request for several small batches of one pipeline version. Its record is that of its
 * first batch, and each batch has an entry with what may differ from that record.
 *
 * A run is sent with one entry, and grows in place until either side seals it. The worker does that
 * when it is ready to start the run. So a batch never waits for others, and yet the busier the
 * worker is, the more batches share a request, a claim and a reply.
 *
 * The shadows of a run's batches follow each other, so the record's offset locates them all.
 *
 * The memory of runs belongs to the runtime and outlasts each worker, so the entries also serve for
 * replays. Workers map them read-only.
 */
#ifndef PS_WIRE_RUN_H
#define PS_WIRE_RUN_H

#include "base/numbers.h"

#include <penstock/buffer.h>
#include <penstock/pipeline.h>

#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>

enum {
    PS_MAX_RUN_RANGES = 8, /* inputs, outputs, in-outs and scratch */
    PS_MAX_RUN_LAUNCHES = 8,
    PS_MAX_ENTRY_RANGE_BYTES = 64 << 10,
    PS_MAX_RUN_BYTES = 2 << 20, /* the sum of ps_range_stride() over a run */
    PS_RUN_UNIT = 2048,         /* a run's entries start at a multiple of this */
    PS_ALL_ENTRY_BYTES = 8 << 20
};

/* A kernel that cannot trace an address checks it against all of its batch's memory. Slots then
 * lie at least this far apart, so that an access just past one does not pass for one to the next.
 */
enum { PS_GAP_BYTES = 256 };

/* How far apart the ranges of one slot lie on the device. A queue lays out its slab in the same
 * way, so that one transfer serves a whole run. */
static inline uint64_t ps_range_stride(uint64_t size, uint64_t gap)
{
    return (size + gap + PENSTOCK_BUFFER_ALIGNMENT - 1) & -(uint64_t)PENSTOCK_BUFFER_ALIGNMENT;
}

/* The low bits have the size. The rest have the offset in the pool, which is 0 for scratch. */
struct ps_entry_range {
    uint64_t bits;
};

enum { PS_ENTRY_SIZE_BITS = 24 };

#define PS_ENTRY_UNBOUND (UINT64_MAX >> PS_ENTRY_SIZE_BITS)

/* The offset of an unbound view becomes PS_ENTRY_UNBOUND. */
static inline struct ps_entry_range ps_entry_range_of(uint64_t offset, uint64_t size)
{
    return (struct ps_entry_range){offset << PS_ENTRY_SIZE_BITS | size};
}

static inline uint64_t ps_entry_offset_of(struct ps_entry_range range)
{
    return range.bits >> PS_ENTRY_SIZE_BITS;
}

static inline uint64_t ps_entry_size_of(struct ps_entry_range range)
{
    return range.bits % (UINT64_C(1) << PS_ENTRY_SIZE_BITS);
}

/* Both are as in ps_wire_shape. The launch's arguments follow. */
struct ps_entry_launch {
    uint32_t threads;
    uint32_t grid_x;
};

/* The ranges are in the order of their slots, and a ps_entry_launch for each launch follows. */
struct ps_run_entry {
    uint64_t deadline; /* never before that of the entry before */
    uint32_t items;
    _Atomic uint32_t is_cancelled; /* after the claim, so that the worker has to stop it */
    struct ps_entry_range ranges[];
};

/* What the entries of a version's runs hold. Both sides start with ps_entry_layout_begin(), and add
 * each slot in order. */
struct ps_entry_layout {
    uint32_t stride;
    uint32_t range_count;
    uint32_t in_outs; /* a bit for each range */
    uint16_t slots[PS_MAX_RUN_RANGES];
};

/* `argument_bytes` is the sum over the launches. */
static inline struct ps_entry_layout ps_entry_layout_begin(size_t launch_count,
                                                           size_t argument_bytes)
{
    return (struct ps_entry_layout){(uint32_t)(sizeof(struct ps_run_entry) + argument_bytes +
                                               launch_count * sizeof(struct ps_entry_launch))};
}

static inline bool ps_slot_is_in_entries(uint32_t kind)
{
    return kind == PENSTOCK_SLOT_INPUT || kind == PENSTOCK_SLOT_OUTPUT ||
           kind == PENSTOCK_SLOT_INOUT || kind == PENSTOCK_SLOT_SCRATCH;
}

/* Returns false if the slot is one too many. */
static inline bool ps_entry_layout_add(struct ps_entry_layout *layout, size_t slot, uint32_t kind)
{
    if (!ps_slot_is_in_entries(kind))
        return true;
    if (layout->range_count == PS_MAX_RUN_RANGES)
        return false;
    layout->in_outs |= (uint32_t)(kind == PENSTOCK_SLOT_INOUT) << layout->range_count;
    layout->slots[layout->range_count++] = (uint16_t)slot;
    layout->stride += sizeof(struct ps_entry_range);
    return true;
}

static inline bool ps_entry_has_in_out(const struct ps_entry_layout *layout, uint32_t range)
{
    return layout->in_outs >> range & 1;
}

/* Who waits for a reply: the callback thread, or the thread of a queue. */
enum ps_listener { PS_CALLBACK_THREAD, PS_QUEUE_THREADS, PS_LISTENER_COUNT };

/* One counter tells of the replies of all workers, so that a thread can spin on it without the
 * lock that keeps their rings mapped. */
struct ps_reply_signal {
    alignas(64) _Atomic uint64_t count;
    _Atomic uint32_t is_armed;
};

/* Call this after publishing replies. Returns whether to ring the listener's doorbell. All accesses
 * here and below are seq_cst, for the reason that ps_ring_publish() gives. */
static inline bool ps_reply_signal_raise(struct ps_reply_signal *signal)
{
    signal->count++;
    return signal->is_armed && atomic_exchange(&signal->is_armed, 0);
}

/* Asks for a doorbell. Returns false if the count has passed `seen`, for which none may come. */
static inline bool ps_reply_signal_arm(struct ps_reply_signal *signal, uint64_t seen)
{
    signal->is_armed = 1;
    return signal->count == seen;
}

#define PS_SEALED (UINT32_C(1) << 31)

struct ps_run_memory {
    struct ps_reply_signal signals[PS_LISTENER_COUNT];
    /* For the run that starts at each unit: its number of entries, and PS_SEALED. */
    struct {
        alignas(64) _Atomic uint32_t word;
    } lengths[PS_ALL_ENTRY_BYTES / PS_RUN_UNIT];
    char padding[(1 << 16) - PS_LISTENER_COUNT * sizeof(struct ps_reply_signal)];
    char entries[PS_ALL_ENTRY_BYTES];
};

_Static_assert(offsetof(struct ps_run_memory, entries) % (1 << 16) == 0,
               "the entries start on a page on every platform");

static inline _Atomic uint32_t *ps_run_length(struct ps_run_memory *memory, uint32_t offset)
{
    return &memory->lengths[offset / PS_RUN_UNIT].word;
}

/* Publishes the entry that follows `count` others. Returns false if the run has been sealed. */
static inline bool ps_run_publish(_Atomic uint32_t *length, uint32_t count)
{
    return atomic_compare_exchange_strong(length, &count, count + 1);
}

/* Returns the final number of entries. A seal is harmless at any time, so a worker may seal a run
 * that has been withdrawn, even if another has its memory by then. */
static inline uint32_t ps_run_seal(_Atomic uint32_t *length)
{
    return atomic_fetch_or(length, PS_SEALED) & ~PS_SEALED;
}

#endif
