/* Reads requests into their buffers, and stops reading while there is no space. */
#ifndef SERVICE_READER_H
#define SERVICE_READER_H

#include "connection.h"

/* Advances as far as the received bytes and the free space allow, then starts or stops reading. */
void reader_advance(struct connection *connection);

/* Resumes the connections that wait for a buffer or for the queue, in order. */
void reader_resume_waiters(void);

/* Stops taking requests. The client is sent `cause` once the earlier requests have been answered,
 * so the string must stay valid. */
void reader_refuse_more(struct connection *connection, int status, const char *cause);

/* Stops reading a connection that is being closed, and frees its partly read request. */
void reader_abandon(struct connection *connection);

#endif
