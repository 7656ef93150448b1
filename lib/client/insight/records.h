/* What a runtime, its devices and its pipelines keep in order to be seen into, under its lock. */
#ifndef PS_CLIENT_INSIGHT_RECORDS_H
#define PS_CLIENT_INSIGHT_RECORDS_H

#include "client/insight/tally.h"
#include "client/insight/timeline.h"
#include "client/link.h"

#include <penstock/runtime.h>

/* The spans of one launch that were timed in the window. */
struct ps_kernel_record {
    const void *kernel; /* only to compare */
    uint64_t time;
    uint64_t range_bytes;
    uint64_t held_bytes;
    struct ps_wire_span latest;
};

/* How things stood at the end of a flight, or of a batch that cost a worker. */
struct ps_moment {
    uint64_t time;
    uint64_t workers_lost;
    uint64_t device_times[PS_STAGE_COUNT];
};

/* A pipeline's time on one device. */
struct ps_stint {
    uint64_t busy_until;
    struct ps_moment first; /* before the window's first flight; its time is 0 until then */
    struct ps_moment last;
};

struct ps_pipeline_records {
    uint32_t group_size; /* of the latest batch to end */
    uint32_t untimed;    /* accepted since the latest that was timed: see counting.h */

    /* Of the latest timed batch to end. */
    uint32_t bucket;
    uint64_t latency;

    struct ps_tally tally;
    struct ps_kernel_record kernels[PENSTOCK_MAX_LAUNCHES];
    char name[PENSTOCK_MAX_NAME_BYTES + 1];
    struct ps_stint stints[PENSTOCK_MAX_DEVICES];
};

struct ps_ceilings {
    enum {
        PS_UNMEASURED,
        PS_MEASURING,
        PS_MEASURE_LOST,
        PS_MEASURE_LACKED_MEMORY,
        PS_MEASURED
    } stage;
    struct ps_wire_header record;
    struct ps_request request;
    uint64_t values[PS_CEILING_COUNT];
};

struct ps_device_records {
    struct ps_tally tally;
    uint64_t busy_until;
    struct ps_ceilings ceilings;
};

struct ps_runtime_records {
    bool is_on;
    penstock_runtime_stats compiles; /* only the fields for those */
    struct ps_timeline timeline;
};

#endif
