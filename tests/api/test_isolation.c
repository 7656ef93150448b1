/* Tests that no batch sees or returns bytes that another has left on the device. */
#include "client/pipeline/pipeline.h"
#include "support/rig.h"

#include <stdio.h>
#include <string.h>

enum { SECRET = 0x5E, GROUP = 6 };

static struct rig rig;

static const char source[] =
    "#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)\n"
    "typedef unsigned char byte;\n"
    "__global__ void soil(uint4 *y, unsigned n) {\n"
    "    for (unsigned i = INDEX; i < n; i += gridDim.x * blockDim.x)\n"
    "        y[i].x = y[i].y = y[i].z = y[i].w = 0x5E5E5E5E;\n"
    "}\n"
    "__global__ void copy(const byte *x, byte *y, unsigned n) {\n"
    "    if (INDEX < n) y[INDEX] = x[INDEX];\n"
    "}\n"
    "__global__ void peek(const byte *x, byte *y, byte *t, unsigned *seen, unsigned n) {\n"
    "    unsigned i = INDEX, found = t[i] | y[i] | (i < n ? 0 : x[i]);\n"
    "    if (found) atomicOr(seen, found);\n"
    "    if (i < n && i % 2 == 0) y[i] = x[i];\n"
    "}\n"
    "__global__ void lengthen(unsigned long long *kept) { *kept = 8; }\n";

static penstock_program *own;

/* With one arena, every batch gets the memory that soil() has filled. The kernels are
 * unguarded, because some read the padding after their slots. */
static void open_rig(void)
{
    rig_open(&rig,
             (penstock_options){
                 .worker_path = TEST_WORKER_PATH, .depth = 1, .flags = PENSTOCK_NO_STANDBY},
             NULL);
    rig.compile_flags = PENSTOCK_COMPILE_COALESCE | PENSTOCK_COMPILE_UNGUARDED;
    rig_compile(&rig, source);
    own = rig.program;
}

static void soil(void)
{
    penstock_pipeline *tested = rig.pipeline;
    assert_ok(rig_plan(
        &rig,
        (penstock_pipeline_options){
            SLOTS({"y", PENSTOCK_SLOT_SCRATCH}, {"n", PENSTOCK_SLOT_COUNT}),
            LAUNCHES({own, "soil", .shape = &(penstock_shape){.grid = {16}, .block = {32}}})}));
    assert_ok(rig_run(&rig, (penstock_batch){.items = MIB}));
    penstock_pipeline_release(rig.pipeline);
    rig.pipeline = tested;
}

static penstock_program *ready(int status)
{
    assert_ok(status);
    rig_await_program(&rig);
    return rig.program;
}

static const penstock_variable x_and_y[] = {{"x", PENSTOCK_VARIABLE_INPUT, PENSTOCK_U8},
                                            {"y", PENSTOCK_VARIABLE_OUTPUT, PENSTOCK_U8},
                                            {"u", PENSTOCK_VARIABLE_INPUT, PENSTOCK_U8},
                                            {"v", PENSTOCK_VARIABLE_OUTPUT, PENSTOCK_U8}};

static penstock_program *copying_map(void)
{
    penstock_map map = {PENSTOCK_MAP_INIT, .expression = "y = x", .variables = x_and_y,
                        .variable_count = 2};
    return ready(penstock_compile_map(rig.runtime, &map, NULL, &rig.program));
}

static penstock_program *filter_of_nonzero(size_t variable_count)
{
    penstock_filter filter = {PENSTOCK_FILTER_INIT, .predicate = "x != 0", .variables = x_and_y,
                              .variable_count = variable_count};
    return ready(penstock_compile_filter(rig.runtime, &filter, NULL, &rig.program));
}

static void keep_used(const penstock_result *result, void *used)
{
    *(uint64_t *)used = result->used[1];
}

/* Checks that slot 1 receives `expected` and no other byte, both in pageable memory and in a
 * buffer. */
static void assert_only_comes_back(const char *expected)
{
    size_t size = strlen(expected);
    char pageable[64];
    memset(pageable, POISON, sizeof pageable);
    penstock_buffer *buffer = rig_buffer(&rig, NULL, sizeof pageable);
    for (int round = 0; round < 4; round++) {
        const char *y = round < 2 ? pageable : penstock_buffer_data(buffer);
        uint64_t used = 0;
        soil();
        assert_ok(rig_run(
            &rig, (penstock_batch){
                      .items = 5,
                      .on_done = keep_used,
                      .user = &used,
                      BINDINGS(penstock_bind_const_memory("hello, world", 12),
                               round < 2 ? penstock_bind_memory(pageable, sizeof pageable)
                                         : penstock_bind_range(buffer, 0, sizeof pageable))}));
        assert_int_equal(used, size);
        assert_memory_equal(y, expected, size);
        assert_true(is_filled(y + size, sizeof pageable - size, POISON));
    }
}

