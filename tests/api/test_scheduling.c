/* Tests priorities and wait modes. */
#include "support/probes.h"
#include "support/processes.h"

static struct rig rig;
static struct probe probes[80];

static void prepare_with(int32_t priority, size_t first, size_t count, unsigned items,
                         enum deed deed)
{
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){.priority = priority}));
    assert_probe_works(&rig, 1);
    for (size_t i = first; i < first + count; i++)
        assert_ok(probe_prepare(&probes[i], &rig, items, deed));
}

enum { URGENT, NORMAL, ALSO_NORMAL, BACKGROUND, LANE_COUNT };

/* Submits a batch to each of these pipelines at once. Returns each batch's position in the order of
 * execution. */
static const unsigned *find_positions(const int *lanes, size_t count)
{
    static const int32_t priorities[] = {PENSTOCK_PRIORITY_URGENT, 0, 0,
                                         PENSTOCK_PRIORITY_BACKGROUND};
    rig_open(&rig, (penstock_options){.depth = 1, .flags = PENSTOCK_NO_STANDBY},
             "__device__ unsigned next;\n"
             "__global__ void take_turn(unsigned *turn) { if (threadIdx.x == 0) *turn = next++; }");
    penstock_pipeline *pipelines[LANE_COUNT];
    for (size_t i = 0; i < LANE_COUNT; i++) {
        assert_ok(rig_plan(&rig, (penstock_pipeline_options){SLOTS({"turn", PENSTOCK_SLOT_OUTPUT}),
                                                             .priority = priorities[i]}));
        assert_ok(rig_run(&rig, (penstock_batch){0}));
        pipelines[i] = rig.pipeline;
    }
    penstock_buffer *positions = rig_buffer(&rig, NULL, count * sizeof(unsigned));
    pid_t worker = rig_hold_worker(&rig);
    for (size_t i = 0; i < count; i++)
        assert_ok(penstock_submit(
            pipelines[lanes[i]],
            &(penstock_batch){
                PENSTOCK_BATCH_INIT, .items = 1, .on_done = expect_success,
                BINDINGS(penstock_bind_range(positions, i * sizeof(unsigned), sizeof(unsigned)))},
            NULL));
    release_worker(worker);
    rig_drain(&rig);
    return penstock_buffer_data(positions);
}

TEST(batches_go_by_priority_and_then_by_arrival)
{
    static const int lanes[] = {BACKGROUND, BACKGROUND, NORMAL, ALSO_NORMAL,
                                NORMAL,     URGENT,     URGENT};
    static const unsigned expected[] = {5, 6, 2, 3, 4, 0, 1};
    assert_memory_equal(find_positions(lanes, LENGTH(lanes)), expected, sizeof expected);
    assert_refused(rig_plan(&rig, (penstock_pipeline_options){.priority = 2}), PENSTOCK_ENOTSUP,
                   "the priority is 2");
    rig_close(&rig);
}

TEST(no_pipeline_starves)
{
    int lanes[80] = {URGENT};
    for (size_t i = 70; i < LENGTH(lanes); i++)
        lanes[i] = i < 75 ? NORMAL : BACKGROUND;
    const unsigned *positions = find_positions(lanes, LENGTH(lanes));
    for (size_t i = 0; i < 5; i++) {
        assert_in_range(positions[70 + i], 8 * i + 8, 10 * i + 9);
        assert_in_range(positions[75 + i], 8 * i + 8, 10 * i + 9);
    }
    rig_close(&rig);
}

