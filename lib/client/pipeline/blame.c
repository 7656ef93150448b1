#include "client/pipeline/blame.h"

#include "base/clock.h"
#include "client/pipeline/pipeline.h"
#include "client/pipeline/stop.h"
#include "client/pipeline/suspension.h"
#include "client/pipeline/variables.h"
#include "client/plan/dag.h"

static struct ps_batch *batch_at(struct ps_node *node)
{
    return ps_batch_of(ps_request_at(node));
}

static struct ps_blame *blame_of(struct ps_pipeline_set *set, const struct ps_worker *worker)
{
    return &set->blames[worker->device->index][worker - worker->device->workers];
}

/* Returns how many of the batch's kernels the marker shows as started and not ended. */
static uint32_t count_running(const struct ps_batch *batch, uint32_t marker)
{
    uint32_t launch = ps_marker_launch(marker);
    if (launch >= PS_FIRST_STEP)
        return (uint32_t)ps_count_launches_in_step(&batch->version->plan, launch - PS_FIRST_STEP);
    return ps_batch_kernel_name(batch, launch) != NULL;
}

/* Returns a batch that has such kernels, or NULL. `batch_count` gets how many batches share them.
 */
static struct ps_batch *find_running(const struct ps_worker *worker, uint32_t frame,
                                     uint32_t marker, uint64_t *batch_count)
{
    /* A frame that has never been used has the marker 0. */
    if (ps_frame_of(ps_marker_flight(marker)) != frame)
        return NULL;
    struct ps_batch *batch =
        ps_batch_of(ps_channel_find_by_marker(&worker->channel, marker, batch_count));
    return batch && count_running(batch, marker) > 0 ? batch : NULL;
}

/* An operation that has no checks runs to its end, which is no reason to kill its worker. */
static bool should_have_stopped(const struct ps_batch *batch, uint32_t marked)
{
    if (!batch->is_cancelled || !ps_cancel_stops(batch))
        return false;
    const struct ps_plan *plan = &batch->version->plan;
    bool all_have_checks = true;
    for (size_t i = 0; i < plan->launch_count; i++)
        if (marked == i || marked == PS_FIRST_STEP + plan->launches[i].layout.step)
            all_have_checks &= ps_launch_has_checks(&plan->launches[i]);
    return all_have_checks;
}

static struct ps_running read_frame(const struct ps_worker *worker, uint32_t frame)
{
    struct ps_channel_memory *shared = worker->channel.shared;
    uint32_t marker = shared->markers.of_frame[frame];
    uint64_t batch_count;
    const struct ps_batch *batch = find_running(worker, frame, marker, &batch_count);
    if (!batch)
        return (struct ps_running){marker};
    /* The cpu device runs a group's members in turn, and these cannot be retried one by one. */
    bool adds_up = batch->pipeline->options.max_attempts == 1 &&
                   worker->device->facts.target.kind == PS_DEVICE_CPU;
    return (struct ps_running){
        .marker = marker,
        .kernel_count = count_running(batch, marker) * (adds_up ? (uint32_t)batch_count : 1),
        .share = ps_flight_info_of(shared, ps_marker_flight(marker))->share,
        .timeout_ms = batch->pipeline->options.timeout_ms,
        .is_in_call = shared->launching == marker,
        .can_stop = ps_plan_can_stop(&batch->version->plan),
        .is_overdue = batch->overdue_launch != 0,
        .is_cancelled = batch_count == 1 && should_have_stopped(batch, ps_marker_launch(marker))};
}

void ps_read_progress(const struct ps_worker *worker, struct ps_progress *progress)
{
    progress->frame_count = worker->device->core->options.depth;
    for (uint32_t i = 0; i < progress->frame_count; i++)
        progress->frames[i] = read_frame(worker, i);
}

static void note_running(struct ps_blame *blame, const struct ps_worker *worker,
                         const struct ps_loss *loss)
{
    for (uint32_t i = 0; i < worker->device->core->options.depth; i++) {
        uint64_t batch_count;
        struct ps_batch *batch = find_running(worker, i, loss->markers[i], &batch_count);
        if (!batch)
            continue;
        blame->spans_pipelines |= blame->running && blame->running->pipeline != batch->pipeline;
        blame->running = batch;
        blame->running_launch = ps_marker_launch(loss->markers[i]);
        blame->running_count += batch_count;
    }
}

