/*
 * The statistics that a runtime, each device and each pipeline keep, and the hooks by which the
 * other modules update them. telemetry/ reads them out. The caller of each function holds the lock.
 */
#ifndef PS_CLIENT_COUNTERS_RECORDS_H
#define PS_CLIENT_COUNTERS_RECORDS_H

#include "base/clock.h"
#include "base/error.h"
#include "base/numbers.h"
#include "client/counters/counters.h"
#include "client/counters/timeline.h"

#include <penstock/program.h>
#include <penstock/runtime.h>

/* The timed spans of one launch in the current window. */
struct ps_kernel_record {
    const void *kernel; /* only compared, to notice that the kernel has been replaced */
    uint64_t time;
    uint64_t range_bytes;
    uint64_t held_bytes;
    struct ps_wire_span latest;
};

/* A device's totals at the end of a flight, or of a batch that cost a worker. */
struct ps_snapshot {
    uint64_t time;
    uint64_t workers_lost;
    uint64_t device_times[PS_STAGE_COUNT];
};

/* The time that a pipeline has spent on one device in the current window. */
struct ps_interval {
    uint64_t busy_until;
    struct ps_snapshot first; /* before the window's first flight; its time is 0 until then */
    struct ps_snapshot last;
};

struct ps_pipeline_records {
    uint64_t latency; /* of the latest batch to complete */
    struct ps_counters counters;
    struct ps_kernel_record kernels[PENSTOCK_MAX_LAUNCHES];
    char name[PENSTOCK_MAX_NAME_BYTES + 1];
    struct ps_interval intervals[PENSTOCK_MAX_DEVICES];
};

struct ps_device_records {
    struct ps_counters counters;
    uint64_t busy_until;
    uint64_t workers_lost;
    uint32_t index; /* of the device */
};

struct ps_runtime_records {
    bool is_on;
    penstock_runtime_stats compiles; /* only the fields that count compiles are used */
    struct ps_timeline timeline;
};

static inline void ps_count_accepted(struct ps_pipeline_records *pipeline,
                                     struct ps_device_records *device, uint64_t count)
{
    device->counters.counts.accepted += count;
    pipeline->counters.counts.accepted += count;
}

static inline void ps_count_refused(struct ps_pipeline_records *pipeline,
                                    struct ps_device_records *device, uint64_t count)
{
    pipeline->counters.counts.refused += count;
    device->counters.counts.refused += count;
}

static inline void ps_count_moved(struct ps_device_records *from, struct ps_device_records *to,
                                  uint64_t count)
{
    from->counters.counts.moved += count;
    to->counters.counts.accepted += count;
}

/* Batches that have ended alike, and whose callbacks are about to run. */
struct ps_completion {
    uint64_t latency;
    uint32_t count;
    uint32_t attempts;
    int status;
    bool was_staged;
};

/* The rare part of ps_count_completed(), for a batch that failed, ran again or was staged. */
void ps_count_unusual(struct ps_pipeline_records *pipeline, struct ps_device_records *device,
                      struct ps_completion batch);

static inline void ps_count_completed(struct ps_pipeline_records *pipeline,
                                      struct ps_device_records *device, struct ps_completion batch)
{
    pipeline->latency = batch.latency;
    uint32_t bucket = ps_bucket_of(batch.latency);
    struct ps_counters *both[] = {&pipeline->counters, &device->counters};
    for (size_t i = 0; i < PS_LENGTH(both); i++) {
        both[i]->counts.latency += batch.latency * batch.count;
        both[i]->latencies.counts[bucket] += batch.count;
        both[i]->counts.endings[PS_SUCCEEDED] += batch.status == 0 ? batch.count : 0;
    }
    if (batch.status != 0 || batch.attempts > 1 || batch.was_staged)
        ps_count_unusual(pipeline, device, batch);
}

/* These two record a worker's report of a flight. `share` is the part of the span's time that
 * counts. */
void ps_count_flight(struct ps_pipeline_records *pipeline, struct ps_device_records *device,
                     const struct ps_wire_flight *flight);
void ps_count_kernel_span(struct ps_pipeline_records *pipeline, const void *kernel,
                          const struct ps_wire_span *span, double share);

void ps_pipeline_records_begin_window(struct ps_pipeline_records *pipeline);

/* A compile that has ended. */
struct ps_compile_record {
    const char *name;
    const struct ps_error *error;
    uint32_t origin;
    uint64_t asked_at;
    uint64_t started_at; /* when its helper process started, or 0 if it needed none */
    uint8_t job;         /* the index of that helper */
};

void ps_count_compile(struct ps_runtime_records *runtime, struct ps_compile_record compile);

/* `pipeline` is the name of the event's pipeline, or NULL. */
void ps_count_worker_lost(struct ps_runtime_records *runtime, struct ps_device_records *device,
                          const penstock_event *event, const char *pipeline,
                          const struct ps_error *cause);

/* These only add to the trace. The first shows the time from a worker's loss until now, when it has
 * exited or been abandoned. The second is for a fault or a time-out that cost no worker. */
void ps_trace_hold(struct ps_runtime_records *runtime, uint32_t device, uint64_t lost_at);
void ps_trace_fault(struct ps_runtime_records *runtime, uint32_t device, uint64_t batch,
                    const char *pipeline, int status, const char *message);
void ps_trace_replay(struct ps_runtime_records *runtime, uint32_t device, uint64_t batch,
                     const char *pipeline);

#endif
