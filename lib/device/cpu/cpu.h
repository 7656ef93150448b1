/* The "cpu" device: host memory, a thread for each stream, and kernels in shared objects. */
#ifndef PS_DEVICE_CPU_CPU_H
#define PS_DEVICE_CPU_CPU_H

#include "device/device.h"

int ps_cpu_open(struct ps_device **device, struct ps_error *error);

#endif
