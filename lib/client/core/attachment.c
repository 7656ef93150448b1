/*
 * An attachment has two handles on the loop. The doorbell is a poll handle that runs the callbacks.
 *
 * The sentinel exists because hosts end a loop by closing all of its handles from uv_walk(), and
 * libuv does not tell a handle's owner of that. But it does cancel a stream's pending write, and
 * calls its callback. So the sentinel is a full socket with a write that can end in no other way.
 */
#include "client/core/attachment.h"

#include "base/cancel.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <uv.h>

/* Each handle starts a block of its own and leaves `data` NULL, since the close callbacks of some
 * hosts pass both to free(). */
struct doorbell {
    uv_poll_t handle;
    struct ps_attachment *attachment;
};

struct sentinel {
    uv_pipe_t handle;
    uv_write_t write;
    int sockets[2]; /* the handle takes the first, and nobody reads the second */
    struct ps_attachment *attachment;
};

struct ps_attachment {
    struct ps_attachment_options options; /* with no owner once it is disowned */
    struct doorbell *doorbell;
    struct sentinel *sentinel; /* NULL once its write has been called back */
    bool is_ending;            /* the owner is finished, so the handles are being closed */
};

static char filler[256];

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

/* A host that has given a close callback may free the handle there, so then it is left alone. */
static void free_after_close(uv_handle_t *handle)
{
    if (!handle->close_cb)
        handle->close_cb = free_handle;
}

static void free_if_unused(struct ps_attachment *attachment)
{
    if (attachment->doorbell || attachment->sentinel)
        return;
    PS_DEFER_CANCEL();
    struct ps_attachment_options options = attachment->options;
    free(attachment);
    if (options.owner)
        options.ops->on_left(options.owner);
}

static void on_doorbell_closed(uv_handle_t *handle)
{
    struct ps_attachment *attachment = ((struct doorbell *)handle)->attachment;
    free(handle);
    attachment->doorbell = NULL;
    free_if_unused(attachment);
}

static void close_sentinel(const struct ps_attachment *attachment)
{
    if (attachment->sentinel && !uv_is_closing((uv_handle_t *)attachment->sentinel))
        uv_close((uv_handle_t *)attachment->sentinel, free_handle);
}

static void on_readable(uv_poll_t *handle, int status, int events)
{
    (void)status;
    (void)events;
    PS_DEFER_CANCEL();
    struct ps_attachment *attachment = ((struct doorbell *)handle)->attachment;
    /* The descriptor is shared with the parent, whose doorbells a child must not take. */
    if (ps_is_forked(attachment->options.core)) {
        uv_poll_stop(handle);
        close_sentinel(attachment);
        return;
    }
    bool finished = attachment->options.ops->on_readable(attachment->options.owner);
    /* If a callback has closed the loop's handles, the sentinel tells the owner. */
    if (!finished || uv_is_closing((uv_handle_t *)handle))
        return;
    attachment->is_ending = true;
    uv_close((uv_handle_t *)handle, on_doorbell_closed);
    close_sentinel(attachment);
}

struct search {
    const void *wanted;
    uv_handle_t *found;
};

static void compare_handle(uv_handle_t *handle, void *argument)
{
    struct search *search = argument;
    if (handle == search->wanted && handle->type == UV_POLL)
        search->found = handle;
}

/* Returns NULL once the doorbell's close has ended, since the host may have freed it. */
static uv_handle_t *find_doorbell(const struct ps_attachment *attachment)
{
    struct search search = {.wanted = attachment->doorbell};
    uv_walk(attachment->options.loop, compare_handle, &search);
    return search.found;
}

static void free_unused_sentinel(struct sentinel *sentinel)
{
    ps_close(&sentinel->sockets[0]);
    ps_close(&sentinel->sockets[1]);
    free(sentinel);
}

/* Does all that can fail, since a handle cannot be closed without an iteration of the loop. */
static struct sentinel *make_sentinel(struct ps_error *error)
{
    struct sentinel *sentinel = calloc(1, sizeof *sentinel);
    if (!sentinel) {
        ps_fail_no_memory(error);
        return NULL;
    }
    int *sockets = sentinel->sockets;
    sockets[0] = sockets[1] = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, sockets) == 0 &&
        setsockopt(sockets[0], SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int)) == 0) {
        while (send(sockets[0], filler, sizeof filler, MSG_NOSIGNAL) > 0)
            continue;
        if (errno == EAGAIN)
            return sentinel;
    }
    ps_fail_system(error, errno, "join the loop");
    free_unused_sentinel(sentinel);
    return NULL;
}

