/* The calling thread's queue: it takes requests that have been read, and turns them into replies.
 *
 * A request is copied into the queue once it is whole, and its output is copied out in the
 * callback. A queue has one reservation at a time and frees its space in order, so a slow client
 * would hold up all others if sockets used that space directly. */
#ifndef SERVICE_WORK_H
#define SERVICE_WORK_H

#include "request.h"

/* Creates the queue, which closes with the runtime. On failure, logs the cause and returns false.
 */
bool work_open(void);

/* Returns true from an EAGAIN until the queue has space again. */
bool work_is_full(void);

/* Submits a request whose body is in its buffer, or keeps it until the queue has space. */
void work_add(struct request *request);

/* Submits as many of the kept requests as the queue accepts. */
void work_submit(void);

/* Fails the requests whose deadline has passed, except for one that Penstock answers next. */
void work_drop_late(void);

/* Frees a connection's unanswered requests, and cancels their batches. */
void work_cancel(struct connection *connection);

#endif
