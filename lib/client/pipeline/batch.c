#include "client/pipeline/complete.h"
#include "client/pipeline/outcome.h"
#include "client/pipeline/placement.h"
#include "client/pipeline/run.h"
#include "client/pipeline/shadow.h"
#include "client/pipeline/staging.h"
#include "client/pipeline/state_order.h"
#include "client/pipeline/stop.h"
#include "client/pipeline/suspension.h"
#include "client/pipeline/variables.h"

#include "base/clock.h"

#include <stdlib.h>

const struct ps_error ps_cancellation = {.code = PENSTOCK_ECANCELED,
                                         .message = "the batch was cancelled"};

void ps_batch_fail(struct ps_batch *batch, const struct ps_error *failure)
{
    if (batch->status != 0)
        return;
    batch->status = failure->code;
    batch->driver_code = failure->driver_code;
    batch->message = strdup(failure->message);
}

void ps_batch_quarantine(struct ps_batch *batch, const struct ps_error *failure)
{
    free(batch->message);
    batch->status = 0;
    batch->quarantined = true;
    ps_batch_fail(batch, failure);
}

static void end(struct ps_batch *batch)
{
    ps_feed_seal_batch(batch);
    ps_deadlines_remove(batch);
    batch->state = PS_ENDED;
    ps_place_ended(batch);
    ps_complete(batch);
}

/* Ends a batch that has run or has tried to, whose failure may suspend its pipeline. */
static void finish(struct ps_batch *batch)
{
    end(batch);
    if (batch->status != 0)
        ps_suspend_after_failure(batch);
}

/* The batch was stopped at its time limit, or its group failed but each batch succeeded on replay.
 * Count a fault or shrink later groups, or this repeats forever. */
static void settle_fault(const struct ps_batch *batch)
{
    enum { SHRINKING = 8 };
    penstock_pipeline *pipeline = batch->pipeline;
    uint32_t cap = (uint32_t)ps_divide_up(batch->slow_group, SHRINKING);
    if (batch->slow_group == 0)
        ps_count_fault(batch);
    else if (pipeline->group_cap == 0 || cap < pipeline->group_cap)
        pipeline->group_cap = cap;
}

static bool uses_variables(const struct ps_batch *batch)
{
    return batch->version->plan.keeps_variables && batch->bound.record->has_launches;
}

static void take_reply(struct ps_batch *batch, const struct ps_wire_reply *reply, bool must_split)
{
    struct ps_device_ctx *device = batch->device;
    /* Its neighbours are written to when it leaves the batch table. */
    __builtin_prefetch(batch->in_table.prev);
    __builtin_prefetch(batch->in_table.next);
    bool found_no_memory = reply->status == PENSTOCK_ENOMEM && reply->launch == 0;
    /* The memory that it lacked comes free when the lost worker exits. */
    bool lacked_memory =
        found_no_memory && (batch->sent_in_recovery || device->active->load_failed);
    bool goes_elsewhere =
        (found_no_memory || (reply->status == PENSTOCK_ELAUNCH && !reply->has_run)) &&
        !lacked_memory && ps_rule_out_device(batch);
    bool is_out_of_order = reply->status == PS_OUT_OF_ORDER && batch->pipeline->has_state;
    bool is_suspect = reply->status == PS_STOPPED && ps_stop_take_reply(batch, reply);
    bool runs_again =
        lacked_memory || goes_elsewhere || is_out_of_order || is_suspect || must_split;
    if (runs_again && batch->is_cancelled)
        ps_batch_fail(batch, &ps_cancellation);
    if (runs_again && batch->status == 0) {
        batch->reruns += reply->has_run;
        if (reply->has_run)
            ps_trace_replay(batch->pipeline->set->records, batch->device->index, batch->id,
                            batch->pipeline->records.name);
        batch->pipeline->state_order.lacks_memory |= lacked_memory;
        batch->state = PS_WAITING;
        batch->bound.record->deadline = reply->has_run ? PS_NEVER : batch->bound.record->deadline;
        ps_deadlines_add(&batch->pipeline->set->deadlines, batch);
        ps_state_order_note_return(batch, false);
        if (!batch->pipeline->has_state && (goes_elsewhere || !ps_memory_will_come_free(device)))
            ps_batch_send(batch);
    } else {
        ps_worker_note_served(device->active);
        bool was_spared = reply->status == PENSTOCK_EEXPIRED || reply->status == PS_STOPPED ||
                          reply->status == PENSTOCK_ESTATELOST || reply->status == PS_OUT_OF_ORDER;
        bool was_attempted = reply->has_run || !was_spared;
        batch->attempts += was_attempted;
        if (was_attempted && uses_variables(batch))
            ps_variables_note_run(batch);
        ps_take_outcome(batch, reply);
        if (batch->status == PENSTOCK_EFAULT || batch->status == PENSTOCK_ETIMEDOUT)
            ps_trace_fault(batch->pipeline->set->records, device->index, batch->id,
                           batch->pipeline->records.name, batch->status, batch->message);
        if (batch->pipeline->has_state)
            ps_state_order_note_return(batch, batch->status == 0);
        /* The later members of its group ran on its state, which can be why they were slow. */
        if (batch->pipeline->has_state && batch->status == PENSTOCK_EOVERFLOW)
            ps_acquit_later_batches(batch);
        finish(batch);
        if (batch->owes_fault)
            settle_fault(batch);
    }
    if (batch->pipeline->has_state)
        ps_restart_state_order(batch->pipeline);
}

