#include "worker/engine/sampling.h"

#include "base/clock.h"

#define SAMPLING_INTERVAL (4 * PS_MILLISECOND)

/* If flights take this long on average, timing all of them costs little. */
#define LONG_FLIGHT PS_MILLISECOND

/* Enough for the estimates that are too high to make up for those that were too low. */
#define MAX_UNCLAIMED PS_SECOND

enum { FIRST_FEW = 4, MAX_IN_MEAN = 1024 };

/* A sample is scaled up by at most this factor, because a small flight's times are mostly
 * overhead. */
enum { MAX_GROWTH = 2 };

static struct ps_sample *sample_for(struct ps_sampling *sampling,
                                    const struct ps_wire_flight *flight)
{
    return &sampling->samples[flight->mapped_bytes > 0];
}

static uint64_t work_of(const struct ps_wire_flight *flight, size_t stage)
{
    return stage == PS_COMPUTE ? flight->items : flight->bytes[stage];
}

/* A fixed gap could fall in step with a pattern in the batches. */
static uint64_t draw_gap(struct ps_sampling *sampling)
{
    sampling->seed = sampling->seed * 6364136223846793005U + 1442695040888963407U;
    return SAMPLING_INTERVAL / 2 + (sampling->seed >> 32) % SAMPLING_INTERVAL;
}

bool ps_sampling_choose(struct ps_sampling *sampling, const struct ps_wire_flight *flight,
                        uint32_t window)
{
    struct ps_sample *sample = sample_for(sampling, flight);
    if (window != sampling->window)
        sampling->in_mean = 0;
    sampling->window = window;
    sampling->gap_left -= sampling->mean_time;
    bool is_chosen = sampling->gap_left <= 0;
    if (is_chosen)
        sampling->gap_left = (double)draw_gap(sampling);
    is_chosen |= sampling->are_long || sampling->in_mean < FIRST_FEW;
    for (size_t stage = 0; stage < PS_STAGE_COUNT; stage++)
        is_chosen |= ps_divide_up(work_of(flight, stage), MAX_GROWTH) > sample->chosen_work[stage];
    if (!is_chosen)
        return false;
    for (size_t stage = 0; stage < PS_STAGE_COUNT; stage++)
        sample->chosen_work[stage] = work_of(flight, stage);
    return true;
}

/* Kernels that ran side by side count once. */
static void add_up_spans(struct ps_wire_flight *flight)
{
    uint64_t reached[PS_STAGE_COUNT] = {0};
    for (const struct ps_wire_span *span = flight->spans; span < flight->spans + flight->span_count;
         span++) {
        uint64_t *end = &reached[span->stage];
        flight->stage_times[span->stage] +=
            span->end - ps_min(ps_max(span->start, *end), span->end);
        *end = ps_max(*end, span->end);
    }
}

/* The growth is capped here too, because output lengths, which were unknown when the flight was not
 * chosen, can take it past MAX_GROWTH. */
static uint64_t estimate(const struct ps_sample *sample, size_t stage, uint64_t work)
{
    if (sample->work[stage] == 0)
        return 0;
    double growth =
        (double)ps_min(work, MAX_GROWTH * sample->work[stage]) / (double)sample->work[stage];
    return (uint64_t)((double)sample->times[stage] * growth);
}

/* The threshold has hysteresis. Otherwise, with a mean near it, exactly the flights that follow a
 * slow one would be timed. */
static void add_to_mean(struct ps_sampling *sampling, uint64_t time)
{
    sampling->in_mean += sampling->in_mean < MAX_IN_MEAN;
    sampling->mean_time += ((double)time - sampling->mean_time) / sampling->in_mean;
    sampling->are_long = sampling->mean_time >= LONG_FLIGHT * (sampling->are_long ? 0.75 : 1);
}

void ps_sampling_fill_in_times(struct ps_sampling *sampling, struct ps_wire_flight *flight,
                               uint64_t own_time)
{
    struct ps_sample *sample = sample_for(sampling, flight);
    add_to_mean(sampling, own_time);
    uint64_t busy = flight->end - ps_min(ps_max(flight->start, sampling->busy_until), flight->end);
    sampling->busy_until = flight->end;

    memset(flight->stage_times, 0, sizeof flight->stage_times);
    add_up_spans(flight);
    for (size_t stage = 0; stage < PS_STAGE_COUNT; stage++) {
        uint64_t *time = &flight->stage_times[stage];
        uint64_t unclaimed = sampling->unclaimed[stage] + busy;
        if (flight->span_count > 0) {
            sample->work[stage] = work_of(flight, stage);
            sample->times[stage] = *time;
            /* Flights that ran side by side count once. */
            *time = ps_min(*time, unclaimed);
        } else {
            *time = ps_min(estimate(sample, stage, work_of(flight, stage)), unclaimed);
        }
        sampling->unclaimed[stage] = ps_min(unclaimed - ps_min(*time, unclaimed), MAX_UNCLAIMED);
    }
}
