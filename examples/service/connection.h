/* A client's connection. acceptor.c makes it, and from then on it belongs to one serving thread.
 * There reader.c takes its requests, writer.c answers, and server.c ends it. */
#ifndef SERVICE_CONNECTION_H
#define SERVICE_CONNECTION_H

#include "list.h"
#include "protocol.h"
#include "service.h"

/* One read takes up to this much, so that short requests share a system call. */
enum { CONNECTION_INPUT_BYTES = 64 << 10 };

enum stage {
    READING_HEADER,
    AWAITING_SPACE, /* the socket is not read, so TCP holds the client back */
    READING_BODY,
    SKIPPING_BODY, /* of a request that was refused */
    DISCARDING,    /* until the client closes, since closing with unread input sends a reset */
    INPUT_ENDED
};

struct connection {
    int descriptor; /* from the acceptor, to open `socket` with */
    uv_tcp_t socket;
    struct link in_server;
    struct link in_due;
    bool is_broken; /* nothing more can be sent */
    bool is_closed;
    bool counts_as_served;

    size_t outstanding_requests; /* from their headers until their replies are written */
    uint64_t buffer_bytes;       /* held by the outstanding requests */
    struct list in_progress;

    enum stage stage;
    bool is_reading;
    bool is_paused;       /* as the metrics have it */
    uint64_t stage_start; /* in loop time; between frames, the time of the last activity */
    struct link in_waiters;
    char header[FRAME_HEADER_BYTES];
    size_t received;          /* of the header, or of the body */
    struct request *incoming; /* set during AWAITING_SPACE and READING_BODY */
    size_t bytes_to_skip;
    const char *notice; /* why it takes no more requests; NULL once that has been sent */
    int notice_status;

    struct list unsent;
    struct list being_written;
    uv_write_t write;
    uint64_t write_start;
    bool has_probed; /* the first byte of the next reply has been sent */
    uv_shutdown_t shutdown;
    bool is_shut_down;

    /* The bytes from `input_start` to `input_end` have been read, but not yet parsed. */
    size_t input_start;
    size_t input_end;
    char input[CONNECTION_INPUT_BYTES];
};

/* Has the server process the connection before the loop next sleeps. Deferring writes and closes
 * until then lets replies share a system call, and no connection is freed during a callback. */
void connection_mark_due(struct connection *connection);
struct connection *connection_take_due(void);

void connection_mark_broken(struct connection *connection);

#endif
