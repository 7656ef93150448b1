/* Tests groups of batches that have state: they run in order, and are committed together. */
#include "client/pipeline/pipeline.h"
#include "support/stream.h"

#include <string.h>
#include <unistd.h>

enum { STEPS = 12, ODD_ONE = 6 };

static struct rig rig;
static struct stream stream;
static struct step steps[200];

/* The first step restores the state, and runs alone. The delay lets the rest form a group although
 * their cost is not known yet. */
static void plan(penstock_pipeline_options options, penstock_slot state)
{
    memset(steps, 0, sizeof steps);
    options.group_delay_us = 1;
    assert_ok(stream_plan(&stream, &rig, options, state));
}

static void open_rig_with(const char *orders)
{
    give_orders("TEST_LINGERING_WHILE=%s/held %s", scratch_folder(), orders);
    rig_open_for_guarded_streams(&rig, (penstock_options){.worker_path = TEST_WORKER_PATH});
}

static void open_rig(void)
{
    open_rig_with("");
}

static bool is_claimed(const struct step *step)
{
    struct ps_pipeline_set *set = stream.pipeline->set;
    pthread_mutex_lock(&set->core->lock);
    const struct ps_batch *batch = ps_batch_table_find(&set->batches, step->id);
    bool is_taken = !ps_is_on_offer(batch->device->active->channel.shared, batch->request.tag);
    pthread_mutex_unlock(&set->core->lock);
    return is_taken;
}

/* No flight ends while this file exists. The first step's time would otherwise limit the group that
 * follows it, on a busy machine. */
static const char *hold_flights(void)
{
    return scratch_file("held", "");
}

static void drain_once_grouped(const char *held)
{
    WAIT_UNTIL(is_claimed(&steps[1]));
    assert_int_equal(unlink(held), 0);
    rig_drain(&rig);
}

static void run_steps(size_t count, enum step_action odd_action)
{
    const char *held = hold_flights();
    steps_start_together(steps, count, &stream, ODD_ONE, odd_action);
    drain_once_grouped(held);
}

/* The last three of these four steps form a group. */
static void run_third_and_fourth(enum step_action third, enum step_action fourth)
{
    const enum step_action actions[] = {SUCCEED, SUCCEED, third, fourth};
    const char *held = hold_flights();
    pid_t worker = rig_hold_worker(&rig);
    for (size_t i = 0; i < LENGTH(actions); i++)
        assert_ok(step_submit(&steps[i], &stream, actions[i]));
    release_worker(worker);
    drain_once_grouped(held);
}

static void close_rig(void)
{
    assert_int_equal(rig_health(&rig).workers_lost, 0);
    rig_close(&rig);
}

TEST(batches_with_state_share_a_group_and_keep_their_order)
{
    open_rig();
    plan((penstock_pipeline_options){0}, (penstock_slot){0});
    run_steps(LENGTH(steps), SUCCEED);
    assert_steps(steps, LENGTH(steps), 0);
    assert_int_equal(steps[1].group_size, 31);
    for (size_t i = 0; i < LENGTH(steps); i++)
        assert_int_equal(steps[i].attempts, 1);
    uint64_t committed[1000];
    assert_ok(penstock_pipeline_copy_state(stream.pipeline, "state", committed, sizeof committed));
    assert_int_equal(committed[LENGTH(committed) - 1], stream.model[1]);
    assert_stream(&stream, LENGTH(steps));
    close_rig();
}

