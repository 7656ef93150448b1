/* A pool of threads for large copies. Each copy is split into chunks, so that all threads work on
 * the oldest copy. The threads also help with sets of small copies. */
#ifndef PS_CLIENT_MEMORY_COPY_POOL_H
#define PS_CLIENT_MEMORY_COPY_POOL_H

#include "base/error.h"
#include "base/list.h"
#include "base/spinlock.h"
#include "client/memory/small_copies.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { PS_MAX_COPY_THREADS = 64 };

struct ps_copy_job {
    uint64_t size;
    /* Both run on a pool thread with no lock held. `done` runs once, after the last `move`. */
    void (*move)(struct ps_copy_job *copy, uint64_t from, uint64_t to);
    void (*done)(struct ps_copy_job *copy);

    /* The rest start zeroed, and belong to the pool. */
    struct ps_node node;
    struct ps_list *queue; /* NULL once the last chunk has been claimed */
    uint64_t claimed;
    uint32_t copying;
};

struct ps_copy_pool {
    uint32_t wanted;
    cpu_set_t cores; /* the affinity of the thread that opened the runtime */
    bool may_spin;
    _Atomic uint32_t count; /* `lock` guards changes to these two */
    pthread_t threads[PS_MAX_COPY_THREADS];
    struct ps_spinlock small_owner;
    struct ps_small_copies small;
    _Atomic uint32_t helpers; /* threads that watch `small`, or have been asked to */
    _Atomic bool has_large;   /* a copy is in one of the queues below */

    pthread_mutex_t lock; /* guards all below, and may be taken inside the runtime's */
    pthread_cond_t has_work;
    struct ps_list urgent;
    struct ps_list bulk;
    uint32_t passes;         /* urgent chunks that have gone ahead of the first bulk one */
    uint32_t helpers_wanted; /* asked for, and not yet come */
    bool closing;
};

/* `copy_pool` has to be zeroed. A `wanted` of 0 selects the default number of threads. Close the
 * pool only when no copy is left. */
void ps_copy_pool_init(struct ps_copy_pool *copy_pool, uint32_t wanted, bool may_spin);
void ps_copy_pool_close(struct ps_copy_pool *copy_pool);

/* Starts the threads, and succeeds if at least one starts. After that it does nothing. */
int ps_copy_pool_start(struct ps_copy_pool *copy_pool, struct ps_error *error);

void ps_copy_pool_add(struct ps_copy_pool *copy_pool, struct ps_copy_job *copy, bool is_urgent);

/* The set of small copies has one owner at a time. This returns the pool, or NULL if another thread
 * is the owner. Given NULL, the other two make each copy at once. None needs the runtime's lock. */
static inline struct ps_copy_pool *ps_copy_pool_begin_small(struct ps_copy_pool *copy_pool)
{
    return ps_spin_try_lock(&copy_pool->small_owner) ? copy_pool : NULL;
}

void ps_copy_pool_add_small(struct ps_copy_pool *copy_pool, struct ps_small_copy copy);
void ps_copy_pool_end_small(struct ps_copy_pool *copy_pool);

/* Adds a copy of contiguous bytes. A short one takes less time than its description would. */
static inline void ps_copy_pool_add_bytes(struct ps_copy_pool *copy_pool, char *to, char *from,
                                          uint32_t size)
{
    if (size < PS_LEAST_BYTES_TO_SHARE)
        memcpy(to, from, size);
    else
        ps_copy_pool_add_small(copy_pool,
                               (struct ps_small_copy){{.size = size}, to, 0, from, size});
}

/* Skips the chunks that have not begun. The copy's `done` still runs, and soon. */
void ps_copy_pool_cut_short(struct ps_copy_pool *copy_pool, struct ps_copy_job *copy);

#endif
