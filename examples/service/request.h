/* A request, from its header until its reply has been written. */
#ifndef SERVICE_REQUEST_H
#define SERVICE_REQUEST_H

#include "connection.h"

struct request {
    struct connection *connection; /* which outlives the request */
    struct link in_connection;     /* in `in_progress`, `unsent` or `being_written` */
    struct link in_work;
    uint32_t id;
    uint32_t length;
    uint64_t deadline; /* in loop time, or 0 for none */
    char *buffer;      /* holds the body, and later the output */
    uint64_t buffer_bytes;
    char *body;            /* where the body is read to: `buffer`, or memory on loan */
    size_t received;       /* the bytes there that a move has to keep */
    penstock_entry *entry; /* once it is submitted */

    char reply_header[FRAME_HEADER_BYTES];
    unsigned header_sent;
    uv_buf_t reply_body; /* points into `buffer`, or to `cause` */
    char *cause;
};

/* If memory runs out, this marks the connection as broken and returns NULL. */
struct request *request_new(struct connection *connection, struct frame frame);
void request_free(struct request *request);

/* Returns 0, PENSTOCK_ENOMEM, or PENSTOCK_EAGAIN while the thread's other requests leave too little
 * of its allowance. */
int request_take_buffer(struct request *request, uint64_t size);

/* These move a body to other memory, and back to its buffer. A thread has one loan at a time, and
 * a request that fails or is freed gives it up. */
void request_begin_loan(struct request *request, char *memory);
void request_end_loan(void);

bool request_is_late(const struct request *request);

/* Each queues the request on its connection, as a reply to be sent. A success sends `length`
 * bytes: see writer_take_output(). */
void request_succeed(struct request *request, uint32_t length);
__attribute__((format(printf, 3, 4))) void request_fail(struct request *request, int status,
                                                        const char *format, ...);

#endif
