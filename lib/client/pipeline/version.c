#include "client/pipeline/version.h"

#include "client/pipeline/pipeline.h"

#include <stdlib.h>

struct ps_pipeline_version *ps_version_new(struct ps_pipeline_set *set)
{
    struct ps_pipeline_version *version = malloc(sizeof *version);
    if (version)
        *version = (struct ps_pipeline_version){.set = set, .references = 1};
    return version;
}

void ps_version_free(struct ps_pipeline_version *version)
{
    if (!version)
        return;
    for (struct ps_node *spare; (spare = ps_list_pop(&version->spare_batches));)
        free(spare);
    ps_bytes_free(&version->load_record);
    ps_template_free(&version->template);
    ps_plan_free(&version->plan);
    free(version);
}

static void on_gone(struct ps_remote_object *remote)
{
    struct ps_pipeline_version *version = PS_CONTAINER(remote, struct ps_pipeline_version, remote);
    for (size_t i = 0; i < version->plan.launch_count; i++)
        ps_program_unref(version->plan.launches[i].program);
    ps_id_table_remove(&version->set->versions, version->id);
    ps_version_free(version);
}

void ps_version_retire(struct ps_pipeline_version *version)
{
    version->is_retired = true;
    for (size_t i = 0; i < version->plan.slot_count; i++)
        if (version->plan.slots[i].constant)
            ps_constant_disown(version->plan.slots[i].constant);
}

void ps_version_unref(struct ps_pipeline_version *version)
{
    if (--version->references > 0)
        return;
    if (!version->is_retired)
        ps_version_retire(version);
    /* The list is copied, because the removal has to come first and can free the version. */
    penstock_constant *constants[PENSTOCK_MAX_SLOTS];
    size_t count = 0;
    for (size_t i = 0; i < version->plan.slot_count; i++)
        if (version->plan.slots[i].constant)
            constants[count++] = version->plan.slots[i].constant;
    ps_remote_object_remove(&version->remote);
    /* The constants do not wait for the workers' replies, so that their device memory is free for
     * whatever the user makes next. */
    for (size_t i = 0; i < count; i++)
        ps_constant_unref(constants[i]);
}

/* Whether kernels may access the slot in the pool, with no copy. A user's kernel never does: it
 * could stray into other buffers, and would cross PCIe for every access. */
static bool is_zero_copy(const struct ps_plan *plan, size_t index)
{
    const struct ps_plan_slot *slot = &plan->slots[index];
    size_t uses = 0;
    bool by_map = true;
    for (const struct ps_plan_launch *launch = plan->launches;
         launch < plan->launches + plan->launch_count; launch++) {
        for (size_t i = 0; i < launch->layout.param_count; i++) {
            uses += launch->layout.params[i].slot == index;
            by_map &= launch->layout.params[i].slot != index ||
                      (launch->operation && launch->operation->streams);
        }
    }
    bool is_plain_output = slot->kind == PENSTOCK_SLOT_OUTPUT && !slot->length &&
                           !(slot->flags & PENSTOCK_SLOT_ZEROED);
    return uses == 1 && by_map &&
           (is_plain_output || (slot->kind == PENSTOCK_SLOT_INPUT && !slot->writable));
}

static void init_remote_object(struct ps_pipeline_version *version)
{
    struct ps_wire_version *record = (void *)version->load_record.data;
    record->header.object = version->id;
    version->remote =
        (struct ps_remote_object){.devices = version->set->devices,
                                  .load_record = &record->header,
                                  .load_size = version->load_record.size,
                                  .drop_record = {PS_REQUEST_DROP_VERSION, version->id, 0},
                                  .on_gone = on_gone,
                                  .crashes = &record->crashes};
}

