#include "worker/scheduler.h"

#include "base/clock.h"
#include "base/processor.h"
#include "worker/engine/grouped.h"
#include "worker/engine/runs.h"
#include "worker/engine/single.h"

enum { MIN_DEPTH_FOR_SPARE_FRAME = 3, MAX_TIMES_PASSED = 8, GROUPS_PER_TIME_LIMIT = 8 };

/* A launch call blocks once its stream holds too many, and the worker can then stop no kernel. */
enum { MAX_QUEUED_LAUNCHES = 512 };

/* A group's batches share one time limit, and the group delays whatever comes next. */
#define LONGEST_GROUP (50 * PS_MILLISECOND)
#define LONGEST_GROUP_IF_OUTRANKED PS_MILLISECOND

/* A run goes to one device as a whole, so it is kept shorter than a group. */
#define LONGEST_RUN (4 * PS_MILLISECOND)

/* With zero-copy, the time on PCIe counts against the kernel's time limit. */
#define MIN_TIME_LIMIT_FOR_ZERO_COPY PS_SECOND

void ps_scheduler_init(struct ps_scheduler *scheduler, struct ps_registry *registry,
                       struct ps_engine *engine, uint64_t pool_size)
{
    scheduler->registry = registry;
    scheduler->backlog = registry->backlog;
    scheduler->engine = engine;
    scheduler->pool_size = pool_size;
}

static uint32_t group_limit_of(const struct ps_scheduler *scheduler, const struct ps_job *job)
{
    uint64_t limit = ps_min(ps_registration_of(job->pipeline)->group_limit, job->group_cap);
    if (job->version->is_serial && job->version->coalesces) {
        uint64_t launches =
            ps_min(MAX_QUEUED_LAUNCHES / scheduler->engine->depth, PS_MAX_SERIAL_LAUNCHES);
        limit = ps_min(limit, launches / job->version->launch_count);
    }
    return (uint32_t)ps_max(limit, 1);
}

/* A batch that cannot gain by waiting, or could expire meanwhile, counts as a full group. */
static uint32_t weigh(const struct ps_scheduler *scheduler, const struct ps_job *job, uint64_t now)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < job->pipeline->slot_count; i++)
        bytes += ps_min(job->bindings[i].view.size, PS_GROUP_ARENA_BYTES);
    if (!job->version->coalesces || ps_job_is_replayed(job) || job->items == 0 ||
        bytes > PS_MAX_MEMBER_BYTES ||
        job->deadline < now + 2 * ps_registration_of(job->pipeline)->queue.delay + PS_MILLISECOND)
        return PS_FULL_WEIGHT;
    return (uint32_t)ps_max(ps_divide_up(PS_FULL_WEIGHT, group_limit_of(scheduler, job)),
                            bytes * PS_FULL_WEIGHT / PS_GROUP_ARENA_BYTES);
}

static bool decode(const struct ps_scheduler *scheduler, struct ps_job *job,
                   struct ps_queue_entry *entry)
{
    return ps_registry_decode(scheduler->registry, job, scheduler->pool_size, entry->record,
                              entry->size);
}

static int fail_malformed(const struct ps_scheduler *scheduler)
{
    return ps_fail_malformed(&scheduler->engine->device->error);
}

int ps_scheduler_add(struct ps_scheduler *scheduler, struct ps_queue_entry *entry, uint64_t now)
{
    struct ps_registry *registry = scheduler->registry;
    const struct ps_wire_header *header = (const void *)entry->record;
    const struct ps_loaded_version *version = ps_id_table_get(&registry->versions, header->object);
    struct ps_registered_pipeline *pipeline = ps_registry_pipeline_of(registry, version);
    struct ps_job job;
    if (!pipeline || entry->size < sizeof(struct ps_wire_batch) ||
        (pipeline->queue.delay > 0 && !decode(scheduler, &job, entry))) {
        /* A withdrawn batch may name objects whose loads were withdrawn with it. */
        bool is_withdrawn = !ps_is_on_offer(scheduler->engine->channel, header->tag);
        ps_queue_entry_free(scheduler->backlog, entry);
        return is_withdrawn ? 0 : fail_malformed(scheduler);
    }
    ps_prefetch_to_write(ps_offer_of(scheduler->engine->channel, header->tag));
    uint32_t weight = pipeline->queue.delay > 0 ? weigh(scheduler, &job, now) : 0;
    entry->id = ((const struct ps_wire_batch *)(const void *)entry->record)->seq.id;
    ps_backlog_add(scheduler->backlog, &pipeline->queue, entry, weight, now);
    return 0;
}

