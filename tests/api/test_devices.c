/* Tests how batches and pipelines are placed on several devices in one runtime. */
#include "support/devices.h"
#include "support/probes.h"
#include "support/stream.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct rig rig;

static int try_open(const char *devices)
{
    penstock_options options = with_test_defaults((penstock_options){.device = devices});
    return penstock_open(&options, &rig.runtime);
}

static uint32_t device_of_next_probe(void)
{
    struct probe probe;
    probe_start(&probe, &rig, 100, COMPUTE);
    rig_drain(&rig);
    assert_right_and_in_order(&probe, 1);
    probe_release(&probe);
    return probe.device;
}

TEST(a_bad_list_is_refused_with_its_bad_entry)
{
    assert_refused(try_open("cpu,gpu"), PENSTOCK_EINVAL, "lists \"gpu\"");
    assert_refused(try_open("cpu,"), PENSTOCK_EINVAL, "lists \"\"");
    assert_refused(try_open("cpu, cpu"), PENSTOCK_EINVAL, "lists \" cpu\"");
    assert_refused(try_open("auto,cpu"), PENSTOCK_EINVAL, "lists \"auto\"");
    assert_refused(try_open("cpu,cuda:all"), PENSTOCK_EINVAL, "lists \"cuda:all\"");
    assert_refused(try_open("GPU-12345678"), PENSTOCK_EINVAL, "is \"GPU-12345678\"");
    assert_refused(try_open("GPU-a2000000-0000-0000-0000-000000000000-0000-0000-0000"),
                   PENSTOCK_EINVAL, "a GPU's UUID");
    assert_refused(try_open(several_devices(PENSTOCK_MAX_DEVICES + 1)), PENSTOCK_E2BIG,
                   "more than 16 devices");
    if (device_is("cuda"))
        assert_refused(try_open("cuda:0,cuda:999"), PENSTOCK_ENODEVICE, "device 1 (cuda:999)");
}

TEST(each_device_has_its_own_worker_and_standby)
{
    size_t count = device_is("cpu") ? PENSTOCK_MAX_DEVICES : 3;
    rig_open(&rig, (penstock_options){.device = several_devices(count), .pool_bytes = MIB}, NULL);
    for (size_t i = 0; i < count; i++) {
        assert_string_equal(penstock_device(rig.runtime, i)->id,
                            device_is("cpu") ? "cpu" : "cuda:0");
        assert_true(i == 0 || worker_of(&rig, i) != worker_of(&rig, i - 1));
    }
    assert_null(penstock_device(rig.runtime, count));
    assert_refused(
        penstock_get_health(rig.runtime, count, &(penstock_health){PENSTOCK_HEALTH_INIT}),
        PENSTOCK_EINVAL, "has no device");
    RUN_UNTIL(&rig, rig_count_events(&rig, PENSTOCK_EVENT_STANDBY_READY) == count);
    uint32_t told = 0;
    for (size_t i = 0; i < rig.event_count; i++)
        told |= 1U << rig.events[i].event.device;
    assert_int_equal(told, (1U << count) - 1);
    rig_close(&rig);
}

static void assert_trace_has_kernels_on_both(void)
{
    char *json;
    assert_ok(penstock_trace_take(rig.runtime, &json, NULL));
    assert_contains(json, "{\"ph\":\"X\",\"pid\":1,");
    assert_contains(json, "{\"ph\":\"X\",\"pid\":2,");
    assert_contains(json, "\"pid\":2,\"name\":\"process_name\"");
    free(json);
}

/* Returns false if it took so long that a stopped worker may have been noticed and passed over. */
static bool share_out_behind_a_heavy_batch(uint64_t open[2])
{
    static struct probe probes[9];
    uint64_t start = milliseconds_now();
    pid_t workers[] = {hold_device(&rig, 0), hold_device(&rig, 1)};
    for (size_t i = 0; i < LENGTH(probes); i++)
        probe_start(&probes[i], &rig, i == 0 ? 20000 : 1000, COMPUTE);
    for (size_t i = 0; i < LENGTH(workers); i++)
        open[i] = stats_of(&rig, i).open;
    bool was_quick = milliseconds_now() - start < 50;
    release_worker(workers[0]);
    release_worker(workers[1]);
    rig_drain(&rig);
    assert_right_and_in_order(probes, LENGTH(probes));
    for (size_t i = 0; i < LENGTH(probes); i++)
        probe_release(&probes[i]);
    return was_quick;
}