/* Only a success is taken for several batches at once. Any other reply is rare, and each batch then
 * gets a record of its own. */
static void on_reply(struct ps_request *request, const struct ps_wire_reply *reply)
{
    struct ps_batch *batch = ps_batch_of(request);
    ps_feed_seal_batch(batch);
    ps_version_take_limits(batch->version, reply);
    uint32_t count = reply->followers + 1U;
    if (reply->has_more ? count >= batch->count : count != batch->count) {
        struct ps_error failure;
        ps_fail_malformed(&failure);
        ps_batch_fail(batch, &failure);
    }
    if (reply->has_more && (batch->status != 0 || !(batch = ps_batch_cut(batch, count))))
        return;
    bool must_split = reply->status == PS_MUST_SPLIT && batch->count > 1;
    for (struct ps_batch *first;
         reply->status != 0 && batch->count > 1 && (first = ps_batch_cut(batch, 1));)
        take_reply(first, reply, must_split);
    take_reply(batch, reply, must_split);
}

/* Returns whether it has ended the batch. */
static bool report_lost_variables(struct ps_batch *batch)
{
    struct ps_error failure;
    if (ps_variables_check(batch, &failure) == 0)
        return false;
    ps_batch_fail(batch, &failure);
    finish(batch);
    return true;
}

static void send_if_possible(struct ps_batch *batch)
{
    /* State can be rolled back after an earlier batch has failed, but variables cannot. */
    if (uses_variables(batch))
        ps_state_order_await_earlier(batch->pipeline);
    if (ps_staging_holds_back(batch) || !ps_state_order_can_send(batch->pipeline))
        return;
    struct ps_device_ctx *device = ps_place_waiting(batch);
    if (!device || (uses_variables(batch) && report_lost_variables(batch)))
        return;
    batch->sent_in_recovery = ps_any_worker_is_leaving(device);
    batch->state = PS_SENT;
    batch->overdue_launch = 0;
    batch->bound.record->group_cap = batch->pipeline->group_cap;
    batch->request.done = on_reply;
    if (batch->pipeline->has_state)
        ps_state_order_note_sent(batch);
    ps_worker_send(device->active, &batch->request);
}

void ps_restart_state_order(penstock_pipeline *pipeline)
{
    if (!ps_state_order_needs_restart(pipeline) || !pipeline->bound_device->active ||
        pipeline->held_batches > 0)
        return;
    for (struct ps_batch *batch = NULL; (batch = ps_next_batch(pipeline->set, pipeline, batch)) &&
                                        !ps_staging_holds_back(batch) &&
                                        ps_state_order_can_send(pipeline);)
        if (batch->state == PS_WAITING)
            send_if_possible(batch);
}

void ps_batch_send(struct ps_batch *batch)
{
    struct ps_pipeline_set *set = batch->pipeline->set;
    if (batch->bound.record->deadline != PS_NEVER) {
        ps_deadlines_add(&set->deadlines, batch);
        ps_devices_start_ticks(set->devices);
    }
    if (ps_state_order_needs_restart(batch->pipeline))
        ps_restart_state_order(batch->pipeline);
    else
        send_if_possible(batch);
}

void ps_send_waiting_batches(struct ps_pipeline_set *set)
{
    for (struct ps_batch *batch = NULL; (batch = ps_next_batch(set, NULL, batch));)
        if (batch->state == PS_WAITING)
            ps_batch_send(batch);
}

bool ps_batch_take_back(struct ps_batch *batch, const struct ps_error *failure)
{
    struct ps_worker *active = batch->device->active;
    ps_feed_seal_batch(batch);
    if (batch->state == PS_ENDED || batch->status != 0 ||
        (batch->state == PS_SENT && !ps_channel_withdraw(&active->channel, &batch->request)))
        return false;
    ps_batch_fail(batch, failure);
    if (batch->state == PS_SENT) {
        ps_state_order_note_return(batch, false);
        ps_worker_ping_if_idle(active);
    }
    if (batch->state != PS_HELD)
        end(batch);
    return true;
}

/* Sends a batch whose inputs have been staged, and the batches that have waited behind it. */
static void on_staged(struct ps_batch *batch)
{
    penstock_pipeline *pipeline = batch->pipeline;
    bool is_ordered = !(pipeline->options.flags & PENSTOCK_PIPELINE_UNORDERED);
    if (batch->state == PS_ENDED)
        ps_schedule_callback(batch);
    for (; batch && !ps_staging_holds_back(batch);
         batch = is_ordered ? ps_next_batch(pipeline->set, pipeline, batch) : NULL)
        if (batch->state == PS_WAITING)
            ps_batch_send(batch);
    ps_expect_replies(pipeline->set);
}

