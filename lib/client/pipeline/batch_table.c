#include "client/pipeline/batch_table.h"

#include <stdlib.h>

enum { FIRST_BUCKET_COUNT = 64 };

/* Runs leave gaps between ids, which are often of the same size. */
static struct ps_batch **bucket_of(const struct ps_batch_table *table, uint64_t id)
{
    return &table->buckets[(id + (id >> 5) + (id >> 10)) & (table->bucket_count - 1)];
}

static void add_to_index(struct ps_batch_table *table, struct ps_batch *batch)
{
    struct ps_batch **bucket = bucket_of(table, batch->id);
    batch->next_in_bucket = *bucket;
    *bucket = batch;
}

static void remove_from_index(struct ps_batch_table *table, const struct ps_batch *batch)
{
    struct ps_batch **link = bucket_of(table, batch->id);
    while (*link != batch)
        link = &(*link)->next_in_bucket;
    *link = batch->next_in_bucket;
}

bool ps_batch_table_grow(struct ps_batch_table *table)
{
    uint64_t count = ps_max(2 * table->bucket_count, FIRST_BUCKET_COUNT);
    struct ps_batch **buckets = calloc(count, sizeof(struct ps_batch *));
    if (!buckets)
        return false;
    free(table->buckets);
    table->buckets = buckets;
    table->bucket_count = count;
    for (struct ps_node *node = table->outstanding.last; node; node = node->prev)
        add_to_index(table, PS_CONTAINER(node, struct ps_batch, in_table));
    return true;
}

static void insert(struct ps_batch_table *table, struct ps_node *before, struct ps_batch *batch)
{
    add_to_index(table, batch);
    ps_list_insert(&table->outstanding, before, &batch->in_table);
    table->count++;
    table->incomplete++;
}

void ps_batch_table_add(struct ps_batch_table *table, struct ps_batch *batch, uint32_t id_count)
{
    batch->id = table->last_id + 1;
    table->last_id += id_count;
    insert(table, table->outstanding.last, batch);
}

void ps_batch_table_remove(struct ps_batch_table *table, struct ps_batch *batch)
{
    remove_from_index(table, batch);
    ps_list_remove(&table->outstanding, &batch->in_table);
    table->count--;
}

void ps_batch_table_cut(struct ps_batch_table *table, struct ps_batch *batch,
                        struct ps_batch *front, uint32_t count)
{
    remove_from_index(table, batch);
    front->id = batch->id;
    batch->id += count;
    add_to_index(table, batch);
    insert(table, batch->in_table.prev, front);
}

struct ps_batch *ps_batch_table_find(const struct ps_batch_table *table, uint64_t id)
{
    for (uint64_t back = 0; table->count > 0 && back < ps_min(id, PENSTOCK_MAX_GROUP_LIMIT); back++)
        for (struct ps_batch *batch = *bucket_of(table, id - back); batch;
             batch = batch->next_in_bucket)
            if (batch->id == id - back)
                return batch;
    return NULL;
}

void ps_batch_table_free(struct ps_batch_table *table)
{
    free(table->buckets);
}