/* Whether the rest of the batch's pipeline has to stay off the device while the batch is held. That
 * keeps the pipeline's order, and keeps a second bad batch away from the worker that the other
 * pipelines have just been given. */
static bool holds_its_pipeline(const struct ps_blame *blame, const struct ps_batch *batch)
{
    return batch == blame->culprit ||
           !(batch->pipeline->options.flags & PENSTOCK_PIPELINE_UNORDERED);
}

static bool is_caused_by_kernel(const struct ps_loss *loss)
{
    return loss->error.code == PENSTOCK_EFAULT || loss->error.code == PENSTOCK_ETIMEDOUT;
}

static struct ps_batch *find_violator(const struct ps_blame *blame, const struct ps_loss *loss)
{
    for (struct ps_node *node = blame->held.first; node; node = node->next)
        if (ps_request_at(node)->tag == loss->violator.tag)
            return batch_at(node);
    return NULL;
}

static struct ps_batch *find_culprit(const struct ps_blame *blame, const struct ps_loss *loss)
{
    if (!is_caused_by_kernel(loss))
        return NULL;
    if (loss->violator.tag != 0)
        return find_violator(blame, loss);
    /* If several kernels or batches ran side by side, only a replay can tell which failed. */
    if (blame->running)
        return blame->running_launch < PS_NO_LAUNCH && blame->running_count == 1 ? blame->running
                                                                                 : NULL;
    /* With no marker to go by, only a batch that was being replayed alone is blamed. */
    struct ps_batch *first = batch_at(blame->held.first);
    return first && first->bound.record->alone ? first : NULL;
}

/* `assertion` is the text of a failed assert(), or "". */
static void name_by_marker(const struct ps_blame *blame, struct ps_loss *loss,
                           const char *assertion)
{
    struct ps_batch *culprit = blame->culprit;
    struct ps_error *failure = &loss->error;
    if (blame->running)
        culprit->kernel = ps_batch_kernel_name(culprit, blame->running_launch);
    if (failure->code == PENSTOCK_ETIMEDOUT)
        ps_error_wrap(failure, "the kernel %s timed out", culprit->kernel);
    else if (culprit->kernel)
        ps_error_wrap(failure, "the kernel %s faulted", culprit->kernel);
    else
        ps_error_wrap(failure, "the device faulted again with only this batch on it");
    if (failure->code == PENSTOCK_EFAULT && assertion[0])
        ps_format_append(failure->message, sizeof failure->message, ": %s", assertion);
}

static void fail_culprit(const struct ps_blame *blame, struct ps_loss *loss, const char *assertion)
{
    struct ps_batch *culprit = blame->culprit;
    if (loss->violator.tag != 0)
        culprit->kernel = ps_batch_kernel_name(culprit, loss->violator.launch);
    else
        name_by_marker(blame, loss, assertion);
    bool would_not_stop = loss->error.code == PENSTOCK_ETIMEDOUT &&
                          should_have_stopped(culprit, blame->running_launch);
    ps_batch_fail(culprit, would_not_stop ? &ps_cancellation : &loss->error);
    ps_acquit_later_batches(culprit);
}

static uint32_t flight_of(const struct ps_worker *worker, const struct ps_batch *batch)
{
    return ps_flight_of(worker->channel.shared, batch->request.tag);
}

static bool was_running(const struct ps_worker *worker, const struct ps_loss *loss,
                        const struct ps_batch *batch)
{
    uint32_t flight = flight_of(worker, batch);
    uint32_t marker = loss->markers[ps_frame_of(flight)];
    return ps_marker_flight(marker) == flight && count_running(batch, marker) > 0;
}

/* Returns the running batch with the highest id, which will be replayed last. */
static struct ps_batch *last_of_running(const struct ps_blame *blame,
                                        const struct ps_worker *worker, const struct ps_loss *loss)
{
    struct ps_batch *last = blame->running;
    for (struct ps_node *node = blame->held.first; node; node = node->next)
        if (was_running(worker, loss, batch_at(node)) && batch_at(node)->id > last->id)
            last = batch_at(node);
    return last;
}

