/* Tests queues on pipelines with each kind of slot and of kernel. */
#include "support/runs.h"
#include "support/stream.h"

#include <string.h>

enum { COUNT = 12, MOST_BYTES = 600, UNIT = PENSTOCK_BUFFER_ALIGNMENT };

static const char source[] =
    "using byte = unsigned char;\n"
    "#define EACH_ITEM unsigned i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n)\n"
    "__global__ void add(const byte *x, byte *y, unsigned n, const byte *c) {\n"
    "    EACH_ITEM y[i] = x[i] + *c;\n"
    "}\n"
    "__global__ void subtract(const byte *x, byte *y, unsigned n, const byte *c) {\n"
    "    EACH_ITEM y[i] = x[i] - *c;\n"
    "}\n"
    "__global__ void cipher(const byte *x, byte *y, unsigned n, const byte *key,\n"
    "                       unsigned key_size, const byte *mask) {\n"
    "    EACH_ITEM y[i] = x[i] + key[i % key_size] + (mask ? mask[i] : 0);\n"
    "}\n"
    "__global__ void spoil(const byte *x, byte *y, unsigned n, const byte *c) {\n"
    "    EACH_ITEM if (x[0] != 1) y[i] = x[i] + *c; else if (i == 0) __trap();\n"
    "}\n";

static const penstock_slot x_slot = {"x", PENSTOCK_SLOT_INPUT};
static const penstock_slot y_slot = {"y", PENSTOCK_SLOT_OUTPUT};
static const penstock_slot n_slot = {"n", PENSTOCK_SLOT_COUNT};
static const penstock_slot c_slot = {"c", PENSTOCK_SLOT_CONSTANT, .data = "\3", .data_size = 1};

static struct rig rig;

/* A batch whose input and output are the first two slots. */
static struct message {
    unsigned items;
    unsigned char expected[MOST_BYTES];
    unsigned char *y;
    int status;
    bool is_right;
    size_t called_with;
} messages[COUNT];

static void check_messages(const penstock_result *result, const penstock_entry *const *entries,
                           size_t count, void *user)
{
    (void)user;
    for (size_t i = 0; i < count; i++) {
        const penstock_entry *entry = entries[i];
        struct message *message = entry->user;
        assert_int_equal(message->called_with, 0);
        assert_int_equal(entry->items, message->items);
        assert_int_equal(entry->sizes[0], message->items);
        assert_int_equal(entry->sizes[1], result->status == 0 ? message->items : 0);
        message->called_with = count;
        message->status = result->status;
        message->is_right =
            result->status == 0 && memcmp(entry->data[1], message->expected, message->items) == 0;
    }
}

static void plan_with_queue(penstock_pipeline_options plan)
{
    assert_ok(rig_plan(&rig, plan));
    assert_ok(penstock_queue_create(
        rig.pipeline, &(penstock_queue_options){PENSTOCK_QUEUE_INIT, check_messages}, &rig.queue));
}

static void plan_kernel(const char *kernel)
{
    plan_with_queue((penstock_pipeline_options){SLOTS(x_slot, y_slot, n_slot, c_slot),
                                                LAUNCHES({rig.program, kernel})});
}

/* Fills the input with bytes that start at the message's index, and expects each plus `change`. */
static void write_message(size_t index, unsigned items, const penstock_entry *entry, int change)
{
    struct message *message = &messages[index];
    *message = (struct message){.items = items, .y = entry->data[1]};
    for (unsigned i = 0; i < items; i++) {
        ((unsigned char *)entry->data[0])[i] = (unsigned char)(index + 7 * i);
        message->expected[i] = (unsigned char)(index + 7 * i + (unsigned)change);
    }
}

static void send_message(size_t index, unsigned items, int change)
{
    penstock_entry *entry;
    assert_ok(penstock_queue_reserve(rig.queue, MOST_BYTES, NULL, &entry));
    write_message(index, items, entry, change);
    assert_ok(
        penstock_queue_submit(rig.queue, &(penstock_batch){PENSTOCK_BATCH_INIT, .items = items,
                                                           .user = &messages[index]}));
}

static pid_t hold_for_a_run(void)
{
    pid_t worker = rig_hold_worker(&rig);
    rig_allow_runs(&rig);
    return worker;
}

static void assert_messages(size_t called_with)
{
    rig_drain(&rig);
    for (size_t i = 0; i < COUNT; i++) {
        assert_true(messages[i].is_right);
        assert_int_equal(messages[i].called_with, called_with);
    }
}

