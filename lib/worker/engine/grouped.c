#include "worker/engine/grouped.h"

#include "base/clock.h"
#include "worker/engine/arguments.h"
#include "worker/engine/nvtx.h"
#include "worker/engine/runs.h"
#include "worker/engine/state.h"

/* About two round trips. A chain that takes less is bound by overhead, not by its slowest
 * kernel. */
#define LONG_KERNELS (40 * PS_MICROSECOND)

int ps_engine_begin_group(struct ps_engine *engine, const struct ps_job *first,
                          struct ps_transfer_rules rules, uint32_t capacity, uint64_t bytes)
{
    struct ps_flight *flight = engine->begun_group = ps_engine_begin_flight(engine, first);
    capacity = bytes <= PS_MAX_MEMBER_BYTES ? capacity : 1;
    bytes = capacity > 1 ? PS_GROUP_ARENA_BYTES : PS_MEMBER_TABLE_BYTES + bytes;
    int status = ps_engine_take_arena(engine, flight, bytes);
    if (status != 0)
        return status == PENSTOCK_ENOMEM ? PENSTOCK_E2BIG : status;
    flight->is_group = true;
    flight->cost = &first->version->cost;
    flight->items = 0;
    struct ps_group_memory memory = {engine->pool,
                                     engine->pool_address,
                                     flight->tables,
                                     flight->tables_address,
                                     {flight->arena->address, bytes}};
    ps_group_open(&engine->group, &memory, rules, first->version, capacity);
    flight->capacity = engine->group.capacity;
    return 0;
}

/* The members of a serial group share the first one's stop flag, because those after a failed one
 * would run on its unfinished state. */
void ps_engine_add_to_group(struct ps_engine *engine, struct ps_job *job)
{
    struct ps_flight *flight = engine->begun_group;
    ps_flight_add_request(flight, job);
    flight->items += job->items;
    ps_flight_stats_add(&flight->stats, job);
    struct penstock_guard guard = ps_stop_flags_guard(&engine->stop_flags, flight->frame,
                                                      engine->group.count, job->version->traps);
    if (job->version->is_serial) {
        guard.stop = ps_stop_flags_guard(&engine->stop_flags, flight->frame, 0, false).stop;
        flight->ids[engine->group.count] = job->seq.id;
        ps_state_advance(job);
    }
    if (ps_job_is_run(job))
        ps_run_add(&engine->group, job, guard);
    else
        ps_group_add(&engine->group, job, &guard);
}

static void begin_move_span(struct ps_compute *compute, enum ps_stage direction,
                            const struct penstock_copy_descriptor *descriptors, uint32_t count)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; compute->timer->is_on && i < count; i++)
        bytes += descriptors[i].from != 0 ? descriptors[i].size : 0;
    ps_begin_transfer_span(compute->timer, compute->stream, PS_ON_COMPUTE, direction, bytes);
}

/* Reports the launch without its padding, which the bottleneck report would blame on the kernel. */
static void begin_unpadded_span(struct ps_compute *compute, const struct ps_sequence *sequence,
                                const struct ps_group *group, uint32_t at)
{
    uint32_t index = sequence->indices[at];
    struct ps_launch launch = sequence->launches[at];
    launch.shape.shared_bytes = group->launches[index].shape.shared_bytes;
    ps_begin_kernel_span(compute->timer, compute->stream, PS_ON_COMPUTE, index, &launch);
}

/* Kernels that take turns share a span. */
static bool continues_span(const struct ps_sequence *sequence, const struct ps_group *group,
                           uint32_t at)
{
    return ps_group_takes_turns(group) && at > 1 && at + 1 < sequence->count;
}

