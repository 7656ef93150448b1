#include "base/spinlock.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/processor.h"

enum { MOST_PAUSES = 8, TRIES_BEFORE_NAP = 256 };

/* The holder has been preempted. Yielding would not let it run if its priority is lower. */
static void nap(void)
{
    PS_DEFER_CANCEL();
    struct timespec time = ps_timespec(20 * PS_MICROSECOND);
    nanosleep(&time, NULL);
}

void ps_spinlock_wait(struct ps_spinlock *lock)
{
    for (unsigned tries = 1; atomic_load_explicit(&lock->is_held, memory_order_relaxed) ||
                             atomic_exchange_explicit(&lock->is_held, true, memory_order_acquire);
         tries++) {
        /* Back off, since each look takes the lock's cache line away from its holder. */
        for (unsigned i = 0; i < tries && i < MOST_PAUSES; i++)
            ps_relax();
        if (tries >= TRIES_BEFORE_NAP)
            nap();
    }
}
