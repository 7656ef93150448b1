#include "client/ledger.h"

#include <stdlib.h>

enum { FIRST_BUCKET_COUNT = 64 };

/* Ids are consecutive, so they need no hashing. */
static struct ps_list *bucket_of(const struct ps_ledger *ledger, uint64_t id)
{
    return &ledger->buckets[id & (ledger->bucket_count - 1)];
}

bool ps_ledger_make_room(struct ps_ledger *ledger)
{
    if (ledger->count < ledger->bucket_count)
        return true;
    uint64_t count = ps_max(2 * ledger->bucket_count, FIRST_BUCKET_COUNT);
    struct ps_list *buckets = calloc(count, sizeof *buckets);
    if (!buckets)
        return false;
    free(ledger->buckets);
    ledger->buckets = buckets;
    ledger->bucket_count = count;
    for (struct ps_node *node = ledger->open.first; node; node = node->next) {
        struct ps_batch *batch = PS_CONTAINER(node, struct ps_batch, in_ledger);
        ps_list_append(bucket_of(ledger, batch->id), &batch->in_bucket);
    }
    return true;
}

void ps_ledger_add(struct ps_batch *batch)
{
    struct ps_ledger *ledger = &batch->pipeline->runtime->ledger;
    batch->id = ++ledger->last_id;
    ps_list_append(&ledger->open, &batch->in_ledger);
    ps_list_append(bucket_of(ledger, batch->id), &batch->in_bucket);
    ps_list_append(&batch->pipeline->open, &batch->in_pipeline);
    ledger->count++;
    ledger->unended++;
}

void ps_ledger_remove(struct ps_batch *batch)
{
    struct ps_ledger *ledger = &batch->pipeline->runtime->ledger;
    ps_list_remove(&ledger->open, &batch->in_ledger);
    ps_list_remove(bucket_of(ledger, batch->id), &batch->in_bucket);
    ps_list_remove(&batch->pipeline->open, &batch->in_pipeline);
    ledger->count--;
}

struct ps_batch *ps_ledger_find(const struct ps_ledger *ledger, uint64_t id)
{
    struct ps_node *node = ledger->buckets ? bucket_of(ledger, id)->first : NULL;
    while (node && PS_CONTAINER(node, struct ps_batch, in_bucket)->id != id)
        node = node->next;
    return node ? PS_CONTAINER(node, struct ps_batch, in_bucket) : NULL;
}

struct ps_batch *ps_ledger_next(const penstock_runtime *runtime, const penstock_pipeline *pipeline,
                                const struct ps_batch *batch)
{
    if (pipeline) {
        struct ps_node *node = batch ? batch->in_pipeline.next : pipeline->open.first;
        return node ? PS_CONTAINER(node, struct ps_batch, in_pipeline) : NULL;
    }
    struct ps_node *node = batch ? batch->in_ledger.next : runtime->ledger.open.first;
    return node ? PS_CONTAINER(node, struct ps_batch, in_ledger) : NULL;
}

void ps_ledger_free(struct ps_ledger *ledger)
{
    free(ledger->buckets);
}
