#include "worker/engine.h"

#include "base/clock.h"
#include "wire/channel.h"

/* A standby holds at most this share of the device's memory for batches. */
enum { MEMORY_PER_RESERVE = 32 };

int ps_engine_open(struct ps_engine *engine, struct ps_device *device, uint32_t depth, char *pool,
                   uint64_t mark_address)
{
    engine->device = device;
    engine->depth = depth;
    engine->pool = pool;
    engine->mark_address = mark_address;
    engine->arenas = (struct ps_arenas){.device = device, .count = depth};

    int status = 0;
    struct ps_stream **streams[] = {&engine->upload, &engine->compute, &engine->download};
    for (size_t i = 0; status == 0 && i < PS_LENGTH(streams); i++)
        status = device->ops->create_stream(device, streams[i]);
    for (struct ps_flight *flight = engine->ring; flight < engine->ring + depth; flight++) {
        struct ps_event **events[] = {&flight->uploaded, &flight->computed, &flight->downloaded};
        for (size_t i = 0; status == 0 && i < PS_LENGTH(events); i++)
            status = device->ops->create_event(device, events[i]);
    }
    return status;
}

int ps_engine_reserve(struct ps_engine *engine, uint64_t arena_bytes)
{
    return ps_arenas_reserve(&engine->arenas, arena_bytes,
                             engine->device->facts.memory_bytes / MEMORY_PER_RESERVE);
}

static bool has_bytes(const struct ps_job *job, uint32_t slot, bool (*is_kind)(uint32_t kind))
{
    return is_kind(job->pipeline->slots[slot].kind) && job->ranges[slot].size > 0;
}

static bool is_zeroed(const struct ps_job *job, uint32_t slot)
{
    return job->pipeline->slots[slot].flags & PENSTOCK_SLOT_ZEROED;
}

static int queue_uploads(struct ps_engine *engine, const struct ps_job *job)
{
    struct ps_device *device = engine->device;
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < job->pipeline->slot_count; i++)
        if (has_bytes(job, i, ps_slot_goes_up))
            status = device->ops->upload(device, engine->upload, job->addresses[i],
                                         engine->pool + job->ranges[i].offset, job->ranges[i].size);
    if (status != 0 || !job->pipeline->checked)
        return status;
    if (!engine->guards.pattern)
        status = ps_guards_open(&engine->guards, device, engine->depth);
    return status == 0 ? ps_guards_upload(&engine->guards, device, engine->upload, job) : status;
}

static int queue_zeroing(struct ps_engine *engine, const struct ps_job *job)
{
    struct ps_device *device = engine->device;
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < job->pipeline->slot_count; i++)
        if (has_bytes(job, i, ps_slot_comes_down) && is_zeroed(job, i))
            status =
                device->ops->zero(device, engine->compute, job->addresses[i], job->ranges[i].size);
    return status;
}

static int queue_mark(struct ps_engine *engine, const struct ps_job *job, uint32_t launch)
{
    return engine->device->ops->mark(engine->device, engine->compute, engine->mark_address,
                                     ps_mark(job->ticket, launch));
}

/* A fault stops the compute stream, so the last mark that landed names the culprit. The mark after
 * the launches keeps the wait for the next upload from counting against their time limit. */
static int queue_launches(struct ps_engine *engine, const struct ps_job *job,
                          struct ps_flight *flight)
{
    struct ps_device *device = engine->device;
    for (uint32_t i = 0; flight->outcome.code == 0 && i < job->lineup->launch_count; i++) {
        *engine->launching = ps_mark(job->ticket, i);
        int status = queue_mark(engine, job, i);
        if (status != 0)
            return status;
        status = device->ops->launch(device, engine->compute, &job->launches[i]);
        *engine->launching = 0;
        if (status == PENSTOCK_ELAUNCH || status == PENSTOCK_ENOMEM) {
            flight->outcome = device->error;
            flight->failed_launch = (uint16_t)(i + 1);
            ps_error_wrap(&flight->outcome, "cannot launch %s", job->lineup->launches[i].name);
        } else if (status != 0) {
            return status;
        }
    }
    return queue_mark(engine, job, PS_NO_LAUNCH);
}

static int queue_downloads(struct ps_engine *engine, const struct ps_job *job,
                           struct ps_flight *flight)
{
    struct ps_device *device = engine->device;
    uint64_t shadowed = 0;
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < job->pipeline->slot_count; i++) {
        uint64_t shadow_bytes = ps_shadow_bytes(job->pipeline->slots[i].kind, job->ranges[i].size);
        if (has_bytes(job, i, ps_slot_comes_down))
            status = device->ops->download(device, engine->download,
                                           shadow_bytes > 0 ? job->shadow + shadowed
                                                            : engine->pool + job->ranges[i].offset,
                                           job->addresses[i], job->ranges[i].size);
        shadowed += shadow_bytes;
    }
    if (status != 0 || !job->pipeline->checked)
        return status;
    flight->guards = &engine->guards.returned[flight - engine->ring];
    return ps_guards_download(flight->guards, device, engine->download, job);
}

