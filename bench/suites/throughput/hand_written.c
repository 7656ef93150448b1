/* The throughput suite's baselines, which call the driver API in this process. */
#include "suites/common/baselines.h"
#include "suites/throughput/cases.h"

#include <stdio.h>

enum { CEILING_COPY_BYTES = 64 << 20 };

struct baseline_state {
    char name[48];
    struct host_data data;
    baseline_fn *run;
    unsigned depth;
    CUgraphExec *graphs; /* for the current workload, once they are built */
};

static const struct workload *workload;
static const struct baseline_resources *gpu;
static CUfunction kernel;
static struct host_data pinned;
static CUdeviceptr ceiling_results; /* for the current workload, once they are computed */
static struct baseline_state states[MAX_CASES];
static size_t state_count;

static struct baseline describe(const struct baseline_state *state, const struct workload *of)
{
    return (struct baseline){
        {state->data, of->total_bytes / of->batch_bytes, of->batch_bytes, of->batch_bytes},
        kernel,
        ITEM_BYTES,
        of->rounds,
        state->depth,
        state->graphs};
}

static void run_baseline(const struct bench_case *self)
{
    const struct baseline_state *state = self->state;
    struct baseline baseline = describe(state, workload);
    state->run(&baseline);
}

static void check_output(const struct bench_case *self)
{
    const struct baseline_state *state = self->state;
    check_case_output(self, state->data, workload);
}

static void build_graphs_once(const struct bench_case *self)
{
    struct baseline_state *state = self->state;
    if (state->graphs)
        return;
    struct baseline baseline = describe(state, workload);
    build_graphs(&baseline, queue_with_copies);
    state->graphs = baseline.graphs;
}

/* The ceiling case only copies, so the results that it downloads are computed beforehand. */
static void compute_results_once(const struct bench_case *self)
{
    if (ceiling_results)
        return;
    CHECK(cuMemAlloc(&ceiling_results, workload->total_bytes));
    struct baseline baseline = describe(self->state, workload);
    for (size_t batch = 0; batch < baseline.batches.count; batch++) {
        size_t buffer = offset_of(&baseline.batches, batch) / workload->batch_bytes;
        queue_upload(&baseline, batch, buffer, gpu->streams[0]);
        queue_launch(&baseline, batch, buffer, gpu->streams[0]);
    }
    CHECK(cuMemcpyDtoDAsync(ceiling_results, gpu->out, workload->total_bytes, gpu->streams[0]));
    CHECK(cuCtxSynchronize());
}

static void run_ceiling(const struct baseline *baseline)
{
    struct host_data data = baseline->batches.data;
    for (size_t at = 0; at < workload->total_bytes; at += CEILING_COPY_BYTES) {
        CHECK(cuMemcpyHtoDAsync(gpu->in + at, data.in + at, CEILING_COPY_BYTES, gpu->streams[0]));
        CHECK(cuMemcpyDtoHAsync(data.out + at, ceiling_results + at, CEILING_COPY_BYTES,
                                gpu->streams[1]));
    }
    CHECK(cuCtxSynchronize());
}

void reset_hand_written_cases(void)
{
    CHECK(cuMemFree(ceiling_results));
    ceiling_results = 0;
    for (struct baseline_state *state = states; state < states + state_count; state++) {
        if (!state->graphs)
            continue;
        struct baseline baseline = describe(state, workload);
        destroy_graphs(&baseline);
        state->graphs = NULL;
    }
}

static struct bench_case *add_baseline(struct bench_suite *suite, enum role role,
                                       struct baseline_state initial)
{
    struct bench_case *added = add_case(
        suite, (struct bench_case){.run = run_baseline, .after = check_output, .role = role});
    struct baseline_state *state = &states[state_count++];
    *state = initial;
    added->name = state->name;
    added->state = state;
    return added;
}

static void add_family(struct bench_suite *suite, const char *name, baseline_fn *run,
                       case_fn *before)
{
    static const unsigned depths[] = {3, 4, 6, 8, 16};
    for (size_t i = 0; i < sizeof depths / sizeof *depths; i++) {
        struct baseline_state state = {"", pinned, run, depths[i]};
        (void)snprintf(state.name, sizeof state.name, "%.24s, depth %u", name, depths[i]);
        struct bench_case *added = add_baseline(suite, HAND_WRITTEN, state);
        added->family = name;
        added->before = before;
    }
}

void add_hand_written_cases(struct bench_suite *suite, const struct workload *work)
{
    workload = work;
    size_t bytes = workload->total_bytes;
    gpu = open_baselines(bytes);
    kernel = compile_for_driver(kernel_source, "scramble");
    pinned = (struct host_data){allocate_pinned(bytes), allocate_pinned(bytes)};
    fill(pinned, bytes);
    struct host_data pageable = {allocate(bytes), allocate(bytes)};
    fill(pageable, bytes);

    struct bench_case *ceiling = add_baseline(
        suite, CEILING, (struct baseline_state){"duplex ceiling", pinned, run_ceiling});
    ceiling->before = compute_results_once;
    add_baseline(suite, SERIAL_PAGEABLE,
                 (struct baseline_state){"serial pageable", pageable, run_serial});
    add_baseline(suite, SERIAL_PINNED,
                 (struct baseline_state){"serial pinned", pinned, run_serial});
    add_family(suite, "stage streams", run_stage_streams, NULL);
    add_family(suite, "stream per batch", run_stream_per_batch, NULL);
    add_family(suite, "graphs", run_graphs, build_graphs_once);
}

static double microseconds_on_gpu(const struct workload *probe, bool of_kernel)
{
    enum { REPEATS = 16 };
    struct baseline baseline = describe(&(struct baseline_state){.data = pinned}, probe);
    CUevent times[2];
    CHECK(cuEventCreate(&times[0], CU_EVENT_DEFAULT));
    CHECK(cuEventCreate(&times[1], CU_EVENT_DEFAULT));
    /* The first half is a warm-up. */
    for (size_t half = 0; half < 2; half++) {
        for (size_t batch = 0; batch < REPEATS; batch++) {
            if (of_kernel)
                queue_launch(&baseline, batch, batch, gpu->streams[0]);
            else
                queue_upload(&baseline, batch, batch, gpu->streams[0]);
        }
        CHECK(cuEventRecord(times[half], gpu->streams[0]));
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
    struct workload probe = {.batch_bytes = batch_bytes, .rounds = 1000};
    double copy = microseconds_on_gpu(&probe, false);
    for (int step = 0; step < 4; step++)
        probe.rounds = 1 + (unsigned)(probe.rounds * copy / microseconds_on_gpu(&probe, true));
    return (struct balance){probe.rounds, microseconds_on_gpu(&probe, true), copy};
}
