#include "client/telemetry/collect.h"

static bool is_valid(const struct ps_wire_flight *flight, size_t size, const struct ps_plan *plan)
{
    bool valid = flight->span_count <= PS_MAX_SPANS &&
                 size == ps_wire_flight_size(flight->span_count) && flight->start <= flight->end;
    for (size_t i = 0; valid && i < flight->span_count; i++) {
        const struct ps_wire_span *span = &flight->spans[i];
        valid = span->stream < PS_STREAM_ROLE_COUNT && span->stage < PS_STAGE_COUNT &&
                span->start <= span->end &&
                (span->stage != PS_COMPUTE || span->launch < plan->launch_count ||
                 span->launch == PS_EVERY_LAUNCH);
    }
    return valid;
}

/* Kernels that ran side by side divide the device's time, or each would look slower than it is. */
static double share_of_kernels(const struct ps_wire_flight *flight)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < flight->span_count; i++)
        if (flight->spans[i].stage == PS_COMPUTE)
            sum += flight->spans[i].end - flight->spans[i].start;
    uint64_t time = flight->stage_times[PS_COMPUTE];
    return time < sum ? (double)time / (double)sum : 1;
}

static void take_span(const struct ps_device_ctx *device, penstock_pipeline *pipeline,
                      const struct ps_plan *plan, const struct ps_wire_flight *flight,
                      const struct ps_wire_span *span, double share)
{
    static const char *const names[] = {[PS_UPLOAD] = "upload",
                                        [PS_DOWNLOAD] = "download",
                                        [PS_COMPUTE] = "a graph of all kernels"};
    bool is_transfer = span->stage != PS_COMPUTE;
    const struct ps_kernel *kernel =
        is_transfer || span->launch == PS_EVERY_LAUNCH ? NULL : plan->launches[span->launch].kernel;
    if (kernel)
        ps_count_kernel_span(&pipeline->records, kernel, span, share);
    ps_timeline_add(
        &device->set->records->timeline,
        &(struct ps_traced){.kind = span->stage,
                            .device = (uint8_t)device->index,
                            .track = span->stream,
                            .batch_count = flight->batch_count,
                            .start = span->start,
                            .end = span->end,
                            .batch = flight->first_id,
                            .bytes = is_transfer ? span->range_bytes : flight->mapped_bytes,
                            .name = kernel ? kernel->public.name : names[span->stage],
                            .pipeline = pipeline->records.name});
}

static bool take_flight(const struct ps_wire_flight *flight, size_t size, void *user)
{
    struct ps_device_ctx *device = user;
    const struct ps_pipeline_set *set = ps_pipelines_of(device->core->runtime);
    if (size < ps_wire_flight_size(0))
        return false;
    penstock_pipeline *pipeline = ps_id_table_get(&set->by_id, flight->pipeline);
    const struct ps_pipeline_version *version = ps_id_table_get(&set->versions, flight->version);
    if (!pipeline || !version || !is_valid(flight, size, &version->plan))
        return false;
    ps_count_flight(&pipeline->records, &device->records, flight);
    double share = share_of_kernels(flight);
    for (size_t i = 0; i < flight->span_count; i++)
        take_span(device, pipeline, &version->plan, flight, &flight->spans[i], share);
    return true;
}

void ps_collect_telemetry(struct ps_device_ctx *device)
{
    if (device->active)
        ps_channel_read_telemetry(&device->active->channel, take_flight, device);
}

int ps_enter_records(struct ps_telemetry *telemetry)
{
    if (!telemetry->records->is_on)
        return PS_FAIL(ps_thread_error(), PENSTOCK_EINVAL,
                       "the runtime was opened with PENSTOCK_NO_STATISTICS");
    int status = ps_enter(telemetry->core);
    if (status != 0)
        return status;
    PS_EACH_DEVICE (device, telemetry->devices)
        ps_collect_telemetry(device);
    ps_feeds_count(telemetry->pipelines);
    return 0;
}
