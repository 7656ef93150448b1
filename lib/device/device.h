/*
 * The table of operations through which the engine drives a device. One thread makes all calls. A
 * device, its streams and its events last as long as the process; exiting is the only way to get
 * rid of a faulted CUDA context anyway.
 *
 * A call returns 0 or a penstock_status, with the cause in the device's `error`. EFAULT is sticky:
 * it means that a kernel faulted at some earlier time, and that the device is of no further use.
 */
#ifndef PS_DEVICE_DEVICE_H
#define PS_DEVICE_DEVICE_H

#include "base/failure.h"
#include "device/hidden_parameter.h"
#include "group.h"
#include "wire/messages.h"
#include "wire/startup.h"

#include <penstock/runtime.h>

struct ps_stream;
struct ps_event;
struct ps_module;
struct ps_timing_event;

/* The largest block that the worker chooses by default. More rarely helps a streaming kernel. */
enum { PS_DEFAULT_BLOCK_THREADS = 256 };

struct ps_function {
    void *handle;
    uint32_t best_threads;     /* for a block, by occupancy */
    uint32_t max_threads;      /* for a block, given the kernel's registers and launch bounds */
    uint32_t max_shared_bytes; /* dynamic, beside the kernel's static shared memory */
    uint32_t local_bytes;      /* for each thread */
};

/* Borrowed for the call. */
struct ps_launch {
    const struct ps_function *function;
    struct ps_wire_shape shape;
    const struct ps_wire_launch *layout; /* of `arguments` */
    /* The kernel's own, and then its hidden parameter. All of ps_declared_bytes() can be read. */
    char *arguments;
};

/* The gather/scatter kernel of kernels/gpu/gather_scatter.cuh, which every program compiled from
 * source has. */
#define PS_GATHER_SCATTER_SYMBOL "penstock_move"

/* The longest sequence for a group: its kernels, with a gather/scatter launch before and after
 * each. */
enum { PS_MAX_LAUNCHES_IN_A_ROW = 2 * PENSTOCK_MAX_LAUNCHES + 1 };

/* A device keeps graphs for each frame of the engine, and under this index for prelaunching. */
enum { PS_PRELAUNCHED_GRAPH = PENSTOCK_MAX_DEPTH };

enum { PS_MAX_COPIES = 256 };

/* Copies in one direction, which may run in any order. */
struct ps_copies {
    bool to_device;
    uint32_t count;
    char *hosts[PS_MAX_COPIES];
    uint64_t addresses[PS_MAX_COPIES];
    size_t sizes[PS_MAX_COPIES];
};

/* Rows that lie `pitch` apart on the host, and packed on the device. */
struct ps_rows {
    char *host;
    uint64_t address;
    uint64_t width;
    uint64_t pitch;
    uint64_t count;
    bool to_device;
};

/* Every allocation is aligned to this, as in CUDA. */
enum { PS_ALLOCATION_ALIGNMENT = 256 };

/* Two addresses of the same memory. A kernel that writes through the first one faults. */
struct ps_read_only {
    uint64_t for_kernels;
    uint64_t for_uploads;
};

struct ps_device {
    const struct ps_device_ops *ops;
    struct ps_device_facts facts;
    struct ps_error error;

    /* Some calls of a GPU's driver wait for the running kernels, and meanwhile no thread can set a
     * stop flag. The device calls this first if it is set, so that its user can do the waiting. */
    void (*await_kernels)(void *user);
    void *user;
};

struct ps_device_ops {
    /* Pins host memory for asynchronous copies, and gives the device's address for it. */
    int (*pin)(struct ps_device *device, void *host, uint64_t size, uint64_t *address);
    void (*unpin)(struct ps_device *device, void *host);
    int (*allocate)(struct ps_device *device, uint64_t size, uint64_t *address);
    void (*release)(struct ps_device *device, uint64_t address, uint64_t size);
    /* The size is a multiple of the facts' granule_bytes. */
    int (*allocate_read_only)(struct ps_device *device, uint64_t size, struct ps_read_only *memory);
    void (*release_read_only)(struct ps_device *device, struct ps_read_only memory, uint64_t size);

