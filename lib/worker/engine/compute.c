#include "worker/engine/compute.h"

#include "wire/channel.h"
#include "worker/engine/layout.h"

int ps_compute_open(struct ps_compute *compute, struct ps_channel_memory *channel,
                    uint64_t markers_address, uint32_t frame, struct ps_timer *timer)
{
    *compute = (struct ps_compute){.device = timer->device,
                                   .marker = &channel->markers.of_frame[frame],
                                   .marker_address = markers_address + frame * sizeof(uint32_t),
                                   .launching = &channel->launching,
                                   .timer = timer,
                                   .flight = frame};
    return ps_compute_choose_stream(compute, false);
}

void ps_compute_begin_flight(struct ps_compute *compute)
{
    compute->flight = ps_next_flight(compute->flight);
}

int ps_compute_choose_stream(struct ps_compute *compute, bool is_urgent)
{
    struct ps_device *device = compute->device;
    struct ps_stream **stream = &compute->streams[is_urgent];
    int status = *stream ? 0 : device->ops->create_stream(device, is_urgent, stream);
    compute->stream = *stream;
    return status;
}

static int zero(struct ps_compute *compute, struct ps_device_span part)
{
    struct ps_device *device = compute->device;
    return part.size > 0 ? device->ops->zero(device, compute->stream, part.address, part.size) : 0;
}

/* Adds `part` to the `run` that has not been queued yet, so that adjacent parts take one call. */
static int zero_in_runs(struct ps_compute *compute, struct ps_device_span *run,
                        struct ps_device_span part)
{
    if (part.size == 0 || part.address == run->address + run->size) {
        run->size += part.size;
        return 0;
    }
    int status = zero(compute, *run);
    *run = part;
    return status;
}

int ps_compute_queue_zeroing(struct ps_compute *compute, const struct ps_job *job)
{
    struct ps_device_span run = {0};
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < job->pipeline->slot_count; i++)
        if (!ps_job_is_scratch(job, i))
            status = zero_in_runs(compute, &run, ps_layout_zeroed(job, i));
    if (status == 0)
        status = zero_in_runs(compute, &run, job->layout.counters);
    return status == 0 ? zero(compute, run) : status;
}

/* Scratch is zeroed just before its first step, because until then another slot may use its
 * memory. */
static int zero_new_scratch(struct ps_compute *compute, const struct ps_job *job, uint32_t step)
{
    struct ps_device_span run = {0};
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < job->pipeline->slot_count; i++)
        if (ps_job_is_scratch(job, i) && job->version->live_ranges[i].first == step)
            status = zero_in_runs(compute, &run, ps_layout_zeroed(job, i));
    return status == 0 ? zero(compute, run) : status;
}

int ps_compute_queue_marker(struct ps_compute *compute, uint32_t launch)
{
    struct ps_device *device = compute->device;
    uint32_t marker = ps_marker(compute->flight, launch);
    ps_compute_set_launching(compute, launch == PS_NO_LAUNCH ? 0 : marker);
    return device->ops->write_marker(device, compute->stream, compute->marker_address, marker);
}

int ps_note_refusal(struct ps_device *device, int status, const struct ps_loaded_version *version,
                    uint32_t index, struct ps_refusal *refusal)
{
    if (!ps_is_refusal(status))
        return status;
    *refusal->error = device->error;
    refusal->launch = (uint16_t)(index + 1);
    ps_error_wrap(refusal->error, "cannot launch %s", version->launches[index].name);
    return 0;
}

/* `branch` is 0 for the compute stream, and counts the branch streams from 1. */
static int queue_launch(struct ps_compute *compute, uint32_t branch, const struct ps_job *job,
                        uint32_t index, struct ps_refusal *refusal)
{
    struct ps_device *device = compute->device;
    struct ps_stream *stream = branch == 0 ? compute->stream : compute->branches[branch - 1].stream;
    if (refusal->launch != 0)
        return 0;
    ps_begin_kernel_span(compute->timer, stream,
                         branch == 0 ? PS_ON_COMPUTE : PS_ON_FIRST_BRANCH + branch - 1, index,
                         &job->launches[index]);
    int status = device->ops->launch(device, stream, &job->launches[index]);
    return ps_end_span(compute->timer, stream,
                       ps_note_refusal(device, status, job->version, index, refusal));
}

static int open_branches(struct ps_compute *compute)
{
    struct ps_device *device = compute->device;
    int status = device->ops->create_event(device, &compute->forked);
    for (size_t i = 0; status == 0 && i < PS_LENGTH(compute->branches); i++) {
        status = device->ops->create_stream(device, false, &compute->branches[i].stream);
        if (status == 0)
            status = device->ops->create_event(device, &compute->branches[i].ended);
    }
    return status;
}

static int queue_side_by_side(struct ps_compute *compute, const struct ps_job *job,
                              const uint32_t *launches, uint32_t count, struct ps_refusal *refusal)
{
    struct ps_device *device = compute->device;
    int status = compute->forked ? 0 : open_branches(compute);
    if (status == 0)
        status = ps_compute_queue_marker(compute,
                                         PS_FIRST_STEP + job->launches[launches[0]].layout->step);
    if (status == 0)
        status = device->ops->record(device, compute->stream, compute->forked);
    if (status == 0)
        status = queue_launch(compute, 0, job, launches[0], refusal);
    for (uint32_t i = 1; status == 0 && i < count; i++) {
        const struct ps_branch *branch = &compute->branches[i - 1];
        status = device->ops->wait(device, branch->stream, compute->forked);
        if (status == 0)
            status = queue_launch(compute, i, job, launches[i], refusal);
        if (status == 0)
            status = device->ops->record(device, branch->stream, branch->ended);
        if (status == 0)
            status = device->ops->wait(device, compute->stream, branch->ended);
    }
    return status;
}

static int queue_step(struct ps_compute *compute, const struct ps_job *job, uint32_t step,
                      struct ps_refusal *refusal)
{
    uint32_t launches[PENSTOCK_MAX_LAUNCHES];
    uint32_t count = 0;
    for (uint32_t i = 0; i < job->version->launch_count; i++)
        if (job->launches[i].layout->step == step && job->launches[i].shape.threads > 0)
            launches[count++] = i;
    int status = zero_new_scratch(compute, job, step);
    if (status == 0 && count > 1 && count <= PS_MAX_BRANCHES && !ps_job_is_replayed(job))
        return queue_side_by_side(compute, job, launches, count, refusal);
    for (uint32_t i = 0; status == 0 && refusal->launch == 0 && i < count; i++) {
        status = ps_compute_queue_marker(compute, launches[i]);
        if (status == 0)
            status = queue_launch(compute, 0, job, launches[i], refusal);
    }
    return status;
}

/* A fault stops the stream, so the last marker written names the launch at fault. The marker after
 * the launches keeps the wait for the next upload from counting against their time limit. */
int ps_compute_queue_launches(struct ps_compute *compute, const struct ps_job *job,
                              struct ps_refusal *refusal)
{
    int status = 0;
    for (uint32_t step = 0; status == 0 && refusal->launch == 0 && step < job->version->step_count;
         step++)
        status = queue_step(compute, job, step, refusal);
    return status == 0 ? ps_compute_queue_marker(compute, PS_NO_LAUNCH) : status;
}
