/* Tests the runs whose ranges the client copies: in-outs, and pageable memory. */
#include "support/copy_gate.h"
#include "support/runs.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { A, B, X, Y, RANGES };
enum { COUNT = 100, MOST_ITEMS = 2000, WORDS = COUNT * RANGES * (MOST_ITEMS + 1) };
enum { ALL_PAGEABLE = (1 << RANGES) - 1 };

/* A hang ends by itself, and has changed the in-outs on the device by then. */
static const char source[] = TIMER_SOURCE
    "__global__ void k(unsigned *a, unsigned *b, const unsigned *x, unsigned *y, int n, int nb,\n"
    "                  int hangs, int strays) {\n"
    "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i < n) y[i] = a[i] += x[i];\n"
    "    if (i < nb) b[i] += 2;\n"
    "    if (i == 0 && hangs) wait_for(10000000000LL);\n"
    "    if (i == 0 && strays) a[n + strays] = 1;\n"
    "}\n";

static struct rig rig;

/* All ranges lie in one of two arrays that start out equal, with a word between neighbours. */
static penstock_buffer *pinned;
static unsigned *pageable;
static unsigned *expected[2];

static struct job {
    penstock_binding bindings[RANGES + 4];
    size_t starts[RANGES];
    size_t counts[RANGES];
    unsigned pageable_slots;
    int status;
    bool was_ready; /* its results were in place at its callback */
} jobs[COUNT];

static penstock_batch batches[COUNT];
static uint64_t ids[COUNT];

static unsigned initial(size_t word)
{
    return (unsigned)word * 2654435761U;
}

static unsigned result_of(const struct job *job, int slot, size_t item)
{
    if (slot == B || slot == X)
        return initial(job->starts[slot] + item) + (slot == B ? 2 : 0);
    return initial(job->starts[A] + item) + initial(job->starts[X] + item);
}

static unsigned *actual(bool is_pageable)
{
    return is_pageable ? pageable : penstock_buffer_data(pinned);
}

static void on_done(const penstock_result *result, void *user)
{
    struct job *job = user;
    job->status = result->status;
    job->was_ready = true;
    for (int slot = 0; slot < RANGES; slot++) {
        bool is_pageable = job->pageable_slots >> slot & 1;
        const unsigned *words = actual(is_pageable) + job->starts[slot];
        for (size_t i = 0; result->status == 0 && i < job->counts[slot]; i++)
            job->was_ready &= words[i] == (expected[is_pageable][job->starts[slot] + i] =
                                               result_of(job, slot, i));
        /* A failed batch's output in a buffer has no promised contents. */
        if (result->status != 0 && slot == Y && !is_pageable)
            memcpy(expected[0] + job->starts[slot], words, job->counts[slot] * sizeof *words);
    }
    rig.ended++;
}

static void plan(penstock_pipeline_options options)
{
    const penstock_slot slots[] = {
        {"a", PENSTOCK_SLOT_INOUT},
        {"b", PENSTOCK_SLOT_INOUT, PENSTOCK_SLOT_ANY_SIZE | PENSTOCK_SLOT_OPTIONAL},
        {"x", PENSTOCK_SLOT_INPUT},
        {"y", PENSTOCK_SLOT_OUTPUT},
        {"n", PENSTOCK_SLOT_COUNT},
        {"nb", PENSTOCK_SLOT_SCALAR},
        {"hangs", PENSTOCK_SLOT_SCALAR},
        {"strays", PENSTOCK_SLOT_SCALAR}};
    options.slots = slots;
    options.slot_count = LENGTH(slots);
    assert_ok(rig_plan(&rig, options));
    unsigned words[3] = {0};
    penstock_binding none = penstock_bind_nothing();
    penstock_binding zero = penstock_bind_int(0);
    penstock_batch batch = {.items = 1,
                            BINDINGS(penstock_bind_memory(&words[0], 4), none,
                                     penstock_bind_memory(&words[1], 4),
                                     penstock_bind_memory(&words[2], 4), none, zero, zero, zero)};
    REPEAT_UNTIL(forms_runs(&rig), assert_ok(rig_run(&rig, batch)));
}

static void open_rig(penstock_options options, penstock_pipeline_options pipeline)
{
    reset_gate();
    options.pool_bytes = 64 * MIB;
    rig_open(&rig, for_runs(options), source);
    plan(pipeline);
    pinned = rig_buffer(&rig, NULL, WORDS * sizeof(unsigned));
    pageable = malloc(WORDS * sizeof(unsigned));
    for (int i = 0; i < 2; i++)
        expected[i] = malloc(WORDS * sizeof(unsigned));
}

