/* The part "threads": how many small batches one thread and eight can put through a pipeline, by
 * penstock_submit() and through queues. */
#include "harness/figures.h"
#include "harness/isolation.h"
#include "suites/service/fixture.h"
#include "suites/service/hand_written.h"
#include "suites/service/load.h"
#include "suites/service/parts.h"

#define MESSAGE_RUN_MS 100.0

enum { PAGE_BYTES = 4096 };

struct row {
    const char *name;
    load_fn *run;
    struct load load;
    double target;
    struct tally total; /* over all runs */
};

static struct tally run_row(struct row *row)
{
    struct tally tally = row->run(&row->load);
    row->total.batches += tally.batches;
    row->total.group_sizes += tally.group_sizes;
    return tally;
}

static double millions_a_second(const struct bench_case *self)
{
    struct tally tally = run_row(self->state);
    return 1e3 * (double)tally.batches / (double)tally.nanoseconds;
}

static double gigabytes_a_second(const struct bench_case *self)
{
    struct tally tally = run_row(self->state);
    return (double)tally.bytes / (double)tally.nanoseconds;
}

static void finish_row(const struct row *row)
{
    add_figure(ratio_of((double)row->total.group_sizes, (double)row->total.batches), "batches",
               NO_TARGET, "%s, mean group", row->name);
    penstock_pipeline_release(row->load.pipeline);
}

static void measure_message_rates(unsigned repeats)
{
    struct row rows[] = {
        {"submit, 1 thread", run_submit_load, {1}, 2},
        {"submit, 8 threads", run_submit_load, {8}, 6},
        {"1 queue", run_queue_load, {1}},
        {"8 queues", run_queue_load, {8}, 20},
        {"1 queue on a loop", run_queue_load, {1, .has_loops = true}},
        {"8 queues on loops", run_queue_load, {8, .has_loops = true}, 20},
    };
    struct bench_suite suite = {0};
    for (struct row *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        row->load.lengths = (struct lengths){64, 512};
        row->load.run_ms = MESSAGE_RUN_MS;
        add_case(&suite,
                 (struct bench_case){row->name, .state = row, .measure = millions_a_second});
    }
    run_suite(&suite, repeats);
    for (size_t i = 0; i < suite.count; i++) {
        add_figure(if_measured(median(&suite.cases[i].results)), "million a second",
                   at_least(rows[i].target), "%s", rows[i].name);
        finish_row(&rows[i]);
    }
}

/* Adds the rate of the fastest case, and frees them all. Returns that rate. */
static double finish_baselines(const struct bench_case *const *cases, size_t count,
                               const char *name)
{
    double best = 0;
    for (size_t i = 0; i < count; i++) {
        if (median(&cases[i]->results) > best)
            best = median(&cases[i]->results);
        free_hand_written(cases[i]);
    }
    add_figure(if_measured(best), "GB/s", NO_TARGET, "4 KiB, %s", name);
    return best;
}

/* A slab is reused many times in a run, so a row that leaves its data alone can check only its last
 * results. The rows that fill and check put the same load through, and check every one. */
static void measure_page_rates(unsigned repeats)
{
    struct row rows[] = {
        {"4 KiB, 1 queue", run_queue_load, {1, .leaves_data_alone = true}},
        {"4 KiB, 8 queues", run_queue_load, {8, .leaves_data_alone = true}},
        {"4 KiB, 1 queue that fills and checks", run_queue_load, {1}},
        {"4 KiB, 8 queues that fill and check", run_queue_load, {8}},
    };
    enum { ROWS = sizeof rows / sizeof *rows };
    struct bench_suite suite = {0};
    for (struct row *row = rows; row < rows + ROWS; row++) {
        row->load.lengths = (struct lengths){PAGE_BYTES / 2, PAGE_BYTES / 2 * 3};
        row->load.run_ms = MEASURED_RUN_MS;
        add_case(&suite,
                 (struct bench_case){row->name, .state = row, .measure = gigabytes_a_second});
    }
    struct job job = {SCRAMBLE, PAGE_BYTES, true};
    const struct bench_case *families[FAMILY_COUNT];
    add_hand_written(&suite, job, repeats, families);
    families[HAND_COALESCED] = add_case(&suite, tune_family(HAND_COALESCED, job, repeats));
    run_suite(&suite, repeats);

    double by_hand = finish_baselines(families, HAND_COALESCED, "hand-written");
    double limit = finish_baselines(&families[HAND_COALESCED], 1, "hand-coalesced");
    for (size_t i = 0; i < ROWS; i++) {
        double rate = median(&suite.cases[i].results);
        add_rate(&suite.cases[i]);
        if (rows[i].load.leaves_data_alone) {
            add_figure(ratio_of(rate, limit), "times", at_least(0.85), "%s, against hand-coalesced",
                       rows[i].name);
            add_figure(ratio_of(rate, by_hand), "times", at_least(20), "%s, against hand-written",
                       rows[i].name);
        }
        finish_row(&rows[i]);
    }
}

void measure_threads(const struct service_settings *settings)
{
    /* Opening the fixture inside a run would count against that run's time limit. */
    shared_fixture();
    measure_message_rates(settings->repeats);
    show_progress("  4 KiB");
    measure_page_rates(settings->repeats);
}
