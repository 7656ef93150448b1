/* The engine's ordering and memory, on a device that misbehaves: see support/test_worker.c. */
#include "support/probes.h"

#include <stdio.h>

static struct rig rig;
static struct probe probes[150];

static void set_number(const char *name, uint64_t value)
{
    char text[24];
    (void)snprintf(text, sizeof text, "%ju", (uintmax_t)value);
    set_variable(name, text);
}

static void open_altered(uint32_t depth)
{
    rig_open_for_probes(&rig, (penstock_options){.worker_path = TEST_WORKER_PATH,
                                                 .depth = depth,
                                                 .pool_bytes = 64 * MIB});
    /* Each batch is then a flight, and takes the copy engines. */
    penstock_pipeline_release(rig.pipeline);
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){.group_limit = 1}));
}

static size_t count_wrong_after_reordering(unsigned seed, uint32_t depth)
{
    set_number("TEST_SEED", seed);
    open_altered(depth);
    for (unsigned i = 0; i < LENGTH(probes); i++)
        probe_start(&probes[i], &rig, (i * 7919 + seed) % 3000, COMPUTE);
    rig_close(&rig);
    size_t wrong = 0;
    for (size_t i = 0; i < LENGTH(probes); i++) {
        assert_string_equal(probes[i].message, "");
        wrong += !probes[i].right;
    }
    return wrong;
}

TEST(results_are_right_in_any_order_that_the_events_allow)
{
    for (unsigned seed = 1; seed <= 6; seed++) {
        assert_int_equal(count_wrong_after_reordering(seed, seed), 0);
        assert_right_and_in_order(probes, LENGTH(probes));
    }
}

TEST(the_reordering_exposes_each_missing_wait)
{
    enum { FIRST_FRAMES_STREAM = 4, LAST_FRAMES_STREAM = 6 };
    for (unsigned stream = FIRST_FRAMES_STREAM; stream <= LAST_FRAMES_STREAM; stream++) {
        set_number("TEST_STREAM_WITHOUT_WAITS", stream);
        assert_true(count_wrong_after_reordering(1, 3) > 0);
    }
}

TEST(as_many_batches_as_the_depth_are_on_the_device_at_once)
{
    set_number("TEST_SEED", 1);
    set_number("TEST_LAUNCHES_BEFORE_START", 4);
    for (uint32_t depth = 3; depth <= 4; depth++) {
        open_altered(depth);
        for (size_t i = 0; i < 10; i++)
            probe_start(&probes[i], &rig, 100, COMPUTE);
        if (depth == 4)
            RUN_UNTIL(&rig, rig.ended == 10);
        for (int turn = 0; turn < 20; turn++)
            rig_turn(&rig);
        assert_int_equal(rig.ended, depth == 4 ? 10 : 0);
        assert_ok(penstock_close_wait(rig.runtime, PENSTOCK_CLOSE_ABORT));
    }
}

TEST(a_warm_worker_allocates_nothing)
{
    /* The reordering keeps the first batches on the device together, so they allocate all three
     * arenas. */
    set_number("TEST_SEED", 1);
    set_number("TEST_LAUNCHES_BEFORE_START", 3);
    set_number("TEST_ALLOCATIONS", 3);
    open_altered(3);
    for (unsigned i = 0; i < LENGTH(probes); i++)
        probe_start(&probes[i], &rig, i % 50 == 0 ? 600000 : 10 + i * 7919 % 50000, COMPUTE);
    RUN_UNTIL(&rig, rig.ended == LENGTH(probes));
    assert_right_and_in_order(probes, LENGTH(probes));

    struct probe larger;
    assert_ok(probe_prepare(&larger, &rig, 1000000, COMPUTE));
    assert_refused(probe_submit_wait(&larger), PENSTOCK_ENOMEM, "the test's device is full");
    rig_close(&rig);
}

TEST(a_full_device_runs_fewer_batches_at_once_and_fails_only_what_never_fits)
{
    static const unsigned items[] = {1000,    1000,    1000, 1000000, 1000,
                                     1000000, 2000000, 1000, 1000000};
    set_number("TEST_DEVICE_BYTES", 9 * MIB);
    open_altered(4);
    for (size_t i = 0; i < LENGTH(items); i++)
        probe_start(&probes[i], &rig, items[i], i == 0 ? DAWDLE : COMPUTE);
    rig_close(&rig);
    assert_right_and_in_order(probes, 6);
    assert_int_equal(probes[6].status, PENSTOCK_ENOMEM);
    assert_int_equal(probes[6].place, 6);
    assert_contains(probes[6].message, "no room for a batch");
    assert_right_and_in_order(probes + 7, 2);
}

TEST(a_refused_launch_fails_its_batch_alone)
{
    set_number("TEST_SEED", 2);
    set_number("TEST_REFUSED_LAUNCH", 3);
    open_altered(4);
    for (size_t i = 0; i < 8; i++)
        probe_start(&probes[i], &rig, 1000, COMPUTE);
    RUN_UNTIL(&rig, rig.ended == 8);
    assert_right_and_in_order(probes, 2);
    assert_int_equal(probes[2].status, PENSTOCK_ELAUNCH);
    assert_string_equal(probes[2].message, "cannot launch probe: the test's device refuses");
    assert_true(is_filled(penstock_buffer_data(probes[2].out), 4000, POISON));
    assert_right_and_in_order(probes + 3, 5);
    rig_close(&rig);
}

TEST(a_constant_that_does_not_fit_fails_only_its_own_pipeline)
{
    static const char table[5 * MIB];
    set_number("TEST_DEVICE_BYTES", 4 * MIB);
    open_altered(1);
    penstock_pipeline *healthy = rig.pipeline;
    rig_compile(&rig, "__global__ void k(const char *table) {}");
    /* Three rounds would not fit unless each release gives the memory back. */
    for (int round = 0; round < 4; round++) {
        uint64_t size = round == 0 ? sizeof table : 3 * MIB / 2;
        assert_ok(rig_plan(
            &rig, (penstock_pipeline_options){
                      SLOTS({"table", PENSTOCK_SLOT_CONSTANT, .data = table, .data_size = size})}));
        if (round == 0)
            assert_refused(rig_run(&rig, (penstock_batch){.items = 1}), PENSTOCK_ENOMEM,
                           "no room for a constant of 5242880 bytes");
        else
            assert_ok(rig_run(&rig, (penstock_batch){.items = 1}));
        penstock_pipeline_release(rig.pipeline);
    }
    rig.pipeline = healthy;
    assert_probe_works(&rig, 100);
    rig_close(&rig);
}

TEST(cached_arenas_are_freed_for_a_constant)
{
    static const char table[5 * MIB];
    set_number("TEST_DEVICE_BYTES", 9 * MIB);
    open_altered(2);
    rig_compile(&rig, "__global__ void k(const char *table) {}");
    probe_start(&probes[0], &rig, 1000000, DAWDLE);
    assert_ok(rig_plan(
        &rig, (penstock_pipeline_options){SLOTS(
                  {"table", PENSTOCK_SLOT_CONSTANT, .data = table, .data_size = sizeof table})}));
    assert_ok(rig_run(&rig, (penstock_batch){.items = 1}));
    assert_right_and_in_order(probes, 1);
    rig_close(&rig);
}
