/* Requests on their way to a worker, and its replies. The runtime's lock guards all of it. */
#ifndef PS_CLIENT_LINK_H
#define PS_CLIENT_LINK_H

#include "base/list.h"
#include "client/shared_memory.h"
#include "wire/channel.h"
#include "wire/messages.h"

struct ps_request {
    struct ps_node node;
    struct ps_wire_header *record; /* stays the sender's, and valid until `done` */
    size_t size;
    uint32_t attempts; /* how often it went into a ring */
    /* Called once, with the lock held, and it may free the request. May be NULL. */
    void (*done)(struct ps_request *request, int status, const char *message);
};

struct ps_link {
    struct ps_shared_memory memory;
    int doorbell_fd;
    struct ps_ring requests;
    struct ps_ring replies;
    struct ps_list sent;
    struct ps_list queued; /* after those, until the ring has room */
    uint64_t last_ticket;
    bool cut; /* the worker has exited */
};

/* Close it even if opening fails. */
int ps_link_open(struct ps_link *link, struct ps_error *error);
void ps_link_close(struct ps_link *link);

/* Gives the record its ticket. On a link that is cut, `done` runs at once. */
void ps_link_send(struct ps_link *link, struct ps_request *request);

/* Ends the requests that have replies, and sends queued ones. False means damaged memory. */
bool ps_link_collect(struct ps_link *link);

/* Asks for a doorbell. Returns false if there is a reply to collect instead. */
bool ps_link_arm(struct ps_link *link);

/* The open batch whose kernel the device started last, or NULL. */
struct ps_request *ps_link_find_marked(const struct ps_link *link, uint32_t *launch);

void ps_link_end_request(struct ps_link *link, struct ps_request *sent, int status,
                         const char *message);

/* Ends the requests that came before `stop`, which is a sent one. */
void ps_link_end_before(struct ps_link *link, const struct ps_request *stop, int status,
                        const char *message);

/* Ends all open requests, in order. Only for when nothing can touch their buffers any more. */
void ps_link_cut(struct ps_link *link, int status, const char *message);

#endif
