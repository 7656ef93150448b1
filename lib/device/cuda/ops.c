#include "device/cuda/ops.h"

#include "device/cuda/read_only.h"

static void await_kernels(struct ps_device *device)
{
    if (device->await_kernels)
        device->await_kernels(device->user);
}

static int pin(struct ps_device *device, void *host, uint64_t size, uint64_t *address)
{
    CUdeviceptr pointer = 0;
    int status = CALL(device, MemHostRegister, host, size, CU_MEMHOSTREGISTER_DEVICEMAP);
    if (status == 0)
        status = CALL(device, MemHostGetDevicePointer, &pointer, host, 0);
    *address = pointer;
    return status;
}

static void unpin(struct ps_device *device, void *host)
{
    await_kernels(device);
    driver_of(device)->MemHostUnregister(host);
}

static int allocate(struct ps_device *device, uint64_t size, uint64_t *address)
{
    CUdeviceptr pointer = 0;
    int status = CALL(device, MemAlloc, &pointer, size);
    *address = pointer;
    return status;
}

/* Releasing, unpinning and unloading fail only after a sticky error, which the next call reports.
 */
static void release(struct ps_device *device, uint64_t address, uint64_t size)
{
    (void)size;
    await_kernels(device);
    driver_of(device)->MemFree(address);
}

static int allocate_read_only(struct ps_device *device, uint64_t size, struct ps_read_only *memory)
{
    struct gpu *gpu = (struct gpu *)device;
    CUresult result = ps_read_only_map(&gpu->driver, gpu->ordinal, size, memory);
    /* A new worker would fail in the same way, so this fails the constant and not the worker. */
    int otherwise = result == CUDA_ERROR_NOT_SUPPORTED ? PENSTOCK_ELAUNCH : PENSTOCK_ESYSTEM;
    return ps_driver_check(&gpu->driver, result, "a read-only mapping", otherwise, &device->error);
}

static void release_read_only(struct ps_device *device, struct ps_read_only memory, uint64_t size)
{
    ps_read_only_unmap(driver_of(device), memory, size);
}

static int load(struct ps_device *device, const void *image, size_t size, struct ps_module **module)
{
    (void)size;
    await_kernels(device);
    return CALL_OR(PENSTOCK_ELAUNCH, device, ModuleLoadData, (CUmodule *)module, image);
}

/* The driver waits for the work that is queued, and moves the threads' local memory. */
static int set_stack_limit(struct gpu *gpu, uint32_t bytes, CUmodule module)
{
    await_kernels(&gpu->base);
    ps_graphs_clear(&gpu->graphs, &gpu->driver);
    int status = CALL_OR(PENSTOCK_ELAUNCH, &gpu->base, CtxSetLimit, CU_LIMIT_STACK_SIZE, bytes);
    if (status == 0) {
        gpu->stack_limit = gpu->local_bytes = bytes;
        gpu->stack_module = module;
    }
    return status;
}

/* The driver reserves the stack limit for every thread that the GPU can hold, which takes
 * gibibytes. So the limit is raised only at a launch, which a standby never makes, and is lowered
 * again when the module is unloaded. */
static int ensure_stack(struct ps_device *device, const struct ps_launch *work)
{
    struct gpu *gpu = (struct gpu *)device;
    /* For a kernel that cannot recurse, the launch itself moves the local memory. */
    if (work->function->local_bytes > gpu->local_bytes) {
        await_kernels(device);
        gpu->local_bytes = work->function->local_bytes;
    }
    uint32_t bytes = work->layout->stack_limit;
    if (bytes <= gpu->stack_limit)
        return 0;
    CUmodule module = NULL;
    int status = CALL(device, FuncGetModule, &module, work->function->handle);
    if (status == 0)
        status = set_stack_limit(gpu, bytes, module);
    if (ps_is_refusal(status))
        ps_error_wrap(&device->error,
                      "it can recurse, and the GPU has no room for a stack of %u bytes for each "
                      "thread; compile it with a lower stack_bytes",
                      bytes);
    return status;
}

static void unload(struct ps_device *device, struct ps_module *module)
{
    struct gpu *gpu = (struct gpu *)device;
    await_kernels(device);
    ps_graphs_clear(&gpu->graphs, &gpu->driver);
    gpu->driver.ModuleUnload((CUmodule)module);
    if ((CUmodule)module == gpu->stack_module)
        (void)set_stack_limit(gpu, PS_DEFAULT_STACK_BYTES, NULL);
}

