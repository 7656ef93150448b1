/* Tests the staging of pageable memory through the pool, in both directions. */
#include "client/runtime.h"
#include "support/copy_gate.h"
#include "support/pageable_jobs.h"
#include "support/processes.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static const unsigned both_sizes[] = {TINY, LARGE};

static int submit_bump(struct job *job, bool traps)
{
    return SUBMIT(job, x_of(job), penstock_bind_nothing(), penstock_bind_int(traps));
}

static void take_turns(void)
{
    for (int iteration = 0; iteration < 5; iteration++)
        rig_turn(&rig);
}

TEST(threads_start_with_the_first_large_copy_and_end_with_the_runtime)
{
    open_rig((penstock_options){0});
    size_t threads_at_open = count_entries("/proc/self/task");
    struct job job = make_job(TINY, 5);
    assert_ok(submit_add(&job));
    finish_add(&job);
    assert_int_equal(rig.runtime->memory.copy_pool.count, 0);

    job = make_job(LARGE, 7);
    gate = job.x;
    assert_ok(submit_add(&job));
    WAIT_UNTIL(at_gate == 4);
    pid_t child = fork();
    if (child == 0)
        _exit(submit_add(&job) != PENSTOCK_EFORKED);
    int status;
    assert_true(waitpid(child, &status, 0) == child && status == 0);
    gate = NULL;
    finish_add(&job);
    pid_t copy_thread = find_thread(getpid(), "penstock-copy");
    assert_true(status_number(copy_thread, "SigBlk:", 16) >> (SIGTERM - 1) & 1);
    WAIT_UNTIL(is_asleep(copy_thread));
    close_rig();
    WAIT_UNTIL(count_entries("/proc/self/task") < threads_at_open);
}

static penstock_binding as_rows(penstock_binding binding, uint64_t offset, uint64_t width,
                                uint64_t pitch)
{
    binding.offset = offset;
    binding.width = width;
    binding.pitch = pitch;
    return binding;
}

TEST(pageable_memory_mixes_with_buffers_and_may_be_a_view)
{
    open_rig((penstock_options){0});
    for (size_t s = 0; s < LENGTH(both_sizes); s++) {
        struct job job = make_job(both_sizes[s], 1);
        penstock_buffer *between = rig_buffer(&rig, NULL, job.items * WORD);
        assert_ok(RUN(&job, x_of(&job), penstock_bind_buffer(between)));
        assert_ok(RUN(&job, penstock_bind_buffer(between), y_of(&job)));
        assert_counts_from(job.y, job.items, 3);
        penstock_buffer_release(between);
        free_job(&job);

        /* Of each 7 words, 3 are read and the next 3 written. Chunks end inside rows. */
        unsigned rows = both_sizes[s] / 3;
        job = make_job(7 * rows, 0);
        job.items = 3 * rows;
        assert_ok(RUN(&job, as_rows(x_of(&job), 0, 3 * WORD, 7 * WORD),
                      as_rows(x_of(&job), 3 * WORD, 3 * WORD, 7 * WORD)));
        unsigned wrong = 0;
        for (unsigned i = 0; i < 7 * rows; i++)
            wrong += job.x[i] != (i % 7 / 3 == 1 ? i - 2 : i);
        assert_int_equal(wrong, 0);
        free_job(&job);
    }
    close_rig();
}

TEST(a_non_temporal_copy_stays_in_bounds_at_every_alignment)
{
    open_rig((penstock_options){0});
    struct job job = make_job(3 * LARGE + 2, 0);
    struct job inner = {3 * LARGE, 0, job.x + 1, job.y + 1};
    assert_ok(RUN(&inner, x_of(&inner), y_of(&inner)));
    assert_counts_from(inner.y, inner.items, 2);
    assert_true(is_filled(job.y, WORD, POISON) && is_filled(inner.y + inner.items, WORD, POISON));
    free_job(&job);
    close_rig();
}

TEST(only_what_a_length_says_comes_back)
{
    open_rig((penstock_options){0});
    plan("halve", (penstock_pipeline_options){SLOTS({"y", PENSTOCK_SLOT_OUTPUT, .length = "length"},
                                                    {"length", PENSTOCK_SLOT_LENGTH},
                                                    {"n", PENSTOCK_SLOT_COUNT})});
    for (size_t s = 0; s < LENGTH(both_sizes); s++) {
        struct job job = make_job(both_sizes[s], 0);
        unsigned used = job.items / 2;
        assert_ok(RUN(&job, y_of(&job)));
        assert_int_equal(job.used, used * WORD);
        assert_counts_from(job.y, used, 0);
        assert_true(is_filled(job.y + used, (job.items - used) * WORD, POISON));
        free_job(&job);
    }
    close_rig();
}

