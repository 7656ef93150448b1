#include "client/counters/records.h"

#include <string.h>

static enum ps_ending ending_of(int status)
{
    switch (status) {
    case PENSTOCK_EFAULT:
        return PS_FAULTED;
    case PENSTOCK_ETIMEDOUT:
        return PS_TIMED_OUT;
    case PENSTOCK_EEXPIRED:
        return PS_EXPIRED;
    case PENSTOCK_ECANCELED:
        return PS_CANCELLED;
    default:
        return PS_FAILED_OTHERWISE;
    }
}

static struct ps_snapshot snapshot_at(const struct ps_device_records *device, uint64_t time)
{
    struct ps_snapshot snapshot = {time, device->workers_lost};
    memcpy(snapshot.device_times, device->counters.counts.stage_times,
           sizeof snapshot.device_times);
    return snapshot;
}

/* A lost worker never reports its last flight, but an explanation has to cover that time too. */
static void extend_interval(struct ps_pipeline_records *pipeline,
                            const struct ps_device_records *device)
{
    struct ps_interval *interval = &pipeline->intervals[device->index];
    interval->last = snapshot_at(device, ps_now());
    if (interval->first.time != 0)
        return;
    interval->first = interval->last;
    interval->first.time -= pipeline->latency;
    interval->first.workers_lost -= interval->first.workers_lost > 0;
}

void ps_count_unusual(struct ps_pipeline_records *pipeline, struct ps_device_records *device,
                      struct ps_completion batch)
{
    if (batch.status == PENSTOCK_EFAULT || batch.status == PENSTOCK_ETIMEDOUT)
        extend_interval(pipeline, device);
    struct ps_counts *counts[] = {&pipeline->counters.counts, &device->counters.counts};
    for (size_t i = 0; i < PS_LENGTH(counts); i++) {
        counts[i]->endings[ending_of(batch.status)] += batch.status != 0 ? batch.count : 0;
        counts[i]->replays += (ps_max(batch.attempts, 1) - 1) * batch.count;
        counts[i]->staged += batch.was_staged ? batch.count : 0;
    }
}

void ps_count_flight(struct ps_pipeline_records *pipeline, struct ps_device_records *device,
                     const struct ps_wire_flight *flight)
{
    struct ps_interval *interval = &pipeline->intervals[device->index];
    if (interval->first.time == 0)
        interval->first = snapshot_at(device, ps_max(flight->start, interval->busy_until));
    ps_counters_add_flight(&pipeline->counters, &interval->busy_until, flight);
    ps_counters_add_flight(&device->counters, &device->busy_until, flight);
    interval->last = snapshot_at(device, ps_max(interval->busy_until, interval->last.time));
}

void ps_count_kernel_span(struct ps_pipeline_records *pipeline, const void *kernel,
                          const struct ps_wire_span *span, double share)
{
    struct ps_kernel_record *record = &pipeline->kernels[span->launch];
    if (record->kernel != kernel)
        *record = (struct ps_kernel_record){kernel};
    record->time += (uint64_t)((double)(span->end - span->start) * share);
    record->range_bytes += span->range_bytes;
    record->held_bytes += span->held_bytes;
    record->latest = *span;
}

void ps_pipeline_records_begin_window(struct ps_pipeline_records *pipeline)
{
    ps_counters_begin_window(&pipeline->counters);
    for (size_t i = 0; i < PENSTOCK_MAX_DEVICES; i++)
        pipeline->intervals[i].first = pipeline->intervals[i].last = (struct ps_snapshot){0};
    memset(pipeline->kernels, 0, sizeof pipeline->kernels);
}

void ps_count_compile(struct ps_runtime_records *runtime, struct ps_compile_record compile)
{
    penstock_runtime_stats *stats = &runtime->compiles;
    const struct {
        uint64_t *count;
        const char *detail;
    } origins[] = {[PENSTOCK_FROM_COMPILER] = {&stats->compiled, "compiled"},
                   [PENSTOCK_FROM_MEMORY] = {&stats->memory_cache_hits, "from the memory cache"},
                   [PENSTOCK_FROM_DISK] = {&stats->disk_cache_hits, "from the disk cache"}};
    bool has_failed = compile.error->code != 0;
    uint64_t now = ps_now();
    ++*(has_failed ? &stats->failed_compiles : origins[compile.origin].count);
    stats->compile_ns += now - compile.asked_at;

    bool had_helper = compile.started_at != 0;
    ps_timeline_add(&runtime->timeline,
                    &(struct ps_traced){.kind = PS_TRACED_COMPILE,
                                        .track = had_helper ? PS_FIRST_COMPILER_TRACK + compile.job
                                                            : PS_CACHE_TRACK,
                                        .start = had_helper ? compile.started_at : now,
                                        .end = had_helper ? now : 0,
                                        .name = compile.name,
                                        .detail = has_failed ? compile.error->message
                                                             : origins[compile.origin].detail});
}

static const char *name_of_fault(int status)
{
    return status == PENSTOCK_ETIMEDOUT ? "time-out" : "fault";
}

void ps_count_worker_lost(struct ps_runtime_records *runtime, struct ps_device_records *device,
                          const penstock_event *event, const char *pipeline,
                          const struct ps_error *cause)
{
    device->workers_lost++;
    const char *name =
        event->kind != PENSTOCK_EVENT_FAULT ? "worker lost" : name_of_fault(cause->code);
    ps_timeline_add(&runtime->timeline,
                    &(struct ps_traced){.kind = PS_TRACED_FAULT,
                                        .device = (uint8_t)event->device,
                                        .track = PS_RECOVERY_TRACK,
                                        .start = event->time_ns ? event->time_ns : ps_now(),
                                        .batch = event->batch,
                                        .name = name,
                                        .pipeline = pipeline,
                                        .detail = cause->message});
}

void ps_trace_hold(struct ps_runtime_records *runtime, uint32_t device, uint64_t lost_at)
{
    ps_timeline_add(&runtime->timeline, &(struct ps_traced){.kind = PS_TRACED_HOLD,
                                                            .device = (uint8_t)device,
                                                            .track = PS_RECOVERY_TRACK,
                                                            .start = lost_at,
                                                            .end = ps_max(ps_now(), lost_at),
                                                            .name = "until the worker has exited"});
}

void ps_trace_fault(struct ps_runtime_records *runtime, uint32_t device, uint64_t batch,
                    const char *pipeline, int status, const char *message)
{
    ps_timeline_add(&runtime->timeline, &(struct ps_traced){.kind = PS_TRACED_FAULT,
                                                            .device = (uint8_t)device,
                                                            .track = PS_RECOVERY_TRACK,
                                                            .start = ps_now(),
                                                            .batch = batch,
                                                            .name = name_of_fault(status),
                                                            .pipeline = pipeline,
                                                            .detail = message});
}

void ps_trace_replay(struct ps_runtime_records *runtime, uint32_t device, uint64_t batch,
                     const char *pipeline)
{
    ps_timeline_add(&runtime->timeline, &(struct ps_traced){.kind = PS_TRACED_REPLAY,
                                                            .device = (uint8_t)device,
                                                            .track = PS_RECOVERY_TRACK,
                                                            .start = ps_now(),
                                                            .batch = batch,
                                                            .name = "replay",
                                                            .pipeline = pipeline});
}
