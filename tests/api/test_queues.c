/* Tests a queue's results, its back-pressure, its refusals and its statistics. */
#include "support/runs.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COUNT = 20, UNIT = PENSTOCK_BUFFER_ALIGNMENT };

static struct rig rig;
static struct probe probes[COUNT];
static unsigned room_calls;

static void count_room(penstock_queue *queue, void *user)
{
    assert_ptr_equal(queue, rig.queue);
    ++*(unsigned *)user;
}

static void open_queue(penstock_queue_options options)
{
    room_calls = 0;
    options.on_room = options.on_room ? options.on_room : count_room;
    options.user = &room_calls;
    assert_ok(rig_queue_probes(&rig, options));
}

static void open_rig(penstock_queue_options options)
{
    rig_open_for_probes(&rig, for_runs((penstock_options){0}));
    open_queue(options);
}

static void prepare_all(void)
{
    for (unsigned i = 0; i < COUNT; i++)
        assert_ok(probe_prepare(&probes[i], &rig, 1 + 53 * i % 700, COMPUTE));
}

static int reserve(uint64_t items)
{
    penstock_entry *entry = &(penstock_entry){0};
    int status = penstock_queue_reserve(rig.queue, items, NULL, &entry);
    assert_true((status == 0) == (entry != NULL));
    return status;
}

TEST(batches_with_their_own_lengths_and_scalars_share_one_callback)
{
    open_rig((penstock_queue_options){0});
    rig_warm_up(&rig);
    prepare_all();
    rig_start_together(&rig, probes, COUNT);
    rig_drain(&rig);
    assert_right_and_in_order(probes, COUNT);
    for (size_t i = 0; i < COUNT; i++)
        assert_true(probes[i].called_with == COUNT && probes[i].group_size == COUNT);
    assert_int_equal(room_calls, 0);
    rig_close(&rig);
}

/* The slab holds about ten batches, and the ring of entries wraps at other places than it does. */
TEST(the_slab_and_the_entries_wrap_around)
{
    static struct probe many[600];
    open_rig((penstock_queue_options){.slot_bytes = 37 * UNIT, .limit = 13});
    rig_warm_up(&rig);
    size_t longest = 0;
    for (size_t next = 0, ended = 0; next < LENGTH(many);) {
        pid_t worker = rig_hold_worker(&rig);
        rig_allow_runs(&rig);
        for (int status = 0; status == 0 && next < LENGTH(many); next += status == 0) {
            unsigned items = 1 + (unsigned)next * 131 % (next % 50 == 7 ? 37 * UNIT / 4 : 300);
            assert_ok(probe_prepare(&many[next], &rig, items, next % 41 == 5 ? TRAP : COMPUTE));
            status = probe_submit(&many[next]);
            assert_true(status == 0 || status == PENSTOCK_EAGAIN);
        }
        release_worker(worker);
        /* An empty slab starts again from its beginning, so this waits for only one callback. */
        REPEAT_UNTIL(many[ended].calls > 0, penstock_queue_dispatch(rig.queue, -1));
        while (ended < next && many[ended].calls > 0)
            ended++;
    }
    rig_drain(&rig);
    for (size_t i = 0; i < LENGTH(many); i++) {
        assert_true(many[i].calls == 1 && many[i].place == many[0].place + i);
        assert_true(many[i].deed == TRAP ? many[i].status == PENSTOCK_EFAULT : many[i].right);
        longest = many[i].called_with > longest ? many[i].called_with : longest;
    }
    assert_true(longest > 1);
    rig_close(&rig);
}

