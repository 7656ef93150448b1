/* A worker that faults or dies: one callback for each open batch, and only behind the fence. */
#include "support/processes.h"
#include "support/rig.h"

#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

static struct rig rig;

enum { PROBES = 20, CULPRIT = 7 };
static struct probe probes[PROBES];

/* The worker is stopped meanwhile, so that it cannot fail before the last has been accepted. */
static void start_probes(unsigned items, enum deed deed_of_culprit)
{
    for (size_t i = 0; i < PROBES; i++)
        assert_ok(probe_prepare(&probes[i], &rig, items, i == CULPRIT ? deed_of_culprit : COMPUTE));
    pid_t worker = worker_pid();
    kill(worker, SIGSTOP);
    for (size_t i = 0; i < PROBES; i++)
        assert_ok(probe_submit(&probes[i]));
    kill(worker, SIGCONT);
}

static void assert_all_ended(int status_of_culprit, int status_of_others, const char *words)
{
    for (size_t i = 0; i < PROBES; i++) {
        assert_int_equal(probes[i].calls, 1);
        assert_true(i == 0 || probes[i].place > probes[i - 1].place);
        if (i < CULPRIT && probes[i].right)
            continue;
        assert_int_equal(probes[i].status, i == CULPRIT ? status_of_culprit : status_of_others);
        assert_contains(probes[i].message, words);
    }
}

TEST(a_fault_is_blamed_on_its_batch_and_on_no_other)
{
    static const struct {
        enum deed deed;
        const char *on_cpu;
        const char *on_gpu;
    } faults[] = {
        {WRITE_ASTRAY, "illegal memory access at address 0xc0", "CUDA_ERROR_ILLEGAL_ADDRESS, 700"},
        {TRAP, "a trap", "CUDA_ERROR_"},
        {FAIL_ASSERTION, "assertion", "CUDA_ERROR_ASSERT, 710"},
    };
    for (size_t f = 0; f < LENGTH(faults); f++) {
        const char *cause = device_is("cpu") ? faults[f].on_cpu : faults[f].on_gpu;
        rig_open_for_probes(&rig, (penstock_options){0});
        start_probes(5000, faults[f].deed);
        RUN_UNTIL(&rig, rig.ended == PROBES);
        assert_all_ended(PENSTOCK_EFAULT, PENSTOCK_EWORKERLOST, cause);
        assert_contains(probes[CULPRIT].message, "the kernel probe faulted");
        assert_refused(probe_submit(&probes[0]), PENSTOCK_EDEVICELOST, cause);
        rig_close(&rig);
        assert_int_equal(rig.ended, PROBES);
    }
    rig_open_for_probes(&rig, (penstock_options){0});
    assert_probe_works(&rig, 100);
    rig_close(&rig);
}

TEST(a_fault_names_the_launch_that_caused_it)
{
    rig_open(&rig, (penstock_options){0},
             "__global__ void before() {} __global__ void guilty() { __trap(); } __global__ void "
             "after() {}");
    penstock_launch launches[] = {
        {rig.program, "before"}, {rig.program, "guilty"}, {rig.program, "after"}};
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){.launches = launches, .launch_count = 3}));
    assert_refused(rig_run(&rig, (penstock_batch){.items = 1}), PENSTOCK_EFAULT,
                   "the kernel guilty faulted");
    rig_close(&rig);
}

static void start_probes_up_to_a_hang(void)
{
    start_probes(1000, HANG);
    RUN_UNTIL(&rig, rig.ended == CULPRIT);
}

TEST(a_killed_worker_fails_its_open_batches_and_their_buffers_return)
{
    uv_loop_t loop;
    rig_open_for_probes(&rig, (penstock_options){.loop = &loop, .pool_bytes = MIB});
    start_probes_up_to_a_hang();
    kill(worker_pid(), SIGKILL);
    RUN_UNTIL(&rig, rig.ended == PROBES);
    assert_all_ended(PENSTOCK_EWORKERLOST, PENSTOCK_EWORKERLOST, "killed by signal 9");
    for (size_t i = 0; i < PROBES; i++)
        probe_release(&probes[i]);
    rig_buffer(&rig, NULL, MIB);
    penstock_pipeline_release(rig.pipeline);
    assert_refused(rig_plan_probes(&rig, (penstock_pipeline_options){0}), PENSTOCK_EDEVICELOST,
                   "signal 9");
    rig_close(&rig);
}

TEST(a_crash_of_the_worker_itself_is_blamed_on_no_batch)
{
    rig_open_for_probes(&rig, (penstock_options){0});
    start_probes_up_to_a_hang();
    kill(worker_pid(), SIGABRT);
    RUN_UNTIL(&rig, rig.ended == PROBES);
    assert_all_ended(PENSTOCK_EWORKERLOST, PENSTOCK_EWORKERLOST, "killed by signal 6");
    rig_close(&rig);
}

