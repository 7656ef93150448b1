#include "client/link.h"

#include "base/io.h"

#include <sys/eventfd.h>

static struct ps_request *request_at(struct ps_node *node)
{
    return node ? PS_CONTAINER(node, struct ps_request, node) : NULL;
}

int ps_link_open(struct ps_link *link, struct ps_error *error)
{
    link->doorbell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (link->doorbell_fd < 0)
        return ps_fail_system(error, errno, "make an eventfd");
    int status = ps_shared_memory_create(&link->memory, "the channel to the worker",
                                         sizeof(struct ps_channel), error);
    if (status != 0)
        return status;
    struct ps_channel *channel = link->memory.data;
    link->requests.memory = &channel->requests;
    link->replies.memory = &channel->replies;
    ps_link_arm(link);
    return 0;
}

void ps_link_close(struct ps_link *link)
{
    ps_close(&link->doorbell_fd);
    ps_shared_memory_free(&link->memory);
}

static void send_queued(struct ps_link *link)
{
    bool wrote = false;
    for (struct ps_request *request;
         (request = request_at(link->queued.first)) &&
         ps_ring_write(&link->requests, request->record, request->size);) {
        ps_list_remove(&link->queued, &request->node);
        ps_list_append(&link->sent, &request->node);
        request->attempts++;
        wrote = true;
    }
    if (wrote && ps_ring_needs_doorbell(&link->requests))
        ps_eventfd_signal(link->doorbell_fd);
}

static void finish(struct ps_request *request, int status, const char *message)
{
    if (request->done)
        request->done(request, status, message);
}

void ps_link_send(struct ps_link *link, struct ps_request *request)
{
    request->record->ticket = ++link->last_ticket;
    request->attempts = 0;
    if (link->cut) {
        finish(request, PENSTOCK_EWORKERLOST, "the worker has exited");
        return;
    }
    ps_list_append(&link->queued, &request->node);
    send_queued(link);
}

void ps_link_end_request(struct ps_link *link, struct ps_request *sent, int status,
                         const char *message)
{
    ps_list_remove(&link->sent, &sent->node);
    finish(sent, status, message);
}

/* Batches end in order, and other requests pass only those on the device, so the search is short.
 */
static struct ps_request *find_sent(const struct ps_link *link, uint64_t ticket)
{
    struct ps_request *request = request_at(link->sent.first);
    while (request && request->record->ticket != ticket)
        request = request_at(request->node.next);
    return request;
}

bool ps_link_collect(struct ps_link *link)
{
    while (!link->cut) {
        struct ps_wire_reply reply;
        ptrdiff_t size =
            ps_ring_read(&link->replies, &reply, PS_REPLY_HEAD_BYTES + sizeof reply.message - 1);
        if (size == 0) {
            send_queued(link);
            break;
        }
        struct ps_request *request =
            size >= PS_REPLY_HEAD_BYTES && reply.status <= 0 ? find_sent(link, reply.ticket) : NULL;
        if (!request)
            return false;
        reply.message[size - PS_REPLY_HEAD_BYTES] = '\0';
        ps_link_end_request(link, request, reply.status, reply.message);
    }
    return true;
}

bool ps_link_arm(struct ps_link *link)
{
    return link->cut || ps_ring_arm(&link->replies);
}

struct ps_request *ps_link_find_marked(const struct ps_link *link, uint32_t *launch)
{
    struct ps_channel *channel = link->memory.data;
    uint32_t mark = channel->marks.last_started;
    *launch = ps_mark_launch(mark);
    struct ps_request *request = request_at(link->sent.first);
    while (request && (request->record->type != PS_REQUEST_BATCH ||
                       ps_mark(request->record->ticket, *launch) != mark))
        request = request_at(request->node.next);
    return request;
}

void ps_link_end_before(struct ps_link *link, const struct ps_request *stop, int status,
                        const char *message)
{
    for (struct ps_request *request; (request = request_at(link->sent.first)) != stop;)
        ps_link_end_request(link, request, status, message);
}

void ps_link_cut(struct ps_link *link, int status, const char *message)
{
    for (struct ps_node *node;
         (node = ps_list_pop(&link->sent)) || (node = ps_list_pop(&link->queued));)
        finish(request_at(node), status, message);
    link->cut = true;
}
