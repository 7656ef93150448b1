/* Running the callbacks that are due. The caller is the callback thread, and holds the lock. */
#ifndef PS_CLIENT_DISPATCH_H
#define PS_CLIENT_DISPATCH_H

#include "client/runtime.h"

/* Runs them for a bounded time, and leaves the descriptor readable if there is more to do.
 * Returns whether any ran. */
bool ps_run_due(penstock_runtime *runtime);

/* Does the same, but first waits until there may be work, or until the deadline. It sleeps as
 * ps_sleep_for_work() does. */
bool ps_await_and_run(penstock_runtime *runtime, uint64_t deadline, int cancel_state);

/* Whether only the close callback is left. */
static inline bool ps_is_finished(const penstock_runtime *runtime)
{
    return runtime->supervisor.has_finished && !runtime->core.tasks.due.first;
}

#endif
