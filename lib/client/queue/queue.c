#include "client/queue/queue.h"

#include "base/abi.h"
#include "base/cancel.h"
#include "client/pipeline/submit.h"

#include <stdlib.h>

enum { DEFAULT_LIMIT = 4096, DEFAULT_SLOT_BYTES = 8 << 20, SLABS_IN_THE_POOL = 16 };

static const struct ps_struct_kind options_kind =
    PS_STRUCT_KIND(penstock_queue_options, PENSTOCK_QUEUE_INIT, flags);

static struct ps_core *core_of(const penstock_queue *queue)
{
    return queue->feed.pipeline->core;
}

static void call_on_room(penstock_queue *queue)
{
    bool is_owed = queue->wants_room && !queue->is_closing && !core_of(queue)->closing;
    queue->wants_room = false;
    if (is_owed && queue->options.on_room)
        queue->options.on_room(queue, queue->options.user);
}

static void call_back(struct ps_feed *feed, const penstock_result *result, uint64_t position,
                      uint32_t count)
{
    penstock_queue *queue = PS_CONTAINER(feed, penstock_queue, feed);
    queue->is_calling_back = true;
    queue->options.on_done(result, ps_entries_complete(&queue->entries, result, position, count),
                           count, queue->options.user);
    ps_counter_add(&feed->completed, count);
    if (ps_entries_release(&queue->entries, position, count))
        call_on_room(queue);
    queue->is_calling_back = false;
}

/* There is space for a shadow. What the callback leaves unused is not kept for the queue. */
static void run_room_task(struct ps_task *task)
{
    penstock_queue *queue = PS_CONTAINER(task, penstock_queue, room_task);
    struct ps_waiter *waiter = &queue->waiters.shadow;
    waiter->armed = false;
    ps_unlock(core_of(queue));
    queue->is_calling_back = true;
    call_on_room(queue);
    queue->is_calling_back = false;
    ps_lock(core_of(queue));
    if (!waiter->armed)
        ps_waitq_leave(waiter);
}

static int take_options(const penstock_queue_options *given, penstock_queue_options *options,
                        struct ps_error *error)
{
    int status = ps_take_struct(&options_kind, options, given, error);
    if (status == 0)
        status = ps_check_flags(options->flags, 0, "a queue", error);
    if (status != 0)
        return status;
    if (!options->on_done)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the queue has no on_done callback");
    if (options->limit > PENSTOCK_MAX_QUEUE_LIMIT)
        return PS_FAIL(error, PENSTOCK_E2BIG, "a queue's limit is at most %u",
                       PENSTOCK_MAX_QUEUE_LIMIT);
    ps_default(&options->limit, DEFAULT_LIMIT);
    return 0;
}

static int check_pipeline(const penstock_pipeline *pipeline, struct ps_error *error)
{
    if (pipeline->released)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the pipeline has been released");
    return ps_check_working(pipeline->set->devices);
}

static int open_slab(penstock_queue *queue, struct ps_error *error)
{
    struct ps_entries *entries = &queue->entries;
    uint64_t pool_bytes = queue->set->pipelines->memory->pool.ranges.capacity;
    uint64_t count = ps_max(entries->ring_count, 1);
    uint64_t share = pool_bytes / SLABS_IN_THE_POOL / count / PENSTOCK_BUFFER_ALIGNMENT *
                     PENSTOCK_BUFFER_ALIGNMENT;
    uint64_t bytes = queue->options.slot_bytes ? queue->options.slot_bytes
                                               : ps_max(ps_min(share, DEFAULT_SLOT_BYTES), 1);
    if (bytes > pool_bytes / count)
        return PS_FAIL(error, PENSTOCK_E2BIG,
                       "a slab with %ju bytes for each of %ju slots cannot fit in a pool of %ju: "
                       "lower slot_bytes, or raise pool_bytes",
                       (uintmax_t)bytes, (uintmax_t)count, (uintmax_t)pool_bytes);
    entries->ring_bytes = ps_round_up(bytes, PENSTOCK_BUFFER_ALIGNMENT);
    if (penstock_buffer_acquire(core_of(queue)->runtime, entries->ring_count * entries->ring_bytes,
                                &queue->feed.slab) != 0)
        return ps_error_wrap(error, "the queue's slab");
    int status = ps_entries_open(entries, queue->feed.slab, queue->options.limit, error);
    queue->feed.reserved = entries->bindings;
    return status;
}