TEST(an_in_out_changes_once_or_not_at_all)
{
    open_rig((penstock_options){0});
    plan("bump", (penstock_pipeline_options){BUMP_SLOTS});
    struct job jobs[] = {make_job(LARGE, 1), make_job(LARGE, 2), make_job(TINY, 3)};
    pid_t worker = rig_hold_worker(&rig);
    for (size_t i = 0; i < LENGTH(jobs); i++)
        assert_ok(submit_bump(&jobs[i], i == 0));
    struct job part = {1, 0, jobs[1].x + LARGE - 1};
    assert_refused(submit_bump(&part, false), PENSTOCK_EINVAL,
                   "overlaps an in-out of an open batch");
    plan("add", (penstock_pipeline_options){ADD_SLOTS});
    part.y = jobs[2].y;
    assert_refused(submit_add(&part), PENSTOCK_EINVAL, "overlaps an in-out of an open batch");
    kill(worker, SIGCONT);
    finish_failed(&jobs[0], PENSTOCK_EFAULT);
    rig_drain(&rig);
    for (size_t i = 1; i < LENGTH(jobs); i++) {
        assert_ok(jobs[i].status);
        assert_counts_from(jobs[i].x, jobs[i].items, jobs[i].first + 1);
        free_job(&jobs[i]);
    }
    close_rig();
}

static penstock_binding for_state(unsigned *word, uint32_t kind)
{
    penstock_binding binding = penstock_bind_memory(word, WORD);
    binding.kind = kind;
    return binding;
}

TEST(batches_wait_behind_one_that_is_being_copied_unless_they_are_unordered)
{
    open_rig((penstock_options){.staging_threads = 8});
    plan("fold", (penstock_pipeline_options){FOLD_SLOTS});
    struct job jobs[] = {make_job(LARGE, 2), make_job(TINY, 3), make_job(LARGE, 4),
                         make_job(TINY, 5)};
    unsigned start = 1;
    unsigned digits = 0;
    /* Run one batch first, because a pipeline whose state is not loaded yet would keep the order
     * anyway. */
    assert_ok(RUN(&jobs[1], x_of(&jobs[1])));
    rig.ended = 0;
    gate = jobs[0].x;
    assert_ok(SUBMIT(&jobs[0], x_of(&jobs[0]), for_state(&start, PENSTOCK_BIND_WRITE)));
    assert_ok(SUBMIT(&jobs[1], x_of(&jobs[1])));
    assert_ok(SUBMIT(&jobs[2], x_of(&jobs[2])));
    assert_ok(SUBMIT(&jobs[3], x_of(&jobs[3]), for_state(&digits, PENSTOCK_BIND_READ)));

    plan("add", (penstock_pipeline_options){ADD_SLOTS, .flags = PENSTOCK_PIPELINE_UNORDERED});
    struct job slow = make_job(LARGE / 8, 2);
    struct job quick = make_job(TINY, 0);
    assert_ok(SUBMIT(&slow, penstock_bind_memory(jobs[0].x, slow.items * WORD), y_of(&slow)));
    assert_ok(submit_add(&quick));
    finish_add(&quick);
    assert_int_equal(rig.ended, 1);
    gate = NULL;
    finish_add(&slow);
    rig_drain(&rig);
    assert_int_equal(digits, 12345);
    for (size_t i = 0; i < LENGTH(jobs); i++)
        free_job(&jobs[i]);
    close_rig();
}

