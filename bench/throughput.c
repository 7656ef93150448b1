#include "throughput.h"

#include "through_penstock.h"

#include <string.h>
#include <uv.h>

#define MIB ((size_t)1 << 20)
#define TOTAL_BYTES (1024 * MIB)

static const struct trial trials[TRIAL_COUNT] = {
    {{"light 1 MiB", 1 * MIB, TOTAL_BYTES, 1}, BY_HAND, 0.90},
    {{"light 4 MiB", 4 * MIB, TOTAL_BYTES, 1}, BY_HAND, 0.95},
    {{"light 16 MiB", 16 * MIB, TOTAL_BYTES, 1}, BY_HAND, 0.95},
    {{"light 64 MiB", 64 * MIB, TOTAL_BYTES, 1}, BY_HAND, 0.95},
    {{"heavy 16 MiB", 16 * MIB, TOTAL_BYTES, 0}, SERIAL_PINNED, 2.2},
};

static double measure(struct contender *contender, const struct workload *work)
{
    uint64_t start = uv_hrtime();
    contender->run(contender, work);
    uint64_t nanoseconds = uv_hrtime() - start;
    if (!check_and_poison(contender->data, work))
        die("%s gave wrong results for %s", contender->name, work->name);
    return (double)work->total_bytes / (double)nanoseconds;
}

/* Takes as many runs as each sample's count asks for. */
static void race(struct field *field, const struct workload *work, struct sample *samples,
                 size_t rounds)
{
    for (size_t round = 0; round < rounds; round++) {
        size_t order[MAX_CONTENDERS];
        draw_order(order, field->count);
        for (size_t *i = order; i < order + field->count; i++)
            if (samples[*i].count > 0)
                samples[*i].values[round] = measure(&field->all[*i], work);
    }
    for (size_t i = 0; i < field->count; i++)
        sort_sample(&samples[i]);
}

static bool reaches_final(const struct field *field, const struct trial *trial, size_t index)
{
    const struct contender *all = field->all;
    for (size_t i = 0; all[index].family && i < field->count; i++)
        if (all[i].family == all[index].family &&
            median(&trial->heats[i]) > median(&trial->heats[index]))
            return false;
    return all[index].role != SERIAL_PAGEABLE;
}

/* A link's speed can swing by a quarter from run to run, and the best of a dozen short samples
 * would then measure luck. So the heats only choose, and the figures come from a long final. */
static void hold_trial(struct field *field, struct trial *trial, unsigned repeats)
{

    for (size_t i = 0; i < field->count; i++) {
        if (field->all[i].prepare)
            field->all[i].prepare(&field->all[i], &trial->work);
        measure(&field->all[i], &trial->work);
        trial->heats[i].count = HEAT_REPEATS;
    }
    race(field, &trial->work, trial->heats, HEAT_REPEATS);
    for (size_t i = 0; i < field->count; i++)
        trial->final[i].count = reaches_final(field, trial, i) ? repeats : 0;
    race(field, &trial->work, trial->final, repeats);
    for (size_t i = 0; i < field->count; i++)
        if (field->all[i].tidy)
            field->all[i].tidy(&field->all[i], &trial->work);
}

void measure_throughput(struct results *results, const bool *depths)
{
    enter_penstock(&results->field, TOTAL_BYTES, 0);
    for (unsigned depth = 1; depth <= PENSTOCK_MAX_DEPTH; depth++)
        if (depths[depth])
            enter_penstock(&results->field, TOTAL_BYTES, depth);
    enter_by_hand(&results->field, TOTAL_BYTES);

    memcpy(results->trials, trials, sizeof trials);
    for (struct trial *trial = results->trials; trial < results->trials + TRIAL_COUNT; trial++) {
        (void)fprintf(stderr, "measuring %s\n", trial->work.name);
        if (trial->work.rounds == 0) {
            results->balance = balance_kernel_with_copy(trial->work.batch_bytes);
            trial->work.rounds = results->balance.rounds;
        }
        hold_trial(&results->field, trial, results->repeats);
    }
}
