#include "client/device/device.h"

#include "client/device/device_set.h"
#include "client/device/remote_object.h"

void ps_device_activate(struct ps_worker *worker)
{
    struct ps_device_ctx *device = worker->device;
    if (worker == device->standby) {
        device->standby = NULL;
        device->standby_backoff = (struct ps_backoff){0};
    }
    device->active = worker;
    device->is_in_long_kernel = device->is_stalled = false;
    worker->was_active = true;
    worker->channel.shared->is_traced = ps_timeline_is_on(&device->set->records->timeline);
    ps_remote_objects_offer(device);
}

void ps_device_vacate(struct ps_worker *worker)
{
    struct ps_device_ctx *device = worker->device;
    *(worker == device->active ? &device->active : &device->standby) = NULL;
}

void ps_device_reserve_on_standby(struct ps_device_ctx *device)
{
    struct ps_worker *standby = device->standby;
    if (device->active)
        device->arena_bytes =
            ps_max(ps_max(device->arena_bytes, 1), device->active->channel.shared->arena_bytes);
    if (standby && standby->reserved_bytes < device->arena_bytes &&
        ps_worker_send_control(standby, PS_REQUEST_RESERVE, device->arena_bytes))
        standby->reserved_bytes = device->arena_bytes;
}

void ps_device_fail(struct ps_device_ctx *device, const struct ps_error *failure)
{
    device->failure = *failure;
    PS_EACH_DEVICE (other, device->set)
        if (!ps_device_is_lost(other))
            return;
    ps_core_fail(device->core, failure);
}

bool ps_device_needs_ticks(const struct ps_device_ctx *device)
{
    bool needs = false;
    for (const struct ps_worker *each = device->workers; each < device->workers + PS_WORKER_COUNT;
         each++)
        needs |=
            ps_worker_is_on_duty(each) && (each->phase == PS_STARTING || each->hung_up_at != 0 ||
                                           !ps_channel_is_idle(&each->channel));
    return needs;
}
