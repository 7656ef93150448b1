/* Tests that in-out slots change exactly once, or not at all. faults/test_injection.c checks the
 * same while it kills workers. */
#include "support/probes.h"
#include "support/processes.h"

#include <string.h>
#include <unistd.h>

static struct rig rig;

static void open_for_in_outs(penstock_options options, penstock_pipeline_options plan)
{
    rig_open_for_faults(&rig, options);
    assert_ok(rig_plan_in_out_probes(&rig, plan));
    rig.may_replay = true;
}

TEST(a_fault_leaves_its_in_out_as_it_was_and_the_others_change_once)
{
    open_for_in_outs((penstock_options){0}, (penstock_pipeline_options){0});
    struct probe probes[9];
    for (unsigned i = 0; i < LENGTH(probes); i++)
        assert_ok(
            probe_prepare(&probes[i], &rig, i == 7 ? 0 : 300000 - i, i == 4 ? TRAP : COMPUTE));
    rig_start_together(&rig, probes, LENGTH(probes));
    rig_drain(&rig);
    assert_right_and_in_order(probes, 4);
    assert_failed(&probes[4], PENSTOCK_EFAULT, "faulted");
    assert_true(probe_is_untouched(&probes[4]));
    assert_right_and_in_order(probes + 5, 4);
    for (size_t i = 0; i < LENGTH(probes); i++)
        probe_release(&probes[i]);
    rig_buffer(&rig, NULL, 32 * MIB);
    rig_close(&rig);
}

enum { ANY = PENSTOCK_SLOT_ANY_SIZE | PENSTOCK_SLOT_OPTIONAL };

TEST(in_outs_share_a_buffer_at_odd_offsets_and_touch_nothing_else)
{
    enum { A = 3, A_SIZE = MIB + 5, B = 2 * MIB + 1, B_SIZE = MIB - 7, WHOLE = 4 * MIB };
    rig_open(&rig, (penstock_options){0},
             "__global__ void k(char *a, char *none, const char *x, char *b, int na, int nb) {\n"
             "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
             "    if (i < na) a[i] += *x;\n"
             "    if (i < nb && !none) b[i] += 2;\n"
             "}\n");
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){SLOTS(
                                 {"a", PENSTOCK_SLOT_INOUT}, {"none", PENSTOCK_SLOT_INOUT, ANY},
                                 {"x", PENSTOCK_SLOT_INPUT, ANY}, {"b", PENSTOCK_SLOT_INOUT, ANY},
                                 {"na", PENSTOCK_SLOT_COUNT}, {"nb", PENSTOCK_SLOT_SCALAR})}));
    penstock_buffer *whole = rig_buffer(&rig, NULL, WHOLE);
    penstock_batch batch = {.items = A_SIZE,
                            BINDINGS(penstock_bind_range(whole, A, A_SIZE), penstock_bind_nothing(),
                                     penstock_bind_buffer(rig_buffer(&rig, "\1", 1)),
                                     penstock_bind_range(whole, B, B_SIZE), penstock_bind_nothing(),
                                     penstock_bind_int(B_SIZE))};
    assert_ok(rig_run(&rig, batch));
    assert_ok(rig_run(&rig, batch));
    char *bytes = penstock_buffer_data(whole);
    assert_true(is_filled(bytes + A, A_SIZE, POISON + 2) &&
                is_filled(bytes + B, B_SIZE, POISON + 4));
    memset(bytes + A, POISON, A_SIZE);
    memset(bytes + B, POISON, B_SIZE);
    assert_true(is_filled(bytes, WHOLE, POISON));

    ((penstock_binding *)batch.bindings)[2] = penstock_bind_range(whole, A + A_SIZE - 1, 1);
    assert_refused(rig_run(&rig, batch), PENSTOCK_EINVAL, "the in-out \"a\" overlaps \"x\"");
    rig_compile(&rig, "__global__ void k(const char *a) {}");
    assert_refused(rig_plan(&rig, (penstock_pipeline_options){SLOTS({"a", PENSTOCK_SLOT_INOUT})}),
                   PENSTOCK_EINVAL, "an in-out needs a pointer that is not const");
    rig_close(&rig);
}

static void submit_again(penstock_pipeline *pipeline, void *probe)
{
    (void)pipeline;

    assert_ok(probe_submit(probe));
}

