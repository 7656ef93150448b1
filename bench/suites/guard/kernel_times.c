/* Times each variant of each kernel, on data that stays on the device. */
#include "harness/failure.h"
#include "suites/guard/parts.h"

#include <string.h>

extern const char guard_kernels[];

enum { SIDE = 8192, SMALL_SIDE = 256 };

/* Starting and ending a run take tens of microseconds. This many launches make that negligible. */
enum { RUN_LAUNCHES = 32 };

enum { Y, N, FIRST_INPUT, MAX_SLOTS = FIRST_INPUT + MAX_INPUTS };

struct fixture {
    const struct guard_settings *settings;
    size_t bytes; /* of each array */
    penstock_runtime *runtime;
    penstock_program *programs[VARIANT_COUNT];
    penstock_constant *inputs[INPUT_COUNT];
    penstock_buffer *expected;
    penstock_buffer *found;
};

struct trial {
    const struct fixture *fixture;
    const struct job *job;
    penstock_pipeline *pipeline;
};

/* A kernel that had lost its checks would meet every target. */
static void check_flags(const penstock_program *program, const char *name, enum variant variant)
{
    const penstock_kernel *kernel;
    check(penstock_program_find(program, name, &kernel));
    bool is_guarded = kernel->flags & PENSTOCK_KERNEL_GUARDED;
    bool coalesces = kernel->flags & PENSTOCK_KERNEL_COALESCES;
    if (is_guarded != (variant == GUARDED) || coalesces != is_guarded)
        die("%s was not compiled as asked: %s", name, penstock_program_log(program));
}

static penstock_pipeline *create_pipeline(const struct fixture *fixture, const struct job *job,
                                          enum variant variant)
{
    static const char *const names[MAX_INPUTS] = {"a", "b", "c", "d"};
    check_flags(fixture->programs[variant], job->kernel, variant);
    penstock_slot slots[MAX_SLOTS] = {
        [Y] = {"y", PENSTOCK_SLOT_STATE, PENSTOCK_SLOT_UNCOMMITTED, .data_size = fixture->bytes},
        [N] = {"n", PENSTOCK_SLOT_SCALAR}};
    const char *args[MAX_SLOTS];
    size_t count = 0;
    for (; count < MAX_INPUTS && job->inputs[count] != NO_INPUT; count++) {
        args[count] = names[count];
        slots[FIRST_INPUT + count] = (penstock_slot){
            names[count], PENSTOCK_SLOT_CONSTANT, .constant = fixture->inputs[job->inputs[count]]};
    }
    args[count++] = "y";
    args[count++] = "n";
    penstock_shape shape = shape_of(job);
    penstock_launch launch = {fixture->programs[variant], job->kernel, args, count, &shape};
    penstock_pipeline_options options = {PENSTOCK_PIPELINE_INIT, .slots = slots,
                                         .slot_count = count,    .launches = &launch,
                                         .launch_count = 1,      .group_limit = 1};
    penstock_pipeline *pipeline;
    check(penstock_pipeline_create(fixture->runtime, &options, &pipeline));
    return pipeline;
}

static void run(const struct bench_case *self)
{
    const struct trial *trial = self->state;
    penstock_binding bindings[] = {
        [Y] = penstock_bind_nothing(), [N] = penstock_bind_uint(trial->job->n)};
    penstock_batch batch = {PENSTOCK_BATCH_INIT, .items = 1, .bindings = bindings,
                            .binding_count = 2, .on_done = check_result};
    for (size_t i = 0; i < self->count; i++)
        check(penstock_submit(trial->pipeline, &batch, NULL));
    check(penstock_drain_wait(trial->fixture->runtime, trial->pipeline, -1));
}

static const char *read_y(const struct trial *trial, penstock_buffer *buffer)
{
    penstock_binding binding = penstock_bind_read(buffer);
    penstock_batch batch = {PENSTOCK_BATCH_INIT, .bindings = &binding, .binding_count = 1};
    check(penstock_submit_wait(trial->pipeline, &batch));
    return penstock_buffer_data(buffer);
}

/* Every variant starts from zeros and is launched equally often, so this also holds for the
 * kernels that add to y. */
static bool have_same_bits(const struct fixture *fixture, const struct trial *trials)
{
    const char *expected = read_y(&trials[UNGUARDED], fixture->expected);
    if (expected[0] == 0 && memcmp(expected, expected + 1, fixture->bytes - 1) == 0)
        die("%s wrote nothing", trials->job->kernel);
    return memcmp(expected, read_y(&trials[GUARDED], fixture->found), fixture->bytes) == 0;
}

static struct kernel_time measure_job(const struct fixture *fixture, const struct job *job)
{
    struct bench_suite suite = {job->kernel, "launches each microsecond"};
    struct trial trials[VARIANT_COUNT];
    for (enum variant variant = 0; variant < VARIANT_COUNT; variant++) {
        trials[variant] = (struct trial){fixture, job, create_pipeline(fixture, job, variant)};
        add_case(&suite, (struct bench_case){job->kernel, NO_TARGET, &trials[variant],
                                             fixture->settings->is_small ? 1 : RUN_LAUNCHES, 1e-6,
                                             .run = run});
    }
    run_suite(&suite, fixture->settings->repeats);
    struct kernel_time time = {job->kernel, .has_same_bits = have_same_bits(fixture, trials)};
    for (enum variant variant = 0; variant < VARIANT_COUNT; variant++) {
        time.microseconds[variant] = 1 / median(&suite.cases[variant].results);
        penstock_pipeline_release(trials[variant].pipeline);
    }
    return time;
}

static void set_up(struct fixture *fixture, uint32_t side)
{
    fixture->bytes = (size_t)side * side * sizeof(uint32_t);
    penstock_options options = {PENSTOCK_OPTIONS_INIT, .device = fixture->settings->device,
                                .pool_bytes = 2 * fixture->bytes, .flags = PENSTOCK_NO_STANDBY};
    check(penstock_open(&options, &fixture->runtime));
    for (enum variant variant = 0; variant < VARIANT_COUNT; variant++) {
        penstock_compile_options code = {PENSTOCK_COMPILE_INIT, .source = guard_kernels,
                                         .name = "kernels.cu", .flags = flags_of(variant)};
        check(penstock_compile(fixture->runtime, &code, &fixture->programs[variant]));
    }
    check(penstock_buffer_acquire(fixture->runtime, fixture->bytes, &fixture->expected));
    check(penstock_buffer_acquire(fixture->runtime, fixture->bytes, &fixture->found));
    create_inputs(fixture->runtime, side, fixture->inputs);
    for (enum variant variant = 0; variant < VARIANT_COUNT; variant++)
        check(penstock_program_wait(fixture->programs[variant], -1));
}

size_t measure_kernel_times(const struct guard_settings *settings,
                            struct kernel_time times[MAX_JOBS])
{
    uint32_t side = settings->is_small ? SMALL_SIDE : SIDE;
    struct fixture fixture = {settings};
    set_up(&fixture, side);
    struct job jobs[MAX_JOBS];
    size_t job_count = list_jobs(side, jobs);
    size_t count = 0;
    for (size_t i = 0; i < job_count; i++)
        if (!jobs[i].needs_gpu || strcmp(settings->device, "cpu") != 0)
            times[count++] = measure_job(&fixture, &jobs[i]);
    check(penstock_close_wait(fixture.runtime, PENSTOCK_CLOSE_DRAIN));
    return count;
}