TEST(an_urgent_batch_finds_at_most_two_ahead_of_it_on_the_device)
{
    enum { BULK = 8 };
    rig_open_for_probes(&rig, (penstock_options){.flags = PENSTOCK_NO_STANDBY});
    prepare_with(PENSTOCK_PRIORITY_URGENT, BULK, 1, 100, COMPUTE);
    /* Only kernels of many blocks are in an urgent one's way. */
    prepare_with(PENSTOCK_PRIORITY_NORMAL, 0, BULK, 100000, DAWDLE);
    rig_start_together(&rig, probes, BULK);
    RUN_UNTIL(&rig, probes[0].calls > 0);
    pid_t worker = rig_hold_worker(&rig);
    size_t claimed = BULK;
    while (claimed > 0 && penstock_cancel(rig.runtime, probes[claimed - 1].id) == 0)
        claimed--;
    assert_ok(probe_submit(&probes[BULK]));
    /* Collect the replies first, since batches that the worker has already computed do not
     * count. */
    for (int iteration = 0; iteration < 20; iteration++)
        rig_turn(&rig);
    size_t open = 0;
    for (size_t i = 0; i < claimed; i++)
        open += probes[i].calls == 0;
    release_worker(worker);
    rig_drain(&rig);
    assert_true(open <= 3);
    assert_true(probes[BULK].right);
    rig_close(&rig);
}

/* The device does nothing before its second launch, which the second bulk batch holds back for as
 * long as its upload is pending. */
TEST(urgent_groups_pass_a_bulk_batch_that_has_begun)
{
    enum { BULK = 6, COUNT = 30 };
    for (unsigned seed = 1; seed <= 3; seed++) {
        give_orders("TEST_SEED=%u TEST_LAUNCHES_BEFORE_START=2", seed);
        rig_open_for_groups(&rig, (penstock_options){.worker_path = TEST_WORKER_PATH,
                                                     .depth = 3,
                                                     .flags = PENSTOCK_NO_STANDBY});
        assert_ok(
            rig_plan_probes(&rig, (penstock_pipeline_options){.priority = PENSTOCK_PRIORITY_URGENT,
                                                              .group_limit = 2}));
        for (size_t i = BULK; i < COUNT; i++)
            assert_ok(probe_prepare(&probes[i], &rig, 100, COMPUTE));
        assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){0}));
        for (size_t i = 0; i < BULK; i++)
            assert_ok(probe_prepare(&probes[i], &rig, 400000, COMPUTE));
        rig_start_together(&rig, probes, BULK);
        sleep_milliseconds(50);
        rig_start_together(&rig, probes + BULK, COUNT - BULK);
        rig_drain(&rig);
        assert_right_and_in_order(probes, BULK);
        assert_right_and_in_order(probes + BULK, COUNT - BULK);
        assert_int_equal(rig_health(&rig).workers_lost, 0);
        rig_close(&rig);
    }
}

/* This is the test above, but the two bulk batches hold all the frames, so the device never
 * starts. */
TEST(a_batch_that_has_begun_keeps_its_frame)
{
    give_orders("TEST_SEED=1 TEST_LAUNCHES_BEFORE_START=2");
    rig_open_for_groups(&rig, (penstock_options){.worker_path = TEST_WORKER_PATH,
                                                 .depth = 2,
                                                 .flags = PENSTOCK_NO_STANDBY});
    assert_ok(
        rig_plan_probes(&rig, (penstock_pipeline_options){.priority = PENSTOCK_PRIORITY_URGENT}));
    assert_ok(probe_prepare(&probes[2], &rig, 100, COMPUTE));
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){0}));
    for (size_t i = 0; i < 2; i++)
        probe_start(&probes[i], &rig, 400000, COMPUTE);
    WAIT_UNTIL(is_asleep(rig_worker(&rig)));
    sleep_milliseconds(200);
    assert_ok(probe_submit(&probes[2]));
    sleep_milliseconds(100);
    assert_int_equal(rig_health(&rig).workers_lost, 0);
    rig_begin_close(&rig, PENSTOCK_CLOSE_ABORT);
    rig_await_close(&rig);
}

TEST(an_urgent_batch_passes_more_than_the_worker_can_have_in_view)
{
    enum { BULK = 70000 };
    rig_open_for_probes(&rig, (penstock_options){.depth = 1, .flags = PENSTOCK_NO_STANDBY});
    prepare_with(PENSTOCK_PRIORITY_URGENT, 0, 1, 100, COMPUTE);
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){.queue_limit = BULK + 1}));
    probe_start(&probes[1], &rig, 1, DAWDLE);
    size_t ended = 0;
    pid_t worker = rig_hold_worker(&rig);
    static uint64_t ids[BULK];
    for (size_t i = 0; i < BULK; i++)
        assert_ok(penstock_submit(rig.pipeline,
                                  &(penstock_batch){PENSTOCK_BATCH_INIT, .on_done = ignore_result},
                                  &ids[i]));
    assert_ok(probe_submit(&probes[0]));
    release_worker(worker);
    RUN_UNTIL(&rig, probes[0].calls > 0);
    for (size_t i = BULK; i-- > 0;)
        ended += penstock_cancel(rig.runtime, ids[i]) != 0;
    assert_in_range(ended, 0, BULK / 5);
    rig_drain(&rig);
    rig_close(&rig);
}

