#include "client/pipeline.h"

#include "client/intake.h"

#include <stdlib.h>

enum {
    DEFAULT_QUEUE_LIMIT = 1024,
    DEFAULT_TIMEOUT_MS = 30000,
    DEFAULT_MAX_ATTEMPTS = 3,
    DEFAULT_FAULT_LIMIT = 5,
    DEFAULT_FORGIVE_MS = 10000
};

static const struct ps_struct_kind options_kind =
    PS_STRUCT_KIND(penstock_pipeline_options, PENSTOCK_PIPELINE_INIT, forgive_ms);

void ps_pipeline_free(penstock_pipeline *pipeline)
{
    for (size_t i = 0; i < pipeline->slot_count; i++)
        ps_store_drop(&pipeline->runtime->store, &pipeline->constants[i]);
    free(pipeline->constants);
    ps_bytes_free(&pipeline->load_record);
    free(pipeline);
}

static void on_gone(struct ps_resident *resident)
{
    penstock_pipeline *pipeline = PS_CONTAINER(resident, penstock_pipeline, resident);
    ps_id_table_remove(&pipeline->runtime->pipelines, pipeline->id);
    ps_pipeline_free(pipeline);
}

void ps_pipeline_unref(penstock_pipeline *pipeline)
{
    if (--pipeline->references > 0)
        return;
    ps_lineup_unref(pipeline->lineup);
    ps_resident_remove(&pipeline->resident);
}

void ps_pipeline_tell_of_room(penstock_pipeline *pipeline)
{
    penstock_runtime *runtime = pipeline->runtime;
    if (!pipeline->options.on_queue_room || pipeline->released || runtime->closing)
        return;
    pthread_mutex_unlock(&runtime->lock);
    pipeline->options.on_queue_room(pipeline, pipeline->options.user);
    pthread_mutex_lock(&runtime->lock);
}

static void run_room_task(struct ps_task *task)
{
    penstock_pipeline *pipeline = PS_CONTAINER(task, penstock_pipeline, room_task);
    /* If a callback has taken the room, the wish stands until the next batch ends. */
    if (ps_pipeline_has_room(pipeline)) {
        pipeline->room_wanted = false;
        ps_pipeline_tell_of_room(pipeline);
    }
    ps_pipeline_unref(pipeline);
}

void ps_pipeline_offer_room(penstock_pipeline *pipeline)
{
    if (pipeline->room_wanted && pipeline->options.on_queue_room &&
        ps_pipeline_has_room(pipeline) &&
        ps_tasks_post(&pipeline->runtime->tasks, &pipeline->room_task))
        pipeline->references++;
}

static int reserve_shadows(const penstock_pipeline *pipeline, struct ps_error *error)
{
    penstock_runtime *runtime = pipeline->runtime;
    for (size_t i = 0; i < pipeline->lineup->plan.slot_count; i++)
        if (pipeline->lineup->plan.slots[i].kind == PENSTOCK_SLOT_INOUT)
            return ps_shadow_area_reserve(&runtime->shadows, runtime->options.shadow_bytes, error);
    return 0;
}

static int store_constants(penstock_pipeline *pipeline, struct ps_error *error)
{
    struct ps_plan *plan = &pipeline->lineup->plan;
    pipeline->constants = calloc(ps_max(plan->slot_count, 1), sizeof *pipeline->constants);
    if (!pipeline->constants)
        return ps_fail_no_memory(error);
    pipeline->slot_count = plan->slot_count;
    for (size_t i = 0; i < plan->slot_count; i++) {
        struct ps_plan_slot *slot = &plan->slots[i];
        if (slot->data && ps_store_put(&pipeline->runtime->store, "a constant", slot->data,
                                       slot->data_size, &pipeline->constants[i], error) != 0)
            return ps_error_wrap(error, "slot \"%s\"", slot->name);
        slot->data = NULL;
    }
    return 0;
}

static int encode_load_record(penstock_pipeline *pipeline, struct ps_error *error)
{
    const struct ps_plan *plan = &pipeline->lineup->plan;
    struct ps_bytes *record = &pipeline->load_record;
    struct ps_wire_pipeline head = {.header = {.type = PS_REQUEST_LOAD_PIPELINE},
                                    .slot_count = plan->slot_count,
                                    .checked = pipeline->options.flags & PENSTOCK_PIPELINE_CHECKED};
    ps_bytes_put(record, &head, sizeof head);
    for (size_t i = 0; i < plan->slot_count; i++) {
        struct ps_wire_slot slot = {.kind = plan->slots[i].kind,
                                    .flags = plan->slots[i].flags,
                                    .item_bytes = plan->slots[i].item_bytes,
                                    .constant = pipeline->constants[i].place};
        ps_bytes_put(record, &slot, sizeof slot);
    }
    return record->failed ? ps_fail_no_memory(error) : 0;
}

