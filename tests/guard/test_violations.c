/* Tests that a guarded kernel's violation fails its batch alone, and says what it was. */
#include "jobs.h"

#include <stdlib.h>
#include <string.h>

enum { GROUP = 12 };

static void assert_violation(enum deed deed, long long at, const char *text)
{
    struct job job = {1024, deed, at};
    run_job(&job);
    assert_string_equal(job.message, fault_of(deed, "%s", text));
    assert_job_failed(&job, PENSTOCK_EFAULT, "");
    assert_string_equal(job.kernel, "work");
    assert_int_equal(job.attempts, 1);

    /* The next batch gets the same frame, whose flag and report have to be clear again. */
    job.deed = BEHAVE;
    start_job(&job);
    assert_succeeded(&job);
}

static void assert_each_kind_is_explained(void)
{
    assert_violation(READ_X, 1024,
                     "a read of 4 bytes at offset 4096 of slot \"x\", which has 4096 bytes");
    assert_violation(WRITE_Y, -1,
                     "a write of 4 bytes at offset -4 of slot \"y\", which has 4096 bytes");
    assert_violation(
        ADD_TO_Z, 1030,
        "an atomic operation of 4 bytes at offset 4120 of slot \"z\", which has 4096 bytes");
    assert_violation(READ_TABLE, TABLE_ITEMS,
                     "a read of 4 bytes at offset 64 of slot \"table\", which has 64 bytes");
    assert_violation(WRITE_TABLE, 3,
                     "a write of 4 bytes at offset 12 of slot \"table\", which is a constant: use "
                     "state or scratch");
    assert_violation(
        MISALIGN, 6,
        "a write of 4 bytes at offset 6 of slot \"y\", which is not aligned to 4 bytes");
    assert_violation(TRAP, 0, "a trap");
    assert_violation(FAIL_ASSERTION, 0, "the assertion `deed != FAIL_ASSERTION` failed");
}

TEST(each_kind_is_explained_and_none_counts_as_a_fault)
{
    open_for_jobs((penstock_options){0});
    plan_jobs((penstock_pipeline_options){.fault_limit = 1}, NO_STATE);
    assert_each_kind_is_explained();
    /* These two take the path for large batches. */
    plan_jobs((penstock_pipeline_options){.fault_limit = 1, .group_limit = 1}, NO_STATE);
    assert_each_kind_is_explained();
    plan_jobs((penstock_pipeline_options){.fault_limit = 1, .flags = PENSTOCK_PIPELINE_CHECKED},
              NO_STATE);
    assert_each_kind_is_explained();
    assert_no_worker_was_lost();
    rig_close(&rig);
}

static unsigned draw(unsigned *seed, unsigned bound)
{
    return (unsigned)rand_r(seed) % bound;
}

static void assert_near_miss_failed(struct job *job)
{
    static const char *const accesses[] = {
        [READ_X] = "a read", [WRITE_Y] = "a write", [ADD_TO_Z] = "an atomic operation"};
    assert_job_failed(
        job, PENSTOCK_EFAULT,
        fault_of(job->deed, "%s of 4 bytes at offset %lld of slot \"%c\", which has %u bytes",
                 accesses[job->deed], 4 * job->at, "xyz"[job->deed - READ_X], 4 * job -> items));
}

/* The cpu device names the nearest slot, so the errors stay in their own half of a gap. */
static void run_seeded_errors(unsigned seed, unsigned most_items, bool expects_groups)
{
    struct job jobs[GROUP];
    for (size_t i = 0; i < GROUP; i++) {
        unsigned items = 1 + draw(&seed, most_items);
        /* A slot that fills its alignment has no padding but the gap. */
        items = i % 2 ? items : (items + 63) / 64 * 64;
        long long miss = draw(&seed, 30);
        jobs[i] = (struct job){items, draw(&seed, 2) ? BEHAVE : READ_X + draw(&seed, 3),
                               draw(&seed, 2) ? items + miss : -1 - miss};
    }
    start_together(jobs, GROUP);
    for (struct job *job = jobs; job < jobs + GROUP; job++) {
        if (job->deed == BEHAVE)
            assert_succeeded(job);
        else
            assert_near_miss_failed(job);
        assert_int_equal(job->attempts, 1);
        assert_int_equal(job->group_size, expects_groups ? GROUP : 1);
    }
}