int ps_version_enter(struct ps_pipeline_version *version, uint32_t pipeline_id,
                     struct ps_error *error)
{
    const struct ps_plan *plan = &version->plan;
    struct ps_bytes *record = &version->load_record;
    struct ps_wire_version head = {.header = {.type = PS_REQUEST_LOAD_VERSION},
                                   .pipeline = pipeline_id,
                                   .launch_count = plan->launch_count,
                                   .traps = plan->traps,
                                   .variable_count = plan->variable_count,
                                   .value_bytes = plan->value_bytes};
    for (size_t i = 0; i < plan->slot_count; i++) {
        head.constants[i] = plan->slots[i].constant ? plan->slots[i].constant->id : 0;
        head.zero_copy[i] = is_zero_copy(plan, i);
    }
    ps_bytes_put(record, &head, sizeof head);
    for (size_t i = 0; i < plan->launch_count; i++) {
        const struct ps_plan_launch *launch = &plan->launches[i];
        char name[PENSTOCK_MAX_NAME_BYTES + 1];
        ps_format(name, sizeof name, "%s", launch->kernel->public.name);
        ps_bytes_put(record, &launch->layout, sizeof launch->layout);
        ps_bytes_put_string(record, name);
        ps_bytes_put_string(record, launch->kernel->symbol);
    }
    for (size_t i = 0; i < plan->variable_count; i++) {
        ps_bytes_put(record, &plan->variables[i].layout, sizeof plan->variables[i].layout);
        ps_bytes_put_string(record, plan->variables[i].global->symbol);
    }
    if (record->failed || !ps_template_make(&version->template, plan) ||
        !ps_id_table_add(&version->set->versions, version, &version->id))
        return ps_fail_no_memory(error);
    for (size_t i = 0; i < plan->launch_count; i++)
        ps_program_hold_for_pipeline(plan->launches[i].program);
    for (size_t i = 0; i < plan->slot_count; i++)
        if (plan->slots[i].constant)
            ps_constant_hold_for_pipeline(plan->slots[i].constant);
    init_remote_object(version);
    version->number = ++version->set->versions_made;
    version->format = ps_entry_format_of(&version->template);
    return 0;
}

void ps_version_send(struct ps_pipeline_version *version, struct ps_device_ctx *only)
{
    const struct ps_plan *plan = &version->plan;
    for (size_t i = 0; i < plan->launch_count; i++)
        ps_remote_object_add(&plan->launches[i].program->remote, only);
    for (size_t i = 0; i < plan->slot_count; i++)
        if (plan->slots[i].constant)
            ps_remote_object_add(&plan->slots[i].constant->remote, only);
    ps_remote_object_add(&version->remote, only);
}

void ps_version_take_limits(struct ps_pipeline_version *version, const struct ps_wire_reply *reply)
{
    version->run_batches = (uint32_t)ps_min(reply->run_batches, PENSTOCK_MAX_GROUP_LIMIT);
    version->run_items = reply->run_items;
    bool forms_runs = version->run_batches > 1 && version->format.layout.stride > 0;
    if (version->forms_runs != forms_runs)
        version->forms_runs = forms_runs;
}

/* The fields that every batch touches come first in the block. */
static struct ps_batch *make_spare(struct ps_pipeline_version *version, penstock_pipeline *pipeline)
{
    size_t slot_count = version->plan.slot_count;
    size_t record_size = version->format.record_size;
    size_t slot_size = sizeof(void *) + 2 * sizeof(uint64_t) + sizeof(struct ps_pageable);
    struct ps_batch *batch = calloc(1, sizeof *batch + slot_count * slot_size + record_size +
                                           sizeof(struct ps_staged) + slot_count);
    if (!batch)
        return NULL;
    batch->pipeline = pipeline;
    batch->version = version;
    batch->bound.buffers = (penstock_buffer **)(batch + 1);
    batch->bound.output_bytes = (uint64_t *)(batch->bound.buffers + slot_count);
    batch->bound.record = (struct ps_wire_batch *)(batch->bound.output_bytes + slot_count);
    batch->bound.needed_bytes = (uint64_t *)batch->bound.record + record_size / sizeof(uint64_t);
    batch->bound.pageable = (struct ps_pageable *)(batch->bound.needed_bytes + slot_count);
    batch->staged = (struct ps_staged *)(batch->bound.pageable + slot_count);
    batch->bound.ranges = (uint8_t *)(batch->staged + 1);
    batch->staged->batch = batch;
    batch->request =
        (struct ps_request){.record = &batch->bound.record->header,
                            .size = record_size,
                            .is_bulk = pipeline->options.priority != PENSTOCK_PRIORITY_URGENT};
    ps_list_append(&version->spare_batches, &batch->in_pipeline);
    return batch;
}

struct ps_batch *ps_version_find_spare(struct ps_pipeline_version *version,
                                       penstock_pipeline *pipeline)
{
    struct ps_node *node = version->spare_batches.first;
    if (!node)
        return make_spare(version, pipeline);
    struct ps_batch *batch = PS_CONTAINER(node, struct ps_batch, in_pipeline);
    /* The next spare may have been idle for long enough to leave the CPU's caches. */
    size_t size = (size_t)((char *)batch->bound.needed_bytes - (char *)batch);
    for (size_t at = 0; node->next && at < size; at += PS_CACHE_LINE_BYTES)
        __builtin_prefetch((char *)node->next + at);
    return batch;
}
