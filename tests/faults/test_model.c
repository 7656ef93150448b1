/* Checks random submits, cancels, faults, kills and closes against the library's guarantees, for
 * penstock_submit() and for queues.
 * TEST_MODEL_RUNS sets the number of runs, and TEST_MODEL_SEED selects other ones. */
#include "support/devices.h"
#include "support/probes.h"
#include "support/processes.h"
#include "support/spinning.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_BURST = 16, MAX_ENTRIES = 1000 };
enum { LANES = 4, STEPS = 700, DEFAULT_RUNS = 12, MAX_DRAINS = 32, SHADOW_BYTES = 400 << 10 };

struct lane {
    penstock_pipeline *pipeline;
    penstock_queue *queue;
    penstock_pipeline_options plan;
    bool adds;
};

struct entry {
    struct probe probe;
    const struct lane *lane;
    bool cancelled;
    bool cancelled_late; /* it may still end as if it had not been cancelled */
    bool unchanged;      /* whether its output was untouched at its callback */
};

struct drain {
    const struct lane *lane; /* or NULL */
    size_t entries_before;
    unsigned calls;
};

static struct rig rig;
static struct model {
    unsigned seed;
    unsigned devices;
    struct lane lanes[LANES];
    struct entry entries[MAX_ENTRIES];
    size_t count;
    struct drain drains[MAX_DRAINS];
    size_t drain_count;
    unsigned kills;
    bool prelaunches;
    bool aborted;
} model;
static size_t outcomes[32];
static size_t ended_in_runs;
static size_t prelaunched;

static unsigned draw(size_t bound)
{
    return (unsigned)rand_r(&model.seed) % (unsigned)bound;
}

/* Space that is offered to one caller and left unused must stay available to the others. */
static void ignore_room(penstock_pipeline *pipeline, void *user)
{
    (void)pipeline;
    (void)user;
}

static void make_queue(struct lane *lane)
{
    rig.pipeline = lane->pipeline;
    penstock_queue_options options = {.slot_bytes = 2048 + draw(30000), .limit = 2 + draw(40)};
    int status;
    /* Outstanding batches can have taken the space for the slab. */
    RUN_UNTIL(&rig, (status = rig_queue_probes(&rig, options)) != PENSTOCK_EAGAIN);
    assert_ok(status);
    lane->queue = rig.queue;
    rig.queue = NULL;
}

static void make_lane(struct lane *lane)
{
    *lane = (struct lane){.adds = draw(2),
                          .plan = {.on_queue_room = ignore_room,
                                   .queue_limit = 2 + draw(40),
                                   .flags = draw(4),
                                   .max_attempts = draw(4),
                                   .fault_limit = 1 + draw(4),
                                   .priority = (int32_t)draw(3) - 1,
                                   .group_limit = draw(3) == 0 ? 1 + draw(4) : 0,
                                   .group_delay_us = draw(3) == 0 ? 500 : 0,
                                   .device = draw(4) == 0 ? "0" : NULL}};
    /* Most plans rule out runs, so the last lane is made to allow them. */
    if (lane == &model.lanes[LANES - 1]) {
        lane->plan.flags &= PENSTOCK_PIPELINE_UNORDERED;
        lane->plan.max_attempts += lane->plan.max_attempts == 1;
        lane->plan.group_delay_us = 0;
    }
    assert_ok((lane->adds ? rig_plan_in_out_probes : rig_plan_probes)(&rig, lane->plan));
    lane->pipeline = rig.pipeline;
    make_queue(lane);
}

/* The buffers are released at once, so a late write would corrupt another batch. */
static void note_and_release(struct probe *probe)
{
    ((struct entry *)probe)->unchanged = probe_is_untouched(probe);
    probe_release(probe);
}

static void submit(const struct lane *lane, bool is_queued)
{
    static const enum deed bad_deeds[] = {TRAP, WRITE_BAD_ADDRESS, FAIL_ASSERTION, MISALIGN};
    if (model.count == MAX_ENTRIES)
        return;
    struct entry *entry = &model.entries[model.count];
    struct probe *probe = &entry->probe;
    rig.pipeline = lane->pipeline;
    rig.adds = lane->adds;
    enum deed deed = draw(25) == 0 ? bad_deeds[draw(LENGTH(bad_deeds))] : COMPUTE;
    unsigned items = 2 + draw(!is_queued && draw(10) == 0 ? 100000 : 500);
    rig.queue = is_queued ? lane->queue : NULL;
    int status = probe_prepare(probe, &rig, items, deed);
    rig.queue = NULL;
    entry->lane = lane;
    probe->then = note_and_release;
    probe->deadline_ms = draw(8) == 0 ? 1 + draw(5) : 0;
    if (status == 0)
        status = probe_submit(probe);
    assert_int_equal(probe->calls, 0);
    if (status == 0) {
        model.count++;
        return;
    }
    probe_release(probe);
    assert_true(status == PENSTOCK_EAGAIN || status == PENSTOCK_ESUSPENDED);
    if (status == PENSTOCK_ESUSPENDED && draw(3) == 0)
        assert_ok(penstock_pipeline_resume(lane->pipeline));
}