TEST(ranges_can_have_any_size_be_left_out_and_be_shortened)
{
    enum { KEY = 3, MASK = 5, RESERVED = 64 };
    rig_open(&rig, for_runs((penstock_options){0}), source);
    plan_with_queue((penstock_pipeline_options){
        SLOTS(x_slot, y_slot, n_slot, {"key", PENSTOCK_SLOT_INPUT, PENSTOCK_SLOT_ANY_SIZE},
              {"key_size", PENSTOCK_SLOT_COUNT, .count_of = "key"},
              {"mask", PENSTOCK_SLOT_INPUT, PENSTOCK_SLOT_OPTIONAL}),
        LAUNCHES({rig.program, "cipher"})});
    penstock_entry *entry;
    assert_refused(penstock_queue_reserve(rig.queue, 1, NULL, &entry), PENSTOCK_EINVAL,
                   "slot \"key\": it is ANY_SIZE");
    pid_t worker = hold_for_a_run();
    for (unsigned index = 0; index < COUNT; index++) {
        unsigned items = 256 + 31 * index;
        unsigned key_size = index % 2 ? RESERVED : 1 + index;
        bool has_mask = index % 3 != 0;
        uint64_t sizes[] = {MOST_BYTES, PENSTOCK_FITTING_SIZE, 0, RESERVED,
                            0,          has_mask ? items : 0};
        assert_ok(penstock_queue_reserve(rig.queue, items, sizes, &entry));
        assert_true(entry->sizes[0] == MOST_BYTES && entry->sizes[1] == items);
        assert_true(!entry->data[2] && !entry->data[4] && !entry->data[MASK] == !has_mask);
        write_message(index, items, entry, has_mask ? 100 : 0);
        for (unsigned i = 0; i < RESERVED; i++)
            ((unsigned char *)entry->data[KEY])[i] = (unsigned char)(i + index);
        for (unsigned i = 0; i < items; i++)
            messages[index].expected[i] += (unsigned char)(i % key_size + index);
        if (has_mask)
            memset(entry->data[MASK], 100, items);
        penstock_binding bindings[KEY + 1] = {[KEY] = penstock_bind_size(key_size)};
        assert_ok(penstock_queue_submit(
            rig.queue, &(penstock_batch){PENSTOCK_BATCH_INIT, .items = items, .bindings = bindings,
                                         .binding_count = index % 2 ? 0 : LENGTH(bindings),
                                         .user = &messages[index]}));
        assert_int_equal(entry->sizes[KEY], key_size);
    }
    release_worker(worker);
    assert_messages(COUNT);
    rig_close(&rig);
}

TEST(a_batch_without_items_keeps_its_place)
{
    rig_open(&rig, for_runs((penstock_options){0}), source);
    plan_kernel("add");
    pid_t worker = hold_for_a_run();
    for (size_t i = 0; i < COUNT; i++)
        send_message(i, i % 4 == 2 ? 0 : 100, 3);
    release_worker(worker);
    rig_drain(&rig);
    for (size_t i = 0; i < COUNT; i++)
        assert_true(messages[i].is_right);
    assert_int_equal(messages[4].called_with, 3);
    rig_close(&rig);
}

TEST(batches_keep_the_kernel_and_the_constant_that_they_were_accepted_with)
{
    static const int changes[] = {3, 5, -5};
    rig_open(&rig, for_runs((penstock_options){0}), source);
    plan_kernel("add");
    pid_t worker = hold_for_a_run();
    for (size_t i = 0; i < COUNT; i++) {
        if (i == COUNT / 3)
            assert_ok(penstock_pipeline_rewrite(rig.pipeline, "c", "\5", 1));
        if (i == COUNT / 3 * 2)
            assert_ok(penstock_pipeline_replace(rig.pipeline, 0, rig.program, "subtract"));
        rig_allow_runs(&rig);
        send_message(i, 100, changes[i / (COUNT / 3)]);
    }
    release_worker(worker);
    assert_messages(COUNT / 3);
    rig_close(&rig);
}

static void assert_one_run_adds(int change)
{
    pid_t worker = hold_for_a_run();
    for (unsigned i = 0; i < COUNT; i++)
        send_message(i, 1 + 50 * i, change);
    release_worker(worker);
    assert_messages(COUNT);
}

TEST(scratch_passes_between_the_launches_of_each_batch)
{
    rig_open(&rig, for_runs((penstock_options){0}), source);
    plan_with_queue((penstock_pipeline_options){
        SLOTS(x_slot, y_slot, n_slot, c_slot, {"t", PENSTOCK_SLOT_SCRATCH}),
        LAUNCHES({rig.program, "add", ARGS("x", "t", "n", "c")},
                 {rig.program, "add", ARGS("t", "y", "n", "c")})});
    assert_one_run_adds(6);
    rig_close(&rig);
}