static const penstock_slot input = {"x", PENSTOCK_SLOT_INPUT};
static const penstock_slot output = {"y", PENSTOCK_SLOT_OUTPUT};
static const penstock_slot count = {"n", PENSTOCK_SLOT_COUNT};
static const penstock_slot kept = {"kept", PENSTOCK_SLOT_LENGTH};

TEST(the_rest_of_a_long_output_is_left_alone)
{
    open_rig();
    assert_ok(rig_plan(
        &rig, (penstock_pipeline_options){SLOTS(input, output, count), LAUNCHES({own, "copy"})}));
    assert_only_comes_back("hello");
    assert_ok(
        rig_plan(&rig, (penstock_pipeline_options){SLOTS(input, {"y", PENSTOCK_SLOT_INOUT}, count),
                                                   LAUNCHES({own, "copy"})}));
    assert_only_comes_back("hello");
    assert_ok(rig_plan(
        &rig, (penstock_pipeline_options){SLOTS(input, output), LAUNCHES({copying_map()})}));
    assert_only_comes_back("hello");
    penstock_reduce most = {PENSTOCK_REDUCE_INIT, .type = PENSTOCK_U8, .combine = PENSTOCK_MAX};
    assert_ok(rig_plan(
        &rig,
        (penstock_pipeline_options){
            SLOTS(input, output),
            LAUNCHES({ready(penstock_compile_reduce(rig.runtime, &most, NULL, &rig.program))})}));
    assert_only_comes_back("o");
    rig_close(&rig);
}

TEST(a_long_range_is_checked_whole_but_only_what_the_items_need_moves)
{
    open_rig();
    assert_ok(rig_plan(
        &rig, (penstock_pipeline_options){SLOTS(input, output, count), LAUNCHES({own, "copy"})}));
    penstock_buffer *y = rig_buffer(&rig, NULL, 16);
    penstock_binding x =
        penstock_bind_const_memory("hello", MIB * MIB); /* Reading all of this range would crash. */
    penstock_binding rows = penstock_bind_view(y, 0, 3, 4);
    rows.size = 12;
    assert_ok(rig_run(&rig, (penstock_batch){.items = 5, BINDINGS(x, rows)}));
    assert_memory_equal(penstock_buffer_data(y), "hel\xA5lo\xA5\xA5\xA5", 9);
    rows.offset = 6;
    assert_refused(rig_run(&rig, (penstock_batch){.items = 5, BINDINGS(x, rows)}), PENSTOCK_EINVAL,
                   "do not fit");
    rig_close(&rig);
}

struct peek {
    penstock_buffer *y;
    unsigned seen;
    uint32_t group_size;
};

static void keep_group_size(const penstock_result *result, void *peek)
{
    assert_ok(result->status);
    ((struct peek *)peek)->group_size = result->group_size;
}

/* Returns the OR of all that kernels read from unwritten memory, and of all that was downloaded
 * from it. */
static unsigned peek_at_once(uint32_t slot_flags, unsigned items, uint32_t batches)
{
    assert_ok(rig_plan(
        &rig,
        (penstock_pipeline_options){
            SLOTS({"x", PENSTOCK_SLOT_INPUT, slot_flags}, {"y", PENSTOCK_SLOT_OUTPUT, slot_flags},
                  {"t", PENSTOCK_SLOT_SCRATCH, slot_flags},
                  {"seen", PENSTOCK_SLOT_OUTPUT, .per_batch = 1}, count),
            LAUNCHES({own, "peek"}), .group_delay_us = batches > 1 ? 1000 : 0}));
    soil();
    penstock_buffer *x = rig_buffer(&rig, NULL, items);
    struct peek peeks[GROUP];
    pid_t worker = rig_hold_worker(&rig);
    for (struct peek *peek = peeks; peek < peeks + batches; peek++) {
        peek->y = rig_buffer(&rig, NULL, items);
        assert_ok(penstock_submit(
            rig.pipeline,
            &(penstock_batch){PENSTOCK_BATCH_INIT, .items = items, .on_done = keep_group_size,
                              .user = peek,
                              BINDINGS(penstock_bind_buffer(x), penstock_bind_buffer(peek->y),
                                       penstock_bind_nothing(),
                                       penstock_bind_memory(&peek->seen, sizeof peek->seen))},
            NULL));
    }
    release_worker(worker);
    rig_drain(&rig);
    unsigned seen = 0;
    for (const struct peek *peek = peeks; peek < peeks + batches; peek++) {
        const unsigned char *y = penstock_buffer_data(peek->y);
        assert_int_equal(peek->group_size, batches);
        for (unsigned i = 0; i < items; i++)
            seen |= i % 2 ? y[i] : y[i] ^ POISON;
        seen |= peek->seen;
        penstock_buffer_release(peek->y);
    }
    penstock_buffer_release(x);
    return seen;
}

