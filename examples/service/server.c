#include "server.h"

#include "counts.h"
#include "reader.h"
#include "work.h"
#include "writer.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

/* One periodic timer checks all time limits, so a request needs no timer of its own. */
enum { SWEEP_INTERVAL_MS = 50 };

static _Thread_local struct {
    struct list connections;
    uv_prepare_t before_sleep;
    uv_timer_t sweep;
    void (*on_connection_ended)(void);
} server;

static void on_socket_closed(uv_handle_t *socket)
{
    struct connection *connection = socket->data;
    connection->is_closed = true;
    connection_mark_due(connection);
    count_add(COUNT_CONNECTIONS, connection->counts_as_served ? -1 : 0);
}

/* The connection is freed only after the callbacks of its socket and its write have run. */
static void tear_down(struct connection *connection)
{
    if (!uv_is_closing((uv_handle_t *)&connection->socket)) {
        reader_abandon(connection);
        work_cancel(connection);
        uv_close((uv_handle_t *)&connection->socket, on_socket_closed);
    }
    for (struct request *request; (request = list_pop(&connection->unsent));)
        request_free(request);
    if (connection->is_closed && connection->outstanding_requests == 0) {
        list_remove(&connection->in_server);
        list_remove(&connection->in_due);
        free(connection);
        server.on_connection_ended();
    }
}

static void send_notice(struct connection *connection)
{
    struct request *notice = request_new(connection, (struct frame){.id = FRAME_NOTICE_ID});
    if (notice)
        request_fail(notice, connection->notice_status, "%s", connection->notice);
    connection->notice = NULL;
}

/* The notice comes last, so a client knows that any request still unanswered has not been run. A
 * client that is still sending gets time to read to the end, and to close first. */
static void finish_if_done(struct connection *connection)
{
    if (connection->outstanding_requests > 0)
        return;
    if (connection->notice) {
        send_notice(connection);
    } else if (connection->stage == INPUT_ENDED) {
        connection_mark_broken(connection);
    } else if (connection->stage == DISCARDING && !connection->is_shut_down) {
        connection->is_shut_down = true;
        connection->stage_start = uv_now(thread_loop);
        if (uv_shutdown(&connection->shutdown, (uv_stream_t *)&connection->socket, NULL) != 0)
            connection_mark_broken(connection);
    }
}

static bool process_due_connections(void)
{
    bool found_any = false;
    for (struct connection *connection; (connection = connection_take_due());) {
        found_any = true;
        if (connection->is_broken) {
            tear_down(connection);
        } else {
            reader_advance(connection);
            writer_flush(connection);
            finish_if_done(connection);
        }
    }
    return found_any;
}

/* Callbacks only record what has happened. This acts on it, once per loop iteration. */
static void before_sleep(uv_prepare_t *handle)
{
    (void)handle;
    do {
        work_submit(); /* Requests that are already read get the space first. */
        reader_resume_waiters();
    } while (process_due_connections());
    if (!server.connections.first)
        uv_timer_stop(&server.sweep);
}

/* libuv does not report a disconnect on a socket that is not being read. */
static void check_disconnect(struct connection *connection)
{
    struct pollfd socket = {.events = POLLRDHUP};
    if (uv_fileno((uv_handle_t *)&connection->socket, &socket.fd) != 0 || poll(&socket, 1, 0) != 1)
        return;
    if (socket.revents & (POLLERR | POLLHUP))
        connection_mark_broken(connection);
    else
        writer_probe(connection);
}

static bool has_passed(uint64_t start, uint32_t limit_ms)
{
    return uv_now(thread_loop) - start > limit_ms;
}

/* A limit covers a whole frame, not a pause within it, so trickling bytes does not evade it. */
static void check_time_limits(struct connection *connection)
{
    const struct settings *settings = &service.settings;
    enum stage stage = connection->stage;
    bool is_in_frame = stage == READING_BODY || stage == SKIPPING_BODY ||
                       (stage == READING_HEADER && connection->received > 0);
    if (connection->being_written.first &&
        has_passed(connection->write_start, settings->io_timeout_ms)) {
        count_add(COUNT_STALLED_CLIENTS, 1);
        connection_mark_broken(connection);
    } else if (is_in_frame && has_passed(connection->stage_start, settings->io_timeout_ms)) {
        count_add(COUNT_STALLED_CLIENTS, 1);
        reader_refuse_more(connection, PENSTOCK_ETIMEDOUT, "the rest of a frame came too late");
    } else if (connection->is_shut_down &&
               has_passed(connection->stage_start, settings->io_timeout_ms)) {
        connection_mark_broken(connection);
    } else if (stage == READING_HEADER && !is_in_frame && connection->outstanding_requests == 0 &&
               has_passed(connection->stage_start, settings->idle_timeout_ms)) {
        reader_refuse_more(connection, PENSTOCK_ETIMEDOUT, "the connection was idle for too long");
    }
}

static void sweep(uv_timer_t *timer)
{
    (void)timer;
    work_drop_late();
    for (struct link *link = server.connections.first; link; link = link->next) {
        struct connection *connection = link->owner;
        if (connection->is_broken)
            continue;
        check_time_limits(connection);
        if (!connection->is_reading)
            check_disconnect(connection);
        if (connection->stage == AWAITING_SPACE)
            connection_mark_due(connection); /* Its deadline may have passed. */
    }
}

void server_open(void (*on_connection_ended)(void))
{
    server.on_connection_ended = on_connection_ended;
    uv_timer_init(thread_loop, &server.sweep);
    uv_prepare_init(thread_loop, &server.before_sleep);
    uv_prepare_start(&server.before_sleep, before_sleep);
}

void server_add(struct connection *connection)
{
    list_append(&server.connections, &connection->in_server, connection);
    if (!uv_is_active((uv_handle_t *)&server.sweep))
        uv_timer_start(&server.sweep, sweep, SWEEP_INTERVAL_MS, SWEEP_INTERVAL_MS);
    connection->stage_start = uv_now(thread_loop);
    connection->socket.data = connection;
    uv_tcp_init(thread_loop, &connection->socket);
    int status = uv_tcp_open(&connection->socket, connection->descriptor);
    if (status != 0)
        close(connection->descriptor);
    if (status != 0 || uv_tcp_nodelay(&connection->socket, 1) != 0)
        connection_mark_broken(connection);
    else if (!connection->counts_as_served)
        reader_refuse_more(connection, PENSTOCK_EAGAIN, "the service has too many connections");
    else
        reader_advance(connection);
}

void server_drain(void)
{
    for (struct link *link = server.connections.first; link; link = link->next) {
        if (service.is_aborting)
            connection_mark_broken(link->owner);
        else
            connection_mark_due(link->owner);
    }
}

void server_close(void)
{
    uv_close((uv_handle_t *)&server.before_sleep, NULL);
    uv_close((uv_handle_t *)&server.sweep, NULL);
}
