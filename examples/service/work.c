#include "work.h"

#include "counts.h"
#include "pipeline.h"

static _Thread_local struct {
    penstock_queue *queue;
    struct list waiting;   /* for space in the queue */
    struct list submitted; /* in the queue's order */
    bool is_full;
} work;

static void on_done(const penstock_result *result, const penstock_entry *const *entries,
                    size_t count, void *user)
{
    (void)user;
    for (size_t i = 0; i < count; i++) {
        const penstock_entry *entry = entries[i];
        struct request *request = list_first(&work.submitted);
        /* A request that was cancelled or late has left the list, and may have been freed. */
        if (!request || request->batch != entry->id)
            continue;
        if (result->status == 0) {
            memcpy(request->buffer, entry->data[SLOT_OUTPUT], entry->sizes[SLOT_OUTPUT]);
            request_succeed(request, (uint32_t)entry->sizes[SLOT_OUTPUT]);
        } else {
            request_fail(request, result->status, "%s", result->message);
        }
    }
}

static void on_room(penstock_queue *queue, void *user)
{
    (void)queue;
    (void)user;
    work.is_full = false;
}

bool work_open(void)
{
    penstock_queue_options options = {PENSTOCK_QUEUE_INIT,
                                      .on_done = on_done,
                                      .on_room = on_room,
                                      .loop = thread_loop,
                                      .slot_bytes = pipeline.thread_bytes,
                                      .limit = service.settings.queue_limit};
    if (penstock_queue_create(pipeline.handle, &options, &work.queue) == 0)
        return true;
    log_line("cannot make a queue: %s", penstock_last_error());
    return false;
}

bool work_is_full(void)
{
    return work.is_full;
}

static bool drop_if_late(struct request *request)
{
    if (!request_is_late(request))
        return false;
    request_fail(request, PENSTOCK_EEXPIRED, "the deadline passed behind earlier requests");
    return true;
}

static int submit(struct request *request)
{
    uint64_t items = request->length / pipeline.input_element_bytes;
    penstock_entry *entry;
    int status = penstock_queue_reserve(work.queue, items, NULL, &entry);
    if (status == PENSTOCK_EDEVICELOST)
        service.has_lost_queue = true;
    if (status != 0)
        return status;
    memcpy(entry->data[SLOT_INPUT], request->buffer, request->length);
    penstock_batch batch = {PENSTOCK_BATCH_INIT, .items = items};
    if (request->deadline != 0)
        batch.deadline_ms = request->deadline - uv_now(thread_loop);
    status = penstock_queue_submit(work.queue, &batch);
    if (status == 0)
        request->batch = entry->id;
    return status;
}

void work_submit(void)
{
    for (struct request *request; !work.is_full && (request = list_first(&work.waiting));) {
        if (drop_if_late(request))
            continue;
        int status = submit(request);
        if (status == 0)
            list_append(&work.submitted, &request->in_work, request);
        else if (status == PENSTOCK_EAGAIN)
            work.is_full = true;
        else
            request_fail(request, status, "%s", penstock_last_error());
    }
}

void work_add(struct request *request)
{
    if (service.settings.echoes) {
        request_succeed(request, request->length);
        return;
    }
    list_append(&request->connection->in_progress, &request->in_connection, request);
    list_append(&work.waiting, &request->in_work, request);
    work_submit();
}

static void drop_late_from(struct link *link)
{
    for (struct link *next; link; link = next) {
        next = link->next;
        drop_if_late(link->owner);
    }
}

/* Penstock drops a late batch that has not started, but a queue calls back in order. So a request
 * behind a slow one is answered here, or its client would hear of the deadline long after it. */
void work_drop_late(void)
{
    drop_late_from(work.waiting.first);
    if (work.submitted.first)
        drop_late_from(work.submitted.first->next);
}

void work_cancel(struct connection *connection)
{
    for (struct request *request; (request = list_first(&connection->in_progress));) {
        if (request->batch != 0)
            penstock_cancel(service.runtime, request->batch);
        request_free(request);
        count_add(COUNT_ABANDONED_REQUESTS, 1);
    }
}
