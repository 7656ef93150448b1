#include "reader.h"

#include "counts.h"
#include "pipeline.h"
#include "work.h"

#include <inttypes.h>

/* These limit what one connection may hold, so that a flooding client leaves space for others. */
enum { MAX_OUTSTANDING_REQUESTS = 256, SHARES_OF_THREAD = 8 };

/* Connections get space in FIFO order, or short requests would starve a long one. */
static _Thread_local struct list waiters;

static void enter(struct connection *connection, enum stage stage)
{
    connection->stage = stage;
    connection->stage_start = uv_now(thread_loop);
    connection->received = 0;
}

static struct request *take_incoming(struct connection *connection)
{
    struct request *request = connection->incoming;
    connection->incoming = NULL;
    list_remove(&connection->in_waiters);
    return request;
}

static void drop_incoming(struct connection *connection)
{
    if (connection->incoming)
        request_free(take_incoming(connection));
}

static void stop_taking_requests(struct connection *connection, int status, const char *cause)
{
    drop_incoming(connection);
    enter(connection, DISCARDING);
    connection->notice = cause;
    connection->notice_status = status;
    connection_mark_due(connection);
}

/* Returns the request, for the caller to fail. The connection continues with the next request. */
static struct request *skip_incoming(struct connection *connection)
{
    enter(connection, SKIPPING_BODY);
    connection->bytes_to_skip = connection->incoming->length;
    return take_incoming(connection);
}

/* Takes input until `received` reaches `total`, and returns whether it has. The bytes go to their
 * place in `destination`, unless that is NULL. */
static bool take_input(struct connection *connection, char *destination, size_t total)
{
    size_t available = connection->input_end - connection->input_start;
    size_t missing = total - connection->received;
    size_t count = available < missing ? available : missing;
    if (destination)
        memcpy(destination + connection->received, connection->input + connection->input_start,
               count);
    connection->input_start += count;
    connection->received += count;
    return count == missing;
}

static void parse_header(struct connection *connection)
{
    take_input(connection, connection->header, FRAME_HEADER_BYTES);
    size_t known = connection->received;
    if (service.is_draining) {
        stop_taking_requests(connection, PENSTOCK_ECLOSED, "the service is stopping");
    } else if (memcmp(connection->header, FRAME_MAGIC,
                      known < FRAME_MAGIC_BYTES ? known : FRAME_MAGIC_BYTES) != 0) {
        stop_taking_requests(connection, PENSTOCK_EINVAL, "a frame has to start with " FRAME_MAGIC);
    } else if (known == FRAME_HEADER_BYTES) {
        struct frame frame = frame_decode(connection->header);
        if (frame.id == FRAME_NOTICE_ID)
            stop_taking_requests(connection, PENSTOCK_EINVAL,
                                 "the id 0xffffffff is kept for notices");
        else if ((connection->incoming = request_new(connection, frame)))
            enter(connection, AWAITING_SPACE);
    }
}

static bool refuse_if_unservable(struct connection *connection)
{
    uint32_t length = connection->incoming->length;
    if (length > service.settings.max_request_bytes)
        request_fail(skip_incoming(connection), PENSTOCK_E2BIG,
                     "the request has %u bytes, but the limit is %u", length,
                     service.settings.max_request_bytes);
    else if (length % pipeline.input_element_bytes != 0)
        request_fail(skip_incoming(connection), PENSTOCK_EINVAL,
                     "the request has %u bytes, but the kernel takes elements of %" PRIu64, length,
                     pipeline.input_element_bytes);
    else if (request_is_late(connection->incoming))
        request_fail(skip_incoming(connection), PENSTOCK_EEXPIRED,
                     "the deadline passed while it waited for space");
    else if (service.has_failed)
        request_fail(skip_incoming(connection), PENSTOCK_EDEVICELOST, "every device is lost");
    return !connection->incoming;
}

/* One buffer serves the input and the output, so no request holds space while it waits for more.
 * Refusals count as outstanding too, or a client that never reads could exhaust memory. */
static void acquire_space(struct connection *connection)
{
    bool has_too_many = connection->outstanding_requests > MAX_OUTSTANDING_REQUESTS;
    if ((has_too_many && !request_is_late(connection->incoming)) ||
        refuse_if_unservable(connection))
        return;
    uint64_t size = pipeline_buffer_bytes(connection->incoming->length);
    if (connection->buffer_bytes > 0 &&
        connection->buffer_bytes + size > pipeline.thread_bytes / SHARES_OF_THREAD)
        return;

    list_append(&waiters, &connection->in_waiters, connection);
    if (list_first(&waiters) != connection || work_is_full())
        return;
    int status = request_take_buffer(connection->incoming, size);
    if (status == 0) {
        list_remove(&connection->in_waiters);
        enter(connection, READING_BODY);
        work_reserve(connection->incoming);
    } else if (status != PENSTOCK_EAGAIN) {
        request_fail(skip_incoming(connection), status, "there is no memory for the request");
    }
}