TEST(a_batch_that_is_dropped_in_a_copy_is_called_back_after_that)
{
    open_rig((penstock_options){.staging_threads = 1});
    const int endings[] = {PENSTOCK_ECANCELED, PENSTOCK_EEXPIRED};
    for (size_t i = 0; i < LENGTH(endings); i++) {
        struct job job = make_job(LARGE, 0);
        struct job next = make_job(TINY, 0);
        job.deadline_ms = endings[i] == PENSTOCK_EEXPIRED;
        gate = job.x;
        at_gate = chunks = 0;
        assert_ok(submit_add(&job));
        assert_ok(submit_add(&next));
        if (endings[i] == PENSTOCK_ECANCELED) {
            WAIT_UNTIL(at_gate > 0);
            assert_ok(penstock_cancel(rig.runtime, job.id));
        }
        for (bool ended = false; !ended; rig_turn(&rig)) {
            ps_lock(&rig.runtime->core);
            const struct ps_batch *batch =
                ps_batch_table_find(&rig.runtime->pipelines.batches, job.id);
            ended = !batch || batch->state == PS_ENDED;
            ps_unlock(&rig.runtime->core);
        }
        take_turns();
        assert_true(job.calls == 0 || at_gate == 0);
        gate = NULL;
        finish_failed(&job, endings[i]);
        finish_add(&next);
        assert_true(chunks <= 1);
    }
    close_rig();
}

TEST(a_cancel_in_a_copy_suspends_a_pipeline_with_state_before_the_next_batch_runs)
{
    open_rig((penstock_options){0});
    plan("fold", (penstock_pipeline_options){FOLD_SLOTS});
    struct job jobs[] = {make_job(LARGE, 1), make_job(TINY, 2)};
    gate = jobs[0].x;
    assert_ok(SUBMIT(&jobs[0], x_of(&jobs[0])));
    assert_ok(SUBMIT(&jobs[1], x_of(&jobs[1])));
    WAIT_UNTIL(at_gate > 0);
    assert_ok(penstock_cancel(rig.runtime, jobs[0].id));
    take_turns();
    assert_int_equal(rig.ended, 0);
    gate = NULL;
    finish_failed(&jobs[1], PENSTOCK_ESUSPENDED);
    finish_failed(&jobs[0], PENSTOCK_ECANCELED);
    close_rig();
}

TEST(an_abort_waits_for_copies_in_both_directions)
{
    for (int is_downloaded = 0; is_downloaded < 2; is_downloaded++) {
        open_rig((penstock_options){0});
        struct job job = make_job(LARGE, 0);
        gate = is_downloaded ? job.y : job.x;
        assert_ok(submit_add(&job));
        RUN_UNTIL(&rig, at_gate > 0);
        pid_t worker = rig_worker(&rig);
        rig_begin_close(&rig, PENSTOCK_CLOSE_ABORT);
        RUN_UNTIL(&rig, !is_running(worker));
        take_turns();
        assert_false(job.calls > 0 || rig.closed);
        gate = NULL;
        if (is_downloaded)
            finish_add(&job);
        else
            finish_failed(&job, PENSTOCK_ECANCELED);
        rig_await_close(&rig);
    }
}

TEST(an_earlier_callback_does_not_complete_a_batch_that_is_still_being_copied_out)
{
    open_rig((penstock_options){0});
    struct job jobs[] = {make_job(TINY, 0), make_job(LARGE, 1), make_job(TINY, 2)};
    gate = jobs[1].y;
    for (size_t i = 0; i < LENGTH(jobs); i++)
        assert_ok(submit_add(&jobs[i]));
    WAIT_UNTIL(at_gate > 0);
    finish_add(&jobs[0]);
    take_turns();
    assert_int_equal(rig.ended, 1);
    gate = NULL;
    finish_add(&jobs[1]);
    finish_add(&jobs[2]);
    assert_int_equal(jobs[2].place, 2);
    close_rig();
}

TEST(urgent_copies_go_first_but_do_not_starve_others)
{
    open_rig((penstock_options){.staging_threads = 1, .pool_bytes = 32 * MIB});
    penstock_pipeline *normal = rig.pipeline;
    penstock_pipeline *urgent =
        plan("add", (penstock_pipeline_options){ADD_SLOTS, .priority = PENSTOCK_PRIORITY_URGENT});
    for (int is_long = 0; is_long < 2; is_long++) {
        struct job blocker = make_job(LARGE / 8, 0);
        struct job bulk = make_job(LARGE / 8, 0);
        struct job urgent_job = make_job(is_long ? 5 * LARGE : LARGE, 0);
        gate = blocker.x;
        at_gate = 0;
        rig.pipeline = normal;
        assert_ok(submit_add(&blocker));
        WAIT_UNTIL(at_gate > 0);
        assert_ok(submit_add(&bulk));
        rig.pipeline = urgent;
        assert_ok(submit_add(&urgent_job));
        gate = NULL;
        rig_drain(&rig);
        assert_ptr_equal(last_packed, is_long ? urgent_job.x : bulk.x);
        finish_add(&blocker);
        finish_add(&bulk);
        finish_add(&urgent_job);
    }
    close_rig();
}

