/*
 * Memory that batches borrow, with a wait queue for those who were refused. A runtime has two: one
 * for shadows, and one for staging pageable memory in the pool.
 *
 * Both kinds are freed just before a batch's callback. Without the queue, a callback that submits
 * again would always get the memory first, and could starve everyone else.
 *
 * A waiter blocks those behind it only while completing batches could free enough for it, because
 * the user may keep buffers forever. All callers who were refused a buffer share one entry in the
 * pool's queue. The caller of each function holds the lock.
 */
#ifndef PS_CLIENT_MEMORY_WAITQ_H
#define PS_CLIENT_MEMORY_WAITQ_H

#include "base/failure.h"
#include "base/ranges.h"
#include "client/core/tasks.h"

struct ps_memory;

struct ps_waitq {
    struct ps_memory *memory;
    struct ps_ranges *ranges;
    uint64_t lent; /* the bytes that batches will give back; buffers have the rest of those taken */
    uint64_t passed; /* all the bytes that have been borrowed ahead of the first waiter */
    struct ps_list waiters;
};

struct ps_waiter {
    struct ps_node node;
    struct ps_waitq *queue;
    uint64_t size;           /* the largest size that it was refused, or 0 while it is not queued */
    uint64_t least;          /* the smallest such size */
    uint64_t blocked_above;  /* it cannot fit while buffers have this many bytes or more */
    struct ps_waiters *pair; /* NULL for the entry that stands for buffers */
    bool armed;              /* it has been refused since it was last woken */
    int32_t priority;
    uint64_t passed_before; /* the queue's `passed` when it joined */
    struct ps_task task;
};

/* How a waiting pipeline is kept alive and called back. */
struct ps_waiter_ops {
    void (*ref)(penstock_pipeline *pipeline);
    void (*unref)(penstock_pipeline *pipeline);
    void (*on_space)(penstock_pipeline *pipeline);
};

/* One entry for each queue. Each pipeline has a pair, and so has each thread that blocks. */
struct ps_waiters {
    struct ps_waiter staging;
    struct ps_waiter shadow;
    penstock_pipeline *pipeline; /* NULL for a thread */
    const struct ps_waiter_ops *ops;
    /* A queue's thread is woken by this task, and a thread that blocks has none. */
    struct ps_tasks *tasks;
    struct ps_task *task;
};

/* `pipeline` and `ops` are NULL for a thread. */
void ps_waiters_init(struct ps_waiters *waiters, int32_t priority, penstock_pipeline *pipeline,
                     const struct ps_waiter_ops *ops);

/* Whether quarantined memory leaves no range long enough, so that waking only brings a refusal. */
static inline bool ps_waiter_never_fits(const struct ps_waiter *waiter)
{
    return waiter->size > 0 && waiter->size > waiter->queue->ranges->longest;
}

static inline int ps_fail_quarantined(uint64_t size, const char *where,
                                      const struct ps_ranges *ranges, struct ps_error *error)
{
    return PS_FAIL(error, PENSTOCK_E2BIG,
                   "%ju bytes can never fit: a worker that would not exit keeps part of %s, and "
                   "leaves at most %ju in one piece",
                   (uintmax_t)size, where, (uintmax_t)ranges->longest);
}

/* Whether `size` bytes are free, and no other waiter comes first. */
bool ps_waitq_admits(const struct ps_waitq *queue, const struct ps_waiter *waiter, uint64_t size);

static inline int ps_waitq_borrow(struct ps_waitq *queue, const struct ps_waiter *waiter,
                                  uint64_t size, struct ps_range **range)
{
    queue->passed += queue->waiters.first && queue->waiters.first != &waiter->node ? size : 0;
    int status = ps_ranges_take(queue->ranges, size, range);
    queue->lent += status == 0 ? (*range)->size : 0;
    return status;
}

static inline void ps_waitq_give_back(struct ps_waitq *queue, struct ps_range **range)
{
    queue->lent -= (*range)->size;
    ps_ranges_give(queue->ranges, *range);
    *range = NULL;
}

/* Keeps a range taken forever, because a worker that would not exit can still write to it. */
static inline void ps_waitq_quarantine(struct ps_waitq *queue, struct ps_range **range)
{
    queue->lent -= (*range)->size;
    ps_ranges_quarantine(queue->ranges, *range);
    *range = NULL;
}

/* A waiter that is already queued keeps its position, and one that is not queued may leave too. */
void ps_waitq_join(struct ps_waitq *queue, struct ps_waiter *waiter, uint64_t size);
void ps_waitq_leave(struct ps_waiter *waiter);

/* For a waiter that has borrowed `size`. It stays queued if it was refused more than that. */
static inline void ps_waitq_served(struct ps_waiter *waiter, uint64_t size)
{
    if (waiter->size > 0 && (!waiter->armed || size >= waiter->size))
        ps_waitq_leave(waiter);
}

void ps_waitq_wake(struct ps_waitq *queue);

/* Wakes the waiters that fit now. Call it whenever that may have changed. */
static inline void ps_waitq_advance(struct ps_waitq *queue)
{
    if (queue->waiters.first)
        ps_waitq_wake(queue);
}

#endif
