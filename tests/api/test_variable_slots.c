/* Tests slots that name a __constant__ or __device__ variable. */
#include "client/pipeline/pipeline.h"
#include "support/answers.h"

#include <signal.h>
#include <string.h>

enum { JOBS = 64, TAPS = 4, OVERRUN = 1000 };

static const char source[] =
    "__constant__ float gain;\n"
    "static __constant__ int offset = 7;\n"
    "namespace dsp { __constant__ short taps[4]; __device__ int level = 1; }\n"
    "namespace io { static __device__ int level = 2; }\n"
    "__device__ int total = 100, seen[4], *pointer = &total;\n"
    "__constant__ const int fixed[2] = {1, 2};\n"
    "#define KERNEL(name, ...) __global__ void name(int *y, int x) { __VA_ARGS__; }\n"
    "KERNEL(scale, *y = x * gain + offset)\n"
    "KERNEL(shift, *y = x + offset)\n"
    "KERNEL(tap, *y = dsp::taps[x])\n"
    "KERNEL(levels, *y = 10 * dsp::level + io::level + fixed[x])\n"
    "KERNEL(add, total += x; y[x == 1000] = total)\n"
    "KERNEL(peek, *y = total + x)\n"
    "KERNEL(count, *y = ++seen[x])\n"
    "KERNEL(count_and_add, *y = ++seen[x]; total++)\n"
    "KERNEL(follow, *y = *pointer)\n";

static struct rig rig;

static struct job {
    penstock_buffer *buffer;
    int status;
    int answer;
    uint32_t group_size;
} jobs[JOBS];

