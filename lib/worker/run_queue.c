#include "worker/run_queue.h"

#include "base/clock.h"
#include "base/processor.h"

#include <stdlib.h>

_Static_assert((size_t)PS_SMALLEST_ENTRY_BYTES << (PS_ENTRY_SIZE_COUNT - 1) >= PS_MAX_REQUEST_BYTES,
               "every request has a size of entry");

enum { PREFETCH_BYTES = 512, MOST_ENTRIES_SEARCHED = 1024 };

static uint32_t size_class(size_t size)
{
    uint32_t class = 0;
    while ((size_t)PS_SMALLEST_ENTRY_BYTES << class < size)
        class ++;
    return class;
}

/* A deep queue's entries have left the cache by the time that their turn comes, and a list hides
 * their addresses from the processor's own prefetcher. */
static void prefetch(const struct ps_queue_entry *entry, size_t size)
{
    for (size_t at = 0; entry && at < sizeof *entry + ps_min(size, PREFETCH_BYTES);
         at += PS_CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)entry + at);
}

struct ps_queue_entry *ps_queue_entry_new(struct ps_backlog *backlog, size_t size)
{
    uint32_t class = size_class(size);
    size_t capacity = (size_t)PS_SMALLEST_ENTRY_BYTES << class;
    struct ps_queue_entry *entry = backlog->spare[class];
    if (entry) {
        backlog->spare[class] = entry->next;
        backlog->spare_bytes -= capacity;
        prefetch(entry->next, size);
    } else if (!(entry = malloc(sizeof *entry + capacity))) {
        return NULL;
    }
    entry->size = (uint32_t)size;
    return entry;
}

void ps_queue_entry_free(struct ps_backlog *backlog, struct ps_queue_entry *entry)
{
    if (backlog->spare_bytes >= PS_MAX_OPEN_BYTES) {
        free(entry);
        return;
    }
    uint32_t class = size_class(entry->size);
    entry->next = backlog->spare[class];
    backlog->spare[class] = entry;
    backlog->spare_bytes += (size_t)PS_SMALLEST_ENTRY_BYTES << class;
}

static struct ps_run_queue *queue_at(struct ps_node *node)
{
    return node ? PS_CONTAINER(node, struct ps_run_queue, node) : NULL;
}

static bool waits_for_group(const struct ps_run_queue *queue)
{
    return queue->delay > 0 && queue->weight < PS_FULL_WEIGHT;
}

/* The position is usually the front, if the pipeline's batches came in a burst, or near the back,
 * if pipelines alternate. So the search tries the front, and then runs from the back. */
void ps_backlog_requeue(struct ps_backlog *backlog, struct ps_run_queue *queue)
{
    struct ps_list *queues = &backlog->queues[queue->priority];
    if (queue->is_listed)
        ps_list_remove(queues, &queue->node);
    queue->is_listed = queue->first != NULL;
    if (!queue->first)
        return;
    queue->due = queue->first->arrival + (waits_for_group(queue) ? queue->delay : 0);
    struct ps_node *before =
        queues->first && queue_at(queues->first)->due < queue->due ? queues->last : NULL;
    while (before && queue_at(before)->due > queue->due)
        before = before->prev;
    ps_list_insert(queues, before, &queue->node);
}

static struct ps_queue_entry **end_of(struct ps_run_queue *queue)
{
    return queue->first ? &queue->last->next : &queue->first;
}

/* The search is limited, so that cancelling many batches does not take quadratic time. */
static struct ps_queue_entry **find_link(struct ps_run_queue *queue, uint64_t id)
{
    if (!queue->first || queue->last->id <= id)
        return end_of(queue);
    struct ps_queue_entry **link = &queue->first;
    for (int i = 0; i < MOST_ENTRIES_SEARCHED; i++, link = &(*link)->next)
        if ((*link)->id > id)
            return link;
    return end_of(queue);
}

