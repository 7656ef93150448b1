/* Collects each flight's statistics, and writes them to the telemetry ring of wire/telemetry.h. */
#ifndef PS_WORKER_ENGINE_TELEMETRY_H
#define PS_WORKER_ENGINE_TELEMETRY_H

#include "wire/channel.h"
#include "worker/engine/job.h"
#include "worker/engine/timing.h"

struct ps_telemetry_writer {
    struct ps_channel_memory *channel;
    struct ps_ring ring;
    struct ps_clock_origin origin;
};

struct ps_flight_stats {
    struct ps_loaded_pipeline *pipeline;
    const struct ps_loaded_version *version;
    struct ps_timer timer;
    uint64_t slot_bytes[PENSTOCK_MAX_SLOTS]; /* summed over the flight's batches */
    uint64_t late_download_bytes;            /* the used bytes of outputs that have a length */
    struct ps_wire_flight entry;
};

/* Call it once for each frame, on a zeroed struct. */
void ps_flight_stats_init(struct ps_flight_stats *stats, struct ps_device *device);

/* For each flight: reset, then add each batch, then start before any work is queued. Starting
 * decides whether the flight is timed. */
void ps_flight_stats_reset(struct ps_flight_stats *stats, const struct ps_job *first);
void ps_flight_stats_add(struct ps_flight_stats *stats, const struct ps_job *job);
void ps_flight_stats_start(struct ps_flight_stats *stats,
                           const struct ps_telemetry_writer *telemetry, uint64_t mapped_bytes,
                           uint64_t now);

/* Counts only the used part of a slot that has a length. `length` is the sum over the batches. */
void ps_flight_stats_apply_length(struct ps_flight_stats *stats, uint32_t slot, uint64_t length);

/* Whether an entry can be written, or nobody reads them. The client empties the ring at each tick.
 */
bool ps_telemetry_has_space(struct ps_telemetry_writer *telemetry);

/* Writes the entry of a flight that has just ended. `own_time` is its share of device time. */
void ps_telemetry_write(struct ps_telemetry_writer *telemetry, struct ps_flight_stats *stats,
                        uint64_t now, uint64_t own_time);

#endif
