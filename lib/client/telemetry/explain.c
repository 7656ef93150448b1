/* Gathers the evidence for penstock_explain(). */
#include "base/abi.h"
#include "client/plan/occupancy.h"
#include "client/telemetry/collect.h"
#include "client/telemetry/report.h"

static const struct ps_struct_kind explanation_kind =
    PS_STRUCT_KIND(penstock_explanation, PENSTOCK_EXPLANATION_INIT, report);

static struct ps_kernel_evidence find_slowest_kernel(const penstock_pipeline *pipeline)
{
    const struct ps_plan *plan = &pipeline->version->plan;
    struct ps_kernel_evidence found = {0};
    for (size_t i = 0; i < plan->launch_count; i++) {
        const struct ps_kernel_record *record = &pipeline->records.kernels[i];
        const struct ps_plan_launch *launch = &plan->launches[i];
        if (record->kernel != launch->kernel || record->time <= found.time)
            continue;
        found = (struct ps_kernel_evidence){record->time, record->range_bytes, record->held_bytes,
                                            record->latest.blocks, record->latest.block_threads};
        found.follows_items =
            launch->threads == 0 && (launch->operation || launch->shape.grid[0] == 0);
        ps_format(found.name, sizeof found.name, "%s", launch->kernel->public.name);
        if (found.block_threads > 0)
            ps_work_out_occupancy(launch->program->target.sm, &launch->kernel->public,
                                  found.block_threads, (uint32_t)record->latest.shared_bytes,
                                  &found.occupancy);
    }
    return found;
}

/* Opting in would not help with state, redzones or concurrent launches, or a refused kernel. */
static bool could_coalesce(const penstock_pipeline *pipeline)
{
    const struct ps_plan *plan = &pipeline->version->plan;
    bool any_is_left = false;
    for (const struct ps_plan_launch *launch = plan->launches;
         launch < plan->launches + plan->launch_count; launch++) {
        if (launch->kernel->public.flags & PENSTOCK_KERNEL_COALESCES)
            continue;
        bool needs_flag = !ps_launch_is_guarded(launch) || launch->kernel->features & PS_USES_HEAP;
        if (launch->operation || launch->program->has_opted_in || !needs_flag)
            return false;
        any_is_left = true;
    }
    return any_is_left && pipeline->options.group_limit > 1 && !pipeline->has_state &&
           !(pipeline->options.flags & (PENSTOCK_PIPELINE_CHECKED | PENSTOCK_PIPELINE_CONCURRENT));
}

/* The times of several devices are summed, so that rates and shares are those of the average one.
 */
static void add_intervals(const penstock_pipeline *pipeline, struct ps_evidence *evidence)
{
    uint64_t start = PS_NEVER;
    uint64_t end = 0;
    PS_EACH_DEVICE (device, pipeline->set->devices) {
        const struct ps_interval *interval = &pipeline->records.intervals[device->index];
        if (interval->first.time == 0)
            continue;
        start = ps_min(start, interval->first.time);
        end = ps_max(end, interval->last.time);
        evidence->device_count++;
        evidence->time += interval->last.time - interval->first.time;
        evidence->workers_lost += interval->last.workers_lost - interval->first.workers_lost;
        for (size_t stage = 0; stage < PS_STAGE_COUNT; stage++)
            evidence->others_times[stage] +=
                interval->last.device_times[stage] - interval->first.device_times[stage];
    }
    for (size_t stage = 0; stage < PS_STAGE_COUNT; stage++)
        evidence->others_times[stage] -= evidence->counts.stage_times[stage];
    evidence->window = end > start ? end - start : 0;
}

static void gather(const penstock_pipeline *pipeline, const struct ps_ceilings *ceilings,
                   struct ps_evidence *evidence)
{
    const struct ps_pipeline_records *records = &pipeline->records;
    *evidence =
        (struct ps_evidence){.counts = ps_counters_window(&records->counters),
                             .kernel = find_slowest_kernel(pipeline),
                             .multiprocessors = pipeline->set->devices->facts.multiprocessors,
                             .depth = pipeline->core->options.depth,
                             .launch_count = (uint32_t)pipeline->version->plan.launch_count,
                             .group_delay = pipeline->options.group_delay_us * PS_MICROSECOND,
                             .could_coalesce = could_coalesce(pipeline)};
    add_intervals(pipeline, evidence);
    memcpy(evidence->ceilings, ceilings->values, sizeof evidence->ceilings);
}

/* An unbound pipeline is compared with the ceilings of the first device that is not lost. */
static struct ps_device_ctx *device_to_measure(const penstock_pipeline *pipeline)
{
    if (pipeline->bound_device)
        return pipeline->bound_device;
    PS_EACH_DEVICE (device, pipeline->set->devices)
        if (!ps_device_is_lost(device))
            return device;
    return pipeline->set->devices->all;
}

int penstock_explain(penstock_pipeline *pipeline, int timeout_ms, penstock_explanation *explanation)
{
    if (!pipeline)
        return PS_FAIL_NULL("pipeline");
    struct ps_telemetry *telemetry = ps_telemetry_of(pipeline->core->runtime);
    int status = ps_check_to_fill(&explanation_kind, explanation, ps_thread_error());
    if (status == 0)
        status = ps_enter_records(telemetry);
    if (status != 0)
        return status;
    struct ps_device_ctx *measured = device_to_measure(pipeline);
    ps_unlock(telemetry->core);
    status = ps_await_ceilings(&telemetry->ceilings[measured->index], measured, timeout_ms);
    if (status == 0)
        status = ps_enter_records(telemetry);
    if (status != 0)
        return status;
    struct ps_evidence evidence;
    gather(pipeline, &telemetry->ceilings[measured->index], &evidence);
    ps_unlock(telemetry->core);

    penstock_explanation found;
    ps_find_bottleneck(&evidence, &found);
    ps_write_report(&evidence, &found);
    ps_fill(&explanation_kind, explanation, &found);
    return 0;
}
