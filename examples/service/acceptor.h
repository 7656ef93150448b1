/* Accepts connections on the main thread, and hands them to the serving threads. */
#ifndef SERVICE_ACCEPTOR_H
#define SERVICE_ACCEPTOR_H

/* A connection over the limit stays open only until it has been sent a notice. */
enum { ACCEPTOR_MAX_BEING_REFUSED = 64 };

/* Starts the serving threads, and returns the address that it listens on. On failure, logs the
 * cause and returns NULL. */
const char *acceptor_open(void);

/* Stops listening, and calls back once every connection and request has been freed. The acceptor
 * need not be open. */
void acceptor_drain(void (*callback)(void));

#endif
