/* The parts "shapes" and "reduction": a user's kernel with no option set, in each shape of work,
 * against the fastest hand-written case. */
#include "harness/figures.h"
#include "harness/isolation.h"
#include "harness/tuning.h"
#include "suites/service/feed.h"
#include "suites/service/hand_written.h"
#include "suites/service/parts.h"

/* Four blocks on average. So many rounds of the light kernel take about as long as the wait. */
enum { FEW_BLOCKS_BYTES = 4 * BLOCK_THREADS * ITEM_BYTES, WAIT_US = 200, BUSY_ROUNDS = 20000 };

static const struct shape {
    const char *name;
    struct job job;
    double target;
    size_t pipelines;
    bool is_pageable; /* for Penstock alone: the baselines keep their pinned memory */
} shapes[] = {{"4 blocks that wait", {AFTER_WAIT, FEW_BLOCKS_BYTES, true, WAIT_US}, 4},
              {"4 blocks that wait, 16 pipelines",
               {AFTER_WAIT, FEW_BLOCKS_BYTES, true, WAIT_US},
               4,
               .pipelines = 16},
              {"4 blocks that compute", {SCRAMBLE, FEW_BLOCKS_BYTES, true, BUSY_ROUNDS}},
              {"state, 4 KiB", {WITH_STATE, 4 * KIB, true}, 1},
              {"state, 64 KiB", {WITH_STATE, 64 * KIB, true}, 0.95},
              {"in-out, 4 KiB", {IN_PLACE, 4 * KIB, true}, 5},
              {"in-out, 16 MiB", {IN_PLACE, 16 * MIB, true}, 0.5},
              {"malloc memory, 4 KiB", {SCRAMBLE, 4 * KIB, true}, 3, .is_pageable = true},
              {"malloc memory, 1 MiB", {SCRAMBLE, MIB, true}, 0.5, .is_pageable = true}},
  reduction = {"a block reduction, 4 KiB", {BLOCK_SUM, 4 * KIB}, 8};

static void measure_shape(const struct shape *shape, struct region *region, unsigned repeats)
{
    show_progress("  %s", shape->name);
    struct bench_suite suite = {0};
    struct bench_case *feed =
        add_case(&suite, make_feed(shape->name, region, shape->job,
                                   (struct feed_plan){.pipelines = shape->pipelines}));
    calibrate(feed, MEASURED_RUN_MS);
    const struct bench_case *by_hand[HAND_COALESCED];
    add_hand_written(&suite, shape->job, repeats, by_hand);
    run_suite(&suite, repeats);

    const struct bench_case *best = NULL;
    for (enum family family = 0; family < HAND_COALESCED; family++)
        if (by_hand[family] &&
            (!best || median(&by_hand[family]->results) > median(&best->results)))
            best = by_hand[family];
    add_rate(feed);
    add_figure(mean_group_size(feed), "batches", NO_TARGET, "%s, mean group", shape->name);
    if (best) {
        add_figure(if_measured(median(&best->results)), "GB/s", NO_TARGET, "%s, %s on %u",
                   shape->name, best->name, depth_of(best));
        add_figure(ratio_of(median(&feed->results), median(&best->results)), "times",
                   at_least(shape->target), "%s, against hand-written", shape->name);
    }
    free_feed(feed);
    for (enum family family = 0; family < HAND_COALESCED; family++)
        if (by_hand[family])
            free_hand_written(by_hand[family]);
}

void measure_shapes(const struct service_settings *settings)
{
    struct region pageable = make_pageable_region(REGION_BYTES);
    for (const struct shape *shape = shapes; shape < shapes + sizeof shapes / sizeof *shapes;
         shape++)
        measure_shape(shape, shape->is_pageable ? &pageable : &shared_fixture()->region,
                      settings->repeats);
    free_pageable_region(&pageable);
}

void measure_reduction(const struct service_settings *settings)
{
    measure_shape(&reduction, &shared_fixture()->region, settings->repeats);
}
