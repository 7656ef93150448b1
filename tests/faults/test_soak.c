/* Runs many batches with many faults among them. TEST_SOAK_BATCHES and TEST_SOAK_FAULTS give the
 * numbers, and `tests/run soak` sets them. */
#include "support/probes.h"
#include "support/processes.h"
#include "support/stream.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LANES = 2, OUTSTANDING_BATCHES = 256, FAULTS_PER_KILL = 2 };

static struct rig rig;
static struct probe probes[OUTSTANDING_BATCHES];
static struct {
    penstock_pipeline *pipelines[LANES];
    penstock_pipeline *impatient; /* only for hangs: a busy machine could reach its short limit */
    uint64_t spacing;             /* batches from one bad batch to the next */
    uint64_t submitted;
    uint64_t last_id[LANES][2]; /* of penstock_submit(), and of a queue */
    uint64_t faults;
    uint64_t kills;
    uint64_t replayed;
    uint64_t groups_lost;
    uint64_t grouped;
    uint64_t in_runs; /* of a queue */
} soak;

struct usage {
    uint64_t descriptors;
    uint64_t host_kib;
    uint64_t device_mib;
};

static void check(struct probe *probe)
{
    int expected = probe->deed == COMPUTE || probe->deed == DAWDLE ? 0
                   : probe->deed == HANG                           ? PENSTOCK_ETIMEDOUT
                                                                   : PENSTOCK_EFAULT;
    bool whole = expected == 0 ? probe->right : !probe->adds || probe_is_untouched(probe);
    uint64_t *last_id = &soak.last_id[probe->adds][probe->queue != NULL];
    bool in_order = probe->deed == HANG || probe->id > *last_id;
    if (probe->calls != 1 || probe->status != expected || !whole || !in_order)
        fail_msg("batch %ju with deed %d: %u calls, %s: %s", (uintmax_t)probe->id, probe->deed,
                 probe->calls, penstock_status_name(probe->status), probe->message);
    if (probe->deed != HANG)
        *last_id = probe->id;
    soak.faults += expected != 0;
    soak.grouped += probe->group_size > 1;
    soak.in_runs += probe->called_with > 1;
    soak.replayed += probe->attempts > 1;
    /* The next batches get these bytes, so a late write makes one of them wrong. */
    probe_release(probe);
}

static void count_lost_groups(const penstock_event *event, void *user)
{
    (void)user;
    soak.groups_lost += event->kind == PENSTOCK_EVENT_WORKER_LOST && event->pipeline;
}

/* A GPU is so slow to report a fault that the earlier batches have all ended by then. A kill
 * interrupts batches at every stage. */
static void kill_worker(void)
{
    kill(rig_worker(&rig), SIGKILL);
    soak.kills++;
}

static void submit_next(void)
{
    static const enum deed bad_deeds[] = {WRITE_BAD_ADDRESS, TRAP, FAIL_ASSERTION, MISALIGN, HANG};
    static unsigned seed = 1;
    uint64_t number = soak.submitted++;
    struct probe *probe = &probes[number % OUTSTANDING_BATCHES];
    RUN_UNTIL(&rig, !probe->in);
    enum deed deed = number % soak.spacing == soak.spacing / 2
                         ? bad_deeds[number / soak.spacing % LENGTH(bad_deeds)]
                         : COMPUTE;
    rig.adds = deed != HANG && rand_r(&seed) % 2;
    rig.pipeline = deed == HANG ? soak.impatient : soak.pipelines[rig.adds];
    /* Large batches before each loss leave downloads in flight. */
    uint64_t before_fault = soak.spacing / 2 - number % soak.spacing;
    uint64_t before_kill = soak.spacing - number % (FAULTS_PER_KILL * soak.spacing);
    bool large = (before_fault > 0 && before_fault <= 4) || before_kill < 4;
    assert_ok(
        probe_prepare(probe, &rig, large ? 1000000 : 2 + (unsigned)rand_r(&seed) % 2000, deed));
    probe->then = check;
    assert_ok(probe_submit(probe));
    if (before_kill == 0)
        kill_worker();
}

