#include "client/route.h"

#include "base/clock.h"
#include "client/delivery.h"
#include "client/ledger.h"
#include "client/worker.h"

static void take_failure(struct ps_batch *batch, const struct ps_wire_reply *reply)
{
    const struct ps_plan *plan = &batch->lineup->plan;
    struct ps_error failure;
    ps_error_set(&failure, reply->status, "%s", reply->message);
    failure.driver_code = reply->driver_code;
    batch->kernel = ps_batch_kernel_name(batch, reply->launch - 1U);
    if (reply->slot - 1U < plan->slot_count) {
        /* The guards are read once all the launches have run. */
        batch->kernel = plan->launch_count == 1 ? ps_batch_kernel_name(batch, 0) : NULL;
        ps_error_wrap(&failure, "%s wrote outside slot \"%s\" in the batch with id %ju",
                      batch->kernel ? batch->kernel : "a kernel", plan->slots[reply->slot - 1].name,
                      (uintmax_t)batch->id);
    }
    ps_batch_fail(batch, &failure);
}

static void on_reply(struct ps_request *request, const struct ps_wire_reply *reply)
{
    struct ps_batch *batch = ps_batch_of(request);
    struct ps_crew *crew = &batch->pipeline->runtime->crew;
    /* The memory that it lacked comes free when the lost worker exits. */
    bool lacked_memory = reply->status == PENSTOCK_ENOMEM && reply->launch == 0;
    if (lacked_memory && (batch->sent_in_recovery || crew->active->is_unfit)) {
        batch->state = PS_WAITING;
        if (!ps_any_worker_is_leaving(crew) && !crew->active->is_unfit)
            ps_route(batch);
        return;
    }
    crew->active->has_served = true;
    batch->attempts += reply->status != PENSTOCK_EEXPIRED;
    if (reply->status != 0)
        take_failure(batch, reply);
    ps_batch_end(batch);
}

void ps_route(struct ps_batch *batch)
{
    penstock_runtime *runtime = batch->pipeline->runtime;
    struct ps_wire_batch *record = batch->bound.record;
    if (record->deadline < runtime->ledger.earliest_deadline) {
        runtime->ledger.earliest_deadline = record->deadline;
        ps_keep_watch(runtime);
    }
    if (!runtime->crew.active || batch->pipeline->holds > 0)
        return;
    batch->sent_in_recovery = ps_any_worker_is_leaving(&runtime->crew);
    batch->state = PS_SENT;
    batch->request.done = on_reply;
    ps_worker_send(runtime->crew.active, &batch->request);
}

void ps_route_all(penstock_runtime *runtime)
{
    for (struct ps_batch *batch = NULL; (batch = ps_ledger_next(runtime, NULL, batch));)
        if (batch->state == PS_WAITING)
            ps_route(batch);
}

bool ps_drop(struct ps_batch *batch, const struct ps_error *failure)
{
    struct ps_worker *active = batch->pipeline->runtime->crew.active;
    if (batch->state == PS_ENDED || batch->status != 0 ||
        (batch->state == PS_SENT && !ps_link_withdraw(&active->link, &batch->request)))
        return false;
    /* A stopped worker would otherwise look idle for as long as its batches keep expiring. */
    if (batch->state == PS_SENT && ps_link_is_idle(&active->link))
        ps_worker_send_errand(active, PS_REQUEST_PING, 0);
    ps_batch_fail(batch, failure);
    if (batch->state != PS_FENCED)
        ps_batch_end(batch);
    return true;
}

void ps_drop_after(penstock_runtime *runtime, penstock_pipeline *pipeline, uint64_t id,
                   const struct ps_error *failure)
{
    for (struct ps_batch *batch = NULL; (batch = ps_ledger_next(runtime, pipeline, batch));)
        if (batch->id > id)
            ps_drop(batch, failure);
}

void ps_drop_expired(penstock_runtime *runtime)
{
    static const struct ps_error expiry = {.code = PENSTOCK_EEXPIRED, .message = PS_EXPIRY_MESSAGE};
    struct ps_ledger *ledger = &runtime->ledger;
    uint64_t now = ps_now();
    if (now < ledger->earliest_deadline)
        return;
    ledger->earliest_deadline = PS_NEVER;
    for (struct ps_batch *batch = NULL; (batch = ps_ledger_next(runtime, NULL, batch));) {
        uint64_t deadline = batch->bound.record->deadline;
        /* A fenced one may turn out to have started. */
        if (deadline <= now && batch->state != PS_FENCED)
            ps_drop(batch, &expiry);
        else if (deadline > now && batch->state != PS_ENDED)
            ledger->earliest_deadline = ps_min(ledger->earliest_deadline, deadline);
    }
}

static int cancel(penstock_runtime *runtime, uint64_t id)
{
    static const struct ps_error cancellation = {.code = PENSTOCK_ECANCELED,
                                                 .message = "the batch was cancelled"};
    struct ps_batch *batch = ps_ledger_find(&runtime->ledger, id);
    if (!batch || batch->state == PS_ENDED)
        return PS_FAIL(ps_thread_error(), PENSTOCK_ENOENT, "no unfinished batch has the id %ju",
                       (uintmax_t)id);
    if (!ps_drop(batch, &cancellation))
        return PS_FAIL(ps_thread_error(), PENSTOCK_EBUSY,
                       "the batch with id %ju is on the device, and cannot be taken back",
                       (uintmax_t)id);
    return 0;
}

int penstock_cancel(penstock_runtime *runtime, uint64_t id)
{
    int status = runtime ? ps_enter(runtime) : PS_FAIL_NULL("runtime");
    return status == 0 ? ps_leave(runtime, cancel(runtime, id)) : status;
}
