#include "suites/telemetry/job.h"
#include "suites/telemetry/telemetry.h"

enum { POOL_BYTES = 1280 << 20, MI = 1 << 20 };

#define MIN_GAIN 1.2

/* A workload that is built to have one bottleneck, and the same work after following the report's
 * advice. */
struct scenario {
    const char *name;
    uint32_t bound;
    uint32_t remedy;
    struct job_plan before;
    const char *change;
    struct job_plan after;
};

static const struct scenario scenarios[] = {
    {"Wide input",
     PENSTOCK_BOUND_UPLOAD,
     PENSTOCK_REMEDY_UPLOAD_LESS,
     {2 * MI, 32, 8, 1},
     "input of half the width",
     {2 * MI, 32, 4, 1}},
    {"Wide output",
     PENSTOCK_BOUND_DOWNLOAD,
     PENSTOCK_REMEDY_DOWNLOAD_LESS,
     {2 * MI, 32, 1, 8},
     "output of half the width",
     {2 * MI, 32, 1, 4}},
    /* Its scratch is 64 MiB each way, which is more than the L2 cache holds. */
    {"Many passes",
     PENSTOCK_BOUND_KERNEL_MEMORY,
     PENSTOCK_REMEDY_LESS_TRAFFIC,
     {16 * MI, 16, 1, 1, .passes = 31},
     "merged into one",
     {16 * MI, 16, 1, 1, .rounds = 31}},
    {"A long loop",
     PENSTOCK_BOUND_KERNEL_ARITHMETIC,
     PENSTOCK_REMEDY_LESS_ARITHMETIC,
     {4 * MI, 16, 1, 1, .rounds = 4001},
     "folded into one step",
     {4 * MI, 16, 1, 1, .rounds = 4001, .folds_rounds = true}},
    {"Small unguarded batches",
     PENSTOCK_BOUND_LAUNCH,
     PENSTOCK_REMEDY_COALESCE,
     {1024, 4096, 4, 4, UNGUARDED_KERNEL},
     "coalesced",
     {1024, 4096, 4, 4, UNGUARDED_OPTED_IN}},
    {"A slow producer",
     PENSTOCK_BOUND_CALLER,
     PENSTOCK_REMEDY_SUBMIT_SOONER,
     {MI, 16, 4, 4, .max_outstanding = 1, .pause_ms = 2},
     "twice as fast",
     {MI, 16, 4, 4, .max_outstanding = 1, .pause_ms = 1}},
    {"One batch at a time",
     PENSTOCK_BOUND_CALLER,
     PENSTOCK_REMEDY_MORE_OPEN,
     {4 * MI, 16, 4, 4, .max_outstanding = 1},
     "six at a time",
     {4 * MI, 16, 4, 4, .max_outstanding = 6}},
};

enum { SCENARIO_COUNT = sizeof scenarios / sizeof *scenarios };

/* What the bottleneck report said about one scenario, over all its runs. */
struct verdict {
    unsigned asked;
    unsigned right;
    penstock_explanation shown; /* the last wrong answer, or the last answer if all were right */
};

/* Both are indexed like `scenarios`. */
static struct verdict verdicts[SCENARIO_COUNT];
static struct suite_list suites;

struct explained_job {
    struct job job; /* comes first, because the case's state points to it */
    const struct scenario *scenario;
    struct verdict *verdict;
};

static void begin_window(const struct bench_case *self)
{
    struct job *job = self->state;
    check(penstock_begin_window(job->runtime, job->pipeline));
}

static void check_and_explain(const struct bench_case *self)
{
    struct explained_job *state = self->state;
    struct verdict *verdict = state->verdict;
    check_job(&state->job);
    penstock_explanation found = {PENSTOCK_EXPLANATION_INIT};
    check(penstock_explain(state->job.pipeline, -1, &found));
    bool is_right =
        found.bound == state->scenario->bound && found.remedy == state->scenario->remedy;
    if (!is_right || verdict->right == verdict->asked)
        verdict->shown = found;
    verdict->asked++;
    verdict->right += is_right;
}

static struct job_plan shrunk(struct job_plan plan, size_t shrink)
{
    plan.batch_items /= shrink;
    return plan;
}

static void measure_scenario(penstock_runtime *runtime, size_t index,
                             const struct telemetry_settings *settings)
{
    const struct scenario *scenario = &scenarios[index];
    struct explained_job before = {.scenario = scenario, .verdict = &verdicts[index]};
    struct job after;
    make_job(&before.job, runtime, shrunk(scenario->before, settings->shrink));
    make_job(&after, runtime, shrunk(scenario->after, settings->shrink));
    /* The first run loads the program and reserves memory, which would distort a verdict. */
    run_job(&before.job);
    check_job(&before.job);

    struct bench_suite *suite = add_suite(&suites, scenario->name, "M items/s");
    struct bench_case *original =
        add_case(suite, make_job_case("as it was", NO_TARGET, &before.job, 1e-6));
    original->before = begin_window;
    original->after = check_and_explain;
    add_case(suite, make_job_case(scenario->change, at_least(MIN_GAIN), &after, 1e-6));
    run_suite(suite, settings->repeats);
    free_job(&before.job);
    free_job(&after);
}

void measure_bottlenecks(const struct telemetry_settings *settings)
{
    penstock_runtime *runtime = open_for_jobs(settings->device, POOL_BYTES / settings->shrink, 0);
    for (size_t i = 0; i < SCENARIO_COUNT; i++)
        measure_scenario(runtime, i, settings);
    check(penstock_close_wait(runtime, PENSTOCK_CLOSE_DRAIN));
}

static void print_bottlenecks(void)
{
    for (size_t i = 0; i < suites.count; i++) {
        const struct verdict *verdict = &verdicts[i];
        printf("\n%s: %s with its remedy in %u of %u runs: %s\n%s", scenarios[i].name,
               penstock_bound_name(scenarios[i].bound), verdict->right, verdict->asked,
               met_or_missed(verdict->right == verdict->asked), verdict->shown.report);
    }
    print_rates("The report's advice", &suites);
}

static void write_bottlenecks(FILE *file)
{
    for (size_t i = 0; i < suites.count; i++) {
        const struct verdict *verdict = &verdicts[i];
        (void)fputs(i == 0 ? ",\n \"verdicts\": [" : "", file);
        write_string("\n  {\"name\": ", scenarios[i].name, file);
        write_string(", \"expected\": ", penstock_bound_name(scenarios[i].bound), file);
        write_string(", \"found\": ", penstock_bound_name(verdict->shown.bound), file);
        (void)fprintf(file, ", \"right\": %u, \"runs\": %u}%s", verdict->right, verdict->asked,
                      i + 1 < suites.count ? "," : "]");
    }
    write_rates("advice", &suites, file);
}

const struct report_section bottlenecks_section = {print_bottlenecks, write_bottlenecks};