static struct usage run_up_to(uint64_t batches, bool has_the_gpu)
{
    while (soak.submitted < batches)
        submit_next();
    rig_drain(&rig);
    WAIT_UNTIL(rig_health(&rig).workers_lost >= soak.faults + soak.kills + soak.groups_lost);
    pid_t pids[] = {getpid(), rig_standby(&rig), rig_worker(&rig)};
    assert_int_equal(count_children(getpid(), "penstock-worker"), 2);
    struct usage usage = {
        .device_mib = has_the_gpu ? device_mib_in_use(penstock_device(rig.runtime, 0)->uuid) : 0};
    for (size_t i = 0; i < LENGTH(pids); i++) {
        usage.descriptors += count_descriptors(pids[i]);
        usage.host_kib += status_number(pids[i], "RssAnon:", 10);
    }
    print_message("%ju batches, %ju in groups, %ju faults, %ju kills, %ju run twice: %ju "
                  "descriptors, %ju KiB on the host, "
                  "%ju MiB on the GPU\n",
                  (uintmax_t)rig.ended, (uintmax_t)soak.grouped, (uintmax_t)soak.faults,
                  (uintmax_t)soak.kills, (uintmax_t)soak.replayed, (uintmax_t)usage.descriptors,
                  (uintmax_t)usage.host_kib, (uintmax_t)usage.device_mib);
    return usage;
}

TEST(no_batch_is_lost_doubled_misordered_wrong_or_falsely_blamed)
{
    bool full = getenv("TEST_SOAK_FAULTS") != NULL;
    uint64_t batches = number_from_environment("TEST_SOAK_BATCHES", 10000);
    uint64_t faults = number_from_environment("TEST_SOAK_FAULTS", 10);
    soak.spacing = batches / faults;
    rig_open_for_group_faults(
        &rig, (penstock_options){.pool_bytes = 96 * MIB, .on_event = count_lost_groups});
    rig.may_replay = true;
    penstock_pipeline_options plan = {.fault_limit = PENSTOCK_OFF};
    for (size_t i = 0; i < LANES; i++) {
        /* One pipeline runs its batches one by one, and the other in groups. */
        plan.group_limit = i == 1 ? 0 : 1;
        assert_ok((i == 1 ? rig_plan_in_out_probes : rig_plan_probes)(&rig, plan));
        soak.pipelines[i] = rig.pipeline;
    }
    plan.timeout_ms = 50;
    plan.group_limit = 1;
    assert_ok(rig_plan_probes(&rig, plan));
    soak.impatient = rig.pipeline;

    struct usage early = run_up_to(batches / 10, full && device_is("cuda"));
    /* A long run reports its progress, so that a slow run can be told from one that hangs. */
    for (uint64_t tenths = 2; full && tenths < 10; tenths++)
        run_up_to(batches / 10 * tenths, false);
    struct usage late = run_up_to(batches, full && device_is("cuda"));
    assert_int_equal(rig.ended, batches);
    assert_int_equal(soak.faults, faults);
    assert_int_equal(rig_health(&rig).workers_lost, faults + soak.kills + soak.groups_lost);
    assert_true(soak.grouped > 0 && soak.groups_lost <= faults);
    assert_true(!full || soak.replayed > 0);
    assert_int_equal(late.descriptors, early.descriptors);
    assert_true(!full || late.host_kib <= early.host_kib + early.host_kib / 20);
    assert_true(late.device_mib <= early.device_mib + early.device_mib / 20);
    rig_buffer(&rig, NULL, 96 * MIB);
    rig_close(&rig);
}

/* A hang has a pipeline of its own, so that a busy machine cannot make others reach its limit. Half
 * of the batches without an in-out go through a queue. */
