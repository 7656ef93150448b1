/*
 * How a client starts penstock-worker, and what the two say over their socket.
 *
 *     penstock-worker BUILD_ID serve DEVICE DEPTH UUID
 *     penstock-worker BUILD_ID compile
 */
#ifndef PS_WIRE_STARTUP_H
#define PS_WIRE_STARTUP_H

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

/* A hash of the library's sources. Nothing in lib/wire has to be stable, since both sides match. */
extern const char ps_build_id[];

/* The descriptors that a child starts with. */
enum {
    PS_FD_SOCKET = 3,
    PS_FD_HOST, /* a pidfd */
    PS_FD_EXECUTABLE,
    PS_FD_FIRST_OF_ROLE,

    PS_FD_CHANNEL = PS_FD_FIRST_OF_ROLE,
    PS_FD_POOL,
    PS_FD_SHADOWS, /* empty until a pipeline has an in-out */
    PS_FD_STORE,
    PS_FD_RUNS,
    PS_FD_REQUEST_DOORBELL,
    PS_FD_REPLY_DOORBELL, /* for each ps_listener */
    PS_FD_QUEUE_DOORBELL,
    PS_FD_SERVE_END,

    PS_FD_COMPILE_REQUEST = PS_FD_FIRST_OF_ROLE,
    PS_FD_COMPILE_REPLY,
    PS_FD_COMPILE_END
};

enum ps_device_kind { PS_DEVICE_CUDA, PS_DEVICE_CPU, PS_DEVICE_AUTO };

struct ps_device_choice {
    enum ps_device_kind kind;
    int index;
    const char *uuid; /* if it is not NULL or "", it overrides `index` */
    bool was_seen;    /* an earlier worker has opened it */
};

enum { PS_UUID_BYTES = 48 };

/* Reads "cuda", "cuda:N", "cpu", "auto" or the UUID of a GPU or a MIG instance, to which the choice
 * then points. */
bool ps_device_choice_parse(const char *text, struct ps_device_choice *choice);

/* What a compiler has to know of a device. */
struct ps_target {
    uint32_t kind;           /* CUDA or CPU */
    uint32_t sm;             /* 90 for sm_90 */
    uint32_t driver_version; /* 13000 for CUDA 13.0, or 0 if there is no driver */
    uint32_t variant;        /* 'a' for sm_90a, or 0 */
};

enum { PS_ARCH_BYTES = 16 };

/* The oldest supported GPU. Scans and filters need the memory ordering that came with it. */
enum { PS_OLDEST_SM = 70 };

/* Both take names such as "sm_90a". The cpu device's is "cpu", which is not parsed. */
bool ps_arch_parse(const char *text, struct ps_target *target);
void ps_arch_format(const struct ps_target *target, char text[PS_ARCH_BYTES]);

/* Whether a device can run what was compiled for `image`. */
bool ps_target_runs(const struct ps_target *device, const struct ps_target *image);

struct ps_launch_limits {
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t block_threads;
    uint32_t shared_bytes;
};

struct ps_device_facts {
    char id[32];
    char name[128];
    char uuid[PS_UUID_BYTES];
    char arch[32];
    char driver[32];
    char note[PS_MESSAGE_BYTES];
    uint64_t memory_bytes;
    uint64_t granule_bytes; /* read-only memory comes in multiples of this */
    uint32_t multiprocessors;
    uint32_t copy_engines;
    uint32_t exclusive; /* the compute mode allows one process a context */
    uint32_t under_mps;
    uint32_t mapped_bytes; /* a kernel moves a shorter range faster than the copy engines do */
    uint32_t has_graphs;
    uint32_t visible_count; /* of GPUs, with this one */
    struct ps_target target;
    struct ps_launch_limits limits;
};

/* The batch whose guarded kernel has trapped after a violation. */
struct ps_violator {
    uint64_t tag; /* or 0 if there is none */
    uint32_t launch;
};

/* A serving worker sends a report when it has started or failed to, and another if it fails
 * later. */
struct ps_report {
    struct ps_error error;
    uint64_t time;
    struct ps_violator violator; /* with one, the error has that batch's whole message */
    struct ps_device_facts facts;
};

/* Makes the strings of a report from another process safe to read. */
void ps_report_terminate_strings(struct ps_report *report);

#endif
