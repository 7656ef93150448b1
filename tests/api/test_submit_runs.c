/* Tests that the rules of penstock_submit() hold for batches that join a run without the lock. */
#include "client/memory/memory.h"
#include "support/runs.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { COUNT = 12, ITEMS = 16, BYTES = ITEMS * sizeof(unsigned), THREADS = 4 };

static struct rig rig;

static void open_rig(penstock_pipeline_options plan)
{
    rig_open_for_probes(&rig, for_runs((penstock_options){0}));
    assert_ok(rig_plan_probes(&rig, plan));
    rig_warm_up(&rig);
}

static void keep_status(const penstock_result *result, void *status)
{
    *(int *)status = result->status;
}

static int submit(penstock_binding x, penstock_binding y, enum deed deed, int *status, uint64_t *id)
{
    return penstock_submit(
        rig.pipeline,
        &(penstock_batch){PENSTOCK_BATCH_INIT, .items = ITEMS, .user = status,
                          .on_done = status ? keep_status : expect_success,
                          BINDINGS(x, y, penstock_bind_nothing(), penstock_bind_uint(1),
                                   penstock_bind_int(deed), penstock_bind_int(0))},
        id);
}

static int try_ranges(penstock_binding x, penstock_binding y)
{
    return submit(x, y, COMPUTE, NULL, NULL);
}

TEST(a_range_that_overlaps_one_of_a_runs_batches_is_refused)
{
    open_rig((penstock_pipeline_options){0});
    penstock_binding x = penstock_bind_buffer(rig_buffer(&rig, NULL, BYTES));
    penstock_binding spare = penstock_bind_buffer(rig_buffer(&rig, NULL, BYTES));
    penstock_buffer *y = rig_buffer(&rig, NULL, (COUNT + 1) * BYTES);
    uint64_t ids[COUNT];
    pid_t worker = rig_hold_worker(&rig);
    for (size_t i = 0; i < COUNT; i++)
        assert_ok(submit(x, penstock_bind_range(y, i * BYTES, BYTES), COMPUTE, NULL, &ids[i]));
    assert_int_equal(open_run_length(&rig), COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        char words[32];
        (void)snprintf(words, sizeof words, "\"y\", id %ju)", (uintmax_t)ids[i]);
        penstock_binding taken = penstock_bind_range(y, i * BYTES, BYTES);
        assert_refused(try_ranges(x, taken), PENSTOCK_EINVAL, words);
        assert_refused(try_ranges(taken, spare), PENSTOCK_EINVAL, words);
    }
    assert_refused(try_ranges(spare, x), PENSTOCK_EINVAL, "overlaps an input");
    assert_refused(try_ranges(x, penstock_bind_range(y, COUNT * BYTES - sizeof(unsigned), BYTES)),
                   PENSTOCK_EINVAL, "overlaps");
    /* The refused batches have left none of their ranges behind. */
    assert_ok(try_ranges(x, spare));
    assert_ok(try_ranges(x, penstock_bind_range(y, COUNT * BYTES, BYTES)));
    release_worker(worker);
    rig_drain(&rig);
    assert_ok(try_ranges(penstock_bind_buffer(y), x));
    rig_close(&rig);
}

/* The outputs are neighbours in the pool as they are on the device, but the bytes between them are
 * the user's. */
TEST(the_bytes_between_a_runs_outputs_are_left_alone)
{
    for (size_t pitch = 256; pitch <= 512; pitch += 256) {
        open_rig((penstock_pipeline_options){0});
        penstock_binding x = penstock_bind_buffer(rig_buffer(&rig, NULL, BYTES));
        penstock_buffer *y = rig_buffer(&rig, NULL, COUNT * pitch);
        pid_t worker = rig_hold_worker(&rig);
        for (size_t i = 0; i < COUNT; i++)
            assert_ok(try_ranges(x, penstock_bind_range(y, i * pitch, BYTES)));
        assert_int_equal(open_run_length(&rig), COUNT);
        release_worker(worker);
        rig_drain(&rig);
        for (size_t i = 0; i < COUNT; i++) {
            const unsigned *row = (unsigned *)penstock_buffer_data(y) + i * pitch / sizeof *row;
            assert_int_equal(row[ITEMS - 1], 3 * (POISON * 0x01010101U) + 1);
            assert_true(is_filled(row + ITEMS, pitch - BYTES, POISON));
        }
        rig_close(&rig);
    }
}

