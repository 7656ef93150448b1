/* Batches that share launches get the results that they would get alone, in every transfer mode. */
#include "support/probes.h"

#include <stdio.h>
#include <string.h>

/* Makes every group wait until it is full, so that the sizes of the groups are predictable. */
#define FULL_GROUPS_OF(count) .group_limit = (count), .group_delay_us = PENSTOCK_MAX_GROUP_DELAY_US

enum { KIB = 1024 };

static struct rig rig;
static struct probe probes[200];

static void finish_probes(size_t count)
{
    rig_drain(&rig);
    assert_right_and_in_order(probes, count);
    for (size_t i = 0; i < count; i++)
        probe_release(&probes[i]);
}

static void assert_probes_go_alone(size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_ok(probe_prepare(&probes[i], &rig, 100, COMPUTE));
    rig_start_together(&rig, probes, count);
    finish_probes(count);
    assert_int_equal(probes[0].group_size, 1);
}

/* The copies end within a 16-byte word, at its end and just past it. The last two sizes are
 * long. */
static void run_probes_of_many_sizes(uint32_t group_size)
{
    static const unsigned sizes[] = {1, 3, 4, 255, 257, 1024, 4096, 4097, 9001, 12288, 40000};
    enum { COUNT = 2 * LENGTH(sizes) };
    for (int adds = 0; adds <= 1; adds++) {
        assert_ok((adds ? rig_plan_in_out_probes : rig_plan_probes)(
            &rig, (penstock_pipeline_options){FULL_GROUPS_OF(group_size)}));
        for (size_t i = 0; i < COUNT; i++)
            probe_start(&probes[i], &rig, sizes[i * 7 % LENGTH(sizes)], COMPUTE);
        finish_probes(COUNT);
        assert_int_equal(probes[0].group_size, group_size);
    }
}

TEST(each_batch_of_a_group_keeps_its_scalars_and_its_length)
{
    rig_open_for_groups(&rig, (penstock_options){0});
    run_probes_of_many_sizes(22);
    rig_close(&rig);
}

TEST(groups_and_single_batches_are_right_in_any_order_that_the_events_allow)
{
    static const char *const modes[] = {"", "TEST_MAPPED_BYTES=1", "TEST_MAPPED_BYTES=4000000000"};
    for (size_t i = 0; i < LENGTH(modes); i++) {
        give_orders("TEST_SEED=%zu TEST_GRAPHS=1 %s", i + 1, modes[i]);
        rig_open_for_groups(&rig, (penstock_options){.worker_path = TEST_WORKER_PATH,
                                                     .flags = PENSTOCK_NO_STANDBY});
        run_probes_of_many_sizes(2);
        run_probes_of_many_sizes(1);
        rig_close(&rig);
    }
}

/* The first batches run ungrouped, until their cost is known. */
TEST(queued_batches_are_grouped_up_to_the_limit_and_a_single_one_does_not_wait)
{
    rig_open_for_groups(&rig, (penstock_options){0});
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){.group_limit = 8}));
    for (size_t i = 0; i < 19; i++)
        assert_ok(probe_prepare(&probes[i], &rig, 100, COMPUTE));
    rig_start_together(&rig, probes, 19);
    finish_probes(19);
    for (size_t i = 0; i < 19; i++)
        assert_in_range(probes[i].group_size, 1, 8);
    assert_int_equal(probes[0].group_size, 1);
    assert_true(probes[10].group_size > 1);

    probe_start(&probes[0], &rig, 100, COMPUTE);
    finish_probes(1);
    assert_int_equal(probes[0].group_size, 1);

    assert_ok(rig_plan_probes(
        &rig, (penstock_pipeline_options){.flags = PENSTOCK_PIPELINE_CHECKED, GROUPS_AT_ONCE}));
    assert_probes_go_alone(4);
    rig_close(&rig);

    rig_open_for_group_faults(&rig, (penstock_options){0});
    assert_ok(rig_plan_probes(
        &rig, (penstock_pipeline_options){.flags = PENSTOCK_PIPELINE_NO_REPLAY, GROUPS_AT_ONCE}));
    assert_probes_go_alone(4);
    rig_close(&rig);
}