/* The cancelled batch frees the slab's start, while the worker is held with the others. */
TEST(a_range_that_does_not_fit_at_the_slabs_end_goes_to_its_start)
{
    enum { ITEMS = 10 * UNIT / sizeof(unsigned) };
    open_rig((penstock_queue_options){.slot_bytes = 35 * UNIT});
    rig_warm_up(&rig);
    pid_t worker = rig_hold_worker(&rig);
    for (size_t i = 0; i < 3; i++)
        probe_start(&probes[i], &rig, ITEMS, COMPUTE);
    assert_refused(reserve(ITEMS), PENSTOCK_EAGAIN, "slab is full");
    assert_ok(reserve(1));
    assert_ok(penstock_cancel(rig.runtime, probes[0].id));
    RUN_UNTIL(&rig, room_calls > 0);
    probe_start(&probes[3], &rig, ITEMS, COMPUTE);
    assert_refused(reserve(1), PENSTOCK_EAGAIN, "slab is full");
    release_worker(worker);
    rig_drain(&rig);
    assert_right_and_in_order(probes + 1, 3);
    assert_ok(reserve(35 * UNIT / sizeof(unsigned)));
    assert_refused(reserve(35 * UNIT / sizeof(unsigned) + 1), PENSTOCK_E2BIG, "slot_bytes is 8960");
    rig_close(&rig);
}

TEST(an_unordered_queue_calls_back_at_once_but_frees_space_in_order)
{
    enum { LIMIT = 6 };
    rig_open_for_probes(&rig, for_runs((penstock_options){0}));
    assert_ok(
        rig_plan_probes(&rig, (penstock_pipeline_options){.flags = PENSTOCK_PIPELINE_UNORDERED}));
    open_queue((penstock_queue_options){.limit = LIMIT});
    rig_warm_up(&rig);
    prepare_all();
    pid_t worker = rig_hold_worker(&rig);
    submit_as_run(&rig, probes, LIMIT);
    assert_refused(reserve(1), PENSTOCK_EAGAIN, "its limit");
    for (size_t i = 2; i-- > 0;) {
        assert_int_equal(room_calls, 0);
        assert_refused(reserve(1), PENSTOCK_EAGAIN, "its limit");
        assert_ok(penstock_cancel(rig.runtime, probes[i].id));
        RUN_UNTIL(&rig, probes[i].calls > 0);
        assert_failed(&probes[i], PENSTOCK_ECANCELED, "cancelled");
    }
    assert_int_equal(room_calls, 1);
    submit_as_run(&rig, probes + LIMIT, 2);
    assert_refused(reserve(1), PENSTOCK_EAGAIN, "its limit");
    release_worker(worker);
    rig_drain(&rig);
    assert_right_and_in_order(probes + 2, LIMIT - 2);
    assert_right_and_in_order(probes + LIMIT, 2);
    rig_close(&rig);
}

static void refill(penstock_queue *queue, void *user)
{
    count_room(queue, user);
    assert_ok(probe_submit(&probes[COUNT - 1]));
}

TEST(the_limit_is_the_queues_own_and_on_room_comes_once)
{
    rig_open_for_probes(&rig, for_runs((penstock_options){0}));
    assert_ok(rig_plan_probes(&rig, (penstock_pipeline_options){.queue_limit = COUNT - 1}));
    rig_warm_up(&rig);
    struct probe plain;
    assert_ok(probe_prepare(&plain, &rig, 10, COMPUTE));
    open_queue((penstock_queue_options){.limit = COUNT - 1, .on_room = refill});
    prepare_all();
    penstock_stats before = rig_pipeline_stats(&rig);
    pid_t worker = rig_hold_worker(&rig);
    submit_as_run(&rig, probes, COUNT - 1);
    for (int i = 0; i < 3; i++)
        assert_refused(reserve(1), PENSTOCK_EAGAIN, "its limit");
    assert_ok(probe_submit(&plain));
    penstock_stats held = rig_pipeline_stats(&rig);
    assert_int_equal(held.accepted - before.accepted, COUNT);
    assert_int_equal(held.open, COUNT);
    assert_int_equal(held.refused, 3);
    release_worker(worker);
    RUN_UNTIL(&rig, probes[COUNT - 1].calls > 0 && plain.calls > 0);
    assert_right_and_in_order(probes, COUNT);
    assert_true(plain.right);
    assert_int_equal(room_calls, 1);
    penstock_stats after = rig_pipeline_stats(&rig);
    assert_int_equal(after.succeeded - before.succeeded, COUNT + 1);
    assert_int_equal(after.open, 0);
    rig_close(&rig);
}