/* The second argument is the slot's kind, and any others are more fields. */
#define VARIABLE(text, ...)                                                                        \
    ((penstock_slot){.name = (text), .variable = (text), .kind = PENSTOCK_SLOT_##__VA_ARGS__})
#define DATA(array) .data = (array), .data_size = sizeof(array)

static const penstock_slot no_slot;
static const penstock_shape one_thread = {{1}, {1}};

/* Every test has the same program, so the disk cache saves all compiles but one. */
static void open_rig(void)
{
    rig_open(&rig, (penstock_options){.worker_path = TEST_WORKER_PATH}, NULL);
    assert_ok(BUILD(&rig, .source = source, .flags = PENSTOCK_COMPILE_COALESCE));
}

/* The delay lets batches form a group although their cost is not known yet. */
static int plan_with(const char *kernel, uint32_t flags, penstock_slot first, penstock_slot second)
{
    penstock_slot slots[] = {
        {"y", PENSTOCK_SLOT_OUTPUT}, {"x", PENSTOCK_SLOT_SCALAR}, first, second};
    return rig_plan(
        &rig, (penstock_pipeline_options){.slots = slots,
                                          .slot_count = 2 + (size_t) !!first.name + !!second.name,
                                          LAUNCHES({rig.program, kernel, .shape = &one_thread}),
                                          .flags = flags,
                                          .group_delay_us = 1});
}

static penstock_pipeline *plan(const char *kernel, penstock_slot slot)
{
    assert_ok(plan_with(kernel, 0, slot, no_slot));
    return rig.pipeline;
}

static void on_done(const penstock_result *result, void *user)
{
    struct job *job = user;
    job->status = result->status;
    job->group_size = result->group_size;
    memcpy(&job->answer, penstock_buffer_data(job->buffer), sizeof job->answer);
    penstock_buffer_release(job->buffer);
}

static int submit_with(struct job *job, penstock_pipeline *pipeline, int x, penstock_binding value)
{
    *job = (struct job){rig_buffer(&rig, NULL, sizeof(int)), .status = PENSTOCK_EPENDING};
    penstock_binding bindings[] = {penstock_bind_buffer(job->buffer), penstock_bind_int(x), value};
    penstock_batch batch = {
        PENSTOCK_BATCH_INIT,  .items = 1,
        .bindings = bindings, .binding_count = 2 + (size_t)(value.kind != PENSTOCK_BIND_NOTHING),
        .on_done = on_done,   .user = job};
    return penstock_submit(pipeline, &batch, NULL);
}

static void submit(struct job *job, penstock_pipeline *pipeline, int x)
{
    assert_ok(submit_with(job, pipeline, x, penstock_bind_nothing()));
}

static void assert_job(size_t index, int answer)
{
    if (jobs[index].status != 0 || jobs[index].answer != answer)
        fail_msg("batch %zu gave %d with %s, and not %d", index, jobs[index].answer,
                 penstock_status_name(jobs[index].status), answer);
}

static void assert_gives(penstock_pipeline *pipeline, int x, penstock_binding value, int answer)
{
    assert_ok(submit_with(jobs, pipeline, x, value));
    rig_drain(&rig);
    assert_job(0, answer);
}

#define NOTHING penstock_bind_nothing()

TEST(a_kernel_lists_the_variables_that_a_slot_can_name)
{
    open_rig();
    const penstock_kernel *kernel;
    assert_ok(penstock_program_find(rig.program, "tap", &kernel));
    assert_int_equal(kernel->global_count, 1);
    assert_string_equal(kernel->globals[0]->name, "dsp::taps");
    assert_string_equal(kernel->globals[0]->elements->spelling, "short*");
    assert_int_equal(kernel->globals[0]->size, TAPS * sizeof(short));
    assert_int_equal(kernel->globals[0]->flags, PENSTOCK_GLOBAL_UNFILLED);
    assert_ok(penstock_program_find(rig.program, "follow", &kernel));
    assert_int_equal(kernel->global_count, 1);
    assert_string_equal(kernel->globals[0]->name, "total");
    assert_int_equal(kernel->globals[0]->flags, PENSTOCK_GLOBAL_WRITTEN);
    assert_contains(penstock_program_log(rig.program),
                    "kernel.cu:1: note: nothing fills the variable gain, so a slot has to");
    rig_close(&rig);
}

TEST(each_pipeline_has_its_own_value_and_the_others_keep_the_initialiser)
{
    open_rig();
    static const int values[][1] = {{20}, {300}};
    const int offsets[] = {20, 300, 7, 4000, 20};
    penstock_pipeline *pipelines[] = {plan("shift", VARIABLE("offset", CONSTANT, DATA(values[0]))),
                                      plan("shift", VARIABLE("offset", CONSTANT, DATA(values[1]))),
                                      plan("shift", no_slot),
                                      plan("shift", VARIABLE("offset", SCALAR)), NULL};
    assert_ok(plan_with("shift", PENSTOCK_PIPELINE_CHECKED,
                        VARIABLE("offset", CONSTANT, DATA(values[0])), no_slot));
    pipelines[4] = rig.pipeline;
    for (int is_queued = 0; is_queued < 2; is_queued++) {
        for (int i = 0; i < JOBS; i++) {
            assert_ok(submit_with(&jobs[i], pipelines[i % 5], i,
                                  i % 5 == 3 ? penstock_bind_int(offsets[3]) : NOTHING));
            if (!is_queued)
                rig_drain(&rig);
        }
        rig_drain(&rig);
        for (int i = 0; i < JOBS; i++)
            assert_job((size_t)i, i + offsets[i % 5]);
    }
    rig_close(&rig);
}

TEST(a_rewrite_takes_effect_in_order_with_the_batches_even_on_a_new_worker)
{
    open_rig();
    short taps[TAPS] = {1, 2, 3, 4};
    penstock_pipeline *pipeline = plan("tap", VARIABLE("taps", CONSTANT, DATA(taps)));
    pid_t worker = rig_hold_worker(&rig);
    for (int i = 0; i < JOBS; i++) {
        taps[2] = (short)(i / 8);
        if (i % 8 == 0)
            assert_ok(penstock_pipeline_rewrite(pipeline, "taps", taps, sizeof taps));
        submit(&jobs[i], pipeline, 2);
    }
    kill(worker, SIGKILL);
    rig_drain(&rig);
    for (int i = 0; i < JOBS; i++)
        assert_job((size_t)i, i / 8);
    assert_refused(penstock_pipeline_rewrite(pipeline, "taps", taps, 2), PENSTOCK_EINVAL,
                   "the variable dsp::taps, slot \"taps\": it has 8 bytes, but the slot has 2");
    rig_close(&rig);
}

TEST(a_short_constant_is_followed_by_zeros_and_not_by_the_value_before_it)
{
    open_rig();
    static const short taps[TAPS] = {1, 2, 3, 4};
    penstock_pipeline *pipeline =
        plan("tap", VARIABLE("taps", CONSTANT, DATA(taps), .flags = PENSTOCK_SLOT_ANY_SIZE));
    assert_gives(pipeline, 3, NOTHING, 4);
    assert_ok(penstock_pipeline_rewrite(pipeline, "taps", taps + 2, 2 * sizeof *taps));
    assert_gives(pipeline, 1, NOTHING, 4);
    assert_gives(pipeline, 3, NOTHING, 0);
    rig_close(&rig);
}

TEST(batches_share_a_launch_while_their_values_are_the_same)
{
    open_rig();
    penstock_pipeline *pipeline = plan("scale", VARIABLE("gain", SCALAR));
    pid_t worker = rig_hold_worker(&rig);
    for (int i = 0; i < JOBS; i++)
        assert_ok(submit_with(&jobs[i], pipeline, 2 * i, penstock_bind_float((i >> 4) + 0.5)));
    release_worker(worker);
    rig_drain(&rig);
    for (int i = 0; i < JOBS; i++) {
        assert_job((size_t)i, 2 * i * (i >> 4) + i + 7);
        assert_int_equal(jobs[i].group_size, 16);
    }
    assert_gives(pipeline, 5, penstock_bind_int(3), 22);
    assert_refused(submit_with(jobs, pipeline, 5, NOTHING), PENSTOCK_EINVAL,
                   "the variable gain, slot \"gain\": a scalar needs a value");

    static const short taps[TAPS] = {5, 6, 7, 8};
    assert_gives(plan("tap", VARIABLE("taps", SCALAR)), 3, penstock_bind_bytes(taps, sizeof taps),
                 8);
    assert_gives(plan("shift", VARIABLE("offset", COUNT, .per_item = 30)), 2, NOTHING, 32);
    rig_close(&rig);
}

TEST(a_value_that_kernels_overwrite_is_given_to_each_batch_anew)
{
    open_rig();
    static const int start[TAPS] = {0, 10};
    penstock_pipeline *pipelines[] = {plan("count", VARIABLE("seen", CONSTANT, DATA(start))), NULL};
    assert_ok(plan_with("count_and_add", 0, VARIABLE("seen", CONSTANT, DATA(start)),
                        VARIABLE("total", STATE)));
    pipelines[1] = rig.pipeline;
    pid_t worker = rig_hold_worker(&rig);
    for (int i = 0; i < 8; i++)
        submit(&jobs[i], pipelines[i / 4], 1);
    release_worker(worker);
    rig_drain(&rig);
    for (size_t i = 0; i < 8; i++)
        assert_job(i, 11);
    rig_close(&rig);
}

TEST(state_in_a_variable_starts_from_the_initialiser_and_is_its_pipelines_own)
{
    open_rig();
    static const int start[] = {5000};
    penstock_pipeline *shared = plan("add", no_slot);
    penstock_pipeline *own[] = {
        plan("add", VARIABLE("total", STATE)), plan("add", VARIABLE("total", STATE, DATA(start))),
        plan("add", VARIABLE("total", STATE, .flags = PENSTOCK_SLOT_UNCOMMITTED)), NULL};
    assert_ok(plan_with("add", PENSTOCK_PIPELINE_CHECKED, VARIABLE("total", STATE), no_slot));
    own[3] = rig.pipeline;
    for (int round = 1; round <= 3; round++) {
        assert_gives(shared, 1, NOTHING, 100 + round);
        for (int i = 0; i < 4; i++)
            assert_gives(own[i], 10 + i, NOTHING, (i == 1 ? *start : 100) + round * (10 + i));
    }
    assert_gives(plan("peek", no_slot), 0, NOTHING, 103);

    int total = 8;
    penstock_buffer *written = rig_buffer(&rig, &total, sizeof total);
    assert_gives(own[0], 1, penstock_bind_write(written), 9);
    assert_gives(own[0], 1, penstock_bind_read(written), 10);
    assert_int_equal(*(int *)penstock_buffer_data(written), 10);
    rig_close(&rig);
}

TEST(state_in_a_variable_is_grouped_rolled_back_and_outlives_its_worker)
{
    enum { FAILING = 20 };
    give_orders(" ");
    open_rig();
    assert_ok(plan_with("add", PENSTOCK_PIPELINE_SKIP_FAILED, VARIABLE("total", STATE), no_slot));
    int total = 100;
    for (int round = 0; round < 2; round++) {
        pid_t worker = rig_hold_worker(&rig);
        for (int i = 0; i < JOBS; i++)
            submit(&jobs[i], rig.pipeline, round == 1 && i == FAILING ? OVERRUN : 1);
        release_worker(worker);
        rig_drain(&rig);
        for (size_t i = 0; i < JOBS; i++)
            if (round == 1 && i == FAILING)
                assert_int_equal(jobs[i].status, PENSTOCK_EFAULT);
            else
                assert_job(i, ++total);
        assert_true(round == 1 || jobs[2].group_size > 1);
    }
    assert_int_equal(rig_health(&rig).workers_lost, 0);

    rig_replace_worker(&rig, " ");
    assert_gives(rig.pipeline, 1, NOTHING, ++total);
    int committed;
    assert_ok(penstock_pipeline_copy_state(rig.pipeline, "total", &committed, sizeof committed));
    assert_int_equal(committed, total);
    rig_close(&rig);
}

TEST(a_replaced_kernel_finds_the_state_and_the_value_in_its_own_variables)
{
    open_rig();
    penstock_pipeline *adding = plan("add", VARIABLE("total", STATE));
    static const float gain[] = {2};
    penstock_pipeline *scaling = plan("scale", VARIABLE("gain", CONSTANT, DATA(gain)));
    static const short taps[TAPS] = {5};
    penstock_pipeline *tapping = plan("tap", VARIABLE("taps", CONSTANT, DATA(taps)));
    assert_gives(adding, 1, NOTHING, 101);
    assert_ok(BUILD(
        &rig, .source = "__device__ int total; __constant__ float gain, taps[2];\n"
                        "#define KERNEL(name, e) __global__ void name(int *y, int x) { *y = e; }\n"
                        "KERNEL(add, total -= x) KERNEL(scale, x / gain)\n"
                        "KERNEL(tap, taps[x])"));
    assert_ok(penstock_pipeline_replace(adding, 0, rig.program, NULL));
    assert_gives(adding, 11, NOTHING, 90);
    assert_ok(penstock_pipeline_replace(scaling, 0, rig.program, NULL));
    assert_gives(scaling, 8, NOTHING, 4);
    assert_refused(penstock_pipeline_replace(tapping, 0, rig.program, NULL), PENSTOCK_EINVAL,
                   "the kernel that it replaces has other elements there");
    assert_gives(tapping, 0, NOTHING, 5);
    rig_close(&rig);
}

TEST(launches_that_share_a_written_variable_keep_their_order)
{
    open_rig();
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){
                                 SLOTS({"y", PENSTOCK_SLOT_OUTPUT}, {"x", PENSTOCK_SLOT_SCALAR},
                                       {"unused", PENSTOCK_SLOT_SCRATCH}, VARIABLE("total", STATE)),
                                 LAUNCHES({rig.program, "add", ARGS("unused", "x"), &one_thread},
                                          {rig.program, "peek", ARGS("y", "x"), &one_thread}),
                                 .flags = PENSTOCK_PIPELINE_CONCURRENT}));
    assert_int_equal(rig.pipeline->version->plan.launches[1].layout.step, 1);
    assert_gives(rig.pipeline, 3, NOTHING, 106);
    rig_close(&rig);
}

