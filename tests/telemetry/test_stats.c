/* Tests the statistics structs. Times are checked only against what a kernel's own wait
 * guarantees. */
#include "support/probes.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static struct rig rig;

/* This is a little less than the time that a DAWDLE probe takes. */
#define DAWDLE_NS UINT64_C(49000000)

static penstock_stats stats_of(penstock_pipeline *pipeline)
{
    penstock_stats stats = {PENSTOCK_STATS_INIT};
    assert_ok(pipeline ? penstock_get_pipeline_stats(pipeline, &stats)
                       : penstock_get_device_stats(rig.runtime, 0, &stats));
    return stats;
}

static int run_probe(unsigned items, enum deed deed)
{
    struct probe probe;
    assert_ok(probe_prepare(&probe, &rig, items, deed));
    int status = probe_submit_wait(&probe);
    probe_release(&probe);
    return status;
}

static void check_counted_already(struct probe *probe)
{
    penstock_stats stats = stats_of(probe->pipeline);
    assert_int_equal(stats.succeeded, probe->place + 1);
    assert_true(stats.flights >= stats.succeeded);
}

TEST(batches_and_bytes_are_counted_by_the_start_of_their_callbacks)
{
    rig_open_for_probes(&rig, (penstock_options){0});
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){.group_limit = 1}));
    assert_int_equal(stats_of(rig.pipeline).latency_p50_ns, 0);
    struct probe probes[20];
    uint64_t items = 0;
    for (unsigned i = 0; i < LENGTH(probes); i++) {
        assert_ok(probe_prepare(&probes[i], &rig, 1 + i * 5000, COMPUTE));
        probes[i].then = check_counted_already;
        items += probes[i].items;
    }
    rig_start_together(&rig, probes, LENGTH(probes));
    assert_int_equal(stats_of(rig.pipeline).open, LENGTH(probes));
    rig_drain(&rig);
    penstock_stats stats = stats_of(rig.pipeline);
    assert_int_equal(stats.accepted, LENGTH(probes));
    assert_int_equal(stats.open, 0);
    assert_int_equal(stats.flights, LENGTH(probes));
    assert_int_equal(stats.items, items);
    assert_int_equal(stats.uploaded_bytes, 4 * items);
    assert_int_equal(stats.downloaded_bytes, 4 * items);
    assert_true(stats.upload_ns > 0 && stats.compute_ns > 0 && stats.download_ns > 0);
    penstock_stats device = stats_of(NULL);
    assert_memory_equal(&device, &stats, sizeof stats);
    rig_close(&rig);
}

TEST(every_batch_of_a_group_counts_although_few_are_timed)
{
    static struct probe probes[400];
    rig_open_for_groups(&rig, (penstock_options){0});
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){GROUPS_AT_ONCE}));
    for (size_t round = 1; round <= 2; round++) {
        assert_ok(penstock_begin_window(rig.runtime, rig.pipeline));
        pid_t worker = rig_hold_worker(&rig);
        for (size_t i = 0; i < LENGTH(probes); i++)
            probe_start(&probes[i], &rig, 10, COMPUTE);
        sleep_milliseconds(50);
        release_worker(worker);
        rig_drain(&rig);
        penstock_stats stats = stats_of(rig.pipeline);
        assert_int_equal(stats.succeeded, round * LENGTH(probes));
        assert_int_equal(stats.uploaded_bytes, 40 * stats.succeeded);
        assert_true(stats.flights < stats.succeeded / 2);
        assert_true(stats.latency_ns >= stats.succeeded * 50000000);
        assert_in_range(stats.latency_p50_ns, 50000000 / 8 * 7, stats.latency_p999_ns);
    }
    rig_close(&rig);
}