/* A batch whose launch is refused still passes every stage, so that its callback cannot
 * come while its upload is reading the pool. */
static int queue_later_stages(struct ps_engine *engine, const struct ps_job *job,
                              struct ps_flight *flight)
{
    struct ps_device *device = engine->device;
    int status = queue_zeroing(engine, job);
    if (status == 0)
        status = device->ops->wait(device, engine->compute, flight->uploaded);
    if (status == 0 && job->items > 0)
        status = queue_launches(engine, job, flight);
    if (status == 0)
        status = device->ops->record(device, engine->compute, flight->computed);
    if (status == 0)
        status = device->ops->wait(device, engine->download, flight->computed);
    if (status == 0 && flight->outcome.code == 0)
        status = queue_downloads(engine, job, flight);
    engine->latest_computed = flight->computed;
    return status == 0 ? device->ops->record(device, engine->download, flight->downloaded) : status;
}

bool ps_engine_has_place(const struct ps_engine *engine, const struct ps_job *job)
{
    return engine->in_flight < (job->alone || engine->latest_is_alone ? 1 : engine->depth);
}

static struct ps_flight *next_flight(struct ps_engine *engine)
{
    return &engine->ring[(engine->oldest + engine->in_flight) % engine->depth];
}

static int check_deadline(const struct ps_job *job, struct ps_error *outcome)
{
    if (job->deadline == PS_NEVER || ps_now() < job->deadline)
        return 0;
    return PS_FAIL(outcome, PENSTOCK_EEXPIRED, PS_EXPIRY_MESSAGE);
}

int ps_engine_begin(struct ps_engine *engine, struct ps_job *job)
{
    struct ps_device *device = engine->device;
    struct ps_flight *flight = next_flight(engine);
    flight->ticket = job->ticket;
    flight->arena = NULL;
    flight->guards = NULL;
    flight->outcome.code = 0;
    flight->failed_launch = flight->overrun_slot = 0;

    if (job->lineup->error.code != 0)
        flight->outcome = job->lineup->error;
    else if (job->pipeline->error.code != 0)
        flight->outcome = job->pipeline->error;
    if (flight->outcome.code != 0 || check_deadline(job, &flight->outcome) != 0)
        return 0;
    flight->failed_launch = ps_job_settle_shapes(job, &device->facts.limits, &flight->outcome);
    if (flight->failed_launch != 0)
        return 0;
    int status = ps_arenas_take(&engine->arenas, ps_job_arena_bytes(job), &flight->arena);
    if (status == PENSTOCK_ENOMEM)
        flight->outcome = device->error;
    if (status != 0)
        return status == PENSTOCK_ENOMEM ? 0 : status;
    ps_job_place(job, flight->arena->address);
    status = queue_uploads(engine, job);
    return status == 0 ? device->ops->record(device, engine->upload, flight->uploaded) : status;
}

/* It need not wait for the batches before it, only for its own upload to leave the pool. */
static int turn_away(struct ps_engine *engine, struct ps_flight *flight,
                     const struct ps_flight **ended)
{
    if (flight->arena) {
        int status = engine->device->ops->query(engine->device, flight->uploaded);
        if (status != 0)
            return status;
        flight->arena->in_use = false;
    }
    *ended = flight;
    return 0;
}

int ps_engine_launch(struct ps_engine *engine, const struct ps_job *job,
                     const struct ps_flight **ended)
{
    struct ps_flight *flight = next_flight(engine);
    if (flight->outcome.code != 0 || check_deadline(job, &flight->outcome) != 0)
        return turn_away(engine, flight, ended);
    if (job->deadline != PS_NEVER && engine->latest_computed) {
        int status = engine->device->ops->query(engine->device, engine->latest_computed);
        if (status != 0)
            return status;
    }
    engine->in_flight++;
    engine->latest_is_alone = job->alone;
    return queue_later_stages(engine, job, flight);
}

int ps_engine_retire(struct ps_engine *engine, const struct ps_flight **ended)
{
    if (engine->in_flight == 0)
        return PENSTOCK_EPENDING;
    struct ps_flight *flight = &engine->ring[engine->oldest];
    int status = engine->device->ops->query(engine->device, flight->downloaded);
    if (status != 0)
        return status;
    flight->arena->in_use = false;
    if (flight->guards)
        flight->overrun_slot = ps_guards_check(&engine->guards, flight->guards, &flight->outcome);
    engine->oldest = (engine->oldest + 1) % engine->depth;
    engine->in_flight--;
    *ended = flight;
    return 0;
}
