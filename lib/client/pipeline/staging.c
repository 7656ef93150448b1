#include "client/pipeline/staging.h"

#include "client/pipeline/run.h"
#include "client/pipeline/shadow.h"

enum {
    /* This takes a few microseconds, as handing a batch to a thread does. */
    MOST_INLINE_COST = 64 << 10,
    ROW_COST = 32 /* starting a row of a view costs as much as this many bytes */
};

/* What a batch copies in one direction. */
struct load {
    uint64_t bytes;
    uint64_t cost;
};

/* Where the user has the bytes of a slot. */
struct original {
    const struct ps_view *view;
    char *base;
};

static inline struct original original_of(const struct ps_batch *batch, size_t slot)
{
    if (batch->bound.buffers[slot])
        return (struct original){&ps_bound_slots(&batch->bound)[slot].view,
                                 batch->pipeline->set->memory->pool.memory.data};
    return (struct original){&batch->bound.pageable[slot].view, batch->bound.pageable[slot].memory};
}

static uint64_t bytes_to_move(const struct ps_batch *batch, size_t slot, uint64_t direction)
{
    const struct ps_wire_binding *binding = &ps_bound_slots(&batch->bound)[slot];
    bool is_from_shadow = direction == PS_D2H && binding->directions & PS_H2D;
    if (!(binding->directions & direction) || (batch->bound.buffers[slot] && !is_from_shadow))
        return 0;
    return direction == PS_H2D ? binding->view.size : batch->bound.output_bytes[slot];
}

static inline struct load load_of(const struct ps_batch *batch, uint64_t direction)
{
    struct load load = {0};
    if (batch->run) {
        load.bytes = load.cost = ps_run_bytes_to_copy_out(batch);
        return load;
    }
    for (size_t i = 0; i < batch->pipeline->slot_count; i++) {
        uint64_t bytes = bytes_to_move(batch, i, direction);
        uint64_t width = bytes > 0 ? original_of(batch, i).view->width : 0;
        load.bytes += bytes;
        load.cost += bytes + (width ? bytes / width * ROW_COST : 0);
    }
    return load;
}

/* Where the bytes of a slot are contiguous: in the pool, or in the shadow for an in-out's way back.
 */
static inline char *packed_of(const struct ps_batch *batch, size_t slot, uint64_t direction)
{
    const struct ps_wire_binding *binding = &ps_bound_slots(&batch->bound)[slot];
    if (direction == PS_D2H && binding->directions & PS_H2D)
        return ps_shadow_of(batch, slot);
    return (char *)batch->pipeline->set->memory->pool.memory.data + binding->view.offset;
}

/* `from` and `to` count bytes through all the slots, one after another. `shared` is as
 * ps_copy_pool_add_small() takes it. This needs no lock. */
static void move(const struct ps_batch *batch, uint64_t direction, uint64_t from, uint64_t to,
                 struct ps_copy_pool *shared)
{
    for (uint64_t i = 0, start = 0, next; i < batch->pipeline->slot_count; i++, start = next) {
        next = start + bytes_to_move(batch, i, direction);
        uint64_t first = ps_max(start, from);
        uint64_t end = ps_min(next, to);
        if (first >= end)
            continue;
        struct original original = original_of(batch, i);
        uint64_t at = first - start;
        ps_copy_pool_add_small(shared, (struct ps_small_copy){*original.view, original.base, at,
                                                              packed_of(batch, i, direction) + at,
                                                              (uint32_t)(end - first),
                                                              direction == PS_H2D});
    }
}

static struct ps_copy_pool *copy_pool_of(const struct ps_batch *batch)
{
    return &batch->pipeline->set->memory->copy_pool;
}

static int measure(struct ps_batch *batch, uint64_t *size, struct ps_error *error)
{
    uint64_t capacity = batch->pipeline->set->memory->pool.ranges.capacity;
    *size = 0;
    for (size_t i = 0; i < batch->pipeline->slot_count; i++) {
        if (!ps_bound_is_pageable(&batch->bound, i))
            continue;
        const struct ps_view *bound = &ps_bound_slots(&batch->bound)[i].view;
        if (bound->size > capacity - *size)
            return PS_FAIL(
                error, PENSTOCK_E2BIG,
                "slot \"%s\": %ju bytes of plain memory%s cannot be copied through a pool "
                "of %ju: raise pool_bytes",
                batch->version->plan.slots[i].name, (uintmax_t)bound->size,
                *size > 0 ? ", with those before them," : "", (uintmax_t)capacity);
        *size += ps_round_up(bound->size, PENSTOCK_BUFFER_ALIGNMENT);
        struct ps_view *view = &batch->bound.pageable[i].view;
        *view = (struct ps_view){view->offset, bound->size, bound->width, bound->pitch};
    }
    return 0;
}