static void insert(struct ps_backlog *backlog, struct ps_run_queue *queue,
                   struct ps_queue_entry **link, struct ps_queue_entry *entry)
{
    entry->next = *link;
    *link = entry;
    if (!entry->next)
        queue->last = entry;
    queue->count++;
    queue->weight += entry->weight;
    backlog->count++;
    backlog->bytes += entry->size;
}

void ps_backlog_add(struct ps_backlog *backlog, struct ps_run_queue *queue,
                    struct ps_queue_entry *entry, uint32_t weight, uint64_t now)
{
    bool waited = waits_for_group(queue);
    entry->weight = weight;
    struct ps_queue_entry **link = find_link(queue, entry->id);
    backlog->last_arrival = ps_max(backlog->last_arrival + 1, now);
    entry->arrival = *link ? (*link)->arrival : backlog->last_arrival;
    insert(backlog, queue, link, entry);
    if (!queue->is_listed || waited != waits_for_group(queue))
        ps_backlog_requeue(backlog, queue);
}

struct ps_queue_entry *ps_run_queue_pop(struct ps_backlog *backlog, struct ps_run_queue *queue)
{
    struct ps_queue_entry *entry = queue->first;
    queue->first = entry->next;
    if (queue->first)
        prefetch(queue->first->next, entry->size);
    queue->count--;
    queue->weight -= entry->weight;
    backlog->count--;
    backlog->bytes -= entry->size;
    return entry;
}

void ps_backlog_clear(struct ps_backlog *backlog, struct ps_run_queue *queue)
{
    while (queue->first)
        ps_queue_entry_free(backlog, ps_run_queue_pop(backlog, queue));
    ps_backlog_requeue(backlog, queue);
}

static struct ps_run_queue *if_due(struct ps_node *node, uint64_t now)
{
    struct ps_run_queue *queue = queue_at(node);
    return queue && (!waits_for_group(queue) || queue->due <= now) ? queue : NULL;
}

struct ps_run_queue *ps_backlog_due(const struct ps_backlog *backlog, uint32_t priority,
                                    uint64_t now)
{
    return if_due(backlog->queues[priority].first, now);
}

struct ps_run_queue *ps_backlog_due_after(const struct ps_run_queue *queue, uint64_t now)
{
    return if_due(queue->node.next, now);
}

uint64_t ps_backlog_next_due(const struct ps_backlog *backlog, uint64_t now)
{
    uint64_t due = PS_NEVER;
    for (uint32_t priority = 0; priority < PS_PRIORITY_COUNT; priority++)
        if (backlog->queues[priority].first && !ps_backlog_due(backlog, priority, now))
            due = ps_min(due, queue_at(backlog->queues[priority].first)->due);
    return due;
}

static void sweep_queue(struct ps_backlog *backlog, struct ps_run_queue *queue,
                        struct ps_channel_memory *channel)
{
    for (uint64_t left = queue->count; left > 0 && queue->first; left--) {
        struct ps_queue_entry *entry = ps_run_queue_pop(backlog, queue);
        if (ps_is_on_offer(channel, ps_queue_entry_tag(entry)))
            insert(backlog, queue, end_of(queue), entry);
        else
            ps_queue_entry_free(backlog, entry);
    }
    queue->is_listed = false;
    ps_backlog_requeue(backlog, queue);
}

void ps_backlog_sweep(struct ps_backlog *backlog, struct ps_channel_memory *channel)
{
    if (backlog->count / 2 < PS_TAG_BUCKETS && backlog->bytes / 2 < PS_MAX_OPEN_BYTES)
        return;
    for (uint32_t priority = 0; priority < PS_PRIORITY_COUNT; priority++) {
        struct ps_list queues = backlog->queues[priority];
        backlog->queues[priority] = (struct ps_list){0};
        for (struct ps_run_queue *queue; (queue = queue_at(ps_list_pop(&queues)));)
            sweep_queue(backlog, queue, channel);
    }
}