TEST(a_delay_collects_batches_but_ends_and_lets_no_batch_expire)
{
    rig_open_for_groups(&rig, (penstock_options){0});
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){.group_delay_us = 400000}));
    uint64_t start = milliseconds_now();
    probe_start(&probes[0], &rig, 100, COMPUTE);
    sleep_milliseconds(5);
    probe_start(&probes[1], &rig, 100, COMPUTE);
    finish_probes(2);
    assert_true(milliseconds_now() - start >= 400);
    assert_int_equal(probes[0].group_size, 2);

    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){FULL_GROUPS_OF(8)}));
    assert_ok(probe_prepare(&probes[0], &rig, 100, COMPUTE));
    probes[0].deadline_ms = 900;
    assert_ok(probe_submit(&probes[0]));
    finish_probes(1);

    assert_refused(rig_plan_probes(&rig, (penstock_pipeline_options){.group_limit = 1025}),
                   PENSTOCK_E2BIG, "group_limit is at most 1024");
    assert_refused(rig_plan_probes(&rig, (penstock_pipeline_options){.group_delay_us = 1000001}),
                   PENSTOCK_E2BIG, "group_delay_us is at most");
    rig_close(&rig);
}

TEST(a_batch_is_cancelled_or_expires_by_itself_and_not_with_its_group)
{
    rig_open_for_groups(&rig, (penstock_options){0});
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){GROUPS_AT_ONCE}));
    pid_t worker = rig_hold_worker(&rig);
    for (size_t i = 0; i < 8; i++) {
        assert_ok(probe_prepare(&probes[i], &rig, 100, COMPUTE));
        probes[i].deadline_ms = i == 7 ? 1 : 60000;
        assert_ok(probe_submit(&probes[i]));
    }
    assert_ok(penstock_cancel(rig.runtime, probes[6].id));
    sleep_milliseconds(2);
    release_worker(worker);
    finish_probes(6);
    assert_int_equal(probes[0].group_size, 6);
    assert_failed(&probes[6], PENSTOCK_ECANCELED, "cancelled");
    assert_failed(&probes[7], PENSTOCK_EEXPIRED, "deadline_ms");
    assert_true(probe_is_untouched(&probes[6]) && probe_is_untouched(&probes[7]));
    rig_close(&rig);
}

/* A batch's buffers and its result, for the tests below. */
struct outcome {
    penstock_buffer *x;
    penstock_buffer *y;
    int status;
    uint32_t group_size;
    uint64_t used;
    uint64_t needed;
};

static void keep_outcome(const penstock_result *result, void *user)
{
    struct outcome *outcome = user;
    outcome->status = result->status;
    outcome->group_size = result->group_size;
    outcome->used = result->used[1];
    outcome->needed = result->needed ? result->needed[1] : 0;
}

static void submit(struct outcome *outcome, penstock_batch batch)
{
    batch.size = sizeof batch;
    batch.binding_stride = sizeof(penstock_binding);
    batch.shape_stride = sizeof(penstock_shape);
    batch.on_done = keep_outcome;
    batch.user = outcome;
    assert_ok(penstock_submit(rig.pipeline, &batch, NULL));
}

static const char grid_source[] =
    "struct alignas(32) Tag { char mark; double scale; };\n"
    "__device__ __noinline__ unsigned place() {\n"
    "    return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;\n"
    "}\n"
    "__global__ void describe(const unsigned *table, unsigned *y, unsigned *unbound, Tag tag) {\n"
    "    extern __shared__ unsigned votes[];\n"
    "    unsigned thread = threadIdx.y * blockDim.x + threadIdx.x, sum = 0;\n"
    "    votes[thread] = 1;\n"
    "    __syncthreads();\n"
    "    for (unsigned i = 0; i < blockDim.x * blockDim.y; i++) sum += votes[i];\n"
    "    if (thread == 0 && !unbound)\n"
    "        y[place()] += table[1] + sum + 1000 * gridDim.z + unsigned(tag.mark * tag.scale) + "
    "place();\n"
    "}\n";

