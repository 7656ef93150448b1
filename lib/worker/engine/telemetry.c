#include "worker/engine/telemetry.h"

void ps_flight_stats_init(struct ps_flight_stats *stats, struct ps_device *device)
{
    stats->timer = (struct ps_timer){device, stats->entry.spans};
}

void ps_flight_stats_reset(struct ps_flight_stats *stats, const struct ps_job *first)
{
    struct ps_wire_flight *entry = &stats->entry;
    stats->pipeline = first->pipeline;
    stats->version = first->version;
    ps_timer_reset(&stats->timer, false);
    memset(stats->slot_bytes, 0, first->pipeline->slot_count * sizeof *stats->slot_bytes);
    stats->late_download_bytes = 0;
    memset(entry, 0, ps_wire_flight_size(0));
    entry->version = first->version->id;
    entry->pipeline = first->version->pipeline;
}

static void add_bytes(struct ps_flight_stats *stats, uint32_t slot, uint32_t directions,
                      uint64_t bytes)
{
    stats->slot_bytes[slot] += bytes;
    stats->entry.bytes[PS_UPLOAD] += directions & PS_H2D ? bytes : 0;
    stats->entry.bytes[PS_DOWNLOAD] += directions & PS_D2H ? bytes : 0;
}

static void add_run(struct ps_flight_stats *stats, const struct ps_job *job)
{
    for (uint32_t i = 0; i < job->version->runs.range_count; i++) {
        uint32_t slot = job->version->runs.slots[i];
        uint32_t kind = job->pipeline->slots[slot].kind;
        add_bytes(stats, slot,
                  (ps_slot_is_uploaded(kind) ? PS_H2D : 0) |
                      (ps_slot_is_downloaded(kind) ? PS_D2H : 0),
                  job->run.bytes[i]);
    }
}

void ps_flight_stats_add(struct ps_flight_stats *stats, const struct ps_job *job)
{
    struct ps_wire_flight *entry = &stats->entry;
    if (entry->batch_count == 0)
        entry->first_id = job->seq.id;
    entry->batch_count += job->batch_count;
    entry->items += job->items;
    if (ps_job_is_run(job)) {
        add_run(stats, job);
        return;
    }
    for (uint32_t i = 0; i < job->pipeline->slot_count; i++) {
        const struct ps_wire_binding *binding = &job->bindings[i];
        add_bytes(stats, i, binding->directions, binding->view.size);
        entry->has_view |= binding->view.width > 0;
    }
    bool commits = job->pipeline->has_state && entry->batch_count == 1;
    for (uint32_t i = 0; commits && i < job->pipeline->slot_count; i++)
        entry->bytes[PS_DOWNLOAD] += ps_job_commits(job, i) ? job->pipeline->states[i].size : 0;
}

void ps_flight_stats_start(struct ps_flight_stats *stats,
                           const struct ps_telemetry_writer *telemetry, uint64_t mapped_bytes,
                           uint64_t now)
{
    stats->entry.mapped_bytes = mapped_bytes;
    stats->entry.start = now;
    ps_timer_reset(&stats->timer, telemetry->channel->wants_telemetry &&
                                      (ps_sampling_choose(&stats->pipeline->sampling, &stats->entry,
                                                          telemetry->channel->windows) ||
                                       telemetry->channel->is_traced));
}

void ps_flight_stats_apply_length(struct ps_flight_stats *stats, uint32_t slot, uint64_t length)
{
    const struct ps_wire_slot *about = &stats->pipeline->slots[slot];
    uint64_t capacity = stats->slot_bytes[slot];
    uint64_t used = ps_min(length, capacity / about->element_size) * about->element_size;
    stats->slot_bytes[slot] = used;
    if (about->kind != PENSTOCK_SLOT_OUTPUT)
        return;
    stats->entry.bytes[PS_DOWNLOAD] -= capacity - used;
    stats->late_download_bytes += used;
}

/* A transfer's span is begun before output lengths are known, so its byte count is corrected
 * here. */
static void clamp_transfer(const struct ps_flight_stats *stats, struct ps_wire_span *span)
{
    uint64_t most = stats->entry.bytes[span->stage];
    if (span->stream == PS_ON_LATE_DOWNLOAD)
        most = stats->late_download_bytes;
    else if (span->stream == PS_ON_DOWNLOAD)
        most -= ps_min(stats->late_download_bytes, most);
    span->range_bytes = ps_min(span->range_bytes, most);
}

/* Assumes that the kernel touches all memory that it is given once, and in-outs twice. */
static void estimate_traffic(const struct ps_flight_stats *stats, struct ps_wire_span *span)
{
    const struct ps_loaded_pipeline *pipeline = stats->pipeline;
    const struct ps_wire_launch *layout = &stats->version->launches[span->launch].layout;
    for (uint32_t i = 0; i < layout->param_count; i++) {
        uint16_t slot = layout->params[i].slot;
        if (slot >= PS_WORKSPACE)
            continue;
        uint64_t held = pipeline->states[slot].size + stats->version->constants[slot].size;
        uint64_t passes = pipeline->slots[slot].kind == PENSTOCK_SLOT_INOUT ? 2 : 1;
        span->held_bytes += held * stats->entry.batch_count;
        span->range_bytes += held > 0 ? 0 : passes * stats->slot_bytes[slot];
    }
}

static bool has_reader(const struct ps_telemetry_writer *telemetry)
{
    return telemetry->channel->wants_telemetry && !telemetry->channel->dismissed;
}

bool ps_telemetry_has_space(struct ps_telemetry_writer *telemetry)
{
    return ps_ring_has_space(&telemetry->ring, ps_wire_flight_size(PS_MAX_SPANS)) ||
           !has_reader(telemetry);
}

void ps_telemetry_write(struct ps_telemetry_writer *telemetry, struct ps_flight_stats *stats,
                        uint64_t now, uint64_t own_time)
{
    if (!has_reader(telemetry))
        return;
    struct ps_wire_flight *entry = &stats->entry;
    entry->end = now;
    entry->has_backlog = *stats->pipeline->queued_count > 0;
    entry->span_count = ps_timer_read(&stats->timer, &telemetry->origin, now);
    for (struct ps_wire_span *span = entry->spans; span < entry->spans + entry->span_count; span++)
        if (span->stage != PS_COMPUTE)
            clamp_transfer(stats, span);
        else if (span->launch != PS_EVERY_LAUNCH)
            estimate_traffic(stats, span);
    ps_sampling_fill_in_times(&stats->pipeline->sampling, entry, own_time);
    ps_ring_write(&telemetry->ring, entry, ps_wire_flight_size(entry->span_count));
    ps_ring_publish(&telemetry->ring);
}
