#include "worker/engine/engine.h"

#include "base/clock.h"
#include "base/processor.h"
#include "worker/engine/nvtx.h"
#include "worker/engine/state.h"
#include "worker/engine/stopping.h"

/* A standby reserves at most the device's memory divided by this. */
enum { MEMORY_PER_RESERVE = 32 };

/* One flight runs while another uploads. An urgent batch finds at most this many outranked flights
 * that it may have to wait for. */
enum { MAX_OUTRANKED_FLIGHTS = 2 };

/* For this long, a flight that will signal its end in memory is not polled through the driver. */
#define SHORT_FLIGHT (20 * PS_MICROSECOND)

/* The longest that the deferred event, and so a kernel's printf output, is left waiting. */
#define MAX_QUERY_DELAY PS_MILLISECOND

_Static_assert(PENSTOCK_MAX_DEPTH <= 64, "a word has a bit for each frame");

static int open_frames(struct ps_engine *engine, uint64_t markers_address)
{
    struct ps_device *device = engine->device;
    void *tables;
    uint64_t address = 0;
    int status =
        ps_map_pinned(device, engine->depth * sizeof(struct ps_group_tables), &tables, &address);
    for (uint32_t frame = 0; status == 0 && frame < engine->depth; frame++) {
        struct ps_flight *flight = &engine->frames[frame];
        flight->frame = frame;
        flight->tables = (struct ps_group_tables *)tables + frame;
        flight->tables_address = address + frame * sizeof *flight->tables;
        ps_flight_stats_init(&flight->stats, device);
        status = ps_compute_open(&flight->compute, engine->channel, markers_address, frame,
                                 &flight->stats.timer);
        struct ps_event **events[] = {&flight->uploaded, &flight->computed, &flight->downloaded};
        for (size_t i = 0; status == 0 && i < PS_LENGTH(events); i++)
            status = device->ops->create_event(device, events[i]);
    }
    return status;
}

int ps_engine_open(struct ps_engine *engine, struct ps_device *device, uint32_t depth,
                   struct ps_channel_memory *channel, char *pool, uint64_t pool_size)
{
    engine->device = device;
    engine->channel = channel;
    engine->pool = pool;
    engine->depth = depth;
    engine->upload = (struct ps_copy_stream){.device = device, .pool = pool};
    engine->arenas = (struct ps_arenas){.device = device, .depth = depth};
    engine->telemetry = (struct ps_telemetry_writer){channel, {.memory = &channel->telemetry}};
    ps_nvtx_open();

    if (device->ops->pin(device, pool, pool_size, &engine->pool_address) != 0)
        return ps_error_wrap(&device->error, "cannot pin a pool of %ju bytes",
                             (uintmax_t)pool_size);
    uint64_t markers_address = 0;
    int status =
        device->ops->pin(device, &channel->markers, sizeof channel->markers, &markers_address);
    if (status == 0)
        status = device->ops->create_stream(device, false, &engine->upload.stream);
    if (status == 0)
        status = device->ops->create_event(device, &engine->deferred_event);
    if (status == 0)
        status = ps_stop_flags_open(&engine->stop_flags, device, depth);
    /* Under MPS, a worker that is killed with a kernel running can harm the other clients. */
    if (status == 0 && channel->waiting == PENSTOCK_WAIT_SPIN && device->facts.has_graphs &&
        !device->facts.under_mps)
        status = ps_prelaunch_open(&engine->prelaunch, device, engine->upload.stream);
    return status == 0 ? open_frames(engine, markers_address) : status;
}

int ps_engine_reserve(struct ps_engine *engine, uint64_t arena_bytes)
{
    return ps_arenas_reserve(&engine->arenas, arena_bytes,
                             engine->device->facts.memory_bytes / MEMORY_PER_RESERVE);
}

bool ps_engine_has_frame(const struct ps_engine *engine, const struct ps_job *job)
{
    return ps_engine_free_frames(engine) >=
           (job->alone || engine->latest_is_alone ? engine->depth : 1);
}

