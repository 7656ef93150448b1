/* Tests where a queue's callbacks run, how its thread is woken, and how it closes. */
#include "support/probes.h"
#include "support/processes.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { COUNT = 10, PRODUCERS = 4, STREAMED = 400 };

static uv_loop_t loop;
static struct rig rig;

/* A thread with a queue. It asserts nothing, since only the main thread can fail a test. */
static struct producer {
    struct rig rig; /* its own, with the runtime and the pipeline of the test's */
    uv_loop_t loop;
    pthread_t thread;
    size_t count;
    bool closes; /* its queue, once it has submitted all; otherwise the runtime's close does */
    size_t submitted;
    struct probe probes[STREAMED];
    int failure;
    size_t ended_at_close;
    atomic_int waiting_thread; /* its id, once it has submitted all */
} producers[PRODUCERS];

static void note_close(void *user)
{
    struct producer *producer = user;
    producer->ended_at_close += producer->rig.ended;
}

static void note_status(struct producer *producer, int status)
{
    producer->failure = producer->failure ? producer->failure : status;
}

static void produce(penstock_queue *queue, void *user)
{
    struct producer *producer = user;
    for (; producer->submitted < producer->count; producer->submitted++) {
        struct probe *probe = &producer->probes[producer->submitted];
        (void)probe_prepare(probe, &producer->rig, 1 + (unsigned)producer->submitted * 7 % 100,
                            COMPUTE);
        int status = probe_submit(probe);
        if (status == PENSTOCK_EAGAIN)
            return;
        note_status(producer, status);
    }
    if (producer->closes && producer->rig.loop)
        note_status(producer, penstock_queue_close(queue, note_close, producer));
    producer->waiting_thread = (int)syscall(SYS_gettid);
}

static void *run_producer(void *user)
{
    struct producer *producer = user;
    struct rig *own = &producer->rig;
    note_status(producer,
                rig_queue_probes(
                    own, (penstock_queue_options){.on_room = produce, .user = user, .limit = 32}));
    if (producer->failure != 0)
        return NULL;
    produce(own->queue, producer);
    if (own->loop) {
        uv_run(own->loop, UV_RUN_DEFAULT);
        return NULL;
    }
    while (producer->closes ? producer->submitted < producer->count : own->ended < producer->count)
        note_status(producer, penstock_queue_dispatch(own->queue, -1));
    if (producer->closes)
        note_status(producer, penstock_queue_close(own->queue, note_close, producer));
    return NULL;
}

static void start_producer(struct producer *producer, bool has_loop, size_t count, bool closes)
{
    *producer = (struct producer){.rig = {.runtime = rig.runtime,
                                          .loop = has_loop ? &producer->loop : NULL,
                                          .pipeline = rig.pipeline},
                                  .count = count,
                                  .closes = closes};
    if (has_loop)
        assert_int_equal(uv_loop_init(&producer->loop), 0);
    assert_int_equal(pthread_create(&producer->thread, NULL, run_producer, producer), 0);
}

/* A thread can also sleep for a moment on a lock, so it has to be seen asleep several times. */
static void await_sleep(struct producer *producer)
{
    for (int look = 0; look < 5; look++) {
        sleep_milliseconds(1);
        WAIT_UNTIL(producer->waiting_thread != 0 && is_asleep(producer->waiting_thread));
    }
}

static void join_producer(struct producer *producer, int status)
{
    WAIT_UNTIL(pthread_tryjoin_np(producer->thread, NULL) == 0);
    assert_ok(producer->failure);
    for (size_t i = 0; i < producer->count; i++) {
        const struct probe *probe = &producer->probes[i];
        assert_true(probe->calls == 1 && probe->place == i);
        assert_true(status == 0 ? probe->right : probe->status == status);
        assert_true(pthread_equal(probe->thread, producer->thread));
    }
    assert_int_equal(producer->ended_at_close, producer->closes ? producer->count : 0);
    if (producer->rig.loop)
        assert_int_equal(uv_loop_close(&producer->loop), 0);
}

