#include "rig.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static const char probe_source[] =
    "#ifdef __CUDA_ARCH__\n"
    "__device__ long long nanoseconds() {\n"
    "    long long now;\n"
    "    asm volatile(\"mov.u64 %0, %%globaltimer;\" : \"=l\"(now));\n"
    "    return now;\n"
    "}\n"
    "#else\n"
    "#include <time.h>\n"
    "long long nanoseconds() {\n"
    "    timespec now;\n"
    "    clock_gettime(CLOCK_MONOTONIC, &now);\n"
    "    return now.tv_sec * 1000000000LL + now.tv_nsec;\n"
    "}\n"
    "#endif\n"
    "enum Deed { COMPUTE, DAWDLE, HANG, WRITE_ASTRAY, TRAP, FAIL_ASSERTION };\n"
    "__global__ void probe(const unsigned *x, unsigned *y, unsigned n, unsigned salt, Deed deed) "
    "{\n"
    "    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i == 0 && (deed == DAWDLE || deed == HANG)) {\n"
    "        long long end = nanoseconds() + (deed == HANG ? 10000000000 : 50000000);\n"
    "        while (nanoseconds() < end) {}\n"
    "    }\n"
    "    if (i == 0 && deed == WRITE_ASTRAY) *(volatile unsigned *)(64L * deed) = salt;\n"
    "    if (i == 0 && deed == TRAP) __trap();\n"
    "    assert(i > 0 || deed != FAIL_ASSERTION);\n"
    "    if (i < n) y[i] = 3 * x[i] + salt;\n"
    "}\n";

void rig_open(struct rig *rig, penstock_options options, const char *source)
{
    *rig = (struct rig){.loop = options.loop};
    if (rig->loop)
        assert_int_equal(uv_loop_init(rig->loop), 0);
    options = with_test_defaults(options);
    assert_ok(penstock_open(&options, &rig->runtime));
    if (source)
        rig_compile(rig, source);
}

void rig_compile(struct rig *rig, const char *source)
{
    penstock_compile_options options = {PENSTOCK_COMPILE_INIT, .source = source};
    assert_ok(penstock_compile(rig->runtime, &options, &rig->program));
    RUN_UNTIL(rig, penstock_program_status(rig->program) != PENSTOCK_EPENDING);
    assert_ok(penstock_program_status(rig->program));
}

int rig_plan(struct rig *rig, penstock_pipeline_options plan)
{
    penstock_launch only = {.program = rig->program};
    plan.size = sizeof plan;
    plan.slot_stride = sizeof(penstock_slot);
    plan.launch_stride = sizeof(penstock_launch);
    plan.shape_stride = sizeof(penstock_shape);
    plan.launches = plan.launches ? plan.launches : &only;
    plan.launch_count = plan.launch_count ? plan.launch_count : 1;
    return penstock_pipeline_create(rig->runtime, &plan, &rig->pipeline);
}

int rig_run(struct rig *rig, penstock_batch batch)
{
    batch.size = sizeof batch;
    batch.binding_stride = sizeof(penstock_binding);
    batch.shape_stride = sizeof(penstock_shape);
    return penstock_submit_wait(rig->pipeline, &batch);
}

void rig_turn(struct rig *rig)
{
    if (rig->loop) {
        uv_run(rig->loop, UV_RUN_NOWAIT);
        sleep_milliseconds(1);
    } else {
        int status = penstock_dispatch(rig->runtime, 10);
        assert_false(rig->closed);
        assert_ok(status == PENSTOCK_ECLOSED
                      ? penstock_close_wait(rig->runtime, PENSTOCK_CLOSE_DRAIN)
                      : status);
    }
}

static void on_closed(void *user)
{
    struct rig *rig = user;
    assert_false(rig->closed);
    rig->closed = true;
}

void rig_begin_close(struct rig *rig, penstock_close_mode mode)
{
    assert_ok(penstock_close(rig->runtime, mode, on_closed, rig));
}

void rig_await_close(struct rig *rig)
{
    RUN_UNTIL(rig, rig->closed);
    if (rig->loop)
        assert_int_equal(uv_loop_close(rig->loop), 0);
}

void rig_close(struct rig *rig)
{
    rig_begin_close(rig, PENSTOCK_CLOSE_DRAIN);
    rig_await_close(rig);
}

penstock_buffer *rig_buffer(struct rig *rig, const void *contents, uint64_t size)
{
    penstock_buffer *buffer = NULL;
    assert_ok(penstock_buffer_acquire(rig->runtime, size, &buffer));
    if (contents)
        memcpy(penstock_buffer_data(buffer), contents, size);
    else
        memset(penstock_buffer_data(buffer), POISON, size);
    return buffer;
}