/* The threads share the small copies of a run, which a large one interrupts. */
TEST(many_small_batches_are_copied_together_in_both_directions)
{
    enum { COUNT = 600 };
    static struct job jobs[COUNT];
    static penstock_binding bindings[COUNT][2];
    static penstock_batch batches[COUNT];
    open_rig((penstock_options){.staging_threads = 3});
    for (unsigned i = 0; i < COUNT; i++) {
        jobs[i] = make_job(i == 400 ? LARGE : 1 + i * 37 % (i < 300 ? 5000 : 9), i);
        bindings[i][0] = x_of(&jobs[i]);
        bindings[i][1] = y_of(&jobs[i]);
        batches[i] =
            (penstock_batch){PENSTOCK_BATCH_INIT, .items = jobs[i].items, .bindings = bindings[i],
                             .binding_count = 2,  .on_done = keep_result, .user = &jobs[i]};
    }
    size_t accepted;
    assert_ok(penstock_submit_many(rig.pipeline, batches, COUNT, NULL, &accepted));
    for (unsigned i = 0; i < COUNT; i++) {
        finish_add(&jobs[i]);
        assert_int_equal(jobs[i].place, i);
    }
    close_rig();
}

TEST(one_thread_is_enough_and_with_none_the_batch_is_refused)
{
    open_rig((penstock_options){0});
    struct job job = make_job(LARGE, 0);
    threads_allowed = 0;
    assert_refused(submit_add(&job), PENSTOCK_ESYSTEM, "cannot start a thread");
    threads_allowed = 1;
    assert_ok(submit_add(&job));
    finish_add(&job);
    close_rig();
}

TEST(bad_memory_is_refused)
{
    open_rig((penstock_options){.pool_bytes = MIB});
    struct job job = make_job(LARGE, 0);
    assert_refused(submit_add(&job), PENSTOCK_E2BIG,
                   "\"y\": 800004 bytes of plain memory, with those before");
    assert_contains(penstock_last_error(), "raise pool_bytes");
    job.items = TINY;
    penstock_buffer *buffer = rig_buffer(&rig, NULL, TINY * WORD);
    penstock_binding read_only = penstock_bind_buffer(buffer);
    read_only.flags = PENSTOCK_BINDING_READ_ONLY;
    const struct {
        penstock_binding y;
        const char *words;
    } cases[] = {
        {penstock_bind_memory(NULL, TINY * WORD), "its plain memory is NULL"},
        {penstock_bind_memory(job.y, PENSTOCK_FITTING_SIZE), "needs its size"},
        {penstock_bind_memory(job.y, TINY), "64 items take 256 bytes, but the range has 64"},
        {penstock_bind_memory(job.y, UINT64_MAX - 3), "past the end of the address space"},
        {as_rows(y_of(&job), UINT64_MAX - 3, 0, 0), "past the end of the address space"},
        {penstock_bind_memory(penstock_buffer_data(buffer), TINY * WORD), "lies in the pool"},
        {penstock_bind_memory(job.x + TINY - 1, TINY * WORD), "the output \"y\" overlaps \"x\""},
        {penstock_bind_const_memory(job.y, TINY * WORD), "its range is READ_ONLY"},
        {read_only, "its range is READ_ONLY"},
        {{PENSTOCK_BIND_INT, PENSTOCK_BINDING_PLAIN}, "only a range can be PLAIN"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_refused(SUBMIT(&job, x_of(&job), cases[i].y), PENSTOCK_EINVAL, cases[i].words);
    job.items = 0;
    assert_ok(RUN(&job, penstock_bind_memory(NULL, 0), penstock_bind_memory(NULL, 0)));
    assert_int_equal(job.calls, 1);
    free_job(&job);
    penstock_buffer_release(buffer);
    close_rig();

    penstock_options options = with_test_defaults((penstock_options){.staging_threads = 65});
    assert_refused(penstock_open(&options, &rig.runtime), PENSTOCK_E2BIG, "staging_threads is 65");
}