static void drop_first(struct ps_scheduler *scheduler, struct ps_run_queue *queue)
{
    struct ps_backlog *backlog = scheduler->backlog;
    ps_queue_entry_free(backlog, ps_run_queue_pop(backlog, queue));
}

/* Drops withdrawn batches from the head of the queue, and returns whether a batch is left. A
 * withdrawn batch must not be decoded, because its version may be gone. */
static bool find_offer(struct ps_scheduler *scheduler, struct ps_run_queue *queue)
{
    while (queue->first &&
           !ps_is_on_offer(scheduler->engine->channel, ps_queue_entry_tag(queue->first)))
        drop_first(scheduler, queue);
    return queue->first != NULL;
}

/* Whether a pipeline of higher priority is loaded, and so could submit at any moment. */
static bool is_outranked(const struct ps_scheduler *scheduler, uint32_t priority)
{
    bool found = false;
    for (uint32_t above = 0; above < priority; above++)
        found |= scheduler->registry->pipelines_by_priority[above] > 0;
    return found;
}

static uint64_t bytes_of(const struct ps_job *job)
{
    if (ps_job_is_run(job))
        return ps_run_bulk_bytes(job);
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < job->pipeline->slot_count; i++)
        bytes += job->bindings[i].directions ? job->bindings[i].view.size : 0;
    return bytes;
}

/* Whether a kernel could move the job's long ranges: a map itself, or else the gather/scatter
 * kernel. With state, that could not overlap with the kernels of the flight before. */
static bool has_choice_of_route(const struct ps_job *job)
{
    const struct ps_loaded_version *version = job->version;
    if (!version->coalesces || version->is_serial || version->traps)
        return false;
    return version->is_all_zero_copy ? job->pipeline->time_limit >= MIN_TIME_LIMIT_FOR_ZERO_COPY &&
                                           bytes_of(job) <= PS_MAX_ZERO_COPY_BYTES
                                     : bytes_of(job) <= PS_MAX_LONE_BYTES / 2;
}

/* A kernel occupies multiprocessors while it waits for PCIe, so it moves long ranges only if no
 * other pipeline wants the device. For a single batch on an idle device zero-copy always wins,
 * because its upload and download then overlap. */
static void choose_transfer_rules(struct ps_scheduler *scheduler, const struct ps_run_queue *queue)
{
    const struct ps_job *job = &scheduler->job;
    const struct ps_engine *engine = scheduler->engine;
    uint64_t long_bytes = engine->device->facts.mapped_bytes;
    bool is_only_batch = engine->flight_count == 0 && queue->count == 1 && !ps_job_is_run(job);
    scheduler->follows_policy = bytes_of(job) >= long_bytes && has_choice_of_route(job) &&
                                queue->count == scheduler->backlog->count &&
                                !is_outranked(scheduler, queue->priority) &&
                                ps_engine_flights_of(engine, job->pipeline) == engine->flight_count;
    bool uses_kernel =
        scheduler->follows_policy &&
        (is_only_batch
             ? job->version->is_all_zero_copy
             : ps_transfer_policy_uses_kernel(&ps_registration_of(job->pipeline)->policy));
    scheduler->rules =
        (struct ps_transfer_rules){uses_kernel ? UINT64_MAX : long_bytes, is_only_batch};
}

static void begin_sample(struct ps_scheduler *scheduler, const struct ps_flight *flight)
{
    scheduler->samples[flight->frame] = (struct ps_policy_sample){
        .uses_kernel = ps_kernels_move_all(scheduler->rules) && flight->is_group};
}

static void add_to_sample(struct ps_scheduler *scheduler, const struct ps_flight *flight,
                          const struct ps_job *job)
{
    if (scheduler->follows_policy)
        scheduler->samples[flight->frame].bytes += bytes_of(job);
}

void ps_scheduler_note_retired(struct ps_scheduler *scheduler, const struct ps_flight *flight)
{
    scheduler->retired_count++;
    struct ps_policy_sample sample = scheduler->samples[flight->frame];
    if (sample.bytes > 0)
        ps_transfer_policy_update(&ps_registration_of(flight->pipeline)->policy, sample.uses_kernel,
                                  sample.bytes, flight->interval);
}

