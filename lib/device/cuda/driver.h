/* The CUDA driver's entry points, loaded at run time. */
#ifndef PS_DEVICE_CUDA_DRIVER_H
#define PS_DEVICE_CUDA_DRIVER_H

#include "base/error.h"

#include <cudaTypedefs.h>

/* Entry points are requested as they were in this release, whichever toolkit built Penstock. */
enum { PS_DRIVER_API_VERSION = 12000 };

/* Each entry has the revision of its signature that was current in that release. */
#define PS_DRIVER_CALLS(X)                                                                         \
    X(Init, 2000)                                                                                  \
    X(GetErrorName, 6000)                                                                          \
    X(GetErrorString, 6000)                                                                        \
    X(DriverGetVersion, 2020)                                                                      \
    X(DeviceGetCount, 2000)                                                                        \
    X(DeviceGet, 2000)                                                                             \
    X(DeviceGetName, 2000)                                                                         \
    X(DeviceGetUuid, 11040)                                                                        \
    X(DeviceGetAttribute, 2000)                                                                    \
    X(DeviceTotalMem, 3020)                                                                        \
    X(DevicePrimaryCtxRetain, 7000)                                                                \
    X(CtxSetCurrent, 4000)                                                                         \
    X(CtxSetLimit, 3010)                                                                           \
    X(MemHostRegister, 6050)                                                                       \
    X(MemHostUnregister, 4000)                                                                     \
    X(MemHostGetDevicePointer, 3020)                                                               \
    X(MemAlloc, 3020)                                                                              \
    X(MemFree, 3020)                                                                               \
    X(MemGetAllocationGranularity, 10020)                                                          \
    X(MemCreate, 10020)                                                                            \
    X(MemRelease, 10020)                                                                           \
    X(MemAddressReserve, 10020)                                                                    \
    X(MemAddressFree, 10020)                                                                       \
    X(MemMap, 10020)                                                                               \
    X(MemUnmap, 10020)                                                                             \
    X(MemSetAccess, 10020)                                                                         \
    X(MemcpyHtoDAsync, 3020)                                                                       \
    X(MemcpyDtoHAsync, 3020)                                                                       \
    X(MemcpyDtoDAsync, 3020)                                                                       \
    X(Memcpy2DAsync, 3020)                                                                         \
    X(MemsetD8Async, 3020)                                                                         \
    X(ModuleLoadData, 2000)                                                                        \
    X(ModuleUnload, 2000)                                                                          \
    X(ModuleGetFunction, 2000)                                                                     \
    X(ModuleGetGlobal, 3020)                                                                       \
    X(FuncGetModule, 11000)                                                                        \
    X(FuncGetAttribute, 2020)                                                                      \
    X(FuncSetAttribute, 9000)                                                                      \
    X(OccupancyMaxPotentialBlockSize, 6050)                                                        \
    X(LaunchKernel, 4000)                                                                          \
    X(GraphCreate, 10000)                                                                          \
    X(GraphAddKernelNode, 12000)                                                                   \
    X(GraphInstantiateWithFlags, 11040)                                                            \
    X(GraphExecKernelNodeSetParams, 12000)                                                         \
    X(GraphLaunch, 10000)                                                                          \
    X(GraphExecDestroy, 10000)                                                                     \
    X(GraphDestroy, 10000)                                                                         \
    X(StreamCreateWithPriority, 5050)                                                              \
    X(StreamSynchronize, 2000)                                                                     \
    X(StreamWaitEvent, 3020)                                                                       \
    X(StreamWriteValue32, 11070)                                                                   \
    X(EventCreate, 2000)                                                                           \
    X(EventRecord, 2000)                                                                           \
    X(EventElapsedTime, 2000)                                                                      \
    X(EventQuery, 2000)                                                                            \
    X(EventSynchronize, 2000)

struct ps_driver {
#define PS_DRIVER_FIELD(name, version) PFN_cu##name##_v##version name;
    PS_DRIVER_CALLS(PS_DRIVER_FIELD)
#undef PS_DRIVER_FIELD
#if CUDA_VERSION >= 12080
    PFN_cuMemcpyBatchAsync_v12080 MemcpyBatchAsync; /* NULL with an older driver */
#endif
};

/* Loads and initialises the driver. Returns ENODEVICE or ESETUP. */
int ps_driver_load(struct ps_driver *driver, struct ps_error *error);

/* Turns a result into a status: 0, EFAULT, ENOMEM, or else `otherwise`. */
int ps_driver_check(const struct ps_driver *driver, CUresult result, const char *call,
                    int otherwise, struct ps_error *error);

#endif