TEST(a_failure_in_the_middle_keeps_the_batches_before_it)
{
    static const struct {
        enum step_action action;
        int status;
        const char *words;
    } failures[] = {{OVERFLOW, PENSTOCK_EOVERFLOW, "needs 24 bytes"},
                    {OVERRUN, PENSTOCK_EFAULT, "at offset 8000 of slot \"state\""},
                    {CRASH, PENSTOCK_EFAULT, "the kernel report"}};
    open_rig();
    for (size_t i = 0; i < 2 * LENGTH(failures); i++) {
        bool skips = i % 2;
        plan((penstock_pipeline_options){.flags = skips ? PENSTOCK_PIPELINE_SKIP_FAILED : 0},
             (penstock_slot){0});
        run_steps(STEPS, failures[i / 2].action);
        assert_steps(steps, ODD_ONE, 0);
        assert_steps(steps + ODD_ONE, 1, failures[i / 2].status);
        assert_contains(steps[ODD_ONE].message, failures[i / 2].words);
        /* Its first failure was in the group, after members that could still have been cancelled.
         */
        assert_int_equal(steps[ODD_ONE].group_size, 1);
        assert_int_equal(steps[ODD_ONE].attempts, 2);
        assert_int_equal(steps[ODD_ONE - 1].attempts, 2);
        assert_steps(steps + ODD_ONE + 1, STEPS - ODD_ONE - 1, skips ? 0 : PENSTOCK_ESUSPENDED);
        assert_ok(penstock_pipeline_resume(stream.pipeline));
        assert_stream(&stream, skips ? STEPS - 1 : ODD_ONE);
    }
    close_rig();
}

/* The first step ends on the download stream, and the group on the compute stream. */
TEST(a_group_that_ends_first_still_waits_for_the_outcome_before_it)
{
    open_rig_with("TEST_SEED=1");
    for (int round = 0; round < (device_is("cpu") ? 100 : 10); round++) {
        plan((penstock_pipeline_options){0}, (penstock_slot){0});
        steps_start_together(steps, 3, &stream, 0, OVERFLOW);
        rig_drain(&rig);
        assert_steps(steps, 1, PENSTOCK_EOVERFLOW);
        assert_steps(steps + 1, 2, PENSTOCK_ESUSPENDED);
        assert_ok(penstock_pipeline_resume(stream.pipeline));
        assert_stream(&stream, 0);
        penstock_pipeline_release(stream.pipeline);
    }
    close_rig();
}

TEST(a_violation_stops_the_members_after_it)
{
    open_rig();
    plan((penstock_pipeline_options){.timeout_ms = 5000}, (penstock_slot){0});
    run_third_and_fourth(OVERRUN, STALL);
    assert_steps(steps + 2, 1, PENSTOCK_EFAULT);
    assert_steps(steps + 3, 1, PENSTOCK_ESUSPENDED);
    /* A time-out of the group would have made later groups smaller. */
    assert_int_equal(stream.pipeline->group_cap, 0);
    close_rig();
}

TEST(a_hang_on_the_state_of_an_overflow_does_not_make_later_groups_smaller)
{
    open_rig();
    plan((penstock_pipeline_options){.flags = PENSTOCK_PIPELINE_SKIP_FAILED, .timeout_ms = 1000},
         (penstock_slot){0});
    run_third_and_fourth(OVERFLOW, STALL_ON_OVERFLOW);
    assert_steps(steps + 2, 1, PENSTOCK_EOVERFLOW);
    assert_stream(&stream, 3);
    assert_int_equal(stream.pipeline->group_cap, 0);
    close_rig();
}

TEST(frequent_failures_do_not_make_good_batches_run_again_and_again)
{
    open_rig();
    plan((penstock_pipeline_options){.flags = PENSTOCK_PIPELINE_SKIP_FAILED}, (penstock_slot){0});
    pid_t worker = rig_hold_worker(&rig);
    for (size_t i = 0; i < LENGTH(steps); i++)
        assert_ok(step_submit(&steps[i], &stream, i % 10 == 9 ? CRASH : SUCCEED));
    release_worker(worker);
    rig_drain(&rig);
    assert_stream(&stream, LENGTH(steps) / 10 * 9);
    size_t runs = 0;
    for (size_t i = 0; i < LENGTH(steps); i++)
        runs += steps[i].attempts;
    assert_in_range(runs, LENGTH(steps), 4 * LENGTH(steps));
    close_rig();
}

