#include "worker/lifeline.h"

#include "base/failure.h"
#include "wire/startup.h"

#include <poll.h>
#include <pthread.h>

static void (*end_process)(void);

/* The socket alone would not do, since a child that the host has forked keeps it open. Nor would
 * PR_SET_PDEATHSIG, which fires when the thread that spawned us ends. */
static void *watch(void *unused)
{
    struct pollfd fds[] = {{.fd = PS_FD_SOCKET, .events = POLLRDHUP},
                           {.fd = PS_FD_HOST, .events = POLLIN}};
    while (poll(fds, 2, -1) <= 0)
        continue;
    end_process();
    return unused;
}

int ps_lifeline_start(void (*end)(void), struct ps_error *error)
{
    end_process = end;
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, watch, NULL);
    if (failure != 0)
        return ps_fail_system(error, failure, "start a thread in the worker");
    pthread_detach(thread);
    return 0;
}
