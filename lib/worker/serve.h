/* The worker's main loop. Each iteration retires an ended flight and replies for it, reads new
 * requests from the client's ring, and lets the scheduler start a flight. */
#ifndef PS_WORKER_SERVE_H
#define PS_WORKER_SERVE_H

#include "device/device.h"
#include "wire/channel.h"

/* The memory that the worker shares with the client. */
struct ps_shared {
    struct ps_channel_memory *channel;
    struct ps_run_memory *runs;
    char *pool;
    uint64_t pool_size;
};

int ps_shared_map(struct ps_shared *shared, struct ps_error *error);

/* Reports the device as ready, and serves until dismissed. After a failure it fills in
 * `failure`. */
int ps_serve(const struct ps_shared *shared, struct ps_device *device, uint32_t depth,
             struct ps_report *failure);

/* Tells the client why this worker cannot go on. */
void ps_report_failure(struct ps_report *failure);

#endif