/* A move between two kernels only writes a marker, and gets no span. */
static void begin_span(struct ps_compute *compute, const struct ps_sequence *sequence,
                       const struct ps_group *group, uint32_t at)
{
    bool is_kernel = sequence->launches[at].function != &group->version->gather_scatter;
    if (continues_span(sequence, group, at))
        return;
    if (is_kernel && ps_group_takes_turns(group) && group->version->launch_count > 1)
        ps_begin_kernel_span(compute->timer, compute->stream, PS_ON_COMPUTE, PS_EVERY_LAUNCH, NULL);
    else if (is_kernel)
        begin_unpadded_span(compute, sequence, group, at);
    else if (at == 0 && group->gathered > 0)
        begin_move_span(compute, PS_UPLOAD, group->memory.tables->gathered, group->gathered);
    else if (at == sequence->count - 1 && group->scattered > 0)
        begin_move_span(compute, PS_DOWNLOAD, group->memory.tables->scattered, group->scattered);
}

/* If the compute stream waits for nothing, the host writes the first marker itself, which saves a
 * driver call. */
static int queue_each(struct ps_flight *flight, const struct ps_sequence *sequence,
                      const struct ps_group *group, struct ps_refusal *refusal)
{
    struct ps_compute *compute = &flight->compute;
    struct ps_device *device = compute->device;
    bool has_moves = ps_group_needs_gather_scatter(group);
    int status = 0;
    for (uint32_t i = 0; status == 0 && refusal->launch == 0 && i < sequence->count; i++) {
        uint32_t index = sequence->indices[i];
        uint32_t marker = ps_marker(compute->flight, index);
        if (has_moves) {
            ps_compute_set_launching(compute, marker);
        } else if (i == 0 && flight->follows == 0 && group->uploads.count == 0) {
            ps_compute_set_launching(compute, marker);
            *compute->marker = marker;
        } else {
            status = ps_compute_queue_marker(compute, index);
        }
        if (status != 0)
            break;
        begin_span(compute, sequence, group, i);
        status = device->ops->launch(device, compute->stream, &sequence->launches[i]);
        status = ps_note_refusal(device, status, group->version, index, refusal);
        refusal->member = sequence->members[i];
        if (refusal->launch != 0 || !continues_span(sequence, group, i + 1))
            status = ps_end_span(compute->timer, compute->stream, status);
        if (status == 0 && i == 0 && flight->gathers_in_turn)
            status = device->ops->record(device, compute->stream, flight->uploaded);
    }
    ps_compute_set_launching(compute, 0);
    return status == 0 && (!has_moves || refusal->launch != 0)
               ? ps_compute_queue_marker(compute, PS_NO_LAUNCH)
               : status;
}

/* Larger groups vary in size, so their graphs would need an update every time. A long chain that is
 * being timed avoids a graph too: a graph is timed as a whole, which hides its slowest kernel. */
static bool suits_graph(const struct ps_compute *compute, const struct ps_group *group)
{
    return group->count == 1 && compute->device->facts.has_graphs &&
           !(compute->timer->is_on && group->version->launch_count > 1 &&
             !ps_cost_model_allows(&group->version->cost, LONG_KERNELS, 1, 0));
}

static int queue_graph(struct ps_compute *compute, const struct ps_sequence *sequence,
                       const struct ps_group *group, uint32_t frame)
{
    struct ps_device *device = compute->device;
    bool has_one_kernel = sequence->count == 3;
    ps_compute_set_launching(compute, ps_marker(compute->flight, sequence->indices[0]));
    if (has_one_kernel)
        begin_unpadded_span(compute, sequence, group, 1);
    else
        ps_begin_kernel_span(compute->timer, compute->stream, PS_ON_COMPUTE, PS_EVERY_LAUNCH, NULL);
    int status =
        device->ops->replay(device, compute->stream, frame, sequence->launches, sequence->count);
    ps_compute_set_launching(compute, 0);
    if (status != 0)
        ps_drop_span(compute->timer);
    return ps_end_span(compute->timer, compute->stream, status);
}

