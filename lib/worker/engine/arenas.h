/*
 * Device memory for batches. A flight gets one arena for all its slots. Arenas are kept, and grow
 * to fit the largest flight so far, so a warm worker allocates nothing. Freeing memory waits for
 * every running kernel, so an arena that has become too small is kept while others are in use.
 */
#ifndef PS_WORKER_ENGINE_ARENAS_H
#define PS_WORKER_ENGINE_ARENAS_H

#include "device/device.h"

#include <penstock/runtime.h>

struct ps_arena {
    uint64_t address;
    uint64_t size; /* 0 until it is allocated */
    bool in_use;
};

enum { PS_ARENAS_PER_FRAME = 2 };

struct ps_arenas {
    struct ps_device *device;
    uint32_t depth;
    uint64_t largest_wanted;
    struct ps_arena all[PS_ARENAS_PER_FRAME * PENSTOCK_MAX_DEPTH];
};

/* Takes an arena of at least `size` bytes. At least one arena has to be unused. Returns EAGAIN if
 * the device is full but would have more free space once a flight has retired. */
int ps_arenas_take(struct ps_arenas *arenas, uint64_t size, struct ps_arena **arena);

/* Whether ps_arenas_take() would need no call to the device. */
bool ps_arenas_have_spare(struct ps_arenas *arenas, uint64_t size);

static inline void ps_arena_release(struct ps_arena *arena)
{
    arena->in_use = false;
}

/* Allocates arenas of this size ahead of need, as many as fit in `budget`. */
int ps_arenas_reserve(struct ps_arenas *arenas, uint64_t size, uint64_t budget);

/* Frees every arena, so that a more important allocation can succeed. Returns EAGAIN while an arena
 * is in use, or ENOMEM if there was nothing to free. */
int ps_arenas_reclaim(struct ps_arenas *arenas);

#endif
