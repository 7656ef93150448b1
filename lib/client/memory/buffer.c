/* The public calls on buffers. */
#include "client/memory/buffer_cache.h"

int penstock_buffer_acquire_all(penstock_runtime *runtime, const uint64_t *sizes, size_t count,
                                penstock_buffer **buffers)
{
    if (count > 0 && (!sizes || !buffers))
        return PS_FAIL(ps_thread_error(), PENSTOCK_EINVAL,
                       "the sizes or the buffers to acquire are NULL");
    for (size_t i = 0; i < count; i++)
        buffers[i] = NULL;
    if (!runtime)
        return PS_FAIL_NULL("runtime");
    struct ps_memory *memory = ps_memory_of(runtime);
    int status = ps_check_owner(memory->core);
    if (status != 0 ||
        (!memory->core->closing && ps_buffers_take_cached(&memory->pool, sizes, count, buffers)))
        return status;
    ps_lock(memory->core);
    ps_memory_note_relief(memory);
    status = ps_check_open(memory->core);
    if (status == 0)
        status = ps_pool_acquire(&memory->pool, sizes, count, buffers, ps_thread_error());
    for (size_t i = 0; status == 0 && i < count; i++)
        buffers[i]->memory = memory;
    /* Queue up, or batches with pageable memory would take back all the space that they free. */
    if (status == PENSTOCK_EAGAIN && memory->staging_queue.lent > 0 &&
        memory->core->options.on_pool_room)
        ps_waitq_join(&memory->staging_queue, &memory->buffer_waiter, memory->pool.most_wanted);
    /* The first waiter may no longer be able to fit, and then must not block the others. */
    ps_waitq_advance(&memory->staging_queue);
    return ps_leave(memory->core, status);
}

int penstock_buffer_acquire(penstock_runtime *runtime, uint64_t size, penstock_buffer **buffer)
{
    return penstock_buffer_acquire_all(runtime, &size, 1, buffer);
}

int penstock_buffer_release(penstock_buffer *buffer)
{
    if (!buffer)
        return 0;
    int status = ps_check_owner(buffer->memory->core);
    if (status != 0)
        return status;
    struct ps_spinlock *lock = ps_buffer_lock(buffer);
    ps_spin_lock(lock);
    bool was_held = buffer->data != NULL;
    atomic_store_explicit(&buffer->data, NULL, memory_order_relaxed);
    atomic_store_explicit(&buffer->size, 0, memory_order_relaxed);
    bool is_unused = was_held && ps_buffer_add_references(buffer, -1) == 0;
    ps_spin_unlock(lock);
    if (is_unused)
        ps_buffer_retire(buffer);
    return was_held ? 0
                    : PS_FAIL(ps_thread_error(), PENSTOCK_EINVAL, "the buffer was released before");
}

void *penstock_buffer_data(const penstock_buffer *buffer)
{
    return buffer && !ps_is_forked(buffer->memory->core) ? buffer->data : NULL;
}

uint64_t penstock_buffer_size(const penstock_buffer *buffer)
{
    return buffer && !ps_is_forked(buffer->memory->core) ? buffer->size : 0;
}