int ps_staging_check_space(struct ps_batch *batch, struct ps_waiters *waiters, uint64_t *size,
                           struct ps_error *error)
{
    struct ps_pipeline_set *set = batch->pipeline->set;
    int status = measure(batch, size, error);
    if (status != 0 || *size == 0)
        return status;
    if (*size > set->memory->pool.ranges.longest)
        return ps_fail_quarantined(*size, "the pool", &set->memory->pool.ranges, error);
    if (!ps_ranges_has_space(&set->memory->pool.ranges, *size))
        ps_pool_reclaim(&set->memory->pool);
    if (!ps_waitq_admits(&set->memory->staging_queue, &waiters->staging, *size)) {
        ps_waitq_join(&set->memory->staging_queue, &waiters->staging, *size);
        /* Two threads that each headed one queue would deadlock. A pipeline just loses its
         * position. */
        if (!waiters->pipeline)
            ps_waitq_leave(&waiters->shadow);
        return PS_FAIL(error, PENSTOCK_EAGAIN,
                       "buffers and other batches, open or waiting, leave the pool no room for %ju "
                       "bytes of plain memory",
                       (uintmax_t)*size);
    }
    return 0;
}

int ps_staging_start_threads(struct ps_batch *batch, struct ps_error *error)
{
    struct ps_copy_pool *copy_pool = copy_pool_of(batch);
    return copy_pool->count == 0 && ps_max(load_of(batch, PS_H2D).cost,
                                           load_of(batch, PS_D2H).cost) > MOST_INLINE_COST
               ? ps_copy_pool_start(copy_pool, error)
               : 0;
}

bool ps_staging_take(struct ps_batch *batch, struct ps_waiter *waiter, uint64_t size)
{
    struct ps_pipeline_set *set = batch->pipeline->set;
    if (size > 0 &&
        ps_waitq_borrow(&set->memory->staging_queue, waiter, size, &batch->staged->range) != 0)
        return false;
    uint64_t offset = size > 0 ? batch->staged->range->offset : 0;
    for (size_t i = 0; i < batch->pipeline->slot_count; i++) {
        if (!ps_bound_is_pageable(&batch->bound, i))
            continue;
        struct ps_view *view = &ps_bound_slots(&batch->bound)[i].view;
        *view = (struct ps_view){.offset = offset, .size = view->size};
        offset += ps_round_up(view->size, PENSTOCK_BUFFER_ALIGNMENT);
    }
    ps_waitq_served(waiter, size);
    return true;
}

void ps_staging_release(struct ps_batch *batch)
{
    struct ps_pipeline_set *set = batch->pipeline->set;
    if (!batch->staged->range)
        return;
    ps_waitq_give_back(&set->memory->staging_queue, &batch->staged->range);
    ps_pool_notify(&set->memory->pool);
}

static struct ps_batch *batch_of(struct ps_copy_job *copy)
{
    return PS_CONTAINER(copy, struct ps_staged, copy)->batch;
}

static void copy_in_chunk(struct ps_copy_job *copy, uint64_t from, uint64_t to)
{
    move(batch_of(copy), PS_H2D, from, to, NULL);
}

static void copy_out_chunk(struct ps_copy_job *copy, uint64_t from, uint64_t to)
{
    move(batch_of(copy), PS_D2H, from, to, NULL);
}

/* A run is divided between its batches, as if they were of one size. */
static void copy_out_part_of_run(struct ps_copy_job *copy, uint64_t from, uint64_t to)
{
    const struct ps_batch *batch = batch_of(copy);
    ps_run_copy_out(batch, (uint32_t)(from * batch->count / copy->size),
                    (uint32_t)(to * batch->count / copy->size), NULL);
}

static void note_copied(struct ps_batch *batch, bool was_filled)
{
    if (was_filled)
        ps_list_remove(&batch->pipeline->filling, &batch->staged->in_filling);
    batch->is_being_copied = false;
    batch->staged->then(batch);
}

static void on_copied(struct ps_copy_job *copy)
{
    struct ps_batch *batch = batch_of(copy);
    struct ps_core *core = batch->pipeline->core;
    ps_lock(core);
    note_copied(batch, copy->move == copy_in_chunk);
    ps_unlock(core);
}

