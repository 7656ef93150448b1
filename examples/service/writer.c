#include "writer.h"

/* The time limit covers a whole write, so a write is kept small enough for a slow client. */
enum { MAX_REPLIES_PER_WRITE = 256, WRITE_THRESHOLD_BYTES = 1 << 20 };

/* Shorter replies gain more from sharing a write than from saving a copy. */
enum { LEAST_DIRECT_BYTES = 16 << 10 };

static void end_write(struct connection *connection, int status)
{
    for (struct request *request; (request = list_pop(&connection->being_written));)
        request_free(request);
    if (status != 0)
        connection_mark_broken(connection);
    if (connection->stage == READING_HEADER && connection->received == 0)
        connection->stage_start = uv_now(thread_loop);
}

static void on_written(uv_write_t *write, int status)
{
    end_write(write->handle->data, status);
}

static uv_buf_t unsent_header(struct request *request)
{
    if (request->connection->has_probed)
        request->header_sent = 1;
    request->connection->has_probed = false;
    return uv_buf_init(request->reply_header + request->header_sent,
                       FRAME_HEADER_BYTES - request->header_sent);
}

void writer_flush(struct connection *connection)
{
    if (connection->being_written.first || !connection->unsent.first)
        return;
    uv_buf_t buffers[2 * MAX_REPLIES_PER_WRITE];
    unsigned count = 0;
    size_t bytes = 0;
    while (connection->unsent.first && count < 2 * MAX_REPLIES_PER_WRITE &&
           bytes < WRITE_THRESHOLD_BYTES) {
        struct request *request = list_first(&connection->unsent);
        list_append(&connection->being_written, &request->in_connection, request);
        buffers[count++] = unsent_header(request);
        if (request->reply_body.len > 0)
            buffers[count++] = request->reply_body;
        bytes += request->reply_body.len;
    }
    connection->write_start = uv_now(thread_loop);
    int status = uv_write(&connection->write, (uv_stream_t *)&connection->socket, buffers, count,
                          on_written);
    if (status != 0)
        end_write(connection, status);
}

void writer_take_output(struct request *request, char *output)
{
    struct connection *connection = request->connection;
    uv_buf_t *body = &request->reply_body;
    if (body->len < LEAST_DIRECT_BYTES || connection->is_broken ||
        connection->being_written.first || list_first(&connection->unsent) != request) {
        memcpy(body->base, output, body->len);
        return;
    }
    uv_buf_t buffers[] = {unsent_header(request), {.base = output, .len = body->len}};
    /* The ordinary write reports any error. */
    int status = uv_try_write((uv_stream_t *)&connection->socket, buffers, 2);
    size_t sent = status > 0 ? (size_t)status : 0;
    size_t of_header = sent < buffers[0].len ? sent : buffers[0].len;
    request->header_sent += (unsigned)of_header;
    body->len -= sent - of_header;
    memcpy(body->base, output + sent - of_header, body->len);
    if (body->len > 0) {
        writer_flush(connection);
    } else {
        list_append(&connection->being_written, &request->in_connection, request);
        end_write(connection, 0);
    }
}

void writer_probe(struct connection *connection)
{
    if (connection->has_probed || connection->outstanding_requests == 0 ||
        connection->being_written.first)
        return;
    char byte = FRAME_MAGIC[0];
    uv_buf_t buffer = uv_buf_init(&byte, 1);
    int sent = uv_try_write((uv_stream_t *)&connection->socket, &buffer, 1);
    connection->has_probed = sent == 1;
    if (sent < 0 && sent != UV_EAGAIN)
        connection_mark_broken(connection);
}
