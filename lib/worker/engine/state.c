#include "worker/engine/state.h"

void ps_state_fail_out_of_order(struct ps_error *outcome)
{
    ps_error_set(outcome, PS_OUT_OF_ORDER,
                 "a batch before it failed, and left it no state to go on from");
}

/* The client asks for a restore only when this worker has no other batch of the pipeline. */
static int restore(const struct ps_job *job)
{
    struct ps_loaded_pipeline *pipeline = job->pipeline;
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < pipeline->slot_count; i++)
        status =
            ps_device_span_fill(job->memory, &pipeline->states[i], pipeline->slots[i].state.offset);
    pipeline->order = (struct ps_state_origin){true, job->seq.follows};
    return status;
}

int ps_state_check_order(const struct ps_job *job, struct ps_error *outcome)
{
    if (ps_state_is_ready_for(job))
        return 0;
    if (job->seq.on_mismatch == PS_RESTORE)
        return restore(job);
    if (job->seq.on_mismatch == PS_SEND_BACK)
        ps_state_fail_out_of_order(outcome);
    else
        ps_error_set(outcome, PENSTOCK_ESTATELOST,
                     "the pipeline's UNCOMMITTED state was lost with a worker or a failed batch: "
                     "penstock_pipeline_resume() starts it afresh");
    return 0;
}

void ps_state_advance(const struct ps_job *job)
{
    job->pipeline->order = (struct ps_state_origin){true, job->seq.id};
}

void ps_state_invalidate(struct ps_loaded_pipeline *pipeline)
{
    pipeline->order.is_valid = false;
}

void ps_state_note_success(struct ps_loaded_pipeline *pipeline)
{
    enum { SUCCESSES_PER_MEMBER = 8 };
    struct ps_serial_limits *limits = &pipeline->serial;
    if (limits->members == 0 || ++limits->successes < SUCCESSES_PER_MEMBER)
        return;
    limits->members = (uint32_t)ps_min(limits->members + 1, PENSTOCK_MAX_GROUP_LIMIT);
    limits->successes = 0;
}

void ps_state_note_failure(struct ps_loaded_pipeline *pipeline, uint64_t suspect_id)
{
    ps_state_invalidate(pipeline);
    pipeline->serial.members = 1;
    pipeline->serial.successes = 0;
    if (suspect_id != 0)
        pipeline->serial.suspect_id = suspect_id;
}

static int copy(const struct ps_job *job, struct ps_stream *stream, uint64_t to, uint64_t from,
                uint64_t size)
{
    struct ps_device *device = job->memory->device;
    return size > 0 ? device->ops->copy(device, stream, to, from, size) : 0;
}

int ps_state_queue_writes(const struct ps_job *job, struct ps_stream *stream)
{
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < job->pipeline->slot_count; i++) {
        if (!ps_job_is_persistent(job, i))
            continue;
        const struct ps_device_span *persistent = ps_job_persistent(job, i);
        const struct ps_wire_binding *binding = &job->bindings[i];
        if (ps_job_moves(job, i, PS_H2D))
            status = copy(job, stream, persistent->address + binding->slot_offset,
                          job->layout.slots[i].range, binding->view.size);
        if (status == 0 && ps_layout_has_redzones(job, i))
            status = copy(job, stream, job->layout.slots[i].snapshot, persistent->address,
                          persistent->size);
    }
    return status;
}

int ps_state_queue_reads(const struct ps_job *job, struct ps_stream *stream)
{
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < job->pipeline->slot_count; i++) {
        if (!ps_job_is_persistent(job, i))
            continue;
        const struct ps_device_span *persistent = ps_job_persistent(job, i);
        const struct ps_wire_binding *binding = &job->bindings[i];
        if (ps_layout_has_redzones(job, i))
            status = copy(job, stream, persistent->address, job->layout.slots[i].snapshot,
                          persistent->size);
        else if (ps_job_commits(job, i))
            status = copy(job, stream, job->layout.slots[i].snapshot, persistent->address,
                          persistent->size);
        if (status == 0 && ps_job_moves(job, i, PS_D2H))
            status = copy(job, stream, job->layout.slots[i].range,
                          persistent->address + binding->slot_offset, binding->view.size);
    }
    return status;
}