TEST(each_batch_keeps_its_grid_and_another_block_shape_starts_a_new_group)
{
    static const penstock_shape shapes[] = {{{3, 2, 2}, {8, 4}, 256}, {{1}, {8, 4}, 256},
                                            {{1, 1, 7}, {8, 4}, 256}, {{5}, {16, 4}, 256},
                                            {{2, 9}, {16, 4}, 256},   {{2}, {16, 4}, 512}};
    static const uint32_t group_sizes[] = {3, 3, 3, 2, 2, 1};
    enum { MAX_BLOCKS = 20 };
    rig_open(&rig, (penstock_options){0}, NULL);
    rig.compile_flags = PENSTOCK_COMPILE_COALESCE;
    rig_compile(&rig, grid_source);
    assert_ok(rig_plan(
        &rig,
        (penstock_pipeline_options){
            SLOTS({"table", PENSTOCK_SLOT_CONSTANT, .data = (unsigned[]){1, 70000}, .data_size = 8},
                  {"y", PENSTOCK_SLOT_OUTPUT, PENSTOCK_SLOT_ZEROED, .per_batch = MAX_BLOCKS},
                  {"unbound", PENSTOCK_SLOT_OUTPUT, PENSTOCK_SLOT_OPTIONAL},
                  {"tag", PENSTOCK_SLOT_SCALAR}),
            GROUPS_AT_ONCE}));
    /* The second round finds the first one's results on the device. */
    for (int round = 0; round < 2; round++) {
        struct outcome outcomes[LENGTH(shapes)];
        pid_t worker = rig_hold_worker(&rig);
        for (size_t i = 0; i < LENGTH(shapes); i++) {
            struct {
                _Alignas(32) char mark;
                double scale;
            } tag = {(char)i, 100};
            outcomes[i].y = rig_buffer(&rig, NULL, MAX_BLOCKS * sizeof(unsigned));
            submit(&outcomes[i],
                   (penstock_batch){
                       .items = 1,
                       .shapes = &shapes[i],
                       .shape_count = 1,
                       BINDINGS(penstock_bind_nothing(), penstock_bind_buffer(outcomes[i].y),
                                penstock_bind_nothing(), penstock_bind_bytes(&tag, sizeof tag))});
        }
        release_worker(worker);
        rig_drain(&rig);
        for (unsigned i = 0; i < LENGTH(shapes); i++) {
            const uint32_t *grid = shapes[i].grid;
            unsigned depth = grid[2] ? grid[2] : 1;
            unsigned blocks = grid[0] * (grid[1] ? grid[1] : 1) * depth;
            const unsigned *y = penstock_buffer_data(outcomes[i].y);
            assert_ok(outcomes[i].status);
            assert_true(round > 0 || outcomes[i].group_size == group_sizes[i]);
            for (unsigned block = 0; block < MAX_BLOCKS; block++)
                assert_int_equal(y[block], block < blocks ? 70000 + shapes[i].block[0] * 4 +
                                                                1000 * depth + 100 * i + block
                                                          : 0);
        }
    }
    rig_close(&rig);
}

static penstock_program *compile_map(const char *expression, uint32_t role_of_x, uint32_t type)
{
    penstock_variable variables[] = {{"x", role_of_x, type}, {"y", PENSTOCK_VARIABLE_OUTPUT, type}};
    penstock_map map = {PENSTOCK_MAP_INIT, expression, variables, LENGTH(variables)};
    assert_ok(penstock_compile_map(rig.runtime, &map, NULL, &rig.program));
    rig_await_program(&rig);
    return rig.program;
}

static unsigned char byte_at(size_t i)
{
    return (unsigned char)(i * 13 + i / 256);
}

