#include "worker/engine.h"

#include "base/clock.h"
#include "worker/state.h"

#include <sys/mman.h>

/* A standby holds at most this share of the device's memory for batches. */
enum { MEMORY_PER_RESERVE = 32 };

int ps_engine_open(struct ps_engine *engine, struct ps_device *device, uint32_t depth, char *pool,
                   uint64_t mark_address)
{
    engine->device = device;
    engine->depth = depth;
    engine->upload = engine->download = engine->late_download =
        (struct ps_lane){.device = device, .pool = pool};
    engine->compute.device = device;
    engine->compute.mark_address = mark_address;
    engine->arenas = (struct ps_arenas){.device = device, .count = depth};

    int status = 0;
    struct ps_stream **streams[] = {&engine->upload.stream, &engine->compute.stream,
                                    &engine->download.stream};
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

static int queue_uploads(struct ps_engine *engine, const struct ps_job *job)
{
    struct ps_device *device = engine->device;
    int status = ps_queue_uploads(&engine->upload, job);
    if (status != 0 || !job->pipeline->checked)
        return status;
    if (!engine->guards.pattern)
        status = ps_guards_open(&engine->guards, device, engine->depth);
    return status == 0 ? ps_guards_upload(&engine->guards, device, engine->upload.stream, job)
                       : status;
}

static int prepare_for_lengths(struct ps_engine *engine)
{
    struct ps_device *device = engine->device;
    size_t size = engine->depth * sizeof(uint64_t[PENSTOCK_MAX_SLOTS]);
    uint64_t *words = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (words == MAP_FAILED)
        return ps_fail_system(&device->error, errno, "map memory for lengths");
    for (size_t i = 0; i < engine->depth; i++)
        engine->ring[i].measures.words = words + i * PENSTOCK_MAX_SLOTS;
    uint64_t address;
    int status = device->ops->pin(device, words, size, &address);
    return status == 0 ? device->ops->create_stream(device, &engine->late_download.stream) : status;
}

static int queue_downloads(struct ps_engine *engine, const struct ps_job *job,
                           struct ps_flight *flight)
{
    int status =
        !engine->late_download.stream && ps_job_has_lengths(job) ? prepare_for_lengths(engine) : 0;
    if (status == 0)
        status = ps_queue_downloads(&engine->download, job, &flight->measures);
    flight->awaits_lengths = flight->measures.count > 0;
    if (status != 0 || !job->pipeline->checked)
        return status;
    flight->guards = &engine->guards.returned[flight - engine->ring];
    return ps_guards_download(flight->guards, engine->device, engine->download.stream, job);
}

static int queue_compute(struct ps_engine *engine, const struct ps_job *job,
                         struct ps_flight *flight)
{
    struct ps_device *device = engine->device;
    struct ps_compute *compute = &engine->compute;
    struct ps_refusal refusal = {&flight->outcome, 0};
    int status = ps_compute_queue_zeroing(compute, job);
    if (status == 0)
        status = device->ops->wait(device, compute->stream, flight->uploaded);
    if (status == 0)
        status = ps_state_queue_writes(job, compute->stream);
    if (status == 0 && job->items > 0)
        status = ps_compute_queue_launches(compute, job, &refusal);
    if (status == 0)
        status = ps_state_queue_reads(job, compute->stream);
    flight->failed_launch = refusal.launch;
    job->pipeline->state_after = refusal.launch == 0 ? job->turn.id : PS_NO_STATE;
    return status == 0 ? device->ops->record(device, compute->stream, flight->computed) : status;
}

/* A batch whose launch is refused still passes every stage, so that its callback cannot
 * come while its upload is reading the pool. */
static int queue_later_stages(struct ps_engine *engine, const struct ps_job *job,
                              struct ps_flight *flight)
{
    struct ps_device *device = engine->device;
    struct ps_stream *download = engine->download.stream;
    int status = queue_compute(engine, job, flight);
    if (status == 0)
        status = device->ops->wait(device, download, flight->computed);
    if (status == 0 && flight->outcome.code == 0)
        status = queue_downloads(engine, job, flight);
    engine->latest_computed = flight->computed;
    return status == 0 ? device->ops->record(device, download, flight->downloaded) : status;
}

bool ps_engine_has_place(const struct ps_engine *engine, const struct ps_job *job)
{
    return engine->in_flight < (job->alone || engine->latest_is_alone ? 1 : engine->depth);
}

static struct ps_flight *flight_at(struct ps_engine *engine, uint32_t place)
{
    return &engine->ring[(engine->oldest + place) % engine->depth];
}

/* Gives a job that must not run its outcome. That can change for as long as it waits. */
static int check_may_run(const struct ps_job *job, struct ps_error *outcome)
{
    if (outcome->code != 0)
        return 0;
    if (job->deadline == PS_NEVER || ps_now() < job->deadline)
        return ps_state_check_turn(job, outcome);
    ps_error_set(outcome, PENSTOCK_EEXPIRED, PS_EXPIRY_MESSAGE);
    return 0;
}

int ps_engine_begin(struct ps_engine *engine, struct ps_job *job)
{
    struct ps_device *device = engine->device;
    struct ps_flight *flight = flight_at(engine, engine->in_flight);
    flight->ticket = job->ticket;
    flight->pipeline = job->pipeline;
    flight->arena = NULL;
    flight->guards = NULL;
    flight->outcome.code = 0;
    flight->failed_launch = flight->overrun_slot = flight->measures.count = 0;
    flight->has_run = flight->awaits_lengths = false;

    if (job->lineup->error.code != 0)
        flight->outcome = job->lineup->error;
    else if (job->pipeline->error.code != 0)
        flight->outcome = job->pipeline->error;
    int status = check_may_run(job, &flight->outcome);
    if (status != 0 || flight->outcome.code != 0)
        return status;
    flight->failed_launch = ps_job_settle_shapes(job, &device->facts.limits, &flight->outcome);
    if (flight->failed_launch != 0)
        return 0;
    status = ps_arenas_take(&engine->arenas, ps_layout_plan(job), &flight->arena);
    if (status == PENSTOCK_ENOMEM)
        flight->outcome = device->error;
    if (status != 0)
        return status == PENSTOCK_ENOMEM ? 0 : status;
    ps_layout_place(job, flight->arena->address);
    status = queue_uploads(engine, job);
    return status == 0 ? device->ops->record(device, engine->upload.stream, flight->uploaded)
                       : status;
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
    struct ps_flight *flight = flight_at(engine, engine->in_flight);
    int status = check_may_run(job, &flight->outcome);
    if (status == 0 && flight->outcome.code != 0)
        return turn_away(engine, flight, ended);
    if (status == 0 && job->deadline != PS_NEVER && engine->latest_computed)
        status = engine->device->ops->query(engine->device, engine->latest_computed);
    if (status != 0)
        return status;
    engine->in_flight++;
    engine->latest_is_alone = job->alone;
    flight->has_run = true;
    return queue_later_stages(engine, job, flight);
}

static int download_by_lengths(struct ps_engine *engine, struct ps_flight *flight)
{
    struct ps_device *device = engine->device;
    int status = device->ops->query(device, flight->downloaded);
    if (status != 0)
        return status;
    flight->awaits_lengths = false;
    if (flight->outcome.code == 0 && !ps_measures_fit(&flight->measures))
        ps_error_set(&flight->outcome, PENSTOCK_EOVERFLOW, "a length is too great");
    if (flight->outcome.code != 0)
        return 0;
    status = ps_queue_measured_downloads(&engine->late_download, &flight->measures);
    return status == 0
               ? device->ops->record(device, engine->late_download.stream, flight->downloaded)
               : status;
}

/* It looks beyond the oldest batch, so that one download follows another with no gap. */
static int follow_lengths(struct ps_engine *engine)
{
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < engine->in_flight; i++)
        if (flight_at(engine, i)->awaits_lengths)
            status = download_by_lengths(engine, flight_at(engine, i));
    return status == PENSTOCK_EPENDING ? 0 : status;
}

