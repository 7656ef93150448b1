/* Writes replies from their requests' buffers. */
#ifndef SERVICE_WRITER_H
#define SERVICE_WRITER_H

#include "connection.h"

/* Starts to write the unsent replies, unless a write is under way. */
void writer_flush(struct connection *connection);

/* Detects a closed client. It looks like one that has only stopped sending, until it is sent data
 * and answers with a reset. So this sends the first byte of the next reply early, which is possible
 * because that byte is always the same. */
void writer_probe(struct connection *connection);

#endif