static void cancel_recent(void)
{
    struct entry *entry =
        &model.entries[model.count - 1 - draw(model.count < 20 ? model.count : 20)];
    int status = penstock_cancel(rig.runtime, entry->probe.id);
    assert_true(status == PENSTOCK_ENOENT ||
                (entry->probe.calls == 0 && (status == 0 || status == PENSTOCK_EBUSY)));
    entry->cancelled |= status == 0;
    entry->cancelled_late |= status == PENSTOCK_EBUSY;
}

static void on_drained(void *user)
{
    struct drain *drain = user;
    drain->calls++;
    for (size_t i = 0; i < drain->entries_before; i++)
        assert_true(model.entries[i].probe.calls == 1 ||
                    (drain->lane && drain->lane != model.entries[i].lane));
}

static void begin_drain(const struct lane *lane)
{
    struct drain *drain = &model.drains[model.drain_count++];
    *drain = (struct drain){lane, model.count};
    assert_ok(penstock_drain(rig.runtime, lane ? lane->pipeline : NULL, on_drained, drain));
}

/* A worker that has since exited must not be signalled, because its pid may have been reused. */
static bool send_signal(pid_t pid, int signal)
{
    return pid != 0 && status_number(pid, "PPid:", 10) == (uint64_t)getpid() &&
           kill(pid, signal) == 0;
}

static void kill_one(void)
{
    penstock_health health = health_of(&rig, draw(model.devices));
    model.kills += send_signal(draw(3) == 0 ? health.standby_pid : health.worker_pid, SIGKILL);
}

/* A worker that is stopped seals no run, so the burst can form one. */
static void submit_burst(void)
{
    pid_t worker = rig_health(&rig).worker_pid;
    bool is_queued = draw(2);
    send_signal(worker, SIGSTOP);
    for (unsigned left = 2 + draw(LONGEST_BURST); left > 0; left--)
        submit(&model.lanes[LANES - 1], is_queued);
    if (model.count > 0 && draw(2))
        cancel_recent();
    send_signal(worker, SIGCONT);
}

static void dispatch_all(int timeout_ms)
{
    assert_ok(penstock_dispatch(rig.runtime, timeout_ms));
    for (size_t i = 0; i < LANES; i++)
        assert_ok(penstock_queue_dispatch(model.lanes[i].queue, 0));
}

/* Only a batch that finds the device idle goes to a waiting graph. */
static void submit_one_at_a_time(const struct lane *lane)
{
    for (unsigned left = 2 + draw(LONGEST_BURST); left > 0; left--) {
        REPEAT_UNTIL(rig.ended == model.count, dispatch_all(0));
        submit(lane, draw(3) == 0);
        if (model.count > 0 && draw(8) == 0)
            cancel_recent();
    }
}

static void replace_queue(struct lane *lane)
{
    assert_ok(penstock_queue_close(lane->queue, NULL, NULL));
    for (size_t i = 0; i < model.count; i++)
        assert_true(model.entries[i].probe.calls == 1 ||
                    model.entries[i].probe.queue != lane->queue);
    make_queue(lane);
}

static void take_step(void)
{
    struct lane *lane = &model.lanes[draw(LANES)];
    unsigned choice = draw(200);
    if (choice < 5 && model.prelaunches)
        submit_one_at_a_time(lane);
    else if (choice < 112)
        submit(lane, draw(3) == 0);
    else if (choice < 119)
        submit_burst();
    else if (choice < 120)
        replace_queue(lane);
    else if (choice < 140 && model.count > 0)
        cancel_recent();
    else if (choice < 142)
        kill_one();
    else if (choice < 146 && model.drain_count < MAX_DRAINS)
        begin_drain(draw(2) ? lane : NULL);
    else if (choice < 152)
        assert_ok(penstock_queue_dispatch(lane->queue, (int)draw(3)));
    else
        dispatch_all((int)draw(3));
}

/* A kill can count against the pipeline whose kernel was running, and that batch then fails. */
static bool can_have_counted(const struct probe *probe)
{
    return probe->status == PENSTOCK_EFAULT ||
           (model.kills > 0 && probe->status != 0 && probe->attempts > 0);
}

static bool follows_a_fault_in_its_lane(const struct entry *entry)
{
    for (const struct entry *earlier = model.entries; earlier <= entry; earlier++)
        if (earlier->lane == entry->lane && can_have_counted(&earlier->probe))
            return true;
    return false;
}

static bool outcome_is_allowed(const struct entry *entry)
{
    const struct probe *probe = &entry->probe;
    uint32_t limit = entry->lane->plan.max_attempts ? entry->lane->plan.max_attempts : 3;
    if (probe->attempts > limit || (probe->status != 0 && probe->adds && !entry->unchanged))
        return false;
    switch (entry->cancelled && probe->status != PENSTOCK_ECANCELED ? 1 : probe->status) {
    case 0:
        return probe->right && probe->deed == COMPUTE &&
               (probe->device == 0 || !entry->lane->plan.device);
    case PENSTOCK_EFAULT:
        return probe->deed != COMPUTE;
    case PENSTOCK_ECANCELED:
        return entry->cancelled || entry->cancelled_late || model.aborted;
    case PENSTOCK_EEXPIRED:
        return probe->deadline_ms != 0;
    case PENSTOCK_ESUSPENDED:
        return follows_a_fault_in_its_lane(entry);
    case PENSTOCK_EWORKERLOST:
        /* Other batches' faults can cost a batch one attempt, and each kill can cost it another. */
        return probe->attempts == limit && limit <= 1 + model.kills;
    default:
        return false;
    }
}

