#include "suites/telemetry/job.h"

#include "harness/parallel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

extern const char telemetry_kernels[];

enum { IN, OUT, COUNT, MULTIPLIER, INCREMENT, ROUNDS, BOUND_SLOTS, MAP_SLOTS = 2 };
enum {
    KEPT_BITS = 127,
    POISON = 0xFF,
    SCRATCH_WIDTH = 4,
    MAX_OUTSTANDING = 4096,
    MAX_PER_CALL = 256
};

penstock_runtime *open_for_jobs(const char *device, uint64_t pool_bytes, uint32_t flags)
{
    penstock_options options = {PENSTOCK_OPTIONS_INIT, .device = device, .pool_bytes = pool_bytes,
                                .flags = flags | PENSTOCK_NO_STANDBY};
    penstock_runtime *runtime = NULL;
    check(penstock_open(&options, &runtime));
    return runtime;
}

static penstock_program *compile(const struct job *job)
{
    penstock_compile_options options = {PENSTOCK_COMPILE_INIT};
    penstock_program *program = NULL;
    if (job->plan.form == READY_MADE_MAP) {
        struct lcg step = fold_steps(job->plan.rounds);
        char text[64];
        (void)snprintf(text, sizeof text, "y = (x * %uU + %uU) & %d", step.multiplier,
                       step.increment, KEPT_BITS);
        penstock_variable x_and_y[] = {{"x", PENSTOCK_VARIABLE_INPUT, PENSTOCK_U32},
                                       {"y", PENSTOCK_VARIABLE_OUTPUT, PENSTOCK_U32}};
        penstock_map map = {PENSTOCK_MAP_INIT, .expression = text, .variables = x_and_y,
                            .variable_count = MAP_SLOTS};
        check(penstock_compile_map(job->runtime, &map, &options, &program));
    } else {
        options.source = telemetry_kernels;
        options.flags = (job->plan.form != OWN_KERNEL ? PENSTOCK_COMPILE_UNGUARDED : 0) |
                        (job->plan.form == UNGUARDED_OPTED_IN ? PENSTOCK_COMPILE_COALESCE : 0);
        check(penstock_compile(job->runtime, &options, &program));
    }
    check(penstock_program_wait(program, -1));
    return program;
}

static void make_pipeline(struct job *job)
{
    const struct job_plan *plan = &job->plan;
    const penstock_slot slots[] = {
        {"in", PENSTOCK_SLOT_INPUT},         {"out", PENSTOCK_SLOT_OUTPUT},
        {"count", PENSTOCK_SLOT_COUNT},      {"multiplier", PENSTOCK_SLOT_SCALAR},
        {"increment", PENSTOCK_SLOT_SCALAR}, {"rounds", PENSTOCK_SLOT_SCALAR},
        {"even", PENSTOCK_SLOT_SCRATCH},     {"odd", PENSTOCK_SLOT_SCRATCH}};
    penstock_program *program = compile(job);
    penstock_launch launches[PENSTOCK_MAX_LAUNCHES] = {{program}};
    char kernels[PENSTOCK_MAX_LAUNCHES][32];
    const char *args[PENSTOCK_MAX_LAUNCHES][BOUND_SLOTS];
    for (unsigned pass = 0; plan->form != READY_MADE_MAP && pass < plan->passes; pass++) {
        bool is_last = pass + 1 == plan->passes;
        for (size_t i = 0; i < BOUND_SLOTS; i++)
            args[pass][i] = slots[i].name;
        if (pass > 0)
            args[pass][IN] = args[pass - 1][OUT];
        if (!is_last)
            args[pass][OUT] = slots[BOUND_SLOTS + pass % 2].name;
        (void)snprintf(kernels[pass], sizeof kernels[pass], "steps_%u_%u",
                       pass == 0 ? plan->in_width : SCRATCH_WIDTH,
                       is_last ? plan->out_width : SCRATCH_WIDTH);
        launches[pass] = (penstock_launch){program, kernels[pass], args[pass], BOUND_SLOTS};
    }
    size_t scratch_count = plan->passes > 2 ? 2 : plan->passes - 1;
    penstock_pipeline_options options = {
        PENSTOCK_PIPELINE_INIT,
        .slots = slots,
        .slot_count = plan->form == READY_MADE_MAP ? MAP_SLOTS : BOUND_SLOTS + scratch_count,
        .launches = launches,
        .launch_count = plan->passes,
        .queue_limit = plan->max_outstanding};
    check(penstock_pipeline_create(job->runtime, &options, &job->pipeline));
    penstock_program_release(program);
}

static size_t output_bytes(const struct job_plan *plan)
{
    return plan->batch_items * plan->batch_count * plan->out_width;
}

/* Each number fits in the first byte of its element. */
static bool make_chunk(const void *context, size_t first, size_t end)
{
    const struct job *job = context;
    const struct job_plan *plan = &job->plan;
    char *in = penstock_buffer_data(job->buffers[IN]);
    char *out = penstock_buffer_data(job->buffers[OUT]);
    memset(in + first * plan->in_width, 0, (end - first) * plan->in_width);
    memset(out + first * plan->out_width, POISON, (end - first) * plan->out_width);
    struct lcg next = fold_steps(1);
    struct lcg all = fold_steps(plan->passes * plan->rounds);
    uint32_t state = (uint32_t)first + 1;
    for (size_t i = first; i < end; i++) {
        state = state * next.multiplier + next.increment;
        uint32_t x = state >> 25;
        in[i * plan->in_width] = (char)x;
        job->expected[i * plan->out_width] =
            (char)((x * all.multiplier + all.increment) & KEPT_BITS);
    }
    return true;
}