static void close_rig(void)
{
    rig_close(&rig);
    free(pageable);
    free(expected[0]);
    free(expected[1]);
}

static penstock_binding bind_slot(const struct job *job, int slot)
{
    uint64_t size = job->counts[slot] * sizeof(unsigned);
    if (size == 0)
        return penstock_bind_nothing();
    return job->pageable_slots >> slot & 1
               ? penstock_bind_memory(pageable + job->starts[slot], size)
               : penstock_bind_range(pinned, job->starts[slot] * sizeof(unsigned), size);
}

/* The lengths lie between `least` and `most`. Without pageable memory, some batches have no b. */
static void prepare(unsigned pageable_slots, size_t least, size_t most)
{
    for (size_t word = 0; word < WORDS; word++)
        actual(false)[word] = pageable[word] = expected[0][word] = expected[1][word] =
            initial(word);
    size_t next = 0;
    for (size_t i = 0; i < COUNT; i++) {
        struct job *job = &jobs[i];
        *job = (struct job){.pageable_slots = pageable_slots, .status = PENSTOCK_EPENDING};
        size_t items = least + i * 613 % (most - least + 1);
        for (int slot = 0; slot < RANGES; slot++) {
            bool is_left_out = i % 3 == 0 && !(pageable_slots >> B & 1);
            job->counts[slot] = slot != B ? items : is_left_out ? 0 : 1 + items / 2;
            job->starts[slot] = next;
            next += job->counts[slot] + 1;
            job->bindings[slot] = bind_slot(job, slot);
        }
        job->bindings[RANGES + 1] = penstock_bind_uint(job->counts[B]);
        job->bindings[RANGES + 2] = job->bindings[RANGES + 3] = penstock_bind_int(0);
        batches[i] =
            (penstock_batch){PENSTOCK_BATCH_INIT,       .items = items,
                             .on_done = on_done,        .user = job,
                             .bindings = job->bindings, .binding_count = LENGTH(job->bindings)};
    }
    rig.ended = 0;
    rig_allow_runs(&rig);
}

static size_t submit_from(size_t first, int status, const char *words)
{
    size_t accepted = SIZE_MAX;
    int outcome =
        penstock_submit_many(rig.pipeline, batches + first, COUNT - first, ids + first, &accepted);
    if (status != 0)
        assert_refused(outcome, status, words);
    assert_int_equal(outcome, status);
    return first + accepted;
}

static pid_t hold_runs(void)
{
    pid_t worker = rig_hold_worker(&rig);
    submit_from(0, 0, NULL);
    assert_in_range(count_requests(&rig), 1, COUNT / 16);
    return worker;
}

/* Only the ranges of the batches that have succeeded may have changed. */
static void finish(size_t successes)
{
    rig_drain(&rig);
    for (size_t i = 0; i < COUNT; i++) {
        assert_true(jobs[i].status != 0 || jobs[i].was_ready);
        successes -= jobs[i].status == 0;
    }
    assert_int_equal(successes, 0);
    for (int i = 0; i < 2; i++)
        assert_true(memcmp(actual(i), expected[i], WORDS * sizeof(unsigned)) == 0);
    assert_int_equal(rig_runtime_stats(&rig).shadow_used_bytes, 0);
    assert_in_range(rig_runtime_stats(&rig).pool_used_bytes - WORDS * sizeof(unsigned), 0,
                    PENSTOCK_BUFFER_ALIGNMENT - 1);
}

static const unsigned mixes[] = {0, ALL_PAGEABLE, 1 << B | 1 << X, 1 << Y};

TEST(each_range_of_a_run_gets_its_own_result)
{
    open_rig((penstock_options){0}, (penstock_pipeline_options){0});
    const size_t lengths[][2] = {{1, 200}, {64, 64}, {300, MOST_ITEMS}};
    for (size_t i = 0; i < LENGTH(mixes) * LENGTH(lengths); i++) {
        const size_t *span = lengths[i / LENGTH(mixes)];
        prepare(mixes[i % LENGTH(mixes)], span[0], span[1]);
        release_worker(hold_runs());
        finish(COUNT);
    }
    close_rig();
}

TEST(a_violation_and_a_cancel_leave_their_in_outs_as_they_were)
{
    enum { STRAY = 70, CANCELLED = 50 };
    open_rig((penstock_options){0}, (penstock_pipeline_options){.fault_limit = PENSTOCK_OFF});
    for (size_t i = 0; i < LENGTH(mixes); i++) {
        prepare(mixes[i], 1, MOST_ITEMS);
        jobs[STRAY].bindings[RANGES + 3] = penstock_bind_int(3);
        pid_t worker = hold_runs();
        assert_ok(penstock_cancel(rig.runtime, ids[CANCELLED]));
        assert_ok(penstock_cancel(rig.runtime, ids[COUNT - 1]));
        release_worker(worker);
        finish(COUNT - 3);
        assert_int_equal(jobs[STRAY].status, PENSTOCK_EFAULT);
        assert_int_equal(jobs[CANCELLED].status, PENSTOCK_ECANCELED);
    }
    close_rig();
}

