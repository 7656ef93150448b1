#include "client/pipeline/pipeline.h"

#include "base/abi.h"
#include "base/clock.h"
#include "client/pipeline/affinity.h"
#include "client/plan/variable_slots.h"

#include <stdlib.h>

enum {
    DEFAULT_QUEUE_LIMIT = 1024,
    DEFAULT_TIMEOUT_MS = 30000,
    DEFAULT_MAX_ATTEMPTS = 3,
    DEFAULT_FAULT_LIMIT = 5,
    DEFAULT_FORGIVE_MS = 10000
};

static const struct ps_struct_kind options_kind =
    PS_STRUCT_KIND(penstock_pipeline_options, PENSTOCK_PIPELINE_INIT, device);

static void free_pipeline(penstock_pipeline *pipeline)
{
    for (size_t i = 0; i < pipeline->slot_count; i++)
        ps_store_drop(&pipeline->set->memory->store, &pipeline->states[i]);
    free(pipeline->states);
    ps_bytes_free(&pipeline->load_record);
    free(pipeline);
}

void ps_pipelines_init(struct ps_pipeline_set *set, struct ps_device_set *devices,
                       struct ps_program_set *programs)
{
    set->core = devices->core;
    set->memory = devices->memory;
    set->devices = devices;
    set->programs = programs;
    set->records = devices->records;
}

void ps_pipelines_free(struct ps_pipeline_set *set)
{
    ps_batch_table_free(&set->batches);
    ps_range_sets_free(&set->pageable_ranges);
    ps_members_free_cached(set->memory);
    for (uint32_t id = 0; id < set->by_id.capacity; id++)
        if (set->by_id.items[id])
            free_pipeline(set->by_id.items[id]);
    for (uint32_t id = 0; id < set->versions.capacity; id++)
        ps_version_free(set->versions.items[id]);
    ps_id_table_free(&set->by_id);
    ps_id_table_free(&set->versions);
}

static void on_gone(struct ps_remote_object *remote)
{
    penstock_pipeline *pipeline = PS_CONTAINER(remote, penstock_pipeline, remote);
    ps_id_table_remove(&pipeline->set->by_id, pipeline->id);
    free_pipeline(pipeline);
}

void ps_pipeline_unref(penstock_pipeline *pipeline)
{
    if (--pipeline->references > 0)
        return;
    ps_feed_close(&pipeline->feed);
    ps_members_free_cached(pipeline->set->memory);
    ps_unbind_pipeline(pipeline);
    ps_version_unref(pipeline->version);
    ps_remote_object_remove(&pipeline->remote);
}

static void call_on_queue_room(penstock_pipeline *pipeline)
{
    struct ps_pipeline_set *set = pipeline->set;
    if (!pipeline->options.on_queue_room || pipeline->released || set->core->closing)
        return;
    ps_unlock(set->core);
    pipeline->options.on_queue_room(pipeline, pipeline->options.user);
    ps_lock(set->core);
}

static const struct ps_waiter_ops waiter_ops = {ps_pipeline_ref, ps_pipeline_unref,
                                                call_on_queue_room};

static void run_space_task(struct ps_task *task)
{
    penstock_pipeline *pipeline = PS_CONTAINER(task, penstock_pipeline, space_task);
    /* If a callback has taken the space, on_queue_room stays owed until the next batch ends. */
    if (ps_pipeline_has_space(pipeline)) {
        pipeline->space_wanted = false;
        call_on_queue_room(pipeline);
    }
    ps_pipeline_unref(pipeline);
}

void ps_pipeline_notify_space(penstock_pipeline *pipeline)
{
    if (pipeline->space_wanted && pipeline->options.on_queue_room &&
        ps_pipeline_has_space(pipeline) &&
        ps_tasks_post(&pipeline->core->tasks, &pipeline->space_task))
        ps_pipeline_ref(pipeline);
}

static int reserve_shadows(const penstock_pipeline *pipeline, struct ps_error *error)
{
    struct ps_pipeline_set *set = pipeline->set;
    const struct ps_plan *plan = &pipeline->version->plan;
    uint64_t space =
        set->core->options.shadow_bytes / PENSTOCK_BUFFER_ALIGNMENT * PENSTOCK_BUFFER_ALIGNMENT;
    for (const struct ps_plan_slot *slot = plan->slots; slot < plan->slots + plan->slot_count;
         slot++) {
        uint64_t size = ps_slot_is_committed(slot->kind, slot->flags) ? slot->data_size : 0;
        if (size > space)
            return PS_FAIL(error, PENSTOCK_E2BIG,
                           "the state \"%s\" does not fit in a shadow_bytes of %ju: raise that, or "
                           "make it UNCOMMITTED",
                           slot->name, (uintmax_t)set->core->options.shadow_bytes);
        space -= ps_shadow_size(size);
    }
    return plan->has_shadows ? ps_shadow_area_reserve(&set->memory->shadows,
                                                      set->core->options.shadow_bytes, error)
                             : 0;
}