/* Nobody dispatches the runtime, so the threads have to collect their own replies. */
TEST(threads_with_and_without_loops_share_a_pipeline_however_they_wait)
{
    for (uint32_t waiting = 0; waiting <= PENSTOCK_WAIT_SLEEP; waiting++) {
        rig_open_for_probes(&rig, (penstock_options){.waiting = waiting});
        for (size_t i = 0; i < PRODUCERS; i++)
            start_producer(&producers[i], i % 2, STREAMED, true);
        for (size_t i = 0; i < PRODUCERS; i++)
            join_producer(&producers[i], 0);
        penstock_stats stats = {PENSTOCK_STATS_INIT};
        assert_ok(penstock_get_pipeline_stats(rig.pipeline, &stats));
        assert_int_equal(stats.accepted, PRODUCERS * STREAMED);
        assert_int_equal(stats.succeeded, PRODUCERS * STREAMED);
        rig_buffer(&rig, NULL, 32 * MIB);
        rig_close(&rig);
    }
}

static void count_call(void *calls)
{
    ++*(unsigned *)calls;
}

TEST(sleeping_threads_are_woken_and_a_drain_waits_for_them)
{
    rig_open_for_probes(&rig, (penstock_options){.stall_timeout_ms = PENSTOCK_OFF});
    pid_t worker = rig_hold_worker(&rig);
    for (size_t i = 0; i < PRODUCERS; i++) {
        start_producer(&producers[i], i % 2, COUNT, i > 0);
        await_sleep(&producers[i]);
    }
    unsigned drains = 0;
    assert_ok(penstock_drain(rig.runtime, rig.pipeline, count_call, &drains));
    assert_refused(penstock_drain_wait(rig.runtime, NULL, 0), PENSTOCK_EPENDING, NULL);
    assert_int_equal(drains, 0);
    release_worker(worker);
    for (size_t i = 0; i < PRODUCERS; i++)
        join_producer(&producers[i], 0);
    RUN_UNTIL(&rig, drains == 1);
    rig_close(&rig);
}

/* The first thread is blocked in its queue's close. The others have loops, and only one of them has
 * closed its queue. */
TEST(a_runtimes_close_waits_for_the_queues_of_other_threads)
{
    for (int round = 0; round < 4; round++) {
        bool aborts = round % 2;
        rig_open_for_probes(&rig, (penstock_options){.loop = round < 2 ? &loop : NULL});
        pid_t worker = rig_hold_worker(&rig);
        for (size_t i = 0; i < 3; i++) {
            start_producer(&producers[i], i > 0, COUNT, i < 2);
            await_sleep(&producers[i]);
        }
        rig_begin_close(&rig, aborts ? PENSTOCK_CLOSE_ABORT : PENSTOCK_CLOSE_DRAIN);
        if (!aborts)
            release_worker(worker);
        rig_await_close(&rig);
        for (size_t i = 0; i < 3; i++)
            assert_int_equal(producers[i].rig.ended, COUNT);
        for (size_t i = 0; i < 3; i++)
            join_producer(&producers[i], aborts ? PENSTOCK_ECANCELED : 0);
    }
}

static struct probe probes[COUNT];
static unsigned closes;

static void check_close(void *user)
{
    assert_ptr_equal(user, &rig);
    assert_int_equal(probes[COUNT - 1].calls, 1);
    assert_false(rig.closed);
    closes++;
}

static pid_t open_with_batches(uv_loop_t *runtime_loop, uv_loop_t *queue_loop)
{
    closes = 0;
    rig_open_for_probes(&rig, (penstock_options){.loop = runtime_loop});
    rig.loop = queue_loop;
    assert_ok(rig_queue_probes(&rig, (penstock_queue_options){0}));
    rig.loop = runtime_loop;
    pid_t worker = rig_hold_worker(&rig);
    for (size_t i = 0; i < COUNT; i++)
        probe_start(&probes[i], &rig, 100, COMPUTE);
    return worker;
}

static void assert_all_ended(bool aborts)
{
    for (size_t i = 0; aborts && i < COUNT; i++)
        assert_failed(&probes[i], PENSTOCK_ECANCELED, "ABORT");
    if (!aborts)
        assert_right_and_in_order(probes, COUNT);
}