static void check_counted(struct probe *probe)
{
    assert_true(rig_pipeline_stats(&rig).succeeded >= probe->place + 1);
}

TEST(statistics_have_a_batch_by_its_callback_and_no_padding)
{
    open_rig((penstock_queue_options){0});
    rig_warm_up(&rig);
    uint64_t items = 10 * rig.ended;
    prepare_all();
    for (size_t i = 0; i < COUNT; i++) {
        probes[i].then = check_counted;
        items += probes[i].items;
    }
    pid_t worker = rig_hold_worker(&rig);
    submit_as_run(&rig, probes, COUNT);
    release_worker(worker);
    rig_drain(&rig);
    penstock_stats stats = rig_pipeline_stats(&rig);
    assert_int_equal(stats.succeeded, rig.ended);
    assert_int_equal(stats.flights, rig.ended - COUNT + 1);
    assert_int_equal(stats.items, items);
    assert_int_equal(stats.uploaded_bytes, items * sizeof(unsigned));
    assert_int_equal(stats.downloaded_bytes, items * sizeof(unsigned));
    assert_true(stats.latency_ns > 0 && stats.latency_p50_ns > 0);
    rig_close(&rig);
}

static void ignore_entries(const penstock_result *result, const penstock_entry *const *entries,
                           size_t count, void *user)
{
    (void)entries;
    (void)count;
    expect_success(result, user);
}

static int try_create(penstock_queue_options options)
{
    options.size = sizeof options;
    options.on_done = ignore_entries;
    penstock_queue *queue = (penstock_queue *)&options;
    int status = penstock_queue_create(rig.pipeline, &options, &queue);
    assert_true((status == 0) == (queue != NULL));
    assert_ok(penstock_queue_close(queue, NULL, NULL));
    return status;
}

TEST(a_queue_that_cannot_be_made_is_refused_and_keeps_nothing)
{
    rig_open_for_probes(&rig, for_runs((penstock_options){.pool_bytes = 4 * MIB}));
    penstock_queue_options options = {PENSTOCK_QUEUE_INIT};
    penstock_queue *queue;
    assert_refused(penstock_queue_create(NULL, &options, &queue), PENSTOCK_EINVAL, "pipeline");
    assert_refused(penstock_queue_create(rig.pipeline, &options, NULL), PENSTOCK_EINVAL, "queue");
    assert_refused(penstock_queue_create(rig.pipeline, NULL, &queue), PENSTOCK_EINVAL, NULL);
    assert_refused(penstock_queue_create(rig.pipeline, &options, &queue), PENSTOCK_EINVAL,
                   "no on_done");
    assert_refused(penstock_queue_create(rig.pipeline, &(penstock_queue_options){0}, &queue),
                   PENSTOCK_EINVAL, "PENSTOCK_QUEUE_INIT");
    assert_refused(try_create((penstock_queue_options){.flags = 1}), PENSTOCK_ENOTSUP, NULL);
    assert_refused(try_create((penstock_queue_options){.limit = PENSTOCK_MAX_QUEUE_LIMIT + 1}),
                   PENSTOCK_E2BIG, "at most");
    assert_refused(try_create((penstock_queue_options){.slot_bytes = 2 * MIB + 1}), PENSTOCK_E2BIG,
                   "lower slot_bytes");
    assert_refused(try_create((penstock_queue_options){.slot_bytes = UINT64_MAX}), PENSTOCK_E2BIG,
                   "lower slot_bytes");
    assert_ok(try_create((penstock_queue_options){.slot_bytes = 2 * MIB}));

    /* The default slab is a sixteenth of the pool. */
    rig_buffer(&rig, NULL, 4 * MIB - 4 * MIB / 16);
    assert_ok(try_create((penstock_queue_options){0}));
    rig_buffer(&rig, NULL, 1);
    assert_refused(try_create((penstock_queue_options){0}), PENSTOCK_EAGAIN, "the queue's slab");
    rig_begin_close(&rig, PENSTOCK_CLOSE_DRAIN);
    assert_refused(try_create((penstock_queue_options){0}), PENSTOCK_ECLOSED, NULL);
    rig_await_close(&rig);
}

