#include "work.h"

#include "counts.h"
#include "pipeline.h"
#include "writer.h"

static _Thread_local struct {
    penstock_queue *queue;
    penstock_entry *reserved;
    struct list waiting; /* for space in the queue */
    bool is_full;
} work;

static void on_done(const penstock_result *result, const penstock_entry *const *entries,
                    size_t count, void *user)
{
    (void)user;
    for (size_t i = 0; i < count; i++) {
        const penstock_entry *entry = entries[i];
        struct request *request = entry->user;
        if (!request)
            continue;
        if (result->status == 0) {
            request_succeed(request, (uint32_t)entry->sizes[SLOT_OUTPUT]);
            writer_take_output(request, entry->data[SLOT_OUTPUT]);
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

static uint64_t items_of(const struct request *request)
{
    return request->length / pipeline.input_element_bytes;
}

static int reserve(struct request *request)
{
    request_end_loan();
    int status = penstock_queue_reserve(work.queue, items_of(request), NULL, &work.reserved);
    if (status == PENSTOCK_EDEVICELOST)
        service.has_lost_queue = true;
    work.is_full = status == PENSTOCK_EAGAIN;
    if (status == 0)
        request_begin_loan(request, work.reserved->data[SLOT_INPUT]);
    return status;
}

/* After a refusal the body goes to the request's buffer, and its submit tries again. */
void work_reserve(struct request *request)
{
    if (!service.settings.echoes)
        reserve(request);
}

static int submit(struct request *request)
{
    int status = request->body == request->buffer ? reserve(request) : 0;
    if (status != 0)
        return status;
    penstock_batch batch = {PENSTOCK_BATCH_INIT, .items = items_of(request), .user = request};
    if (request->deadline != 0)
        batch.deadline_ms = request->deadline - uv_now(thread_loop);
    status = penstock_queue_submit(work.queue, &batch);
    if (status == 0) {
        request->entry = work.reserved;
        request->received = 0;
    }
    request_end_loan();
    return status;
}

void work_submit(void)
{
    for (struct request *request; !work.is_full && (request = list_first(&work.waiting));) {
        if (drop_if_late(request))
            continue;
        int status = submit(request);
        if (status == 0)
            list_remove(&request->in_work);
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

/* Penstock drops the late requests that have been submitted. */
void work_drop_late(void)
{
    for (struct link *link = work.waiting.first, *next; link; link = next) {
        next = link->next;
        drop_if_late(link->owner);
    }
}

void work_cancel(struct connection *connection)
{
    for (struct request *request; (request = list_first(&connection->in_progress));) {
        /* The batch is still called back, and must not find the request then. */
        if (request->entry) {
            request->entry->user = NULL;
            penstock_cancel(service.runtime, request->entry->id);
        }
        request_free(request);
        count_add(COUNT_ABANDONED_REQUESTS, 1);
    }
}