bool is_filled(const void *data, size_t size, unsigned char byte)
{
    const unsigned char *bytes = data;
    return size == 0 || (bytes[0] == byte && memcmp(bytes, bytes + 1, size - 1) == 0);
}

int rig_plan_probes(struct rig *rig, penstock_pipeline_options plan)
{
    static const penstock_slot slots[] = {{"x", PENSTOCK_SLOT_INPUT},
                                          {"y", PENSTOCK_SLOT_OUTPUT},
                                          {"n", PENSTOCK_SLOT_COUNT},
                                          {"salt", PENSTOCK_SLOT_SCALAR},
                                          {"deed", PENSTOCK_SLOT_SCALAR}};
    plan.slots = slots;
    plan.slot_count = LENGTH(slots);
    return rig_plan(rig, plan);
}

void rig_open_for_probes(struct rig *rig, penstock_options options)
{
    rig_open(rig, options, probe_source);
    assert_ok(rig_plan_probes(rig, (penstock_pipeline_options){0}));
}

static unsigned input_at(const struct probe *probe, unsigned index)
{
    return (index + probe->salt) * 2654435761U;
}

int probe_prepare(struct probe *probe, struct rig *rig, unsigned items, enum deed deed)
{
    static atomic_uint last_salt;
    *probe = (struct probe){
        .rig = rig, .items = items, .salt = atomic_fetch_add(&last_salt, 7919), .deed = deed};
    uint64_t size = items * sizeof(unsigned);
    penstock_buffer *pair[2];
    int status = penstock_buffer_acquire_all(rig->runtime, (uint64_t[]){size, size}, 2, pair);
    if (status != 0)
        return status;
    probe->in = pair[0];
    probe->out = pair[1];
    unsigned *x = penstock_buffer_data(probe->in);
    for (unsigned i = 0; i < items; i++)
        x[i] = input_at(probe, i);
    memset(penstock_buffer_data(probe->out), POISON, items * sizeof(unsigned));
    return 0;
}

static void on_probe_done(const penstock_result *result, void *user)
{
    struct probe *probe = user;
    probe->calls++;
    probe->place = probe->rig->ended++;
    probe->thread = pthread_self();
    probe->status = result->status;
    probe->attempts = result->attempts;
    (void)snprintf(probe->message, sizeof probe->message, "%s", result->message);

    const unsigned *y = penstock_buffer_data(probe->out);
    probe->right = result->status == 0 && result->message[0] == '\0' && result->attempts == 1 &&
                   (probe->id == 0 || result->id == probe->id) && result->slot_count == 5 &&
                   result->used[0] == 0 && result->used[1] == probe->items * sizeof *y;
    for (unsigned i = 0; y && probe->right && i < probe->items; i++)
        probe->right = y[i] == 3 * input_at(probe, i) + probe->salt;
    if (probe->then)
        probe->then(probe);
}

static int submit(struct probe *probe, bool waits)
{
    penstock_batch batch = {PENSTOCK_BATCH_INIT, .items = probe->items,
                            BINDINGS(penstock_bind_buffer(probe->in),
                                     penstock_bind_buffer(probe->out), penstock_bind_nothing(),
                                     penstock_bind_uint(probe->salt),
                                     penstock_bind_int(probe->deed)),
                            .on_done = on_probe_done, .user = probe};
    return waits ? penstock_submit_wait(probe->rig->pipeline, &batch)
                 : penstock_submit(probe->rig->pipeline, &batch, &probe->id);
}

int probe_submit(struct probe *probe)
{
    return submit(probe, false);
}

int probe_submit_wait(struct probe *probe)
{
    return submit(probe, true);
}

void probe_release(struct probe *probe)
{
    penstock_buffer_release(probe->in);
    penstock_buffer_release(probe->out);
    probe->in = probe->out = NULL;
}

void probe_start(struct probe *probe, struct rig *rig, unsigned items, enum deed deed)
{
    assert_ok(probe_prepare(probe, rig, items, deed));
    assert_ok(probe_submit(probe));
}

void assert_probe_works(struct rig *rig, unsigned items)
{
    struct probe probe;
    probe_start(&probe, rig, items, COMPUTE);
    RUN_UNTIL(rig, probe.calls > 0);
    assert_right_and_in_order(&probe, 1);
    probe_release(&probe);
}

void assert_right_and_in_order(const struct probe *probes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(probes[i].calls, 1);
        assert_string_equal(probes[i].message, "");
        assert_true(probes[i].right);
        assert_true(i == 0 || probes[i].place > probes[i - 1].place);
    }
}