uint32_t ps_engine_flights_of(const struct ps_engine *engine,
                              const struct ps_loaded_pipeline *pipeline)
{
    uint32_t count = 0;
    for (struct ps_node *node = engine->in_flight.first; node; node = node->next)
        count += ps_flight_at(node)->pipeline == pipeline;
    return count;
}

static int query_kernels(struct ps_engine *engine, struct ps_flight *flight)
{
    int status =
        flight->has_computed ? 0 : engine->device->ops->query(engine->device, flight->computed);
    flight->has_computed = status == 0;
    return status;
}

int ps_engine_admit_outranked(struct ps_engine *engine, bool may_take_last_frame)
{
    if (!may_take_last_frame && engine->depth > MAX_OUTRANKED_FLIGHTS &&
        engine->flight_count + 1 >= engine->depth)
        return PENSTOCK_EPENDING;
    uint32_t count = 0;
    for (struct ps_node *node = engine->in_flight.first; node; node = node->next) {
        struct ps_flight *flight = ps_flight_at(node);
        int status = flight->delays_urgent_work ? query_kernels(engine, flight) : 0;
        if (status != 0 && status != PENSTOCK_EPENDING)
            return status;
        count += status != 0;
    }
    return count < MAX_OUTRANKED_FLIGHTS ? 0 : PENSTOCK_EPENDING;
}

static struct ps_demand greatest_demand(const struct ps_job *job, bool is_short)
{
    return (struct ps_demand){
        job->pipeline,   job->version,
        PS_WIDE,         is_short,
        job->is_suspect, ps_variables_need_fill(job->pipeline, job->version, job->values)};
}

static int query_in_the_way(struct ps_engine *engine, struct ps_demand demand, bool only_narrow)
{
    int status = 0;
    for (struct ps_node *node = engine->in_flight.last; status == 0 && node; node = node->prev) {
        const struct ps_demand *other = &ps_flight_at(node)->demand;
        if (ps_must_take_turns(other, &demand) &&
            !(only_narrow && (ps_is_wide(other) || ps_is_exclusive(other))))
            status = query_kernels(engine, ps_flight_at(node));
    }
    return status;
}

int ps_engine_query_compute(struct ps_engine *engine, const struct ps_job *job, bool is_short)
{
    return query_in_the_way(engine, greatest_demand(job, is_short), false);
}

int ps_engine_query_own_turn(struct ps_engine *engine, const struct ps_job *job)
{
    struct ps_demand demand = greatest_demand(job, false);
    return ps_is_exclusive(&demand) ? 0 : query_in_the_way(engine, demand, true);
}

/* Takes the lowest free frame, so that single batches on an idle device reuse that frame's
 * graph. */
struct ps_flight *ps_engine_begin_flight(struct ps_engine *engine, const struct ps_job *job)
{
    struct ps_flight *flight = engine->frames;
    while (flight->is_taken)
        flight++;
    flight->pipeline = job->pipeline;
    flight->version = job->version;
    flight->capacity = 1;
    flight->follows = flight->ready_time = 0;
    flight->has_computed = flight->gathers_in_turn = false;
    flight->has_stopped_members = false;
    flight->failed_member = PS_NO_MEMBER;
    flight->arena = NULL;
    flight->redzones = NULL;
    flight->outcome.code = 0;
    flight->batch_count = flight->request_count = 0;
    flight->closing_marker = flight->awaited_descriptors = 0;
    flight->failed_launch = flight->overrun_slot = 0;
    flight->has_run = flight->awaits_lengths = flight->ends_on_compute = flight->is_group = false;
    ps_output_lengths_reset(&flight->lengths, flight->tables->lengths);
    ps_flight_stats_reset(&flight->stats, job);
    ps_stop_flags_clear(&engine->stop_flags, flight->frame);
    ps_compute_begin_flight(&flight->compute);
    return flight;
}

int ps_engine_take_arena(struct ps_engine *engine, struct ps_flight *flight, uint64_t bytes)
{
    if (!ps_arenas_have_spare(&engine->arenas, bytes))
        ps_prelaunch_park(&engine->prelaunch);
    int status = ps_arenas_take(&engine->arenas, bytes, &flight->arena);
    if (engine->channel->arena_bytes < engine->arenas.largest_wanted)
        engine->channel->arena_bytes = engine->arenas.largest_wanted;
    return status;
}