static void check_promises(unsigned seed)
{
    size_t next_place[LANES][2] = {0};
    for (const struct entry *entry = model.entries; entry < model.entries + model.count; entry++) {
        const struct probe *probe = &entry->probe;
        size_t *place = &next_place[entry->lane - model.lanes][probe->queue != NULL];
        bool in_order =
            probe->place >= *place || entry->lane->plan.flags & PENSTOCK_PIPELINE_UNORDERED;
        *place = probe->place + 1;
        if (probe->calls != 1 || !in_order || !outcome_is_allowed(entry))
            fail_msg("seed %u, batch %ju with deed %d: %u calls, %s in attempt %u: %s", seed,
                     (uintmax_t)probe->id, probe->deed, probe->calls,
                     penstock_status_name(probe->status), probe->attempts, probe->message);
        outcomes[-probe->status]++;
        ended_in_runs += probe->called_with > 1;
    }
    assert_int_equal(rig.ended, model.count);
    for (size_t i = 0; i < model.drain_count; i++)
        assert_int_equal(model.drains[i].calls, 1);
}

/* Once every batch has ended, the whole shadow region is free. */
static void assert_nothing_is_stuck(void)
{
    REPEAT_UNTIL(rig.ended == model.count, dispatch_all(1));
    /* Space that is offered to a queue is passed on only when that queue is dispatched. */
    for (size_t i = 0; i < 2 * LANES; i++)
        dispatch_all(0);
    for (unsigned i = 0; i < model.devices; i++)
        assert_int_equal(stats_of(&rig, i).open, 0);
    assert_ok(
        rig_plan_in_out_probes(&rig, (penstock_pipeline_options){.max_attempts = PENSTOCK_OFF}));
    struct probe probe;
    assert_ok(probe_prepare(&probe, &rig, SHADOW_BYTES / sizeof(unsigned), COMPUTE));
    probe.deadline_ms = 60000;
    assert_ok(probe_submit_wait(&probe));
    rig.ended--;
}

static void run_model(unsigned seed)
{
    memset(&model, 0, sizeof model);
    model.seed = seed;
    model.devices = seed % 2 ? 1 : 2 + draw(2);
    penstock_options options = {.device = several_devices(model.devices),
                                .pool_bytes = 4 * MIB,
                                .shadow_bytes = SHADOW_BYTES,
                                .depth = 1 + draw(8),
                                .flags = draw(3) == 0 ? PENSTOCK_NO_STANDBY : 0,
                                .restart_limit = PENSTOCK_OFF,
                                .restart_delay_ms = PENSTOCK_OFF,
                                .waiting = draw(3)};
    struct prelaunch_counts *counts = seed % 4 == 1 ? watch_prelaunches(&options, "") : NULL;
    model.prelaunches = counts != NULL;
    rig_open_for_group_faults(&rig, options);
    rig.may_replay = true;
    /* Guarded lanes run side by side, and take turns with the others. */
    for (size_t i = 0; i < LANES; i++) {
        if (i == seed % LANES)
            rig_guard_probes(&rig);
        make_lane(&model.lanes[i]);
    }
    for (unsigned steps = STEPS - draw(STEPS / 2); steps > 0; steps--)
        take_step();
    if (draw(2))
        assert_nothing_is_stuck();
    if (draw(2))
        penstock_pipeline_release(model.lanes[0].pipeline);
    model.aborted = draw(2);
    rig_begin_close(&rig, model.aborted && draw(2) ? PENSTOCK_CLOSE_ABORT : PENSTOCK_CLOSE_DRAIN);
    if (model.aborted)
        assert_ok(penstock_close(rig.runtime, PENSTOCK_CLOSE_ABORT, NULL, NULL));
    rig_await_close(&rig);
    check_promises(seed);
    if (counts) {
        prelaunched += counts->prelaunched;
        check_prelaunches(counts);
    }
}

TEST(random_histories_keep_the_promises)
{
    unsigned first = (unsigned)number_from_environment("TEST_MODEL_SEED", 1);
    uint64_t runs = number_from_environment("TEST_MODEL_RUNS", DEFAULT_RUNS);
    for (unsigned run = 0; run < runs; run++)
        run_model(first + run);
    static const int expected[] = {0, PENSTOCK_EFAULT, PENSTOCK_ECANCELED, PENSTOCK_EEXPIRED,
                                   PENSTOCK_ESUSPENDED};
    for (size_t i = 0; runs >= DEFAULT_RUNS && i < LENGTH(expected); i++)
        assert_true(outcomes[-expected[i]] > 0);
    assert_true(runs < DEFAULT_RUNS || (ended_in_runs > 0 && prelaunched > 0));
}