static int find_variable(struct ps_device *device, struct ps_module *module, const char *symbol,
                         uint64_t *address, uint64_t *size)
{
    CUdeviceptr pointer = 0;
    size_t bytes = 0;
    int status = CALL_OR(PENSTOCK_ELAUNCH, device, ModuleGetGlobal, &pointer, &bytes,
                         (CUmodule)module, symbol);
    *address = pointer;
    *size = bytes;
    return status;
}

static int find(struct ps_device *device, struct ps_module *module, const char *symbol,
                struct ps_function *function)
{
    CUfunction kernel = NULL;
    int max_threads = 0;
    int static_bytes = 0;
    int local_bytes = 0;
    int status =
        CALL_OR(PENSTOCK_ELAUNCH, device, ModuleGetFunction, &kernel, (CUmodule)module, symbol);
    if (status == 0)
        status = CALL_OR(PENSTOCK_ELAUNCH, device, FuncGetAttribute, &max_threads,
                         CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel);
    if (status == 0)
        status = CALL_OR(PENSTOCK_ELAUNCH, device, FuncGetAttribute, &static_bytes,
                         CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel);
    if (status == 0)
        status = CALL_OR(PENSTOCK_ELAUNCH, device, FuncGetAttribute, &local_bytes,
                         CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, kernel);

    /* Without this, static and dynamic shared memory together stop at 48 KiB. */
    int dynamic_bytes = (int)device->facts.limits.shared_bytes - static_bytes;
    if (status == 0)
        status = CALL_OR(PENSTOCK_ELAUNCH, device, FuncSetAttribute, kernel,
                         CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, dynamic_bytes);

    int blocks_to_fill = 0;
    int best_threads = 0;
    if (status == 0)
        status = CALL_OR(PENSTOCK_ELAUNCH, device, OccupancyMaxPotentialBlockSize, &blocks_to_fill,
                         &best_threads, kernel, NULL, 0, PS_DEFAULT_BLOCK_THREADS);
    *function = (struct ps_function){.handle = kernel,
                                     .best_threads = best_threads > 0 ? (uint32_t)best_threads : 1,
                                     .max_threads = (uint32_t)max_threads,
                                     .max_shared_bytes = (uint32_t)dynamic_bytes,
                                     .local_bytes = (uint32_t)local_bytes};
    return status;
}

/* A lower number is a higher priority, and the driver clamps it to what the GPU has. */
static int create_stream(struct ps_device *device, bool is_urgent, struct ps_stream **stream)
{
    return CALL(device, StreamCreateWithPriority, (CUstream *)stream, CU_STREAM_NON_BLOCKING,
                is_urgent ? -1 : 0);
}

static int create_event(struct ps_device *device, struct ps_event **event)
{
    return CALL(device, EventCreate, (CUevent *)event, CU_EVENT_DISABLE_TIMING);
}

static int synchronize(struct ps_device *device, struct ps_stream *stream)
{
    return CALL(device, StreamSynchronize, (CUstream)stream);
}

static int query(struct ps_device *device, struct ps_event *event)
{
    CUresult result = driver_of(device)->EventQuery((CUevent)event);
    if (result == CUDA_ERROR_NOT_READY)
        return PENSTOCK_EPENDING;
    /* The event is complete, but unlike a query, a synchronize flushes the device's printf
     * buffer. */
    if (result == CUDA_SUCCESS)
        return CALL(device, EventSynchronize, (CUevent)event);
    return ps_driver_check(driver_of(device), result, "cuEventQuery", PENSTOCK_ESYSTEM,
                           &device->error);
}

static int create_timing_event(struct ps_device *device, struct ps_timing_event **event)
{
    return CALL(device, EventCreate, (CUevent *)event, CU_EVENT_DEFAULT);
}

static int time_between(struct ps_device *device, struct ps_timing_event *from,
                        struct ps_timing_event *to, int64_t *time)
{
    float milliseconds = 0;
    int status = CALL(device, EventElapsedTime, &milliseconds, (CUevent)from, (CUevent)to);
    *time = (int64_t)((double)milliseconds * 1e6);
    return status;
}

static int record_timing_event(struct ps_device *device, struct ps_stream *stream,
                               struct ps_timing_event *event)
{
    return CALL(device, EventRecord, (CUevent)event, (CUstream)stream);
}

static int record(struct ps_device *device, struct ps_stream *stream, struct ps_event *event)
{
    return CALL(device, EventRecord, (CUevent)event, (CUstream)stream);
}

static int wait_for(struct ps_device *device, struct ps_stream *stream, struct ps_event *event)
{
    return CALL(device, StreamWaitEvent, (CUstream)stream, (CUevent)event, 0);
}

static int upload(struct ps_device *device, struct ps_stream *stream, uint64_t to, const void *from,
                  uint64_t size)
{
    return CALL(device, MemcpyHtoDAsync, to, from, size, (CUstream)stream);
}