static void map_ranges_at_any_offset(void)
{
    static const unsigned offsets[] = {0, 256, 1, 4, 16, 0, 512, 3};
    static const unsigned sizes[] = {4 * KIB,  1,        17 * KIB + 1, 999,
                                     40 * KIB, 64 * KIB, 16 * KIB,     70 * KIB};
    enum { CAPACITY = 72 * KIB };
    static unsigned char input[CAPACITY];
    for (size_t i = 0; i < CAPACITY; i++)
        input[i] = byte_at(i);
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){
                                 SLOTS({"x", PENSTOCK_SLOT_INPUT}, {"y", PENSTOCK_SLOT_OUTPUT}),
                                 FULL_GROUPS_OF(LENGTH(sizes))}));
    struct outcome outcomes[LENGTH(sizes)];
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        outcomes[i] =
            (struct outcome){rig_buffer(&rig, input, CAPACITY), rig_buffer(&rig, NULL, CAPACITY)};
        submit(
            &outcomes[i],
            (penstock_batch){.items = sizes[i],
                             BINDINGS(penstock_bind_range(outcomes[i].x, offsets[i], sizes[i]),
                                      penstock_bind_range(outcomes[i].y, offsets[i], sizes[i]))});
    }
    rig_drain(&rig);
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        assert_ok(outcomes[i].status);
        assert_int_equal(outcomes[i].group_size, LENGTH(sizes));
        assert_memory_equal(penstock_buffer_data(outcomes[i].x), input, CAPACITY);
        const unsigned char *y = penstock_buffer_data(outcomes[i].y);
        for (size_t at = 0; at < CAPACITY; at++)
            if (y[at] != (at - offsets[i] < sizes[i] ? (unsigned char)(input[at] + at - offsets[i])
                                                     : POISON))
                fail_msg("byte %zu of batch %zu is wrong", at, i);
    }
}

TEST(a_map_needs_no_flag_and_touches_only_its_outputs)
{
    rig_open(&rig, (penstock_options){0}, NULL);
    compile_map("y = x + i", PENSTOCK_VARIABLE_INPUT, PENSTOCK_U8);
    map_ranges_at_any_offset();
    /* This map writes to its input, so the input must not be the user's own buffer. */
    compile_map("x += i; y = x", PENSTOCK_VARIABLE_INOUT, PENSTOCK_U8);
    map_ranges_at_any_offset();
    rig_close(&rig);
}

/* The first batch runs alone and is zero-copy. The stream is long enough to try both transfer
 * modes. */
TEST(a_stream_of_long_batches_of_a_map_is_right_in_either_transfer_mode)
{
    enum { COUNT = 24, ROUNDS = 12, SIZE = 1024 * KIB + 4 };
    rig_open(&rig, (penstock_options){.pool_bytes = 64 * MIB}, NULL);
    compile_map("y = x + i", PENSTOCK_VARIABLE_INPUT, PENSTOCK_U32);
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){
                                 SLOTS({"x", PENSTOCK_SLOT_INPUT}, {"y", PENSTOCK_SLOT_OUTPUT})}));
    struct outcome outcomes[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        outcomes[i] = (struct outcome){rig_buffer(&rig, NULL, SIZE), rig_buffer(&rig, NULL, SIZE)};
    for (unsigned round = 0; round < ROUNDS; round++) {
        unsigned count = round == 0 ? 1 : COUNT;
        for (unsigned i = 0; i < count; i++)
            memset(penstock_buffer_data(outcomes[i].x), (int)(round + i), SIZE);
        for (unsigned i = 0; i < count; i++)
            submit(&outcomes[i], (penstock_batch){.items = SIZE / 4,
                                                  BINDINGS(penstock_bind_buffer(outcomes[i].x),
                                                           penstock_bind_buffer(outcomes[i].y))});
        rig_drain(&rig);
        for (unsigned i = 0; i < count; i++) {
            const unsigned *y = penstock_buffer_data(outcomes[i].y);
            unsigned wrong = 0;
            for (unsigned at = 0; at < SIZE / 4; at++)
                wrong += y[at] != (round + i) * 0x01010101U + at;
            assert_ok(outcomes[i].status);
            assert_int_equal(wrong, 0);
        }
    }
    rig_close(&rig);
}