static void read_body(struct connection *connection)
{
    struct request *request = connection->incoming;
    bool is_whole = take_input(connection, request->body, request->length);
    request->received = connection->received;
    if (is_whole) {
        enter(connection, READING_HEADER);
        work_add(take_incoming(connection));
    }
}

static void take_step(struct connection *connection)
{
    if (connection->stage == READING_HEADER) {
        parse_header(connection);
    } else if (connection->stage == AWAITING_SPACE) {
        acquire_space(connection);
    } else if (connection->stage == READING_BODY) {
        read_body(connection);
    } else if (connection->stage == SKIPPING_BODY &&
               take_input(connection, NULL, connection->bytes_to_skip)) {
        enter(connection, READING_HEADER);
    }
}

/* A socket is read only when its earlier input has been parsed, or is to be discarded. The rest of
 * a long body goes straight to its place, which saves a copy. */
static void on_alloc(uv_handle_t *socket, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct connection *connection = socket->data;
    struct request *request = connection->incoming;
    size_t missing = connection->stage == READING_BODY ? request->length - connection->received : 0;
    if (missing >= sizeof connection->input)
        *buffer = (uv_buf_t){.base = request->body + connection->received, .len = missing};
    else
        *buffer = (uv_buf_t){.base = connection->input, .len = sizeof connection->input};
}

/* The client may have shut down only its sending side, and still be waiting for replies. */
static void end_input(struct connection *connection)
{
    if (connection->stage == READING_BODY ||
        (connection->stage == READING_HEADER && connection->received > 0))
        stop_taking_requests(connection, PENSTOCK_EINVAL,
                             "the input ended in the middle of a frame");
    enter(connection, INPUT_ENDED);
    connection_mark_due(connection);
}

static void on_read(uv_stream_t *socket, ssize_t count, const uv_buf_t *buffer)
{
    struct connection *connection = socket->data;
    if (count == UV_EOF) {
        end_input(connection);
    } else if (count < 0) {
        connection_mark_broken(connection);
    } else if (buffer->base != connection->input) {
        connection->received += (size_t)count;
    } else if (count > 0) {
        if (connection->stage == READING_HEADER && connection->received == 0)
            connection->stage_start = uv_now(thread_loop);
        connection->input_start = 0;
        connection->input_end = (size_t)count;
    }
    reader_advance(connection);
}

static void set_paused(struct connection *connection, bool is_paused)
{
    if (is_paused == connection->is_paused)
        return;
    connection->is_paused = is_paused;
    count_add(COUNT_PAUSED_CONNECTIONS, is_paused ? 1 : -1);
    count_add(COUNT_PAUSES, is_paused);
}

static void set_reading(struct connection *connection, bool reads)
{
    uv_stream_t *socket = (uv_stream_t *)&connection->socket;
    if (reads == connection->is_reading)
        return;
    connection->is_reading = reads;
    if ((reads ? uv_read_start(socket, on_alloc, on_read) : uv_read_stop(socket)) != 0)
        connection_mark_broken(connection);
}

void reader_advance(struct connection *connection)
{
    if (connection->is_broken) {
        reader_abandon(connection);
        return;
    }
    enum stage before;
    do {
        before = connection->stage;
        take_step(connection);
    } while (connection->stage != before);
    set_paused(connection, connection->stage == AWAITING_SPACE);
    set_reading(connection, !connection->is_paused && connection->stage != INPUT_ENDED);
}

void reader_resume_waiters(void)
{
    /* A connection that is still the first after its turn has found no space. */
    for (struct connection *last = NULL; waiters.first && list_first(&waiters) != last;) {
        last = list_first(&waiters);
        reader_advance(last);
    }
}

void reader_refuse_more(struct connection *connection, int status, const char *cause)
{
    stop_taking_requests(connection, status, cause);
    reader_advance(connection);
}

void reader_abandon(struct connection *connection)
{
    drop_incoming(connection);
    enter(connection, INPUT_ENDED);
    set_paused(connection, false);
    set_reading(connection, false);
}