static int download(struct ps_device *device, struct ps_stream *stream, void *to, uint64_t from,
                    uint64_t size)
{
    return CALL(device, MemcpyDtoHAsync, to, from, size, (CUstream)stream);
}

static int move_rows(struct ps_device *device, struct ps_stream *stream, const struct ps_rows *rows)
{
    /* Of each side's two addresses, the driver reads the one that its type names. */
    CUDA_MEMCPY2D move = {
        .srcMemoryType = rows->to_device ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .srcHost = rows->host,
        .srcDevice = rows->address,
        .srcPitch = rows->to_device ? rows->pitch : rows->width,
        .dstMemoryType = rows->to_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
        .dstHost = rows->host,
        .dstDevice = rows->address,
        .dstPitch = rows->to_device ? rows->width : rows->pitch,
        .WidthInBytes = rows->width,
        .Height = rows->count};
    return CALL(device, Memcpy2DAsync, &move, (CUstream)stream);
}

#if CUDA_VERSION >= 12080
static int move_many(struct ps_device *device, struct ps_stream *stream,
                     const struct ps_copies *copies)
{
    if (copies->count == 1 || !has_batched_copies(device))
        return ps_move_each(device, stream, copies);
    CUdeviceptr hosts[PS_MAX_COPIES];
    CUdeviceptr addresses[PS_MAX_COPIES];
    for (uint32_t i = 0; i < copies->count; i++) {
        hosts[i] = (uintptr_t)copies->hosts[i];
        addresses[i] = copies->addresses[i];
    }
    CUmemcpyAttributes in_order = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    size_t first = 0;
    size_t failed;
    return CALL(device, MemcpyBatchAsync, copies->to_device ? addresses : hosts,
                copies->to_device ? hosts : addresses, (size_t *)copies->sizes, copies->count,
                &in_order, &first, 1, &failed, (CUstream)stream);
}
#else
#define move_many ps_move_each
#endif

static int copy(struct ps_device *device, struct ps_stream *stream, uint64_t to, uint64_t from,
                uint64_t size)
{
    return CALL(device, MemcpyDtoDAsync, to, from, size, (CUstream)stream);
}

static int zero(struct ps_device *device, struct ps_stream *stream, uint64_t to, uint64_t size)
{
    return CALL(device, MemsetD8Async, to, 0, size, (CUstream)stream);
}

static int write_marker(struct ps_device *device, struct ps_stream *stream, uint64_t to,
                        uint32_t value)
{
    return CALL(device, StreamWriteValue32, (CUstream)stream, to, value,
                CU_STREAM_WRITE_VALUE_DEFAULT);
}

static int launch(struct ps_device *device, struct ps_stream *stream, const struct ps_launch *work)
{
    int status = ensure_stack(device, work);
    if (status != 0)
        return status;
    void *params[PENSTOCK_MAX_PARAMS + 1];
    const uint32_t *grid = work->shape.grid;
    const uint32_t *block = work->shape.block;
    return CALL_OR(PENSTOCK_ELAUNCH, device, LaunchKernel, work->function->handle, grid[0], grid[1],
                   grid[2], block[0], block[1], block[2], (unsigned)work->shape.shared_bytes,
                   (CUstream)stream, ps_point_to_arguments(work, params), NULL);
}

static int replay(struct ps_device *device, struct ps_stream *stream, uint32_t frame,
                  const struct ps_launch *launches, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        int status = ensure_stack(device, &launches[i]);
        if (status != 0)
            return status;
    }
    CUresult result = ps_graphs_replay(&((struct gpu *)device)->graphs, driver_of(device),
                                       (CUstream)stream, frame, launches, count);
    return ps_driver_check(driver_of(device), result, "a graph", PENSTOCK_ELAUNCH, &device->error);
}

const struct ps_device_ops ps_gpu_ops = {
    .pin = pin,
    .unpin = unpin,
    .allocate = allocate,
    .release = release,
    .allocate_read_only = allocate_read_only,
    .release_read_only = release_read_only,
    .load = load,
    .unload = unload,
    .find = find,
    .find_variable = find_variable,
    .create_stream = create_stream,
    .create_event = create_event,
    .synchronize = synchronize,
    .query = query,
    .create_timing_event = create_timing_event,
    .time_between = time_between,
    .record = record,
    .wait = wait_for,
    .record_timing_event = record_timing_event,
    .upload = upload,
    .download = download,
    .move_rows = move_rows,
    .move_many = move_many,
    .copy = copy,
    .zero = zero,
    .write_marker = write_marker,
    .launch = launch,
    .replay = replay,
};