static int store_state(penstock_pipeline *pipeline, const struct ps_plan_slot *slot,
                       struct ps_stored *stored, struct ps_error *error)
{
    struct ps_pipeline_set *set = pipeline->set;
    if (pipeline->options.flags & PENSTOCK_PIPELINE_UNORDERED)
        return PS_FAIL(error, PENSTOCK_EINVAL, "a pipeline with state cannot be UNORDERED");
    if (pipeline->options.flags & PENSTOCK_PIPELINE_SKIP_FAILED &&
        pipeline->options.max_attempts == 1)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "SKIP_FAILED needs a second attempt, for batches that ran on the state of "
                       "one that failed");
    if (slot->data_size > set->devices->facts.memory_bytes)
        return PS_FAIL(error, PENSTOCK_E2BIG, "it has %ju bytes, but the device has %ju",
                       (uintmax_t)slot->data_size, (uintmax_t)set->devices->facts.memory_bytes);
    pipeline->has_state = true;
    if (ps_slot_is_committed(slot->kind, slot->flags))
        return ps_store_put_mapped(&set->memory->store, "state", slot->data, slot->data_size,
                                   stored, error);
    pipeline->has_uncommitted_state = true;
    stored->place = (struct ps_wire_range){PS_UNBOUND, slot->data_size};
    return slot->data ? ps_store_put(&set->memory->store, "state", slot->data, slot->data_size,
                                     stored, error)
                      : 0;
}

/* `own` gets the constants that are made here, for the caller to release. */
static int store_data(penstock_pipeline *pipeline, penstock_constant **own, struct ps_error *error)
{
    struct ps_plan *plan = &pipeline->version->plan;
    pipeline->states = calloc(ps_max(plan->slot_count, 1), sizeof *pipeline->states);
    if (!pipeline->states)
        return ps_fail_no_memory(error);
    pipeline->slot_count = plan->slot_count;
    for (size_t i = 0; i < plan->slot_count; i++) {
        struct ps_plan_slot *slot = &plan->slots[i];
        int status = 0;
        if (slot->kind == PENSTOCK_SLOT_STATE) {
            void *initialiser = NULL;
            if (!slot->data && (status = ps_read_initialiser(plan, i, &initialiser, error)) == 0)
                slot->data = initialiser;
            if (status == 0)
                status = store_state(pipeline, slot, &pipeline->states[i], error);
            free(initialiser);
        } else if (slot->kind == PENSTOCK_SLOT_CONSTANT && !slot->constant) {
            status = penstock_constant_create(pipeline->core->runtime, slot->data, slot->data_size,
                                              &own[i]);
            slot->constant = own[i];
        }
        if (status != 0)
            return ps_error_wrap(error, "slot \"%s\"", slot->name);
        slot->data = NULL;
    }
    return 0;
}

static int encode_load_record(penstock_pipeline *pipeline, struct ps_error *error)
{
    const struct ps_plan *plan = &pipeline->version->plan;
    struct ps_bytes *record = &pipeline->load_record;
    struct ps_wire_pipeline head = {
        .header = {.type = PS_REQUEST_LOAD_PIPELINE},
        .slot_count = plan->slot_count,
        .checked = pipeline->options.flags & PENSTOCK_PIPELINE_CHECKED,
        .replays = pipeline->options.max_attempts > 1 && !pipeline->has_uncommitted_state,
        .rank = (uint64_t)(PENSTOCK_PRIORITY_URGENT - pipeline->options.priority),
        .group_limit = pipeline->options.group_limit,
        .group_delay = pipeline->options.group_delay_us * PS_MICROSECOND,
        .time_limit = ps_limit_of(pipeline->options.timeout_ms)};
    memcpy(head.name, pipeline->records.name, sizeof head.name);
    ps_bytes_put(record, &head, sizeof head);
    for (size_t i = 0; i < plan->slot_count; i++) {
        struct ps_wire_slot slot = {.kind = plan->slots[i].kind,
                                    .flags = plan->slots[i].flags,
                                    .item_bytes = plan->slots[i].item_bytes,
                                    .element_size = plan->slots[i].element_size,
                                    .length = plan->slots[i].length,
                                    .state = pipeline->states[i].place};
        ps_bytes_put(record, &slot, sizeof slot);
    }
    for (size_t i = 0; i < plan->slot_count; i++)
        ps_bytes_put_string(record, plan->slots[i].name);
    if (record->failed)
        return ps_fail_no_memory(error);
    pipeline->slots = (const void *)(record->data + sizeof head);
    return 0;
}

