#include "writer.h"

#include "request.h"

/* The time limit covers a whole write, so a write is kept small enough for a slow client. */
enum { MAX_REPLIES_PER_WRITE = 256, WRITE_THRESHOLD_BYTES = 1 << 20 };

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
        unsigned sent = connection->has_probed ? 1 : 0;
        connection->has_probed = false;
        buffers[count++] = uv_buf_init(request->reply_header + sent, FRAME_HEADER_BYTES - sent);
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
