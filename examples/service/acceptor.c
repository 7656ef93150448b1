#include "acceptor.h"

#include "counts.h"
#include "listener.h"
#include "threads.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct listener listener;
static void (*on_drained)(void); /* set from the start of a drain until its end */

static void end_drain_if_done(void)
{
    void (*callback)(void) = on_drained;
    if (!callback || listener.open > 0)
        return;
    on_drained = NULL;
    callback();
}

static void on_connection_ended(void)
{
    listener_socket_closed(&listener);
    end_drain_if_done();
}

static uv_tcp_t *make_socket(void)
{
    return malloc(sizeof(uv_tcp_t));
}

static void free_socket(uv_handle_t *socket)
{
    free(socket);
}

static void free_dropped_socket(uv_handle_t *socket)
{
    free(socket);
    on_connection_ended();
}

/* A handle cannot move to another loop, so the thread gets a duplicate of its descriptor. */
static bool hand_over(uv_tcp_t *socket)
{
    int descriptor = -1;
    uv_fileno((uv_handle_t *)socket, &descriptor);
    int duplicate = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    struct connection *connection = duplicate < 0 ? NULL : calloc(1, sizeof *connection);
    if (!connection) {
        log_line("cannot take a connection: %s", strerror(errno));
        if (duplicate >= 0)
            close(duplicate);
        return false;
    }
    connection->descriptor = duplicate;
    connection->counts_as_served =
        count_total(COUNT_CONNECTIONS) < service.settings.max_connections;
    count_add(COUNT_CONNECTIONS, connection->counts_as_served);
    threads_hand_over(connection);
    return true;
}

static void on_accepted(uv_tcp_t *socket, int status)
{
    bool is_taken = status == 0 && hand_over(socket);
    uv_close((uv_handle_t *)socket, is_taken ? free_socket : free_dropped_socket);
}

const char *acceptor_open(void)
{
    listener = (struct listener){.make_socket = make_socket,
                                 .on_accepted = on_accepted,
                                 .capacity =
                                     service.settings.max_connections + ACCEPTOR_MAX_BEING_REFUSED};
    return threads_start(on_connection_ended) && listener_open(&listener, &service.settings.listen)
               ? listener.address
               : NULL;
}

void acceptor_drain(void (*callback)(void))
{
    listener_close(&listener);
    on_drained = callback;
    end_drain_if_done();
}