TEST(guarded_pipelines_side_by_side_fail_only_their_bad_batches)
{
    enum { FAILURES_PER_KILL = 20 };
    static const enum deed deeds[] = {WRITE_BAD_ADDRESS, DAWDLE, TRAP, HANG, MISALIGN};
    uint64_t batches = number_from_environment("TEST_SOAK_BATCHES", 10000) / 4;
    uint64_t spacing = batches / number_from_environment("TEST_SOAK_FAULTS", 10);
    memset(&soak, 0, sizeof soak);
    memset(probes, 0, sizeof probes);
    rig_open_for_groups(&rig, (penstock_options){.pool_bytes = 96 * MIB});
    rig.may_replay = true;
    penstock_pipeline_options plan = {.fault_limit = PENSTOCK_OFF, .max_attempts = 100};
    for (size_t i = 0; i < LANES; i++) {
        assert_ok((i == 1 ? rig_plan_in_out_probes : rig_plan_probes)(&rig, plan));
        soak.pipelines[i] = rig.pipeline;
    }
    plan.timeout_ms = 50;
    assert_ok(rig_plan_probes(&rig, plan));
    soak.impatient = rig.pipeline;
    rig.pipeline = soak.pipelines[0];
    assert_ok(rig_queue_probes(&rig, (penstock_queue_options){0}));
    penstock_queue *queue = rig.queue;

    unsigned seed = 2;
    for (uint64_t i = 0; i < batches; i++) {
        struct probe *probe = &probes[i % OUTSTANDING_BATCHES];
        RUN_UNTIL(&rig, i < OUTSTANDING_BATCHES || probe->calls > 0);
        enum deed deed = i % spacing == spacing / 2 ? deeds[i / spacing % LENGTH(deeds)] : COMPUTE;
        rig.adds = deed != HANG && rand_r(&seed) % 2;
        rig.pipeline = deed == HANG ? soak.impatient : soak.pipelines[rig.adds];
        unsigned most = rand_r(&seed) % 100 == 0 ? 500000 : 2000;
        rig.queue = rig.pipeline == soak.pipelines[0] && rand_r(&seed) % 2 ? queue : NULL;
        assert_ok(probe_prepare(probe, &rig, 2 + (unsigned)rand_r(&seed) % most, deed));
        probe->then = check;
        rig.queue = queue;
        int status;
        RUN_UNTIL(&rig, (status = probe_submit(probe)) != PENSTOCK_EAGAIN || !probe->queue);
        assert_ok(status);
        if (i % (FAILURES_PER_KILL * spacing) == spacing)
            kill_worker();
    }
    rig_drain(&rig);
    assert_int_equal(rig.ended, batches);
    assert_true(soak.grouped > 0 && soak.in_runs > 0 && soak.faults > 0);
    assert_int_equal(rig_health(&rig).workers_lost, soak.kills);
    rig_close(&rig);
}

TEST(state_in_groups_changes_once_for_each_success)
{
    enum { FAILURES_PER_KILL = 8 };
    static const enum step_action failures[] = {CRASH, OVERFLOW, OVERRUN};
    static struct step steps[OUTSTANDING_BATCHES];
    uint64_t batches = number_from_environment("TEST_SOAK_BATCHES", 10000) / 4;
    uint64_t spacing = batches / number_from_environment("TEST_SOAK_FAULTS", 20);
    rig_open_for_guarded_streams(&rig, (penstock_options){0});
    struct stream stream;
    assert_ok(stream_plan(&stream, &rig,
                          (penstock_pipeline_options){.flags = PENSTOCK_PIPELINE_SKIP_FAILED,
                                                      .group_delay_us = 1000,
                                                      .max_attempts = 100},
                          (penstock_slot){.data_size = 64}));
    size_t successes = 0;
    size_t grouped = 0;
    for (uint64_t i = 0; i < batches; i++) {
        struct step *step = &steps[i % LENGTH(steps)];
        RUN_UNTIL(&rig, i < LENGTH(steps) || step->calls > 0);
        grouped += step->group_size > 1;
        bool fails = i % spacing == spacing / 2;
        assert_ok(
            step_submit(step, &stream, fails ? failures[i / spacing % LENGTH(failures)] : SUCCEED));
        successes += !fails;
        if (i % (FAILURES_PER_KILL * spacing) == spacing)
            kill_worker();
    }
    rig_drain(&rig);
    assert_stream(&stream, successes);
    assert_true(grouped > 0);
    rig_close(&rig);
}
