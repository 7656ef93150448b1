#include "request.h"

#include "counts.h"
#include "pipeline.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static _Thread_local uint64_t thread_buffer_bytes;
static _Thread_local struct request *borrower;

struct request *request_new(struct connection *connection, struct frame frame)
{
    struct request *request = malloc(sizeof *request);
    if (!request) {
        log_line("there is no memory for a request, so its connection is closed");
        connection_mark_broken(connection);
        return NULL;
    }
    *request = (struct request){.connection = connection, .id = frame.id, .length = frame.length};
    if (frame.deadline_ms != 0)
        request->deadline = uv_now(thread_loop) + frame.deadline_ms;
    connection->outstanding_requests++;
    return request;
}

/* A thread's buffers may hold as much as its queue does. */
int request_take_buffer(struct request *request, uint64_t size)
{
    if (thread_buffer_bytes + size > pipeline.thread_bytes)
        return PENSTOCK_EAGAIN;
    if (!(request->buffer = malloc(size > 0 ? size : 1)))
        return PENSTOCK_ENOMEM;
    request->body = request->buffer;
    request->buffer_bytes = size;
    request->connection->buffer_bytes += size;
    thread_buffer_bytes += size;
    count_add(COUNT_BUFFER_BYTES, (int64_t)size);
    return 0;
}

static void move_body(struct request *request, char *memory)
{
    request->body = memcpy(memory, request->body, request->received);
}

void request_begin_loan(struct request *request, char *memory)
{
    move_body(request, memory);
    borrower = request;
}

void request_end_loan(void)
{
    if (borrower)
        move_body(borrower, borrower->buffer);
    borrower = NULL;
}

static void release_buffer(struct request *request)
{
    if (borrower == request)
        borrower = NULL;
    uint64_t size = request->buffer_bytes;
    free(request->buffer);
    request->buffer = NULL;
    request->buffer_bytes = 0;
    request->connection->buffer_bytes -= size;
    thread_buffer_bytes -= size;
    count_add(COUNT_BUFFER_BYTES, -(int64_t)size);
}

void request_free(struct request *request)
{
    release_buffer(request);
    list_remove(&request->in_connection);
    list_remove(&request->in_work);
    request->connection->outstanding_requests--;
    connection_mark_due(request->connection);
    free(request->cause);
    free(request);
}

bool request_is_late(const struct request *request)
{
    return request->deadline != 0 && uv_now(thread_loop) >= request->deadline;
}

static void answer(struct request *request, int status, char *body, uint32_t length)
{
    struct connection *connection = request->connection;
    if (request->id != FRAME_NOTICE_ID && !connection->is_broken)
        count_add(status == 0 ? COUNT_SUCCEEDED_REQUESTS : COUNT_FAILED_REQUESTS, 1);
    frame_encode((struct frame){.id = request->id, .length = length, .status = status},
                 request->reply_header);
    request->reply_body = uv_buf_init(body, length);
    list_remove(&request->in_work);
    list_append(&connection->unsent, &request->in_connection, request);
    connection_mark_due(connection);
}

void request_succeed(struct request *request, uint32_t length)
{
    answer(request, 0, request->buffer, length);
}

void request_fail(struct request *request, int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&request->cause, format, arguments);
    va_end(arguments);
    if (length < 0) {
        request->cause = NULL;
        length = 0;
    }
    release_buffer(request);
    answer(request, status, request->cause, (uint32_t)length);
}