TEST(a_slot_that_does_not_suit_its_variable_is_refused)
{
    static const int one[1];
    static const double wide[2];
    const struct {
        const char *kernel;
        penstock_slot slots[2];
        const char *words;
    } cases[] = {
        {"scale", {{0}}, "kernel.cu:1: nothing fills the variable gain, which scale uses: name it"},
        {"scale", {VARIABLE("gian", SCALAR)}, "a function's own; scale uses "},
        {"levels", {VARIABLE("level", SCALAR)}, "level could be several variables"},
        {"levels", {VARIABLE("fixed", SCALAR)}, "no launch uses a variable fixed"},
        {"follow", {VARIABLE("pointer", SCALAR)}, "no launch uses a variable pointer"},
        {"tap", {VARIABLE("taps", SCALAR), VARIABLE("dsp::taps", SCALAR)}, "names it too"},
        {"tap", {VARIABLE("taps", CONSTANT, DATA(one))}, "make the slot ANY_SIZE"},
        {"tap",
         {VARIABLE("taps", CONSTANT, DATA(wide), .flags = PENSTOCK_SLOT_ANY_SIZE)},
         "it has 8 bytes, but the slot has 16"},
        {"scale",
         {VARIABLE("gain", CONSTANT, DATA(one), .type = PENSTOCK_TYPE_INT)},
         "holds signed integers, but the kernel takes 4-byte floats"},
        {"scale", {VARIABLE("gain", COUNT)}, "a count needs an integer"},
        {"scale", {VARIABLE("gain", INPUT)}, "and not an input"},
        {"shift", {VARIABLE("offset", STATE)}, "no kernel writes it"},
        {"add", {VARIABLE("total", STATE, .data_size = 8)}, "it has 4 bytes, but the slot has 8"},
        {"shift",
         {{"c", PENSTOCK_SLOT_CONSTANT, PENSTOCK_SLOT_ANY_SIZE}},
         "only if it fills a variable"},
    };
    open_rig();
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_refused(plan_with(cases[i].kernel, 0, cases[i].slots[0], cases[i].slots[1]),
                       PENSTOCK_EINVAL, cases[i].words);
    assert_refused(rig_plan(&rig,
                            (penstock_pipeline_options){
                                SLOTS({"x", PENSTOCK_SLOT_SCALAR}, VARIABLE("total", STATE)),
                                LAUNCHES({rig.program, "add", ARGS("total", "x")})}),
                   PENSTOCK_EINVAL, "both a variable and an argument");
    assert_gives(plan("levels", VARIABLE("io::level", SCALAR)), 0, penstock_bind_int(5), 16);
    rig_close(&rig);
}
