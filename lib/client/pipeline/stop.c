#include "client/pipeline/stop.h"

#include "client/pipeline/run.h"

void ps_stop_cancelled(struct ps_batch *batch, uint32_t index)
{
    if (batch->count == 1)
        batch->is_cancelled = true;
    else
        ps_batch_entry(batch, index)->is_cancelled = true;
    if (batch->state != PS_SENT || !ps_cancel_stops(batch))
        return;
    struct ps_channel_memory *shared = batch->device->active->channel.shared;
    if (batch->count == 1)
        ps_ask_to_stop(shared, batch->request.tag);
    ps_publish_stops(shared);
}

void ps_stop_overdue(struct ps_worker *worker, uint32_t marker, bool is_unclear)
{
    struct ps_channel_memory *shared = worker->channel.shared;
    struct ps_batch *last = NULL;
    uint16_t count = 0;
    uint32_t wanted = ps_flight_info_of(shared, ps_marker_flight(marker))->batch_count;
    for (struct ps_node *node = worker->channel.sent.first; node && count < wanted;
         node = node->next) {
        struct ps_request *request = ps_request_at(node);
        if (!ps_channel_is_marked(&worker->channel, request, marker))
            continue;
        last = ps_batch_of(request);
        last->overdue_launch = (uint8_t)(ps_marker_launch(marker) + 1);
        /* A suspect's markers need no multiprocessor, and no wide flight runs beside a wide one. */
        last->may_have_waited = is_unclear && !last->bound.record->is_suspect;
        ps_ask_to_stop(shared, request->tag);
        ps_feed_seal_batch(last);
        count = (uint16_t)(count + last->count);
    }
    ps_publish_stops(shared);
    /* Later groups are made smaller, unless one of these batches times out alone. */
    if (count > 1 && !is_unclear) {
        last->owes_fault = true;
        last->slow_group = count;
    }
}

void ps_acquit_later_batches(const struct ps_batch *culprit)
{
    for (struct ps_batch *batch = ps_next_batch(culprit->pipeline->set, culprit->pipeline, culprit);
         batch; batch = ps_next_batch(culprit->pipeline->set, culprit->pipeline, batch))
        batch->owes_fault = false;
}

static void fail_overdue(struct ps_batch *batch, uint32_t peers)
{
    struct ps_error failure;
    ps_fail_overdue(batch->pipeline->options.timeout_ms, &failure);
    batch->kernel = ps_batch_kernel_name(batch, batch->overdue_launch - 1U);
    if (batch->kernel)
        ps_error_wrap(&failure, "the kernel %s timed out", batch->kernel);
    else
        ps_error_wrap(&failure, "one of the kernels that ran side by side timed out");
    if (peers > 0)
        ps_error_wrap(&failure, "the batch shared a launch with %u others, and cannot be replayed",
                      peers);
    ps_batch_fail(batch, &failure);
}

bool ps_stop_take_reply(struct ps_batch *batch, const struct ps_wire_reply *reply)
{
    bool is_shared = reply->group_peers > 0;
    bool is_unclear = is_shared || batch->may_have_waited;
    if (batch->overdue_launch == 0 || (is_unclear && batch->is_cancelled)) {
        ps_batch_fail(batch, &ps_cancellation);
        return false;
    }
    if (is_unclear && batch->pipeline->options.max_attempts > 1) {
        batch->bound.record->is_suspect = true;
        return true;
    }
    fail_overdue(batch, reply->group_peers);
    /* A group that fails whole counts as one fault, which its last batch owes already. */
    if (!is_shared) {
        ps_acquit_later_batches(batch);
        batch->owes_fault = true;
    }
    batch->slow_group = 0;
    return false;
}
