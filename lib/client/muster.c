#include "client/muster.h"

#include "client/failover.h"
#include "client/worker.h"

#include <stdlib.h>

static int name_in_error(const struct ps_device_list *list, uint32_t index, struct ps_error *error)
{
    return list->count > 1 ? ps_error_wrap(error, "device %u (%s)", index, list->names[index])
                           : error->code;
}

static int add_crew(penstock_runtime *runtime, const char *device, struct ps_error *error)
{
    struct ps_crew *crew = &runtime->fleet.crews[runtime->fleet.count];
    crew->runtime = runtime;
    crew->index = runtime->fleet.count++;
    for (size_t i = 0; i < PS_WORKER_COUNT; i++) {
        crew->workers[i].runtime = runtime;
        crew->workers[i].crew = crew;
    }
    int status = ps_worker_spawn(crew->workers, device, error);
    if (status == 0)
        crew->workers->phase = PS_STARTING;
    return status;
}

static void put_to_work(struct ps_crew *crew)
{
    const struct ps_device_facts *facts = &crew->facts;
    crew->info = (penstock_device_info){.id = facts->id,
                                        .name = facts->name,
                                        .uuid = facts->uuid,
                                        .arch = facts->arch,
                                        .driver = facts->driver,
                                        .note = facts->note,
                                        .memory_bytes = facts->memory_bytes,
                                        .multiprocessors = facts->multiprocessors,
                                        .copy_engines = facts->copy_engines};
    ps_worker_accept(crew->workers);
    crew->health = PENSTOCK_READY;
    ps_activate(crew->workers);
}

/* Those of the list that have no crew yet, all at once. */
static int start_crews(penstock_runtime *runtime, const struct ps_device_list *list,
                       struct ps_error *error)
{
    uint32_t first = runtime->fleet.count;
    for (uint32_t i = first; i < list->count; i++)
        if (add_crew(runtime, list->names[i], error) != 0)
            return name_in_error(list, i, error);
    for (uint32_t i = first; i < list->count; i++) {
        if (ps_worker_await_ready(runtime->fleet.crews[i].workers, error) != 0)
            return name_in_error(list, i, error);
        put_to_work(&runtime->fleet.crews[i]);
    }
    return 0;
}

/* Only a worker may ask the driver how many there are. */
static int start_other_gpus(penstock_runtime *runtime, struct ps_error *error)
{
    struct ps_device_list list = {.count = runtime->fleet.crews->facts.visible_count};
    if (list.count > PENSTOCK_MAX_DEVICES)
        return PS_FAIL(error, PENSTOCK_E2BIG,
                       "%u GPUs are visible, but a runtime has at most %d devices: list them",
                       list.count, PENSTOCK_MAX_DEVICES);
    for (uint32_t i = 0; i < list.count; i++)
        ps_format(list.names[i], sizeof list.names[i], "cuda:%u", i);
    return start_crews(runtime, &list, error);
}

/* A program has one image, and any batch may have to move. So the architecture, and with it the
 * launch limits, are the same for all. A batch is only refused for its size if none could hold it,
 * and a grid that fills the device is sized for the smallest. */
static int combine_facts(penstock_runtime *runtime, struct ps_error *error)
{
    struct ps_device_facts *all = &runtime->facts;
    *all = runtime->fleet.crews->facts;
    PS_EACH_CREW (crew, runtime) {
        const struct ps_device_facts *own = &crew->facts;
        if (own->target.kind != all->target.kind || own->target.sm != all->target.sm)
            return PS_FAIL(error, PENSTOCK_ENOTSUP,
                           "device 0 (%s) is %s and device %u (%s) is %s, but a runtime's devices "
                           "have one architecture: open a runtime for each",
                           all->id, all->arch, crew->index, own->id, own->arch);
        all->memory_bytes = ps_max(all->memory_bytes, own->memory_bytes);
        all->multiprocessors = (uint32_t)ps_min(all->multiprocessors, own->multiprocessors);
    }
    return 0;
}

int ps_muster(penstock_runtime *runtime, const struct ps_device_list *list, struct ps_error *error)
{
    runtime->fleet.crews =
        calloc(list->has_all_gpus ? PENSTOCK_MAX_DEVICES : list->count, sizeof(struct ps_crew));
    if (!runtime->fleet.crews)
        return ps_fail_no_memory(error);
    int status = start_crews(runtime, list, error);
    if (status == 0 && list->has_all_gpus)
        status = start_other_gpus(runtime, error);
    return status == 0 ? combine_facts(runtime, error) : status;
}
