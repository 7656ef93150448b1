/* Times how soon a cancel and a time limit end a kernel that keeps the whole device busy. */
#include "harness/clock.h"
#include "suites/common/runtime.h"
#include "suites/common/workload.h"
#include "suites/guard/parts.h"

#include <math.h>

enum { LIMIT_MS = 50, CANCEL_AFTER_MS = 30, BLOCKS = 4096 };

/* Nothing sets the word, but the loop has an end in case the stop fails. */
static const char source[] = "__global__ void spin(volatile int *word)\n"
                             "{\n"
                             "    for (int i = 0; i < 1 << 30 && *word == 0; i++) {}\n"
                             "}\n";

struct spinner {
    penstock_runtime *runtime;
    penstock_pipeline *pipeline;
    bool is_cancelled;
    int status;
};

static void keep_status(const penstock_result *result, void *user)
{
    ((struct spinner *)user)->status = result->status;
}

static double time_stop(const struct bench_case *self)
{
    struct spinner *spinner = self->state;
    penstock_batch batch = {PENSTOCK_BATCH_INIT, .items = (uint64_t)BLOCKS * BLOCK_THREADS,
                            .on_done = keep_status, .user = spinner};
    uint64_t id;
    double due = clock_ms() + LIMIT_MS;
    check(penstock_submit(spinner->pipeline, &batch, &id));
    if (spinner->is_cancelled) {
        uv_sleep(CANCEL_AFTER_MS);
        due = clock_ms();
        (void)penstock_cancel(spinner->runtime, id);
    }
    check(penstock_drain_wait(spinner->runtime, spinner->pipeline, -1));
    double time = clock_ms() - due;
    if (spinner->status != (spinner->is_cancelled ? PENSTOCK_ECANCELED : PENSTOCK_ETIMEDOUT))
        die("%s ended a batch with %s", self->name, penstock_status_name(spinner->status));
    return time;
}

static struct spinner make_spinner(penstock_runtime *runtime, penstock_program *program,
                                   bool is_cancelled)
{
    struct spinner spinner = {runtime, .is_cancelled = is_cancelled};
    penstock_slot slot = {"word", PENSTOCK_SLOT_SCRATCH, .per_batch = 1};
    penstock_launch launch = {program};
    penstock_pipeline_options plan = {
        PENSTOCK_PIPELINE_INIT,     .slots = &slot,    .slot_count = 1,
        .launches = &launch,        .launch_count = 1, .timeout_ms = is_cancelled ? 0 : LIMIT_MS,
        .fault_limit = PENSTOCK_OFF};
    check(penstock_pipeline_create(runtime, &plan, &spinner.pipeline));
    return spinner;
}

double measure_stopping(const struct guard_settings *settings, struct suite_list *list)
{
    penstock_runtime *runtime;
    penstock_options options = {PENSTOCK_OPTIONS_INIT, .device = settings->device,
                                .pool_bytes = MIB, .flags = PENSTOCK_NO_STANDBY};
    check(penstock_open(&options, &runtime));
    penstock_program *program;
    check(penstock_compile(
        runtime, &(penstock_compile_options){PENSTOCK_COMPILE_INIT, .source = source}, &program));
    check(penstock_program_wait(program, -1));
    await_workers(runtime, false);
    struct spinner cancelled = make_spinner(runtime, program, true);
    struct spinner limited = make_spinner(runtime, program, false);
    struct bench_suite *suite = add_suite(list, "stopping a kernel", "ms until its callback");
    add_case(suite, (struct bench_case){"a cancel", NO_TARGET, &cancelled, .measure = time_stop});
    add_case(suite, (struct bench_case){"a time limit", NO_TARGET, &limited, .measure = time_stop});
    run_suite(suite, settings->repeats);
    check(penstock_close_wait(runtime, PENSTOCK_CLOSE_DRAIN));
    return fmax(median(&suite->cases[0].results), median(&suite->cases[1].results));
}