static struct ps_demand demand_of(const struct ps_engine *engine, const struct ps_flight *flight,
                                  struct ps_submission submission)
{
    uint32_t taken = 0;
    for (struct ps_node *node = engine->in_flight.first; node; node = node->next)
        taken += ps_is_wide(&ps_flight_at(node)->demand) ? 0 : ps_flight_at(node)->demand.share;
    return (struct ps_demand){
        flight->pipeline,
        flight->version,
        ps_share_for(flight->version, submission.blocks, engine->device->facts.multiprocessors,
                     taken),
        .is_short = submission.is_short,
        .is_suspect = submission.is_suspect,
        .changes_variables =
            submission.values &&
            ps_variables_need_fill(flight->pipeline, flight->version, submission.values)};
}

static uint64_t bit_of(const struct ps_flight *flight)
{
    return UINT64_C(1) << flight->frame;
}

/* The newest flights come first, since they may be waiting for older ones already. */
static int queue_waits(struct ps_engine *engine, struct ps_flight *flight)
{
    struct ps_device *device = engine->device;
    int status = 0;
    for (struct ps_node *node = flight->node.prev; status == 0 && node; node = node->prev) {
        const struct ps_flight *earlier = ps_flight_at(node);
        if (flight->follows & bit_of(earlier) ||
            !ps_must_take_turns(&earlier->demand, &flight->demand))
            continue;
        flight->follows |= bit_of(earlier) | earlier->follows;
        status = device->ops->wait(device, flight->compute.stream, earlier->computed);
    }
    return status;
}

/* The flight's info is published first, because a marker can lead the client to read it. Only a
 * narrow flight gets an urgent stream: a succession of wide ones would starve the other streams. */
int ps_engine_submit_flight(struct ps_engine *engine, struct ps_flight *flight,
                            struct ps_submission submission)
{
    flight->demand = demand_of(engine, flight, submission);
    bool is_wide = ps_is_wide(&flight->demand);
    struct ps_flight_info *info = ps_flight_info_of(engine->channel, flight->compute.flight);
    atomic_store_explicit(&info->batch_count, flight->batch_count, memory_order_release);
    atomic_store_explicit(&info->share, flight->demand.share, memory_order_release);
    atomic_store_explicit(&info->tag, flight->requests[0].tag, memory_order_release);
    ps_list_append(&engine->in_flight, &flight->node);
    engine->flight_count++;
    flight->is_taken = flight->has_run = true;
    flight->delays_urgent_work =
        submission.is_outranked && (is_wide || ps_is_exclusive(&flight->demand));
    flight->nvtx_range = ps_nvtx_start_flight(flight->pipeline->name, &flight->stats.entry);
    int status =
        ps_compute_choose_stream(&flight->compute, flight->pipeline->is_urgent && !is_wide);
    return status == 0 ? queue_waits(engine, flight) : status;
}

/* Once a flight's lengths have arrived, queues the outputs that they describe. */
static int download_by_lengths(struct ps_engine *engine, struct ps_flight *flight)
{
    struct ps_device *device = engine->device;
    int status = device->ops->query(device, flight->downloaded);
    if (status != 0)
        return status;
    flight->awaits_lengths = false;
    ps_engine_note_failures(engine, flight);
    if (flight->outcome.code == 0 && !ps_output_lengths_fit(&flight->lengths))
        ps_fail_overflow(&flight->outcome);
    if (flight->outcome.code != 0)
        return 0;
    struct ps_copy_stream download = ps_download_stream(engine, flight);
    struct ps_stream *stream = download.stream;
    ps_begin_transfer_span(&flight->stats.timer, stream, PS_ON_LATE_DOWNLOAD, PS_DOWNLOAD,
                           UINT64_MAX);
    status = ps_end_span(&flight->stats.timer, stream,
                         ps_queue_late_downloads(&download, &flight->lengths));
    return status == 0 ? device->ops->record(device, stream, flight->downloaded) : status;
}

/* Checks every flight and not only the oldest, so that the downloads follow each other with no
 * gap. */
