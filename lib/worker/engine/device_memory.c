#include "worker/engine/device_memory.h"

#include "base/io.h"

#include <sys/mman.h>
#include <sys/stat.h>

int ps_device_memory_open(struct ps_device_memory *memory, struct ps_device *device, int store_fd)
{
    *memory = (struct ps_device_memory){.device = device, .store_fd = store_fd};
    return device->ops->create_stream(device, false, &memory->stream);
}

int ps_map_stored(const struct ps_device_memory *memory, struct ps_wire_range range, void **data)
{
    /* A range past the store's end could be mapped, but reading it would raise SIGBUS. */
    struct stat store;
    *data = NULL;
    if (fstat(memory->store_fd, &store) == 0 &&
        !ps_range_fits(range.offset, range.size, (uint64_t)store.st_size))
        return ps_fail_malformed(&memory->device->error);
    *data = mmap(NULL, range.size, PROT_READ, MAP_SHARED, memory->store_fd, (off_t)range.offset);
    return *data == MAP_FAILED ? ps_fail_system(&memory->device->error, errno, "map the store") : 0;
}

/* The gap also gives empty state an address. A null pointer would tell kernels that it is missing.
 */
static uint64_t allocated_size(uint64_t size)
{
    return ps_min(size, UINT64_MAX - PS_GAP_BYTES) + PS_GAP_BYTES;
}

int ps_device_span_allocate(const struct ps_device_memory *memory, uint64_t size,
                            struct ps_device_span *span)
{
    struct ps_device *device = memory->device;
    uint64_t address = 0;
    int status = device->ops->allocate(device, allocated_size(size), &address);
    if (status == PENSTOCK_ENOMEM)
        ps_error_wrap(&device->error, "the device has no room for state of %ju bytes",
                      (uintmax_t)size);
    *span = (struct ps_device_span){status == 0 ? address : 0, size};
    return status;
}

void ps_device_span_release(const struct ps_device_memory *memory,
                            const struct ps_device_span *span)
{
    if (span->address)
        memory->device->ops->release(memory->device, span->address, allocated_size(span->size));
}

int ps_device_span_fill(const struct ps_device_memory *memory, const struct ps_device_span *span,
                        uint64_t offset)
{
    struct ps_device *device = memory->device;
    if (span->size == 0)
        return 0;
    if (offset == PS_UNBOUND) {
        int status = device->ops->zero(device, memory->stream, span->address, span->size);
        return status == 0 ? device->ops->synchronize(device, memory->stream) : status;
    }
    void *data;
    int status = ps_map_stored(memory, (struct ps_wire_range){offset, span->size}, &data);
    if (status != 0)
        return status;
    status = device->ops->upload(device, memory->stream, span->address, data, span->size);
    /* If the wait fails, the upload may still be reading. The worker is about to end then. */
    if (status == 0 && (status = device->ops->synchronize(device, memory->stream)) != 0)
        return status;
    munmap(data, span->size);
    return status;
}

int ps_map_pinned(struct ps_device *device, size_t size, void **host, uint64_t *address)
{
    *host = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return *host == MAP_FAILED ? ps_fail_system(&device->error, errno, "map memory to pin")
                               : device->ops->pin(device, *host, size, address);
}

int ps_pin_shadows(struct ps_device_memory *memory)
{
    if (memory->shadows)
        return 0;
    struct ps_device *device = memory->device;
    void *host;
    uint64_t size;
    uint64_t address;
    int status = ps_map_whole(PS_FD_SHADOWS, &host, &size);
    if (status != 0)
        return ps_fail_system(&device->error, status, "map the shadows");
    if (device->ops->pin(device, host, size, &address) != 0) {
        munmap(host, size);
        /* Unless the device has faulted, a new worker would fail in the same way. ENOMEM fails only
         * the pipeline. */
        if (device->error.code != PENSTOCK_EFAULT)
            device->error.code = PENSTOCK_ENOMEM;
        return ps_error_wrap(&device->error, "cannot pin shadow_bytes of %ju", (uintmax_t)size);
    }
    memory->shadows = host;
    memory->shadow_address = address;
    memory->shadow_bytes = size;
    return 0;
}
