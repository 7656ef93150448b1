/* The worker's main role: takes requests from the client's ring and replies to them. */
#ifndef PS_WORKER_SERVE_H
#define PS_WORKER_SERVE_H

#include "device/device.h"

/* Reports the device as ready, and serves until asked to stop. A failure is in the device's
 * error. */
int ps_serve(struct ps_device *device, uint32_t depth);

/* Tells the client why this worker cannot go on. */
void ps_report_failure(const struct ps_error *error);

#endif
