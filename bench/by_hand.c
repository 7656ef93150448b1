/*
 * The pipelines get every advantage: memory from cuMemHostAlloc, graphs that are instantiated
 * before the clock starts, and no notice of a batch's end, since the host waits only once.
 */
#include "by_hand.h"

#include <cuda.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_DEPTH = 16, CEILING_COPY_BYTES = 64 << 20 };

static struct {
    CUfunction kernel;
    CUdeviceptr in; /* both as large as the host's data */
    CUdeviceptr out;
    CUstream streams[MAX_DEPTH];
    CUevent uploaded[MAX_DEPTH];
    CUevent computed[MAX_DEPTH];
    CUevent downloaded[MAX_DEPTH];
    struct host_data pinned;
} gpu;

static void check_driver(CUresult result, const char *call)
{
    const char *name = NULL;
    if (result != CUDA_SUCCESS)
        die("%s: %s", call, cuGetErrorName(result, &name) == CUDA_SUCCESS ? name : "no driver");
}

#define CHECK(call) check_driver((call), #call)

static void compile_kernel(CUdevice device)
{
    int major = 0;
    int minor = 0;
    CHECK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    CHECK(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
    char architecture[32];
    (void)snprintf(architecture, sizeof architecture, "-arch=sm_%d%d", major, minor);

    nvrtcProgram program = NULL;
    size_t size = 0;
    if (nvrtcCreateProgram(&program, kernel_source, NULL, 0, NULL, NULL) != NVRTC_SUCCESS ||
        nvrtcCompileProgram(program, 1, (const char *[]){architecture}) != NVRTC_SUCCESS ||
        nvrtcGetCUBINSize(program, &size) != NVRTC_SUCCESS)
        die("NVRTC cannot compile the kernel");
    char *cubin = allocate(size);
    CUmodule module = NULL;
    nvrtcGetCUBIN(program, cubin);
    CHECK(cuModuleLoadData(&module, cubin));
    CHECK(cuModuleGetFunction(&gpu.kernel, module, "scramble"));
    nvrtcDestroyProgram(&program);
    free(cubin);
}

static void open_gpu(size_t total_bytes)
{
    CUdevice device = 0;
    CUcontext context = NULL;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    compile_kernel(device);
    CHECK(cuMemAlloc(&gpu.in, total_bytes));
    CHECK(cuMemAlloc(&gpu.out, total_bytes));
    CHECK(cuMemHostAlloc((void **)&gpu.pinned.in, total_bytes, 0));
    CHECK(cuMemHostAlloc((void **)&gpu.pinned.out, total_bytes, 0));
    fill(gpu.pinned, total_bytes);
    for (size_t i = 0; i < MAX_DEPTH; i++) {
        CHECK(cuStreamCreate(&gpu.streams[i], CU_STREAM_NON_BLOCKING));
        CHECK(cuEventCreate(&gpu.uploaded[i], CU_EVENT_DISABLE_TIMING));
        CHECK(cuEventCreate(&gpu.computed[i], CU_EVENT_DISABLE_TIMING));
        CHECK(cuEventCreate(&gpu.downloaded[i], CU_EVENT_DISABLE_TIMING));
    }
}

static size_t batch_count(const struct workload *work)
{
    return work->total_bytes / work->batch_bytes;
}

static void upload(struct host_data data, const struct workload *work, size_t batch, size_t slot,
                   CUstream stream)
{
    size_t size = work->batch_bytes;
    CHECK(cuMemcpyHtoDAsync(gpu.in + slot * size, data.in + batch * size, size, stream));
}

static void launch(const struct workload *work, size_t slot, CUstream stream)
{
    CUdeviceptr in = gpu.in + slot * work->batch_bytes;
    CUdeviceptr out = gpu.out + slot * work->batch_bytes;
    unsigned count = (unsigned)(work->batch_bytes / ITEM_BYTES);
    unsigned rounds = work->rounds;
    CHECK(cuLaunchKernel(gpu.kernel, count / BLOCK_THREADS, 1, 1, BLOCK_THREADS, 1, 1, 0, stream,
                         (void *[]){&in, &out, &count, &rounds}, NULL));
}

static void download(struct host_data data, const struct workload *work, size_t batch, size_t slot,
                     CUstream stream)
{
    size_t size = work->batch_bytes;
    CHECK(cuMemcpyDtoHAsync(data.out + batch * size, gpu.out + slot * size, size, stream));
}

static void queue_batch(struct host_data data, const struct workload *work, size_t batch,
                        size_t slot)
{
    upload(data, work, batch, slot, gpu.streams[slot]);
    launch(work, slot, gpu.streams[slot]);
    download(data, work, batch, slot, gpu.streams[slot]);
}

static void run_serial(struct contender *self, const struct workload *work)
{
    for (size_t batch = 0; batch < batch_count(work); batch++) {
        queue_batch(self->data, work, batch, 0);
        CHECK(cuStreamSynchronize(gpu.streams[0]));
    }
}

static void run_stream_per_batch(struct contender *self, const struct workload *work)
{
    for (size_t batch = 0; batch < batch_count(work); batch++)
        queue_batch(self->data, work, batch, batch % self->depth);
    CHECK(cuCtxSynchronize());
}

static void run_stage_streams(struct contender *self, const struct workload *work)
{
    CUstream up = gpu.streams[0];
    CUstream compute = gpu.streams[1];
    CUstream down = gpu.streams[2];
    for (size_t batch = 0; batch < batch_count(work); batch++) {
        size_t slot = batch % self->depth;
        CHECK(cuStreamWaitEvent(up, gpu.downloaded[slot], 0));
        upload(self->data, work, batch, slot, up);
        CHECK(cuEventRecord(gpu.uploaded[slot], up));
        CHECK(cuStreamWaitEvent(compute, gpu.uploaded[slot], 0));
        launch(work, slot, compute);
        CHECK(cuEventRecord(gpu.computed[slot], compute));
        CHECK(cuStreamWaitEvent(down, gpu.computed[slot], 0));
        download(self->data, work, batch, slot, down);
        CHECK(cuEventRecord(gpu.downloaded[slot], down));
    }
    CHECK(cuCtxSynchronize());
}

static void build_graphs(struct contender *self, const struct workload *work)
{
    CUgraphExec *graphs = self->state = allocate(batch_count(work) * sizeof(CUgraphExec));
    for (size_t batch = 0; batch < batch_count(work); batch++) {
        size_t slot = batch % self->depth;
        CUgraph graph = NULL;
        CHECK(cuStreamBeginCapture(gpu.streams[slot], CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
        queue_batch(self->data, work, batch, slot);
        CHECK(cuStreamEndCapture(gpu.streams[slot], &graph));
        CHECK(cuGraphInstantiateWithFlags(&graphs[batch], graph, 0));
        CHECK(cuGraphDestroy(graph));
    }
}

static void run_graphs(struct contender *self, const struct workload *work)
{
    CUgraphExec *graphs = self->state;
    for (size_t batch = 0; batch < batch_count(work); batch++)
        CHECK(cuGraphLaunch(graphs[batch], gpu.streams[batch % self->depth]));
    CHECK(cuCtxSynchronize());
}

static void destroy_graphs(struct contender *self, const struct workload *work)
{
    CUgraphExec *graphs = self->state;
    for (size_t batch = 0; batch < batch_count(work); batch++)
        CHECK(cuGraphExecDestroy(graphs[batch]));
    free(graphs);
}

/* The ceiling only copies, so the results that it brings back are computed beforehand. */
static void compute_ahead(struct contender *self, const struct workload *work)
{
    CUdeviceptr *results = self->state = allocate(sizeof *results);
    CHECK(cuMemAlloc(results, work->total_bytes));
    for (size_t batch = 0; batch < batch_count(work); batch++) {
        upload(self->data, work, batch, batch, gpu.streams[0]);
        launch(work, batch, gpu.streams[0]);
    }
    CHECK(cuMemcpyDtoDAsync(*results, gpu.out, work->total_bytes, gpu.streams[0]));
    CHECK(cuCtxSynchronize());
}

static void run_ceiling(struct contender *self, const struct workload *work)
{
    CUdeviceptr results = *(CUdeviceptr *)self->state;
    for (size_t at = 0; at < work->total_bytes; at += CEILING_COPY_BYTES) {
        CHECK(
            cuMemcpyHtoDAsync(gpu.in + at, self->data.in + at, CEILING_COPY_BYTES, gpu.streams[0]));
        CHECK(cuMemcpyDtoHAsync(self->data.out + at, results + at, CEILING_COPY_BYTES,
                                gpu.streams[1]));
    }
    CHECK(cuCtxSynchronize());
}

static void free_results(struct contender *self, const struct workload *work)
{
    (void)work;
    CHECK(cuMemFree(*(CUdeviceptr *)self->state));
    free(self->state);
}

void enter_by_hand(struct field *field, size_t total_bytes)
{
    open_gpu(total_bytes);
    struct host_data pageable = {allocate(total_bytes), allocate(total_bytes)};
    fill(pageable, total_bytes);
    enter(field, (struct contender){"duplex ceiling", CEILING, gpu.pinned, .prepare = compute_ahead,
                                    .run = run_ceiling, .tidy = free_results});
    enter(field,
          (struct contender){"serial pageable", SERIAL_PAGEABLE, pageable, .run = run_serial});
    enter(field, (struct contender){"serial pinned", SERIAL_PINNED, gpu.pinned, .run = run_serial});

    static const struct contender families[] = {
        {"stage streams", .run = run_stage_streams},
        {"stream per batch", .run = run_stream_per_batch},
        {"graphs", .prepare = build_graphs, .run = run_graphs, .tidy = destroy_graphs},
    };
    static const unsigned depths[] = {3, 4, 6, 8, MAX_DEPTH};
    for (size_t f = 0; f < sizeof families / sizeof *families; f++) {
        for (size_t d = 0; d < sizeof depths / sizeof *depths; d++) {
            struct contender *entry = enter(field, families[f]);
            entry->role = BY_HAND;
            entry->family = families[f].name;
            entry->data = gpu.pinned;
            entry->depth = depths[d];
            (void)snprintf(entry->name, sizeof entry->name, "%.24s, depth %u", families[f].name,
                           depths[d]);
        }
    }
}

static double microseconds_on_gpu(const struct workload *work, bool of_kernel)
{
    enum { REPEATS = 16 };
    CUevent times[2];
    CHECK(cuEventCreate(&times[0], CU_EVENT_DEFAULT));
    CHECK(cuEventCreate(&times[1], CU_EVENT_DEFAULT));
    /* The first half warms up. */
    for (size_t half = 0; half < 2; half++) {
        for (size_t batch = 0; batch < REPEATS; batch++) {
            if (of_kernel)
                launch(work, batch, gpu.streams[0]);
            else
                upload(gpu.pinned, work, batch, batch, gpu.streams[0]);
        }
        CHECK(cuEventRecord(times[half], gpu.streams[0]));
    }
    float milliseconds = 0;
    CHECK(cuEventSynchronize(times[1]));
    CHECK(cuEventElapsedTime(&milliseconds, times[0], times[1]));
    CHECK(cuEventDestroy(times[0]));
    CHECK(cuEventDestroy(times[1]));
    return 1000.0 * (double)milliseconds / REPEATS;
}

struct balance balance_kernel_with_copy(size_t batch_bytes)
{
    struct workload work = {.batch_bytes = batch_bytes, .rounds = 1000};
    double copy = microseconds_on_gpu(&work, false);
    for (int step = 0; step < 4; step++)
        work.rounds = 1 + (unsigned)(work.rounds * copy / microseconds_on_gpu(&work, true));
    return (struct balance){work.rounds, microseconds_on_gpu(&work, true), copy};
}
