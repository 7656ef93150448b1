/* The calling thread's queue: it takes requests that have been read, and turns them into replies.
 *
 * A queue has one reservation at a time and frees its space in order, so a slow client must not
 * hold any of it. A body is therefore read into the queue only until another request needs the
 * reservation, and an output stays there only for as much as the socket takes at once. */
#ifndef SERVICE_WORK_H
#define SERVICE_WORK_H

#include "request.h"

/* Creates the queue, which closes with the runtime. On failure, logs the cause and returns false.
 */
bool work_open(void);

/* Returns true from an EAGAIN until the queue has space again. */
bool work_is_full(void);

/* Has the request's body read straight into the queue, if that has space. */
void work_reserve(struct request *request);

/* Submits a request whose body has been read, or keeps it until the queue has space. */
void work_add(struct request *request);

/* Submits as many of the kept requests as the queue accepts. */
void work_submit(void);

/* Fails the requests whose deadline has passed, except for one that Penstock answers next. */
void work_drop_late(void);

/* Frees a connection's unanswered requests, and cancels their batches. */
void work_cancel(struct connection *connection);

#endif
