#include "client/memory/memory.h"

static void call_on_pool_room(struct ps_task *task)
{
    struct ps_memory *memory = PS_CONTAINER(task, struct ps_memory, pool.space_task);
    struct ps_core *core = memory->core;
    struct ps_waiter *waiter = &memory->buffer_waiter;
    if (ps_waiter_never_fits(waiter) ||
        (waiter->size > 0 && ps_waitq_admits(&memory->staging_queue, waiter, waiter->size))) {
        waiter->armed = false;
        ps_waitq_leave(waiter);
    }
    if (core->closing || !ps_pool_take_notice(&memory->pool))
        return;
    ps_unlock(core);
    core->options.on_pool_room(core->runtime, core->options.user);
    ps_lock(core);
}

void ps_memory_init(struct ps_memory *memory, struct ps_core *core)
{
    memory->core = core;
    memory->pool.space_task.run = core->options.on_pool_room ? call_on_pool_room : NULL;
    memory->staging_queue = (struct ps_waitq){memory, &memory->pool.ranges};
    memory->shadow_queue = (struct ps_waitq){memory, &memory->shadows.ranges};
    ps_copy_pool_init(&memory->copy_pool, core->options.staging_threads,
                      core->options.waiting != PENSTOCK_WAIT_SLEEP);
    ps_store_init(&memory->store);
    ps_shadow_area_init(&memory->shadows);
}

static int open_runs(struct ps_memory *memory, struct ps_error *error)
{
    int status = ps_shared_memory_create(&memory->runs, "the entries of small batches",
                                         sizeof(struct ps_run_memory), error);
    if (status != 0)
        return status;
    ps_memory_runs(memory)->signals[PS_CALLBACK_THREAD].is_armed = 1;
    return ps_ranges_init(&memory->run_ranges, PS_ALL_ENTRY_BYTES, PS_RUN_UNIT) == 0
               ? 0
               : ps_fail_no_memory(error);
}

int ps_memory_open(struct ps_memory *memory, bool reserves_shadows, struct ps_error *error)
{
    struct ps_core *core = memory->core;
    int status = ps_store_open(&memory->store, core->supervisor_fd, error);
    if (status == 0)
        status = ps_shadow_area_open(&memory->shadows, error);
    if (status == 0 && reserves_shadows)
        status = ps_shadow_area_reserve(&memory->shadows, core->options.shadow_bytes, error);
    if (status == 0)
        status = ps_pool_open(&memory->pool, core->options.pool_bytes, &core->tasks, error);
    return status == 0 ? open_runs(memory, error) : status;
}

/* Near a full pool, the caches would only be filled to be emptied again. */
void ps_memory_note_relief(struct ps_memory *memory)
{
    struct ps_pool *pool = &memory->pool;
    if (pool->is_short && !(pool->space_task.run && pool->least_wanted) &&
        !memory->staging_queue.waiters.first && pool->ranges.taken <= pool->ranges.capacity / 8 * 7)
        pool->is_short = false;
}

void ps_memory_close(struct ps_memory *memory)
{
    ps_pool_free(&memory->pool);
    ps_ranges_free(&memory->run_ranges);
    ps_shared_memory_free(&memory->runs);
    ps_store_close(&memory->store);
    ps_shadow_area_close(&memory->shadows);
}
