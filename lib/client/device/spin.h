/* How a thread waits for replies: by spinning where that pays, and otherwise by sleeping. The
 * caller of each function holds the lock, which is released for the wait. */
#ifndef PS_CLIENT_DEVICE_SPIN_H
#define PS_CLIENT_DEVICE_SPIN_H

#include "client/device/device_set.h"

/* One thread's way of waiting. */
struct ps_spin {
    struct ps_device_set *devices;
    struct ps_tasks *tasks;
    enum ps_listener listener;
    uint32_t misses; /* how many spins in a row have found nothing */
    uint32_t waits_to_skip;
};

/* Whether there are tasks to run or replies to collect, which the caller then has to do. Only one
 * of the threads that look is told of the same replies. This needs no lock. */
static inline bool ps_spin_sees_work(const struct ps_spin *spin)
{
    _Atomic uint64_t *noticed = &spin->devices->noticed[spin->listener];
    uint64_t count = ps_devices_signal(spin->devices, spin->listener)->count;
    return spin->tasks->has_due || (count != *noticed && atomic_exchange(noticed, count) != count &&
                                    ps_devices_have_replies(spin->devices, spin->listener));
}

/* Spins for a moment, if that may pay. Returns whether there is work now. */
bool ps_spin_for_work(struct ps_spin *spin);

/* Sleeps with `cancel_state` until the tasks' descriptor is readable or the deadline passes. If the
 * thread is cancelled, it has taken the lock again. */
void ps_sleep_for_work(const struct ps_spin *spin, uint64_t deadline, int cancel_state);

#endif