static void count_as_outstanding(struct ps_batch *batch)
{
    ps_pipeline_ref(batch->pipeline);
    batch->version->references++;
    batch->pipeline->outstanding_count++;
    batch->pipeline->set->batches.incomplete_of_queues += ps_feed_is_queue(batch->feed);
}

void ps_batch_accept(struct ps_batch *batch, uint32_t id_count)
{
    penstock_pipeline *pipeline = batch->pipeline;
    struct ps_pipeline_set *set = pipeline->set;
    memset((char *)batch + offsetof(struct ps_batch, state), 0,
           sizeof *batch - offsetof(struct ps_batch, state));
    batch->count = 1;
    batch->first = 0;
    ps_list_remove(&batch->version->spare_batches, &batch->in_pipeline);
    ps_list_append(&pipeline->outstanding, &batch->in_pipeline);
    ps_list_append(&batch->feed->outstanding, &batch->in_feed);
    ps_batch_table_add(&set->batches, batch, id_count);
    count_as_outstanding(batch);
    batch->position = batch->feed->open.accepted;
    ps_feed_count_accepted(batch->feed);
    struct ps_member *member = ps_batch_places(batch)->member;
    if (member)
        atomic_store_explicit(&member->id, batch->id, memory_order_relaxed);

    struct ps_wire_batch *record = batch->bound.record;
    record->header = (struct ps_wire_header){PS_REQUEST_BATCH, batch->version->id, 0};
    record->alone = record->is_suspect = false;
    record->listener = (uint8_t)batch->feed->listener;
    record->seq = (struct ps_wire_sequence){batch->id};
    ps_place_new(batch);
    ps_count_accepted(&pipeline->records, &batch->device->records, 1);
    if (batch->bound.has_pageable)
        ps_staging_fill(batch, on_staged);
    ps_batch_send(batch);
    ps_members_trim(set->memory);
}

static struct ps_batch *copy_front(struct ps_batch *batch, uint32_t count)
{
    struct ps_pipeline_version *version = batch->version;
    struct ps_batch *copy = ps_batch_table_reserve(&batch->pipeline->set->batches)
                                ? ps_version_find_spare(version, batch->pipeline)
                                : NULL;
    if (!copy || !ps_shadow_cut(batch, count, &copy->shadow))
        return NULL;
    ps_list_remove(&version->spare_batches, &copy->in_pipeline);
    size_t start = offsetof(struct ps_batch, copied);
    memcpy((char *)copy + start, (char *)batch + start, sizeof *batch - start);
    copy->message = batch->message ? strdup(batch->message) : NULL;
    copy->feed = batch->feed;
    copy->request.tag = batch->request.tag;
    copy->bound.has_pageable = false;
    memcpy(copy->bound.record, batch->bound.record, version->format.record_size);
    return copy;
}

struct ps_batch *ps_batch_cut(struct ps_batch *batch, uint32_t count)
{
    struct ps_batch *front = copy_front(batch, count);
    if (!front) {
        struct ps_error failure;
        ps_fail_no_memory(&failure);
        ps_batch_fail(batch, &failure);
        return NULL;
    }
    penstock_pipeline *pipeline = batch->pipeline;
    ps_list_insert(&pipeline->outstanding, batch->in_pipeline.prev, &front->in_pipeline);
    ps_list_insert(&batch->feed->outstanding, batch->in_feed.prev, &front->in_feed);
    ps_batch_table_cut(&pipeline->set->batches, batch, front, count);
    count_as_outstanding(front);
    /* The last batch of a group owes its fault. */
    front->owes_fault = false;
    front->slow_group = 0;
    ps_run_cut(batch, front, count);
    ps_place_cut(batch, front);
    return front;
}

struct ps_batch *ps_batch_extract(struct ps_batch *batch, uint32_t index, uint32_t count)
{
    if (batch->state == PS_SENT &&
        !ps_channel_withdraw(&batch->device->active->channel, &batch->request))
        return NULL;
    batch->state = PS_WAITING;
    struct ps_batch *before = index > 0 ? ps_batch_cut(batch, index) : NULL;
    struct ps_batch *wanted =
        batch->status == 0 && count < batch->count ? ps_batch_cut(batch, count) : batch;
    if (before)
        ps_batch_send(before);
    if (batch->status != 0) {
        end(batch);
        return NULL;
    }
    if (wanted != batch)
        ps_batch_send(batch);
    return wanted;
}

void ps_batch_migrate(struct ps_batch *batch, struct ps_device_ctx *to)
{
    batch->state = PS_WAITING;
    ps_move_batch(batch, to);
    ps_batch_send(batch);
}

void ps_batch_recall(struct ps_batch *batch, bool was_claimed)
{
    ps_feed_seal_batch(batch);
    batch->state = was_claimed ? PS_HELD : PS_WAITING;
    ps_state_order_note_return(batch, false);
}

void ps_batch_release(struct ps_batch *batch)
{
    batch->state = PS_WAITING;
    if (batch->status != 0)
        finish(batch);
}