static int queue_kernels(struct ps_engine *engine, struct ps_flight *flight,
                         struct ps_refusal *refusal)
{
    struct ps_compute *compute = &flight->compute;
    struct ps_group *group = &engine->group;
    bool has_moves = ps_group_needs_gather_scatter(group);
    struct ps_sequence sequence;
    ps_sequence_plan(&sequence, compute, group, has_moves);
    ps_group_await_scatter(group, flight->awaited_descriptors);
    if (has_moves && !flight->gathers_in_turn && suits_graph(compute, group)) {
        int status = queue_graph(compute, &sequence, group, flight->frame);
        if (status == 0 || status == PENSTOCK_EFAULT)
            return status;
    }
    return queue_each(flight, &sequence, group, refusal);
}

static int queue_copies(struct ps_flight *flight, const struct ps_copy_stream *copy_stream,
                        const struct ps_copies *copies)
{
    struct ps_timer *timer = &flight->stats.timer;
    uint64_t bytes = 0;
    for (uint32_t i = 0; timer->is_on && i < copies->count; i++)
        bytes += copies->sizes[i];
    ps_begin_transfer_span(timer, copy_stream->stream,
                           copies->to_device ? PS_ON_UPLOAD : PS_ON_DOWNLOAD,
                           copies->to_device ? PS_UPLOAD : PS_DOWNLOAD, bytes);
    return ps_end_span(
        timer, copy_stream->stream,
        copy_stream->device->ops->move_many(copy_stream->device, copy_stream->stream, copies));
}

static int queue_group_uploads(struct ps_engine *engine, struct ps_flight *flight)
{
    struct ps_device *device = engine->device;
    int status = queue_copies(flight, &engine->upload, &engine->group.uploads);
    if (status == 0)
        status = device->ops->record(device, engine->upload.stream, flight->uploaded);
    return status == 0 ? device->ops->wait(device, flight->compute.stream, flight->uploaded)
                       : status;
}

static int queue_group_downloads(struct ps_engine *engine, struct ps_flight *flight)
{
    struct ps_device *device = engine->device;
    struct ps_copy_stream download = ps_download_stream(engine, flight);
    int status = queue_copies(flight, &download, &engine->group.downloads);
    return status == 0 ? device->ops->record(device, download.stream, flight->downloaded) : status;
}

/* Gathers that share PCIe evenly end together, and their scatters then do too, so that only one
 * direction is ever busy. So a large gather waits for the one before it. */
static int queue_wait_for_gather(struct ps_engine *engine, struct ps_flight *flight)
{
    flight->gathers_in_turn = flight->demand.is_short && ps_is_wide(&flight->demand) &&
                              flight->follows == 0 &&
                              engine->group.gathered_bytes >= PS_LARGE_GATHER_BYTES;
    for (struct ps_node *node = flight->node.prev; flight->gathers_in_turn && node;
         node = node->prev)
        if (ps_flight_at(node)->gathers_in_turn)
            return engine->device->ops->wait(engine->device, flight->compute.stream,
                                             ps_flight_at(node)->uploaded);
    return 0;
}

/* Signalling through descriptors costs each block a memory fence, so it is only for a single batch
 * on an idle device. */
static bool may_end_by_descriptors(const struct ps_engine *engine)
{
    const struct ps_group *group = &engine->group;
    return engine->flight_count == 1 && group->count == 1 && group->downloads.count == 0;
}