TEST(a_cancel_or_a_time_limit_ends_only_the_slow_member)
{
    open_rig();
    for (int cancels = 0; cancels <= 1; cancels++) {
        plan((penstock_pipeline_options){.flags = PENSTOCK_PIPELINE_SKIP_FAILED,
                                         .timeout_ms = cancels ? 60000 : 2000},
             (penstock_slot){0});
        steps_start_together(steps, STEPS, &stream, ODD_ONE, STALL);
        if (cancels) {
            RUN_UNTIL(&rig, is_claimed(&steps[ODD_ONE]));
            assert_refused(penstock_cancel(rig.runtime, steps[ODD_ONE].id), PENSTOCK_EBUSY,
                           "is being stopped");
        }
        rig_drain(&rig);
        assert_steps(steps, ODD_ONE, 0);
        assert_steps(steps + ODD_ONE, 1, cancels ? PENSTOCK_ECANCELED : PENSTOCK_ETIMEDOUT);
        assert_int_equal(steps[1].attempts, 2);
        assert_stream(&stream, STEPS - 1);
    }
    close_rig();
}

/* If the worker were lost between two parts, the first would have succeeded with no commit. */
TEST(the_replies_of_one_commit_are_read_together)
{
    open_rig();
    plan((penstock_pipeline_options){0}, (penstock_slot){0});
    pid_t worker = rig_hold_worker(&rig);
    for (size_t i = 0; i < STEPS; i++)
        assert_ok(step_submit(&steps[i], &stream, SUCCEED));
    struct ps_channel *channel = &stream.pipeline->bound_device->active->channel;
    uint64_t most = 0;
    pthread_mutex_lock(&stream.pipeline->core->lock);
    release_worker(worker);
    for (uint64_t end = milliseconds_now() + 60000;
         stream.pipeline->state_order.sent > 0 && milliseconds_now() < end;) {
        uint64_t before = channel->reply_count;
        ps_channel_collect_some(channel, 1);
        most = ps_max(most, channel->reply_count - before);
        sleep_milliseconds(1);
    }
    ps_unlock(stream.pipeline->core);
    assert_int_equal(most, STEPS - 1);
    rig_drain(&rig);
    assert_stream(&stream, STEPS);
    close_rig();
}

TEST(state_that_cannot_be_taken_back_is_not_grouped)
{
    open_rig();
    static const struct {
        penstock_pipeline_options options;
        penstock_slot state;
    } cases[] = {{.state.flags = PENSTOCK_SLOT_UNCOMMITTED},
                 {.state.data_size = 3 * MIB},
                 {.options.flags = PENSTOCK_PIPELINE_NO_REPLAY},
                 {.options.group_limit = 1}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        plan(cases[i].options, cases[i].state);
        run_steps(4, SUCCEED);
        assert_int_equal(steps[2].group_size, 1);
        assert_stream(&stream, 4);
        if (stream.words == 1000)
            continue;
        /* So much state is committed in slices. */
        static uint64_t committed[3 * MIB / sizeof(uint64_t)];
        assert_ok(
            penstock_pipeline_copy_state(stream.pipeline, "state", committed, sizeof committed));
        assert_int_equal(committed[LENGTH(committed) - 1], stream.model[1]);
    }
    close_rig();
}

TEST(a_run_that_was_taken_back_leaves_nothing_past_the_length)
{
    enum { TOO_MANY = 9, ROOM = 16 };
    rig_open(&rig, (penstock_options){.worker_path = TEST_WORKER_PATH},
             "__global__ void k(unsigned *count, unsigned next, char *y, unsigned *length) {\n"
             "    if (threadIdx.x > 0) return;\n"
             "    for (unsigned i = 0; i < *count; i++) y[i] = 7;\n"
             "    *length = next == 9 ? 99 : *count, *count = next;\n"
             "}\n");
    assert_ok(rig_plan(
        &rig,
        (penstock_pipeline_options){
            .flags = PENSTOCK_PIPELINE_SKIP_FAILED,
            .group_delay_us = 1,
            SLOTS({"count", PENSTOCK_SLOT_STATE, .data_size = 4}, {"next", PENSTOCK_SLOT_SCALAR},
                  {"y", PENSTOCK_SLOT_OUTPUT, .per_batch = ROOM, .length = "length"},
                  {"length", PENSTOCK_SLOT_LENGTH})}));
    static const unsigned counts[] = {1, TOO_MANY, 0};
    penstock_buffer *y = NULL;
    pid_t worker = rig_hold_worker(&rig);
    for (size_t i = 0; i < LENGTH(counts); i++) {
        y = rig_buffer(&rig, NULL, ROOM);
        assert_ok(penstock_submit(
            rig.pipeline,
            &(penstock_batch){PENSTOCK_BATCH_INIT, .items = 1,
                              .on_done = counts[i] == TOO_MANY ? ignore_result : expect_success,
                              BINDINGS(penstock_bind_nothing(), penstock_bind_uint(counts[i]),
                                       penstock_bind_buffer(y))},
            NULL));
    }
    release_worker(worker);
    rig_drain(&rig);
    assert_memory_equal(penstock_buffer_data(y), (char[ROOM]){7}, ROOM);
    close_rig();
}

