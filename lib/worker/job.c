#include "worker/job.h"

/* What cuMemAlloc gives, and so what kernels assume of their pointers. */
enum { SLOT_ALIGNMENT = 256 };

enum { MAX_PADDING_BYTES = 1 << 20 };

/* We round the grid up, so it is for us to see that a kernel with no bounds check does not then
 * spoil the next slot. */
static uint64_t bytes_in_arena(const struct ps_job *job, uint32_t slot)
{
    uint64_t item_bytes = ps_min(job->pipeline->slots[slot].item_bytes, MAX_PADDING_BYTES);
    uint64_t padding = ps_min(job->spare_threads * item_bytes, MAX_PADDING_BYTES);
    uint64_t guards = ps_job_guards(job, slot) ? 2 * PS_GUARD_BYTES : 0;
    return ps_round_up(job->ranges[slot].size + padding + guards, SLOT_ALIGNMENT);
}

uint64_t ps_job_arena_bytes(const struct ps_job *job)
{
    uint64_t total = 0;
    for (uint32_t i = 0; i < job->pipeline->slot_count; i++)
        total += bytes_in_arena(job, i);
    return total;
}

bool ps_job_decode(struct ps_job *job, const struct ps_catalog *catalog, uint64_t pool_size,
                   char *request, size_t size)
{
    struct ps_reader reader = {.next = request, .left = size};
    struct ps_wire_batch batch;
    ps_read(&reader, &batch, sizeof batch);
    job->lineup = ps_id_table_get(&catalog->lineups, batch.header.object);
    const struct ps_loaded_pipeline *pipeline =
        job->lineup ? ps_id_table_get(&catalog->pipelines, job->lineup->pipeline) : NULL;
    if (!pipeline)
        return false;
    job->pipeline = pipeline;
    job->ticket = batch.header.ticket;
    job->items = batch.items;
    job->deadline = batch.deadline;

    job->alone = batch.alone != 0;
    job->spare_threads = 0;

    ps_read(&reader, job->ranges, pipeline->slot_count * sizeof *job->ranges);
    uint64_t shadow_bytes = 0;
    for (uint32_t i = 0; i < pipeline->slot_count; i++) {
        struct ps_wire_range range = job->ranges[i];
        if (range.size > 0 && !ps_range_fits(range.offset, range.size, pool_size))
            return false;
        shadow_bytes += ps_shadow_bytes(pipeline->slots[i].kind, range.size);
    }
    bool has_shadow = shadow_bytes > 0 && pipeline->error.code == 0;
    if (has_shadow && !ps_range_fits(batch.shadow, shadow_bytes, catalog->shadow_bytes))
        return false;
    job->shadow = has_shadow ? catalog->shadows + batch.shadow : NULL;
    for (uint32_t i = 0; i < job->lineup->launch_count; i++) {
        struct ps_launch *launch = &job->launches[i];
        launch->function = &job->lineup->launches[i].function;
        launch->layout = &job->lineup->launches[i].layout;
        ps_read(&reader, &launch->shape, sizeof launch->shape);
        launch->arguments = request + (size - reader.left);
        ps_read_in_place(&reader, launch->layout->argument_bytes);
    }
    return !reader.failed;
}

static int settle_shape(struct ps_job *job, struct ps_launch *launch,
                        const struct ps_launch_limits *limits, struct ps_error *error)
{
    const struct ps_function *function = launch->function;
    uint64_t items = job->items;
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

uint16_t ps_job_settle_shapes(struct ps_job *job, const struct ps_launch_limits *limits,
                              struct ps_error *error)
{
    for (uint32_t i = 0; job->items > 0 && i < job->lineup->launch_count; i++) {
        if (settle_shape(job, &job->launches[i], limits, error) != 0) {
            ps_error_wrap(error, "cannot launch %s", job->lineup->launches[i].name);
            return (uint16_t)(i + 1);
        }
    }
    return 0;
}

void ps_job_place(struct ps_job *job, uint64_t arena)
{
    const struct ps_loaded_pipeline *pipeline = job->pipeline;
    for (uint32_t i = 0; i < pipeline->slot_count; i++) {
        job->addresses[i] = job->ranges[i].offset == PS_UNBOUND ? pipeline->constants[i] : arena;
        job->addresses[i] += ps_job_guards(job, i) ? PS_GUARD_BYTES : 0;
        arena += bytes_in_arena(job, i);
    }
    for (uint32_t i = 0; i < job->lineup->launch_count; i++) {
        const struct ps_launch *launch = &job->launches[i];
        for (uint32_t p = 0; p < launch->layout->param_count; p++) {
            struct ps_wire_param param = launch->layout->params[p];
            if (ps_slot_is_pointer(pipeline->slots[param.slot].kind))
                memcpy(launch->arguments + param.offset, &job->addresses[param.slot],
                       sizeof *job->addresses);
        }
    }
}
