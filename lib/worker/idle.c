#include "worker/idle.h"

#include "base/clock.h"
#include "base/io.h"
#include "base/numbers.h"
#include "base/processor.h"
#include "wire/startup.h"

#include <poll.h>

/*
 * The driver has no descriptor to sleep on, so a worker with flights on the device polls. It spins
 * for a moment after each step, which keeps small batches quick. It then naps for a fraction of the
 * time that it has waited, which bounds both the added latency and the CPU time of a long kernel. A
 * worker with no flights spins for as long as a sleeping client can take to wake and submit, unless
 * the latest batches each came after a longer pause.
 */
#define BUSY_SPIN_TIME (50 * PS_MICROSECOND)
#define IDLE_SPIN_TIME (100 * PS_MICROSECOND)
#define SHORTEST_NAP (20 * PS_MICROSECOND)
#define LONGEST_NAP PS_MILLISECOND
#define LONG_PAUSE (4 * IDLE_SPIN_TIME)
enum { WAIT_PER_NAP = 8, PAUSES = 4, LONG_PAUSES_IN_A_ROW = 2 };

void ps_idle_note_pause(struct ps_idle_history *history, uint64_t time)
{
    history->long_pauses =
        time < LONG_PAUSE ? 0 : (uint32_t)ps_min(history->long_pauses + 1, LONG_PAUSES_IN_A_ROW);
}

static bool spins(struct ps_idle state, const struct ps_idle_history *history)
{
    if (state.waiting != PENSTOCK_WAIT_ADAPTIVE)
        return state.waiting == PENSTOCK_WAIT_SPIN;
    if (state.polls)
        return state.waited < BUSY_SPIN_TIME;
    return state.waited < IDLE_SPIN_TIME && history->long_pauses < LONG_PAUSES_IN_A_ROW;
}

void ps_idle(struct ps_idle state, struct ps_idle_history *history)
{
    if (spins(state, history)) {
        for (int i = 0; i < PAUSES; i++)
            ps_relax();
        return;
    }
    uint64_t time = state.longest;
    if (state.polls)
        time = ps_min(time, ps_min(ps_max(state.waited / WAIT_PER_NAP, SHORTEST_NAP), LONGEST_NAP));
    struct timespec nap = ps_timespec(time);
    struct pollfd doorbell = {.fd = PS_FD_REQUEST_DOORBELL, .events = POLLIN};
    /* The doorbell is cleared only now, so that the batch that rang it did not wait for that. A
     * ring in between may be lost, so the caller has to look again before it sleeps. */
    if (history->has_rung) {
        ps_eventfd_clear(PS_FD_REQUEST_DOORBELL);
        history->has_rung = false;
        return;
    }
    history->has_rung = (!state.requests || ps_ring_arm(state.requests)) &&
                        ppoll(&doorbell, 1, time == PS_NEVER ? NULL : &nap, NULL) > 0;
    if (state.requests)
        ps_ring_disarm(state.requests);
}
