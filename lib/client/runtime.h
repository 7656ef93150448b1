/*
 * A runtime is the sum of its modules. Only the files in this directory see all of it: they open
 * and close it, and drive it from the callback thread and the supervisor thread.
 */
#ifndef PS_CLIENT_RUNTIME_H
#define PS_CLIENT_RUNTIME_H

#include "client/blocking.h"
#include "client/queue/queue.h"
#include "client/supervisor.h"
#include "client/telemetry/collect.h"

struct penstock_runtime {
    struct ps_core core;
    struct ps_runtime_records records;
    struct ps_spin spin;
    struct ps_events events;
    struct ps_launcher launcher;
    struct ps_memory memory;
    struct ps_device_set devices;
    struct ps_constant_set constants;
    struct ps_program_set programs;
    struct ps_pipeline_set pipelines;
    struct ps_queue_set queues;
    struct ps_telemetry telemetry;
    struct ps_supervisor supervisor;
    struct ps_blocking blocking;

    bool awaits_close_call; /* the end of its loop began the close, and not penstock_close() */
    bool has_left_loop; /* that close has finished, so penstock_close() has to free the runtime */
    penstock_closed_fn *on_closed;
    void *closed_user;
};

/* Frees a runtime that has finished or that failed to open, and then calls its close callback. */
void ps_runtime_free(penstock_runtime *runtime);

#endif