static void make_data(struct job *job)
{
    const struct job_plan *plan = &job->plan;
    size_t items = plan->batch_items * plan->batch_count;
    uint64_t sizes[] = {items * plan->in_width, output_bytes(plan)};
    check(penstock_buffer_acquire_all(job->runtime, sizes, 2, job->buffers));
    job->expected = allocate(sizes[OUT]);
    (void)in_parallel(make_chunk, job, items);
}

static void submit_more(struct job *job)
{
    const struct job_plan *plan = &job->plan;
    size_t per_call = plan->max_outstanding < MAX_OUTSTANDING ? 1 : MAX_PER_CALL;
    while (job->submitted < plan->batch_count &&
           job->submitted - job->finished + per_call <= plan->max_outstanding) {
        size_t left = plan->batch_count - job->submitted;
        size_t accepted = 0;
        if (plan->pause_ms > 0)
            uv_sleep(plan->pause_ms);
        check(penstock_submit_many(job->pipeline, &job->batches[job->submitted],
                                   left < per_call ? left : per_call, NULL, &accepted));
        job->submitted += accepted;
    }
}

static void on_done(const penstock_result *result, void *user)
{
    struct job *job = user;
    check_result(result, NULL);
    job->finished++;
    submit_more(job);
}

static void make_batches(struct job *job)
{
    const struct job_plan *plan = &job->plan;
    size_t binding_count = plan->form == READY_MADE_MAP ? MAP_SLOTS : BOUND_SLOTS;
    struct lcg step = fold_steps(plan->folds_rounds ? plan->rounds : 1);
    job->batches = allocate(plan->batch_count * sizeof *job->batches);
    job->bindings = allocate(plan->batch_count * binding_count * sizeof *job->bindings);
    for (size_t i = 0; i < plan->batch_count; i++) {
        size_t first = offset_of(&(struct batches){.bytes = plan->batch_items}, i);
        penstock_binding bindings[BOUND_SLOTS] = {
            [IN] = penstock_bind_range(job->buffers[IN], first * plan->in_width,
                                       PENSTOCK_FITTING_SIZE),
            [OUT] = penstock_bind_range(job->buffers[OUT], first * plan->out_width,
                                        PENSTOCK_FITTING_SIZE),
            [MULTIPLIER] = penstock_bind_uint(step.multiplier),
            [INCREMENT] = penstock_bind_uint(step.increment),
            [ROUNDS] = penstock_bind_uint(plan->folds_rounds ? 1 : plan->rounds)};
        job->batches[i] =
            (penstock_batch){PENSTOCK_BATCH_INIT,
                             .items = plan->batch_items,
                             .bindings = memcpy(&job->bindings[i * binding_count], bindings,
                                                binding_count * sizeof *bindings),
                             .binding_count = binding_count,
                             .on_done = on_done,
                             .user = job};
    }
}

void make_job(struct job *job, penstock_runtime *runtime, struct job_plan plan)
{
    plan.passes = plan.passes ? plan.passes : 1;
    plan.rounds = plan.rounds ? plan.rounds : 1;
    plan.max_outstanding = plan.max_outstanding ? plan.max_outstanding : MAX_OUTSTANDING;
    *job = (struct job){plan, runtime};
    make_pipeline(job);
    make_data(job);
    make_batches(job);
}

void free_job(struct job *job)
{
    penstock_pipeline_release(job->pipeline);
    penstock_buffer_release(job->buffers[IN]);
    penstock_buffer_release(job->buffers[OUT]);
    free(job->batches);
    free(job->bindings);
    free(job->expected);
}

void run_job(struct job *job)
{
    job->submitted = job->finished = 0;
    submit_more(job);
    while (job->finished < job->plan.batch_count)
        check(penstock_dispatch(job->runtime, -1));
}

static bool check_chunk(const void *context, size_t first, size_t end)
{
    const struct job *job = context;
    char *out = penstock_buffer_data(job->buffers[OUT]);
    bool is_right = memcmp(out + first, job->expected + first, end - first) == 0;
    memset(out + first, POISON, end - first);
    return is_right;
}

void check_job(const struct job *job)
{
    if (!in_parallel(check_chunk, job, output_bytes(&job->plan)))
        die("batches of %zu items gave a wrong result", job->plan.batch_items);
}

static void run_case(const struct bench_case *self)
{
    run_job(self->state);
}

static void check_case(const struct bench_case *self)
{
    check_job(self->state);
}

struct bench_case make_job_case(const char *name, struct target target, struct job *job,
                                double work_per_item)
{
    return (struct bench_case){.name = name,
                               .target = target,
                               .state = job,
                               .count = job->plan.batch_count,
                               .work_each = (double)job->plan.batch_items * work_per_item,
                               .run = run_case,
                               .after = check_case};
}