TEST(batches_go_to_the_device_with_the_least_load_in_bytes)
{
    rig_open_for_probes(&rig, (penstock_options){.device = several_devices(2)});
    uint64_t open[2];
    REPEAT_UNTIL(share_out_behind_a_heavy_batch(open), sleep_milliseconds(50));
    assert_int_equal(open[0], 1);
    assert_int_equal(open[1], 8);
    rig_close(&rig);
}

TEST(callbacks_wait_for_an_earlier_batch_on_a_slower_device_unless_they_are_unordered)
{
    for (int is_unordered = 0; is_unordered <= 1; is_unordered++) {
        rig_open_for_faults(&rig, (penstock_options){.device = several_devices(2)});
        assert_ok(rig_plan_probes(
            &rig,
            (penstock_pipeline_options){.flags = is_unordered ? PENSTOCK_PIPELINE_UNORDERED : 0}));
        struct probe slow;
        struct probe quick;
        probe_start(&slow, &rig, 1000, HANG);
        rig_await_running(&rig, &slow);
        probe_start(&quick, &rig, 1000, COMPUTE);
        RUN_UNTIL(&rig, stats_of(&rig, 0).flights + stats_of(&rig, 1).flights == 1);
        RUN_UNTIL(&rig, quick.calls > 0 || !is_unordered);
        rig_turn(&rig);
        assert_int_equal(quick.calls, is_unordered);
        assert_ok(penstock_close_wait(rig.runtime, PENSTOCK_CLOSE_ABORT));
        assert_true(quick.right && quick.device != slow.device);
        assert_failed(&slow, PENSTOCK_ECANCELED, "ABORT");
        assert_int_equal(quick.place, !is_unordered);
    }
}

TEST(a_pipeline_is_placed_by_index_id_or_uuid)
{
    const char *uuid = "GPU-0123abcd-0000-0000-0000-000000000000";
    give_orders(device_is("cpu") ? "TEST_UUID=%s" : " ", uuid);
    rig_open_for_probes(
        &rig, (penstock_options){.device = several_devices(3), .worker_path = TEST_WORKER_PATH});
    const penstock_device_info *info = penstock_device(rig.runtime, 0);
    /* All three devices have the same id and UUID, so either name selects the one with the fewest
     * pipelines. */
    const struct {
        const char *name;
        uint32_t device;
    } places[] = {{"2", 2}, {"0", 0}, {info->uuid, 1}, {"0", 0}, {info->id, 1}};
    for (size_t i = 0; i < LENGTH(places); i++) {
        assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){.device = places[i].name}));
        assert_int_equal(device_of_next_probe(), places[i].device);
    }
    static const char *const bad[] = {"3",  "",       "-1",
                                      "01", "cuda:7", "GPU-ffffffff-0000-0000-0000-000000000000"};
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_refused(rig_plan_probes(&rig, (penstock_pipeline_options){.device = bad[i]}),
                       PENSTOCK_EINVAL, "no index from 0 to 2");
    rig_close(&rig);
}

TEST(pipelines_with_state_are_spread_over_the_devices_and_stay_bound)
{
    rig_open_for_streams(&rig, (penstock_options){.device = several_devices(2)});
    struct stream streams[4];
    static struct step steps[LENGTH(streams)][20];
    for (size_t i = 0; i < LENGTH(streams); i++) {
        /* The second pipeline is released, so that the third is bound to its device. */
        if (i == 2)
            penstock_pipeline_release(streams[1].pipeline);
        assert_ok(
            stream_plan(&streams[i], &rig, (penstock_pipeline_options){0}, (penstock_slot){0}));
        for (size_t j = 0; j < LENGTH(steps[i]); j++)
            assert_ok(step_submit(&steps[i][j], &streams[i], SUCCEED));
        rig_drain(&rig);
        assert_stream(&streams[i], LENGTH(steps[i]));
        for (size_t j = 0; j < LENGTH(steps[i]); j++)
            assert_int_equal(steps[i][j].device, i == 1 || i == 2);
    }
    rig_close(&rig);
}