TEST(seeded_index_errors_fail_their_own_batches_in_groups_and_alone)
{
    open_for_jobs((penstock_options){0});
    for (unsigned seed = 1; seed <= 20; seed++) {
        /* A new pipeline has no measured cost that could split its first group. The larger batches
         * use the copy engines. */
        plan_jobs((penstock_pipeline_options){IN_GROUPS}, NO_STATE);
        run_seeded_errors(seed, seed % 5 ? 500 : 20000, true);
        penstock_pipeline_release(rig.pipeline);
    }
    plan_jobs((penstock_pipeline_options){.group_limit = 1}, NO_STATE);
    for (unsigned seed = 21; seed <= 30; seed++)
        run_seeded_errors(seed, 5000, false);
    assert_no_worker_was_lost();
    rig_close(&rig);
}

TEST(a_write_that_would_land_in_a_neighbour_is_not_made)
{
    enum { ITEMS = 64, CULPRIT = 5 };
    open_for_jobs((penstock_options){0});
    /* The steps are shorter than a slot, and cover more than a member on each side. */
    for (long long at = 6 * ITEMS; at < 14 * ITEMS; at += ITEMS / 2) {
        for (int sign = -1; sign <= 1; sign += 2) {
            plan_jobs((penstock_pipeline_options){IN_GROUPS}, NO_STATE);
            struct job jobs[GROUP];
            for (size_t i = 0; i < GROUP; i++)
                jobs[i] = (struct job){ITEMS, i == CULPRIT ? WRITE_Y : BEHAVE, sign * at};
            start_together(jobs, GROUP);
            for (size_t i = 0; i < GROUP; i++)
                if (i != CULPRIT)
                    assert_succeeded(&jobs[i]);
            assert_job_failed(&jobs[CULPRIT], PENSTOCK_EFAULT,
                              fault_of(WRITE_Y, "a write of 4 bytes"));
            assert_int_equal(jobs[CULPRIT].group_size, GROUP);
            penstock_pipeline_release(rig.pipeline);
        }
    }
    assert_no_worker_was_lost();
    rig_close(&rig);
}

TEST(a_wild_read_costs_no_worker_and_stops_the_blocks_that_wait_for_its_thread)
{
    open_for_jobs((penstock_options){0});
    plan_jobs((penstock_pipeline_options){0}, NO_STATE);
    struct job job = {2 * BLOCK_THREADS, STRAND, 1LL << 40};
    start_job(&job);
    assert_job_failed(&job, PENSTOCK_EFAULT, fault_of(STRAND, "a read of 4 bytes at "));
    assert_no_worker_was_lost();
    rig_close(&rig);
}

static void assert_total(unsigned expected)
{
    unsigned total;
    rig_drain(&rig);
    assert_ok(penstock_pipeline_copy_state(rig.pipeline, "total", &total, sizeof total));
    assert_int_equal(total, expected);
}

static const penstock_slot state = {.kind = PENSTOCK_SLOT_STATE};

TEST(state_is_rolled_back_and_its_pipeline_suspended)
{
    open_for_jobs((penstock_options){0});
    plan_jobs((penstock_pipeline_options){0}, state);
    /* The third is on the device beside the second, and would spin for its whole time limit unless
     * the worker stopped it. */
    struct job jobs[] = {{1}, {10, READ_X, 10}, {1000, SPIN}, {100}};
    uint64_t start = milliseconds_now();
    start_together(jobs, LENGTH(jobs));
    assert_succeeded(&jobs[0]);
    assert_near_miss_failed(&jobs[1]);
    assert_string_equal(jobs[1].kernel, "work");
    assert_job_failed(&jobs[2], PENSTOCK_ESUSPENDED, "suspended");
    assert_job_failed(&jobs[3], PENSTOCK_ESUSPENDED, "suspended");
    assert_true(milliseconds_now() - start < 20000);
    assert_total(1);

    assert_ok(penstock_pipeline_resume(rig.pipeline));
    start_job(&jobs[3]);
    assert_succeeded(&jobs[3]);
    assert_total(101);
    assert_no_worker_was_lost();
    rig_close(&rig);
}