static int take_options(const penstock_pipeline_options *given, penstock_pipeline_options *options,
                        struct ps_error *error)
{
    int status = ps_take_struct(&options_kind, options, given, error);
    if (status == 0)
        status = ps_check_flags(options->flags,
                                PENSTOCK_PIPELINE_UNORDERED | PENSTOCK_PIPELINE_CHECKED |
                                    PENSTOCK_PIPELINE_NO_REPLAY,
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

static int prepare(penstock_pipeline *pipeline, const penstock_pipeline_options *given,
                   struct ps_error *error)
{
    penstock_pipeline_options *options = &pipeline->options;
    int status = take_options(given, options, error);
    if (status == 0)
        status = ps_plan_make(&pipeline->lineup->plan, pipeline->runtime, options, error);
    options->slots = NULL;
    options->launches = NULL;
    options->flags |= pipeline->runtime->checks_all ? PENSTOCK_PIPELINE_CHECKED : 0;
    if (status == 0)
        status = reserve_shadows(pipeline, error);
    if (status == 0)
        status = store_constants(pipeline, error);
    return status == 0 ? encode_load_record(pipeline, error) : status;
}

static int send_to_workers(penstock_pipeline *pipeline, struct ps_error *error)
{
    penstock_runtime *runtime = pipeline->runtime;
    pthread_mutex_lock(&runtime->lock);
    int status = ps_check_working(runtime);
    if (status == 0 && !ps_id_table_add(&runtime->pipelines, pipeline, &pipeline->id))
        status = ps_fail_no_memory(error);
    else if (status == 0 && (status = ps_lineup_enter(pipeline->lineup, pipeline->id, error)) != 0)
        ps_id_table_remove(&runtime->pipelines, pipeline->id);
    if (status != 0)
        return ps_leave(runtime, status);

    pipeline->resident =
        (struct ps_resident){.runtime = runtime,
                             .load_record = (void *)pipeline->load_record.data,
                             .load_size = pipeline->load_record.size,
                             .drop_record = {PS_REQUEST_DROP_PIPELINE, pipeline->id, 0},
                             .on_gone = on_gone};
    pipeline->resident.load_record->object = pipeline->id;
    ps_resident_add(&pipeline->resident);
    ps_lineup_send(pipeline->lineup);
    return ps_leave(runtime, 0);
}

int penstock_pipeline_create(penstock_runtime *runtime, const penstock_pipeline_options *options,
                             penstock_pipeline **pipeline)
{
    struct ps_error *error = ps_thread_error();
    if (!pipeline)
        return PS_FAIL_NULL("pipeline");
    *pipeline = NULL;
    /* A forked child must not get as far as the store, which it shares with its parent. */
    int status = runtime ? ps_check_owner(runtime) : PS_FAIL_NULL("runtime");
    if (status != 0)
        return status;

    penstock_pipeline *made = malloc(sizeof *made);
    if (!made)
        return ps_fail_no_memory(error);
    *made = (penstock_pipeline){.runtime = runtime,
                                .lineup = ps_lineup_new(runtime),
                                .references = 1,
                                .room_task.run = run_room_task,
                                .shadow_waiter.pipeline = made};
    status = made->lineup ? prepare(made, options, error) : ps_fail_no_memory(error);
    if (status == 0)
        status = send_to_workers(made, error);
    if (status != 0) {
        ps_lineup_free(made->lineup);
        ps_pipeline_free(made);
        return status;
    }
    *pipeline = made;
    return 0;
}

static int replace(penstock_pipeline *pipeline, const struct ps_replacement *change,
                   struct ps_error *error)
{
    if (pipeline->released)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the pipeline has been released");
    struct ps_lineup *old = pipeline->lineup;
    struct ps_lineup *next = ps_lineup_new(pipeline->runtime);
    int status = next ? ps_plan_derive(&next->plan, pipeline->runtime, &old->plan, change, error)
                      : ps_fail_no_memory(error);
    if (status == 0)
        status = ps_lineup_enter(next, pipeline->id, error);
    if (status != 0) {
        ps_lineup_free(next);
        return status;
    }
    ps_lineup_send(next);
    pipeline->lineup = next;
    ps_lineup_unref(old);
    return 0;
}

int penstock_pipeline_replace(penstock_pipeline *pipeline, size_t launch, penstock_program *program,
                              const char *kernel)
{
    int status = pipeline ? ps_enter(pipeline->runtime) : PS_FAIL_NULL("pipeline");
    if (status != 0)
        return status;
    status = ps_check_working(pipeline->runtime);
    if (status == 0)
        status =
            replace(pipeline, &(struct ps_replacement){launch, program, kernel}, ps_thread_error());
    return ps_leave(pipeline->runtime, status);
}

void penstock_pipeline_release(penstock_pipeline *pipeline)
{
    if (!pipeline || ps_enter(pipeline->runtime) != 0)
        return;
    penstock_runtime *runtime = pipeline->runtime;
    if (!pipeline->released) {
        pipeline->released = true;
        runtime->suspended_pipelines -= pipeline->suspended;
        ps_pipeline_unref(pipeline);
    }
    ps_leave(runtime, 0);
}
