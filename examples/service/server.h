/* Drives the reads and writes of the calling thread's connections, and closes those that are
 * finished, disconnected or stalled. */
#ifndef SERVICE_SERVER_H
#define SERVICE_SERVER_H

#include "connection.h"

/* `on_connection_ended` is called whenever a connection has been freed, with all its requests. */
void server_open(void (*on_connection_ended)(void));

/* Takes over a connection that the acceptor has made. */
void server_add(struct connection *connection);

/* Has each connection notice that the service is draining. In an abort, this breaks them all. */
void server_drain(void);

/* Call this once there are no connections. */
void server_close(void);

#endif
