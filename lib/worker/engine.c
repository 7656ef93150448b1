#include "worker/engine.h"

#include "wire/channel.h"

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

/* Makes all that is queued on `next` from now on wait for all that is queued on `previous`. */
static int join(struct ps_device *device, struct ps_stream *previous, struct ps_event *event,
                struct ps_stream *next)
{
    int status = device->ops->record(device, previous, event);
    return status == 0 ? device->ops->wait(device, next, event) : status;
}

static bool has_bytes(const struct ps_job *job, uint32_t slot, uint32_t kind)
{
    return job->pipeline->slots[slot].kind == kind && job->ranges[slot].size > 0;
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
        if (has_bytes(job, i, PENSTOCK_SLOT_INPUT))
            status = device->ops->upload(device, engine->upload, job->addresses[i],
                                         engine->pool + job->ranges[i].offset, job->ranges[i].size);
    return status;
}

static int queue_zeroing(struct ps_engine *engine, const struct ps_job *job)
{
    struct ps_device *device = engine->device;
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < job->pipeline->slot_count; i++)
        if (has_bytes(job, i, PENSTOCK_SLOT_OUTPUT) && is_zeroed(job, i))
            status =
                device->ops->zero(device, engine->compute, job->addresses[i], job->ranges[i].size);
    return status;
}

static int queue_launches(struct ps_engine *engine, const struct ps_job *job,
                          struct ps_error *outcome)
{
    struct ps_device *device = engine->device;
    int status = 0;
    for (uint32_t i = 0; status == 0 && job->items > 0 && i < job->pipeline->launch_count; i++) {
        /* A fault stops the compute stream, so the last mark that landed names the culprit. */
        status = device->ops->mark(device, engine->compute, engine->mark_address,
                                   ps_mark(job->ticket, i));
        if (status != 0)
            return status;
        status = device->ops->launch(device, engine->compute, &job->launches[i]);
        if (status == PENSTOCK_ELAUNCH || status == PENSTOCK_ENOMEM) {
            *outcome = device->error;
            ps_error_wrap(outcome, "cannot launch %s", job->pipeline->launches[i].name);
            return 0;
        }
    }
    return status;
}

static int queue_downloads(struct ps_engine *engine, const struct ps_job *job)
{
    struct ps_device *device = engine->device;
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < job->pipeline->slot_count; i++)
        if (has_bytes(job, i, PENSTOCK_SLOT_OUTPUT))
            status = device->ops->download(device, engine->download,
                                           engine->pool + job->ranges[i].offset, job->addresses[i],
                                           job->ranges[i].size);
    return status;
}

/* A batch whose launch is refused still passes every stage, so that its callback cannot come while
 * its upload is reading the pool. */
static int queue_stages(struct ps_engine *engine, const struct ps_job *job,
                        struct ps_flight *flight)
{
    struct ps_device *device = engine->device;
    int status = queue_uploads(engine, job);
    if (status == 0)
        status = queue_zeroing(engine, job);
    if (status == 0)
        status = join(device, engine->upload, flight->uploaded, engine->compute);
    if (status == 0)
        status = queue_launches(engine, job, &flight->outcome);
    if (status == 0)
        status = join(device, engine->compute, flight->computed, engine->download);
    if (status == 0 && flight->outcome.code == 0)
        status = queue_downloads(engine, job);
    return status == 0 ? device->ops->record(device, engine->download, flight->downloaded) : status;
}

int ps_engine_start(struct ps_engine *engine, struct ps_job *job)
{
    if (engine->in_flight == engine->depth)
        return PENSTOCK_EAGAIN;
    struct ps_device *device = engine->device;
    struct ps_flight *flight = &engine->ring[(engine->oldest + engine->in_flight) % engine->depth];
    flight->ticket = job->ticket;
    flight->arena = NULL;
    flight->outcome.code = 0;

    if (job->pipeline->error.code != 0) {
        flight->outcome = job->pipeline->error;
    } else if (ps_job_settle_shapes(job, &device->facts.limits, &flight->outcome) == 0) {
        int status = ps_arenas_take(&engine->arenas, ps_job_arena_bytes(job), &flight->arena);
        if (status == PENSTOCK_ENOMEM)
            flight->outcome = device->error;
        else if (status != 0)
            return status;
    }
    engine->in_flight++;
    if (!flight->arena)
        return 0;
    ps_job_place(job, flight->arena->address);
    return queue_stages(engine, job, flight);
}

int ps_engine_retire(struct ps_engine *engine, const struct ps_flight **ended)
{
    if (engine->in_flight == 0)
        return PENSTOCK_EPENDING;
    struct ps_flight *flight = &engine->ring[engine->oldest];
    if (flight->arena) {
        int status = engine->device->ops->query(engine->device, flight->downloaded);
        if (status != 0)
            return status;
        flight->arena->in_use = false;
    }
    engine->oldest = (engine->oldest + 1) % engine->depth;
    engine->in_flight--;
    *ended = flight;
    return 0;
}
