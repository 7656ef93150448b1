#include "admin.h"

#include "list.h"
#include "listener.h"
#include "pages.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_HEAD_BYTES = 8192 };

struct client {
    uv_tcp_t socket;
    uv_timer_t timer; /* limits the whole connection */
    uv_write_t write;
    uv_shutdown_t shutdown;
    struct link in_admin;
    char head[MAX_HEAD_BYTES + 1];
    size_t received;
    char *response;
    bool has_written;
    bool has_input_ended;
};

struct outcome {
    const char *status;
    const char *type;
};

static struct listener listener;
static struct list clients;

static void on_timer_closed(uv_handle_t *timer)
{
    struct client *client = timer->data;
    free(client->response);
    free(client);
    listener_socket_closed(&listener);
}

static void on_socket_closed(uv_handle_t *socket)
{
    struct client *client = socket->data;
    uv_close((uv_handle_t *)&client->timer, on_timer_closed);
}

static void close_client(struct client *client)
{
    list_remove(&client->in_admin);
    if (!uv_is_closing((uv_handle_t *)&client->socket))
        uv_close((uv_handle_t *)&client->socket, on_socket_closed);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool has_path(const char *target, const char *path)
{
    return starts_with(target, path) && strcspn(target, " ?") == strlen(path);
}

static bool is_complete(const char *head)
{
    return strstr(head, "\n\r\n") || strstr(head, "\n\n");
}

static struct outcome refuse(FILE *page, const char *status, const char *cause)
{
    (void)fprintf(page, "%s\n", cause);
    return (struct outcome){status, "text/plain"};
}

static struct outcome write_page(FILE *page, const char *head)
{
    if (!is_complete(head) && strlen(head) < MAX_HEAD_BYTES)
        return refuse(page, "400 Bad Request", "it has a NUL byte, and this port speaks only HTTP");
    if (!is_complete(head))
        return refuse(page, "431 Request Header Fields Too Large", "the limit is 8192 bytes");
    if (!starts_with(head, "GET ") && !starts_with(head, "HEAD "))
        return refuse(page, "501 Not Implemented", "there are only GET and HEAD");
    const char *target = head + strcspn(head, " ") + 1;
    if (has_path(target, "/healthz"))
        return (struct outcome){write_health_page(page) ? "200 OK" : "503 Service Unavailable",
                                "text/plain"};
    if (has_path(target, "/metrics"))
        return (struct outcome){write_metrics_page(page) ? "200 OK" : "500 Internal Server Error",
                                PENSTOCK_METRICS_TYPE};
    return refuse(page, "404 Not Found", "there are only /healthz and /metrics");
}

/* Returns NULL if there is no memory. */
static char *make_response(const char *head)
{
    char *body = NULL;
    size_t size = 0;
    FILE *page = open_memstream(&body, &size);
    if (!page)
        return NULL;
    struct outcome outcome = write_page(page, head);
    char *response;
    if (fclose(page) != 0 ||
        asprintf(&response,
                 "HTTP/1.1 %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
                 "Connection: close\r\n\r\n%s",
                 outcome.status, outcome.type, size, starts_with(head, "HEAD ") ? "" : body) < 0)
        response = NULL;
    free(body);
    return response;
}

/* The client closes first, since closing with unread input would reset the connection. */
static void on_written(uv_write_t *write, int status)
{
    struct client *client = write->handle->data;
    client->has_written = true;
    if (status != 0 || client->has_input_ended ||
        uv_shutdown(&client->shutdown, write->handle, NULL) != 0)
        close_client(client);
}

static void respond(struct client *client)
{
    client->response = make_response(client->head);
    uv_buf_t text = {.base = client->response,
                     .len = client->response ? strlen(client->response) : 0};
    if (!client->response ||
        uv_write(&client->write, (uv_stream_t *)&client->socket, &text, 1, on_written) != 0)
        close_client(client);
}

static void on_alloc(uv_handle_t *socket, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct client *client = socket->data;
    size_t kept = client->response ? 0 : client->received;
    *buffer = (uv_buf_t){.base = client->head + kept, .len = MAX_HEAD_BYTES - kept};
}

static void on_read(uv_stream_t *socket, ssize_t count, const uv_buf_t *buffer)
{
    (void)buffer;
    struct client *client = socket->data;
    if (count == UV_EOF && client->response && !client->has_written) {
        client->has_input_ended = true;
    } else if (count < 0) {
        close_client(client);
    } else if (!client->response) {
        client->received += (size_t)count;
        bool has_nul = strlen(client->head) < client->received;
        if (is_complete(client->head) || has_nul || client->received == MAX_HEAD_BYTES)
            respond(client);
    }
}

static void on_timeout(uv_timer_t *timer)
{
    close_client(timer->data);
}

static uv_tcp_t *make_socket(void)
{
    struct client *client = calloc(1, sizeof *client);
    if (!client)
        return NULL;
    client->socket.data = client->timer.data = client;
    list_append(&clients, &client->in_admin, client);
    return &client->socket;
}

static void on_accepted(uv_tcp_t *socket, int status)
{
    struct client *client = socket->data;
    uv_timer_init(service.main_loop, &client->timer);
    uv_timer_start(&client->timer, on_timeout, service.settings.io_timeout_ms, 0);
    if (status != 0 || uv_read_start((uv_stream_t *)socket, on_alloc, on_read) != 0)
        close_client(client);
}

const char *admin_open(void)
{
    listener = (struct listener){
        .make_socket = make_socket, .on_accepted = on_accepted, .capacity = ADMIN_MAX_CONNECTIONS};
    return listener_open(&listener, &service.settings.admin) ? listener.address : NULL;
}

void admin_close(void)
{
    listener_close(&listener);
    for (struct client *client; (client = list_pop(&clients));)
        close_client(client);
}
