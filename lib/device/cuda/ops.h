/* The "cuda" device's state, and its operations on the driver. gpu.c opens the device. */
#ifndef PS_DEVICE_CUDA_OPS_H
#define PS_DEVICE_CUDA_OPS_H

#include "device/cuda/graphs.h"

/* The stack that the driver gives each thread unless the limit is raised. */
enum { PS_DEFAULT_STACK_BYTES = 1024 };

struct gpu {
    struct ps_device base;
    struct ps_driver driver;
    CUdevice ordinal;
    struct ps_graphs graphs;
    uint32_t stack_limit;
    uint32_t local_bytes;  /* that the driver has reserved for each thread */
    CUmodule stack_module; /* of the kernel that the limit was raised for, or NULL */
};

extern const struct ps_device_ops ps_gpu_ops;

static inline struct ps_driver *driver_of(struct ps_device *device)
{
    return &((struct gpu *)device)->driver;
}

/* Makes a driver call, and gives the status `otherwise` to errors that have none of their own. */
#define CALL_OR(otherwise, device, name, ...)                                                      \
    ps_driver_check(driver_of(device), driver_of(device)->name(__VA_ARGS__), "cu" #name,           \
                    (otherwise), &(device)->error)
#define CALL(device, name, ...) CALL_OR(PENSTOCK_ESYSTEM, device, name, __VA_ARGS__)

#if CUDA_VERSION >= 12080
static inline bool has_batched_copies(struct ps_device *device)
{
    return driver_of(device)->MemcpyBatchAsync;
}
#else
#define has_batched_copies(device) false
#endif

#endif
