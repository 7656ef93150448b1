#include "device/cuda/gpu.h"

#include "device/cuda/ops.h"
#include "device/cuda/read_only.h"

#include <stdlib.h>
#include <strings.h>

static int read_attributes(struct gpu *gpu)
{
    struct ps_device_facts *facts = &gpu->base.facts;
    uint32_t major = 0;
    uint32_t minor = 0;
    uint32_t compute_mode = 0;
    const struct {
        CUdevice_attribute attribute;
        uint32_t *value;
    } wanted[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, &compute_mode},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &facts->multiprocessors},
        {CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT, &facts->copy_engines},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, &facts->limits.grid[0]},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, &facts->limits.grid[1]},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, &facts->limits.grid[2]},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, &facts->limits.block[0]},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, &facts->limits.block[1]},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, &facts->limits.block[2]},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &facts->limits.block_threads},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &facts->limits.shared_bytes},
    };
    int status = 0;
    for (size_t i = 0; status == 0 && i < PS_LENGTH(wanted); i++)
        status = CALL(&gpu->base, DeviceGetAttribute, (int *)wanted[i].value, wanted[i].attribute,
                      gpu->ordinal);
    facts->target.sm = 10 * major + minor;
    facts->exclusive = compute_mode == CU_COMPUTEMODE_EXCLUSIVE_PROCESS;
    /* The first releases of CUDA 12 have no name for this attribute, and their drivers refuse
     * it. */
    enum { ATTRIBUTE_MPS_ENABLED = 133 };
    (void)gpu->driver.DeviceGetAttribute((int *)&facts->under_mps,
                                         (CUdevice_attribute)ATTRIBUTE_MPS_ENABLED, gpu->ordinal);
    return status;
}

/* Formats the UUID as nvidia-smi prints it and CUDA_VISIBLE_DEVICES takes it. The driver has no
 * attribute for a MIG instance, but gives it a name such as "NVIDIA A100-SXM4-40GB MIG 1g.5gb". */
static void format_uuid(const CUuuid *uuid, const char *name, char *text, size_t capacity)
{
    ps_format(text, capacity, "%s", strstr(name, " MIG ") ? "MIG" : "GPU");
    for (size_t i = 0; i < sizeof uuid->bytes; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        ps_format_append(text, capacity, "%s%02x", starts_group ? "-" : "",
                         (unsigned char)uuid->bytes[i]);
    }
}

/* Returns the size from which a range uses the copy engines; docs/small-batches.md has the
 * measurements. A kernel moves data in both directions at once, which a single copy engine
 * cannot. */
static uint32_t choose_mapped_bytes(struct ps_device *device)
{
    if (device->facts.copy_engines < 2)
        return UINT32_MAX;
    return has_batched_copies(device) ? 48 << 10 : 512 << 10;
}

static int read_facts(struct gpu *gpu, int index)
{
    struct ps_device *device = &gpu->base;
    struct ps_device_facts *facts = &device->facts;
    CUuuid uuid = {0};
    size_t memory_bytes = 0;
    int version = 0;
    int status = read_attributes(gpu);
    if (status == 0)
        status = CALL(device, DeviceGetName, facts->name, sizeof facts->name, gpu->ordinal);
    if (status == 0)
        status = CALL(device, DeviceGetUuid, &uuid, gpu->ordinal);
    if (status == 0)
        status = CALL(device, DeviceTotalMem, &memory_bytes, gpu->ordinal);
    if (status == 0)
        status = CALL(device, DriverGetVersion, &version);

    facts->memory_bytes = memory_bytes;
    facts->granule_bytes = ps_read_only_granule(&gpu->driver, gpu->ordinal);
    facts->mapped_bytes = choose_mapped_bytes(device);
    facts->has_graphs = true;
    facts->target.kind = PS_DEVICE_CUDA;
    facts->target.driver_version = (uint32_t)version;
    ps_format(facts->id, sizeof facts->id, "cuda:%d", index);
    ps_format(facts->arch, sizeof facts->arch, "sm_%u", facts->target.sm);
    ps_format(facts->driver, sizeof facts->driver, "CUDA %d.%d", version / 1000,
              version % 1000 / 10);
    format_uuid(&uuid, facts->name, facts->uuid, sizeof facts->uuid);
    return status;
}

static int select_gpu(struct gpu *gpu, int index)
{
    int status = CALL(&gpu->base, DeviceGet, &gpu->ordinal, index);
    return status == 0 ? read_facts(gpu, index) : status;
}

/* The digits alone identify a device, whether "GPU-" or "MIG-" comes before them. */
static bool is_same_uuid(const char *a, const char *b)
{
    return strcasecmp(a + strcspn(a, "-"), b + strcspn(b, "-")) == 0;
}

/* A UUID takes precedence over an index, because the indices shift when a GPU drops out. */
static int choose_gpu(struct gpu *gpu, struct ps_device_choice choice, int count)
{
    struct ps_device *device = &gpu->base;
    if (choice.uuid && choice.uuid[0]) {
        for (int index = 0; index < count; index++)
            if (select_gpu(gpu, index) == 0 && is_same_uuid(device->facts.uuid, choice.uuid))
                return 0;
        if (choice.was_seen)
            return PS_FAIL(&device->error, PENSTOCK_ESYSTEM, "%s is no longer visible",
                           choice.uuid);
        return PS_FAIL(&device->error, PENSTOCK_ENODEVICE, "none of the %d visible GPUs is %s",
                       count, choice.uuid);
    }
    if (choice.index >= count)
        return PS_FAIL(&device->error, PENSTOCK_ENODEVICE,
                       "there is no cuda:%d: the number of visible GPUs is %d", choice.index,
                       count);
    return select_gpu(gpu, choice.index);
}

static int start(struct gpu *gpu, struct ps_device_choice choice)
{
    struct ps_device *device = &gpu->base;
    int count = 0;
    int status = ps_driver_load(&gpu->driver, &device->error);
    if (status == 0)
        status = CALL(device, DeviceGetCount, &count);
    if (status == 0)
        status = choose_gpu(gpu, choice, count);
    device->facts.visible_count = (uint32_t)count;
    if (status == 0 && device->facts.target.sm < PS_OLDEST_SM)
        return PS_FAIL(&device->error, PENSTOCK_ENOTSUP,
                       "%s (%s) is %s, but Penstock needs sm_%d or later: choose another GPU, or "
                       "the device \"cpu\"",
                       device->facts.id, device->facts.name, device->facts.arch, PS_OLDEST_SM);
    CUcontext context = NULL;
    if (status == 0)
        status = CALL(device, DevicePrimaryCtxRetain, &context, gpu->ordinal);
    return status == 0 ? CALL(device, CtxSetCurrent, context) : status;
}

int ps_gpu_open(struct ps_device_choice choice, struct ps_device **device, struct ps_error *error)
{
    struct gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        return ps_fail_no_memory(error);
    gpu->base.ops = &ps_gpu_ops;
    gpu->stack_limit = gpu->local_bytes = PS_DEFAULT_STACK_BYTES;
    int status = start(gpu, choice);
    if (status != 0) {
        *error = gpu->base.error;
        free(gpu);
        return status;
    }
    *device = &gpu->base;
    return 0;
}