static void give_no_buffer(uv_handle_t *handle, size_t size, uv_buf_t *buffer)
{
    (void)handle;
    (void)size;
    *buffer = uv_buf_init(NULL, 0);
}

static void stop_reading(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    (void)size;
    (void)buffer;
    uv_read_stop(stream);
}

static void on_write_ended(uv_write_t *write, int status);

/* None of these calls fails on a new socket. Nothing ever arrives on it, but reading makes the
 * handle active, and some hosts close only active handles. */
static void start_sentinel(struct ps_attachment *attachment, struct sentinel *sentinel)
{
    uv_stream_t *stream = (uv_stream_t *)&sentinel->handle;
    uv_buf_t buffer = uv_buf_init(filler, sizeof filler);
    sentinel->attachment = attachment;
    attachment->sentinel = sentinel;
    uv_pipe_init(attachment->options.loop, &sentinel->handle, 0);
    uv_pipe_open(&sentinel->handle, sentinel->sockets[0]);
    uv_read_start(stream, give_no_buffer, stop_reading);
    uv_write(&sentinel->write, stream, &buffer, 1, on_write_ended);
}

static void take_close_by_host(struct ps_attachment *attachment)
{
    struct ps_attachment_options options = attachment->options;
    bool has_owner = options.owner && !ps_is_forked(options.core);
    uv_handle_t *doorbell = find_doorbell(attachment);
    if (doorbell && !uv_is_closing(doorbell)) {
        /* The host has closed only its streams, so the owner goes on, with no sentinel if need
         * be. */
        struct ps_error error;
        struct sentinel *sentinel = has_owner ? make_sentinel(&error) : NULL;
        if (sentinel)
            start_sentinel(attachment, sentinel);
        return;
    }
    if (doorbell)
        free_after_close(doorbell);
    free(attachment);
    if (has_owner)
        options.ops->on_closed_by_host(options.owner);
}

static void on_write_ended(uv_write_t *write, int status)
{
    (void)status;
    PS_DEFER_CANCEL();
    struct sentinel *sentinel = PS_CONTAINER(write, struct sentinel, write);
    struct ps_attachment *attachment = sentinel->attachment;
    /* The write ends with the handle still open only if the host has closed our descriptors. */
    close_sentinel(attachment);
    free_after_close((uv_handle_t *)sentinel);
    ps_close(&sentinel->sockets[1]);
    attachment->sentinel = NULL;
    if (attachment->is_ending)
        free_if_unused(attachment);
    else
        take_close_by_host(attachment);
}

static int start_doorbell(struct ps_attachment *attachment, struct ps_error *error)
{
    struct doorbell *doorbell = calloc(1, sizeof *doorbell);
    if (!doorbell)
        return ps_fail_no_memory(error);
    int failure = uv_poll_init(attachment->options.loop, &doorbell->handle, attachment->options.fd);
    if (failure != 0) {
        free(doorbell);
        return ps_fail_system(error, failure, "join the loop");
    }
    doorbell->attachment = attachment;
    attachment->doorbell = doorbell;
    /* It fails only if another handle has the same descriptor, which the call above ruled out. */
    uv_poll_start(&doorbell->handle, UV_READABLE, on_readable);
    return 0;
}

struct ps_attachment *ps_attach(struct ps_attachment_options options, struct ps_error *error)
{
    struct sentinel *sentinel = make_sentinel(error);
    if (!sentinel)
        return NULL;
    struct ps_attachment *attachment = malloc(sizeof *attachment);
    if (attachment)
        *attachment = (struct ps_attachment){options};
    int status = attachment ? start_doorbell(attachment, error) : ps_fail_no_memory(error);
    if (status != 0) {
        free_unused_sentinel(sentinel);
        free(attachment);
        return NULL;
    }
    start_sentinel(attachment, sentinel);
    return attachment;
}

void ps_attachment_disown(struct ps_attachment *attachment)
{
    attachment->options.owner = NULL;
}