static void compile_copying_map(void)
{
    static const penstock_variable variables[] = {{"x", PENSTOCK_VARIABLE_INPUT, PENSTOCK_U8},
                                                  {"y", PENSTOCK_VARIABLE_OUTPUT, PENSTOCK_U8}};
    penstock_map map = {PENSTOCK_MAP_INIT, .expression = "y = x", .variables = variables,
                        .variable_count = LENGTH(variables)};
    assert_ok(penstock_compile_map(rig.runtime, &map, NULL, &rig.program));
    rig_await_program(&rig);
}

TEST(an_operation_forms_runs_too)
{
    rig_open(&rig, for_runs((penstock_options){0}), NULL);
    compile_copying_map();
    plan_with_queue((penstock_pipeline_options){SLOTS(x_slot, y_slot)});
    REPEAT_UNTIL(forms_runs(&rig), (send_message(0, 1, 0), rig_drain(&rig)));
    assert_one_run_adds(0);
    rig_close(&rig);
}

static void close_queue(void)
{
    assert_ok(penstock_queue_close(rig.queue, NULL, NULL));
    rig.queue = NULL;
}

/* One transfer brings back a run's outputs with the padding between them, from device memory in
 * which an earlier run has left its results. With a depth of 1, all runs use the same memory. */
static void assert_no_old_bytes(penstock_program *own, penstock_pipeline_options plan, int change,
                                size_t faulty)
{
    plan_with_queue(
        (penstock_pipeline_options){SLOTS(x_slot, y_slot, n_slot, c_slot), LAUNCHES({own, "add"})});
    pid_t worker = hold_for_a_run();
    for (size_t i = 0; i < COUNT; i++)
        send_message(i, 2 * UNIT, 3);
    release_worker(worker);
    assert_messages(COUNT);
    close_queue();

    plan_with_queue(plan);
    worker = hold_for_a_run();
    for (size_t i = 0; i < COUNT; i++) {
        send_message(i, UNIT + 1, change);
        memset(messages[i].y, 0, 2 * UNIT);
    }
    assert_int_equal(open_run_length(&rig), COUNT);
    release_worker(worker);
    rig_drain(&rig);
    for (size_t i = 0; i < COUNT; i++) {
        size_t used = i == faulty ? 0 : UNIT + 1;
        assert_true(i == faulty ? messages[i].status == PENSTOCK_EFAULT : messages[i].is_right);
        assert_true(is_filled(messages[i].y + used, 2 * UNIT - used, 0));
    }
    close_queue();
}

TEST(padding_and_failed_outputs_hold_nothing_of_other_batches)
{
    rig_open(&rig, for_runs((penstock_options){.depth = 1}), source);
    penstock_program *own = rig.program;
    assert_no_old_bytes(own,
                        (penstock_pipeline_options){SLOTS(x_slot, y_slot, n_slot, c_slot),
                                                    LAUNCHES({own, "spoil"})},
                        3, 1);
    /* An operation writes all of its output, so only the padding needs zeros. Each slot is used
     * twice, or the map would work in the slab itself. */
    compile_copying_map();
    assert_no_old_bytes(
        own,
        (penstock_pipeline_options){SLOTS(x_slot, y_slot), LAUNCHES({rig.program}, {rig.program})},
        0, COUNT);
    rig_close(&rig);
}

TEST(the_fault_of_an_unguarded_kernel_fails_only_its_batch)
{
    struct probe probes[COUNT];
    rig_open_for_faults(&rig, for_runs((penstock_options){0}));
    rig.may_replay = true;
    assert_ok(rig_queue_probes(&rig, (penstock_queue_options){0}));
    assert_probe_works(&rig, 10);
    assert_false(forms_runs(&rig));
    for (size_t i = 0; i < COUNT; i++)
        assert_ok(probe_prepare(&probes[i], &rig, 100, i == 0 ? TRAP : COMPUTE));
    rig_start_together(&rig, probes, COUNT);
    rig_drain(&rig);
    assert_failed(&probes[0], PENSTOCK_EFAULT, "faulted");
    assert_right_and_in_order(probes + 1, COUNT - 1);
    rig_close(&rig);
}

static void count_room(penstock_queue *queue, void *calls)
{
    (void)queue;
    ++*(unsigned *)calls;
}