TEST(a_fault_during_a_drain_still_ends_the_close)
{
    rig_open_for_probes(&rig, (penstock_options){0});
    start_probes(1000, TRAP);
    rig_close(&rig);
    assert_all_ended(PENSTOCK_EFAULT, PENSTOCK_EWORKERLOST, "faulted");
}

enum { REUSED_BYTES = 4096 };

static void reuse_after_last(const penstock_result *result, void *buffer)
{
    rig.ended++;
    if (result->status == PENSTOCK_EFAULT)
        memset(penstock_buffer_data(buffer), POISON, REUSED_BYTES);
}

/* The kernels are quick and the downloads are not, so the last kernel faults while far more of them
 * are queued than can land before the fault is reported. They share one buffer, to save memory. */
TEST(nothing_lands_in_a_buffer_after_its_callback)
{
    uint64_t size = device_is("cuda") ? 128 * MIB : 4 * MIB;
    rig_open(&rig, (penstock_options){.pool_bytes = size, .depth = PENSTOCK_MAX_DEPTH},
             "__global__ void k(char *y, bool last) { *y = 1; if (last) __trap(); }");
    assert_ok(rig_plan(
        &rig, (penstock_pipeline_options){SLOTS({"y", PENSTOCK_SLOT_OUTPUT, PENSTOCK_SLOT_ANY_SIZE},
                                                {"last", PENSTOCK_SLOT_SCALAR})}));
    penstock_buffer *y = rig_buffer(&rig, NULL, size);
    /* The first round warms the worker up. */
    for (size_t number = 1; number <= 2 * PENSTOCK_MAX_DEPTH; number++) {
        penstock_batch batch = {
            PENSTOCK_BATCH_INIT, .items = 1,
            BINDINGS(penstock_bind_buffer(y), penstock_bind_int(number == 2 * PENSTOCK_MAX_DEPTH)),
            .on_done = reuse_after_last, .user = y};
        assert_ok(penstock_submit(rig.pipeline, &batch, NULL));
    }
    RUN_UNTIL(&rig, rig.ended == 2 * PENSTOCK_MAX_DEPTH);
    sleep_milliseconds(500);
    assert_true(is_filled(penstock_buffer_data(y), REUSED_BYTES, POISON));
    rig_close(&rig);
}

/* A traced thread stays until its tracer has waited for it, and so its process cannot finish its
 * exit. That is how a worker looks while the driver is still stopping its copies. */
static pid_t hold_exit(pid_t worker)
{
    pid_t thread = find_thread(worker, "");
    if (ptrace(PTRACE_SEIZE, thread, NULL, NULL) != 0) {
        rig_close(&rig);
        skip_because("ptrace is not allowed here");
    }
    return thread;
}

static void allow_exit(pid_t thread)
{
    assert_int_equal(waitpid(thread, NULL, __WALL), thread);
}

TEST(no_batch_fails_before_the_worker_has_exited)
{
    rig_open_for_probes(&rig, (penstock_options){0});
    pid_t worker = worker_pid();
    pid_t held = hold_exit(worker);
    struct probe probe;
    probe_start(&probe, &rig, 1000, TRAP);
    RUN_UNTIL(&rig, !is_running(worker));
    for (int turn = 0; turn < 30; turn++)
        rig_turn(&rig);
    assert_refused(probe_submit(&probe), PENSTOCK_EDEVICELOST, "lost its worker");
    assert_int_equal(probe.calls, 0);

    allow_exit(held);
    RUN_UNTIL(&rig, probe.calls > 0);
    assert_int_equal(probe.status, PENSTOCK_EFAULT);
    rig_close(&rig);
}

TEST(buffers_stay_out_of_the_pool_if_the_worker_never_exits)
{
    rig_open_for_probes(&rig,
                        (penstock_options){.pool_bytes = 2 * MIB,
                                           .worker_timeout_ms = device_is("cpu") ? 2000 : 8000});
    pid_t worker = worker_pid();
    pid_t held = hold_exit(worker);
    struct probe probe;
    probe_start(&probe, &rig, MIB / 4, TRAP);
    RUN_UNTIL(&rig, probe.calls > 0);
    assert_int_equal(probe.status, PENSTOCK_EDEVICELOST);
    assert_contains(probe.message, "had not exited");
    probe_release(&probe);
    assert_refused(probe_prepare(&probe, &rig, 1, COMPUTE), PENSTOCK_EAGAIN, NULL);
    rig_close(&rig);

    allow_exit(held);
    assert_int_equal(waitpid(worker, NULL, 0), worker);
}
