#include "client/device/spin.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/processor.h"

/* Long enough for a small batch's round trip, and about what it takes to sleep and be woken. */
#define SPIN_TIME (60 * PS_MICROSECOND)

/* A worker that has to wake takes longer, and a second sleep would then double the wait. */
#define SPIN_TIME_AFTER_DOORBELL (150 * PS_MICROSECOND)

enum { MOST_MISSES = 6 };

static bool may_pay(struct ps_spin *spin)
{
    uint32_t waiting = spin->devices->core->options.waiting;
    if (waiting != PENSTOCK_WAIT_ADAPTIVE)
        return waiting == PENSTOCK_WAIT_SPIN;
    if (!ps_devices_suit_spinning(spin->devices))
        return false;
    if (spin->waits_to_skip == 0)
        return true;
    spin->waits_to_skip--;
    return false;
}

static uint64_t spin_time(const struct ps_device_set *devices)
{
    PS_EACH_DEVICE (device, devices)
        if (device->active && device->active->channel.was_asleep)
            return SPIN_TIME_AFTER_DOORBELL;
    return SPIN_TIME;
}

bool ps_spin_for_work(struct ps_spin *spin)
{
    if (!ps_devices_may_reply(spin->devices) || !may_pay(spin))
        return false;
    /* A doorbell would cost the worker a system call. The other signal is shared among queues. */
    struct ps_reply_signal *signal = ps_devices_signal(spin->devices, spin->listener);
    if (spin->listener == PS_CALLBACK_THREAD && signal->is_armed)
        signal->is_armed = 0;
    uint64_t time = spin_time(spin->devices);
    ps_unlock(spin->devices->core);
    bool has_come = false;
    for (uint64_t end = ps_now() + time; !has_come && ps_now() < end; ps_relax())
        has_come = ps_spin_sees_work(spin);
    ps_lock(spin->devices->core);
    spin->misses = has_come ? 0 : (uint32_t)ps_min(spin->misses + 1, MOST_MISSES);
    spin->waits_to_skip = (1U << spin->misses) - 1;
    return has_come;
}

static void lock_again(void *core)
{
    ps_disable_cancel();
    ps_lock(core);
}

void ps_sleep_for_work(const struct ps_spin *spin, uint64_t deadline, int cancel_state)
{
    int timeout_ms = ps_poll_timeout(deadline);
    ps_unlock(spin->devices->core);
    pthread_cleanup_push(lock_again, spin->devices->core);
    ps_restore_cancel(&cancel_state);
    poll(&(struct pollfd){.fd = spin->tasks->fd, .events = POLLIN}, 1, timeout_ms);
    pthread_cleanup_pop(true);
}
