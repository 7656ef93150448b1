#include "jobs.h"

#include <stdio.h>
#include <string.h>

struct rig rig;

enum { CANARY_BYTES = 256, X = 0, Y = 1, Z = 2, RANGES = 3, LINE_OF_BEHAVE = 7 };

static const char source[] =
    "enum Deed { BEHAVE, READ_X, WRITE_Y, ADD_TO_Z, READ_TABLE, WRITE_TABLE, MISALIGN, TRAP,\n"
    "            FAIL_ASSERTION, SPIN, STRAND };\n"
    "__global__ void work(const int *x, int *y, int *z, int *table, unsigned n, Deed deed,\n"
    "                     long long at) {\n"
    "    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i < n) y[i] += x[i], z[i] = x[i] + table[i % 16];\n"
    "    if (i > 0 && (deed != STRAND || i != blockDim.x)) return;\n"
    "    if (deed == READ_X) z[0] += ((const volatile int *)x)[at];\n"
    "    if (deed == WRITE_Y) ((volatile int *)y)[at] = -1;\n"
    "    if (deed == ADD_TO_Z) atomicAdd(&z[at], 1);\n"
    "    if (deed == READ_TABLE) z[0] += ((volatile int *)table)[at];\n"
    "    if (deed == WRITE_TABLE) ((volatile int *)table)[at] = -1;\n"
    "    if (deed == MISALIGN) *(volatile int *)((char *)y + at) = -2;\n"
    "    if (deed == TRAP) __trap();\n"
    "    assert(deed != FAIL_ASSERTION);\n"
    "    if (deed == SPIN) while (*(volatile int *)z != -1) {}\n"
    "    if (deed == STRAND && i == 0) *(volatile int *)z = ((const volatile int *)x)[at] | -1;\n"
    "    if (deed == STRAND) while (*(volatile int *)z != -1) {}\n"
    "}\n"
    "__global__ void tally(unsigned *total, unsigned n) {\n"
    "    if (blockIdx.x == 0 && threadIdx.x == 0) *total += n;\n"
    "}\n";

void open_for_jobs(penstock_options options)
{
    rig_open(&rig, options, NULL);
    penstock_compile_options compile = {PENSTOCK_COMPILE_INIT, .source = source, .name = "work.cu"};
    assert_ok(penstock_compile(rig.runtime, &compile, &rig.program));
    rig_await_program(&rig);
}

void plan_jobs(penstock_pipeline_options plan, penstock_slot state)
{
    int table[TABLE_ITEMS];
    for (int i = 0; i < TABLE_ITEMS; i++)
        table[i] = i;
    state.name = "total";
    state.data_size = sizeof(unsigned);
    penstock_slot slots[] = {
        {"x", PENSTOCK_SLOT_INPUT},
        {"y", PENSTOCK_SLOT_INOUT},
        {"z", PENSTOCK_SLOT_OUTPUT},
        {"n", PENSTOCK_SLOT_COUNT},
        {"deed", PENSTOCK_SLOT_SCALAR},
        {"at", PENSTOCK_SLOT_SCALAR},
        {"table", PENSTOCK_SLOT_CONSTANT, .data = table, .data_size = sizeof table},
        state};
    penstock_shape shape = {.block = {BLOCK_THREADS}};
    penstock_launch launches[] = {
        {rig.program, "tally", ARGS("total", "n")},
        {rig.program, "work", ARGS("x", "y", "z", "table", "n", "deed", "at"), .shape = &shape}};
    size_t left_out = state.kind == 0;
    plan.slots = slots;
    plan.slot_count = LENGTH(slots) - left_out;
    plan.launches = launches + left_out;
    plan.launch_count = LENGTH(launches) - left_out;
    assert_ok(rig_plan(&rig, plan));
}

static uint64_t offset_of(const struct job *job, unsigned range)
{
    return CANARY_BYTES + range * (job->items * sizeof(int) + CANARY_BYTES);
}