TEST(small_pageable_memory_joins_runs_and_only_a_success_is_copied_out)
{
    enum { FAULTY = 3, CANCELLED = 8 };
    static unsigned x[COUNT][ITEMS];
    static unsigned y[COUNT][ITEMS + 1];
    int statuses[COUNT];
    uint64_t ids[COUNT];
    open_rig((penstock_pipeline_options){0});
    memset(y, POISON, sizeof y);
    pid_t worker = rig_hold_worker(&rig);
    for (unsigned i = 0; i < COUNT; i++) {
        for (unsigned item = 0; item < ITEMS; item++)
            x[i][item] = 100 * i + item;
        assert_ok(submit(penstock_bind_const_memory(x[i], BYTES),
                         penstock_bind_memory(y[i], sizeof y[i]), i == FAULTY ? TRAP : COMPUTE,
                         &statuses[i], &ids[i]));
    }
    assert_int_equal(open_run_length(&rig), COUNT);
    assert_refused(
        try_ranges(penstock_bind_const_memory(x[0], BYTES), penstock_bind_memory(y[5], BYTES)),
        PENSTOCK_EINVAL, "overlaps");
    assert_ok(penstock_cancel(rig.runtime, ids[CANCELLED]));
    release_worker(worker);
    rig_drain(&rig);
    for (size_t i = 0; i < COUNT; i++) {
        assert_int_equal(statuses[i], i == FAULTY      ? PENSTOCK_EFAULT
                                      : i == CANCELLED ? PENSTOCK_ECANCELED
                                                       : 0);
        for (size_t item = 0; item <= ITEMS; item++)
            assert_int_equal(y[i][item], statuses[i] == 0 && item < ITEMS ? 3 * x[i][item] + 1
                                                                          : POISON * 0x01010101U);
    }
    assert_int_equal(rig_runtime_stats(&rig).pool_used_bytes, 0);
    rig_close(&rig);
}

enum { LONG_RUN = 150 };

static unsigned long_x[LONG_RUN][ITEMS];
static unsigned long_y[LONG_RUN][ITEMS];

/* A slow callback ends the thread's turn in the middle of those that were copied out together. */
static void check_and_reuse(const penstock_result *result, void *user)
{
    size_t index = (size_t)((unsigned(*)[ITEMS])user - long_y);
    assert_int_equal(result->status, 0);
    assert_int_equal(long_y[index][ITEMS - 1], 3 * index + 1);
    memset(long_y[index], 0, BYTES);
    if (index % 40 == 0)
        sleep_milliseconds(12);
}

TEST(each_pageable_output_of_a_long_run_is_copied_out_once_before_its_callback)
{
    open_rig((penstock_pipeline_options){0});
    pid_t worker = rig_hold_worker(&rig);
    for (unsigned i = 0; i < LONG_RUN; i++) {
        long_x[i][ITEMS - 1] = i;
        assert_ok(penstock_submit(
            rig.pipeline,
            &(penstock_batch){
                PENSTOCK_BATCH_INIT, .items = ITEMS, .user = long_y[i], .on_done = check_and_reuse,
                BINDINGS(penstock_bind_const_memory(long_x[i], BYTES),
                         penstock_bind_memory(long_y[i], BYTES), penstock_bind_nothing(),
                         penstock_bind_uint(1), penstock_bind_int(COMPUTE), penstock_bind_int(0))},
            NULL));
    }
    assert_true(open_run_length(&rig) > LONG_RUN / 2);
    release_worker(worker);
    rig_drain(&rig);
    assert_true(is_filled(long_y, sizeof long_y, 0));
    rig_close(&rig);
}

TEST(a_buffer_that_is_released_in_a_run_returns_only_when_its_batch_ends)
{
    struct probe probes[COUNT];
    open_rig((penstock_pipeline_options){0});
    for (size_t i = 0; i < COUNT; i++)
        assert_ok(probe_prepare(&probes[i], &rig, ITEMS, COMPUTE));
    pid_t worker = rig_hold_worker(&rig);
    submit_as_run(&rig, probes, COUNT);
    for (size_t i = 0; i < COUNT; i++)
        assert_ok(penstock_buffer_release(probes[i].in));
    assert_int_equal(rig_runtime_stats(&rig).pool_used_bytes,
                     2 * COUNT * PENSTOCK_BUFFER_ALIGNMENT);
    for (int i = 0; i < 3000; i++)
        assert_ok(penstock_buffer_release(rig_buffer(&rig, NULL, BYTES)));
    release_worker(worker);
    rig_drain(&rig);
    assert_right_and_in_order(probes, COUNT);
    assert_int_equal(rig_runtime_stats(&rig).pool_used_bytes, COUNT * PENSTOCK_BUFFER_ALIGNMENT);
    rig_close(&rig);
}

enum { EACH = 300, LIMIT = 101 };

static struct submitter {
    pthread_t thread;
    struct probe probes[EACH];
    size_t accepted;
    bool persists; /* after EAGAIN */
    int status;
} submitters[THREADS];

static atomic_uint refusals;

