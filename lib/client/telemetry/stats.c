/* The calls that give statistics as structs. */
#include "client/telemetry/stats.h"

#include "base/abi.h"
#include "client/device/health.h"

static const struct ps_struct_kind health_kind =
    PS_STRUCT_KIND(penstock_health, PENSTOCK_HEALTH_INIT, device);
static const struct ps_struct_kind stats_kind =
    PS_STRUCT_KIND(penstock_stats, PENSTOCK_STATS_INIT, latency_p999_ns);
static const struct ps_struct_kind runtime_stats_kind =
    PS_STRUCT_KIND(penstock_runtime_stats, PENSTOCK_RUNTIME_STATS_INIT, compile_ns);

static int read_counters(struct ps_telemetry *telemetry, const struct ps_counters *counters,
                         penstock_stats *stats)
{
    int status = ps_check_to_fill(&stats_kind, stats, ps_thread_error());
    if (status == 0)
        status = ps_enter_records(telemetry);
    if (status != 0)
        return status;
    penstock_stats found = ps_counters_report(counters);
    ps_fill(&stats_kind, stats, &found);
    return ps_leave(telemetry->core, 0);
}

int penstock_get_pipeline_stats(penstock_pipeline *pipeline, penstock_stats *stats)
{
    return pipeline ? read_counters(ps_telemetry_of(pipeline->core->runtime),
                                    &pipeline->records.counters, stats)
                    : PS_FAIL_NULL("pipeline");
}

int penstock_get_device_stats(penstock_runtime *runtime, size_t device, penstock_stats *stats)
{
    if (!runtime)
        return PS_FAIL_NULL("runtime");
    struct ps_telemetry *telemetry = ps_telemetry_of(runtime);
    int status = ps_check_device(telemetry->devices, device);
    return status == 0
               ? read_counters(telemetry, &telemetry->devices->all[device].records.counters, stats)
               : status;
}

penstock_runtime_stats ps_runtime_stats(const struct ps_telemetry *telemetry)
{
    penstock_runtime_stats found = telemetry->records->compiles;
    found.pool_bytes = telemetry->devices->memory->pool.ranges.capacity;
    found.pool_used_bytes = ps_pool_used_bytes(&telemetry->devices->memory->pool);
    found.shadow_used_bytes = telemetry->devices->memory->shadow_queue.lent;
    return found;
}

int penstock_get_runtime_stats(penstock_runtime *runtime, penstock_runtime_stats *stats)
{
    if (!runtime)
        return PS_FAIL_NULL("runtime");
    struct ps_telemetry *telemetry = ps_telemetry_of(runtime);
    int status = ps_check_to_fill(&runtime_stats_kind, stats, ps_thread_error());
    if (status == 0)
        status = ps_enter_records(telemetry);
    if (status != 0)
        return status;
    penstock_runtime_stats found = ps_runtime_stats(telemetry);
    ps_fill(&runtime_stats_kind, stats, &found);
    return ps_leave(telemetry->core, 0);
}

int penstock_begin_window(penstock_runtime *runtime, penstock_pipeline *pipeline)
{
    if (!runtime)
        return PS_FAIL_NULL("runtime");
    struct ps_telemetry *telemetry = ps_telemetry_of(runtime);
    if (pipeline && pipeline->set != telemetry->pipelines)
        return PS_FAIL(ps_thread_error(), PENSTOCK_EINVAL,
                       "the pipeline belongs to another runtime");
    int status = ps_enter_records(telemetry);
    if (status != 0)
        return status;
    ps_devices_begin_window(telemetry->devices);
    if (pipeline) {
        ps_pipeline_records_begin_window(&pipeline->records);
        return ps_leave(telemetry->core, 0);
    }
    PS_EACH_DEVICE (device, telemetry->devices)
        ps_counters_begin_window(&device->records.counters);
    for (uint32_t id = 0; id < telemetry->pipelines->by_id.capacity; id++)
        if ((pipeline = telemetry->pipelines->by_id.items[id]))
            ps_pipeline_records_begin_window(&pipeline->records);
    return ps_leave(telemetry->core, 0);
}

static int read_health(struct ps_telemetry *telemetry, size_t device, penstock_health *health)
{
    const struct ps_core *core = telemetry->core;
    struct ps_device_set *devices = telemetry->devices;
    int status =
        core->aborting || telemetry->pipelines->batches.incomplete == 0 ? ps_check_open(core) : 0;
    if (status == 0)
        status = ps_check_to_fill(&health_kind, health, ps_thread_error());
    if (status == 0 && device == PENSTOCK_BEST_DEVICE)
        device = ps_health_probe_for_best(devices);
    if (status == 0)
        status = ps_check_device(devices, device);
    if (status != 0)
        return status;
    penstock_health found = ps_health_of(&devices->all[device]);
    found.suspended_pipelines = telemetry->pipelines->suspended_count;
    ps_fill(&health_kind, health, &found);
    ps_health_probe(&devices->all[device]);
    return 0;
}

int penstock_get_health(penstock_runtime *runtime, size_t device, penstock_health *health)
{
    if (!runtime)
        return PS_FAIL_NULL("runtime");
    struct ps_telemetry *telemetry = ps_telemetry_of(runtime);
    int status = ps_enter(telemetry->core);
    return status == 0 ? ps_leave(telemetry->core, read_health(telemetry, device, health)) : status;
}
