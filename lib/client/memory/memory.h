/* The host memory that a runtime shares with its workers, and the queues that wait for it. */
#ifndef PS_CLIENT_MEMORY_MEMORY_H
#define PS_CLIENT_MEMORY_MEMORY_H

#include "client/core/core.h"
#include "client/memory/copy_pool.h"
#include "client/memory/pool.h"
#include "client/memory/shadow_area.h"
#include "client/memory/store.h"
#include "client/memory/waitq.h"
#include "wire/run.h"

struct ps_memory {
    /* Every small batch reads the first two and the start of the pool, so they share cache lines
     * with nothing that changes. */
    struct ps_core *core;
    struct ps_shared_memory runs; /* a ps_run_memory */
    struct ps_pool pool;

    /* Each of these three has a lock of its own. */
    struct ps_store store;
    struct ps_shadow_area shadows;
    struct ps_copy_pool copy_pool;

    struct ps_ranges run_ranges;   /* of the entries in `runs` */
    struct ps_waitq staging_queue; /* lends the pool to batches with pageable memory */
    struct ps_waitq shadow_queue;
    struct ps_waiter buffer_waiter; /* stands in the staging queue for all who wait for buffers */
};

struct ps_memory *ps_memory_of(penstock_runtime *runtime);

/* Once it is initialised, the memory may be closed whether or not it has opened. */
void ps_memory_init(struct ps_memory *memory, struct ps_core *core);
int ps_memory_open(struct ps_memory *memory, bool reserves_shadows, struct ps_error *error);

static inline struct ps_run_memory *ps_memory_runs(const struct ps_memory *memory)
{
    return memory->runs.data;
}

/* Lets the caches fill again if nobody waits for the pool, and it has space to spare. The caller
 * holds the lock. */
void ps_memory_note_relief(struct ps_memory *memory);

/* This does not stop the copy pool's threads. They use batches, so the caller stops them earlier.
 */
void ps_memory_close(struct ps_memory *memory);

#endif
