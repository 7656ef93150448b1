#include "client/suspension.h"

#include "base/clock.h"
#include "client/notices.h"
#include "client/route.h"

int ps_fail_suspended(const penstock_pipeline *pipeline, struct ps_error *error)
{
    return PS_FAIL(error, PENSTOCK_ESUSPENDED,
                   "the pipeline reached its fault_limit of %u, and is suspended until "
                   "penstock_pipeline_resume()",
                   pipeline->options.fault_limit);
}

static void forgive(penstock_pipeline *pipeline)
{
    /* This clock stands still in hung kernels, or each long hang would earn its own pardon. */
    uint64_t now = ps_max(ps_now() - pipeline->runtime->crew.time_hung, pipeline->forgiven_at);
    uint64_t interval = ps_limit_of(pipeline->options.forgive_ms);
    uint64_t forgiven = ps_min((now - pipeline->forgiven_at) / interval, pipeline->faults);
    pipeline->faults -= (uint32_t)forgiven;
    pipeline->forgiven_at =
        pipeline->faults == 0 ? now : pipeline->forgiven_at + forgiven * interval;
}

void ps_count_fault(const struct ps_batch *culprit)
{
    penstock_pipeline *pipeline = culprit->pipeline;
    penstock_runtime *runtime = pipeline->runtime;
    if (pipeline->options.fault_limit == PENSTOCK_OFF)
        return;
    forgive(pipeline);
    if (++pipeline->faults < pipeline->options.fault_limit && !pipeline->suspended)
        return;
    struct ps_error cause;
    ps_fail_suspended(pipeline, &cause);
    if (!pipeline->suspended) {
        pipeline->suspended = true;
        runtime->suspended_pipelines += !pipeline->released;
        ps_notify_event(runtime,
                        (penstock_event){.kind = PENSTOCK_EVENT_SUSPENDED,
                                         .pipeline = pipeline,
                                         .batch = culprit->id},
                        &cause);
    }
    /* That includes the culprit, if it was to run again. */
    ps_drop_after(runtime, pipeline, culprit->id - 1, &cause);
}

int penstock_pipeline_resume(penstock_pipeline *pipeline)
{
    int status = pipeline ? ps_enter(pipeline->runtime) : PS_FAIL_NULL("pipeline");
    if (status != 0)
        return status;
    penstock_runtime *runtime = pipeline->runtime;
    status = ps_check_working(runtime);
    if (status == 0 && pipeline->suspended) {
        pipeline->suspended = false;
        pipeline->faults = 0;
        runtime->suspended_pipelines -= !pipeline->released;
    }
    return ps_leave(runtime, status);
}