    int (*load)(struct ps_device *device, const void *image, size_t size,
                struct ps_module **module);
    void (*unload)(struct ps_device *device, struct ps_module *module);
    int (*find)(struct ps_device *device, struct ps_module *module, const char *symbol,
                struct ps_function *function);
    /* Copies can write to the address, even for a __constant__ variable. */
    int (*find_variable)(struct ps_device *device, struct ps_module *module, const char *symbol,
                         uint64_t *address, uint64_t *size);

    /* The waiting blocks of an urgent stream start before those of other streams. */
    int (*create_stream)(struct ps_device *device, bool is_urgent, struct ps_stream **stream);
    int (*create_event)(struct ps_device *device, struct ps_event **event);
    int (*synchronize)(struct ps_device *device, struct ps_stream *stream);
    /* EPENDING, with no message, until the work before the event's last record has ended. By then,
     * what its kernels printed is on standard output. */
    int (*query)(struct ps_device *device, struct ps_event *event);

    /* A timing event holds the time at which a stream last reached it. That can be read once a
     * later event has completed. `time` is in nanoseconds, is exact to about 7 digits, and can be
     * negative. */
    int (*create_timing_event)(struct ps_device *device, struct ps_timing_event **event);
    int (*time_between)(struct ps_device *device, struct ps_timing_event *from,
                        struct ps_timing_event *to, int64_t *time);

    /* The remaining calls only queue work. Each stream runs its work in order, and only events
     * order two streams. */
    int (*record)(struct ps_device *device, struct ps_stream *stream, struct ps_event *event);
    int (*wait)(struct ps_device *device, struct ps_stream *stream, struct ps_event *event);
    int (*record_timing_event)(struct ps_device *device, struct ps_stream *stream,
                               struct ps_timing_event *event);
    int (*upload)(struct ps_device *device, struct ps_stream *stream, uint64_t to, const void *from,
                  uint64_t size);
    int (*download)(struct ps_device *device, struct ps_stream *stream, void *to, uint64_t from,
                    uint64_t size);
    int (*move_rows)(struct ps_device *device, struct ps_stream *stream,
                     const struct ps_rows *rows);
    int (*move_many)(struct ps_device *device, struct ps_stream *stream,
                     const struct ps_copies *copies);
    int (*copy)(struct ps_device *device, struct ps_stream *stream, uint64_t to, uint64_t from,
                uint64_t size);
    int (*zero)(struct ps_device *device, struct ps_stream *stream, uint64_t to, uint64_t size);
    int (*write_marker)(struct ps_device *device, struct ps_stream *stream, uint64_t to,
                        uint32_t value);
    int (*launch)(struct ps_device *device, struct ps_stream *stream,
                  const struct ps_launch *launch);
    /* Queues several launches as a graph, which is cached for this `frame` of the engine. After a
     * failure other than EFAULT, nothing has been queued. */
    int (*replay)(struct ps_device *device, struct ps_stream *stream, uint32_t frame,
                  const struct ps_launch *launches, uint32_t count);
};

/* Whether a call failed only because of its arguments, so that the device is still usable. */
static inline bool ps_is_refusal(int status)
{
    return status == PENSTOCK_ELAUNCH || status == PENSTOCK_ENOMEM;
}

/* A move_many for a device that has nothing faster. */
static inline int ps_move_each(struct ps_device *device, struct ps_stream *stream,
                               const struct ps_copies *copies)
{
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < copies->count; i++)
        status = copies->to_device ? device->ops->upload(device, stream, copies->addresses[i],
                                                         copies->hosts[i], copies->sizes[i])
                                   : device->ops->download(device, stream, copies->hosts[i],
                                                           copies->addresses[i], copies->sizes[i]);
    return status;
}

#endif
