/* A runtime: devices, their workers and the pool. The general rules are in penstock.h. */
#ifndef PENSTOCK_RUNTIME_H
#define PENSTOCK_RUNTIME_H

#include <penstock/common.h>
#include <penstock/health.h>

#ifdef __cplusplus
extern "C" {
#endif

struct uv_loop_s;

#define PENSTOCK_MAX_DEPTH 64
#define PENSTOCK_MAX_DEVICES 16

/* Both callbacks run on the callback thread. */
typedef void penstock_pool_room_fn(penstock_runtime *runtime, void *user);
typedef void penstock_closed_fn(void *user);

enum {
    /* Keep no standby worker. That saves its device memory, but a fault then pauses every pipeline
     * until a new worker has started. */
    PENSTOCK_NO_STANDBY = 1 << 0,
    /* Under MPS, kill a busy worker, although that can harm the GPU's other clients. Without this
     * flag, a time-out or an abort waits for the kernel to end. */
    PENSTOCK_KILL_UNDER_MPS = 1 << 1,
    /* Each turns off one cache of compiled programs. */
    PENSTOCK_NO_MEMORY_CACHE = 1 << 2,
    PENSTOCK_NO_DISK_CACHE = 1 << 3,
    /* Count and time nothing, so there are no statistics, explanations or traces. */
    PENSTOCK_NO_STATISTICS = 1 << 4
};

/* How the worker waits for batches and for the device, and the callback thread for results. */
typedef enum penstock_waiting {
    PENSTOCK_WAIT_ADAPTIVE = 0, /* spin for a moment where that pays, and then sleep */
    /* The lowest latency. The worker takes a core from the first batch on, and so does the callback
     * thread while batches are outstanding. A loop's other handles are still served. After a small
     * batch, a kernel waits on the GPU for the next one, for up to 10 ms. */
    PENSTOCK_WAIT_SPIN = 1,
    PENSTOCK_WAIT_SLEEP = 2 /* the least processor time */
} penstock_waiting;

typedef struct penstock_options {
    size_t size;

    /* The uv_loop_t to call back on, which the runtime keeps alive until it has closed. If you
     * close all of the loop's handles with uv_walk(), its next iteration blocks until the runtime
     * has drained. Default: none; see penstock_dispatch(). */
    struct uv_loop_s *loop;

    /* "cuda", "cuda:N", a GPU's UUID or "cpu", or a comma-separated list of those, which must share
     * one architecture. "cuda:all" is every visible GPU. "auto" takes the CPU only if there is no
     * driver or no visible GPU. Default: $PENSTOCK_DEVICE, or else "cuda". */
    const char *device;

    /* Pinned memory for buffers, all reserved at open, and rounded down to a multiple of
     * PENSTOCK_BUFFER_ALIGNMENT. Default: 256 MiB. */
    uint64_t pool_bytes;

    /* Pinned memory, separate from the pool, for shadows: the write-back buffers for the in-outs
     * and state of outstanding batches. If set, it is reserved at open. Default: pool_bytes but at
     * most 256 MiB, reserved by the first penstock_pipeline_create() with an in-out or state, which
     * blocks to do so. */
    uint64_t shadow_bytes;

    /* How many batches or groups are on a device at once: 1 is serial, 2 is double buffering. Their
     * kernels can run side by side. They use this many times the device memory of the largest, and
     * up to twice that after they have grown. Default: 6. */
    uint32_t depth;

    /* How long a worker may take to start, to exit once killed, or for a step that is not a kernel,
     * such as a copy. Default: 60,000. */
    uint32_t worker_timeout_ms;

    /* The penstock-worker executable. Default: $PENSTOCK_WORKER, or else the one that was built or
     * installed with this library. */
    const char *worker_path;

    /* Called when an acquire that was refused with EAGAIN would fit, or can no longer ever fit.
     * Another thread can still take the space first; the new EAGAIN then arms this callback again.
     * Default: none. */
    penstock_pool_room_fn *on_pool_room;

    penstock_event_fn *on_event; /* default: none */
    penstock_log_fn *on_log;     /* default: printed output is dropped */
    void *user;                  /* passed to these three callbacks */

    uint32_t flags;

    /* How long a worker may give no sign of life before it is replaced, or PENSTOCK_OFF, such as
     * for a debugger. Default: 5,000. */
    uint32_t stall_timeout_ms;

    /* A device is lost after this many failed workers in a row, or never with PENSTOCK_OFF. A
     * worker has failed if it is lost, other than to a kernel, before it has ended a batch or
     * lasted a minute. A start for which the host lacks descriptors, processes or memory does not
     * count, and is retried. Default: 8. */
    uint32_t restart_limit;

    /* The pause after the second failed worker, or PENSTOCK_OFF. It doubles with each further one,
     * up to 64 times this value. Default: 100. */
    uint32_t restart_delay_ms;

    /* The directory that caches compiled programs between runs, or "off". A problem with it never
     * fails a compile. Default: $PENSTOCK_CACHE_DIR, or else "penstock" in $XDG_CACHE_HOME or in
     * ~/.cache. */
    const char *cache_dir;

    /* Past these sizes, the least recently used programs are evicted. Defaults: 256 MiB on disk and
     * 32 MiB in memory. */
    uint64_t disk_cache_bytes;
    uint64_t memory_cache_bytes;

    uint32_t waiting; /* penstock_waiting */

    /* How many threads copy pageable memory to and from the pool, and commit in-outs; at most 64.
     * They start when first needed. Default: half of the cores, from 1 to 8. */
    uint32_t staging_threads;
} penstock_options;

#define PENSTOCK_OPTIONS_INIT PENSTOCK_SIZE_FIELD(size, penstock_options)

/* Starts a worker for each device and blocks until all are ready, which takes a GPU about half a
 * second. Standbys start in the background. `options` may be NULL. Returns ENODEVICE, ESETUP,
 * ESYSTEM or ETIMEDOUT if any device fails, ENOTSUP if their architectures differ or are older than
 * sm_70, and E2BIG for more than PENSTOCK_MAX_DEVICES, or a `depth` or `staging_threads` past its
 * limit. */
PENSTOCK_API int penstock_open(const penstock_options *options, penstock_runtime **runtime);

typedef enum penstock_close_mode {
    PENSTOCK_CLOSE_DRAIN = 0, /* accepted batches finish, even through faults */
    PENSTOCK_CLOSE_ABORT = 1  /* unfinished batches fail with ECANCELED */
} penstock_close_mode;

/* Refuses new work, cancels compiles and returns at once. `on_closed`, which may be NULL, is the
 * runtime's last callback: by then its processes have exited and its memory is freed. Without a
 * loop, only penstock_close_wait() completes the close.
 *
 * A second call returns ECLOSED, except that ABORT with no callback cuts a drain short. If
 * uv_walk() has already drained the runtime, no loop is left to call back on, so this call frees
 * the runtime and runs `on_closed` itself. */
PENSTOCK_API int penstock_close(penstock_runtime *runtime, penstock_close_mode mode,
                                penstock_closed_fn *on_closed, void *user);

typedef struct penstock_device_info {
    const char *id;     /* "cuda:0" or "cpu" */
    const char *name;   /* "NVIDIA H200" */
    const char *uuid;   /* "GPU-..." or "MIG-...", or "" */
    const char *arch;   /* "sm_90", or the host's, such as "x86_64" */
    const char *driver; /* "CUDA 13.0", or "" */
    const char *note;   /* why "auto" took the CPU, or "" */
    uint64_t memory_bytes;
    uint32_t multiprocessors;
    uint32_t copy_engines;
} penstock_device_info;

/* Returns a device of the runtime, counted from 0, or NULL past the last. The result is valid until
 * the runtime has closed. */
PENSTOCK_API const penstock_device_info *penstock_device(const penstock_runtime *runtime,
                                                         size_t index);

/*
 * Without a loop. The calls below, and the other *_wait() calls, return EINVAL on a runtime that
 * has a loop. Several threads may block at once; they take turns at running the callbacks.
 *
 * Only penstock_close_wait() frees such a runtime. So to stop other threads, call penstock_close(),
 * join them once they have got ECLOSED, and then call penstock_close_wait().
 */

/* Returns a descriptor that is readable while penstock_dispatch() has work or would return ECLOSED,
 * or else a negative code. Only poll it: penstock_close_wait() closes it. */
PENSTOCK_API int penstock_fd(const penstock_runtime *runtime);

/* Runs due callbacks, for at most about a millisecond. If none is due, it first waits up to
 * `timeout_ms` for one, or forever if that is negative. Returns 0 whether or not any ran. Returns
 * ECLOSED once a close has only penstock_close_wait() left to do, which then does not block. */
PENSTOCK_API int penstock_dispatch(penstock_runtime *runtime, int timeout_ms);

/* Closes the runtime, or joins a close that has begun. Runs the remaining callbacks, frees the
 * runtime, and runs the close callback. Call it once. */
PENSTOCK_API int penstock_close_wait(penstock_runtime *runtime, penstock_close_mode mode);

#ifdef __cplusplus
}
#endif

#endif
