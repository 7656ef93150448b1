/* The outstanding batches of a runtime, in order and by id. The caller holds the lock. */
#ifndef PS_CLIENT_PIPELINE_BATCH_TABLE_H
#define PS_CLIENT_PIPELINE_BATCH_TABLE_H

#include "base/list.h"
#include "client/pipeline/batch.h"

/* A batch is outstanding from its acceptance until its callback has returned. */
struct ps_batch_table {
    struct ps_list outstanding; /* in the order of their ids */
    struct ps_batch **buckets;
    uint64_t bucket_count; /* a power of two */
    uint64_t count;
    uint64_t incomplete; /* those that are not yet ready for their callback */
    uint64_t incomplete_of_queues;
    uint64_t last_id;
};

bool ps_batch_table_grow(struct ps_batch_table *table);

/* Makes space for one more batch. Returns false if memory runs out. */
static inline bool ps_batch_table_reserve(struct ps_batch_table *table)
{
    return table->count < table->bucket_count || ps_batch_table_grow(table);
}

/* Gives the batch the first of `id_count` new ids. */
void ps_batch_table_add(struct ps_batch_table *table, struct ps_batch *batch, uint32_t id_count);
void ps_batch_table_remove(struct ps_batch_table *table, struct ps_batch *batch);

/* Frees the ids that a sealed run has not used, unless later ones have been given out. */
static inline void ps_batch_table_trim(struct ps_batch_table *table, const struct ps_batch *batch,
                                       uint32_t id_count)
{
    if (table->last_id == batch->id + id_count - 1)
        table->last_id = batch->id + batch->count - 1;
}

/* Adds `front`, which takes over the first `count` ids of `batch`. */
void ps_batch_table_cut(struct ps_batch_table *table, struct ps_batch *batch,
                        struct ps_batch *front, uint32_t count);

/* Returns the nearest ps_batch that starts at or before this id, or NULL. It has the id only if its
 * `count` reaches that far. */
struct ps_batch *ps_batch_table_find(const struct ps_batch_table *table, uint64_t id);

void ps_batch_table_free(struct ps_batch_table *table);

#endif
