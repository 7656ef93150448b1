#include "base/spinlock.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/processor.h"

/* Each look takes the lock's cache line away from its holder, so they come at growing intervals. */
enum { FIRST_PAUSES = 4, MOST_PAUSES = 64 };

#define LONGEST_SPIN (100 * PS_MICROSECOND)

/* The holder has been preempted. Yielding would not let it run if its priority is lower. */
static void nap(void)
{
    PS_DEFER_CANCEL();
    struct timespec time = ps_timespec(LONGEST_SPIN / 2);
    nanosleep(&time, NULL);
}

void ps_spinlock_await_free(struct ps_spinlock *lock)
{
    uint64_t end = 0;
    for (unsigned pauses = FIRST_PAUSES;; pauses += pauses < MOST_PAUSES ? pauses : 0) {
        for (unsigned i = 0; i < pauses; i++)
            ps_relax();
        if (!atomic_load_explicit(&lock->is_held, memory_order_relaxed))
            return;
        if (pauses < MOST_PAUSES)
            continue;
        end = end ? end : ps_now() + LONGEST_SPIN;
        if (ps_now() >= end)
            nap();
    }
}