static int take_options(const penstock_pipeline_options *given, penstock_pipeline_options *options,
                        struct ps_error *error)
{
    int status = ps_take_struct(&options_kind, options, given, error);
    if (status == 0)
        status =
            ps_check_flags(options->flags,
                           PENSTOCK_PIPELINE_UNORDERED | PENSTOCK_PIPELINE_CHECKED |
                               PENSTOCK_PIPELINE_NO_REPLAY | PENSTOCK_PIPELINE_SKIP_FAILED |
                               PENSTOCK_PIPELINE_CONCURRENT | PENSTOCK_PIPELINE_TRANSIENT_VARIABLES,
                           "a pipeline", error);
    if (status != 0)
        return status;
    if (options->queue_limit > PENSTOCK_MAX_QUEUE_LIMIT)
        return PS_FAIL(error, PENSTOCK_E2BIG, "queue_limit is at most %u",
                       PENSTOCK_MAX_QUEUE_LIMIT);
    bool no_replay = options->flags & PENSTOCK_PIPELINE_NO_REPLAY;
    if (no_replay && options->max_attempts > 1)
        return PS_FAIL(error, PENSTOCK_EINVAL, "with NO_REPLAY, max_attempts cannot be %u",
                       options->max_attempts);
    ps_default(&options->queue_limit, DEFAULT_QUEUE_LIMIT);
    ps_default(&options->timeout_ms, DEFAULT_TIMEOUT_MS);
    ps_default(&options->max_attempts, no_replay ? 1 : DEFAULT_MAX_ATTEMPTS);
    ps_default(&options->fault_limit, DEFAULT_FAULT_LIMIT);
    ps_default(&options->forgive_ms, DEFAULT_FORGIVE_MS);
    return 0;
}

static int check_scheduling(const struct ps_pipeline_set *set, penstock_pipeline_options *options,
                            struct ps_error *error)
{
    if (options->priority < PENSTOCK_PRIORITY_BACKGROUND ||
        options->priority > PENSTOCK_PRIORITY_URGENT)
        return PS_FAIL(error, PENSTOCK_ENOTSUP,
                       "the priority is %d, and not BACKGROUND, NORMAL or URGENT",
                       options->priority);
    if (options->group_limit > PENSTOCK_MAX_GROUP_LIMIT)
        return PS_FAIL(error, PENSTOCK_E2BIG, "group_limit is at most %d, and 1 turns groups off",
                       PENSTOCK_MAX_GROUP_LIMIT);
    if (options->group_delay_us > PENSTOCK_MAX_GROUP_DELAY_US)
        return PS_FAIL(error, PENSTOCK_E2BIG, "group_delay_us is at most %d",
                       PENSTOCK_MAX_GROUP_DELAY_US);
    if (2 * options->group_delay_us > set->core->options.worker_timeout_ms * UINT64_C(1000))
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "group_delay_us is more than half of worker_timeout_ms, so a worker that "
                       "waits would look stuck");
    ps_default(&options->group_limit, PENSTOCK_MAX_GROUP_LIMIT);
    /* A group that is larger than the queue could never fill, and would always wait out its
     * delay. */
    if (options->group_delay_us > 0)
        options->group_limit = (uint32_t)ps_min(options->group_limit, options->queue_limit);
    return 0;
}

static int take_name(penstock_pipeline *pipeline, struct ps_error *error)
{
    const struct ps_plan *plan = &pipeline->version->plan;
    const char *name = pipeline->options.name;
    pipeline->options.name = NULL;
    if (name && strnlen(name, PENSTOCK_MAX_NAME_BYTES + 1) > PENSTOCK_MAX_NAME_BYTES)
        return PS_FAIL(error, PENSTOCK_E2BIG, "the pipeline's name is longer than %d bytes",
                       PENSTOCK_MAX_NAME_BYTES);
    ps_format(pipeline->records.name, sizeof pipeline->records.name, "%s",
              name && name[0] ? name : plan->launches[0].kernel->public.name);
    return 0;
}

