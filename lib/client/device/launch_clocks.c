#include "client/device/launch_clocks.h"

/* The marker is written before the launch call returns, and a first launch may have to allocate.
 * After this long, the call is assumed to be waiting for its kernel, as it does under some
 * debugging tools. */
#define LONGEST_LAUNCH_CALL (2 * PS_SECOND)

/* Which of two launches came first is not known if their markers were seen a tick apart. */
enum { UNCERTAIN_TICKS = 1 };

/* A block of 8 warps has an eighth of a multiprocessor that another kernel fills. */
enum { WORST_SLOWDOWN = 8 };

/* What the other frames are running. */
struct neighbours {
    uint64_t oldest_wide;  /* the first tick of a wide launch, or UINT64_MAX */
    uint64_t lasting_wide; /* a bit for each that has been running for a while */
    uint64_t stopping;     /* a bit for each launch that has been asked to stop */
    uint64_t stoppable;
    uint32_t narrow_shares; /* together */
};

static bool is_wide(const struct ps_running *running)
{
    return running->kernel_count > 0 && running->share >= PS_WIDE;
}

static bool is_stopping(const struct ps_running *running)
{
    return running->is_overdue || running->is_cancelled;
}

static struct neighbours look_around(const struct ps_launch_clocks *clocks,
                                     const struct ps_progress *progress, uint32_t frame)
{
    struct neighbours found = {.oldest_wide = UINT64_MAX};
    for (uint32_t i = 0; i < progress->frame_count; i++) {
        const struct ps_running *other = &progress->frames[i];
        uint64_t first_tick = clocks->frames[i].first_tick;
        if (i == frame || other->kernel_count == 0)
            continue;
        found.stopping |= (uint64_t)is_stopping(other) << i;
        found.stoppable |= (uint64_t)other->can_stop << i;
        if (is_wide(other)) {
            found.oldest_wide = ps_min(found.oldest_wide, first_tick);
            found.lasting_wide |= (uint64_t)(first_tick + UNCERTAIN_TICKS < clocks->tick) << i;
        } else {
            found.narrow_shares += other->share;
        }
    }
    return found;
}

/* Concurrent kernels of one batch may be sharing the GPU, so each adds a limit's time. */
static uint64_t limit_of(const struct ps_running *running)
{
    uint64_t limit = ps_limit_of(running->timeout_ms);
    return limit == PS_NEVER ? PS_NEVER : limit * running->kernel_count;
}

/* A narrow launch gets its multiprocessors once the wide launches before it have ended. */
static uint64_t time_for_narrow(const struct ps_launch_clock *clock, uint64_t oldest_wide,
                                uint64_t step)
{
    if (oldest_wide == UINT64_MAX)
        return step;
    return oldest_wide <= clock->first_tick + UNCERTAIN_TICKS ? 0 : step / WORST_SLOWDOWN;
}

static void charge(struct ps_launch_clocks *clocks, const struct ps_progress *progress,
                   uint32_t frame, uint64_t step)
{
    const struct ps_running *running = &progress->frames[frame];
    struct ps_launch_clock *clock = &clocks->frames[frame];
    if (running->is_in_call && clock->in_launch_call < LONGEST_LAUNCH_CALL) {
        clock->in_launch_call += step;
        return;
    }
    struct neighbours others = look_around(clocks, progress, frame);
    if (is_stopping(running) && !(others.lasting_wide & ~others.stopping))
        clock->since_stop += step;
    /* Ending this launch would cost the worker, so a rival that can be stopped goes first. */
    if (is_wide(running) && !running->can_stop && others.lasting_wide & others.stoppable)
        return;
    clock->has_shared |= is_wide(running) && others.oldest_wide != UINT64_MAX;
    clock->in_kernel +=
        is_wide(running)
            ? step * (PS_WIDE - ps_min(others.narrow_shares, PS_NARROW_TOGETHER)) / PS_WIDE
            : time_for_narrow(clock, others.oldest_wide, step);
}

bool ps_launch_clocks_advance(struct ps_launch_clocks *clocks, const struct ps_progress *progress,
                              uint64_t step, bool restarts)
{
    bool has_changed = false;
    clocks->tick++;
    for (uint32_t i = 0; i < progress->frame_count; i++) {
        struct ps_launch_clock *clock = &clocks->frames[i];
        uint32_t marker = progress->frames[i].marker;
        if (marker != clock->marker) {
            clocks->usual_kernel =
                ps_max(clock->in_kernel,
                       has_changed ? clocks->usual_kernel : clocks->usual_kernel / 4 * 3);
            has_changed = true;
        }
        if (marker != clock->marker || restarts)
            *clock = (struct ps_launch_clock){marker, clocks->tick};
    }
    clocks->longest_kernel = 0;
    for (uint32_t i = 0; i < progress->frame_count; i++) {
        if (progress->frames[i].kernel_count == 0 || clocks->frames[i].first_tick == clocks->tick)
            continue;
        charge(clocks, progress, i, step);
        clocks->longest_kernel = ps_max(clocks->longest_kernel, clocks->frames[i].in_kernel);
    }
    return has_changed;
}

bool ps_is_past_limit(const struct ps_launch_clocks *clocks, const struct ps_progress *progress,
                      uint32_t frame)
{
    const struct ps_running *running = &progress->frames[frame];
    return running->kernel_count > 0 && clocks->frames[frame].in_kernel >= limit_of(running);
}

/* A narrow launch may have ended, while the kernel that writes its next marker waits for room. */
bool ps_may_have_waited(const struct ps_launch_clocks *clocks, const struct ps_progress *progress,
                        uint32_t frame)
{
    return clocks->frames[frame].has_shared || look_around(clocks, progress, frame).lasting_wide;
}

/* Wide launches run together only if all were expected to be short. Any of them can then be the one
 * that hangs. */
uint64_t ps_find_suspects(const struct ps_launch_clocks *clocks, const struct ps_progress *progress,
                          uint32_t frame)
{
    uint64_t rivals =
        is_wide(&progress->frames[frame]) ? look_around(clocks, progress, frame).lasting_wide : 0;
    return UINT64_C(1) << frame | rivals;
}
