#include "client/device/device_set.h"

#include <stdlib.h>

/* How long an abandoned worker gets to exit when it is killed at the close. Under MPS, that is the
 * first time that it is killed. */
enum { LAST_CHANCE_MS = 2000 };

static int name_in_error(const struct ps_device_list *list, uint32_t index, struct ps_error *error)
{
    return list->count > 1 ? ps_error_wrap(error, "device %u (%s)", index, list->names[index])
                           : error->code;
}

static int add_device(struct ps_device_set *set, const char *name, struct ps_error *error)
{
    struct ps_device_ctx *device = &set->all[set->count];
    device->core = set->core;
    device->set = set;
    device->index = device->records.index = set->count++;
    for (size_t i = 0; i < PS_WORKER_COUNT; i++)
        device->workers[i].device = device;
    int status = ps_worker_spawn(device->workers, name, error);
    if (status == 0)
        device->workers->phase = PS_STARTING;
    return status;
}

static void activate_first_worker(struct ps_device_ctx *device)
{
    const struct ps_device_facts *facts = &device->facts;
    device->info = (penstock_device_info){.id = facts->id,
                                          .name = facts->name,
                                          .uuid = facts->uuid,
                                          .arch = facts->arch,
                                          .driver = facts->driver,
                                          .note = facts->note,
                                          .memory_bytes = facts->memory_bytes,
                                          .multiprocessors = facts->multiprocessors,
                                          .copy_engines = facts->copy_engines};
    ps_worker_accept(device->workers);
    device->health = PENSTOCK_READY;
    ps_device_activate(device->workers);
}

/* Starts the devices of the list that have not been started yet, in parallel. */
static int start_devices(struct ps_device_set *set, const struct ps_device_list *list,
                         struct ps_error *error)
{
    uint32_t first = set->count;
    for (uint32_t i = first; i < list->count; i++)
        if (add_device(set, list->names[i], error) != 0)
            return name_in_error(list, i, error);
    for (uint32_t i = first; i < list->count; i++) {
        if (ps_worker_await_ready(set->all[i].workers, error) != 0)
            return name_in_error(list, i, error);
        activate_first_worker(&set->all[i]);
    }
    return 0;
}

/* Only a worker may load the driver, so the number of GPUs comes from the first worker's report. */
static int start_other_gpus(struct ps_device_set *set, struct ps_error *error)
{
    struct ps_device_list list = {.count = set->all->facts.visible_count};
    if (list.count > PENSTOCK_MAX_DEVICES)
        return PS_FAIL(error, PENSTOCK_E2BIG,
                       "%u GPUs are visible, but a runtime has at most %d devices: list them",
                       list.count, PENSTOCK_MAX_DEVICES);
    for (uint32_t i = 0; i < list.count; i++)
        ps_format(list.names[i], sizeof list.names[i], "cuda:%u", i);
    return start_devices(set, &list, error);
}

/* A program has one image, and any batch may have to migrate. So all devices must have the same
 * architecture, and with it the same launch limits. A batch is refused for its size only if no
 * device could hold it, and a grid that fills the device is sized for the smallest one. */
static int combine_facts(struct ps_device_set *set, struct ps_error *error)
{
    struct ps_device_facts *combined = &set->facts;
    *combined = set->all->facts;
    PS_EACH_DEVICE (device, set) {
        const struct ps_device_facts *own = &device->facts;
        if (own->target.kind != combined->target.kind || own->target.sm != combined->target.sm)
            return PS_FAIL(error, PENSTOCK_ENOTSUP,
                           "device 0 (%s) is %s and device %u (%s) is %s, but a runtime's devices "
                           "have one architecture: open a runtime for each",
                           combined->id, combined->arch, device->index, own->id, own->arch);
        combined->memory_bytes = ps_max(combined->memory_bytes, own->memory_bytes);
        combined->multiprocessors =
            (uint32_t)ps_min(combined->multiprocessors, own->multiprocessors);
    }
    return 0;
}

int ps_devices_open(struct ps_device_set *set, const struct ps_device_list *list,
                    struct ps_error *error)
{
    set->all = calloc(list->has_all_gpus ? PENSTOCK_MAX_DEVICES : list->count,
                      sizeof(struct ps_device_ctx));
    if (!set->all)
        return ps_fail_no_memory(error);
    int status = start_devices(set, list, error);
    if (status == 0 && list->has_all_gpus)
        status = start_other_gpus(set, error);
    return status == 0 ? combine_facts(set, error) : status;
}

void ps_devices_kill_workers(struct ps_device_set *set)
{
    PS_EACH_DEVICE (device, set) {
        for (size_t i = 0; i < PS_WORKER_COUNT; i++) {
            struct ps_worker *worker = &device->workers[i];
            if (worker->phase != PS_ABSENT)
                ps_worker_discard(worker, worker->phase == PS_ABANDONED
                                              ? LAST_CHANCE_MS
                                              : set->core->options.worker_timeout_ms);
        }
    }
}

void ps_devices_free(struct ps_device_set *set)
{
    free(set->all);
}

bool ps_devices_are_gone(const struct ps_device_set *set)
{
    PS_EACH_DEVICE (device, set)
        if (device->active || device->standby || ps_any_worker_is_leaving(device))
            return false;
    return true;
}

void ps_devices_abort(struct ps_device_set *set)
{
    struct ps_error failure;
    ps_error_set(&failure, PENSTOCK_ECANCELED, "the runtime was closed with ABORT");
    ps_core_fail(set->core, &failure);
    PS_EACH_DEVICE (device, set)
        if (!ps_device_is_lost(device))
            device->failure = failure;
}

void ps_devices_end_tick(struct ps_device_set *set, bool has_batches)
{
    set->is_ticking = set->had_requests || has_batches;
    PS_EACH_DEVICE (device, set)
        set->is_ticking |= ps_device_needs_ticks(device);
    set->had_requests = false;
}

static bool may_reply(const struct ps_worker *worker)
{
    return worker && worker->phase == PS_READY && !worker->channel.damaged;
}

bool ps_devices_may_reply(const struct ps_device_set *set)
{
    PS_EACH_DEVICE (device, set)
        if (may_reply(device->active))
            return true;
    return false;
}

void ps_devices_collect(struct ps_device_set *set)
{
    for (enum ps_listener each = 0; each < PS_LISTENER_COUNT; each++)
        if (ps_devices_have_replies(set, each))
            set->collected[each] = ps_devices_signal(set, each)->count;
    PS_EACH_DEVICE (device, set)
        if (device->active)
            ps_channel_collect(&device->active->channel);
}

void ps_devices_update_tracing(struct ps_device_set *set)
{
    PS_EACH_DEVICE (device, set)
        if (device->active)
            device->active->channel.shared->is_traced = ps_timeline_is_on(&set->records->timeline);
}

void ps_devices_begin_window(struct ps_device_set *set)
{
    PS_EACH_DEVICE (device, set)
        if (device->active)
            device->active->channel.shared->windows++;
}