TEST(what_a_single_batch_of_a_map_prints_reaches_the_log)
{
    rig_open(&rig, (penstock_options){0}, NULL);
    compile_map("y = x; printf(\"saw %u\\n\", x)", PENSTOCK_VARIABLE_INPUT, PENSTOCK_U32);
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){
                                 SLOTS({"x", PENSTOCK_SLOT_INPUT}, {"y", PENSTOCK_SLOT_OUTPUT})}));
    penstock_buffer *x = rig_buffer(&rig, &(unsigned){0}, 4);
    penstock_buffer *y = rig_buffer(&rig, NULL, 4);
    for (unsigned i = 0; i < 20; i++) {
        *(unsigned *)penstock_buffer_data(x) = i;
        assert_ok(rig_run(
            &rig, (penstock_batch){.items = 1,
                                   BINDINGS(penstock_bind_buffer(x), penstock_bind_buffer(y))}));
        assert_int_equal(*(unsigned *)penstock_buffer_data(y), i);
    }
    RUN_UNTIL(&rig, strstr(rig.log, "saw 19"));
    rig_close(&rig);
}

static void plan_filtering_chain(uint32_t group_size)
{
    penstock_program *map = compile_map("y = 3 * x", PENSTOCK_VARIABLE_INPUT, PENSTOCK_U32);
    penstock_variable variables[] = {{"x", PENSTOCK_VARIABLE_INPUT, PENSTOCK_U32},
                                     {"y", PENSTOCK_VARIABLE_OUTPUT, PENSTOCK_U32}};
    penstock_filter even = {PENSTOCK_FILTER_INIT, "x % 2 == 0", variables, LENGTH(variables)};
    assert_ok(penstock_compile_filter(rig.runtime, &even, NULL, &rig.program));
    rig_await_program(&rig);
    penstock_program *filter = rig.program;
    rig.compile_flags = PENSTOCK_COMPILE_COALESCE | PENSTOCK_COMPILE_UNGUARDED;
    rig_compile(&rig, "__global__ void add(unsigned *x, unsigned amount) {\n"
                      "    x[blockIdx.x * blockDim.x + threadIdx.x] += 2 * amount;\n"
                      "}\n");
    assert_ok(rig_plan(
        &rig, (penstock_pipeline_options){
                  SLOTS({"x", PENSTOCK_SLOT_INPUT}, {"y", PENSTOCK_SLOT_OUTPUT, .length = "kept"},
                        {"amount", PENSTOCK_SLOT_SCALAR}, {"threads", PENSTOCK_SLOT_SCALAR},
                        {"tripled", PENSTOCK_SLOT_SCRATCH}, {"kept", PENSTOCK_SLOT_LENGTH}),
                  LAUNCHES({map, ARGS("x", "tripled")},
                           {rig.program, ARGS("tripled", "amount"), .threads = "threads"},
                           {filter, ARGS("tripled", "y")}),
                  FULL_GROUPS_OF(group_size)}));
}

/* Every third batch leaves out the middle launch, which has no bounds check. One batch's output is
 * too small. */
TEST(a_chain_coalesces_with_its_scratch_and_its_lengths)
{
    enum { COUNT = 12, TOO_SMALL = 4, TOO_SMALL_BYTES = 40, MAX_ITEMS = 2500 * COUNT };
    static unsigned input[MAX_ITEMS];
    for (unsigned i = 0; i < MAX_ITEMS; i++)
        input[i] = i;
    rig_open(&rig, (penstock_options){0}, NULL);
    plan_filtering_chain(COUNT);
    struct outcome outcomes[COUNT];
    for (unsigned i = 0; i < COUNT; i++) {
        unsigned items = 2500 * i + 2;
        outcomes[i] = (struct outcome){rig_buffer(&rig, input, sizeof input),
                                       rig_buffer(&rig, NULL, sizeof input)};
        submit(&outcomes[i],
               (penstock_batch){
                   .items = items,
                   BINDINGS(penstock_bind_buffer(outcomes[i].x),
                            penstock_bind_range(outcomes[i].y, 0,
                                                i == TOO_SMALL ? TOO_SMALL_BYTES : 4 * items),
                            penstock_bind_uint(i), penstock_bind_uint(i % 3 == 0 ? 0 : items))});
    }
    rig_drain(&rig);
    for (unsigned i = 0; i < COUNT; i++) {
        size_t kept = (2500 * i + 2) / 2;
        size_t written = i == TOO_SMALL ? TOO_SMALL_BYTES : 4 * kept;
        const unsigned *y = penstock_buffer_data(outcomes[i].y);
        assert_int_equal(outcomes[i].status, i == TOO_SMALL ? PENSTOCK_EOVERFLOW : 0);
        assert_int_equal(outcomes[i].group_size, COUNT);
        assert_int_equal(i == TOO_SMALL ? outcomes[i].needed : outcomes[i].used, 4 * kept);
        for (size_t at = 0; i != TOO_SMALL && at < kept; at++)
            assert_int_equal(y[at], 6 * at + (i % 3 == 0 ? 0 : 2 * i));
        assert_true(is_filled((const char *)y + written, sizeof input - written, POISON));
    }
    rig_close(&rig);
}