static int prepare(penstock_pipeline *pipeline, const penstock_pipeline_options *given,
                   penstock_constant **own, struct ps_error *error)
{
    penstock_pipeline_options *options = &pipeline->options;
    int status = take_options(given, options, error);
    if (status == 0)
        status = check_scheduling(pipeline->set, options, error);
    if (status == 0)
        status = ps_plan_make(&pipeline->version->plan, pipeline->set->devices, options, error);
    if (status == 0)
        status = take_name(pipeline, error);
    ps_waiters_init(&pipeline->waiters, options->priority, pipeline, &waiter_ops);
    pipeline->feed.limit = options->queue_limit;
    options->slots = NULL;
    options->launches = NULL;
    options->flags |= pipeline->core->checks_all ? PENSTOCK_PIPELINE_CHECKED : 0;
    if (status == 0)
        status = reserve_shadows(pipeline, error);
    if (status == 0)
        status = store_data(pipeline, own, error);
    return status == 0 ? encode_load_record(pipeline, error) : status;
}

static int send_to_workers(penstock_pipeline *pipeline, struct ps_error *error)
{
    struct ps_pipeline_set *set = pipeline->set;
    pthread_mutex_lock(&set->core->lock);
    struct ps_device_ctx *bound_device = NULL;
    int status = ps_check_working(set->devices);
    if (status == 0)
        status = ps_choose_bound_device(pipeline, &bound_device, error);
    pipeline->has_named_device = pipeline->options.device != NULL;
    pipeline->options.device = NULL;
    if (status == 0 && !ps_id_table_add(&set->by_id, pipeline, &pipeline->id))
        status = ps_fail_no_memory(error);
    else if (status == 0 &&
             (status = ps_version_enter(pipeline->version, pipeline->id, error)) != 0)
        ps_id_table_remove(&set->by_id, pipeline->id);
    if (status != 0)
        return ps_leave(set->core, status);

    pipeline->remote =
        (struct ps_remote_object){.devices = set->devices,
                                  .load_record = (void *)pipeline->load_record.data,
                                  .load_size = pipeline->load_record.size,
                                  .drop_record = {PS_REQUEST_DROP_PIPELINE, pipeline->id, 0},
                                  .on_gone = on_gone};
    pipeline->remote.load_record->object = pipeline->id;
    ps_bind_pipeline(pipeline, bound_device);
    return ps_leave(set->core, 0);
}

int penstock_pipeline_create(penstock_runtime *runtime, const penstock_pipeline_options *options,
                             penstock_pipeline **pipeline)
{
    struct ps_error *error = ps_thread_error();
    if (!pipeline)
        return PS_FAIL_NULL("pipeline");
    *pipeline = NULL;
    if (!runtime)
        return PS_FAIL_NULL("runtime");
    struct ps_pipeline_set *set = ps_pipelines_of(runtime);
    /* A forked child must not get as far as the store, which it shares with its parent. */
    int status = ps_check_owner(set->core);
    if (status != 0)
        return status;

    penstock_pipeline *made = aligned_alloc(alignof(penstock_pipeline), sizeof *made);
    if (!made)
        return ps_fail_no_memory(error);
    *made = (penstock_pipeline){
        .feed = {made, PS_CALLBACK_THREAD, .waiters = &made->waiters, .tasks = &set->core->tasks},
        .core = set->core,
        .set = set,
        .version = ps_version_new(set),
        .references = 1,
        .space_task.run = run_space_task};
    penstock_constant *own[PENSTOCK_MAX_SLOTS] = {NULL};
    status = made->version ? prepare(made, options, own, error) : ps_fail_no_memory(error);
    if (status == 0)
        status = send_to_workers(made, error);
    for (size_t i = 0; i < PENSTOCK_MAX_SLOTS; i++)
        penstock_constant_release(own[i]);
    if (status != 0) {
        ps_version_free(made->version);
        free_pipeline(made);
        return status;
    }
    *pipeline = made;
    return 0;
}

void penstock_pipeline_release(penstock_pipeline *pipeline)
{
    if (!pipeline || ps_enter(pipeline->core) != 0)
        return;
    struct ps_pipeline_set *set = pipeline->set;
    if (!pipeline->released) {
        pipeline->released = true;
        set->suspended_count -= pipeline->suspended;
        ps_pipeline_unref(pipeline);
    }
    ps_unlock(set->core);
}