TEST(each_way_of_ending_has_its_own_count)
{
    rig_open_for_faults(&rig, (penstock_options){0});
    rig.may_replay = true;
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){.queue_limit = 4}));
    struct probe probes[5];
    for (size_t i = 0; i < LENGTH(probes); i++)
        assert_ok(probe_prepare(&probes[i], &rig, 10, i == 0 ? TRAP : COMPUTE));
    probes[2].deadline_ms = 1;
    pid_t worker = rig_hold_worker(&rig);
    for (size_t i = 0; i < 4; i++)
        assert_ok(probe_submit(&probes[i]));
    assert_refused(probe_submit(&probes[4]), PENSTOCK_EAGAIN, "limit");
    assert_ok(penstock_cancel(rig.runtime, probes[1].id));
    sleep_milliseconds(5);
    release_worker(worker);
    rig_drain(&rig);
    penstock_stats stats = stats_of(rig.pipeline);
    uint64_t counts[] = {stats.faulted, stats.cancelled, stats.expired, stats.succeeded,
                         stats.refused};
    for (size_t i = 0; i < LENGTH(counts); i++)
        assert_int_equal(counts[i], 1);
    assert_int_equal(stats.timed_out + stats.failed_otherwise + stats.open, 0);

    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){.timeout_ms = 100}));
    assert_int_equal(run_probe(10, HANG), PENSTOCK_ETIMEDOUT);
    assert_int_equal(stats_of(rig.pipeline).timed_out, 1);
    assert_int_equal(stats_of(NULL).accepted, 5);
    rig_close(&rig);
}

TEST(replays_are_the_attempts_beyond_the_first)
{
    rig_open_for_group_faults(&rig, (penstock_options){0});
    rig.may_replay = true;
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){GROUPS_AT_ONCE}));
    struct probe probes[4];
    for (size_t i = 0; i < LENGTH(probes); i++)
        assert_ok(probe_prepare(&probes[i], &rig, 10, i == 2 ? TRAP : COMPUTE));
    rig_start_together(&rig, probes, LENGTH(probes));
    rig_drain(&rig);
    uint64_t replays = 0;
    for (size_t i = 0; i < LENGTH(probes); i++)
        replays += probes[i].attempts - 1;
    assert_true(replays >= LENGTH(probes));
    assert_int_equal(stats_of(rig.pipeline).replays, replays);
    rig_close(&rig);
}

TEST(a_kernels_time_is_compute_and_a_window_leaves_out_what_came_before)
{
    rig_open_for_probes(&rig, (penstock_options){0});
    for (int i = 0; i < 2; i++)
        assert_ok(run_probe(1 << 15, DAWDLE));
    penstock_stats stats = stats_of(rig.pipeline);
    assert_in_range(stats.compute_ns, 2 * DAWDLE_NS, stats.busy_ns);
    assert_in_range(stats.busy_ns, 2 * DAWDLE_NS, stats.latency_ns);
    assert_true(stats.latency_p50_ns >= DAWDLE_NS / 8 * 7);
    assert_true(stats.overlap > 0 && stats.overlap <= 1);

    assert_ok(penstock_begin_window(rig.runtime, rig.pipeline));
    assert_int_equal(stats_of(rig.pipeline).latency_p999_ns, 0);
    assert_int_equal(stats_of(rig.pipeline).compute_ns, stats.compute_ns);
    assert_int_equal(stats_of(NULL).latency_p50_ns, stats.latency_p50_ns);
    assert_ok(penstock_begin_window(rig.runtime, NULL));
    assert_int_equal(stats_of(NULL).latency_p50_ns, 0);
    rig_close(&rig);
}

/* Returns the bytes of all the new transfers in one direction in the trace. */
static uint64_t take_traced_bytes(const char *way)
{
    char *json;
    char kind[32];
    assert_ok(penstock_trace_take(rig.runtime, &json, NULL));
    (void)snprintf(kind, sizeof kind, "\"cat\":\"%s\"", way);
    uint64_t sum = 0;
    char *rest = json;
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *bytes = strstr(line, "\"bytes\":");
        sum += bytes && strstr(line, kind) ? strtoull(strchr(bytes, ':') + 1, NULL, 10) : 0;
    }
    free(json);
    return sum;
}

TEST(a_trace_has_the_bytes_of_a_group_once)
{
    enum { ITEMS = 1 << 15 };
    struct probe probes[8];
    rig_open_for_groups(&rig, (penstock_options){0});
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){GROUPS_AT_ONCE}));
    assert_ok(penstock_trace_start(rig.runtime, NULL));
    for (size_t i = 0; i < LENGTH(probes); i++)
        assert_ok(probe_prepare(&probes[i], &rig, ITEMS, COMPUTE));
    rig_start_together(&rig, probes, LENGTH(probes));
    rig_drain(&rig);
    /* The batches' arguments are uploaded too. */
    assert_in_range(take_traced_bytes("upload"), LENGTH(probes) * 4 * ITEMS,
                    LENGTH(probes) * 5 * ITEMS);
    rig_close(&rig);
}