/* If the result has no arena_bytes, the job has to take the single path, if only to fail there. */
static struct ps_group_load measure(struct ps_scheduler *scheduler, uint64_t now)
{
    struct ps_job *job = &scheduler->job;
    const struct ps_device_facts *facts = &scheduler->engine->device->facts;
    struct ps_error unused;
    bool may_run = job->version->gather_scatter.handle && job->version->error.code == 0 &&
                   job->pipeline->error.code == 0 && now < job->deadline &&
                   ps_job_resolve_shapes(job, &facts->limits, &unused) == 0;
    if (!may_run || job->batch_count > group_limit_of(scheduler, job))
        return (struct ps_group_load){0};
    return ps_job_is_run(job) ? ps_run_measure(job, scheduler->rules, scheduler->pool_size)
                              : ps_group_measure(job, scheduler->rules);
}

/* A version's first batches run ungrouped, to measure their cost, unless a delay asks for
 * groups. */
static uint32_t choose_capacity(const struct ps_scheduler *scheduler, const struct ps_job *first,
                                const struct ps_run_queue *queue)
{
    bool may_share = first->version->coalesces &&
                     (ps_cost_model_is_known(&first->version->cost) || queue->delay > 0);
    if (!may_share || queue->count == 1)
        return first->batch_count;
    /* How many batches the later requests have is not known until they are sealed. */
    uint64_t most = first->version->most_run_batches > 0 ? UINT64_MAX : queue->count;
    return (uint32_t)ps_min(group_limit_of(scheduler, first), most);
}

static uint64_t longest_group_of(const struct ps_scheduler *scheduler,
                                 struct ps_loaded_pipeline *pipeline)
{
    uint32_t priority = ps_registration_of(pipeline)->queue.priority;
    return ps_min(is_outranked(scheduler, priority) ? LONGEST_GROUP_IF_OUTRANKED : LONGEST_GROUP,
                  pipeline->time_limit / GROUPS_PER_TIME_LIMIT);
}

struct ps_run_limits ps_scheduler_run_limits(const struct ps_scheduler *scheduler,
                                             const struct ps_flight *flight)
{
    const struct ps_cost_model *cost = &flight->version->cost;
    const struct ps_registered_pipeline *pipeline = ps_registration_of(flight->pipeline);
    if (!ps_cost_model_is_known(cost) || pipeline->queue.delay > 0)
        return (struct ps_run_limits){0};
    double time = (double)ps_min(longest_group_of(scheduler, flight->pipeline), LONGEST_RUN);
    uint64_t most = ps_min(pipeline->group_limit, flight->version->most_run_batches);
    return (struct ps_run_limits){(uint16_t)ps_min(most, (uint64_t)(time / cost->per_batch)),
                                  (uint32_t)ps_min(UINT32_MAX, (uint64_t)(time / cost->per_item))};
}

/* Whether so many batches like this one are expected to stay within a group's time. */
static bool fits_group_time(const struct ps_scheduler *scheduler, const struct ps_job *job,
                            uint64_t batch_count, uint64_t items)
{
    return ps_cost_model_allows(&job->version->cost, longest_group_of(scheduler, job->pipeline),
                                batch_count, items);
}

/* This is as in ps_demand. A group is short if its first batch is, since others join only while it
 * stays so. */
static bool is_short(const struct ps_scheduler *scheduler, const struct ps_job *job)
{
    return ps_cost_model_is_known(&job->version->cost) && !ps_job_is_replayed(job) &&
           fits_group_time(scheduler, job, job->batch_count, job->items);
}

/* Claims batches for the begun group while they fit. A batch with a deadline joins only if the
 * group can start at once, which `is_compute_idle` tells. */
static int fill_group(struct ps_scheduler *scheduler, struct ps_run_queue *queue,
                      bool is_compute_idle, uint64_t now)
{
    struct ps_engine *engine = scheduler->engine;
    struct ps_job *job = &scheduler->job;
    const struct ps_flight *flight = engine->begun_group;
    begin_sample(scheduler, flight);
    for (;;) {
        if (ps_claim(engine->channel, job->tag, flight->compute.flight)) {
            ps_engine_add_to_group(engine, job);
            add_to_sample(scheduler, flight, job);
        }
        drop_first(scheduler, queue);
        if (!find_offer(scheduler, queue))
            return 0;
        if (!decode(scheduler, job, queue->first))
            return fail_malformed(scheduler);
        if ((!is_compute_idle && job->deadline != PS_NEVER) ||
            flight->batch_count + job->batch_count > flight->capacity)
            return 0;
        struct ps_group_load load = measure(scheduler, now);
        if (load.arena_bytes == 0 ||
            !fits_group_time(scheduler, job, flight->batch_count + job->batch_count,
                             ps_later(flight->items, job->items)) ||
            !ps_group_admits(&engine->group, job, load))
            return 0;
    }
}

