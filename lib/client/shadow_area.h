/*
 * The memory for shadows. Only open batches hold any of it, so a wait for room always ends, which
 * it would not in the pool: callers who hold their buffers would be waiting for each other.
 */
#ifndef PS_CLIENT_SHADOW_AREA_H
#define PS_CLIENT_SHADOW_AREA_H

#include "base/ranges.h"
#include "client/shared_memory.h"
#include "client/tasks.h"

#include <penstock/common.h>

#include <pthread.h>

struct ps_shadow_area {
    int fd;
    pthread_mutex_t reserving; /* its own, so that reserving holds up no batch */
    struct ps_shared_memory memory;

    /* Once it is reserved, the runtime's lock guards these. */
    struct ps_ranges ranges;
    struct ps_list line; /* of those who wait for room */
    void *in_outs;       /* a tsearch() tree of the ranges of the pool that shadows stand for */
};

/* A place in the line. Each pipeline has one, and so has each thread that blocks. */
struct ps_shadow_waiter {
    struct ps_node node;
    uint64_t size;               /* 0 while it is not in the line */
    penstock_pipeline *pipeline; /* to call back, or NULL for a thread */
    bool armed;                  /* it has been refused since its last turn */
    struct ps_task turn;
};

/* Once it is initialised it may be closed, whether or not it has opened. */
void ps_shadow_area_init(struct ps_shadow_area *area);
int ps_shadow_area_open(struct ps_shadow_area *area, struct ps_error *error);
void ps_shadow_area_close(struct ps_shadow_area *area);

/* Does nothing after its first success. */
int ps_shadow_area_reserve(struct ps_shadow_area *area, uint64_t size, struct ps_error *error);

#endif
