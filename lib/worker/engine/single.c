#include "worker/engine/single.h"

#include "base/clock.h"
#include "worker/engine/arguments.h"
#include "worker/engine/nvtx.h"
#include "worker/engine/state.h"
#include "worker/engine/stopping.h"

static int queue_uploads(struct ps_engine *engine, const struct ps_job *job,
                         struct ps_flight_stats *stats)
{
    struct ps_device *device = engine->device;
    if (stats->entry.bytes[PS_UPLOAD] > 0)
        ps_begin_transfer_span(&stats->timer, engine->upload.stream, PS_ON_UPLOAD, PS_UPLOAD,
                               UINT64_MAX);
    int status =
        ps_end_span(&stats->timer, engine->upload.stream, ps_queue_uploads(&engine->upload, job));
    if (status != 0 || !job->pipeline->checked)
        return status;
    if (!engine->redzones.pattern)
        status = ps_redzones_open(&engine->redzones, device, engine->depth);
    return status == 0 ? ps_redzones_upload(&engine->redzones, device, engine->upload.stream, job)
                       : status;
}

static int queue_downloads(struct ps_engine *engine, const struct ps_job *job,
                           struct ps_flight *flight)
{
    struct ps_copy_stream download = ps_download_stream(engine, flight);
    struct ps_timer *timer = &flight->stats.timer;
    if (flight->stats.entry.bytes[PS_DOWNLOAD] > 0)
        ps_begin_transfer_span(timer, download.stream, PS_ON_DOWNLOAD, PS_DOWNLOAD, UINT64_MAX);
    int status =
        ps_end_span(timer, download.stream, ps_queue_downloads(&download, job, &flight->lengths));
    flight->awaits_lengths = flight->lengths.count > 0;
    if (status != 0 || !job->pipeline->checked)
        return status;
    flight->redzones = &engine->redzones.returned[flight->frame];
    return ps_redzones_download(flight->redzones, engine->device, download.stream, job);
}

static int queue_launches(struct ps_compute *compute, const struct ps_job *job, char *pinned_values,
                          struct ps_refusal *refusal)
{
    struct ps_device *device = compute->device;
    memcpy(pinned_values, job->values, job->version->variables.value_bytes);
    int status = ps_variables_queue_fill(device, compute->stream, job->pipeline, job->version,
                                         pinned_values);
    if (status == 0)
        status = ps_compute_queue_launches(compute, job, refusal);
    return status == 0
               ? ps_variables_queue_write_back(device, compute->stream, job->pipeline, job->version)
               : status;
}

static int queue_compute(struct ps_engine *engine, const struct ps_job *job,
                         struct ps_flight *flight)
{
    struct ps_device *device = engine->device;
    struct ps_compute *compute = &flight->compute;
    struct ps_refusal refusal = {&flight->outcome, 0};
    int status = ps_compute_queue_zeroing(compute, job);
    if (status == 0)
        status = device->ops->wait(device, compute->stream, flight->uploaded);
    if (status == 0)
        status = ps_state_queue_writes(job, compute->stream);
    if (status == 0 && job->has_launches)
        status = queue_launches(compute, job, flight->tables->values, &refusal);
    if (status == 0)
        status = ps_state_queue_reads(job, compute->stream);
    flight->failed_launch = refusal.launch;
    if (refusal.launch == 0)
        ps_state_advance(job);
    else
        ps_state_invalidate(job->pipeline);
    return status == 0 ? device->ops->record(device, compute->stream, flight->computed) : status;
}

/* A batch whose launch is refused still passes through every stage, so that its callback cannot run
 * while its upload is reading the pool. */
static int queue_later_stages(struct ps_engine *engine, const struct ps_job *job,
                              struct ps_flight *flight)
{
    struct ps_device *device = engine->device;
    int status = queue_compute(engine, job, flight);
    if (status == 0 && flight->outcome.code == 0)
        status = queue_downloads(engine, job, flight);
    return status == 0 ? device->ops->record(device, flight->compute.stream, flight->downloaded)
                       : status;
}

/* Sets `outcome` if the job has been cancelled, has expired or is out of order. Each can happen
 * while the job waits. */
static int check_may_run(const struct ps_engine *engine, const struct ps_job *job,
                         struct ps_error *outcome)
{
    if (outcome->code == 0 && ps_is_asked_to_stop(engine->channel, job->tag))
        ps_fail_stopped(outcome);
    if (outcome->code != 0)
        return 0;
    if (job->deadline == PS_NEVER || ps_now() < job->deadline)
        return ps_state_check_order(job, outcome);
    ps_error_set(outcome, PENSTOCK_EEXPIRED, PS_EXPIRY_MESSAGE);
    return 0;
}