TEST(only_what_comes_back_counts_as_downloaded)
{
    rig_open(&rig, (penstock_options){0}, NULL);
    assert_ok(penstock_trace_start(rig.runtime, NULL));
    rig.compile_flags = PENSTOCK_COMPILE_COALESCE;
    rig_compile(&rig, "__global__ void k(int *y, int *length, char *state) { *length = 3; }");
    static const uint32_t kinds[] = {PENSTOCK_SLOT_STATE, PENSTOCK_SLOT_SCRATCH};
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        bool has_state = kinds[i] == PENSTOCK_SLOT_STATE;
        assert_ok(rig_plan(&rig, (penstock_pipeline_options){SLOTS(
                                     {"y", PENSTOCK_SLOT_OUTPUT, .length = "length"},
                                     {"length", PENSTOCK_SLOT_LENGTH},
                                     {"third", kinds[i], .data_size = has_state ? 100 : 0})}));
        penstock_buffer *y = rig_buffer(&rig, NULL, 4000);
        assert_ok(
            rig_run(&rig, (penstock_batch){.items = 1000, BINDINGS(penstock_bind_buffer(y))}));
        assert_int_equal(stats_of(rig.pipeline).downloaded_bytes, has_state ? 112 : 12);
        /* A single batch that could have been grouped replays a graph, which the trace shows as one
         * span. */
        uint64_t traced = device_is("cuda") ? 0 : 12;
        assert_int_equal(take_traced_bytes("download"), has_state ? 112 : traced);
        assert_int_equal(stats_of(rig.pipeline).uploaded_bytes, 0);
    }
    rig_close(&rig);
}

TEST(a_pipeline_inherits_nothing_from_the_one_whose_number_it_gets)
{
    rig_open_for_probes(&rig, (penstock_options){.flags = PENSTOCK_NO_STANDBY});
    for (int i = 0; i < 30; i++) {
        assert_ok(run_probe(10, COMPUTE));
        penstock_pipeline_release(rig.pipeline);
        rig_turn(&rig);
        assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){0}));
    }
    assert_int_equal(stats_of(rig.pipeline).flights, 0);
    assert_int_equal(stats_of(NULL).flights, 30);
    assert_int_equal(rig_health(&rig).workers_lost, 0);
    rig_close(&rig);
}

TEST(what_a_lost_worker_finished_stays_counted)
{
    rig_open_for_faults(&rig, (penstock_options){.depth = 1});
    rig.may_replay = true;
    struct probe probes[4];
    for (size_t i = 0; i < LENGTH(probes); i++)
        assert_ok(probe_prepare(&probes[i], &rig, 10, i == 3 ? TRAP : COMPUTE));
    rig_start_together(&rig, probes, LENGTH(probes));
    rig_drain(&rig);
    assert_int_equal(stats_of(rig.pipeline).flights, 3);
    rig_close(&rig);
}

TEST(compiles_are_counted_by_where_they_came_from_and_the_pool_by_its_use)
{
    static const char source[] = "__global__ void counted(int) {}";
    penstock_options options = {.cache_dir = scratch_folder(), .pool_bytes = MIB};
    rig_open(&rig, options, source);
    rig_compile(&rig, source);
    penstock_program *broken;
    assert_ok(penstock_compile(
        rig.runtime, &(penstock_compile_options){PENSTOCK_COMPILE_INIT, .source = "?"}, &broken));
    assert_int_equal(penstock_program_wait(broken, -1), PENSTOCK_ECOMPILE);
    rig_buffer(&rig, NULL, 1000);
    penstock_runtime_stats stats = rig_runtime_stats(&rig);
    assert_int_equal(stats.compiled, 1);
    assert_int_equal(stats.memory_cache_hits, 1);
    assert_int_equal(stats.failed_compiles, 1);
    assert_true(stats.compile_ns > 0);
    assert_int_equal(stats.pool_bytes, MIB);
    assert_int_equal(stats.pool_used_bytes, 1024);
    rig_close(&rig);

    rig_open(&rig, options, source);
    assert_int_equal(rig_runtime_stats(&rig).disk_cache_hits, 1);
    assert_int_equal(rig_runtime_stats(&rig).compiled, 0);
    rig_close(&rig);
}

static atomic_bool is_done;