TEST(a_stream_that_skips_failures_goes_on_from_the_state_before_them)
{
    open_for_jobs((penstock_options){0});
    plan_jobs((penstock_pipeline_options){.flags = PENSTOCK_PIPELINE_SKIP_FAILED}, state);
    struct job jobs[] = {{1}, {2, WRITE_Y, 2}, {4}, {8, READ_X, 8}, {16, READ_X, -1}, {32}};
    start_together(jobs, LENGTH(jobs));
    for (struct job *job = jobs; job < jobs + LENGTH(jobs); job++)
        if (job->deed == BEHAVE)
            assert_succeeded(job);
        else
            assert_near_miss_failed(job);
    assert_total(1 + 4 + 32);
    assert_no_worker_was_lost();
    rig_close(&rig);
}

TEST(uncommitted_state_is_reported_lost)
{
    open_for_jobs((penstock_options){0});
    plan_jobs((penstock_pipeline_options){.flags = PENSTOCK_PIPELINE_SKIP_FAILED},
              (penstock_slot){.kind = PENSTOCK_SLOT_STATE, .flags = PENSTOCK_SLOT_UNCOMMITTED});
    struct job jobs[] = {{1}, {2, WRITE_Y, 2}, {4}};
    start_together(jobs, LENGTH(jobs));
    assert_succeeded(&jobs[0]);
    assert_near_miss_failed(&jobs[1]);
    assert_job_failed(&jobs[2], PENSTOCK_ESTATELOST, "UNCOMMITTED");
    assert_no_worker_was_lost();
    rig_close(&rig);
}

/* Runs the only kernel of the source, which takes (const int *x, int *y, int at), on 8 items. */
static int run_with(int at)
{
    static const int x[8];
    static int y[8];
    return rig_run(
        &rig, (penstock_batch){.items = LENGTH(x),
                               BINDINGS(penstock_bind_const_memory(x, sizeof x),
                                        penstock_bind_memory(y, sizeof y), penstock_bind_int(at))});
}

#define X_Y_AT                                                                                     \
    {"x", PENSTOCK_SLOT_INPUT}, {"y", PENSTOCK_SLOT_OUTPUT},                                       \
    {                                                                                              \
        "at", PENSTOCK_SLOT_SCALAR                                                                 \
    }

static const penstock_shape one_thread = {.grid = {1}, .block = {1}};

static void open_with(const char *source)
{
    rig_open(&rig, (penstock_options){0}, source);
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){
                                 SLOTS(X_Y_AT), LAUNCHES({rig.program, .shape = &one_thread})}));
}

TEST(of_accesses_that_share_a_check_the_first_bad_one_is_named)
{
    open_with("__global__ void taps(const int *x, int *y, int at) {\n"
              "    int a = x[at];\n"
              "    int b = x[at + 1];\n"
              "    int c = x[at + 4];\n"
              "    *y = a + b + c;\n"
              "}\n");
    assert_ok(run_with(3));
    assert_refused(run_with(4), PENSTOCK_EFAULT, ":4: a read of 4 bytes at offset 32 of slot");
    assert_refused(run_with(-1), PENSTOCK_EFAULT, ":2: a read of 4 bytes at offset -4 of slot");
    rig_close(&rig);
}

TEST(a_read_past_a_variable_names_it)
{
    open_with("__device__ const int primes[4] = {2, 3, 5, 7};\n"
              "__global__ void look_up(const int *x, int *y, int at) { *y = primes[at]; }\n");
    assert_ok(run_with(3));
    assert_refused(run_with(4), PENSTOCK_EFAULT,
                   ":2: a read of 4 bytes at offset 16 of the variable primes, which has 16 bytes");
    assert_no_worker_was_lost();
    rig_close(&rig);
}

TEST(an_address_that_cannot_be_traced_is_counted_from_the_nearest_slot)
{
    open_with("__global__ void lose_track(const int *x, int *y, int at) {\n"
              "    __shared__ const int *volatile kept[2];\n"
              "    kept[0] = x, kept[1] = y;\n"
              "    *y = kept[at & 1][at / 2];\n"
              "}\n");
    assert_ok(run_with(15));
    assert_refused(run_with(16), PENSTOCK_EFAULT,
                   ":4: a read of 4 bytes at offset 32 of slot \"x\", which has 32 bytes");
    assert_refused(run_with(19), PENSTOCK_EFAULT, "at offset 36 of slot \"y\"");
    assert_refused(run_with(-(1 << 30)), PENSTOCK_EFAULT, ", which is outside the batch's memory");
    assert_no_worker_was_lost();
    rig_close(&rig);
}

