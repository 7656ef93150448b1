#include "listener.h"

#include <stdio.h>

/* Until uv_accept() is called, libuv holds one pending connection and accepts no other. */
static void accept_pending(struct listener *listener)
{
    if (!listener->has_pending || listener->open == listener->capacity)
        return;
    uv_tcp_t *socket = listener->make_socket();
    if (!socket) {
        log_line("there is no memory for a connection, so %s waits for one to close",
                 listener->address);
        return;
    }
    listener->has_pending = false;
    listener->open++;
    uv_tcp_init(service.main_loop, socket);
    listener->on_accepted(socket,
                          uv_accept((uv_stream_t *)&listener->socket, (uv_stream_t *)socket));
}

static void on_connection(uv_stream_t *socket, int status)
{
    struct listener *listener = socket->data;
    if (status != 0) {
        log_line("cannot accept on %s: %s", listener->address, uv_strerror(status));
        return;
    }
    listener->has_pending = true;
    accept_pending(listener);
}

static void record_address(struct listener *listener)
{
    union {
        struct sockaddr any;
        struct sockaddr_in ip4;
        struct sockaddr_in6 ip6;
    } bound = {0};
    uv_tcp_getsockname(&listener->socket, &bound.any, &(int){sizeof bound});
    char host[INET6_ADDRSTRLEN] = "";
    if (bound.any.sa_family == AF_INET6) {
        uv_ip6_name(&bound.ip6, host, sizeof host);
        (void)snprintf(listener->address, sizeof listener->address, "[%s]:%u", host,
                       ntohs(bound.ip6.sin6_port));
    } else {
        uv_ip4_name(&bound.ip4, host, sizeof host);
        (void)snprintf(listener->address, sizeof listener->address, "%s:%u", host,
                       ntohs(bound.ip4.sin_port));
    }
}

bool listener_open(struct listener *listener, const struct address *address)
{
    uv_tcp_init(service.main_loop, &listener->socket);
    listener->socket.data = listener;
    int status = uv_tcp_bind(&listener->socket, (const struct sockaddr *)&address->socket, 0);
    if (status == 0)
        status = uv_listen((uv_stream_t *)&listener->socket, SOMAXCONN, on_connection);
    if (status == 0)
        record_address(listener);
    else
        log_line("cannot listen on %s: %s", address->text, uv_strerror(status));
    return status == 0;
}

void listener_socket_closed(struct listener *listener)
{
    listener->open--;
    accept_pending(listener);
}

void listener_close(struct listener *listener)
{
    listener->has_pending = false;
    if (listener->socket.data && !uv_is_closing((uv_handle_t *)&listener->socket))
        uv_close((uv_handle_t *)&listener->socket, NULL);
}