TEST(in_outs_change_once_if_their_run_is_replayed)
{
    open_rig((penstock_options){0}, (penstock_pipeline_options){0});
    prepare(1 << B, 1, 500);
    jobs[COUNT - 1].bindings[RANGES + 2] = penstock_bind_int(1);
    pid_t worker = hold_runs();
    release_worker(worker);
    rig_await_claims(&rig);
    rig_hold_worker(&rig);
    assert_refused(penstock_cancel(rig.runtime, ids[COUNT - 1]), PENSTOCK_EBUSY, NULL);
    kill(worker, SIGKILL);
    finish(COUNT - 1);
    assert_int_equal(rig_health(&rig).workers_lost, 1);
    close_rig();
}

TEST(a_long_run_is_not_called_back_until_the_staging_threads_have_copied_it)
{
    open_rig((penstock_options){0}, (penstock_pipeline_options){0});
    prepare(ALL_PAGEABLE, 300, MOST_ITEMS);
    pid_t worker = hold_runs();
    gate = pageable + jobs[0].starts[A];
    release_worker(worker);
    RUN_UNTIL(&rig, at_gate > 0);
    rig_turn(&rig);
    assert_int_equal(rig.ended, 0);
    gate = NULL;
    finish(COUNT);
    close_rig();
}

TEST(a_long_run_is_copied_although_no_thread_can_start)
{
    open_rig((penstock_options){0}, (penstock_pipeline_options){0});
    threads_allowed = 0;
    prepare(ALL_PAGEABLE, 300, MOST_ITEMS);
    release_worker(hold_runs());
    finish(COUNT);
    assert_int_equal(chunks, 0);
    close_rig();
}

/* Submits a batch whose in-out has `size` bytes. The caller frees the result after its callback. */
static char *submit_large(penstock_pipeline *pipeline, size_t size)
{
    char *memory = calloc(3, size);
    penstock_binding none = penstock_bind_nothing();
    penstock_binding zero = penstock_bind_int(0);
    assert_ok(penstock_submit(
        pipeline,
        &(penstock_batch){
            PENSTOCK_BATCH_INIT, .items = size / sizeof(unsigned), .on_done = expect_success,
            BINDINGS(penstock_bind_memory(memory, size), none,
                     penstock_bind_memory(memory + size, size),
                     penstock_bind_memory(memory + 2 * size, size), none, zero, zero, zero)},
        NULL));
    return memory;
}

TEST(a_large_batch_starts_the_staging_threads_although_its_record_has_served_a_run)
{
    open_rig((penstock_options){0}, (penstock_pipeline_options){0});
    prepare(0, 1, 1);
    release_worker(hold_runs());
    finish(COUNT);
    int allowed_before = threads_allowed;
    char *large = submit_large(rig.pipeline, MIB);
    assert_true(threads_allowed < allowed_before);
    finish(COUNT);
    free(large);
    close_rig();
}

/* An open run has more shadow than it needs, which must not cost another pipeline its turn. */
TEST(runs_leave_all_the_shadows_that_they_do_not_need)
{
    open_rig((penstock_options){.shadow_bytes = MIB}, (penstock_pipeline_options){0});
    penstock_pipeline *other = rig.pipeline;
    plan((penstock_pipeline_options){0});
    prepare(0, 1, 1);
    pid_t worker = rig_hold_worker(&rig);
    assert_ok(penstock_submit(rig.pipeline, &batches[0], NULL));
    assert_int_equal(open_run_length(&rig), 1);
    char *large = submit_large(other, MIB - PENSTOCK_BUFFER_ALIGNMENT);
    submit_from(1, PENSTOCK_EAGAIN, "shadow");
    release_worker(worker);
    finish(1);
    free(large);
    close_rig();
}

/* Each batch opens a run, since it has a deadline if the one before it in its pipeline had none. */
TEST(short_runs_of_several_pipelines_do_not_scatter_over_the_shadows)
{
    open_rig((penstock_options){.shadow_bytes = 4 * MIB}, (penstock_pipeline_options){0});
    penstock_pipeline *other = rig.pipeline;
    plan((penstock_pipeline_options){0});
    prepare(0, 200, 200);
    pid_t worker = rig_hold_worker(&rig);
    for (size_t i = 0; i < COUNT; i++) {
        batches[i].deadline_ms = i / 2 % 2 * 1000000;
        assert_ok(penstock_submit(i % 2 ? other : rig.pipeline, &batches[i], NULL));
    }
    assert_int_equal(open_run_length(&rig), 1);
    char *large = submit_large(other, 3 * MIB);
    release_worker(worker);
    finish(COUNT);
    free(large);
    close_rig();
}

