/*
 * The client's side of the runs of wire/run.h. One ps_batch stands for a whole run, so the lock is
 * taken once for all its batches. When some of them meet another fate than the rest, as by a fault
 * or a cancel, ps_batch_cut() divides it. Blame and replay therefore only see single batches.
 *
 * The caller of each function holds the lock.
 */
#ifndef PS_CLIENT_PIPELINE_RUN_H
#define PS_CLIENT_PIPELINE_RUN_H

#include "client/pipeline/batch.h"

struct ps_run {
    uint32_t references; /* one for each ps_batch that stands for a part of it */
    uint32_t capacity;
    uint32_t pageable;      /* as in ps_run_key */
    struct ps_range *range; /* of its entries */
    struct ps_place places[];
};

/* Returns NULL if there is no memory for its entries at the moment. */
struct ps_run *ps_run_new(struct ps_memory *memory, uint32_t capacity, uint32_t stride);

/* Makes the batch one that is in no run, as every spare has to be. */
void ps_batch_leave_run(struct ps_batch *batch);

/* Returns the places of the batches that `batch` stands for. This needs no lock. */
static inline struct ps_place *ps_batch_places(struct ps_batch *batch)
{
    return batch->run ? batch->run->places + batch->first : &batch->own;
}

/* Returns the entry of one of those batches. */
struct ps_run_entry *ps_batch_entry(const struct ps_batch *batch, uint32_t index);

/* Makes the record describe one of them. */
void ps_batch_load(struct ps_batch *batch, uint32_t index);

/* Returns the size of the shadows of the first `count` of them. */
uint64_t ps_run_shadow_bytes(const struct ps_batch *batch, uint32_t count);

/* Returns how many bytes they copy out after a success: their in-outs, and pageable outputs. */
uint64_t ps_run_bytes_to_copy_out(const struct ps_batch *batch);

/* Does that for those from `first` up to `end`. `shared` is as ps_copy_pool_add_small() takes it.
 * This needs no lock. */
void ps_run_copy_out(const struct ps_batch *batch, uint32_t first, uint32_t end,
                     struct ps_copy_pool *shared);

/* This is the part of ps_batch_cut() that divides the entries and the records. */
void ps_run_cut(struct ps_batch *batch, struct ps_batch *front, uint32_t count);

#endif
