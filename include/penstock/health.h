/* Health, fault events and the workers' output. The general rules are in penstock.h. */
#ifndef PENSTOCK_HEALTH_H
#define PENSTOCK_HEALTH_H

#include <penstock/common.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum penstock_health_state {
    PENSTOCK_READY = 1,      /* a worker is there to take batches */
    PENSTOCK_RECOVERING = 2, /* one was lost; batches are accepted, but some have to wait */
    PENSTOCK_FAILED = 3      /* this device is lost to the runtime for good */
} penstock_health_state;

/* You allocate it, with PENSTOCK_HEALTH_INIT, and the library fills in the rest. */
typedef struct penstock_health {
    size_t size;
    uint32_t state;               /* penstock_health_state */
    uint32_t suspended_pipelines; /* in the runtime; they refuse batches in any state */
    uint64_t workers_lost; /* since the open, to faults and all else; not counting standbys */
    int32_t worker_pid;    /* 0 while none is ready */
    int32_t standby_pid;   /* 0 while none is ready, or it has something left to load */
    char cause[1024];      /* of the device's loss, or else of the last worker's, or "" */
    size_t device;         /* which it is, for PENSTOCK_BEST_DEVICE */
} penstock_health;

#define PENSTOCK_HEALTH_INIT PENSTOCK_SIZE_FIELD(size, penstock_health)

/* The first of the devices that are in the best state, which is FAILED only if all are lost. */
#define PENSTOCK_BEST_DEVICE SIZE_MAX

/* `device` counts as in penstock_device(), or is PENSTOCK_BEST_DEVICE. It never waits. It also
 * sends an idle worker a question, so one that has stopped shows in a later call. Returns ECLOSED
 * once a close has no batch left to finish. */
PENSTOCK_API int penstock_get_health(penstock_runtime *runtime, size_t device,
                                     penstock_health *health);

/* Later releases add kinds, so ignore those that you do not know. */
typedef enum penstock_event_kind {
    PENSTOCK_EVENT_FAULT = 1, /* a kernel faulted or timed out, and cost a worker */
    PENSTOCK_EVENT_WORKER_LOST =
        2,                        /* a worker died, stopped or did not start; no batch is blamed */
    PENSTOCK_EVENT_SUSPENDED = 3, /* at its fault_limit, or with state after a failure */
    PENSTOCK_EVENT_HEALTH = 4,    /* the state has changed */
    PENSTOCK_EVENT_STANDBY_READY = 5,
    PENSTOCK_EVENT_STANDBY_LOST = 6
} penstock_event_kind;

/* Valid during the callback only. A field that does not apply is 0, NULL or "". */
typedef struct penstock_event {
    uint32_t kind; /* penstock_event_kind */
    uint32_t device;
    uint64_t time_ns; /* on CLOCK_MONOTONIC; for a fault, when the driver reported it */
    uint32_t state;   /* HEALTH: the new penstock_health_state */
    int32_t status;
    int32_t driver_error; /* the CUresult */
    const char *message;
    penstock_pipeline *pipeline;
    uint64_t batch; /* its id */
    const char *kernel;
    uint64_t dropped; /* events lost since the last callback, because 1,024 were waiting */
} penstock_event;

/* Such as "READY" and "FAULT". Neither is ever NULL. */
PENSTOCK_API const char *penstock_health_name(uint32_t state);
PENSTOCK_API const char *penstock_event_name(uint32_t kind);

/* A line that a kernel or its worker printed. Valid during the callback only. */
typedef struct penstock_log_line {
    const char *text; /* without its newline; one of more than 4,095 bytes comes in pieces */
    uint32_t device;
    int32_t pid; /* of the worker, or 0 if the library says that lines were dropped */
} penstock_log_line;

/* Both run on the callback thread. */
typedef void penstock_event_fn(const penstock_event *event, void *user);
typedef void penstock_log_fn(const penstock_log_line *line, void *user);

#ifdef __cplusplus
}
#endif

#endif
