/*
 * Which flights may compute at the same time. Each has a stream of its own, so they all do unless
 * the later one waits for the earlier one's kernels. It does that in these cases:
 *
 *     either has a kernel that only a new worker can undo    a fault is then blamed with no replay
 *     either is of a pipeline that cannot replay             so is a time-out
 *     they are of one pipeline with state                    its batches run in order
 *     they are of one pipeline, and either is a suspect      suspects are told apart by their order
 *     either changes a variable of a program that both use   a program has one copy of it
 *     both are wide, unless both are short                   see below
 *
 * Wide kernels that run together slow each other by any amount, so their time limits would mean
 * nothing. Short flights are far within their limit, and gain most: one can upload by the
 * gather/scatter kernel while another downloads.
 */
#ifndef PS_WORKER_ENGINE_ORDERING_H
#define PS_WORKER_ENGINE_ORDERING_H

#include "wire/channel.h"
#include "worker/engine/job.h"

/* What a flight asks of the device. */
struct ps_demand {
    const struct ps_loaded_pipeline *pipeline;
    const struct ps_loaded_version *version;
    uint32_t share; /* as in ps_flight_info */
    bool is_short;  /* it is expected to take a small part of its time limit */
    bool is_suspect;
    bool changes_variables;
};

static inline bool ps_is_wide(const struct ps_demand *demand)
{
    return demand->share == PS_WIDE;
}

static inline bool ps_is_exclusive(const struct ps_demand *demand)
{
    return demand->version->traps || !demand->pipeline->replays;
}

/* Returns the share of a flight whose largest launch has so many blocks. `taken` is the sum of the
 * narrow flights' shares. */
uint32_t ps_share_for(const struct ps_loaded_version *version, uint64_t blocks,
                      uint32_t multiprocessors, uint32_t taken);

bool ps_must_take_turns(const struct ps_demand *a, const struct ps_demand *b);

#endif