static int queue_group(struct ps_engine *engine, struct ps_flight *flight)
{
    struct ps_group *group = &engine->group;
    struct ps_refusal refusal = {&flight->outcome, 0};
    /* Timing events can be read only after a later event has completed. */
    bool needs_event = flight->stats.timer.is_on;
    if (!needs_event && may_end_by_descriptors(engine) && ps_group_needs_gather_scatter(group))
        flight->awaited_descriptors = group->scattered + 1;
    int status = ps_variables_queue_fill(engine->device, flight->compute.stream, flight->pipeline,
                                         flight->version, flight->tables->values);
    if (status == 0 && group->uploads.count > 0)
        status = queue_group_uploads(engine, flight);
    if (status == 0)
        status = queue_wait_for_gather(engine, flight);
    if (status == 0)
        status = queue_kernels(engine, flight, &refusal);
    if (status == 0)
        status =
            engine->device->ops->record(engine->device, flight->compute.stream, flight->computed);
    flight->failed_launch = refusal.launch;
    if (refusal.launch != 0) {
        flight->failed_member = refusal.member;
        ps_state_invalidate(flight->pipeline);
    }
    flight->ends_on_compute = group->downloads.count == 0 || refusal.launch != 0;
    if (!needs_event && flight->ends_on_compute && !ps_group_needs_gather_scatter(group))
        flight->closing_marker = ps_marker(flight->compute.flight, PS_NO_LAUNCH);
    return status == 0 && !flight->ends_on_compute ? queue_group_downloads(engine, flight) : status;
}

/* Returns whether the flight needs nothing but the launches of one graph, and is of the kind that a
 * prelaunched graph could serve. */
static bool suits_prelaunch(const struct ps_engine *engine, const struct ps_flight *flight)
{
    return ps_prelaunch_is_open(&engine->prelaunch) && may_end_by_descriptors(engine) &&
           !engine->begun_single && engine->group.uploads.count == 0 &&
           !ps_is_exclusive(&flight->demand) && !flight->demand.changes_variables;
}

/* The next graph is launched while the device works on this batch, so that no batch waits for a
 * launch. */
static int post_or_queue_group(struct ps_engine *engine, struct ps_flight *flight)
{
    struct ps_prelaunch *prelaunch = &engine->prelaunch;
    struct ps_group *group = &engine->group;
    struct ps_sequence sequence;
    ps_sequence_plan(&sequence, &flight->compute, group, true);
    struct ps_lone_batch batch = {flight->version, &flight->compute, &sequence, flight->start_time};
    int status = 0;
    if (!flight->stats.timer.is_on && ps_prelaunch_can_serve(prelaunch, batch)) {
        flight->awaited_descriptors = group->scattered + 1;
        ps_group_await_scatter(group, flight->awaited_descriptors);
        flight->ends_on_compute = true;
        status = ps_prelaunch_post(prelaunch, batch);
        if (status == 0)
            status = engine->device->ops->record(engine->device, flight->compute.stream,
                                                 flight->computed);
    } else {
        ps_prelaunch_park(prelaunch);
        status = queue_group(engine, flight);
    }
    return status == 0 && flight->failed_launch == 0 ? ps_prelaunch_launch_like(prelaunch, batch)
                                                     : status;
}

int ps_engine_submit_group(struct ps_engine *engine, bool is_outranked, bool is_short)
{
    struct ps_flight *flight = engine->begun_group;
    struct ps_group *group = &engine->group;
    if (group->count == 0) {
        ps_arena_release(flight->arena);
        return 0;
    }
    ps_group_close(group);
    engine->latest_is_alone = false;
    /* Read the clock before the driver calls. If the worker were descheduled after them, the group
     * would seem quick. */
    flight->start_time = ps_now();
    ps_flight_stats_start(&flight->stats, &engine->telemetry, group->zero_copy_bytes,
                          flight->start_time);
    ps_nvtx_push(flight->pipeline->name);
    int status = ps_engine_submit_flight(engine, flight,
                                         (struct ps_submission){is_outranked, is_short,
                                                                .blocks = ps_group_blocks(group),
                                                                .values = flight->tables->values});
    if (status == 0 && suits_prelaunch(engine, flight)) {
        status = post_or_queue_group(engine, flight);
    } else if (status == 0) {
        ps_prelaunch_park(&engine->prelaunch);
        status = queue_group(engine, flight);
    }
    ps_nvtx_pop();
    return status;
}
