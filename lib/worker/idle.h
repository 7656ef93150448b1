/* How a worker waits when it has nothing to do. */
#ifndef PS_WORKER_IDLE_H
#define PS_WORKER_IDLE_H

#include "wire/ring.h"

#include <penstock/runtime.h>

struct ps_idle {
    penstock_waiting waiting;
    uint64_t waited;          /* since the last progress */
    uint64_t longest;         /* the time until something is due, or PS_NEVER */
    bool polls;               /* the caller polls the device, or a full ring */
    struct ps_ring *requests; /* the ring whose next request ends the wait, or NULL */
};

/* A zeroed struct is valid. */
struct ps_idle_history {
    uint32_t long_pauses; /* in a row */
    bool has_rung;        /* the doorbell has yet to be cleared */
};

/* Call it when a batch comes to a worker that has had nothing to do for this long. */
void ps_idle_note_pause(struct ps_idle_history *history, uint64_t time);

/* Spins briefly or sleeps, once. */
void ps_idle(struct ps_idle state, struct ps_idle_history *history);

#endif
