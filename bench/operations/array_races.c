#include "operations/races.h"

#define MAP_TARGET 0.85
#define REDUCE_TARGET 0.9
#define HISTOGRAM_TARGET 0.9
#define SCAN_TARGET 0.7
#define FILTER_TARGET 0.7

static void race_map(struct track *track)
{
    penstock_variable variables[] = {{"x", PENSTOCK_VARIABLE_INPUT, PENSTOCK_F32},
                                     {"y", PENSTOCK_VARIABLE_OUTPUT, PENSTOCK_F32},
                                     {"a", PENSTOCK_VARIABLE_SCALAR, PENSTOCK_F32}};
    penstock_map map = {PENSTOCK_MAP_INIT, "y = a * x + 1", variables, 3};
    struct attempt attempt = {.target = MAP_TARGET,
                              .x = track->floats,
                              .extras = {{"a", PENSTOCK_SLOT_SCALAR}},
                              .bindings = {penstock_bind_float((double)MAP_GAIN)}};
    check(penstock_compile_map(track->runtime, &map, NULL, &attempt.launch.program));
    begin_against_copy(track, "map, y = a * x + 1, float");
    enter_attempt(track, &attempt,
                  (struct task){.reference = plain_map,
                                .y_count = track->inputs.count,
                                .work = 2 * array_bytes(track),
                                .tolerance = 1e-6F});
    finish_contest(track);
}

static void race_cub(struct track *track, const char *name, enum peer_job job,
                     const struct attempt *attempt, struct task task)
{
    task.is_serial = true;
    begin_contest(track, name, "GB/s");
    enter_peer(track, "CUB", job, task);
    enter_attempt(track, attempt, task);
    finish_contest(track);
}

static void race_reduce(struct track *track)
{
    penstock_reduce sum = {PENSTOCK_REDUCE_INIT, .type = PENSTOCK_U32};
    struct attempt attempt = {.target = REDUCE_TARGET, .x = track->words};
    check(penstock_compile_reduce(track->runtime, &sum, NULL, &attempt.launch.program));
    race_cub(track, "sum, uint32", PEER_SUM, &attempt,
             (struct task){.reference = plain_sum, .y_count = 1, .work = array_bytes(track)});
}

static void race_histogram(struct track *track, bool of_floats)
{
    penstock_histogram histogram = {
        PENSTOCK_HISTOGRAM_INIT,    .type = of_floats ? PENSTOCK_F32 : PENSTOCK_U8,
        .count_type = PENSTOCK_U32, .bins = BINS,
        .low = of_floats ? -1 : 0,  .high = of_floats ? 1 : BINS};
    struct attempt attempt = {.target = HISTOGRAM_TARGET,
                              .x = of_floats ? track->floats : track->words,
                              .y = Y_IN_SCRATCH};
    check(penstock_compile_histogram(track->runtime, &histogram, NULL, &attempt.launch.program));
    race_cub(track, of_floats ? "histogram, 256 bins, float" : "histogram, 256 bins, uint8",
             of_floats ? PEER_FLOAT_HISTOGRAM : PEER_BYTE_HISTOGRAM, &attempt,
             (struct task){.reference = of_floats ? plain_float_histogram : plain_byte_histogram,
                           .y_count = BINS,
                           .work = array_bytes(track)});
}

static void race_scan(struct track *track)
{
    penstock_scan scan = {PENSTOCK_SCAN_INIT, .type = PENSTOCK_U32};
    struct attempt attempt = {.target = SCAN_TARGET, .x = track->words};
    check(penstock_compile_scan(track->runtime, &scan, NULL, &attempt.launch.program));
    race_cub(track, "scan, uint32", PEER_SCAN, &attempt,
             (struct task){.reference = plain_scan,
                           .y_count = track->inputs.count,
                           .work = 2 * array_bytes(track)});
}

static void race_filter(struct track *track)
{
    penstock_variable variables[] = {{"x", PENSTOCK_VARIABLE_INPUT, PENSTOCK_U32},
                                     {"y", PENSTOCK_VARIABLE_OUTPUT, PENSTOCK_U32}};
    penstock_filter filter = {PENSTOCK_FILTER_INIT, "x & 1", variables, 2};
    struct attempt attempt = {.target = FILTER_TARGET, .x = track->words, .y = Y_WITH_LENGTH};
    check(penstock_compile_filter(track->runtime, &filter, NULL, &attempt.launch.program));
    race_cub(track, "filter, half kept, uint32", PEER_FILTER, &attempt,
             (struct task){.reference = plain_filter,
                           .y_count = track->inputs.count,
                           .work = 1.5 * array_bytes(track)});
}

void race_array_operations(struct track *track)
{
    race_map(track);
    race_reduce(track);
    race_histogram(track, false);
    race_histogram(track, true);
    race_scan(track);
    race_filter(track);
}