static int plan_table(const char *device, const void *table, uint64_t size)
{
    return rig_plan(&rig, (penstock_pipeline_options){SLOTS({"table", PENSTOCK_SLOT_CONSTANT,
                                                             .data = table, .data_size = size}),
                                                      .device = device});
}

TEST(a_constant_takes_memory_only_where_it_is_used)
{
    static int table[MIB];
    give_orders("TEST_DEVICE_BYTES=%ju", (uintmax_t)(7 * MIB));
    rig_open(&rig,
             (penstock_options){.device = several_devices(2), .worker_path = TEST_WORKER_PATH},
             "__global__ void k(const int *table) {}");
    static const char *const devices[] = {"0", "1", NULL};
    for (size_t i = 0; i < LENGTH(devices); i++) {
        assert_ok(plan_table(devices[i], table, sizeof table));
        assert_refused(rig_run(&rig, (penstock_batch){.items = 1}),
                       devices[i] ? 0 : PENSTOCK_ENOMEM, NULL);
    }
    rig_close(&rig);
}

TEST(a_batch_that_does_not_fit_tries_each_other_device_once)
{
    static int table[MIB];
    give_orders("TEST_DEVICE_BYTES=%ju", (uintmax_t)(7 * MIB));
    rig_open(&rig,
             (penstock_options){.device = several_devices(2), .worker_path = TEST_WORKER_PATH},
             "__global__ void k(const int *table) {}");
    assert_ok(plan_table("0", table, sizeof table));
    assert_ok(plan_table(NULL, table, sizeof table));
    for (int round = 0; round < 5; round++)
        assert_ok(rig_run(&rig, (penstock_batch){.items = 1}));
    assert_int_equal(stats_of(&rig, 1).succeeded, 5);
    assert_int_equal(stats_of(&rig, 1).replays, 0);
    assert_int_equal(stats_of(&rig, 0).open, 0);
    rig_close(&rig);
}

TEST(an_idle_device_steals_batches_that_wait_on_another)
{
    static struct probe slow[12];
    struct probe heavy;
    rig_open_for_probes(&rig, (penstock_options){.device = several_devices(2), .depth = 1});
    penstock_pipeline *unbound = rig.pipeline;
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){.device = "1"}));
    pid_t workers[] = {hold_device(&rig, 0), hold_device(&rig, 1)};
    probe_start(&heavy, &rig, 100000, COMPUTE);
    rig.pipeline = unbound;
    for (size_t i = 0; i < LENGTH(slow); i++)
        probe_start(&slow[i], &rig, 10, DAWDLE);
    release_worker(workers[0]);
    release_worker(workers[1]);
    rig_drain(&rig);
    assert_right_and_in_order(slow, LENGTH(slow));
    assert_true(stats_of(&rig, 0).moved > 0 && stats_of(&rig, 1).succeeded > 1);
    rig_close(&rig);
}

TEST(batches_that_wait_for_their_group_meet_on_one_device)
{
    static struct probe probes[6];
    rig_open_for_groups(&rig, (penstock_options){.device = several_devices(2)});
    assert_ok(rig_plan_probes(
        &rig, (penstock_pipeline_options){.group_limit = 6, .group_delay_us = 1000000}));
    for (size_t i = 0; i < LENGTH(probes); i++)
        probe_start(&probes[i], &rig, 10, COMPUTE);
    rig_drain(&rig);
    assert_right_and_in_order(probes, LENGTH(probes));
    assert_int_equal(probes[0].group_size, 6);
    rig_close(&rig);
}

