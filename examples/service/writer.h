/* Writes replies from their requests' buffers. */
#ifndef SERVICE_WRITER_H
#define SERVICE_WRITER_H

#include "request.h"

/* Starts to write the unsent replies, unless a write is under way. */
void writer_flush(struct connection *connection);

/* Gives a request that has just succeeded its output, which is valid only during this call. If the
 * socket takes the whole reply at once, this frees the request. */
void writer_take_output(struct request *request, char *output);

/* Detects a closed client. It looks like one that has only stopped sending, until it is sent data
 * and answers with a reset. So this sends the first byte of the next reply early, which is possible
 * because that byte is always the same. */
void writer_probe(struct connection *connection);

#endif