static void hand_over(struct ps_batch *batch, struct ps_copy_job copy, ps_staged_fn *then)
{
    batch->is_being_copied = true;
    batch->staged->copy = copy;
    batch->staged->then = then;
    ps_copy_pool_add(copy_pool_of(batch), &batch->staged->copy,
                     batch->pipeline->options.priority == PENSTOCK_PRIORITY_URGENT);
}

/* Makes the small copies of the batches in a list, and releases the lock meanwhile. */
static void copy_together(struct ps_pipeline_set *set, struct ps_list batches, uint64_t direction)
{
    ps_unlock(set->core);
    struct ps_copy_pool *shared = ps_copy_pool_begin_small(&set->memory->copy_pool);
    for (struct ps_node *node = batches.first; node; node = node->next) {
        const struct ps_batch *batch = PS_CONTAINER(node, struct ps_staged, in_set)->batch;
        if (batch->run)
            ps_run_copy_out(batch, 0, batch->count, shared);
        else
            move(batch, direction, 0, UINT64_MAX, shared);
    }
    ps_copy_pool_end_small(shared);
    ps_lock(set->core);
}

void ps_staging_fill(struct ps_batch *batch, ps_staged_fn *then)
{
    struct ps_staging_set *together = &batch->pipeline->set->staging_set;
    struct load load = load_of(batch, PS_H2D);
    ps_list_append(&batch->pipeline->filling, &batch->staged->in_filling);
    if (load.cost > MOST_INLINE_COST) {
        hand_over(batch, (struct ps_copy_job){load.bytes, copy_in_chunk, on_copied}, then);
        return;
    }
    batch->is_being_copied = true;
    batch->staged->then = then;
    ps_list_append(&together->batches, &batch->staged->in_set);
    together->cost += load.cost;
}

bool ps_staging_set_is_full(const struct ps_pipeline_set *set)
{
    return set->staging_set.cost >= PS_MOST_BYTES_OF_A_SET;
}

void ps_staging_copy_in(struct ps_pipeline_set *set)
{
    struct ps_list batches = set->staging_set.batches;
    if (!batches.first)
        return;
    set->staging_set = (struct ps_staging_set){0};
    copy_together(set, batches, PS_H2D);
    ps_devices_cork(set->devices);
    for (struct ps_node *node; (node = ps_list_pop(&batches));)
        note_copied(PS_CONTAINER(node, struct ps_staged, in_set)->batch, true);
    ps_devices_uncork(set->devices);
}

/* The threads were started when a single batch was submitted, but a run's size was not known then.
 * Its small batches are left to the callback thread, which needs their cache lines anyway. */
static void end_run(struct ps_batch *batch, struct load load, ps_staged_fn *then)
{
    struct ps_error unused;
    bool is_small = load.bytes / batch->count < PS_LEAST_BYTES_TO_SHARE;
    if (is_small && !batch->shadow.range)
        batch->copies_out_in_parts = true;
    else if (is_small || load.cost <= MOST_INLINE_COST ||
             ps_copy_pool_start(copy_pool_of(batch), &unused) != 0)
        batch->copies_out_inline = true;
    else
        hand_over(batch, (struct ps_copy_job){load.bytes, copy_out_part_of_run, on_copied}, then);
}

void ps_staging_end(struct ps_batch *batch, ps_staged_fn *then)
{
    if (batch->is_being_copied)
        ps_copy_pool_cut_short(copy_pool_of(batch), &batch->staged->copy);
    if (batch->status != 0)
        return;
    struct load load = load_of(batch, PS_D2H);
    if (batch->run)
        end_run(batch, load, then);
    else if (load.cost <= MOST_INLINE_COST)
        batch->copies_out_inline = true;
    else
        hand_over(batch, (struct ps_copy_job){load.bytes, copy_out_chunk, on_copied}, then);
}

/* Only the thread that calls a feed back takes its ended batches away. */
void ps_staging_copy_out(struct ps_batch *first)
{
    struct ps_pipeline_set *set = first->pipeline->set;
    struct ps_list batches = {0};
    uint64_t cost = 0;
    uint32_t count = 0;
    for (struct ps_node *node = &first->in_feed;
         node && count < PS_MAX_SMALL_COPIES && cost < PS_MOST_BYTES_OF_A_SET;
         node = node->next, count++) {
        struct ps_batch *batch = PS_CONTAINER(node, struct ps_batch, in_feed);
        if (!batch->copies_out_inline)
            break;
        batch->copies_out_inline = false;
        __builtin_prefetch(batch->shadow.range);
        cost += load_of(batch, PS_D2H).cost;
        ps_list_append(&batches, &batch->staged->in_set);
    }
    copy_together(set, batches, PS_D2H);
}