/* Submits a batch of a probe's kernel, with `x` for its input. */
static int try_submit(penstock_binding x, penstock_batch batch)
{
    penstock_batch whole = {PENSTOCK_BATCH_INIT, .items = batch.items, .on_done = batch.on_done,
                            BINDINGS(x, penstock_bind_nothing(), penstock_bind_nothing(),
                                     penstock_bind_uint(1), penstock_bind_int(COMPUTE),
                                     penstock_bind_int(0))};
    whole.binding_count = batch.binding_count ? batch.binding_count : whole.binding_count;
    return penstock_queue_submit(rig.queue, &whole);
}

TEST(a_refused_batch_keeps_its_reservation)
{
    rig_open_for_probes(&rig, for_runs((penstock_options){0}));
    rig_warm_up(&rig);
    assert_ok(penstock_queue_create(
        rig.pipeline, &(penstock_queue_options){PENSTOCK_QUEUE_INIT, ignore_entries}, &rig.queue));
    penstock_buffer *buffer = rig_buffer(&rig, NULL, 40);
    const penstock_binding nothing = penstock_bind_nothing();
    const penstock_batch ten = {.items = 10};
    penstock_entry *entry;
    assert_refused(penstock_queue_reserve(NULL, 1, NULL, &entry), PENSTOCK_EINVAL, "queue");
    assert_refused(penstock_queue_reserve(rig.queue, 1, NULL, NULL), PENSTOCK_EINVAL, "entry");
    assert_refused(penstock_queue_submit(NULL, NULL), PENSTOCK_EINVAL, "queue");
    assert_refused(penstock_queue_dispatch(NULL, 0), PENSTOCK_EINVAL, "queue");
    assert_refused(try_submit(nothing, ten), PENSTOCK_EINVAL, "no batch is reserved");
    assert_true(reserve(UINT64_MAX) != 0);

    assert_ok(reserve(1000));
    assert_ok(reserve(10));
    assert_refused(penstock_queue_submit(rig.queue, NULL), PENSTOCK_EINVAL, NULL);
    assert_refused(try_submit(nothing, (penstock_batch){.items = 11}), PENSTOCK_EINVAL,
                   "11 items take 44 bytes");
    assert_refused(try_submit(nothing, (penstock_batch){.items = 10, .on_done = ignore_result}),
                   PENSTOCK_EINVAL, "leave that of the batch NULL");
    assert_refused(try_submit(nothing, (penstock_batch){.items = 10, .binding_count = 3}),
                   PENSTOCK_EINVAL, "salt");
    assert_refused(try_submit(penstock_bind_buffer(buffer), ten), PENSTOCK_EINVAL, "queue's slab");
    assert_refused(try_submit(penstock_bind_read(buffer), ten), PENSTOCK_EINVAL, "write or a read");
    assert_refused(try_submit(penstock_bind_size(44), ten), PENSTOCK_EINVAL, "40 were reserved");
    assert_refused(try_submit(penstock_bind_size(36), ten), PENSTOCK_EINVAL, "the range has 36");
    uint64_t accepted = rig_pipeline_stats(&rig).accepted;
    assert_ok(try_submit(nothing, ten));
    assert_refused(try_submit(nothing, ten), PENSTOCK_EINVAL, "no batch is reserved");
    assert_int_equal(rig_pipeline_stats(&rig).accepted, accepted + 1);

    assert_ok(reserve(10));
    penstock_pipeline_release(rig.pipeline);
    assert_refused(try_submit(nothing, ten), PENSTOCK_EINVAL, "has been released");
    assert_ok(penstock_queue_close(rig.queue, NULL, NULL));
    rig.queue = NULL;
    rig_close(&rig);
}