TEST(a_group_delay_does_not_gather_batches_that_cannot_share_a_launch)
{
    static struct probe probes[6];
    rig_open_for_faults(&rig, (penstock_options){.device = several_devices(2)});
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){.group_delay_us = 1000000}));
    for (size_t i = 0; i < LENGTH(probes); i++)
        probe_start(&probes[i], &rig, 10, DAWDLE);
    rig_drain(&rig);
    assert_true(stats_of(&rig, 0).succeeded > 0 && stats_of(&rig, 1).succeeded > 0);
    rig_close(&rig);
}

static void submit_wait_of(penstock_pipeline *pipeline, int64_t milliseconds)
{
    assert_ok(penstock_submit(pipeline,
                              &(penstock_batch){PENSTOCK_BATCH_INIT, .items = 1,
                                                BINDINGS(penstock_bind_int(milliseconds)),
                                                .on_done = ignore_result},
                              NULL));
}

TEST(a_new_batch_avoids_a_long_kernel_even_where_those_are_usual)
{
    if (device_is("cuda"))
        skip_because("two workers on one GPU would lengthen each other's kernels");
    rig_open(&rig, (penstock_options){.device = several_devices(2)},
             TIMER_SOURCE "__global__ void k(int ms) {\n"
                          "    if (threadIdx.x == 0) wait_for(ms * 1000000LL);\n"
                          "}");
    const char *const devices[] = {"0", "1", NULL};
    penstock_pipeline *pipelines[LENGTH(devices)];
    for (size_t i = 0; i < LENGTH(devices); i++) {
        assert_ok(rig_plan(&rig, (penstock_pipeline_options){SLOTS({"ms", PENSTOCK_SLOT_SCALAR}),
                                                             .device = devices[i]}));
        pipelines[i] = rig.pipeline;
    }
    submit_wait_of(pipelines[0], 600);
    rig_drain(&rig);
    submit_wait_of(pipelines[0], 10000);
    sleep_milliseconds(600);
    /* By load alone, the first device would win. */
    submit_wait_of(pipelines[1], 5);
    submit_wait_of(pipelines[1], 5);
    submit_wait_of(pipelines[2], 0);
    assert_int_equal(stats_of(&rig, 1).accepted, 3);
    assert_ok(penstock_close_wait(rig.runtime, PENSTOCK_CLOSE_ABORT));
}

TEST(statistics_traces_and_explanations_tell_the_devices_apart)
{
    static struct probe probes[8];
    rig_open_for_probes(&rig, (penstock_options){.device = several_devices(2)});
    assert_ok(penstock_trace_start(rig.runtime, NULL));
    for (size_t i = 0; i < LENGTH(probes); i++)
        probe_start(&probes[i], &rig, 1000, DAWDLE);
    rig_drain(&rig);
    uint64_t on_second = 0;
    for (size_t i = 0; i < LENGTH(probes); i++)
        on_second += probes[i].device;
    penstock_stats second = stats_of(&rig, 1);
    assert_int_equal(second.succeeded, on_second);
    assert_int_equal(second.items, 1000 * on_second);
    assert_int_equal(second.accepted - second.moved, on_second);
    assert_int_equal(stats_of(&rig, 0).succeeded, LENGTH(probes) - on_second);
    assert_trace_has_kernels_on_both();

    char *text;
    char line[128];
    assert_ok(penstock_render_metrics(rig.runtime, &text, NULL));
    (void)snprintf(line, sizeof line,
                   "penstock_device_items_total{device=\"%s\",number=\"1\"} %ju\n",
                   penstock_device(rig.runtime, 1)->id, (uintmax_t)second.items);
    assert_contains(text, line);
    free(text);

    penstock_explanation found = {PENSTOCK_EXPLANATION_INIT};
    assert_ok(penstock_explain(rig.pipeline, -1, &found));
    assert_contains(found.report, "2 devices");
    penstock_stats all = {PENSTOCK_STATS_INIT};
    assert_ok(penstock_get_pipeline_stats(rig.pipeline, &all));
    assert_int_equal(all.busy_ns, stats_of(&rig, 0).busy_ns + second.busy_ns);
    rig_close(&rig);
}