/* Returns NULL, unless a call failed or a count decreased. */
static void *keep_reading(void *pipeline)
{
    for (uint64_t before = 0; !is_done;) {
        penstock_stats stats = {PENSTOCK_STATS_INIT};
        char *metrics = NULL;
        char *trace = NULL;
        bool is_right = penstock_get_pipeline_stats(pipeline, &stats) == 0 &&
                        stats.succeeded >= before && stats.flights >= stats.succeeded &&
                        penstock_render_metrics(rig.runtime, &metrics, NULL) == 0 &&
                        penstock_trace_take(rig.runtime, &trace, NULL) == 0;
        free(metrics);
        free(trace);
        if (!is_right)
            return pipeline;
        before = stats.succeeded;
    }
    return NULL;
}

TEST(any_thread_may_read_while_batches_run)
{
    uv_loop_t loop;
    rig_open_for_probes(&rig, (penstock_options){.loop = &loop});
    assert_ok(penstock_trace_start(rig.runtime, NULL));
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, keep_reading, rig.pipeline), 0);
    for (int i = 0; i < 50; i++)
        assert_probe_works(&rig, 100);
    is_done = true;
    void *failure;
    pthread_join(thread, &failure);
    assert_null(failure);
    rig_close(&rig);
}

TEST(a_device_that_cannot_tell_times_still_runs_and_counts)
{
    set_variable("TEST_NO_TIMES", "1");
    rig_open_for_probes(&rig, (penstock_options){.worker_path = TEST_WORKER_PATH});
    assert_probe_works(&rig, 100);
    assert_int_equal(stats_of(rig.pipeline).uploaded_bytes, 400);
    assert_int_equal(stats_of(rig.pipeline).compute_ns, 0);
    rig_close(&rig);
}

TEST(without_statistics_batches_run_and_the_calls_say_why_not)
{
    rig_open_for_probes(&rig, (penstock_options){.flags = PENSTOCK_NO_STATISTICS});
    assert_probe_works(&rig, 100);
    char *text = (char *)&rig;
    assert_refused(penstock_render_metrics(rig.runtime, &text, NULL), PENSTOCK_EINVAL,
                   "PENSTOCK_NO_STATISTICS");
    assert_null(text);
    assert_refused(penstock_trace_start(rig.runtime, NULL), PENSTOCK_EINVAL, "NO_STATISTICS");
    assert_refused(
        penstock_get_pipeline_stats(rig.pipeline, &(penstock_stats){PENSTOCK_STATS_INIT}),
        PENSTOCK_EINVAL, "NO_STATISTICS");
    assert_refused(
        penstock_explain(rig.pipeline, 0, &(penstock_explanation){PENSTOCK_EXPLANATION_INIT}),
        PENSTOCK_EINVAL, "NO_STATISTICS");
    rig_close(&rig);
}

TEST(bad_arguments_are_refused_and_a_later_releases_fields_are_zero)
{
    rig_open_for_probes(&rig, (penstock_options){0});
    struct {
        penstock_stats stats;
        uint64_t later;
    } longer = {{sizeof longer}, 7};
    assert_ok(penstock_get_pipeline_stats(rig.pipeline, &longer.stats));
    assert_int_equal(longer.stats.size, sizeof longer);
    assert_int_equal(longer.later, 0);
    assert_refused(penstock_get_pipeline_stats(rig.pipeline, &(penstock_stats){0}), PENSTOCK_EINVAL,
                   "PENSTOCK_STATS_INIT");
    assert_refused(penstock_get_device_stats(rig.runtime, 1, &longer.stats), PENSTOCK_EINVAL,
                   "no device 1");
    char *json;
    assert_refused(penstock_trace_take(rig.runtime, &json, NULL), PENSTOCK_EINVAL, "no trace");
    assert_refused(penstock_trace_start(
                       rig.runtime, &(penstock_trace_options){PENSTOCK_TRACE_INIT, .max_bytes = 1}),
                   PENSTOCK_EINVAL, "at least");
    assert_ok(penstock_trace_start(rig.runtime, NULL));
    assert_refused(penstock_trace_start(rig.runtime, NULL), PENSTOCK_EINVAL, "already");
    assert_ok(penstock_trace_stop(rig.runtime));
    assert_refused(penstock_trace_take(rig.runtime, &json, NULL), PENSTOCK_EINVAL, "no trace");

    char name[PENSTOCK_MAX_NAME_BYTES + 2] = {0};
    memset(name, 'n', sizeof name - 1);
    assert_refused(rig_plan_probes(&rig, (penstock_pipeline_options){.name = name}), PENSTOCK_E2BIG,
                   "name");
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){.name = name + 1}));
    rig_close(&rig);
}