static int *range_of(const struct job *job, unsigned range)
{
    return (int *)((char *)penstock_buffer_data(job->buffer) + offset_of(job, range));
}

static penstock_binding binding_of(const struct job *job, unsigned range)
{
    return penstock_bind_range(job->buffer, offset_of(job, range), job->items * sizeof(int));
}

static void on_done(const penstock_result *result, void *user)
{
    struct job *job = user;
    job->has_ended = true;
    job->status = result->status;
    job->attempts = result->attempts;
    job->group_size = result->group_size;
    (void)snprintf(job->kernel, sizeof job->kernel, "%s", result->kernel);
    (void)snprintf(job->message, sizeof job->message, "%s", result->message);
}

void start_job(struct job *job)
{
    static int last_salt;
    *job = (struct job){job->items, job->deed, job->at, job->deadline_ms, .salt = last_salt += 101};
    job->buffer = rig_buffer(&rig, NULL, offset_of(job, RANGES));
    for (unsigned i = 0; i < job->items; i++) {
        range_of(job, X)[i] = job->salt + (int)i;
        range_of(job, Y)[i] = 7;
    }
    penstock_batch batch = {PENSTOCK_BATCH_INIT,
                            .items = job->items,
                            BINDINGS(binding_of(job, X), binding_of(job, Y), binding_of(job, Z),
                                     penstock_bind_nothing(), penstock_bind_int(job->deed),
                                     penstock_bind_int(job->at)),
                            .deadline_ms = job->deadline_ms,
                            .on_done = on_done,
                            .user = job};
    assert_ok(penstock_submit(rig.pipeline, &batch, &job->id));
}

void start_together(struct job *jobs, size_t count)
{
    pid_t worker = rig_hold_worker(&rig);
    for (size_t i = 0; i < count; i++)
        start_job(&jobs[i]);
    release_worker(worker);
}

void run_job(struct job *job)
{
    start_job(job);
    RUN_UNTIL(&rig, job->has_ended);
}

static void check_canaries_and_release(struct job *job)
{
    for (unsigned range = 0; range <= RANGES; range++)
        assert_true(is_filled((char *)range_of(job, range) - CANARY_BYTES, CANARY_BYTES, POISON));
    for (unsigned i = 0; i < job->items; i++)
        assert_int_equal(range_of(job, X)[i], job->salt + (int)i);
    penstock_buffer_release(job->buffer);
}

void assert_succeeded(struct job *job)
{
    RUN_UNTIL(&rig, job->has_ended);
    assert_string_equal(job->message, "");
    for (unsigned i = 0; i < job->items; i++) {
        assert_int_equal(range_of(job, Y)[i], 7 + job->salt + (int)i);
        assert_int_equal(range_of(job, Z)[i], job->salt + (int)(i + i % TABLE_ITEMS));
    }
    check_canaries_and_release(job);
}

void assert_job_failed(struct job *job, int status, const char *words)
{
    RUN_UNTIL(&rig, job->has_ended);
    assert_contains(job->message, words);
    assert_string_equal(penstock_status_name(job->status), penstock_status_name(status));
    for (unsigned i = 0; i < job->items; i++) {
        assert_int_equal(range_of(job, Y)[i], 7);
        /* The output is undefined, but it must not hold another batch's results. */
        int z = range_of(job, Z)[i];
        assert_true(z == 0 || z == job->salt + (int)(i + i % TABLE_ITEMS) ||
                    is_filled(&z, sizeof z, POISON));
    }
    check_canaries_and_release(job);
}

const char *fault_of(enum deed deed, const char *format, ...)
{
    static char text[512];
    int length = snprintf(text, sizeof text,
                          "the kernel work faulted at work.cu:%d: ", LINE_OF_BEHAVE + (int)deed);
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text + length, sizeof text - (size_t)length, format, args);
    va_end(args);
    return text;
}

void assert_no_worker_was_lost(void)
{
    assert_int_equal(rig_health(&rig).workers_lost, 0);
    assert_int_equal(rig_count_events(&rig, PENSTOCK_EVENT_FAULT), 0);
}