static void assert_traps(const char *kernel)
{
    assert_ok(run_with(7));
    assert_refused(run_with(8), PENSTOCK_EFAULT,
                   ":2: a read of 4 bytes at offset 32 of slot \"x\", which has 32 bytes");
    RUN_UNTIL(&rig, rig_event(&rig, PENSTOCK_EVENT_FAULT));
    const struct seen_event *fault = rig_event(&rig, PENSTOCK_EVENT_FAULT);
    assert_string_equal(fault->kernel, kernel);
    assert_contains(fault->message, " faulted at ");
    assert_null(strstr(fault->message, "faulted: "));
    assert_int_equal(rig_health(&rig).workers_lost, 1);
}

TEST(a_kernel_that_keeps_variables_costs_a_worker_and_is_still_explained)
{
    open_with("__device__ int runs;\n"
              "__global__ void count(const int *x, int *y, int at) { *y = ++runs + x[at]; }\n");
    assert_traps("count");
    assert_refused(run_with(0), PENSTOCK_ESTATELOST, "variables");
    rig_close(&rig);
}

TEST(so_does_a_kernel_that_uses_the_heap)
{
    open_with("__global__ void borrow(const int *x, int *y, int at) {\n"
              "    volatile int *own = (int *)malloc(4); *own = x[at];\n"
              "    *y = *own;\n"
              "    free((int *)own);\n"
              "}\n");
    assert_traps("borrow");
    assert_ok(run_with(0));
    rig_close(&rig);
}

TEST(so_does_a_kernel_whose_results_an_unguarded_one_would_use)
{
    rig_open(&rig, (penstock_options){0},
             "\n__global__ void pick(const int *x, int *y, int at) { *y = x[at]; }\n");
    penstock_program *guarded = rig.program;
    rig.compile_flags = PENSTOCK_COMPILE_UNGUARDED;
    rig_compile(&rig, "__global__ void follow(int *y) { y[*y] = 0; }\n");
    assert_ok(rig_plan(
        &rig, (penstock_pipeline_options){
                  SLOTS(X_Y_AT), LAUNCHES({guarded, .shape = &one_thread},
                                          {rig.program, ARGS("y"), .shape = &one_thread})}));
    assert_traps("pick");
    rig_close(&rig);
}

static void keep_result(const penstock_result *result, void *kept)
{
    *(penstock_result *)kept = *result;
}

TEST(a_member_that_traps_is_blamed_without_a_second_loss)
{
    enum { CULPRIT = 7 };
    rig_open(&rig, (penstock_options){0}, NULL);
    rig.compile_flags = PENSTOCK_COMPILE_COALESCE;
    rig_compile(&rig, "__global__ void poke(int *t, int at) { t[at] = 1; }\n");
    penstock_program *guarded = rig.program;
    rig.compile_flags |= PENSTOCK_COMPILE_UNGUARDED;
    rig_compile(&rig, "__global__ void follow(int *t) { *t = 2; }\n");
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){
                                 SLOTS({"t", PENSTOCK_SLOT_SCRATCH}, {"at", PENSTOCK_SLOT_SCALAR}),
                                 LAUNCHES({guarded}, {rig.program, ARGS("t")}), IN_GROUPS}));
    penstock_result results[GROUP];
    pid_t worker = rig_hold_worker(&rig);
    for (size_t i = 0; i < GROUP; i++) {
        penstock_batch batch = {PENSTOCK_BATCH_INIT, .items = 1,
                                BINDINGS(penstock_bind_nothing(), penstock_bind_int(i == CULPRIT)),
                                .on_done = keep_result, .user = &results[i]};
        assert_ok(penstock_submit(rig.pipeline, &batch, NULL));
    }
    release_worker(worker);
    rig_drain(&rig);
    for (size_t i = 0; i < GROUP; i++) {
        assert_int_equal(results[i].status, i == CULPRIT ? PENSTOCK_EFAULT : 0);
        assert_int_equal(results[i].attempts, i == CULPRIT ? 1 : 2);
    }
    assert_int_equal(rig_health(&rig).workers_lost, 1);
    rig_close(&rig);
}

