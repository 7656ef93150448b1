#include "client/pipeline/cancel.h"

#include "base/clock.h"
#include "client/pipeline/run.h"
#include "client/pipeline/stop.h"
#include "client/pipeline/suspension.h"

/* Takes back a batch that fails on its own account, which can suspend its pipeline. */
static bool drop(struct ps_batch *batch, const struct ps_error *failure)
{
    if (!ps_batch_take_back(batch, failure))
        return false;
    ps_suspend_after_failure(batch);
    ps_restart_state_order(batch->pipeline);
    return true;
}

void ps_drop_after(struct ps_pipeline_set *set, penstock_pipeline *pipeline, uint64_t id,
                   const struct ps_error *failure)
{
    bool has_gap = false;
    for (struct ps_batch *batch = NULL; (batch = ps_next_batch(set, pipeline, batch));) {
        if (batch->id <= id)
            continue;
        if (ps_batch_take_back(batch, failure))
            has_gap = pipeline && pipeline->has_state;
        else if (has_gap && batch->state == PS_SENT)
            ps_batch_fail(batch, failure); /* The worker will send it back unrun. */
    }
}

/* Those of a run's batches that have expired are its first. */
static void drop_expired(struct ps_batch *batch, uint64_t now)
{
    static const struct ps_error expiry = {.code = PENSTOCK_EEXPIRED, .message = PS_EXPIRY_MESSAGE};
    ps_feed_seal_batch(batch);
    uint32_t count = 1;
    while (count < batch->count && ps_batch_entry(batch, count)->deadline <= now)
        count++;
    struct ps_batch *expired = count < batch->count ? ps_batch_extract(batch, 0, count) : batch;
    if (expired)
        drop(expired, &expiry);
}

/* A batch that is sent again comes back into the wheel. A HELD one may turn out to have started,
 * and then it does not expire. */
void ps_drop_expired(struct ps_pipeline_set *set)
{
    uint64_t now = ps_now();
    ps_deadlines_advance(&set->deadlines, now);
    for (struct ps_batch *batch; (batch = ps_deadlines_take_due(&set->deadlines, now));)
        if (batch->state != PS_HELD)
            drop_expired(batch, now);
}

static int cancel(struct ps_pipeline_set *set, uint64_t id)
{
    struct ps_batch *batch = ps_batch_table_find(&set->batches, id);
    if (batch)
        ps_feed_seal_batch(batch);
    if (!batch || id - batch->id >= batch->count || batch->state == PS_ENDED)
        return PS_FAIL(ps_thread_error(), PENSTOCK_ENOENT, "no unfinished batch has the id %ju",
                       (uintmax_t)id);
    uint32_t index = (uint32_t)(id - batch->id);
    /* A run that is held, or has failed, is one that there was no memory to cut. */
    bool can_extract = batch->state != PS_HELD && batch->status == 0;
    struct ps_batch *own = batch->count == 1 ? batch
                           : can_extract     ? ps_batch_extract(batch, index, 1)
                                             : NULL;
    if (own && drop(own, &ps_cancellation))
        return 0;
    if (batch->state == PS_ENDED)
        return ps_fail_no_memory(ps_thread_error());
    ps_stop_cancelled(batch, index);
    return PS_FAIL(ps_thread_error(), PENSTOCK_EBUSY,
                   "the batch with id %ju is on the device and cannot be taken back, but it %s",
                   (uintmax_t)id,
                   ps_cancel_stops(batch) ? "is being stopped" : "will not run again");
}

int penstock_cancel(penstock_runtime *runtime, uint64_t id)
{
    if (!runtime)
        return PS_FAIL_NULL("runtime");
    struct ps_pipeline_set *set = ps_pipelines_of(runtime);
    int status = ps_enter(set->core);
    return status == 0 ? ps_leave(set->core, cancel(set, id)) : status;
}
