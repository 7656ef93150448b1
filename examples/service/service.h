/* The state that all parts of the service share.
 *
 * The main thread listens, compiles, serves the admin pages and takes signals. It hands each
 * connection to one of the serving threads, which does everything else for that connection. Each
 * serving thread has its own copy of the _Thread_local variables, so those need no locks. */
#ifndef SERVICE_SERVICE_H
#define SERVICE_SERVICE_H

#include "settings.h"

#include <penstock/penstock.h>

#include <stdatomic.h>
#include <stdbool.h>
#include <uv.h>

struct service {
    /* These do not change while there are connections. */
    struct settings settings;
    uv_loop_t *main_loop;
    penstock_runtime *runtime;

    atomic_bool is_draining;
    atomic_bool is_aborting;
    atomic_bool has_failed;     /* every device is lost */
    atomic_bool has_lost_queue; /* one thread can submit nothing more */
};

extern struct service service;

/* The loop of the calling thread, if that is a serving thread. */
extern _Thread_local uv_loop_t *thread_loop;

/* Writes a line to standard error. */
__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

#endif