static void block_and_resubmit(struct probe *probe)
{
    assert_refused(penstock_queue_dispatch(rig.queue, 0), PENSTOCK_EINVAL, "must not dispatch");
    assert_refused(penstock_queue_close(rig.queue, NULL, NULL), PENSTOCK_EINVAL, "must not block");
    if (probe + 2 < probes + COUNT)
        assert_ok(probe_submit(probe + 2));
}

static penstock_queue *other;

static void block_for_other(struct probe *probe)
{
    (void)probe;
    assert_ok(penstock_queue_dispatch(other, 0));
    assert_refused(penstock_queue_dispatch(other, 1), PENSTOCK_EINVAL, "must not block");
    assert_refused(penstock_queue_close(other, NULL, NULL), PENSTOCK_EINVAL, "must not block");
}

TEST(no_callback_can_block_for_a_queue)
{
    open_rig((penstock_queue_options){0});
    other = rig.queue;
    for (size_t i = 0; i < 2; i++) {
        rig.queue = NULL;
        if (i == 1)
            assert_ok(rig_queue_probes(&rig, (penstock_queue_options){0}));
        assert_ok(probe_prepare(&probes[i], &rig, 10, COMPUTE));
        probes[i].then = block_for_other;
        assert_ok(probe_submit(&probes[i]));
        rig_drain(&rig);
    }
    assert_right_and_in_order(probes, 2);
    assert_ok(penstock_queue_close(other, NULL, NULL));
    rig_close(&rig);
}

TEST(a_callback_can_submit_but_not_block)
{
    open_rig((penstock_queue_options){.limit = 4});
    rig_warm_up(&rig);
    prepare_all();
    for (size_t i = 0; i < COUNT; i++)
        probes[i].then = block_and_resubmit;
    rig_start_together(&rig, probes, 2);
    RUN_UNTIL(&rig, probes[COUNT - 1].calls > 0);
    assert_right_and_in_order(probes, COUNT);
    assert_int_equal(probes[0].called_with, 2);
    rig_close(&rig);
}

TEST(a_forked_child_is_refused_and_the_parent_is_unharmed)
{
    open_rig((penstock_queue_options){0});
    rig_warm_up(&rig);
    prepare_all();
    pid_t worker = rig_hold_worker(&rig);
    submit_as_run(&rig, probes, COUNT - 1);
    assert_ok(reserve(1));
    pid_t child = fork();
    if (child == 0) {
        penstock_queue *queue = rig.queue;
        bool is_refused =
            try_submit(penstock_bind_nothing(), (penstock_batch){.items = 1}) == PENSTOCK_EFORKED &&
            probe_submit(&probes[COUNT - 1]) == PENSTOCK_EFORKED &&
            penstock_queue_dispatch(queue, 0) == PENSTOCK_EFORKED &&
            penstock_queue_close(queue, NULL, NULL) == PENSTOCK_EFORKED &&
            rig_queue_probes(&rig, (penstock_queue_options){0}) == PENSTOCK_EFORKED;
        _exit(is_refused ? 0 : 1);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_ok(probe_submit(&probes[COUNT - 1]));
    release_worker(worker);
    assert_int_equal(status, 0);
    rig_drain(&rig);
    assert_right_and_in_order(probes, COUNT);
    assert_int_equal(probes[0].called_with, COUNT);
    rig_close(&rig);
}
