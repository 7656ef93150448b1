#include "worker/engine/arguments.h"

#include "worker/engine/layout.h"

static void list_pointers(const struct ps_loaded_pipeline *pipeline,
                          struct ps_loaded_launch *launch)
{
    launch->pointer_count = 0;
    for (uint16_t i = 0; i < launch->layout.param_count; i++) {
        struct ps_wire_param param = launch->layout.params[i];
        if (ps_is_address(pipeline, param))
            launch->pointers[launch->pointer_count++] = (struct ps_pointer_param){
                i, param.offset,
                param.slot == PS_WORKSPACE ? (uint16_t)pipeline->slot_count : param.slot};
    }
}

void ps_arguments_plan(const struct ps_loaded_pipeline *pipeline, struct ps_loaded_version *version)
{
    version->range_count = 1;
    for (uint32_t i = 0; i < pipeline->slot_count; i++)
        version->range_count += ps_slot_is_pointer(pipeline->slots[i].kind);
    version->entry_bytes = 0;
    for (uint32_t i = 0; i < version->launch_count; i++) {
        struct ps_loaded_launch *launch = &version->launches[i];
        launch->table = version->entry_bytes;
        launch->stride = (uint32_t)ps_round_up(
            sizeof(struct penstock_member) + ps_launch_bytes(&launch->layout, version->range_count),
            16);
        version->entry_bytes += launch->stride;
        list_pointers(pipeline, launch);
    }
}

void ps_arguments_find_ranges(const struct ps_job *job, uint32_t index,
                              struct ps_batch_ranges *ranges)
{
    uint32_t count = job->pipeline->slot_count;
    for (uint32_t i = 0; i < count; i++) {
        if (!ps_slot_is_pointer(job->pipeline->slots[i].kind))
            continue;
        struct ps_device_span span = ps_layout_find(job, i);
        ranges->of[i] = (struct penstock_range){span.address, (span.address ? span.size : 0) |
                                                                  ps_read_only_bit(job, i)};
    }
    ranges->of[count] = (struct penstock_range){job->layout.workspaces[index],
                                                job->launches[index].shape.workspace_bytes};
}

/* Outside its live range, scratch has another slot's bytes, or an earlier batch's. */
static bool is_live(const struct ps_job *job, uint32_t slot, uint32_t step)
{
    struct ps_live_range live = job->version->live_ranges[slot];
    return !ps_job_is_scratch(job, slot) || (live.first <= step && step < live.end);
}

/* Each pointer slot has a range, in order, and the workspace has the last. */
void ps_arguments_list_ranges(const struct ps_job *job, uint32_t index,
                              const struct ps_batch_ranges *ranges, struct penstock_range *list)
{
    uint32_t step = job->launches[index].layout->step;
    for (uint32_t i = 0; i < job->pipeline->slot_count; i++)
        if (ps_slot_is_pointer(job->pipeline->slots[i].kind))
            *list++ = is_live(job, i, step) ? ranges->of[i] : (struct penstock_range){0};
    *list = ranges->of[job->pipeline->slot_count];
}

char *ps_arguments_write(const struct ps_job *job, uint32_t index,
                         const struct penstock_guard *guard, char *entry)
{
    const struct ps_launch *launch = &job->launches[index];
    const uint32_t *grid = launch->shape.grid;
    struct ps_batch_ranges ranges;
    ps_arguments_find_ranges(job, index, &ranges);
    struct ps_launch_values values = {
        {{grid[0], grid[1], grid[2]}, (uint32_t)ps_shape_blocks(&launch->shape)},
        launch->arguments,
        &ranges,
        guard};
    return ps_arguments_fill(job, index, &values, entry);
}
