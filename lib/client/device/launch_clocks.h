/*
 * Times the launch that each of a worker's frames is in, tick by tick. A marker says that a launch
 * is next in its stream, and not that its blocks are running: those of a wide flight (see
 * wire/channel.h) can keep them waiting, or slow them. A batch must not fail for that, so time
 * beside other flights counts less or not at all, or leaves the verdict to a replay.
 */
#ifndef PS_CLIENT_DEVICE_LAUNCH_CLOCKS_H
#define PS_CLIENT_DEVICE_LAUNCH_CLOCKS_H

#include "base/clock.h"
#include "wire/channel.h"

/* A time limit is noticed up to two ticks late. */
#define PS_TICK_INTERVAL (4 * PS_MILLISECOND)

/* What a frame is running, by its progress marker. */
struct ps_running {
    uint32_t marker;
    uint32_t kernel_count; /* that have started and not ended */
    uint32_t share;        /* as in ps_flight_info */
    uint32_t timeout_ms;   /* of their pipeline */
    bool is_in_call;       /* the worker's launch call has not returned */
    bool can_stop;         /* through their stop flags */
    bool is_overdue;       /* they have been asked to, for their time limit */
    bool is_cancelled;     /* they have been asked to for a cancel, and serve no other batch */
};

struct ps_progress {
    uint32_t frame_count;
    struct ps_running frames[PENSTOCK_MAX_DEPTH];
};

struct ps_launch_clock {
    uint32_t marker;
    uint64_t first_tick; /* that saw the marker */
    bool has_shared;     /* it is wide, and another wide launch has run beside it */
    uint64_t in_launch_call;
    uint64_t in_kernel;
    uint64_t since_stop; /* was asked for */
};

/* A zeroed struct is valid. */
struct ps_launch_clocks {
    uint64_t tick;
    uint64_t longest_kernel; /* of those that are running */
    uint64_t usual_kernel;   /* the time of the longest recent kernel, which decays */
    struct ps_launch_clock frames[PENSTOCK_MAX_DEPTH];
};

/* Begins a tick, `step` after the last. With `restarts`, every clock starts from 0. Returns whether
 * any marker has changed. */
bool ps_launch_clocks_advance(struct ps_launch_clocks *clocks, const struct ps_progress *progress,
                              uint64_t step, bool restarts);

/* Whether the frame's launch is past its time limit. */
bool ps_is_past_limit(const struct ps_launch_clocks *clocks, const struct ps_progress *progress,
                      uint32_t frame);

/* Whether such a launch may only have been held up by another flight. */
bool ps_may_have_waited(const struct ps_launch_clocks *clocks, const struct ps_progress *progress,
                        uint32_t frame);

/* Returns a bit for the frame, and one for each other that may hang in its place. */
uint64_t ps_find_suspects(const struct ps_launch_clocks *clocks, const struct ps_progress *progress,
                          uint32_t frame);

#endif
