/* The part "latency": one small batch at a time, in each way of waiting, against the same by hand.
 */
#include "harness/figures.h"
#include "suites/service/driver_fixture.h"
#include "suites/service/parts.h"
#include "suites/service/round_trips.h"

enum { BLOCKS = 7, PAUSED_BLOCKS = 3, PAUSE_MS = 2 };

#define MODE_REGION_BYTES (16 * MIB)

static const struct mode {
    const char *name;
    const char *name_for_queue;
    penstock_waiting waiting;
    bool has_loop;
} modes[] = {{"default, loop", "default, loop", PENSTOCK_WAIT_ADAPTIVE, true},
             {"default, submit_wait", "default, dispatch", PENSTOCK_WAIT_ADAPTIVE, false},
             {"spinning, loop", "spinning, loop", PENSTOCK_WAIT_SPIN, true},
             {"spinning, submit_wait", "spinning, dispatch", PENSTOCK_WAIT_SPIN, false},
             {"sleeping, loop", "sleeping, loop", PENSTOCK_WAIT_SLEEP, true},
             {"sleeping, submit_wait", "sleeping, dispatch", PENSTOCK_WAIT_SLEEP, false}};

static const struct subject {
    const char *name;
    struct trip_plan plan;
    struct target targets[PENSTOCK_WAIT_SLEEP + 1]; /* indexed by the way of waiting */
} subjects[] = {{"map", {MAP}, {{AT_MOST, 2}, {AT_MOST, 1}}},
                {"own kernel", {SCRAMBLE}, {{AT_MOST, 2}, {AT_MOST, 0.4}}},
                {"queue", {SCRAMBLE, .uses_queue = true}, {{AT_MOST, 2}, {AT_MOST, 0.4}}}},
  after_pause = {"after a pause", {SCRAMBLE, .pause_ms = PAUSE_MS}, {{AT_MOST, 2.5}}};

/* The default way of waiting comes first. Only it is measured in the quick form, and after a pause.
 */
enum {
    MODE_COUNT = sizeof modes / sizeof *modes,
    DEFAULT_MODE_COUNT = 2,
    SUBJECT_COUNT = sizeof subjects / sizeof *subjects
};

struct baselines {
    struct trip_results steady;
    struct trip_results paused;
};

struct mode_state {
    const struct mode *mode;
    struct baselines *by_hand; /* shared by all modes */
    struct trip_results steady[SUBJECT_COUNT];
    struct trip_results paused;
};

static void alternate(struct service_fixture *fixture, struct mode_state *state)
{
    penstock_waiting waiting = state->mode->waiting;
    penstock_pipeline_options options = {PENSTOCK_PIPELINE_INIT};
    penstock_pipeline *pipelines[] = {[MAP] = make_pipeline(fixture, MAP, options),
                                      [SCRAMBLE] = make_pipeline(fixture, SCRAMBLE, options)};
    for (size_t i = 0; i < BLOCKS; i++) {
        /* Once a spinning worker has had a batch, it could slow the baseline down. */
        if (i == 0 || waiting != PENSTOCK_WAIT_SPIN)
            time_block_by_hand(fixture, 0, &state->by_hand->steady);
        for (size_t j = 0; j < SUBJECT_COUNT; j++)
            time_block(fixture, pipelines[subjects[j].plan.kernel], subjects[j].plan,
                       &state->steady[j]);
    }
    for (size_t i = 0; i < PAUSED_BLOCKS && waiting == PENSTOCK_WAIT_ADAPTIVE; i++) {
        if (i > 0)
            time_block_by_hand(fixture, PAUSE_MS, &state->by_hand->paused);
        time_block(fixture, pipelines[SCRAMBLE], after_pause.plan, &state->paused);
    }
    penstock_pipeline_release(pipelines[MAP]);
    penstock_pipeline_release(pipelines[SCRAMBLE]);
}

static void run_mode(const struct bench_case *self)
{
    struct mode_state *state = self->state;
    const struct mode *mode = state->mode;
    if (mode->has_loop && mode->waiting == PENSTOCK_WAIT_ADAPTIVE) {
        alternate(shared_fixture(), state);
        return;
    }
    /* A standby would still be starting while the clock runs. */
    struct service_fixture fixture = {.has_loop = mode->has_loop};
    open_fixture(&fixture,
                 (penstock_options){PENSTOCK_OPTIONS_INIT, .pool_bytes = 4 * MODE_REGION_BYTES,
                                    .flags = PENSTOCK_NO_STANDBY, .waiting = mode->waiting},
                 MODE_REGION_BYTES);
    alternate(&fixture, state);
    close_fixture(&fixture);
}

static double add_percentiles(struct trip_results *results, const char *subject, const char *mode)
{
    struct percentiles taken = take_percentiles(&results->latencies);
    add_figure(taken.p50, "us", NO_TARGET, "%s, %s, median", subject, mode);
    add_figure(taken.p99, "us", NO_TARGET, "%s, %s, p99", subject, mode);
    return taken.p50;
}

static void add_comparison(struct trip_results *results, const struct subject *subject,
                           const struct mode *mode, double baseline)
{
    const char *mode_name = subject->plan.uses_queue ? mode->name_for_queue : mode->name;
    double p50 = add_percentiles(results, subject->name, mode_name);
    add_figure(ratio_of(p50, baseline), "times", subject->targets[mode->waiting],
               "%s, %s, against by hand", subject->name, mode_name);
}

static void add_paused_share(const struct trip_results *results, const char *mode,
                             struct target target)
{
    add_figure(100 * results->processor_seconds / if_measured(results->seconds), "% of a core",
               target, "%s, %s, processor time", after_pause.name, mode);
}

void measure_latency(const struct service_settings *settings)
{
    size_t mode_count = settings->is_quick ? DEFAULT_MODE_COUNT : MODE_COUNT;
    struct baselines by_hand = {0};
    struct mode_state states[MODE_COUNT];
    /* Opening these inside a mode would count against that mode's time limit. */
    shared_fixture();
    shared_driver_fixture();
    for (size_t i = 0; i < mode_count; i++) {
        states[i] = (struct mode_state){&modes[i], &by_hand};
        run_once(&(struct bench_case){modes[i].name, .state = &states[i], .run = run_mode,
                                      .batch_bytes = TRIP_BYTES});
    }
    double steady = add_percentiles(&by_hand.steady, "by hand", "copy, launch, copy, synchronize");
    for (size_t j = 0; j < SUBJECT_COUNT; j++)
        for (size_t i = 0; i < mode_count; i++)
            add_comparison(&states[i].steady[j], &subjects[j], &modes[i], steady);

    double paused = add_percentiles(&by_hand.paused, after_pause.name, "by hand");
    add_paused_share(&by_hand.paused, "by hand", NO_TARGET);
    for (size_t i = 0; i < DEFAULT_MODE_COUNT; i++) {
        add_comparison(&states[i].paused, &after_pause, &modes[i], paused);
        add_paused_share(&states[i].paused, modes[i].name, (struct target){AT_MOST, 10});
    }
}
