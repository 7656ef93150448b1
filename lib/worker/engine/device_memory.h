/* Memory that outlasts batches: state on the device, and the shadows, which are the host buffers
 * that in-outs and state are downloaded to before the client commits them. Also uploads from the
 * client's store. The cause of a failure is in the device's error. */
#ifndef PS_WORKER_ENGINE_DEVICE_MEMORY_H
#define PS_WORKER_ENGINE_DEVICE_MEMORY_H

#include "device/device.h"

struct ps_device_memory {
    struct ps_device *device;
    struct ps_stream *stream; /* its own, so that loads do not wait behind batches */
    int store_fd;
    struct ps_run_memory *runs;
    char *shadows; /* pinned once a pipeline needs them */
    uint64_t shadow_address;
    uint64_t shadow_bytes;
};

/* A contiguous range of device memory. A zeroed struct means none. */
struct ps_device_span {
    uint64_t address;
    uint64_t size;
};

int ps_device_memory_open(struct ps_device_memory *memory, struct ps_device *device, int store_fd);

/* Allocates memory for a state slot. */
int ps_device_span_allocate(const struct ps_device_memory *memory, uint64_t size,
                            struct ps_device_span *span);
void ps_device_span_release(const struct ps_device_memory *memory,
                            const struct ps_device_span *span);

/* Uploads from `offset` in the store, or writes zeros for PS_UNBOUND, and waits for that to
 * finish. */
int ps_device_span_fill(const struct ps_device_memory *memory, const struct ps_device_span *span,
                        uint64_t offset);

/* Maps a range of the store read-only. The caller unmaps it. */
int ps_map_stored(const struct ps_device_memory *memory, struct ps_wire_range range, void **data);

/* Maps zeroed host memory and pins it. `address` is the device's address for it. */
int ps_map_pinned(struct ps_device *device, size_t size, void **host, uint64_t *address);

/* Does nothing after its first success. */
int ps_pin_shadows(struct ps_device_memory *memory);

#endif