TEST(a_refusal_within_a_staged_set_accepts_only_the_batches_before_it)
{
    enum { LIMIT = 40, OVERLAPPING = 10, INVALID = 20 };
    open_rig((penstock_options){0}, (penstock_pipeline_options){.queue_limit = LIMIT});
    prepare(ALL_PAGEABLE, 300, 600);
    pid_t worker = rig_hold_worker(&rig);
    jobs[OVERLAPPING].bindings[X].value.memory = pageable + jobs[0].starts[Y];
    jobs[INVALID].bindings[A] = penstock_bind_nothing();
    assert_int_equal(submit_from(0, PENSTOCK_EINVAL, "of an open batch"), OVERLAPPING);
    assert_int_equal(submit_from(OVERLAPPING + 1, PENSTOCK_EINVAL, "needs a buffer"), INVALID);
    assert_int_equal(submit_from(INVALID + 1, PENSTOCK_EAGAIN, "limit"), LIMIT + 2);
    release_worker(worker);
    finish(LIMIT);
    close_rig();
}

TEST(the_rest_of_a_staged_set_is_submitted_singly_if_no_run_can_open)
{
    enum { FITTING = 12, ITEMS = 512, BYTES = ITEMS * sizeof(unsigned) };
    enum { SHADOW_OF_A_BATCH = BYTES + BYTES / 2 + PENSTOCK_BUFFER_ALIGNMENT };
    open_rig((penstock_options){.shadow_bytes = FITTING * SHADOW_OF_A_BATCH},
             (penstock_pipeline_options){0});
    prepare(ALL_PAGEABLE, ITEMS, ITEMS);
    pid_t worker = rig_hold_worker(&rig);
    assert_int_equal(submit_from(0, PENSTOCK_EAGAIN, "shadow"), FITTING);
    release_worker(worker);
    finish(FITTING);
    close_rig();
}

static void check_entries(const penstock_result *result, const penstock_entry *const *entries,
                          size_t count, void *longest)
{
    *(size_t *)longest = count > *(size_t *)longest ? count : *(size_t *)longest;
    for (size_t i = 0; i < count; i++) {
        const struct job *job = entries[i]->user;
        const unsigned *a = entries[i]->data[A];
        assert_int_equal(result->status, job->status);
        for (size_t item = 0; item < job->counts[A]; item++)
            assert_int_equal(a[item], job->status == 0 ? result_of(job, A, item)
                                                       : initial(job->starts[A] + item));
        rig.ended++;
    }
}

TEST(the_in_outs_of_a_queue_form_runs)
{
    enum { STRAY = 90 };
    size_t longest = 0;
    open_rig((penstock_options){0}, (penstock_pipeline_options){0});
    assert_ok(penstock_queue_create(
        rig.pipeline,
        &(penstock_queue_options){PENSTOCK_QUEUE_INIT, .user = &longest, .on_done = check_entries},
        &rig.queue));
    prepare(0, 1, MOST_ITEMS);
    pid_t worker = rig_hold_worker(&rig);
    for (struct job *job = jobs; job < jobs + COUNT; job++) {
        uint64_t size = job->counts[A] * sizeof(unsigned);
        penstock_entry *entry;
        assert_ok(penstock_queue_reserve(rig.queue, job->counts[A],
                                         (uint64_t[RANGES + 4]){size, 0, size, size}, &entry));
        memcpy(entry->data[A], pageable + job->starts[A], size);
        memcpy(entry->data[X], pageable + job->starts[X], size);
        job->status = job == &jobs[STRAY] ? PENSTOCK_EFAULT : 0;
        penstock_binding none = penstock_bind_nothing();
        assert_ok(penstock_queue_submit(
            rig.queue, &(penstock_batch){PENSTOCK_BATCH_INIT, .items = job->counts[A], .user = job,
                                         BINDINGS(none, none, none, none, none,
                                                  penstock_bind_int(0), penstock_bind_int(0),
                                                  penstock_bind_int(job->status != 0))}));
    }
    release_worker(worker);
    assert_ok(penstock_queue_close(rig.queue, NULL, NULL));
    rig.queue = NULL;
    assert_int_equal(rig.ended, COUNT);
    assert_true(longest >= COUNT / 4);
    close_rig();
}