TEST(skipped_bytes_scratch_and_padding_are_zeros_on_every_route_unless_a_slot_opts_out)
{
    static const struct {
        unsigned items;
        uint32_t batches;
    } routes[] = {{5, 1}, {5, GROUP}, {20001, GROUP}, {200003, 1}, {200003, GROUP}, {1000003, 1}};
    open_rig();
    for (size_t i = 0; i < LENGTH(routes); i++) {
        assert_int_equal(peek_at_once(0, routes[i].items, routes[i].batches), 0);
        assert_int_equal(
            peek_at_once(PENSTOCK_SLOT_UNINITIALIZED, routes[i].items, routes[i].batches), SECRET);
    }
    assert_refused(rig_plan(&rig,
                            (penstock_pipeline_options){
                                SLOTS(input,
                                      {"y", PENSTOCK_SLOT_OUTPUT,
                                       PENSTOCK_SLOT_ZEROED | PENSTOCK_SLOT_UNINITIALIZED},
                                      count),
                                LAUNCHES({own, "copy"})}),
                   PENSTOCK_EINVAL, "both ZEROED and UNINITIALIZED");
    rig_close(&rig);
}

TEST(the_output_of_a_launch_that_is_left_out_is_zeros)
{
    static const uint64_t sizes[] = {100, 4 * MIB};
    open_rig();
    assert_ok(rig_plan(
        &rig, (penstock_pipeline_options){SLOTS(input, output, {"n", PENSTOCK_SLOT_SCALAR}),
                                          LAUNCHES({own, "copy", .threads = "n"})}));
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        penstock_buffer *y = rig_buffer(&rig, NULL, sizes[i]);
        soil();
        assert_ok(rig_run(
            &rig, (penstock_batch){.items = sizes[i],
                                   BINDINGS(penstock_bind_buffer(rig_buffer(&rig, NULL, sizes[i])),
                                            penstock_bind_buffer(y), penstock_bind_uint(0))}));
        assert_true(is_filled(penstock_buffer_data(y), sizes[i], 0));
    }

    /* A map would write all of its output, but not in a batch of no items. */
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){
                                 SLOTS({"x", PENSTOCK_SLOT_INPUT, PENSTOCK_SLOT_ANY_SIZE},
                                       {"y", PENSTOCK_SLOT_OUTPUT, PENSTOCK_SLOT_ANY_SIZE}),
                                 LAUNCHES({copying_map()})}));
    char y[8] = "old";
    soil();
    assert_ok(rig_run(&rig, (penstock_batch){BINDINGS(penstock_bind_nothing(),
                                                      penstock_bind_memory(y, sizeof y))}));
    assert_true(is_filled(y, sizeof y, 0));
    rig_close(&rig);
}