static int open_queue(penstock_queue *queue, struct ps_error *error)
{
    penstock_pipeline *pipeline = queue->feed.pipeline;
    struct ps_core *core = pipeline->core;
    ps_waiters_init(&queue->waiters, pipeline->options.priority, NULL, NULL);
    queue->waiters.tasks = &queue->tasks;
    queue->waiters.task = &queue->room_task;
    ps_lock(core);
    int status = check_pipeline(pipeline, error);
    if (status == 0)
        status = ps_entries_init(&queue->entries, pipeline->version, error);
    ps_unlock(core);
    if (status == 0)
        status = ps_make_eventfd(&queue->tasks.fd, error);
    if (status == 0)
        status = open_slab(queue, error);
    if (status != 0)
        return status;
    ps_lock(core);
    status = check_pipeline(pipeline, error);
    if (status == 0 && queue->options.loop)
        status = ps_queue_attach(queue, error);
    if (status == 0) {
        ps_pipeline_ref(pipeline);
        ps_list_append(&queue->set->all, &queue->node);
        ps_feed_note_uncounted(&queue->feed);
    }
    return ps_leave(core, status);
}

static void free_queue(penstock_queue *queue)
{
    ps_close(&queue->tasks.fd);
    ps_entries_free(&queue->entries);
    free(queue);
}

int penstock_queue_create(penstock_pipeline *pipeline, const penstock_queue_options *options,
                          penstock_queue **queue)
{
    PS_DEFER_CANCEL();
    struct ps_error *error = ps_thread_error();
    if (!queue)
        return PS_FAIL_NULL("queue");
    *queue = NULL;
    if (!pipeline)
        return PS_FAIL_NULL("pipeline");
    penstock_queue_options taken;
    int status = ps_check_owner(pipeline->core);
    if (status != 0 || (status = take_options(options, &taken, error)) != 0)
        return status;
    penstock_queue *made = aligned_alloc(alignof(penstock_queue), sizeof *made);
    if (!made)
        return ps_fail_no_memory(error);
    /* Without a loop, the thread needs waking only while it sleeps in penstock_queue_dispatch(). */
    *made = (penstock_queue){.feed = {pipeline, PS_QUEUE_THREADS, taken.limit, &made->waiters,
                                      .call_back = call_back, .tasks = &made->tasks},
                             .set = ps_queues_of(pipeline->core->runtime),
                             .options = taken,
                             .thread = pthread_self(),
                             .spin = {pipeline->set->devices, &made->tasks, PS_QUEUE_THREADS},
                             .tasks = {.fd = -1, .awake = !taken.loop},
                             .room_task.run = run_room_task};
    status = open_queue(made, error);
    if (status == 0) {
        *queue = made;
        return 0;
    }
    penstock_buffer_release(made->feed.slab);
    free_queue(made);
    return status;
}

static inline int check_open(const penstock_queue *queue)
{
    int status = ps_check_owner(core_of(queue));
    if (status != 0 || (status = ps_check_open(core_of(queue))) != 0)
        return status;
    if (queue->is_closing)
        return PS_FAIL(ps_thread_error(), PENSTOCK_ECLOSED, "the queue is closing");
    if (queue->has_lost_loop)
        return PS_FAIL(ps_thread_error(), PENSTOCK_ECLOSED, "the queue's loop has been closed");
    if (queue->feed.is_quarantined)
        return PS_FAIL(ps_thread_error(), PENSTOCK_EDEVICELOST,
                       "a worker that would not exit can still write to the queue's slab: close "
                       "the queue, and create another");
    return 0;
}

int penstock_queue_reserve(penstock_queue *queue, uint64_t items, const uint64_t *sizes,
                           penstock_entry **entry)
{
    if (!entry)
        return PS_FAIL_NULL("entry");
    *entry = NULL;
    int status = queue ? check_open(queue) : PS_FAIL_NULL("queue");
    if (status != 0)
        return status;
    status = ps_entries_reserve(&queue->entries, items, sizes, ps_thread_error());
    *entry = queue->entries.reserved;
    if (status == PENSTOCK_EAGAIN) {
        queue->wants_room = true;
        queue->feed.refused++;
    }
    return status;
}

int penstock_queue_submit(penstock_queue *queue, const penstock_batch *batch)
{
    int status = queue ? check_open(queue) : PS_FAIL_NULL("queue");
    if (status != 0)
        return status;
    struct ps_error *error = ps_thread_error();
    struct ps_entries *entries = &queue->entries;
    if (!entries->reserved)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "no batch is reserved: call penstock_queue_reserve() first");
    penstock_batch copy;
    const penstock_batch *given = ps_borrow_batch(batch, &copy, error);
    if (!given)
        return error->code;
    if (given->on_done)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "a queue's batches share its on_done, so leave that of the batch NULL");
    ps_entries_bind(entries);
    status = ps_submit_entry(&queue->feed, given, &entries->reserved->id);
    if (status == 0)
        ps_entries_commit(entries, given);
    queue->wants_room |= status == PENSTOCK_EAGAIN;
    return status;
}