/* The shadow is taken by a batch of penstock_submit(), so no callback of the queue brings room. */
TEST(an_in_out_waits_for_its_shadow_and_is_unchanged_by_a_failure)
{
    enum { ITEMS = 4 * UNIT / sizeof(unsigned) };
    rig_open_for_probes(&rig, for_runs((penstock_options){.shadow_bytes = 4 * UNIT}));
    assert_ok(rig_plan_in_out_probes(&rig, (penstock_pipeline_options){0}));
    pid_t worker = rig_hold_worker(&rig);
    struct probe probes[3];
    probe_start(&probes[0], &rig, ITEMS, COMPUTE);
    unsigned room_calls = 0;
    assert_ok(rig_queue_probes(
        &rig, (penstock_queue_options){.on_room = count_room, .user = &room_calls}));
    assert_ok(probe_prepare(&probes[1], &rig, ITEMS + 1, COMPUTE));
    assert_refused(probe_submit(&probes[1]), PENSTOCK_E2BIG, "shadow_bytes");
    assert_ok(probe_prepare(&probes[1], &rig, ITEMS, COMPUTE));
    assert_refused(probe_submit(&probes[1]), PENSTOCK_EAGAIN, NULL);
    release_worker(worker);
    RUN_UNTIL(&rig, room_calls > 0);
    assert_ok(probe_submit(&probes[1]));
    rig_drain(&rig);
    assert_right_and_in_order(probes, 2);
    probe_start(&probes[2], &rig, ITEMS, TRAP);
    rig_drain(&rig);
    assert_failed(&probes[2], PENSTOCK_EFAULT, "probe");
    assert_true(probe_is_untouched(&probes[2]));
    assert_int_equal(room_calls, 1);
    rig_close(&rig);
}

enum { Y_SLOT = 3 };

/* The entry's `user` points to its salt, and the stream's model follows the callbacks' order. */
static void check_step(const penstock_result *result, const penstock_entry *const *entries,
                       size_t count, void *user)
{
    struct stream *stream = user;
    const penstock_entry *entry = entries[0];
    assert_int_equal(count, 1);
    assert_int_equal(entry->sizes[Y_SLOT], result->status == 0 ? sizeof stream->model : 0);
    if (result->status != 0) {
        assert_int_equal(result->status, PENSTOCK_EOVERFLOW);
        assert_int_equal(result->needed[Y_SLOT], 3 * sizeof(uint64_t));
        return;
    }
    uint64_t salt = *(const uint64_t *)entry->user;
    stream->model[0] = stream->model[0] * 31 + salt;
    stream->model[1] = stream->model[1] * 31 + salt + stream->words - 1;
    stream->wrong += memcmp(entry->data[Y_SLOT], stream->model, sizeof stream->model) != 0;
    stream->successes++;
}

static void queue_step(penstock_queue *queue, uint64_t *salt, enum step_action action)
{
    uint64_t sizes[6] = {[Y_SLOT] =
                             action == OVERFLOW ? PENSTOCK_FITTING_SIZE : 100 * sizeof *salt};
    penstock_entry *entry;
    assert_ok(penstock_queue_reserve(queue, 1, sizes, &entry));
    penstock_shape shapes[] = {{{0}}, {.block = {1}}};
    assert_ok(penstock_queue_submit(
        queue, &(penstock_batch){PENSTOCK_BATCH_INIT, .items = 1, .shapes = shapes,
                                 .shape_count = LENGTH(shapes), .user = salt,
                                 BINDINGS(penstock_bind_nothing(), penstock_bind_uint(*salt),
                                          penstock_bind_int(action))}));
}

static void assert_one_order(bool only_closes)
{
    rig_open_for_guarded_streams(&rig, for_runs((penstock_options){0}));
    struct stream stream;
    assert_ok(stream_plan(&stream, &rig,
                          (penstock_pipeline_options){.flags = PENSTOCK_PIPELINE_SKIP_FAILED},
                          (penstock_slot){.data_size = 64}));
    penstock_queue_options options = {PENSTOCK_QUEUE_INIT, check_step, .user = &stream};
    penstock_queue *other;
    assert_ok(penstock_queue_create(stream.pipeline, &options, &rig.queue));
    assert_ok(penstock_queue_create(stream.pipeline, &options, &other));
    struct step steps[COUNT] = {0};
    uint64_t salts[COUNT][2];
    pid_t worker = rig_hold_worker(&rig);
    for (size_t i = 0; i < COUNT; i++) {
        salts[i][0] = 1000 + i;
        salts[i][1] = 2000 + i;
        queue_step(other, &salts[i][0], i == 4 ? OVERFLOW : SUCCEED);
        queue_step(rig.queue, &salts[i][1], SUCCEED);
        assert_ok(step_submit(&steps[i], &stream, SUCCEED));
    }
    release_worker(worker);
    if (only_closes) {
        assert_ok(penstock_queue_close(other, NULL, NULL));
        assert_int_equal(steps[COUNT - 2].calls, 1);
        other = NULL;
    }
    REPEAT_UNTIL(steps[COUNT - 1].calls > 0, (rig_turn(&rig), penstock_queue_dispatch(other, 0)));
    assert_steps(steps, COUNT, 0);
    assert_stream(&stream, 3 * COUNT - 1);
    rig_close(&rig);
}

TEST(state_and_lengths_follow_one_order_across_queues_and_the_pipeline)
{
    assert_one_order(false);
}

TEST(a_queue_that_waits_runs_the_earlier_callbacks_of_its_own_thread)
{
    assert_one_order(true);
}