TEST(an_operation_that_stops_half_way_returns_nothing_of_an_earlier_batch)
{
    enum { ITEMS = 4096, SECRET = 0x5E };
    static unsigned char x[ITEMS];
    static const penstock_variable variables[] = {{"x", PENSTOCK_VARIABLE_INPUT, PENSTOCK_U8},
                                                  {"y", PENSTOCK_VARIABLE_OUTPUT, PENSTOCK_U8}};
    /* With one arena, the second batch gets the memory of the first. */
    rig_open(&rig, (penstock_options){.depth = 1}, NULL);
    penstock_map map = {PENSTOCK_MAP_INIT, .expression = "assert(x != 0); y = x",
                        .variables = variables, .variable_count = LENGTH(variables)};
    assert_ok(penstock_compile_map(rig.runtime, &map, NULL, &rig.program));
    rig_await_program(&rig);
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){
                                 SLOTS({"x", PENSTOCK_SLOT_INPUT}, {"y", PENSTOCK_SLOT_OUTPUT})}));
    /* Only the first of these ranges can be zero-copy. */
    penstock_buffer *out = rig_buffer(&rig, NULL, 16 + ITEMS);
    for (size_t offset = 0; offset <= 16; offset += 16) {
        penstock_batch batch = {.items = ITEMS,
                                BINDINGS(penstock_bind_const_memory(x, sizeof x),
                                         penstock_bind_range(out, offset, ITEMS))};
        char *result = (char *)penstock_buffer_data(out) + offset;
        memset(x, SECRET, sizeof x);
        assert_ok(rig_run(&rig, batch));
        assert_true(is_filled(result, ITEMS, SECRET));
        memset(x, 0, sizeof x);
        assert_refused(rig_run(&rig, batch), PENSTOCK_EFAULT, "the assertion `x != 0` failed");
        assert_true(is_filled(result, ITEMS, 0));
    }
    assert_no_worker_was_lost();
    rig_close(&rig);
}

TEST(a_stray_read_finds_no_earlier_batch_in_the_output_of_a_later_operation)
{
    enum { ITEMS = 64, SECRET = 0x5E };
    static const char source[] =
        "__global__ void peek(const int *x, int *seen, int *y_of_scan) {\n"
        "    __shared__ const int *volatile untraced;\n"
        "    untraced = x + x[0];\n"
        "    seen[threadIdx.x] = untraced[threadIdx.x], y_of_scan[threadIdx.x] = x[1]; }\n";
    rig_open(&rig, (penstock_options){.depth = 1}, source);
    penstock_program *scan;
    assert_ok(penstock_compile_scan(
        rig.runtime, &(penstock_scan){PENSTOCK_SCAN_INIT, PENSTOCK_I32, .combine = PENSTOCK_MAX},
        NULL, &scan));
    assert_ok(penstock_program_wait(scan, -1));
    penstock_launch launches[] = {{rig.program, NULL, (const char *[]){"x", "seen", "middle"}, 3},
                                  {scan, NULL, (const char *[]){"middle", "y"}, 2}};
    penstock_pipeline_options plan = {SLOTS({"x", PENSTOCK_SLOT_INPUT}, {"y", PENSTOCK_SLOT_OUTPUT},
                                            {"seen", PENSTOCK_SLOT_OUTPUT},
                                            {"middle", PENSTOCK_SLOT_SCRATCH}),
                                      .launches = launches, .launch_count = LENGTH(launches)};
    launches[0].shape = &(penstock_shape){.grid = {1}, .block = {ITEMS}};
    assert_ok(rig_plan(&rig, plan));
    penstock_program_release(scan);
    int x[ITEMS] = {0};
    int y[ITEMS];
    int seen[ITEMS];
    penstock_batch batch = {.items = ITEMS,
                            BINDINGS(penstock_bind_const_memory(x, sizeof x),
                                     penstock_bind_memory(y, sizeof y),
                                     penstock_bind_memory(seen, sizeof seen))};
    size_t landings = 0;
    for (int distance = -8 * ITEMS; distance <= 8 * ITEMS; distance += ITEMS) {
        x[0] = 0;
        x[1] = SECRET;
        assert_ok(rig_run(&rig, batch));
        assert_int_equal(y[ITEMS - 1], SECRET);
        x[0] = distance;
        x[1] = 0;
        if (distance == 0 || rig_run(&rig, batch) != 0)
            continue;
        landings++;
        assert_int_not_equal(seen[ITEMS - 1], SECRET);
    }
    assert_true(landings > 0);
    rig_close(&rig);
}

