#include "client/insight/counting.h"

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

struct ps_moment ps_moment_at(const struct ps_crew *crew, uint64_t time)
{
    struct ps_moment moment = {time, crew->workers_lost};
    memcpy(moment.device_times, crew->records.tally.counts.stage_times, sizeof moment.device_times);
    return moment;
}

/* A flight that was lost is not in the journal, but the report has to cover its time. */
static void extend_stint(const struct ps_batch *batch)
{
    struct ps_pipeline_records *records = &batch->pipeline->records;
    struct ps_stint *stint = &records->stints[batch->device];
    stint->last = ps_moment_at(ps_crew_of(batch), ps_now());
    if (stint->first.time != 0)
        return;
    stint->first = stint->last;
    stint->first.time -= records->latency;
    stint->first.workers_lost -= stint->first.workers_lost > 0;
}

void ps_count_unusual(const struct ps_batch *batch)
{
    if (batch->status == PENSTOCK_EFAULT || batch->status == PENSTOCK_ETIMEDOUT)
        extend_stint(batch);
    struct ps_counts *counts[] = {&batch->pipeline->records.tally.counts,
                                  &ps_crew_of(batch)->records.tally.counts};
    for (size_t i = 0; i < PS_LENGTH(counts); i++) {
        counts[i]->endings[ending_of(batch->status)] += batch->status != 0;
        counts[i]->replays += ps_max(batch->attempts + batch->reruns, 1) - 1;
        counts[i]->staged += batch->bound.has_plain;
    }
}

void ps_count_compile(const penstock_program *program)
{
    struct ps_runtime_records *records = &program->runtime->records;
    penstock_runtime_stats *stats = &records->compiles;
    const struct {
        uint64_t *count;
        const char *detail;
    } origins[] = {[PENSTOCK_FROM_COMPILER] = {&stats->compiled, "compiled"},
                   [PENSTOCK_FROM_MEMORY] = {&stats->memory_cache_hits, "from the memory cache"},
                   [PENSTOCK_FROM_DISK] = {&stats->disk_cache_hits, "from the disk cache"}};
    bool has_failed = program->error.code != 0;
    uint64_t now = ps_now();
    ++*(has_failed ? &stats->failed_compiles : origins[program->info.origin].count);
    stats->compile_ns += now - program->asked_at;

    bool had_helper = program->started_at != 0;
    ps_timeline_add(
        &records->timeline,
        &(struct ps_traced){
            .kind = PS_TRACED_COMPILE,
            .track = had_helper ? PS_FIRST_COMPILER_TRACK + program->job : PS_CACHE_TRACK,
            .start = had_helper ? program->started_at : now,
            .end = had_helper ? now : 0,
            .name = program->name,
            .detail = has_failed ? program->error.message : origins[program->info.origin].detail});
}

void ps_trace_loss(penstock_runtime *runtime, const penstock_event *event,
                   const struct ps_error *cause)
{
    const char *name = event->kind != PENSTOCK_EVENT_FAULT ? "worker lost"
                       : cause->code == PENSTOCK_ETIMEDOUT ? "time-out"
                                                           : "fault";
    ps_timeline_add(
        &runtime->records.timeline,
        &(struct ps_traced){.kind = PS_TRACED_FAULT,
                            .device = (uint8_t)event->device,
                            .track = PS_RECOVERY_TRACK,
                            .start = event->time_ns ? event->time_ns : ps_now(),
                            .batch = event->batch,
                            .name = name,
                            .pipeline = event->pipeline ? event->pipeline->records.name : NULL,
                            .detail = cause->message});
}

void ps_trace_fence(const struct ps_worker *worker)
{
    if (worker->was_active && worker->loss.time != 0)
        ps_timeline_add(&worker->runtime->records.timeline,
                        &(struct ps_traced){.kind = PS_TRACED_FENCE,
                                            .device = (uint8_t)worker->crew->index,
                                            .track = PS_RECOVERY_TRACK,
                                            .start = worker->loss.time,
                                            .end = ps_max(ps_now(), worker->loss.time),
                                            .name = "until the worker has exited"});
}

void ps_trace_replay(const struct ps_batch *batch)
{
    ps_timeline_add(&batch->pipeline->runtime->records.timeline,
                    &(struct ps_traced){.kind = PS_TRACED_REPLAY,
                                        .device = batch->device,
                                        .track = PS_RECOVERY_TRACK,
                                        .start = ps_now(),
                                        .batch = batch->id,
                                        .name = "replay",
                                        .pipeline = batch->pipeline->records.name});
}
