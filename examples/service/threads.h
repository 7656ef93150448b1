/* The serving threads, each with a loop and a queue. Only the main thread makes these calls. */
#ifndef SERVICE_THREADS_H
#define SERVICE_THREADS_H

#include "connection.h"

/* `on_connection_ended` runs on the main thread, once for each connection that a serving thread has
 * freed. On failure, this logs the cause and returns false. */
bool threads_start(void (*on_connection_ended)(void));

/* Gives a new connection to the next thread in turn, which owns it from then on. */
void threads_hand_over(struct connection *connection);

/* Has every thread act on `service.is_draining` and `service.is_aborting`. */
void threads_wake(void);

/* Ends the threads that have started, if any. Call it once the runtime has closed, since the close
 * needs their loops to finish their queues. */
void threads_stop(void);

#endif
