#include "worker/engine/job.h"

/* More than any device has, yet small enough that sums of sizes cannot overflow. */
#define MAX_DEVICE_BYTES (UINT64_C(1) << 52)

static bool binding_is_valid(const struct ps_job *job, uint32_t slot, uint64_t pool_size)
{
    const struct ps_wire_binding *binding = &job->bindings[slot];
    const struct ps_device_span *persistent = ps_job_persistent(job, slot);
    if (binding->view.size == 0)
        return true;
    if (job->pipeline->slots[slot].kind == PENSTOCK_SLOT_LENGTH)
        return false;
    if (binding->directions == 0)
        return job->pipeline->slots[slot].kind == PENSTOCK_SLOT_SCRATCH &&
               binding->view.size <= MAX_DEVICE_BYTES;
    return ps_view_fits(&binding->view, pool_size) &&
           (!persistent ||
            ps_range_fits(binding->slot_offset, binding->view.size, persistent->size));
}

static bool check_host_ranges(const struct ps_job *job, uint64_t pool_size)
{
    uint64_t shadow_bytes = 0;
    for (uint32_t i = 0; i < job->pipeline->slot_count; i++) {
        if (!binding_is_valid(job, i, pool_size))
            return false;
        shadow_bytes +=
            ps_shadow_size(ps_shadowed_bytes(&job->pipeline->slots[i], &job->bindings[i]));
    }
    return ps_job_shadow_fits(job, shadow_bytes);
}

static void find_entries(struct ps_job *job, struct ps_wire_batch *batch)
{
    struct ps_run_memory *runs = job->memory->runs;
    if (batch->followers == PS_STILL_OPEN && batch->entry_offset < PS_ALL_ENTRY_BYTES)
        batch->followers = ps_run_seal(ps_run_length(runs, batch->entry_offset)) - 1;
    job->batch_count = 1 + (uint32_t)ps_min(batch->followers, PENSTOCK_MAX_GROUP_LIMIT - 1);
    bool fits =
        batch->followers > 0 && batch->entry_offset % alignof(struct ps_run_entry) == 0 &&
        ps_range_fits(batch->entry_offset, (uint64_t)job->batch_count * job->version->runs.stride,
                      PS_ALL_ENTRY_BYTES);
    job->entries = fits ? runs->entries + batch->entry_offset : NULL;
}

bool ps_job_decode(struct ps_job *job, struct ps_loaded_pipeline *pipeline,
                   struct ps_loaded_version *version, const struct ps_device_memory *memory,
                   uint64_t pool_size, char *request)
{
    struct ps_wire_batch *batch = (void *)request;
    job->version = version;
    job->pipeline = pipeline;
    job->tag = batch->header.tag;
    job->items = batch->items;
    job->has_launches = batch->items > 0 || batch->has_launches;
    job->deadline = batch->deadline;
    job->seq = batch->seq;
    job->alone = batch->alone != 0;
    job->is_suspect = batch->is_suspect != 0;
    job->group_cap = batch->group_cap ? batch->group_cap : PENSTOCK_MAX_GROUP_LIMIT;
    job->memory = memory;
    job->shadow = batch->shadow;
    job->spare_threads = 0;
    job->bindings = (const void *)(batch + 1);
    job->listener = batch->listener ? PS_QUEUE_THREADS : PS_CALLBACK_THREAD;
    find_entries(job, batch);

    bool will_run = pipeline->error.code == 0 && job->version->error.code == 0;
    bool is_valid = !will_run || check_host_ranges(job, pool_size);
    char *next = request + sizeof *batch + pipeline->slot_count * sizeof *job->bindings;
    for (uint32_t i = 0; i < job->version->launch_count; i++) {
        struct ps_launch *launch = &job->launches[i];
        launch->function = &job->version->launches[i].function;
        launch->layout = &job->version->launches[i].layout;
        memcpy(&launch->shape, next, sizeof launch->shape);
        launch->arguments = next + sizeof launch->shape;
        next = launch->arguments + launch->layout->argument_bytes;
        is_valid &= launch->shape.workspace_bytes <= MAX_DEVICE_BYTES;
    }
    job->values = next;
    return is_valid;
}

static int resolve_shape(struct ps_job *job, struct ps_launch *launch,
                         const struct ps_launch_limits *limits, struct ps_error *error)
{
    const struct ps_function *function = launch->function;
    uint64_t items = launch->shape.threads;
    uint32_t *block = launch->shape.block;
    uint32_t *grid = launch->shape.grid;
    if (block[0] == 0) {
        block[0] = function->best_threads;
        block[1] = block[2] = 1;
    }
    uint32_t threads = block[0] * block[1] * block[2];
    if (threads > function->max_threads)
        return PS_FAIL(error, PENSTOCK_ELAUNCH,
                       "a block has %u threads, but its registers or launch bounds allow %u",
                       threads, function->max_threads);
    if (launch->shape.shared_bytes > function->max_shared_bytes)
        return PS_FAIL(error, PENSTOCK_ELAUNCH,
                       "%ju bytes of dynamic shared memory were asked for, but %u fit beside its "
                       "static shared memory",
                       (uintmax_t)launch->shape.shared_bytes, function->max_shared_bytes);
    if (grid[0] != 0)
        return 0;
    uint64_t blocks = ps_divide_up(items, block[0]);
    if (blocks > limits->grid[0])
        return PS_FAIL(error, PENSTOCK_ELAUNCH,
                       "%ju items need %ju blocks of %u threads, but a grid holds %u: give a grid, "
                       "or use smaller batches",
                       (uintmax_t)items, (uintmax_t)blocks, block[0], limits->grid[0]);
    grid[0] = (uint32_t)blocks;
    grid[1] = grid[2] = 1;
    job->spare_threads = ps_max(job->spare_threads, blocks * block[0] - items);
    return 0;
}

uint16_t ps_job_resolve_shapes(struct ps_job *job, const struct ps_launch_limits *limits,
                               struct ps_error *error)
{
    for (uint32_t i = 0; job->has_launches && i < job->version->launch_count; i++) {
        if (job->launches[i].shape.threads > 0 &&
            resolve_shape(job, &job->launches[i], limits, error) != 0) {
            ps_error_wrap(error, "cannot launch %s", job->version->launches[i].name);
            return (uint16_t)(i + 1);
        }
    }
    return 0;
}