/* A failure that shows only at a batch's end finds later ones queued on the state that it left. */
static void spoil_successors(struct ps_engine *engine, struct ps_loaded_pipeline *pipeline)
{
    pipeline->state_after = PS_NO_STATE;
    for (uint32_t i = 0; i < engine->in_flight; i++) {
        struct ps_flight *flight = flight_at(engine, i);
        if (flight->pipeline != pipeline)
            continue;
        ps_state_fail_turn(&flight->outcome);
        flight->guards = NULL;
    }
}

int ps_engine_retire(struct ps_engine *engine, const struct ps_flight **ended)
{
    struct ps_flight *flight = flight_at(engine, 0);
    int status = follow_lengths(engine);
    if (status == 0)
        status = engine->in_flight == 0 || flight->awaits_lengths
                     ? PENSTOCK_EPENDING
                     : engine->device->ops->query(engine->device, flight->downloaded);
    if (status != 0)
        return status;
    flight->arena->in_use = false;
    if (flight->guards)
        flight->overrun_slot = ps_guards_check(&engine->guards, flight->guards, &flight->outcome);
    engine->oldest = (engine->oldest + 1) % engine->depth;
    engine->in_flight--;
    if (flight->outcome.code != 0 && flight->pipeline->has_state)
        spoil_successors(engine, flight->pipeline);
    *ended = flight;
    return 0;
}
