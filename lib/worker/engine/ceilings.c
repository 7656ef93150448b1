#include "worker/engine/ceilings.h"

#include "base/clock.h"

#include <sys/mman.h>

enum {
    PCIE_BYTES = 16 << 20,
    /* Several times a GPU's cache. The cpu device uses less, because it takes the host's memory. */
    GPU_MEMORY_BYTES = 128 << 20,
    /* Queuing several copies hides the latency of starting the first and of waiting for the
     * last. */
    GPU_COPIES_IN_A_ROW = 3,
    /* The first try is slow, because it touches every page for the first time. */
    TRIES = 4,
    ROUND_TRIP_TRIES = 16
};

/* The buffers that are copied. Both have two halves, so that the two directions share no memory. */
struct probe {
    struct ps_engine *engine;
    char *host;
    uint64_t address;
    uint64_t half; /* the size of each half on the device */
    uint32_t copies_in_a_row;
};

static int queue_copy(const struct probe *probe, enum ps_ceiling kind)
{
    struct ps_engine *engine = probe->engine;
    struct ps_device *device = engine->device;
    uint64_t second = probe->address + probe->half;
    if (kind == PS_MEMORY_RATE)
        return device->ops->copy(device, engine->upload.stream, second, probe->address,
                                 probe->half);
    int status = 0;
    if (kind != PS_DOWNLOAD_RATE)
        status = device->ops->upload(device, engine->upload.stream, probe->address, probe->host,
                                     PCIE_BYTES);
    if (status == 0 && kind != PS_UPLOAD_RATE)
        status = device->ops->download(device, engine->frames[0].compute.stream,
                                       probe->host + PCIE_BYTES, second, PCIE_BYTES);
    return status;
}

static int run_copies(const struct probe *probe, enum ps_ceiling kind)
{
    struct ps_device *device = probe->engine->device;
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < probe->copies_in_a_row; i++)
        status = queue_copy(probe, kind);
    if (status == 0)
        status = device->ops->synchronize(device, probe->engine->upload.stream);
    return status == 0 ? device->ops->synchronize(device, probe->engine->frames[0].compute.stream)
                       : status;
}

static int run_round_trip(const struct probe *probe)
{
    enum { BYTES = 256 };
    struct ps_device *device = probe->engine->device;
    struct ps_stream *stream = probe->engine->upload.stream;
    int status = device->ops->upload(device, stream, probe->address, probe->host, BYTES);
    if (status == 0)
        status = device->ops->zero(device, stream, probe->address, BYTES);
    if (status == 0)
        status = device->ops->download(device, stream, probe->host, probe->address, BYTES);
    return status == 0 ? device->ops->synchronize(device, stream) : status;
}

static int measure(const struct probe *probe, enum ps_ceiling kind, uint64_t *ceiling)
{
    bool is_rate = kind != PS_ROUND_TRIP_TIME;
    uint64_t best = PS_NEVER;
    int status = 0;
    for (int i = 0; status == 0 && i < (is_rate ? TRIES : ROUND_TRIP_TRIES); i++) {
        uint64_t start = ps_now();
        status = is_rate ? run_copies(probe, kind) : run_round_trip(probe);
        best = ps_min(best, ps_max(ps_now() - start, 1));
    }
    uint64_t bytes =
        probe->copies_in_a_row * (kind == PS_MEMORY_RATE ? 2 * probe->half : PCIE_BYTES);
    *ceiling = is_rate ? bytes * PS_SECOND / best : best;
    return status;
}

static int measure_all(struct probe *probe, uint64_t *ceilings)
{
    struct ps_device *device = probe->engine->device;
    int status = device->ops->allocate(device, 2 * probe->half, &probe->address);
    if (status == PENSTOCK_ENOMEM && ps_arenas_reclaim(&probe->engine->arenas) == 0)
        status = device->ops->allocate(device, 2 * probe->half, &probe->address);
    if (status != 0)
        return status;
    /* Pages that were never written could all be one page of zeros, which stays in the cache. */
    memset(probe->host, 1, 2 * (size_t)PCIE_BYTES);
    status =
        device->ops->zero(device, probe->engine->upload.stream, probe->address, 2 * probe->half);
    if (status == 0)
        status = device->ops->synchronize(device, probe->engine->upload.stream);
    for (enum ps_ceiling kind = 0; status == 0 && kind < PS_CEILING_COUNT; kind++)
        status = measure(probe, kind, &ceilings[kind]);
    /* Copies may still be queued, so the memory cannot be freed and the worker has to exit. */
    if (status != 0)
        return device->error.code = status == PENSTOCK_ENOMEM ? PENSTOCK_ESYSTEM : status;
    device->ops->release(device, probe->address, 2 * probe->half);
    return 0;
}

int ps_measure_ceilings(struct ps_engine *engine, uint64_t ceilings[PS_CEILING_COUNT])
{
    struct ps_device *device = engine->device;
    if (engine->flight_count > 0)
        return PENSTOCK_EAGAIN;
    void *host;
    uint64_t unused;
    int status = ps_map_pinned(device, 2 * (size_t)PCIE_BYTES, &host, &unused);
    bool is_pinned = status == 0;
    bool is_cpu = device->facts.target.kind == PS_DEVICE_CPU;
    struct probe probe = {engine, host, .half = is_cpu ? PCIE_BYTES : GPU_MEMORY_BYTES,
                          .copies_in_a_row = is_cpu ? 1 : GPU_COPIES_IN_A_ROW};
    if (is_pinned)
        status = measure_all(&probe, ceilings);
    if (status != 0 && status != PENSTOCK_ENOMEM)
        return status;
    if (is_pinned)
        device->ops->unpin(device, host);
    if (host != MAP_FAILED)
        munmap(host, 2 * (size_t)PCIE_BYTES);
    return status;
}