static int start_group(struct ps_scheduler *scheduler, struct ps_run_queue *queue, uint64_t bytes,
                       uint64_t now)
{
    struct ps_engine *engine = scheduler->engine;
    bool will_be_short = is_short(scheduler, &scheduler->job);
    bool has_deadline = scheduler->job.deadline != PS_NEVER;
    int status = has_deadline ? ps_engine_query_compute(engine, &scheduler->job, will_be_short) : 0;
    if (status == 0)
        status = ps_engine_begin_group(engine, &scheduler->job, scheduler->rules,
                                       choose_capacity(scheduler, &scheduler->job, queue), bytes);
    if (status == 0)
        status = fill_group(scheduler, queue, has_deadline || engine->flight_count == 0, now);
    return status == 0 ? ps_engine_submit_group(engine, is_outranked(scheduler, queue->priority),
                                                will_be_short)
                       : status;
}

static int advance_single(struct ps_scheduler *scheduler, const struct ps_flight **ended)
{
    struct ps_job *job = &scheduler->single;
    int status =
        scheduler->stage == PS_CLAIMED ? ps_engine_begin_single(scheduler->engine, job) : 0;
    if (status != 0)
        return status;
    if (scheduler->stage == PS_CLAIMED) {
        begin_sample(scheduler, scheduler->engine->begun_single);
        add_to_sample(scheduler, scheduler->engine->begun_single, job);
    }
    scheduler->stage = PS_BEGUN;
    status = ps_engine_submit_single(
        scheduler->engine, job,
        is_outranked(scheduler, ps_registration_of(job->pipeline)->queue.priority),
        is_short(scheduler, job), ended);
    if (status == 0) {
        scheduler->stage = PS_NO_SINGLE;
        ps_queue_entry_free(scheduler->backlog, scheduler->single_entry);
    }
    return status;
}

/* Chooses the rules for a flight that starts with the job, and returns the job's arena_bytes. The
 * choice needs a run's totals, which seldom depend on the rules. */
static uint64_t measure_first(struct ps_scheduler *scheduler, const struct ps_run_queue *queue,
                              uint64_t now)
{
    const struct ps_job *job = &scheduler->job;
    uint64_t bytes = ps_job_is_run(job) ? measure(scheduler, now).arena_bytes : 0;
    if (ps_job_is_run(job) && bytes == 0) {
        scheduler->follows_policy = false;
        return 0;
    }
    uint64_t long_bytes = scheduler->rules.long_bytes;
    choose_transfer_rules(scheduler, queue);
    return bytes > 0 && long_bytes == scheduler->rules.long_bytes
               ? bytes
               : measure(scheduler, now).arena_bytes;
}

static struct ps_registered_pipeline *pipeline_of(struct ps_run_queue *queue)
{
    return PS_CONTAINER(queue, struct ps_registered_pipeline, queue);
}

/* Starts the queue's first batch: in a group if possible, and otherwise by claiming it as the
 * single batch. One with a deadline has to wait here for its turn, and lets other queues pass. */
static int start(struct ps_scheduler *scheduler, struct ps_run_queue *queue, uint64_t now)
{
    struct ps_job *job = &scheduler->job;
    if (!decode(scheduler, job, queue->first))
        return fail_malformed(scheduler);
    if (!ps_engine_has_frame(scheduler->engine, job))
        return PENSTOCK_EAGAIN;
    int status = job->deadline != PS_NEVER ? ps_engine_query_own_turn(scheduler->engine, job) : 0;
    if (status == PENSTOCK_EPENDING)
        pipeline_of(queue)->skipped_until = scheduler->retired_count + 1;
    if (status != 0)
        return status;
    uint64_t bytes = measure_first(scheduler, queue, now);
    status = bytes > 0 ? start_group(scheduler, queue, bytes, now) : PENSTOCK_E2BIG;
    if (status != PENSTOCK_E2BIG)
        return status;
    if (scheduler->stage != PS_NO_SINGLE)
        return PENSTOCK_EPENDING;
    if (!ps_claim(scheduler->engine->channel, job->tag, PS_NO_FLIGHT))
        return 0;
    /* Decode it again, because measuring has resolved the shapes of `job`. */
    scheduler->single_entry = ps_run_queue_pop(scheduler->backlog, queue);
    scheduler->stage = PS_CLAIMED;
    return decode(scheduler, &scheduler->single, scheduler->single_entry)
               ? 0
               : fail_malformed(scheduler);
}

