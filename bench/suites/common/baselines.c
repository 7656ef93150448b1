#include "suites/common/baselines.h"

#include <stdlib.h>

static struct baseline_resources gpu;
static CUevent uploaded[MAX_STREAMS];
static CUevent computed[MAX_STREAMS];
static CUevent downloaded[MAX_STREAMS];

const struct baseline_resources *open_baselines(size_t run_bytes)
{
    open_driver();
    CHECK(cuMemAlloc(&gpu.in, run_bytes));
    CHECK(cuMemAlloc(&gpu.out, run_bytes));
    CHECK(cuMemAlloc(&gpu.state, STATE_BYTES));
    CHECK(cuMemsetD8(gpu.state, 0, STATE_BYTES));
    for (size_t i = 0; i < MAX_STREAMS; i++) {
        CHECK(cuStreamCreate(&gpu.streams[i], CU_STREAM_NON_BLOCKING));
        CHECK(cuEventCreate(&uploaded[i], CU_EVENT_DISABLE_TIMING));
        CHECK(cuEventCreate(&computed[i], CU_EVENT_DISABLE_TIMING));
        CHECK(cuEventCreate(&downloaded[i], CU_EVENT_DISABLE_TIMING));
    }
    return &gpu;
}

static const char *input_of(const struct batches *batches)
{
    return batches->is_in_place ? batches->data.out : batches->data.in;
}

void queue_upload(const struct baseline *baseline, size_t batch, size_t buffer, CUstream stream)
{
    const struct batches *all = &baseline->batches;
    size_t at = offset_of(all, batch);
    CHECK(cuMemcpyHtoDAsync(gpu.in + buffer * all->bytes, input_of(all) + at, length_at(all, at),
                            stream));
}

static void launch_on(const struct baseline *baseline, size_t batch, CUdeviceptr in,
                      CUdeviceptr out, CUstream stream)
{
    const struct batches *all = &baseline->batches;
    unsigned count = (unsigned)(length_at(all, offset_of(all, batch)) / baseline->item_bytes);
    unsigned threads = count < BLOCK_THREADS ? count : BLOCK_THREADS;
    unsigned rounds = baseline->rounds;
    CHECK(cuLaunchKernel(baseline->kernel, (count + threads - 1) / threads, 1, 1, threads, 1, 1, 0,
                         stream, (void *[]){&in, &out, &count, &rounds, &gpu.state}, NULL));
}

void queue_launch(const struct baseline *baseline, size_t batch, size_t buffer, CUstream stream)
{
    size_t at = buffer * baseline->batches.bytes;
    launch_on(baseline, batch, gpu.in + at, gpu.out + at, stream);
}

static void queue_download(const struct baseline *baseline, size_t batch, size_t buffer,
                           CUstream stream)
{
    const struct batches *all = &baseline->batches;
    size_t at = offset_of(all, batch);
    CHECK(cuMemcpyDtoHAsync(all->data.out + at, gpu.out + buffer * all->bytes,
                            out_length_at(all, at), stream));
}

void queue_with_copies(const struct baseline *baseline, size_t batch, size_t buffer)
{
    queue_upload(baseline, batch, buffer, gpu.streams[buffer]);
    queue_launch(baseline, batch, buffer, gpu.streams[buffer]);
    queue_download(baseline, batch, buffer, gpu.streams[buffer]);
}

void queue_on_mapped_memory(const struct baseline *baseline, size_t batch, size_t buffer)
{
    size_t at = offset_of(&baseline->batches, batch);
    launch_on(baseline, batch, (uintptr_t)(input_of(&baseline->batches) + at),
              (uintptr_t)(baseline->batches.data.out + at), gpu.streams[buffer]);
}

void run_serial(const struct baseline *baseline)
{
    for (size_t batch = 0; batch < baseline->batches.count; batch++) {
        queue_with_copies(baseline, batch, 0);
        CHECK(cuStreamSynchronize(gpu.streams[0]));
    }
}

static void run_over_streams(const struct baseline *baseline, queue_fn *queue)
{
    for (size_t batch = 0; batch < baseline->batches.count; batch++)
        queue(baseline, batch, batch % baseline->depth);
    CHECK(cuCtxSynchronize());
}

void run_stream_per_batch(const struct baseline *baseline)
{
    run_over_streams(baseline, queue_with_copies);
}

void run_on_mapped_memory(const struct baseline *baseline)
{
    run_over_streams(baseline, queue_on_mapped_memory);
}

void run_stage_streams(const struct baseline *baseline)
{
    CUstream up = gpu.streams[0];
    CUstream compute = gpu.streams[1];
    CUstream down = gpu.streams[2];
    for (size_t batch = 0; batch < baseline->batches.count; batch++) {
        size_t buffer = batch % baseline->depth;
        CHECK(cuStreamWaitEvent(up, downloaded[buffer], 0));
        queue_upload(baseline, batch, buffer, up);
        CHECK(cuEventRecord(uploaded[buffer], up));
        CHECK(cuStreamWaitEvent(compute, uploaded[buffer], 0));
        queue_launch(baseline, batch, buffer, compute);
        CHECK(cuEventRecord(computed[buffer], compute));
        CHECK(cuStreamWaitEvent(down, computed[buffer], 0));
        queue_download(baseline, batch, buffer, down);
        CHECK(cuEventRecord(downloaded[buffer], down));
    }
    CHECK(cuCtxSynchronize());
}

void build_graphs(struct baseline *baseline, queue_fn *queue)
{
    baseline->graphs = allocate(baseline->batches.count * sizeof(CUgraphExec));
    for (size_t batch = 0; batch < baseline->batches.count; batch++) {
        size_t buffer = batch % baseline->depth;
        CUgraph graph = NULL;
        CHECK(cuStreamBeginCapture(gpu.streams[buffer], CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
        queue(baseline, batch, buffer);
        CHECK(cuStreamEndCapture(gpu.streams[buffer], &graph));
        CHECK(cuGraphInstantiateWithFlags(&baseline->graphs[batch], graph, 0));
        CHECK(cuGraphDestroy(graph));
    }
}

static void queue_graph(const struct baseline *baseline, size_t batch, size_t buffer)
{
    CHECK(cuGraphLaunch(baseline->graphs[batch], gpu.streams[buffer]));
}

void run_graphs(const struct baseline *baseline)
{
    run_over_streams(baseline, queue_graph);
}

void destroy_graphs(struct baseline *baseline)
{
    for (size_t batch = 0; batch < baseline->batches.count; batch++)
        CHECK(cuGraphExecDestroy(baseline->graphs[batch]));
    free(baseline->graphs);
}