static int start_late_downloads(struct ps_engine *engine)
{
    int status = 0;
    for (struct ps_node *node = engine->in_flight.first; status == 0 && node; node = node->next)
        if (ps_flight_at(node)->awaits_lengths)
            status = download_by_lengths(engine, ps_flight_at(node));
    return status == PENSTOCK_EPENDING ? 0 : status;
}

/* Some failures show only when a batch ends. Later batches are by then queued on the state that it
 * left, so they fail as out of order. They are stopped, because that state could make them hang. */
static int fail_successors(struct ps_engine *engine, const struct ps_flight *failed)
{
    struct ps_loaded_pipeline *pipeline = failed->pipeline;
    bool has_suspect = ps_flight_is_serial(failed) && failed->failed_member != PS_NO_MEMBER;
    ps_state_note_failure(pipeline, has_suspect ? failed->ids[failed->failed_member] : 0);
    int status = 0;
    for (struct ps_node *node = engine->in_flight.first; status == 0 && node; node = node->next) {
        struct ps_flight *flight = ps_flight_at(node);
        if (flight->pipeline != pipeline)
            continue;
        ps_state_fail_out_of_order(&flight->outcome);
        flight->redzones = NULL;
        flight->failed_launch = 0;
        flight->failed_member = PS_NO_MEMBER;
        if (ps_version_can_stop(flight->version))
            status = ps_stop_flags_set_first(&engine->stop_flags, flight->frame);
    }
    return status;
}

static bool has_signalled_end(const struct ps_flight *flight)
{
    if (flight->closing_marker != 0)
        return *flight->compute.marker == flight->closing_marker;
    for (uint32_t i = 0; i < flight->awaited_descriptors; i++)
        if (atomic_load((_Atomic uint32_t *)&flight->tables->scattered[i].is_awaited))
            return false;
    return true;
}

/* Swaps a spare event into the frame, so that the next flight does not re-record this event before
 * it is queried. */
static void defer_query(struct ps_engine *engine, struct ps_flight *flight, uint64_t now)
{
    struct ps_event *event = flight->computed;
    flight->computed = engine->deferred_event;
    engine->deferred_event = event;
    engine->deferred_since = engine->needs_query ? engine->deferred_since : now;
    engine->needs_query = true;
}

/* The closing marker, or the last descriptor's flag, follows all of the flight's writes and is
 * visible a few microseconds before its event. A driver call meanwhile would only delay seeing
 * it. */
static int check_ended(struct ps_engine *engine, struct ps_flight *flight, uint64_t now)
{
    int status = ps_stop_flags_query(&engine->stop_flags, flight->frame);
    if (status != 0)
        return status;
    bool signals_in_memory = flight->closing_marker != 0 || flight->awaited_descriptors > 0;
    if (signals_in_memory && has_signalled_end(flight)) {
        defer_query(engine, flight, now);
        return 0;
    }
    if (signals_in_memory && engine->flight_count == 1 && now < flight->start_time + SHORT_FLIGHT)
        return PENSTOCK_EPENDING;
    return engine->device->ops->query(engine->device, flight->ends_on_compute ? flight->computed
                                                                              : flight->downloaded);
}

static int query_deferred(struct ps_engine *engine)
{
    int status = engine->needs_query
                     ? engine->device->ops->query(engine->device, engine->deferred_event)
                     : 0;
    engine->needs_query = status != 0;
    return status;
}

uint64_t ps_engine_event_due(const struct ps_engine *engine)
{
    return engine->needs_query ? engine->deferred_since + MAX_QUERY_DELAY : PS_NEVER;
}

static int query_if_overdue(struct ps_engine *engine, uint64_t now)
{
    int status = now < ps_engine_event_due(engine) ? 0 : query_deferred(engine);
    return status == PENSTOCK_EPENDING ? 0 : status;
}

int ps_engine_await_deferred(struct ps_engine *engine)
{
    int status;
    while ((status = query_deferred(engine)) == PENSTOCK_EPENDING)
        ps_relax();
    return status;
}

/* A flight with state has not succeeded until the one before it has. Downloads that come after
 * those of another flight are not worth a driver call yet. */