void ps_queue_stop_waiting_for_shadow(penstock_queue *queue)
{
    queue->waiters.shadow.armed = false;
    ps_waitq_leave(&queue->waiters.shadow);
}

void ps_queue_destroy(penstock_queue *queue)
{
    penstock_closed_fn *on_closed = queue->on_closed;
    void *user = queue->closed_user;
    struct ps_core *core = core_of(queue);
    penstock_buffer_release(queue->feed.slab);
    ps_lock(core);
    ps_feed_close(&queue->feed);
    ps_pipeline_unref(queue->feed.pipeline);
    ps_list_remove(&queue->set->all, &queue->node);
    if (core->closing)
        ps_wake_supervisor(core);
    ps_unlock(core);
    free_queue(queue);
    if (on_closed)
        on_closed(user);
}

int penstock_queue_close(penstock_queue *queue, penstock_closed_fn *on_closed, void *user)
{
    PS_DEFER_CANCEL();
    if (!queue)
        return 0;
    struct ps_core *core = core_of(queue);
    int status = ps_enter(core);
    if (status != 0)
        return status;
    if (queue->is_closing)
        return ps_leave(core, PS_FAIL(ps_thread_error(), PENSTOCK_ECLOSED, "the queue is closing"));
    if (queue->feed.tasks != &queue->tasks)
        return ps_leave(core, ps_check_open(core));
    bool blocks = !queue->options.loop || (!queue->attachment && queue->is_calling_back);
    if (blocks && (status = ps_queue_check_may_block()) != 0)
        return ps_leave(core, status);
    queue->is_closing = true;
    queue->on_closed = on_closed;
    queue->closed_user = user;
    ps_queue_stop_waiting_for_shadow(queue);
    if (queue->attachment) {
        ps_tasks_wake(&queue->tasks);
        return ps_leave(core, 0);
    }
    ps_queue_await_drain(queue);
    ps_unlock(core);
    ps_queue_destroy(queue);
    return 0;
}

static penstock_queue *queue_at(struct ps_node *node)
{
    return PS_CONTAINER(node, penstock_queue, node);
}

void ps_queues_free(struct ps_queue_set *set)
{
    for (struct ps_node *node; (node = ps_list_pop(&set->all));) {
        penstock_closed_fn *on_closed = queue_at(node)->on_closed;
        void *user = queue_at(node)->closed_user;
        free_queue(queue_at(node));
        if (on_closed)
            on_closed(user);
    }
}

void ps_queue_hand_over(penstock_queue *queue)
{
    struct ps_core *core = core_of(queue);
    ps_queue_stop_waiting_for_shadow(queue);
    queue->attachment = NULL;
    queue->feed.tasks = queue->waiters.tasks = &core->tasks;
    for (struct ps_task *task; (task = ps_tasks_take(&queue->tasks));)
        ps_tasks_post(&core->tasks, task);
    ps_wake_supervisor(core);
}

void ps_queues_adopt(struct ps_queue_set *set, const struct uv_loop_s *loop)
{
    for (struct ps_node *node = set->all.first; node; node = node->next) {
        penstock_queue *queue = queue_at(node);
        /* A thread that is blocked in penstock_queue_close() finishes its queue by itself. */
        if (queue->options.loop ? queue->options.loop != loop : queue->is_closing)
            continue;
        if (queue->attachment)
            ps_attachment_disown(queue->attachment);
        ps_queue_hand_over(queue);
    }
}

bool ps_queues_hold_runtime(const struct ps_queue_set *set)
{
    for (struct ps_node *node = set->all.first; node; node = node->next)
        if (queue_at(node)->attachment ||
            (queue_at(node)->is_closing && !queue_at(node)->options.loop))
            return true;
    return false;
}

void ps_queues_watch(struct ps_queue_set *set)
{
    struct ps_core *core = set->pipelines->core;
    bool has_sleeper = false;
    for (struct ps_node *node = set->all.first; node; node = node->next) {
        penstock_queue *queue = queue_at(node);
        if (core->closing && queue->attachment && !queue->has_seen_close)
            ps_tasks_wake(&queue->tasks);
        has_sleeper |= queue->feed.outstanding.first &&
                       (!queue->tasks.awake || queue->feed.tasks != &queue->tasks);
    }
    if (!has_sleeper)
        return;
    ps_devices_collect(set->pipelines->devices);
    if (!ps_devices_arm(set->pipelines->devices, PS_QUEUE_THREADS))
        ps_wake_supervisor(core);
}