TEST(what_lies_past_a_filters_length_is_zeros_where_it_can_be_reached)
{
    const penstock_slot filtered = {"y", PENSTOCK_SLOT_OUTPUT, .length = "kept"};
    open_rig();
    penstock_binding x = penstock_bind_const_memory("\0a\0\0b\0\0c", 8);
    assert_ok(
        rig_plan(&rig, (penstock_pipeline_options){
                           SLOTS(input, filtered, kept),
                           LAUNCHES({filter_of_nonzero(2)}, {own, "lengthen", ARGS("kept")})}));
    char y[8];
    soil();
    assert_ok(rig_run(
        &rig, (penstock_batch){.items = 8, BINDINGS(x, penstock_bind_memory(y, sizeof y))}));
    assert_memory_equal(y, "abc\0\0\0\0\0", 8);

    /* The map obeys a length that is still 0, and that the filter sets afterwards. */
    assert_ok(rig_plan(
        &rig, (penstock_pipeline_options){
                  SLOTS(input, filtered,
                        {"t", PENSTOCK_SLOT_SCRATCH, PENSTOCK_SLOT_ZEROED, .length = "kept"}, kept),
                  LAUNCHES({copying_map(), NULL, ARGS("t", "y")},
                           {filter_of_nonzero(2), NULL, ARGS("x", "t")})}));
    soil();
    assert_ok(rig_run(
        &rig, (penstock_batch){.items = 8, BINDINGS(x, penstock_bind_memory(y, sizeof y))}));
    assert_true(is_filled(y, sizeof y, 0));

    /* An overflow stops the filter at the capacity of its smaller output. */
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){
                                 SLOTS(input, filtered, {"u", PENSTOCK_SLOT_INPUT},
                                       {"v", PENSTOCK_SLOT_OUTPUT, .length = "kept"}, kept),
                                 LAUNCHES({filter_of_nonzero(4)})}));
    penstock_buffer *v = rig_buffer(&rig, NULL, 8);
    soil();
    assert_refused(rig_run(&rig, (penstock_batch){.items = 8,
                                                  BINDINGS(x, penstock_bind_memory(y, 1), x,
                                                           penstock_bind_buffer(v))}),
                   PENSTOCK_EOVERFLOW, NULL);
    assert_null(memchr(penstock_buffer_data(v), SECRET, 8));
    rig_close(&rig);
}

TEST(the_padding_after_a_constant_holds_nothing_of_an_earlier_constant)
{
    unsigned char secret[256];
    memset(secret, SECRET, sizeof secret);
    open_rig();
    for (size_t size = sizeof secret; size > 0; size /= 64) {
        assert_ok(rig_plan(
            &rig, (penstock_pipeline_options){
                      SLOTS({"x", PENSTOCK_SLOT_CONSTANT, .data = secret, .data_size = size},
                            output, count),
                      LAUNCHES({own, "copy"})}));
        unsigned char y[sizeof secret];
        assert_ok(rig_run(&rig, (penstock_batch){.items = sizeof y,
                                                 BINDINGS(penstock_bind_nothing(),
                                                          penstock_bind_memory(y, sizeof y))}));
        assert_true(is_filled(y, size, SECRET) && is_filled(y + size, sizeof y - size, 0));
        penstock_pipeline_release(rig.pipeline);
    }
    rig_close(&rig);
}

TEST(shared_memory_holds_nothing_of_an_earlier_block)
{
    /* Each block reads every kind of shared variable, and then fills it. */
    static const char leaky[] =
        "typedef unsigned char byte;\n"
        "__shared__ double outside[5];\n"
        "extern __shared__ byte dynamic[];\n"
        "__device__ void visit(void *memory, unsigned size, unsigned *seen) {\n"
        "    unsigned rank = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;\n"
        "    for (unsigned i = rank; i < size; i += blockDim.x * blockDim.y * blockDim.z) {\n"
        "        byte *own = (byte *)memory + size - 1 - i;\n"
        "        atomicOr(seen, *own), atomicAdd(seen + 1, 1), *own = 0x5E;\n"
        "    }\n"
        "}\n"
        "__device__ __noinline__ void helper(unsigned *seen) {\n"
        "    __shared__ short inside[33];\n"
        "    visit(inside, sizeof inside, seen);\n"
        "}\n"
        "__global__ void leak(unsigned *seen) {\n"
        "    __shared__ float large[1000];\n"
        "    __shared__ byte odd[7];\n"
        "    visit(large, sizeof large, seen), visit(odd, sizeof odd, seen), helper(seen);\n"
        "    visit(outside, sizeof outside, seen), visit(dynamic, 1003, seen);\n"
        "}\n";
    enum { BLOCKS = 300, BYTES = 4000 + 7 + 66 + 40 + 1003 };
    rig_open(&rig, (penstock_options){.worker_path = TEST_WORKER_PATH}, leaky);
    assert_ok(rig_plan(
        &rig, (penstock_pipeline_options){SLOTS({"seen", PENSTOCK_SLOT_OUTPUT, .per_batch = 2})}));
    static const penstock_shape shapes[] = {
        {{BLOCKS}, {256}, 1003}, {{BLOCKS}, {3, 5, 2}, 1003}, {{BLOCKS}, {1}, 1003}};
    for (size_t i = 0; i < LENGTH(shapes); i++) {
        unsigned seen[2];
        assert_ok(
            rig_run(&rig, (penstock_batch){.items = 1,
                                           .shapes = &shapes[i],
                                           .shape_count = 1,
                                           BINDINGS(penstock_bind_memory(seen, sizeof seen))}));
        assert_int_equal(seen[0], 0);
        assert_int_equal(seen[1], BLOCKS * BYTES);
    }
    rig_close(&rig);
}