TEST(shadows_wait_for_each_other_and_never_for_the_pool)
{
    struct probe probes[3];
    open_for_in_outs(
        (penstock_options){.pool_bytes = 6 * MIB, .shadow_bytes = MIB},
        (penstock_pipeline_options){.on_queue_room = submit_again, .user = &probes[1]});
    assert_ok(probe_prepare(&probes[0], &rig, MIB / 4 + 1, COMPUTE));
    assert_refused(probe_submit(&probes[0]), PENSTOCK_E2BIG, "shadow_bytes is 1048576");
    probe_release(&probes[0]);

    /* These batches fill the pool. The first belongs to a different pipeline from the one that
     * waits for space. */
    assert_ok(probe_prepare(&probes[1], &rig, MIB / 4, DAWDLE));
    assert_ok(rig_plan_in_out_probes(&rig, (penstock_pipeline_options){0}));
    assert_ok(probe_prepare(&probes[2], &rig, MIB / 4, COMPUTE));
    probe_start(&probes[0], &rig, MIB / 4, COMPUTE);
    assert_refused(probe_submit(&probes[1]), PENSTOCK_EAGAIN, "no room for a shadow");
    RUN_UNTIL(&rig, probes[1].id != 0);
    assert_ok(probe_submit_wait(&probes[2]));
    assert_right_and_in_order(probes, 3);
    rig_close(&rig);
}

static bool resubmitting;

static void resubmit(struct probe *probe)
{
    int status = resubmitting ? probe_submit(probe) : 0;
    assert_true(status == 0 || status == PENSTOCK_EAGAIN);
}

static void resubmit_on_room(penstock_pipeline *pipeline, void *probe)
{
    (void)pipeline;
    resubmit(probe);
}

TEST(callbacks_that_submit_again_do_not_starve_others_of_shadows)
{
    struct probe probes[3];
    open_for_in_outs(
        (penstock_options){.shadow_bytes = 4096},
        (penstock_pipeline_options){.on_queue_room = resubmit_on_room, .user = &probes[0]});
    resubmitting = true;
    probe_start(&probes[0], &rig, 1024, COMPUTE);
    probes[0].then = resubmit;
    assert_ok(rig_plan_in_out_probes(
        &rig, (penstock_pipeline_options){.on_queue_room = submit_again, .user = &probes[1]}));
    assert_ok(probe_prepare(&probes[1], &rig, 1024, COMPUTE));
    assert_ok(probe_prepare(&probes[2], &rig, 1024, COMPUTE));
    assert_refused(probe_submit(&probes[1]), PENSTOCK_EAGAIN, NULL);
    probes[2].deadline_ms = 60000;
    assert_ok(probe_submit_wait(&probes[2]));
    assert_right_and_in_order(probes + 1, 2);
    unsigned calls = probes[0].calls;
    RUN_UNTIL(&rig, probes[0].calls > calls + 3);
    resubmitting = false;
    rig_close(&rig);
}

TEST(by_default_shadows_take_no_memory_until_a_pipeline_needs_them)
{
    penstock_options too_much =
        with_test_defaults((penstock_options){.shadow_bytes = UINT64_C(1) << 50});
    assert_refused(penstock_open(&too_much, &rig.runtime), PENSTOCK_ENOMEM, "shadow_bytes needs");
    rig_open_for_probes(&rig, (penstock_options){.pool_bytes = MIB});
    assert_int_equal(bytes_held_open(getpid(), "penstock-shadows"), 0);
    assert_ok(rig_plan_in_out_probes(&rig, (penstock_pipeline_options){0}));
    assert_true(bytes_held_open(getpid(), "penstock-shadows") >= MIB);
    rig_close(&rig);
}

static int add_one(penstock_buffer *buffer, uint64_t offset, penstock_done_fn *on_done);

static void add_up_to_five(const penstock_result *result, void *buffer)
{
    assert_ok(result->status);
    if (*(char *)penstock_buffer_data(buffer) < 5)
        assert_ok(add_one(buffer, 0, add_up_to_five));
}

static int add_one(penstock_buffer *buffer, uint64_t offset, penstock_done_fn *on_done)
{
    penstock_batch batch = {PENSTOCK_BATCH_INIT, .items = 2,
                            BINDINGS(penstock_bind_range(buffer, offset, 2)), .on_done = on_done,
                            .user = buffer};
    return penstock_submit(rig.pipeline, &batch, NULL);
}

TEST(an_in_out_of_an_outstanding_batch_cannot_be_bound_again)
{
    rig_open(&rig, (penstock_options){0},
             "__global__ void k(char *x) { if (threadIdx.x < 2) x[threadIdx.x]++; }");
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){SLOTS({"x", PENSTOCK_SLOT_INOUT})}));
    penstock_buffer *x = rig_buffer(&rig, (char[6]){0}, 6);
    assert_ok(add_one(x, 0, add_up_to_five));
    assert_ok(add_one(x, 4, expect_success));
    assert_refused(add_one(x, 1, expect_success), PENSTOCK_EINVAL, "in-out of an open batch");
    assert_refused(add_one(x, 3, expect_success), PENSTOCK_EINVAL, "in-out of an open batch");
    assert_ok(add_one(x, 2, expect_success));
    for (int round = 0; round < 5; round++)
        rig_drain(&rig);
    assert_memory_equal(penstock_buffer_data(x), ((char[]){5, 5, 1, 1, 1, 1}), 6);
    rig_close(&rig);
}