TEST(groups_end_where_their_tables_or_their_memory_are_full)
{
    static const struct {
        unsigned items;
        size_t count;
    } loads[] = {{11000, LENGTH(probes)}, {13000, LENGTH(probes)}, {250000, 12}};
    rig_open_for_groups(&rig,
                        (penstock_options){.pool_bytes = 32 * MIB, .waiting = PENSTOCK_WAIT_SPIN});
    for (size_t i = 0; i < LENGTH(loads); i++) {
        assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){GROUPS_AT_ONCE}));
        for (size_t j = 0; j < loads[i].count; j++)
            assert_ok(probe_prepare(&probes[j], &rig, loads[i].items, COMPUTE));
        rig_start_together(&rig, probes, loads[i].count);
        finish_probes(loads[i].count);
        assert_in_range(probes[0].group_size, 2, loads[i].count - 1);
    }
    rig_close(&rig);
}

/* Each source fills a different one of a group's tables long before the arena is full. */
TEST(groups_of_wide_pipelines_end_where_their_tables_are_full)
{
    enum { COUNT = 1024, OUTPUTS = 6 };
    static const char *const sources[] = {"struct Padding { char bytes[8]; };",
                                          "struct Padding { char bytes[2048]; };"};
    static const char padding[2048];
    static struct outcome outcomes[COUNT];
    rig_open(&rig, (penstock_options){0}, NULL);
    rig.compile_flags = PENSTOCK_COMPILE_COALESCE;
    penstock_buffer *y = rig_buffer(&rig, NULL, (size_t)COUNT * OUTPUTS * sizeof(int));
    for (size_t wide = 0; wide < LENGTH(sources); wide++) {
        char source[512];
        (void)snprintf(
            source, sizeof source,
            "%s __global__ void k(int *a, int *b, int *c, int *d, int *e, int *f, int n, Padding) {"
            " if (threadIdx.x == 0) *a = *b = *c = *d = *e = *f = n; }",
            sources[wide]);
        rig_compile(&rig, source);
        assert_ok(rig_plan(
            &rig, (penstock_pipeline_options){
                      SLOTS({"a", PENSTOCK_SLOT_OUTPUT}, {"b", PENSTOCK_SLOT_OUTPUT},
                            {"c", PENSTOCK_SLOT_OUTPUT}, {"d", PENSTOCK_SLOT_OUTPUT},
                            {"e", PENSTOCK_SLOT_OUTPUT}, {"f", PENSTOCK_SLOT_OUTPUT},
                            {"n", PENSTOCK_SLOT_SCALAR}, {"padding", PENSTOCK_SLOT_SCALAR}),
                      GROUPS_AT_ONCE}));
        pid_t worker = rig_hold_worker(&rig);
        for (size_t i = 0; i < COUNT; i++) {
            penstock_binding bindings[OUTPUTS + 2] = {
                [OUTPUTS] = penstock_bind_uint(i + wide),
                penstock_bind_bytes(padding, wide ? sizeof padding : 8)};
            for (size_t j = 0; j < OUTPUTS; j++)
                bindings[j] = penstock_bind_range(y, (i * OUTPUTS + j) * sizeof(int), sizeof(int));
            submit(&outcomes[i], (penstock_batch){.items = 1,
                                                  .bindings = bindings,
                                                  .binding_count = LENGTH(bindings),
                                                  .shapes = &(penstock_shape){.block = {1}},
                                                  .shape_count = 1});
        }
        release_worker(worker);
        rig_drain(&rig);
        assert_in_range(outcomes[0].group_size, 100, COUNT - 1);
        for (size_t i = 0; i < (size_t)COUNT * OUTPUTS; i++)
            assert_int_equal(((int *)penstock_buffer_data(y))[i], i / OUTPUTS + wide);
    }
    rig_close(&rig);
}