TEST(a_queue_on_the_runtimes_loop_closes_before_it_after_it_or_with_it)
{
    enum { BEFORE, AFTER, NEVER, ORDERS };
    for (int round = 0; round < 2 * ORDERS; round++) {
        int order = round / 2;
        bool aborts = round % 2;
        pid_t worker = open_with_batches(&loop, &loop);
        assert_refused(penstock_queue_dispatch(rig.queue, 0), PENSTOCK_EINVAL, "without a loop");
        if (order == BEFORE) {
            assert_ok(penstock_queue_close(rig.queue, check_close, &rig));
            assert_refused(penstock_queue_close(rig.queue, NULL, NULL), PENSTOCK_ECLOSED, NULL);
            assert_refused(probe_submit(&(struct probe){.queue = rig.queue}), PENSTOCK_ECLOSED,
                           "the queue is closing");
        }
        rig_begin_close(&rig, aborts ? PENSTOCK_CLOSE_ABORT : PENSTOCK_CLOSE_DRAIN);
        if (order == AFTER)
            assert_ok(penstock_queue_close(rig.queue, check_close, &rig));
        assert_int_equal(closes + probes[0].calls, 0);
        if (!aborts)
            release_worker(worker);
        rig_await_close(&rig);
        assert_all_ended(aborts);
        assert_int_equal(closes, order != NEVER);
    }
}

static void close_from_callback(struct probe *probe)
{
    assert_ok(penstock_queue_close(probe->queue, check_close, &rig));
}

TEST(a_queue_keeps_its_loop_alive_until_a_callback_closes_it)
{
    assert_int_equal(uv_loop_init(&loop), 0);
    pid_t worker = open_with_batches(NULL, &loop);
    probes[1].then = close_from_callback;
    release_worker(worker);
    REPEAT_UNTIL(uv_run(&loop, UV_RUN_NOWAIT) == 0, sleep_milliseconds(1));
    assert_all_ended(false);
    assert_int_equal(closes, 1);
    assert_int_equal(uv_loop_close(&loop), 0);
    rig.queue = NULL;
    rig_close(&rig);
}

TEST(the_callback_thread_finishes_a_queue_that_has_no_loop)
{
    for (int round = 0; round < 4; round++) {
        bool aborts = round % 2;
        pid_t worker = open_with_batches(round < 2 ? &loop : NULL, NULL);
        assert_ok(penstock_queue_dispatch(rig.queue, 0));
        assert_ok(penstock_queue_dispatch(rig.queue, 2));
        assert_int_equal(probes[0].calls, 0);
        rig.queue = NULL;
        rig_begin_close(&rig, aborts ? PENSTOCK_CLOSE_ABORT : PENSTOCK_CLOSE_DRAIN);
        if (!aborts)
            release_worker(worker);
        rig_await_close(&rig);
        assert_all_ended(aborts);
    }
}

TEST(only_the_queues_own_calls_run_its_callbacks)
{
    release_worker(open_with_batches(NULL, NULL));
    penstock_queue *queue = rig.queue;
    rig.queue = NULL;
    assert_probe_works(&rig, 10);
    assert_refused(penstock_drain_wait(rig.runtime, NULL, 10), PENSTOCK_EPENDING, NULL);
    assert_int_equal(probes[0].calls, 0);
    REPEAT_UNTIL(probes[COUNT - 1].calls > 0, penstock_queue_dispatch(queue, -1));
    /* With no batch outstanding, there is nothing to wait for. */
    assert_ok(penstock_queue_dispatch(queue, -1));
    assert_ok(penstock_queue_close(queue, check_close, &rig));
    assert_int_equal(closes, 1);
    assert_all_ended(false);
    rig_close(&rig);
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

TEST(a_queue_ends_with_its_runtime_if_the_host_closes_every_handle_of_their_loop)
{
    for (int closes_queue = 0; closes_queue <= 1; closes_queue++) {
        release_worker(open_with_batches(&loop, &loop));
        if (closes_queue)
            assert_ok(penstock_queue_close(rig.queue, check_close, &rig));
        rig_begin_close(&rig, PENSTOCK_CLOSE_DRAIN);
        uv_walk(&loop, close_handle, NULL);
        rig_await_close(&rig);
        assert_all_ended(false);
        assert_int_equal(closes, closes_queue);
    }
}

TEST(a_queue_drains_if_the_host_closes_every_handle_of_a_loop_that_is_not_the_runtimes)
{
    for (int closes_queue = 0; closes_queue <= 1; closes_queue++) {
        assert_int_equal(uv_loop_init(&loop), 0);
        release_worker(open_with_batches(NULL, &loop));
        if (closes_queue)
            assert_ok(penstock_queue_close(rig.queue, check_close, &rig));
        uv_walk(&loop, close_handle, NULL);
        uv_run(&loop, UV_RUN_DEFAULT);
        assert_int_equal(uv_loop_close(&loop), 0);
        assert_all_ended(false);
        assert_int_equal(closes, closes_queue);
        rig.queue = NULL;
        rig_close(&rig);
    }
}
