/* Tests that the copy pool, and not the callback thread, commits large in-outs. */
#include "client/pipeline/pipeline.h"
#include "support/copy_gate.h"
#include "support/probes.h"

#include <signal.h>

static struct rig rig;

static void open_rig(void)
{
    reset_gate();
    rig_open_for_faults(&rig, (penstock_options){.worker_path = TEST_WORKER_PATH});
    assert_ok(rig_plan_in_out_probes(&rig, (penstock_pipeline_options){0}));
    rig.may_replay = true;
}

TEST(the_copy_pool_commits_a_large_in_out_whatever_happens_to_the_worker)
{
    open_rig();
    gate = rig.pipeline->set->memory->pool.memory.data;
    struct probe probes[3];
    probe_start(&probes[0], &rig, MIB, COMPUTE);
    probe_start(&probes[1], &rig, 1, COMPUTE);
    RUN_UNTIL(&rig, at_gate > 0);
    assert_true(probe_is_untouched(&probes[0]));
    kill(rig_worker(&rig), SIGKILL);
    /* The callback thread is free for other pipelines meanwhile. */
    assert_ok(rig_plan_in_out_probes(&rig, (penstock_pipeline_options){0}));
    probe_start(&probes[2], &rig, 1, COMPUTE);
    RUN_UNTIL(&rig, probes[2].calls > 0);
    assert_int_equal(rig.ended, 1);
    gate = NULL;
    rig_drain(&rig);
    assert_right_and_in_order(probes, 2);
    assert_int_equal(probes[0].attempts, 1);
    rig_close(&rig);
}

TEST(an_in_out_that_no_thread_could_commit_is_refused)
{
    open_rig();
    struct probe probe;
    assert_ok(probe_prepare(&probe, &rig, MIB, COMPUTE));
    threads_allowed = 0;
    assert_refused(probe_submit(&probe), PENSTOCK_ESYSTEM, "start a thread for large copies");
    reset_gate();
    assert_ok(probe_submit_wait(&probe));
    assert_true(probe.right);
    rig_close(&rig);
}