static const char sums_source[] =
    "#define ONCE if (threadIdx.x == 0)\n"
    "__global__ void add(const int *x, int *y, int *sum) { ONCE *y = *sum += x[0] + x[1]; }\n"
    "__global__ void subtract(const int *x, int *y, int *sum) { ONCE *y = *sum -= x[0] + x[1]; }\n";

/* Replaces the kernel before the third batch, and binds the last to a view of every other
 * number. */
static void run_sums(penstock_slot sum, const int *expected, const uint32_t *group_sizes)
{
    enum { COUNT = 5 };
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){
                                 SLOTS({"x", PENSTOCK_SLOT_INPUT, .per_batch = 2},
                                       {"y", PENSTOCK_SLOT_OUTPUT}, sum),
                                 LAUNCHES({rig.program, "add"}), .group_delay_us = 100000}));
    penstock_buffer *x = rig_buffer(&rig, (int[]){1, 2, 4}, 3 * sizeof(int));
    struct outcome outcomes[COUNT];
    pid_t worker = rig_hold_worker(&rig);
    for (size_t i = 0; i < COUNT; i++) {
        if (i == 2)
            assert_ok(penstock_pipeline_replace(rig.pipeline, 0, rig.program, "subtract"));
        outcomes[i].y = rig_buffer(&rig, NULL, sizeof(int));
        submit(&outcomes[i],
               (penstock_batch){.items = 1,
                                BINDINGS(i == COUNT - 1 ? penstock_bind_view(x, 0, 4, 8)
                                                        : penstock_bind_buffer(x),
                                         penstock_bind_buffer(outcomes[i].y))});
    }
    release_worker(worker);
    rig_drain(&rig);
    for (size_t i = 0; i < COUNT; i++) {
        assert_int_equal(*(int *)penstock_buffer_data(outcomes[i].y), expected[i]);
        assert_int_equal(outcomes[i].group_size, group_sizes[i]);
    }
}

TEST(a_group_ends_at_another_kernel_and_not_at_a_view_with_or_without_state)
{
    rig_open(&rig, (penstock_options){.depth = 1}, NULL);
    rig.compile_flags = PENSTOCK_COMPILE_COALESCE;
    rig_compile(&rig, sums_source);
    /* The second group finds the first one's counts on the device. */
    run_sums((penstock_slot){"sum", PENSTOCK_SLOT_LENGTH}, (int[]){3, 3, -3, -3, -5},
             (uint32_t[]){2, 2, 3, 3, 3});
    /* The first batch puts the state on the device, and runs alone. */
    run_sums((penstock_slot){"sum", PENSTOCK_SLOT_STATE, .data_size = sizeof(int)},
             (int[]){3, 6, 3, 0, -5}, (uint32_t[]){1, 1, 3, 3, 3});
    assert_int_equal(rig_health(&rig).workers_lost, 0);
    rig_close(&rig);
}

/* Returns a table whose rows have `width` bytes of the numbers from `first` on, and then poison. */
static penstock_buffer *make_table(size_t rows, size_t width, size_t pitch, size_t first)
{
    penstock_buffer *table = rig_buffer(&rig, NULL, rows * pitch);
    for (size_t i = 0; i < rows * width; i++)
        ((uint8_t *)penstock_buffer_data(table))[i / width * pitch + i % width] =
            (uint8_t)((first + i) % 251);
    return table;
}