static void *submit_until_refused(void *user)
{
    struct submitter *submitter = user;
    while (submitter->accepted < EACH) {
        submitter->status = probe_submit(&submitter->probes[submitter->accepted]);
        submitter->accepted += submitter->status == 0;
        refusals += submitter->status == PENSTOCK_EAGAIN;
        if (submitter->status != 0 &&
            (submitter->status != PENSTOCK_EAGAIN || !submitter->persists))
            break;
        if (submitter->status != 0)
            sched_yield();
    }
    return NULL;
}

static void start_submitters(bool persist)
{
    for (struct submitter *each = submitters; each < submitters + THREADS; each++) {
        each->persists = persist;
        assert_int_equal(pthread_create(&each->thread, NULL, submit_until_refused, each), 0);
    }
}

static size_t join_submitters(int status)
{
    size_t accepted = 0;
    for (struct submitter *each = submitters; each < submitters + THREADS; each++) {
        assert_int_equal(pthread_join(each->thread, NULL), 0);
        assert_int_equal(each->status, status);
        accepted += each->accepted;
    }
    return accepted;
}

static void count_room(penstock_pipeline *pipeline, void *calls)
{
    (void)pipeline;
    ++*(unsigned *)calls;
}

static void check_id_rises(struct probe *probe)
{
    static uint64_t last_id;
    assert_true(probe->id > last_id);
    last_id = probe->id;
    probe_release(probe);
}

TEST(threads_fill_the_queue_limit_exactly_and_each_keeps_its_order)
{
    unsigned room_calls = 0;
    open_rig((penstock_pipeline_options){
        .queue_limit = LIMIT, .on_queue_room = count_room, .user = &room_calls});
    size_t before = rig.ended;
    for (struct submitter *each = submitters; each < submitters + THREADS; each++) {
        for (unsigned i = 0; i < EACH; i++) {
            assert_ok(probe_prepare(&each->probes[i], &rig, 1 + i % 90, COMPUTE));
            each->probes[i].then = check_id_rises;
        }
    }
    pid_t worker = rig_hold_worker(&rig);
    start_submitters(false);
    assert_int_equal(join_submitters(PENSTOCK_EAGAIN), LIMIT);
    assert_true(open_run_length(&rig) > 1);
    release_worker(worker);
    RUN_UNTIL(&rig, room_calls > 0);

    start_submitters(true);
    RUN_UNTIL(&rig, rig.ended == before + THREADS * EACH);
    assert_int_equal(join_submitters(0), THREADS * EACH);
    for (size_t i = 0; i < THREADS; i++)
        assert_right_and_in_order(submitters[i].probes, EACH);
    penstock_stats stats = {PENSTOCK_STATS_INIT};
    assert_ok(penstock_get_pipeline_stats(rig.pipeline, &stats));
    assert_int_equal(stats.accepted, rig.ended);
    assert_int_equal(stats.refused, refusals);
    assert_int_equal(rig_runtime_stats(&rig).pool_used_bytes, 0);
    rig_close(&rig);
}

TEST(the_staging_of_plain_memory_does_not_count_as_later_releases)
{
    open_rig((penstock_pipeline_options){0});
    penstock_buffer *released = rig_buffer(&rig, NULL, 1000);
    assert_ok(penstock_buffer_release(released));
    unsigned x[ITEMS] = {0};
    unsigned y[ITEMS];
    for (int i = 0; i < 700; i++) {
        rig_allow_runs(&rig);
        assert_ok(submit(penstock_bind_memory(x, BYTES), penstock_bind_memory(y, BYTES), COMPUTE,
                         NULL, NULL));
        rig_drain(&rig);
    }
    rig_buffer(&rig, NULL, 1000);
    assert_refused(penstock_buffer_release(released), PENSTOCK_EINVAL, "released before");
    rig_close(&rig);
}

enum { BURST = 4096, BURSTS = 12 };

static void *submit_burst(void *buffer)
{
    for (uint64_t i = 1; i <= BURST; i++)
        if (submit(penstock_bind_range(buffer, 0, BYTES),
                   penstock_bind_range(buffer, i * BYTES, BYTES), COMPUTE, NULL, NULL) != 0)
            return NULL;
    return buffer;
}

TEST(threads_that_have_gone_leave_little_memory_behind)
{
    open_rig((penstock_pipeline_options){.queue_limit = BURST});
    const struct ps_thread_caches *caches = ps_memory_of(rig.runtime)->pool.caches;
    penstock_buffer *buffer = rig_buffer(&rig, NULL, (BURST + 1) * BYTES);
    for (int i = 0; i < BURSTS; i++) {
        pthread_t thread;
        void *result;
        assert_int_equal(pthread_create(&thread, NULL, submit_burst, buffer), 0);
        assert_int_equal(pthread_join(thread, &result), 0);
        assert_non_null(result);
        rig_drain(&rig);
        assert_in_range(caches->member_count, 1, 7 * BURST);
    }
    penstock_pipeline_release(rig.pipeline);
    assert_int_equal(caches->member_count, 0);
    rig_close(&rig);
}
