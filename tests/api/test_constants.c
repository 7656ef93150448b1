/* Tests constants that pipelines share, and that are rewritten in order with the batches. */
#include "support/rig.h"

#include <signal.h>

static struct rig rig;

static const char source[] =
    "__global__ void last(const int *table, int *y, int deed, int count) {\n"
    "    if (deed) __trap();\n"
    "    *y = count > 0 ? table[count - 1] : -1;\n"
    "}\n";

static int plan(penstock_slot table)
{
    table.name = "table";
    table.kind = PENSTOCK_SLOT_CONSTANT;
    return rig_plan(&rig, (penstock_pipeline_options){SLOTS(
                              table, {"y", PENSTOCK_SLOT_OUTPUT}, {"deed", PENSTOCK_SLOT_SCALAR},
                              {"count", PENSTOCK_SLOT_COUNT, .count_of = "table"})});
}

static const int *submit(penstock_pipeline *pipeline, penstock_binding table, bool traps)
{
    penstock_buffer *y = rig_buffer(&rig, NULL, sizeof(int));
    assert_ok(penstock_submit(
        pipeline,
        &(penstock_batch){PENSTOCK_BATCH_INIT, .items = 1,
                          BINDINGS(table, penstock_bind_buffer(y), penstock_bind_int(traps)),
                          .on_done = ignore_result},
        NULL));
    return penstock_buffer_data(y);
}

static int last_of(penstock_pipeline *pipeline)
{
    const int *y = submit(pipeline, penstock_bind_nothing(), false);
    rig_drain(&rig);
    return *y;
}

TEST(a_shared_constant_is_on_the_device_once_and_goes_with_its_last_user)
{
    enum { USERS = 3 };
    static int table[MIB];
    /* The device has space for one table, one granule of small constants, and one batch. */
    give_orders("TEST_DEVICE_BYTES=%ju", (uintmax_t)(9 * MIB));
    rig_open(&rig, (penstock_options){.worker_path = TEST_WORKER_PATH}, source);
    for (int round = 1; round <= 2; round++) {
        penstock_constant *shared;
        table[MIB - 1] = round;
        assert_ok(penstock_constant_create(rig.runtime, table, sizeof table, &shared));
        penstock_pipeline *pipelines[USERS];
        for (size_t i = 0; i < USERS; i++) {
            assert_ok(plan((penstock_slot){.constant = i > 0 ? shared : NULL}));
            pipelines[i] = rig.pipeline;
        }
        assert_int_equal(last_of(pipelines[0]), -1);
        assert_ok(penstock_pipeline_set_constant(pipelines[0], "table", shared));
        penstock_constant_release(shared);
        assert_int_equal(last_of(pipelines[1]), round);
        assert_ok(penstock_pipeline_rewrite(pipelines[1], "table", &(int){9}, sizeof(int)));
        for (size_t i = 0; i < USERS; i++) {
            assert_int_equal(last_of(pipelines[i]), i == 1 ? 9 : round);
            penstock_pipeline_release(pipelines[i]);
        }
    }
    rig_close(&rig);
}

TEST(an_idle_pipeline_needs_no_space_for_two_and_a_constant_that_did_not_fit_is_retried)
{
    static int table[MIB];
    give_orders("TEST_DEVICE_BYTES=%ju", (uintmax_t)(7 * MIB));
    rig_open(&rig, (penstock_options){.worker_path = TEST_WORKER_PATH}, source);
    assert_ok(plan((penstock_slot){.data = table, .data_size = sizeof table}));
    penstock_pipeline *first = rig.pipeline;
    assert_int_equal(last_of(first), 0);
    table[MIB - 1] = 1;
    assert_ok(penstock_pipeline_rewrite(first, "table", table, sizeof table));
    assert_int_equal(last_of(first), 1);

    penstock_constant *second;
    assert_ok(penstock_constant_create(rig.runtime, table, sizeof table, &second));
    assert_ok(plan((penstock_slot){.constant = second}));
    assert_refused(rig_run(&rig, (penstock_batch){0}), PENSTOCK_ENOMEM, "no room for a constant");
    penstock_pipeline_release(first);
    assert_ok(penstock_pipeline_set_constant(rig.pipeline, "table", second));
    assert_int_equal(last_of(rig.pipeline), 1);
    rig_close(&rig);
}

TEST(each_batch_sees_the_contents_from_its_submit_even_when_it_is_replayed)
{
    enum { BATCHES = 20, CULPRIT = 9 };
    rig_open_unguarded(&rig, (penstock_options){0}, source);
    assert_ok(plan((penstock_slot){0}));
    pid_t worker = rig_hold_worker(&rig);
    int table[BATCHES];
    const int *results[BATCHES];
    penstock_buffer *copies[BATCHES];
    for (size_t i = 0; i < BATCHES; i++) {
        table[i] = 100 + (int)i;
        assert_ok(penstock_pipeline_rewrite(rig.pipeline, "table", table, (i + 1) * sizeof *table));
        copies[i] = rig_buffer(&rig, NULL, sizeof table);
        results[i] = submit(rig.pipeline, penstock_bind_read(copies[i]), i == CULPRIT);
    }
    kill(worker, SIGCONT);
    rig_drain(&rig);
    assert_int_equal(rig_health(&rig).workers_lost, 1);
    for (size_t i = 0; i < BATCHES; i++) {
        const int *copy = penstock_buffer_data(copies[i]);
        if (i == CULPRIT)
            continue;
        assert_int_equal(*results[i], table[i]);
        assert_memory_equal(copy, table, (i + 1) * sizeof *table);
        assert_true(is_filled(copy + i + 1, (BATCHES - i - 1) * sizeof *table, POISON));
    }
    rig_close(&rig);
}

TEST(a_rewrite_that_is_refused_leaves_the_old_contents)
{
    struct rig other;
    penstock_constant *foreign;
    rig_open(&other, (penstock_options){.device = "cpu"}, NULL);
    assert_ok(penstock_constant_create(other.runtime, "1234", 4, &foreign));
    rig_open(&rig, (penstock_options){0}, source);
    assert_refused(plan((penstock_slot){.constant = foreign}), PENSTOCK_EINVAL, "another runtime");
    assert_refused(plan((penstock_slot){.constant = foreign, .data = "1234", .data_size = 4}),
                   PENSTOCK_EINVAL, "that has no data");

    assert_ok(plan((penstock_slot){.data = &(int){7}, .data_size = sizeof(int)}));
    assert_refused(penstock_pipeline_set_constant(rig.pipeline, "table", foreign), PENSTOCK_EINVAL,
                   "another runtime");
    assert_refused(penstock_pipeline_rewrite(rig.pipeline, "table", "123", 3), PENSTOCK_EINVAL,
                   "whole number");
    assert_refused(penstock_pipeline_rewrite(rig.pipeline, "table", NULL, 4), PENSTOCK_EINVAL,
                   "data");
    assert_refused(penstock_pipeline_rewrite(rig.pipeline, "tabel", "1234", 4), PENSTOCK_EINVAL,
                   "no slot is named \"tabel\"");
    assert_refused(penstock_pipeline_rewrite(rig.pipeline, "y", "1234", 4), PENSTOCK_EINVAL,
                   "an output and not a constant");
    assert_refused(
        rig_run(&rig, (penstock_batch){BINDINGS(penstock_bind_write(rig_buffer(&rig, NULL, 4)))}),
        PENSTOCK_EINVAL, "penstock_pipeline_rewrite()");
    assert_int_equal(last_of(rig.pipeline), 7);
    rig_close(&rig);
    rig_close(&other);
}