/* A pipeline's long kernels could otherwise take every frame, and hold up the other pipelines
 * although the device has room for them. */
static bool must_leave_last_frame(const struct ps_scheduler *scheduler, struct ps_run_queue *queue)
{
    const struct ps_engine *engine = scheduler->engine;
    uint32_t peers = scheduler->registry->pipelines_by_priority[queue->priority];
    return ps_engine_free_frames(engine) == 1 && engine->depth >= MIN_DEPTH_FOR_SPARE_FRAME &&
           peers > 1 && ps_engine_flights_of(engine, &pipeline_of(queue)->loaded) > 0;
}

/* The queue of this priority that has a batch to start, or NULL. */
static struct ps_run_queue *find_due(struct ps_scheduler *scheduler, uint32_t priority,
                                     uint64_t now)
{
    struct ps_backlog *backlog = scheduler->backlog;
    struct ps_run_queue *queue = ps_backlog_due(backlog, priority, now);
    while (queue) {
        if (!ps_is_on_offer(scheduler->engine->channel, ps_queue_entry_tag(queue->first))) {
            find_offer(scheduler, queue);
            ps_backlog_requeue(backlog, queue);
            queue = ps_backlog_due(backlog, priority, now);
        } else if (scheduler->retired_count < pipeline_of(queue)->skipped_until ||
                   must_leave_last_frame(scheduler, queue)) {
            queue = ps_backlog_due_after(queue, now);
        } else {
            break;
        }
    }
    return queue;
}

/* The most urgent due queue wins, unless a lower priority has been passed MAX_TIMES_PASSED times.
 * While a single batch has begun, only more urgent queues are considered. */
static int choose(struct ps_scheduler *scheduler, uint64_t now, struct ps_run_queue **chosen)
{
    uint32_t end = scheduler->stage == PS_BEGUN
                       ? ps_registration_of(scheduler->single.pipeline)->queue.priority
                       : PS_PRIORITY_COUNT;
    for (uint32_t priority = 0; priority < end; priority++) {
        if (*chosen && scheduler->times_passed[priority] < MAX_TIMES_PASSED)
            continue;
        struct ps_run_queue *queue = find_due(scheduler, priority, now);
        int status = queue && is_outranked(scheduler, priority)
                         ? ps_engine_admit_outranked(scheduler->engine, *chosen != NULL)
                         : 0;
        if (status != 0 && status != PENSTOCK_EPENDING)
            return status;
        if (queue && status == 0)
            *chosen = queue;
    }
    return *chosen ? 0 : PENSTOCK_EPENDING;
}

static void note_passed(struct ps_scheduler *scheduler, uint32_t by, uint64_t now)
{
    scheduler->times_passed[by] = 0;
    for (uint32_t priority = by + 1; priority < PS_PRIORITY_COUNT; priority++)
        if (scheduler->times_passed[priority] < MAX_TIMES_PASSED &&
            ps_backlog_due(scheduler->backlog, priority, now))
            scheduler->times_passed[priority]++;
}

/* A single batch with a deadline waits until no kernel is in its way, so it would starve if
 * groups could overtake it. */
static bool may_be_passed(const struct ps_scheduler *scheduler)
{
    return scheduler->stage == PS_BEGUN && !scheduler->single.alone &&
           scheduler->single.deadline == PS_NEVER && !scheduler->engine->channel->dismissed;
}

int ps_scheduler_advance(struct ps_scheduler *scheduler, uint64_t now,
                         const struct ps_flight **ended)
{
    bool has_single = scheduler->stage != PS_NO_SINGLE;
    int status = has_single ? advance_single(scheduler, ended) : PENSTOCK_EPENDING;
    if (has_single && (status != PENSTOCK_EPENDING || !may_be_passed(scheduler)))
        return status;
    struct ps_run_queue *queue = NULL;
    status = choose(scheduler, now, &queue);
    if (status == 0)
        status = start(scheduler, queue, now);
    if (status != 0)
        return has_single && status == PENSTOCK_EAGAIN ? PENSTOCK_EPENDING : status;
    ps_backlog_requeue(scheduler->backlog, queue);
    note_passed(scheduler, queue->priority, now);
    return scheduler->stage == PS_CLAIMED ? advance_single(scheduler, ended) : 0;
}
