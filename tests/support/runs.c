#include "runs.h"

#include "client/queue/queue.h"

penstock_options for_runs(penstock_options options)
{
    options.worker_path = TEST_WORKER_PATH;
    options.stall_timeout_ms = PENSTOCK_OFF;
    return options;
}

bool forms_runs(const struct rig *rig)
{
    return rig->pipeline->version->forms_runs;
}

void rig_allow_runs(struct rig *rig)
{
    static const struct ps_wire_reply limits = {.run_batches = PENSTOCK_MAX_GROUP_LIMIT / 4,
                                                .run_items = UINT32_MAX};
    ps_lock(rig->pipeline->core);
    ps_version_take_limits(rig->pipeline->version, &limits);
    ps_unlock(rig->pipeline->core);
}

void rig_warm_up(struct rig *rig)
{
    REPEAT_UNTIL(forms_runs(rig), assert_probe_works(rig, 10));
    rig_allow_runs(rig);
}

size_t open_run_length(const struct rig *rig)
{
    struct ps_feed *feed = rig->queue ? &rig->queue->feed : &rig->pipeline->feed;
    ps_lock(rig->pipeline->core);
    ps_spin_lock(&feed->open.lock);
    size_t length = feed->open_batch ? feed->open.count : 0;
    ps_spin_unlock(&feed->open.lock);
    ps_unlock(rig->pipeline->core);
    return length;
}

size_t count_requests(const struct rig *rig)
{
    ps_lock(rig->pipeline->core);
    size_t count = rig->pipeline->outstanding_count;
    ps_unlock(rig->pipeline->core);
    return count;
}

void submit_as_run(struct rig *rig, struct probe *probes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_ok(probe_submit(&probes[i]));
    assert_int_equal(open_run_length(rig), count);
}

static bool all_are_claimed(penstock_pipeline *pipeline)
{
    bool all = true;
    ps_lock(pipeline->core);
    for (struct ps_batch *batch = NULL; (batch = ps_next_batch(pipeline->set, pipeline, batch));)
        all &= batch->state == PS_ENDED ||
               (batch->state == PS_SENT &&
                !ps_is_on_offer(batch->device->active->channel.shared, batch->request.tag));
    ps_unlock(pipeline->core);
    return all;
}

static bool are_settled(const struct ps_pipeline_set *set, struct ps_core *core)
{
    bool all = true;
    ps_lock(core);
    PS_EACH_DEVICE (device, set->devices)
        all &= ps_device_is_ready(device) && !device->is_in_long_kernel &&
               ps_channel_is_idle(&device->active->channel);
    ps_unlock(core);
    return all;
}

void rig_await_idle_devices(struct rig *rig)
{
    WAIT_UNTIL(are_settled(rig->pipeline->set, rig->pipeline->core));
}

void rig_await_claims(struct rig *rig)
{
    WAIT_UNTIL(all_are_claimed(rig->pipeline));
}