static void submit_next(struct probe *probe)
{
    if (probe + 1 < probes + LENGTH(probes))
        assert_ok(probe_submit(probe + 1));
}

static void count_tick(uv_timer_t *timer)
{
    ++*(unsigned *)timer->data;
}

static void run_one_at_a_time(uv_loop_t *loop, uint32_t waiting)
{
    rig_open_for_faults(&rig, (penstock_options){.loop = loop, .waiting = waiting});
    pid_t standby = rig_standby(&rig);
    for (size_t i = 0; i < LENGTH(probes); i++) {
        assert_ok(probe_prepare(&probes[i], &rig, 100, i == 40 ? TRAP : COMPUTE));
        probes[i].then = submit_next;
    }
    WAIT_UNTIL(is_asleep(standby));
    assert_ok(probe_submit(&probes[0]));
    RUN_UNTIL(&rig, probes[LENGTH(probes) - 1].calls > 0);
    assert_right_and_in_order(probes, 40);
    assert_failed(&probes[40], PENSTOCK_EFAULT, "faulted");
    assert_right_and_in_order(probes + 41, LENGTH(probes) - 41);

    /* With no outstanding batch, the callback thread sleeps in every mode. */
    pid_t worker = rig_worker(&rig);
    if (!loop)
        RUN_UNTIL(&rig, !is_readable(penstock_fd(rig.runtime), 0));
    if (waiting != PENSTOCK_WAIT_SPIN)
        WAIT_UNTIL(is_asleep(worker));
    for (int sample = 0; waiting == PENSTOCK_WAIT_SPIN && sample < 10;
         sample++, sleep_milliseconds(1))
        assert_false(is_asleep(worker));
}

TEST(every_wait_mode_gets_every_result_through_a_fault)
{
    for (uint32_t waiting = PENSTOCK_WAIT_ADAPTIVE; waiting <= PENSTOCK_WAIT_SLEEP; waiting++) {
        run_one_at_a_time(NULL, waiting);
        assert_ok(probe_submit_wait(&probes[LENGTH(probes) - 1]));
        rig_close(&rig);
    }
    penstock_options unknown = with_test_defaults((penstock_options){.waiting = 3});
    assert_refused(penstock_open(&unknown, &rig.runtime), PENSTOCK_ENOTSUP, "way of waiting");
}

TEST(a_thread_that_spins_lets_a_new_worker_start)
{
    rig_open_for_faults(
        &rig, (penstock_options){.waiting = PENSTOCK_WAIT_SPIN, .flags = PENSTOCK_NO_STANDBY});
    probe_start(&probes[0], &rig, 100, TRAP);
    probe_start(&probes[1], &rig, 100, COMPUTE);
    rig_drain(&rig);
    assert_right_and_in_order(probes + 1, 1);
    rig_close(&rig);
}

TEST(a_loop_that_spins_still_serves_its_timers)
{
    uv_loop_t loop;
    run_one_at_a_time(&loop, PENSTOCK_WAIT_SPIN);
    unsigned ticks = 0;
    uv_timer_t timer = {.data = &ticks};
    uv_timer_init(&loop, &timer);
    uv_timer_start(&timer, count_tick, 1, 1);
    probe_start(&probes[0], &rig, 1, HANG);
    RUN_UNTIL(&rig, ticks >= 20);
    assert_int_equal(probes[0].calls, 0);
    uv_close((uv_handle_t *)&timer, NULL);
    rig_begin_close(&rig, PENSTOCK_CLOSE_ABORT);
    rig_await_close(&rig);
}
