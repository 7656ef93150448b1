#include "client/pool.h"

#include "base/failure.h"
#include "base/numbers.h"

#include <stdlib.h>

enum { RETIRED_HANDLES_KEPT = 1024 };

int ps_pool_open(struct ps_pool *pool, uint64_t size, struct ps_tasks *tasks,
                 struct ps_error *error)
{
    pool->tasks = tasks;
    if (size < PENSTOCK_BUFFER_ALIGNMENT)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "pool_bytes is %ju, but one buffer takes at least %d", (uintmax_t)size,
                       PENSTOCK_BUFFER_ALIGNMENT);
    int status = ps_shared_memory_create(&pool->memory, "the pool", size, error);
    if (status == 0 && ps_ranges_init(&pool->ranges, size, PENSTOCK_BUFFER_ALIGNMENT) != 0)
        return ps_fail_no_memory(error);
    return status;
}

void ps_pool_free(struct ps_pool *pool)
{
    for (struct ps_node *node;
         (node = ps_list_pop(&pool->in_use)) || (node = ps_list_pop(&pool->retired));)
        free(PS_CONTAINER(node, penstock_buffer, node));
    ps_ranges_free(&pool->ranges);
    ps_shared_memory_free(&pool->memory);
}

static penstock_buffer *take_handle(struct ps_pool *pool)
{
    if (pool->retired_count <= RETIRED_HANDLES_KEPT)
        return malloc(sizeof(penstock_buffer));
    pool->retired_count--;
    return PS_CONTAINER(ps_list_pop(&pool->retired), penstock_buffer, node);
}

static void note_wanted(struct ps_pool *pool, uint64_t size)
{
    size = ps_max(size, 1);
    pool->least_wanted = pool->least_wanted ? ps_min(pool->least_wanted, size) : size;
    pool->most_wanted = ps_max(pool->most_wanted, size);
}

int ps_pool_acquire(struct ps_pool *pool, uint64_t size, penstock_buffer **buffer,
                    struct ps_error *error)
{
    struct ps_range *range;
    int status = ps_ranges_take(&pool->ranges, size, &range);
    if (status == -E2BIG)
        return PS_FAIL(error, PENSTOCK_E2BIG,
                       "a buffer of %ju bytes cannot fit in a pool of %ju: raise pool_bytes",
                       (uintmax_t)size, (uintmax_t)pool->ranges.capacity);
    if (status == -EAGAIN) {
        note_wanted(pool, size);
        return PS_FAIL(error, PENSTOCK_EAGAIN, "the pool has no room for %ju bytes at the moment",
                       (uintmax_t)size);
    }
    penstock_buffer *handle = status == 0 ? take_handle(pool) : NULL;
    if (!handle) {
        if (status == 0)
            ps_ranges_give(&pool->ranges, range);
        return ps_fail_no_memory(error);
    }
    *handle = (penstock_buffer){.data = (char *)pool->memory.data + range->offset,
                                .size = size,
                                .range = range,
                                .holds = 1};
    ps_list_append(&pool->in_use, &handle->node);
    *buffer = handle;
    return 0;
}

static bool has_wanted_room(const struct ps_pool *pool)
{
    return pool->least_wanted && ps_ranges_has_room(&pool->ranges, pool->least_wanted);
}

void ps_pool_drop_hold(struct ps_pool *pool, penstock_buffer *buffer)
{
    if (--buffer->holds > 0)
        return;
    ps_ranges_give(&pool->ranges, buffer->range);
    ps_list_remove(&pool->in_use, &buffer->node);
    ps_list_append(&pool->retired, &buffer->node);
    pool->retired_count++;
    if (pool->room_task.run && !pool->room_task.due && has_wanted_room(pool))
        ps_tasks_post(pool->tasks, &pool->room_task);
}

bool ps_pool_take_room_notice(struct ps_pool *pool)
{
    if (!has_wanted_room(pool))
        return false;
    /* Until the largest fits too, somebody is still waiting, and later releases have to tell. */
    if (ps_ranges_has_room(&pool->ranges, pool->most_wanted))
        pool->least_wanted = pool->most_wanted = 0;
    return true;
}
