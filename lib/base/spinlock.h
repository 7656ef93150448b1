/* A lock for a few dozen instructions. It takes one atomic operation where a mutex takes two, and a
 * small batch passes through several such locks. */
#ifndef PS_BASE_SPINLOCK_H
#define PS_BASE_SPINLOCK_H

#include <stdatomic.h>
#include <stdbool.h>

/* A zeroed lock is free. */
struct ps_spinlock {
    atomic_bool is_held;
};

/* Returns once the lock has been seen to be free. */
void ps_spinlock_await_free(struct ps_spinlock *lock);

static inline bool ps_spin_try_lock(struct ps_spinlock *lock)
{
    return !atomic_exchange_explicit(&lock->is_held, true, memory_order_acquire);
}

static inline void ps_spin_lock(struct ps_spinlock *lock)
{
    while (!ps_spin_try_lock(lock))
        ps_spinlock_await_free(lock);
}

static inline void ps_spin_unlock(struct ps_spinlock *lock)
{
    atomic_store_explicit(&lock->is_held, false, memory_order_release);
}

#endif