/* A kernel has caused the loss, but no single batch can be blamed until the replay. */
static void defer_blame(struct ps_blame *blame, const struct ps_worker *worker,
                        struct ps_loss *loss)
{
    bool was_slow = loss->error.code == PENSTOCK_ETIMEDOUT && blame->running_count > 1;
    loss->error.code = PENSTOCK_EWORKERLOST;
    if (!blame->running)
        return;
    blame->has_suspects = true;
    /* If no replay fails, the fault counts all the same, unless it could be another pipeline's. */
    struct ps_batch *last = last_of_running(blame, worker, loss);
    last->owes_fault |= !blame->spans_pipelines;
    last->slow_group = was_slow ? (uint16_t)ps_min(blame->running_count, UINT16_MAX) : 0;
    if (blame->running_count > 1)
        ps_error_wrap(&loss->error,
                      "one of %ju batches that ran at the same time failed, and only a replay can "
                      "tell which",
                      (uintmax_t)blame->running_count);
    else
        ps_error_wrap(&loss->error, "one of the kernels that ran side by side failed, and "
                                    "the batch runs again to tell which");
}

static struct ps_loss_report describe(const struct ps_blame *blame, const struct ps_loss *loss)
{
    const struct ps_batch *culprit = blame->culprit;
    bool names_pipeline = blame->has_suspects && !blame->spans_pipelines;
    const struct ps_batch *named = culprit ? culprit : names_pipeline ? blame->running : NULL;
    return (struct ps_loss_report){
        .event = {.kind = culprit ? PENSTOCK_EVENT_FAULT : PENSTOCK_EVENT_WORKER_LOST,
                  .time_ns = loss->time,
                  .pipeline = named ? named->pipeline : NULL,
                  .batch = named && (culprit || blame->running_count == 1) ? named->id : 0,
                  .kernel = culprit ? culprit->kernel : NULL},
        .pipeline = named ? named->pipeline->records.name : NULL,
        .caused_by_kernel = blame->running || culprit};
}

/* Puts the batches before all that are held so far. Each of a run gets a record of its own. */
static void hold_each(struct ps_blame *blame, struct ps_batch *batch)
{
    ps_list_insert(&blame->held, NULL, &batch->request.node);
    for (struct ps_batch *first; batch->count > 1 && (first = ps_batch_cut(batch, 1));)
        ps_list_insert(&blame->held, batch->request.node.prev, &first->request.node);
}

struct ps_loss_report ps_hold_batches(struct ps_pipeline_set *set, struct ps_worker *worker,
                                      struct ps_loss *loss)
{
    struct ps_blame *blame = blame_of(set, worker);
    *blame = (struct ps_blame){0};
    if (worker->was_active)
        ps_variables_note_loss(set, worker->device->index);
    note_running(blame, worker, loss);
    /* The worker may still be claiming batches, from the oldest on, so this starts at the newest.
     */
    bool claimed;
    for (struct ps_request *request;
         (request = ps_channel_take_newest(&worker->channel, &claimed));) {
        if (request->record->type != PS_REQUEST_BATCH)
            continue;
        ps_batch_recall(ps_batch_of(request), claimed);
        if (claimed)
            hold_each(blame, ps_batch_of(request));
    }
    if (blame->running && blame->running->state != PS_HELD)
        blame->running = NULL;

    blame->culprit = find_culprit(blame, loss);
    blame->markers_failed = loss->error.code == PENSTOCK_EFAULT && !blame->running;
    if (blame->culprit)
        fail_culprit(blame, loss, worker->output.assertion);
    else if (is_caused_by_kernel(loss))
        defer_blame(blame, worker, loss);
    for (struct ps_node *node = blame->held.first; node; node = node->next)
        batch_at(node)->pipeline->held_batches += holds_its_pipeline(blame, batch_at(node));
    return describe(blame, loss);
}