static const char mixing[] =
    "__global__ void mix(unsigned *a, unsigned *x, unsigned *b, unsigned *y, unsigned n) {\n"
    "    for (unsigned i = threadIdx.x; i < n; i += blockDim.x) y[i] = x[i] += *a + b[2];\n"
    "    __syncthreads();\n"
    "    if (threadIdx.x == 0) *a = *a * 3 + blockDim.x, b[2] += n;\n"
    "}\n";

static void note_group(const penstock_result *result, void *largest)
{
    assert_ok(result->status);
    if (result->group_size > *(uint32_t *)largest)
        *(uint32_t *)largest = result->group_size;
}

/* Some ranges are long enough for the copy engines, so that the flights end on different streams.
 */
TEST(members_have_their_own_sizes_blocks_and_in_outs_between_the_states)
{
    enum { BATCHES = 150, MOST_ITEMS = 200000 };
    give_orders("TEST_SEED=1");
    rig_open(&rig, (penstock_options){.worker_path = TEST_WORKER_PATH}, mixing);
    assert_ok(rig_plan(
        &rig, (penstock_pipeline_options){
                  .group_limit = 5,
                  .group_delay_us = 1,
                  SLOTS({"a", PENSTOCK_SLOT_STATE, .data_size = 4}, {"x", PENSTOCK_SLOT_INOUT},
                        {"b", PENSTOCK_SLOT_STATE, .data_size = 12}, {"y", PENSTOCK_SLOT_OUTPUT},
                        {"n", PENSTOCK_SLOT_COUNT})}));
    penstock_buffer *buffers[BATCHES][2];
    unsigned expected[BATCHES];
    unsigned items[BATCHES];
    unsigned a = 0;
    unsigned b[3] = {0};
    uint32_t largest = 0;
    pid_t worker = rig_hold_worker(&rig);
    for (unsigned i = 0; i < BATCHES; i++) {
        items[i] = i % 17 == 3 ? MOST_ITEMS : 1 + i * 37 % 500;
        for (size_t j = 0; j < 2; j++)
            buffers[i][j] = rig_buffer(&rig, NULL, items[i] * sizeof(unsigned));
        penstock_shape shape = {{1}, {1 + i % 7}};
        assert_ok(penstock_submit(
            rig.pipeline,
            &(penstock_batch){PENSTOCK_BATCH_INIT, .items = items[i], .shapes = &shape,
                              .shape_count = 1, .on_done = note_group, .user = &largest,
                              BINDINGS(penstock_bind_nothing(), penstock_bind_buffer(buffers[i][0]),
                                       penstock_bind_nothing(),
                                       penstock_bind_buffer(buffers[i][1]))},
            NULL));
        expected[i] = POISON * 0x01010101U + a + b[2];
        a = a * 3 + shape.block[0];
        b[2] += items[i];
    }
    release_worker(worker);
    rig_drain(&rig);
    assert_int_equal(largest, 5);
    for (size_t i = 0; i < 2 * (size_t)BATCHES; i++) {
        const unsigned *words = penstock_buffer_data(buffers[i / 2][i % 2]);
        assert_int_equal(words[0], expected[i / 2]);
        assert_int_equal(words[items[i / 2] - 1], expected[i / 2]);
    }
    unsigned committed[3];
    assert_ok(penstock_pipeline_copy_state(rig.pipeline, "a", committed, sizeof a));
    assert_int_equal(committed[0], a);
    assert_ok(penstock_pipeline_copy_state(rig.pipeline, "b", committed, sizeof b));
    assert_memory_equal(committed, b, sizeof b);
    close_rig();
}