static void write_arguments(const struct ps_engine *engine, const struct ps_flight *flight,
                            struct ps_job *job)
{
    struct penstock_guard guard =
        ps_stop_flags_guard(&engine->stop_flags, flight->frame, 0, job->version->traps);
    for (uint32_t i = 0; i < job->version->launch_count; i++) {
        char *entry = flight->tables->members + ps_entry_offset(&job->version->launches[i], 1, 0);
        job->launches[i].arguments = ps_arguments_write(job, i, &guard, entry);
    }
}

int ps_engine_begin_single(struct ps_engine *engine, struct ps_job *job)
{
    struct ps_device *device = engine->device;
    ps_prelaunch_park(&engine->prelaunch);
    /* After EAGAIN the same job begins again, so free the frame that it took. */
    if (engine->begun_single)
        engine->begun_single->is_taken = false;
    struct ps_flight *flight = ps_engine_begin_flight(engine, job);
    ps_flight_add_request(flight, job);
    flight->is_taken = true;
    engine->begun_single = flight;

    if (ps_job_is_run(job))
        ps_error_set(&flight->outcome, PS_MUST_SPLIT, "the batches cannot share a launch");
    else if (job->version->error.code != 0)
        flight->outcome = job->version->error;
    else if (job->pipeline->error.code != 0)
        flight->outcome = job->pipeline->error;
    int status = check_may_run(engine, job, &flight->outcome);
    if (status != 0 || flight->outcome.code != 0)
        return status;
    flight->failed_launch = ps_job_resolve_shapes(job, &device->facts.limits, &flight->outcome);
    if (flight->failed_launch != 0)
        return 0;
    uint64_t bytes = ps_layout_plan(job, (struct ps_layout_options){.reuses_scratch = true});
    status = ps_engine_take_arena(engine, flight, bytes);
    if (status == PENSTOCK_ENOMEM)
        flight->outcome = device->error;
    if (status != 0)
        return status == PENSTOCK_ENOMEM ? 0 : status;
    ps_layout_place(job, flight->arena->address);
    write_arguments(engine, flight, job);
    ps_flight_stats_add(&flight->stats, job);
    ps_flight_stats_start(&flight->stats, &engine->telemetry, 0, ps_now());
    ps_nvtx_push(job->pipeline->name);
    status = queue_uploads(engine, job, &flight->stats);
    ps_nvtx_pop();
    return status == 0 ? device->ops->record(device, engine->upload.stream, flight->uploaded)
                       : status;
}

/* Ends a batch that failed before its launch. It does not wait for earlier batches, only for its
 * own upload to finish reading the pool. */
static int reject(struct ps_engine *engine, struct ps_flight *flight,
                  const struct ps_flight **ended)
{
    if (flight->arena) {
        int status = engine->device->ops->query(engine->device, flight->uploaded);
        if (status != 0)
            return status;
        ps_arena_release(flight->arena);
    }
    flight->is_taken = false;
    engine->begun_single = NULL;
    *ended = flight;
    return 0;
}

/* Returns EPENDING while earlier kernels are running and this flight's upload is unfinished. Queued
 * that early, its kernels would gain nothing and would be in an urgent batch's way. */
static int check_worth_queueing(struct ps_engine *engine, const struct ps_job *job,
                                const struct ps_flight *flight)
{
    int status = ps_engine_query_compute(engine, job, false);
    return status == PENSTOCK_EPENDING
               ? engine->device->ops->query(engine->device, flight->uploaded)
               : status;
}

static struct ps_submission describe(const struct ps_job *job, bool is_outranked, bool is_short)
{
    struct ps_submission submission = {is_outranked, is_short, .is_suspect = job->is_suspect,
                                       .values = job->has_launches ? job->values : NULL};
    for (uint32_t i = 0; job->has_launches && i < job->version->launch_count; i++)
        submission.blocks = ps_max(submission.blocks, ps_shape_blocks(&job->launches[i].shape));
    return submission;
}

int ps_engine_submit_single(struct ps_engine *engine, struct ps_job *job, bool is_outranked,
                            bool is_short, const struct ps_flight **ended)
{
    struct ps_flight *flight = engine->begun_single;
    int status = check_may_run(engine, job, &flight->outcome);
    if (status == 0 && flight->outcome.code != 0)
        return reject(engine, flight, ended);
    if (status == 0 && job->deadline != PS_NEVER)
        status = ps_engine_query_compute(engine, job, is_short);
    else if (status == 0 && is_outranked)
        status = check_worth_queueing(engine, job, flight);
    if (status != 0)
        return status;
    ps_renumber(engine->channel, job->tag, flight->compute.flight);
    engine->begun_single = NULL;
    engine->latest_is_alone = job->alone;
    flight->cost = job->has_launches ? &job->version->cost : NULL;
    flight->items = job->items;
    flight->start_time = ps_now();
    ps_nvtx_push(job->pipeline->name);
    status = ps_engine_submit_flight(engine, flight, describe(job, is_outranked, is_short));
    if (status == 0)
        status = queue_later_stages(engine, job, flight);
    ps_nvtx_pop();
    return status;
}