static void charge_attempt(const struct ps_blame *blame, const struct ps_loss *loss,
                           struct ps_batch *batch)
{
    uint32_t limit = batch->pipeline->options.max_attempts;
    if (++batch->attempts < limit)
        return;
    struct ps_error failure = loss->error;
    failure.code = PENSTOCK_EWORKERLOST;
    if (blame->culprit)
        ps_error_wrap(&failure, "the batch with id %ju took it down",
                      (uintmax_t)blame->culprit->id);
    ps_error_wrap(&failure, "the worker was lost in attempt %u of %u", batch->attempts, limit);
    ps_batch_fail(batch, &failure);
}

/* A batch that never started loses no attempt, unless it was alone on the device. Such a batch may
 * be what kills workers before any launch, and only its limit of attempts puts an end to that. */
static void prepare_replay(const struct ps_blame *blame, const struct ps_worker *worker,
                           struct ps_batch *batch)
{
    penstock_pipeline *pipeline = batch->pipeline;
    struct ps_wire_batch *record = batch->bound.record;
    bool started = blame->markers_failed ||
                   ps_flight_has_started(worker->channel.shared, flight_of(worker, batch));
    if (started)
        record->deadline = PS_NEVER;
    if (started || record->alone)
        charge_attempt(blame, &worker->loss, batch);
    if ((started || record->alone) && batch->status == 0)
        ps_trace_replay(pipeline->set->records, batch->device->index, batch->id,
                        pipeline->records.name);
    /* A batch that runs alone cannot be caught in another's fault again, and if it caused the loss
     * itself, the replay shows that. */
    bool is_explained = blame->culprit || blame->has_suspects;
    record->alone |= started || !is_explained;
    /* Suspects are told apart by the order of their replay, so they stay on one device. If nothing
     * explains the loss, the device may be at fault. */
    if (blame->has_suspects && started)
        batch->retry_on = PS_SAME_DEVICE;
    else if (!is_explained)
        batch->retry_on = PS_OTHER_DEVICE;
}

/* A kernel can also kill its worker outright. Once may be chance, so that counts against the
 * pipeline only when it happens again, or if the batch gets no second attempt. */
static struct ps_batch *find_batch_to_count(const struct ps_blame *blame)
{
    struct ps_batch *running = blame->running;
    if (blame->culprit || !running || blame->spans_pipelines)
        return blame->culprit;
    return running->bound.record->alone || running->pipeline->options.max_attempts == 1 ? running
                                                                                        : NULL;
}

/* A cancelled batch is not replayed, so it cannot settle the fault that its group owes. The last
 * suspect before it that is replayed does that, and if there is none the fault counts at once. */
static struct ps_batch *pass_on_fault(struct ps_batch *cancelled, struct ps_batch *last_suspect)
{
    if (!last_suspect || last_suspect->pipeline != cancelled->pipeline)
        return cancelled;
    last_suspect->owes_fault = true;
    return NULL;
}

void ps_release_batches(struct ps_pipeline_set *set, const struct ps_worker *worker, bool exited)
{
    struct ps_blame *blame = blame_of(set, worker);
    struct ps_batch *to_count = find_batch_to_count(blame);
    struct ps_batch *last_suspect = NULL;
    if (worker->was_active && worker->loss.time != 0)
        ps_trace_hold(set->records, worker->device->index, worker->loss.time);
    for (struct ps_batch *batch; (batch = batch_at(ps_list_pop(&blame->held)));) {
        batch->pipeline->held_batches -= holds_its_pipeline(blame, batch);
        if (!exited)
            ps_batch_quarantine(batch, &worker->device->failure);
        if (batch->is_cancelled)
            ps_batch_fail(batch, &ps_cancellation);
        prepare_replay(blame, worker, batch);
        if (batch->owes_fault && batch->status == PENSTOCK_ECANCELED && !to_count)
            to_count = pass_on_fault(batch, last_suspect);
        else if (batch->retry_on == PS_SAME_DEVICE && batch->status == 0)
            last_suspect = batch;
        ps_batch_release(batch);
    }
    if (to_count && !ps_has_failed(set->core))
        ps_count_fault(to_count);
    blame->running = blame->culprit = NULL;
}