TEST(a_violation_comes_before_the_overflow_that_it_caused)
{
    rig_open(&rig, (penstock_options){0},
             "__global__ void keep(const int *x, int *y, int at, unsigned *kept) {\n"
             "    *(volatile unsigned *)kept = at + 1;\n"
             "    ((volatile int *)y)[at] = 1;\n"
             "}\n");
    for (uint32_t limit = 1; limit <= 2; limit++) {
        assert_ok(rig_plan(
            &rig,
            (penstock_pipeline_options){
                SLOTS({"x", PENSTOCK_SLOT_INPUT}, {"y", PENSTOCK_SLOT_OUTPUT, .length = "kept"},
                      {"at", PENSTOCK_SLOT_SCALAR}, {"kept", PENSTOCK_SLOT_LENGTH}),
                LAUNCHES({rig.program, .shape = &one_thread}), .group_limit = limit}));
        assert_ok(run_with(7));
        assert_refused(run_with(8), PENSTOCK_EFAULT, "at offset 32 of slot \"y\", which has 32");
    }
    rig_close(&rig);
}

TEST(of_kernels_that_run_side_by_side_the_report_names_the_right_one)
{
    rig_open(&rig, (penstock_options){0},
             "__global__ void first(const int *x, int *y) { *y = *x; }\n"
             "__global__ void second(const int *x, int *t, int at) { *t = x[at]; }\n");
    assert_ok(rig_plan(
        &rig, (penstock_pipeline_options){
                  SLOTS(X_Y_AT, {"t", PENSTOCK_SLOT_SCRATCH}),
                  LAUNCHES({rig.program, "first", ARGS("x", "y"), .shape = &one_thread},
                           {rig.program, "second", ARGS("x", "t", "at"), .shape = &one_thread}),
                  .flags = PENSTOCK_PIPELINE_CONCURRENT}));
    assert_ok(run_with(7));
    assert_refused(run_with(8), PENSTOCK_EFAULT, "the kernel second faulted at ");
    assert_no_worker_was_lost();
    rig_close(&rig);
}

static void keep_attempts(const penstock_result *result, void *attempts)
{
    assert_ok(result->status);
    *(uint32_t *)attempts = result->attempts;
}

TEST(a_kernel_with_variables_never_runs_behind_a_replaced_one_that_may_still_fail)
{
    rig_open(&rig, (penstock_options){0},
             "__device__ int runs;\n"
             "__global__ void stray(int *state) { state[1] = 1; }\n"
             "__global__ void count(int *state) { *state = ++runs; }\n");
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){
                                 SLOTS({"state", PENSTOCK_SLOT_STATE, .data_size = sizeof(int)}),
                                 LAUNCHES({rig.program, "stray", .shape = &one_thread}),
                                 .flags = PENSTOCK_PIPELINE_SKIP_FAILED}));
    assert_refused(rig_run(&rig, (penstock_batch){.items = 1}), PENSTOCK_EFAULT, "stray");
    uint32_t attempts = 0;
    pid_t worker = rig_hold_worker(&rig);
    penstock_batch batch = {PENSTOCK_BATCH_INIT, .items = 1, .on_done = ignore_result};
    assert_ok(penstock_submit(rig.pipeline, &batch, NULL));
    assert_ok(penstock_pipeline_replace(rig.pipeline, 0, rig.program, "count"));
    batch.on_done = keep_attempts;
    batch.user = &attempts;
    assert_ok(penstock_submit(rig.pipeline, &batch, NULL));
    release_worker(worker);
    rig_drain(&rig);
    int runs;
    assert_ok(penstock_pipeline_copy_state(rig.pipeline, "state", &runs, sizeof runs));
    assert_int_equal(runs, 1);
    assert_int_equal(attempts, 1);
    rig_close(&rig);
}
