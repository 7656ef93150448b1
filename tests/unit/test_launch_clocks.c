/* Which ticks count against the time limit of a launch that shares the device. */
#include "client/device/launch_clocks.h"
#include "support/harness.h"

enum { LIMIT_TICKS = 25, LIMIT_MS = LIMIT_TICKS * PS_TICK_INTERVAL / PS_MILLISECOND, NEVER = 1000 };

static struct ps_launch_clocks clocks;
static struct ps_progress progress;

static void reset(void)
{
    clocks = (struct ps_launch_clocks){0};
    progress = (struct ps_progress){.frame_count = 3};
}

static void launch(uint32_t frame, uint32_t share)
{
    uint32_t marker = progress.frames[frame].marker + 1;
    progress.frames[frame] = (struct ps_running){marker, 1, share, LIMIT_MS};
}

static void end(uint32_t frame)
{
    progress.frames[frame] = (struct ps_running){progress.frames[frame].marker + 1};
}

/* Returns the ticks until the first frame is past its limit, or `most` if it is not by then. */
static unsigned tick(unsigned most)
{
    unsigned count = 0;
    for (; count < most && !ps_is_past_limit(&clocks, &progress, 0); count++)
        ps_launch_clocks_advance(&clocks, &progress, PS_TICK_INTERVAL, false);
    return count;
}

TEST(narrow_launches_do_not_slow_each_others_clocks)
{
    reset();
    launch(0, 64);
    launch(1, 128);
    assert_int_equal(tick(NEVER), LIMIT_TICKS + 1);
    assert_false(ps_may_have_waited(&clocks, &progress, 0));
}

TEST(a_narrow_launch_is_timed_from_the_end_of_a_wide_one_that_may_have_come_first)
{
    for (unsigned lead = 0; lead <= 1; lead++) {
        reset();
        launch(0, 2);
        tick(lead);
        launch(1, PS_WIDE);
        assert_int_equal(tick(NEVER), NEVER);
        end(1);
        assert_int_equal(tick(NEVER), LIMIT_TICKS);
    }
}

TEST(a_later_wide_launch_slows_the_clock_and_leaves_the_verdict_to_a_replay)
{
    reset();
    launch(0, 2);
    tick(6);
    launch(1, PS_WIDE);
    assert_int_equal(tick(NEVER), 8 * (LIMIT_TICKS - 5));
    assert_true(ps_may_have_waited(&clocks, &progress, 0));
    assert_int_equal(ps_find_suspects(&clocks, &progress, 0), 1);
    launch(1, PS_WIDE);
    ps_launch_clocks_advance(&clocks, &progress, PS_TICK_INTERVAL, false);
    assert_false(ps_may_have_waited(&clocks, &progress, 0));
}

TEST(a_wide_launch_that_has_had_a_rival_is_not_blamed_without_a_replay)
{
    reset();
    launch(0, PS_WIDE);
    launch(1, PS_WIDE);
    tick(5);
    end(1);
    assert_int_equal(tick(NEVER), LIMIT_TICKS - 4);
    assert_true(ps_may_have_waited(&clocks, &progress, 0));
}

TEST(a_wide_launch_is_charged_for_the_share_that_it_has)
{
    reset();
    launch(0, PS_WIDE);
    launch(1, PS_WIDE / 2);
    assert_int_equal(tick(NEVER), 2 * LIMIT_TICKS + 1);
}

TEST(wide_launches_that_last_together_are_all_suspects)
{
    reset();
    launch(0, PS_WIDE);
    launch(2, PS_WIDE);
    tick(LIMIT_TICKS);
    launch(1, PS_WIDE);
    assert_int_equal(tick(NEVER), 1);
    assert_int_equal(ps_find_suspects(&clocks, &progress, 0), 1 << 0 | 1 << 2);
}

TEST(a_wide_launch_that_cannot_be_stopped_waits_for_a_rival_that_can)
{
    reset();
    launch(0, PS_WIDE);
    launch(1, PS_WIDE);
    progress.frames[1].can_stop = true;
    assert_int_equal(tick(NEVER), NEVER);
    end(1);
    assert_int_equal(tick(NEVER), LIMIT_TICKS - 1);
}

TEST(a_launch_has_no_chance_to_stop_while_a_wide_one_keeps_running)
{
    reset();
    launch(1, PS_WIDE);
    tick(5);
    launch(0, 2);
    progress.frames[0].is_cancelled = true;
    tick(10);
    assert_int_equal(clocks.frames[0].since_stop, 0);
    progress.frames[1].is_overdue = true;
    tick(10);
    assert_int_equal(clocks.frames[0].since_stop, 10 * PS_TICK_INTERVAL);
}
