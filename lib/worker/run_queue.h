/*
 * The batches that a worker has read but not yet claimed. Each pipeline has a run queue, and the
 * backlog is all of those queues. Seeing every waiting batch lets the scheduler group a pipeline's
 * batches, and lets urgent batches overtake.
 */
#ifndef PS_WORKER_RUN_QUEUE_H
#define PS_WORKER_RUN_QUEUE_H

#include "base/list.h"
#include "wire/channel.h"
#include "wire/messages.h"

/* A copy of one request from the ring. */
struct ps_queue_entry {
    struct ps_queue_entry *next;
    uint64_t id;      /* of its first batch */
    uint64_t arrival; /* a time, made unique so that it also gives the order */
    uint32_t size;
    uint32_t weight; /* the batch's share of a full group */
    char record[];
};

/* A queue with a `delay` waits for more batches until its entries weigh this much. */
enum { PS_FULL_WEIGHT = 1 << 20 };

/* Initialise `priority` (0 is the most urgent) and `delay`, and zero the rest. */
struct ps_run_queue {
    uint32_t priority;
    uint64_t delay;

    struct ps_node node;
    struct ps_queue_entry *first;
    struct ps_queue_entry *last;
    uint64_t count;
    uint64_t weight;
    uint64_t due; /* the first entry's arrival, plus the delay if the queue is waiting */
    bool is_listed;
};

enum { PS_SMALLEST_ENTRY_BYTES = 256, PS_ENTRY_SIZE_COUNT = 12 };

/* A zeroed struct is valid and empty. */
struct ps_backlog {
    struct ps_list queues[PS_PRIORITY_COUNT]; /* the non-empty ones, sorted by `due` */
    struct ps_queue_entry *spare[PS_ENTRY_SIZE_COUNT];
    uint64_t spare_bytes;
    uint64_t count;
    uint64_t bytes;
    uint64_t last_arrival;
};

static inline uint64_t ps_queue_entry_tag(const struct ps_queue_entry *entry)
{
    return ((const struct ps_wire_header *)entry->record)->tag;
}

/* Allocates an entry for a record of up to PS_MAX_REQUEST_BYTES. Returns NULL if memory runs
 * out. */
struct ps_queue_entry *ps_queue_entry_new(struct ps_backlog *backlog, size_t size);
void ps_queue_entry_free(struct ps_backlog *backlog, struct ps_queue_entry *entry);

/* Set the entry's `id` first. An entry that has been sent again, such as the rest of a run after a
 * cancel, goes before those with later ids, whose callbacks may have to wait for it. */
void ps_backlog_add(struct ps_backlog *backlog, struct ps_run_queue *queue,
                    struct ps_queue_entry *entry, uint32_t weight, uint64_t now);

/* After a pop, the queue keeps its position among the others until it is requeued. */
struct ps_queue_entry *ps_run_queue_pop(struct ps_backlog *backlog, struct ps_run_queue *queue);
void ps_backlog_requeue(struct ps_backlog *backlog, struct ps_run_queue *queue);
void ps_backlog_clear(struct ps_backlog *backlog, struct ps_run_queue *queue);

/* The queue of this priority that should run next, or NULL if none is due. */
struct ps_run_queue *ps_backlog_due(const struct ps_backlog *backlog, uint32_t priority,
                                    uint64_t now);

/* The queue that should run if this one cannot, or NULL. */
struct ps_run_queue *ps_backlog_due_after(const struct ps_run_queue *queue, uint64_t now);

/* When the next queue stops waiting for more batches, or PS_NEVER. */
uint64_t ps_backlog_next_due(const struct ps_backlog *backlog, uint64_t now);

/* Batches that the client has withdrawn would pile up behind a long kernel. This frees them once
 * they must be the majority. */
void ps_backlog_sweep(struct ps_backlog *backlog, struct ps_channel_memory *channel);

#endif