static bool awaits_predecessor(const struct ps_flight *flight)
{
    for (struct ps_node *node = flight->node.prev; flight->pipeline->has_state && node;
         node = node->prev)
        if (ps_flight_at(node)->pipeline == flight->pipeline)
            return true;
    return flight->follows != 0 && !flight->ends_on_compute;
}

static int find_ended(struct ps_engine *engine, uint64_t now, struct ps_flight **ended)
{
    int status = PENSTOCK_EPENDING;
    for (struct ps_node *node = engine->in_flight.first; status == PENSTOCK_EPENDING && node;
         node = node->next) {
        struct ps_flight *flight = *ended = ps_flight_at(node);
        if (!flight->awaits_lengths && !awaits_predecessor(flight))
            status = check_ended(engine, flight, now);
    }
    return status;
}

/* If the worker was descheduled, it sees several ends at once, and the time between them says
 * nothing. A follower cannot have started before this flight was last seen pending. */
static void release_followers(struct ps_engine *engine, const struct ps_flight *ended)
{
    for (struct ps_node *node = engine->in_flight.first; node; node = node->next) {
        struct ps_flight *flight = ps_flight_at(node);
        if (flight->follows & bit_of(ended))
            flight->ready_time = engine->latest_pending;
        flight->follows &= ~bit_of(ended);
    }
}

/* Updates the cost model and the flight's interval. Returns the flight's share of device time. */
static uint64_t note_time(struct ps_engine *engine, struct ps_flight *flight)
{
    struct ps_loaded_pipeline *pipeline = flight->pipeline;
    bool follows = pipeline == engine->latest_to_end && flight->start_time < engine->latest_end;
    uint64_t start = ps_max(flight->start_time, engine->latest_end);
    engine->latest_end = ps_now();
    engine->latest_to_end = pipeline;
    if (flight->cost)
        ps_cost_model_update(flight->cost,
                             engine->latest_end - ps_max(flight->start_time, flight->ready_time),
                             flight->batch_count, flight->items);
    flight->interval = follows ? engine->latest_end - start : 0;
    return engine->latest_end - start;
}

static void count_lengths(struct ps_flight *flight)
{
    const struct ps_loaded_pipeline *pipeline = flight->pipeline;
    for (uint32_t slot = 0, index = 0; index < pipeline->length_count; slot++) {
        if (pipeline->slots[slot].length == 0)
            continue;
        uint64_t sum = 0;
        for (uint32_t batch = 0; flight->outcome.code == 0 && batch < flight->batch_count; batch++)
            sum = ps_later(sum, ps_flight_length(flight, batch, index));
        ps_flight_stats_apply_length(&flight->stats, slot, sum);
        index++;
    }
}

int ps_engine_retire(struct ps_engine *engine, uint64_t now, const struct ps_flight **ended)
{
    struct ps_flight *flight = NULL;
    int status = query_if_overdue(engine, now);
    if (status == 0)
        status = start_late_downloads(engine);
    if (status == 0)
        status = ps_telemetry_has_space(&engine->telemetry) ? find_ended(engine, now, &flight)
                                                            : PENSTOCK_EAGAIN;
    if (status == PENSTOCK_EPENDING)
        engine->latest_pending = now;
    if (status != 0)
        return status == PENSTOCK_EAGAIN ? PENSTOCK_EPENDING : status;
    ps_arena_release(flight->arena);
    flight->is_taken = false;
    ps_engine_note_failures(engine, flight);
    if (flight->redzones)
        flight->overrun_slot =
            ps_redzones_check(&engine->redzones, flight->redzones, &flight->outcome);
    ps_list_remove(&engine->in_flight, &flight->node);
    engine->flight_count--;
    release_followers(engine, flight);
    uint64_t own_time = note_time(engine, flight);
    count_lengths(flight);
    ps_telemetry_write(&engine->telemetry, &flight->stats, engine->latest_end, own_time);
    ps_nvtx_end_flight(flight->nvtx_range);
    *ended = flight;
    if (flight->outcome.code != 0)
        return flight->pipeline->has_state ? fail_successors(engine, flight) : 0;
    ps_state_note_success(flight->pipeline);
    return 0;
}
