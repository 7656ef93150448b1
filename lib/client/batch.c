#include "client/batch.h"

#include "client/binding.h"
#include "client/intake.h"

#include <stdlib.h>

static const struct ps_struct_kind batch_kind =
    PS_STRUCT_KIND(penstock_batch, PENSTOCK_BATCH_INIT, user);

/* The arrays of `bound` follow it in the same block. */
struct batch {
    struct ps_node spare;
    struct ps_request request;
    struct ps_task task;
    penstock_pipeline *pipeline;
    struct ps_bound bound;
    penstock_done_fn *on_done;
    void *user;
    struct ps_batch_outcome *outcome;
    int status;
    char *message;
};

static void release_buffers(const struct batch *batch)
{
    /* A worker that would not exit can still write to them. */
    if (batch->status == PENSTOCK_EDEVICELOST)
        return;
    for (size_t i = 0; i < batch->pipeline->plan.slot_count; i++)
        if (batch->bound.buffers[i])
            ps_pool_drop_hold(&batch->pipeline->runtime->pool, batch->bound.buffers[i]);
}

static void call_back(struct ps_task *task)
{
    struct batch *batch = PS_CONTAINER(task, struct batch, task);
    penstock_pipeline *pipeline = batch->pipeline;
    penstock_result result = {.status = batch->status,
                              .attempts = batch->request.attempts,
                              .message = "",
                              .id = batch->request.record->ticket,
                              .pipeline = pipeline,
                              .used = batch->bound.output_bytes,
                              .slot_count = pipeline->plan.slot_count};
    if (batch->status != 0) {
        result.message = batch->message ? batch->message : penstock_status_text(batch->status);
        memset(batch->bound.output_bytes, 0, result.slot_count * sizeof *result.used);
    }
    /* Both come first, so that the callback can use the room for its next batch. */
    release_buffers(batch);
    pipeline->open_batches--;
    ps_pipeline_offer_room(pipeline);
    if (batch->on_done) {
        pthread_mutex_unlock(&pipeline->runtime->lock);
        batch->on_done(&result, batch->user);
        pthread_mutex_lock(&pipeline->runtime->lock);
    }
    if (batch->outcome) {
        ps_error_set(&batch->outcome->error, batch->status, "%s", result.message);
        batch->outcome->ended = true;
    }
    free(batch->message);
    ps_list_insert(&pipeline->spare_batches, NULL, &batch->spare);
    ps_pipeline_unref(pipeline);
}

/* Requests end in the order of their submission, so their callbacks come in that order too. */
static void on_ended(struct ps_request *request, int status, const char *message)
{
    struct batch *batch = PS_CONTAINER(request, struct batch, request);
    batch->status = status;
    batch->message = status == 0 ? NULL : strdup(message);
    ps_tasks_post(&batch->pipeline->runtime->tasks, &batch->task);
}

/* Leaves the batch on the spare list, where a refused one stays. */
static struct batch *find_spare(penstock_pipeline *pipeline)
{
    if (pipeline->spare_batches.first)
        return PS_CONTAINER(pipeline->spare_batches.first, struct batch, spare);
    size_t slot_count = pipeline->plan.slot_count;
    size_t record_size = ps_batch_record_size(&pipeline->plan);
    struct batch *batch =
        calloc(1, sizeof *batch + slot_count * (sizeof(void *) + sizeof(uint64_t)) + record_size);
    if (!batch)
        return NULL;
    batch->pipeline = pipeline;
    batch->task.run = call_back;
    batch->bound.buffers = (penstock_buffer **)(batch + 1);
    batch->bound.output_bytes = (uint64_t *)(batch->bound.buffers + slot_count);
    batch->bound.record = (struct ps_wire_batch *)(batch->bound.output_bytes + slot_count);
    batch->bound.record->header = (struct ps_wire_header){PS_REQUEST_BATCH, pipeline->id, 0};
    batch->request = (struct ps_request){
        .record = &batch->bound.record->header, .size = record_size, .done = on_ended};
    ps_list_append(&pipeline->spare_batches, &batch->spare);
    return batch;
}

static void accept_batch(struct batch *batch)
{
    penstock_pipeline *pipeline = batch->pipeline;
    ps_list_remove(&pipeline->spare_batches, &batch->spare);
    for (size_t i = 0; i < pipeline->plan.slot_count; i++)
        if (batch->bound.buffers[i])
            batch->bound.buffers[i]->holds++;
    pipeline->blocked_went_last = batch->outcome != NULL;
    pipeline->open_batches++;
    pipeline->references++;
    ps_link_send(&pipeline->runtime->link, &batch->request);
}

int ps_batch_submit(penstock_pipeline *pipeline, const penstock_batch *given,
                    struct ps_batch_outcome *outcome, uint64_t *id)
{
    struct ps_error *error = ps_thread_error();
    penstock_batch taken;
    int status = ps_check_working(pipeline->runtime);
    if (status == 0)
        status = ps_take_struct(&batch_kind, &taken, given, error);
    if (status != 0)
        return status;
    if (pipeline->released)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the pipeline has been released");
    if (!taken.on_done && !outcome)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the batch has no on_done callback");

    struct batch *batch = find_spare(pipeline);
    if (!batch)
        return ps_fail_no_memory(error);
    status = ps_bind(pipeline->runtime, &pipeline->plan, &taken, &batch->bound, error);
    if (status != 0)
        return status;
    if (!outcome && !ps_pipeline_has_room(pipeline)) {
        pipeline->room_wanted = true;
        return PS_FAIL(error, PENSTOCK_EAGAIN,
                       "the pipeline has its limit of %u batches, open or waiting",
                       pipeline->queue_limit);
    }
    batch->on_done = taken.on_done;
    batch->user = taken.user;
    batch->outcome = outcome;
    accept_batch(batch);
    if (id)
        *id = batch->request.record->ticket;
    return 0;
}

int penstock_submit(penstock_pipeline *pipeline, const penstock_batch *batch, uint64_t *id)
{
    if (id)
        *id = 0;
    if (!pipeline)
        return PS_FAIL_NULL("pipeline");
    penstock_runtime *runtime = pipeline->runtime;
    int status = ps_enter(runtime);
    return status == 0 ? ps_leave(runtime, ps_batch_submit(pipeline, batch, NULL, id)) : status;
}

const char *ps_batch_kernel_name(const struct ps_request *request, uint32_t launch)
{
    const struct ps_plan *plan = &PS_CONTAINER(request, struct batch, request)->pipeline->plan;
    return launch < plan->launch_count ? plan->launches[launch].kernel->public.name : NULL;
}