static void assert_same_and_release(penstock_buffer *found, penstock_buffer *expected)
{
    assert_memory_equal(penstock_buffer_data(found), penstock_buffer_data(expected),
                        penstock_buffer_size(expected));
    penstock_buffer_release(found);
    penstock_buffer_release(expected);
}

TEST(views_of_any_width_are_gathered_and_scattered)
{
    static const struct {
        size_t rows, width, pitch;
    } views[] = {{3, 1, 2},         {9000, 4, 64}, {700, 33, 35},
                 {4, 10000, 10016}, {50, 16, 48},  {2, 16384, 16388}};
    rig_open(&rig, (penstock_options){0},
             "__global__ void k(const uint8_t *x, uint8_t *y, uint8_t *z, size_t n) {\n"
             "    size_t i = blockIdx.x * blockDim.x + threadIdx.x;\n"
             "    if (i < n) y[i] = (x[i] + 1) % 251, z[i] = (z[i] + 2) % 251;\n"
             "}\n");
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){
                                 SLOTS({"x", PENSTOCK_SLOT_INPUT}, {"y", PENSTOCK_SLOT_OUTPUT},
                                       {"z", PENSTOCK_SLOT_INOUT}, {"n", PENSTOCK_SLOT_COUNT}),
                                 FULL_GROUPS_OF(LENGTH(views))}));
    struct outcome outcomes[LENGTH(views)];
    penstock_buffer *in_outs[LENGTH(views)];
    for (size_t i = 0; i < LENGTH(views); i++) {
        size_t rows = views[i].rows;
        size_t width = views[i].width;
        size_t pitch = views[i].pitch;
        outcomes[i] =
            (struct outcome){make_table(rows, width, pitch, i), make_table(rows, width, pitch, 99)};
        in_outs[i] = make_table(rows, width, pitch, i);
        submit(&outcomes[i],
               (penstock_batch){.items = rows * width,
                                BINDINGS(penstock_bind_view(outcomes[i].x, 0, width, pitch),
                                         penstock_bind_view(outcomes[i].y, 0, width, pitch),
                                         penstock_bind_view(in_outs[i], 0, width, pitch))});
    }
    rig_drain(&rig);
    for (size_t i = 0; i < LENGTH(views); i++) {
        assert_int_equal(outcomes[i].group_size, LENGTH(views));
        assert_same_and_release(outcomes[i].y,
                                make_table(views[i].rows, views[i].width, views[i].pitch, i + 1));
        assert_same_and_release(in_outs[i],
                                make_table(views[i].rows, views[i].width, views[i].pitch, i + 2));
    }
    rig_close(&rig);
}

/* With no range counted as long, the gather/scatter kernel moves even a batch that is too large to
 * have company, with descriptors that are larger than usual. */
TEST(the_gather_scatter_kernel_moves_large_batches)
{
    give_orders("TEST_MAPPED_BYTES=%u", UINT32_MAX);
    rig_open_for_groups(&rig, (penstock_options){.worker_path = TEST_WORKER_PATH,
                                                 .pool_bytes = 64 * MIB,
                                                 .flags = PENSTOCK_NO_STANDBY});
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){GROUPS_AT_ONCE}));
    static const unsigned sizes[] = {2500001, 100, 700000, 300000, 7};
    for (size_t i = 0; i < LENGTH(sizes); i++)
        probe_start(&probes[i], &rig, sizes[i], COMPUTE);
    finish_probes(LENGTH(sizes));
    rig_close(&rig);
}

TEST(batches_run_one_by_one_if_the_device_has_no_memory_for_a_group)
{
    give_orders("TEST_DEVICE_BYTES=%ju", (uintmax_t)(4 * MIB));
    rig_open_for_groups(&rig, (penstock_options){.worker_path = TEST_WORKER_PATH});
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){GROUPS_AT_ONCE}));
    assert_probes_go_alone(5);
    rig_close(&rig);
}
