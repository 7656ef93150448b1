/*
 * The real worker, around a device that misbehaves as the environment asks:
 *
 *   TEST_SEED                    reorder work; see reordering.h, also for the next two
 *   TEST_STREAM_WITHOUT_WAITS
 *   TEST_LAUNCHES_BEFORE_START
 *   TEST_ALLOCATIONS             fail every allocation after this many
 *   TEST_DEVICE_BYTES            have only this much memory
 *   TEST_REFUSED_LAUNCH          refuse this launch, counted from 1
 *   TEST_SM                      have NVRTC compile for this architecture, with no GPU to run it on
 */
#include "device/open.h"
#include "reordering.h"
#include "worker/worker.h"

#include <stdlib.h>

static struct ps_device_ops real;
static uint64_t allocations_left;
static uint64_t bytes_left;
static uint64_t launches_until_refusal;

static uint64_t setting(const char *name, uint64_t fallback)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : fallback;
}

static int allocate(struct ps_device *device, uint64_t size, uint64_t *address)
{
    if (allocations_left == 0 || size > bytes_left)
        return PS_FAIL(&device->error, PENSTOCK_ENOMEM, "the test's device is full");
    allocations_left--;
    bytes_left -= size;
    return real.allocate(device, size, address);
}

static void release(struct ps_device *device, uint64_t address, uint64_t size)
{
    bytes_left += size;
    real.release(device, address, size);
}

static int launch(struct ps_device *device, struct ps_stream *stream, const struct ps_launch *work)
{
    if (--launches_until_refusal == 0)
        return PS_FAIL(&device->error, PENSTOCK_ELAUNCH, "the test's device refuses");
    return real.launch(device, stream, work);
}

static int open_altered(struct ps_device_choice choice, struct ps_device **device,
                        struct ps_error *error)
{
    int status = ps_device_open(choice, device, error);
    if (status != 0)
        return status;
    static struct ps_device_ops ops;
    ops = *(*device)->ops;
    (*device)->ops = &ops;
    if (getenv("TEST_SEED"))
        add_reordering(&ops,
                       (struct reordering){(unsigned)setting("TEST_SEED", 0),
                                           (unsigned)setting("TEST_STREAM_WITHOUT_WAITS", 0),
                                           (unsigned)setting("TEST_LAUNCHES_BEFORE_START", 0)});
    real = ops;
    allocations_left = setting("TEST_ALLOCATIONS", UINT64_MAX);
    bytes_left = setting("TEST_DEVICE_BYTES", INT64_MAX);
    launches_until_refusal = setting("TEST_REFUSED_LAUNCH", UINT64_MAX);
    ops.allocate = allocate;
    ops.release = release;
    ops.launch = launch;
    if (getenv("TEST_SM"))
        (*device)->facts.target =
            (struct ps_target){PS_DEVICE_CUDA, (uint32_t)setting("TEST_SM", 0), 13000};
    return 0;
}

int main(int argc, char **argv)
{
    return ps_worker_main(argc, argv, open_altered);
}