TEST(local_variables_and_the_heap_hold_nothing_of_an_earlier_batch)
{
    /* Each thread looks for the last batch's mark in every kind of its own storage, and leaves its
     * own. It is given only the square, so that the mark itself is nowhere in its batch. The
     * barrier gives each a stack on the cpu device. */
    static const char leaky[] =
        "struct Job { unsigned *seen, mark, sought; };\n"
        "struct Partial { unsigned count, rest[40]; __device__ Partial() : count(0) {} };\n"
        "__device__ __noinline__ void visit(const void *memory, unsigned size, Job job) {\n"
        "    volatile unsigned *own = (unsigned *)memory;\n"
        "    for (unsigned i = 0; i < size; i++)\n"
        "        atomicAdd(job.seen, own[i] * own[i] == job.sought), own[i] = job.mark;\n"
        "    atomicAdd(job.seen + 1, size);\n"
        "}\n"
        "__global__ void leak(unsigned *seen, unsigned mark, unsigned sought) {\n"
        "    Job job = {seen, mark, sought};\n"
        "    __syncthreads();\n"
        "    unsigned own[WORDS], *block = (unsigned *)malloc(36), *made = new unsigned[5];\n"
        "    visit(own, WORDS, job), visit(block, 9, job), visit(made, 5, job);\n"
        "    free(block), delete[] made;\n"
        "    [&](const Partial &temporary) { visit(temporary.rest, 40, job); }(Partial());\n"
        "    switch (mark > 0) { case 0: unsigned skipped[30]; case 1: visit(skipped, 30, job); }\n"
        "}\n";
    /* The cpu device clears a large stack in another way, which would be slow on a GPU. */
    for (unsigned words = 70; words <= (device_is("cpu") ? 70000 : 70); words *= 1000) {
        enum { BLOCKS = 8, THREADS = 4, STEP = 0x13579BDF };
        char text[sizeof leaky + 32];
        (void)snprintf(text, sizeof text, "#define WORDS %u\n%s", words, leaky);
        rig_open(&rig, (penstock_options){.worker_path = TEST_WORKER_PATH}, text);
        assert_ok(rig_plan(
            &rig, (penstock_pipeline_options){SLOTS({"seen", PENSTOCK_SLOT_OUTPUT, .per_batch = 2},
                                                    {"mark", PENSTOCK_SLOT_SCALAR},
                                                    {"sought", PENSTOCK_SLOT_SCALAR})}));
        for (uint32_t mark = 2 * STEP; mark <= 5 * STEP; mark += STEP) {
            unsigned seen[2];
            uint32_t sought = (mark - STEP) * (mark - STEP);
            assert_ok(rig_run(
                &rig,
                (penstock_batch){.items = 1,
                                 .shapes = &(penstock_shape){{BLOCKS}, {THREADS}},
                                 .shape_count = 1,
                                 BINDINGS(penstock_bind_memory(seen, sizeof seen),
                                          penstock_bind_uint(mark), penstock_bind_uint(sought))}));
            assert_int_equal(seen[0], 0);
            assert_int_equal(seen[1], BLOCKS * THREADS * (words + 9 + 5 + 40 + 30));
        }
        rig_close(&rig);
    }
}

TEST(operations_that_write_everything_pay_for_no_zeroing)
{
    open_rig();
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){
                                 SLOTS(input, output, {"t", PENSTOCK_SLOT_SCRATCH},
                                       {"u", PENSTOCK_SLOT_SCRATCH, .length = "kept"}, kept),
                                 LAUNCHES({copying_map(), NULL, ARGS("x", "t")},
                                          {filter_of_nonzero(2), NULL, ARGS("t", "u")},
                                          {copying_map(), NULL, ARGS("u", "y")})}));
    const struct ps_plan *plan = &rig.pipeline->version->plan;
    for (size_t i = 0; i < plan->slot_count; i++)
        assert_int_equal(plan->slots[i].zeroing, PS_ZERO_NOTHING);
    assert_only_comes_back("hello");
    rig_close(&rig);
}
