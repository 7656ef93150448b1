#include "suites/service/hand_written.h"

#include "harness/isolation.h"
#include "harness/tuning.h"
#include "suites/service/driver_fixture.h"
#include "suites/service/hand_coalesced.h"

#include <stdlib.h>

#define TUNING_RUN_MS 2.5

/* A graph saves only launch overhead, which larger batches hide. */
#define LARGEST_FOR_MAPPED_GRAPHS (256 * KIB)

enum { DEPTH_CHOICES = 6, MAX_GRAPHS = 1024 };

static const struct {
    const char *name;
    baseline_fn *run;
    unsigned depths[DEPTH_CHOICES];
    queue_fn *captured; /* what each batch's graph captures; NULL if the family has no graphs */
} families[FAMILY_COUNT] = {
    [STAGE_STREAMS] = {"stage streams", run_stage_streams, {3, 4, 6, 8, 16, 32}},
    [STREAM_PER_BATCH] = {"stream per batch", run_stream_per_batch, {1, 2, 4, 8, 16, 32}},
    [GRAPHS] = {"graphs", run_graphs, {1, 2, 4, 8, 16, 32}, queue_with_copies},
    [MAPPED] = {"mapped", run_on_mapped_memory, {1, 2, 4, 8, 16, 32}},
    [MAPPED_GRAPHS] = {"mapped graphs", run_graphs, {1, 2, 4, 8, 16, 32}, queue_on_mapped_memory},
    [HAND_COALESCED] = {"hand-coalesced", run_hand_coalesced, {1, 2, 4, 8}},
};

struct hand_written {
    struct run_data data;
    struct baseline baseline;
    baseline_fn *run;
    size_t graph_count;
};

const char *family_name(enum family family)
{
    return families[family].name;
}

static void prepare(const struct bench_case *self)
{
    struct hand_written *state = self->state;
    take_batches(&state->data, self->count);
    state->baseline.batches = state->data.batches;
    if (state->run == run_hand_coalesced)
        fill_tables(&state->baseline);
}

static void run(const struct bench_case *self)
{
    struct hand_written *state = self->state;
    state->run(&state->baseline);
}

static struct bench_case make_case(const char *name, struct hand_written initial)
{
    struct hand_written *state = allocate(sizeof *state);
    *state = initial;
    struct bench_case made = make_batch_case(name, &state->data);
    made.before = prepare;
    made.run = run;
    return made;
}

/* Kernels with state have to run in order. */
static bool needs_one_stream(const struct hand_written *state)
{
    return state->data.job.kernel == WITH_STATE && state->run != run_stage_streams;
}

/* A graph has its addresses built in and is slow to create, so one set of graphs serves every run
 * and every depth. */
static void attach_graphs(struct bench_case *self, queue_fn *queue)
{
    struct hand_written *state = self->state;
    if (!begin_step(self->name, self->batch_bytes))
        return;
    if (self->max_count > MAX_GRAPHS)
        self->max_count = MAX_GRAPHS;
    state->data.region = NULL;
    take_batches(&state->data, self->max_count);
    state->baseline.batches = state->data.batches;
    state->graph_count = self->max_count;
    state->baseline.depth = needs_one_stream(state) ? 1 : MAX_STREAMS;
    build_graphs(&state->baseline, queue);
    /* A graph's first launch is slow, and would make calibration stop at too small a count. */
    run_graphs(&state->baseline);
    check_run(&state->data);
    end_step();
}

/* A depth above the number of launches in a run would behave like a smaller depth. */
static bool is_worth_trying(const struct bench_case *self, unsigned depth)
{
    const struct hand_written *state = self->state;
    size_t launches = self->max_count;
    if (state->run == run_hand_coalesced)
        launches = launches / PENSTOCK_MAX_GROUP_LIMIT + 1;
    return depth > 0 && depth <= (needs_one_stream(state) ? 1 : launches);
}

/* Gives `self` the fastest of the depths, and that depth's results. */
static void tune_depth(struct bench_case *self, const unsigned *depths, unsigned rounds)
{
    struct hand_written *state = self->state;
    struct hand_written candidates[DEPTH_CHOICES];
    struct bench_suite suite = {0};
    for (size_t i = 0; i < DEPTH_CHOICES && is_worth_trying(self, depths[i]); i++) {
        candidates[i] = *state;
        candidates[i].baseline.depth = depths[i];
        add_case(&suite, *self)->state = &candidates[i];
    }
    run_suite(&suite, rounds);
    const struct bench_case *best = fastest_case(&suite, self->role);
    if (best) {
        self->results = best->results;
        state->baseline.depth = depth_of(best);
    }
}

struct bench_case tune_family(enum family family, struct job job, unsigned repeats)
{
    struct run_data data = make_run_data(job, &shared_driver_fixture()->region);
    struct bench_case tuned =
        make_case(families[family].name,
                  (struct hand_written){data, baseline_for(job.kernel, data.job.rounds),
                                        families[family].run});
    if (families[family].captured)
        attach_graphs(&tuned, families[family].captured);
    struct hand_written *state = tuned.state;
    state->baseline.depth = needs_one_stream(state) ? 1 : 4;
    calibrate(&tuned, TUNING_RUN_MS);
    tune_depth(&tuned, families[family].depths, repeats < 8 ? 2 : 3);
    calibrate_from_results(&tuned, MEASURED_RUN_MS);
    return tuned;
}

void add_hand_written(struct bench_suite *suite, struct job job, unsigned repeats,
                      const struct bench_case *cases[HAND_COALESCED])
{
    for (enum family family = 0; family < HAND_COALESCED; family++)
        cases[family] = family != MAPPED_GRAPHS || job.batch_bytes <= LARGEST_FOR_MAPPED_GRAPHS
                            ? add_case(suite, tune_family(family, job, repeats))
                            : NULL;
}

struct bench_case make_serial_case(const char *name, struct region *region, size_t batch_bytes)
{
    return make_case(name,
                     (struct hand_written){make_run_data((struct job){MAP, batch_bytes}, region),
                                           baseline_for(MAP, 1), run_serial});
}

unsigned depth_of(const struct bench_case *self)
{
    const struct hand_written *state = self->state;
    return state->baseline.depth;
}

void free_hand_written(const struct bench_case *self)
{
    struct hand_written *state = self->state;
    state->baseline.batches.count = state->graph_count;
    destroy_graphs(&state->baseline);
    free(state);
}
