#include "client/memory/export_ref.h"

#include "client/memory/memory.h"

#include <sys/mman.h>

/* The state that a runtime's references share, which can outlive the runtime. It has its own page,
 * which fork() wipes in the child. */
struct ps_export_ctx {
    struct ps_pool_hook hook;
    bool is_ours;             /* false in a forked child */
    pthread_mutex_t lock;     /* taken before the runtime's lock; keeps `memory` alive */
    struct ps_memory *memory; /* NULL once its pool is freed */
    uint64_t ref_count;       /* guarded by the runtime's lock, or by `lock` once it is gone */
    struct ps_shared_memory mapping; /* the pool's memory, after the runtime is gone */
};

static void unlock_context(struct ps_export_ctx *context)
{
    bool is_unused = !context->memory && context->ref_count == 0;
    pthread_mutex_unlock(&context->lock);
    if (!is_unused)
        return;
    ps_shared_memory_free(&context->mapping);
    pthread_mutex_destroy(&context->lock);
    munmap(context, sizeof *context);
}

static void on_pool_destroy(struct ps_pool_hook *hook, struct ps_pool *pool)
{
    struct ps_export_ctx *context = PS_CONTAINER(hook, struct ps_export_ctx, hook);
    pthread_mutex_lock(&context->lock);
    context->memory = NULL;
    if (context->ref_count > 0)
        context->mapping = ps_pool_detach(pool);
    unlock_context(context);
}

static int create_context(struct ps_memory *memory, struct ps_error *error)
{
    struct ps_export_ctx *context =
        mmap(NULL, sizeof *context, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (context == MAP_FAILED)
        return ps_fail_system(error, errno, "map a page");
    if (madvise(context, sizeof *context, MADV_WIPEONFORK) != 0) {
        int status = ps_fail_system(error, errno, "use MADV_WIPEONFORK");
        munmap(context, sizeof *context);
        return status;
    }
    *context = (struct ps_export_ctx){.hook = {on_pool_destroy}, .is_ours = true, .memory = memory};
    pthread_mutex_init(&context->lock, NULL);
    memory->pool.hook = &context->hook;
    return 0;
}

static int take_ref(struct ps_export_ref *ref, penstock_buffer *buffer, struct ps_error *error)
{
    struct ps_pool *pool = &buffer->memory->pool;
    int status = pool->hook ? 0 : create_context(buffer->memory, error);
    penstock_buffer *alias = NULL;
    if (status != 0 || (status = ps_pool_alias(pool, buffer, &alias, error)) != 0)
        return status;
    struct ps_export_ctx *context = PS_CONTAINER(pool->hook, struct ps_export_ctx, hook);
    context->ref_count++;
    *ref = (struct ps_export_ref){context, alias, alias->data, alias->size};
    return 0;
}

int ps_export_ref_from_buffer(struct ps_export_ref *ref, penstock_buffer *buffer,
                              struct ps_error *error)
{
    *ref = (struct ps_export_ref){0};
    if (!buffer)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the buffer is NULL");
    struct ps_core *core = buffer->memory->core;
    int status = ps_enter(core);
    return status != 0 ? status : ps_leave(core, take_ref(ref, buffer, error));
}

int ps_export_ref_from_memory(struct ps_export_ref *ref, penstock_runtime *runtime,
                              const void *data, uint64_t size, struct ps_error *error)
{
    *ref = (struct ps_export_ref){0};
    struct ps_memory *memory = ps_memory_of(runtime);
    struct ps_core *core = memory->core;
    const struct ps_shared_memory *pool = &memory->pool.memory;
    if (size == 0 || (uintptr_t)data - (uintptr_t)pool->data >= pool->size)
        return 0;
    int status = ps_enter(core);
    if (status != 0)
        return status;
    penstock_buffer *buffer = ps_pool_find(&memory->pool, (uintptr_t)data, size);
    if (buffer)
        return ps_leave(core, take_ref(ref, buffer, error));
    return ps_leave(core, PS_FAIL(error, PENSTOCK_EINVAL,
                                  "its memory lies in the pool, but not within one buffer that "
                                  "is acquired or exported"));
}

static void return_to_pool(struct ps_export_ctx *context, penstock_buffer *alias)
{
    struct ps_memory *memory = context->memory;
    ps_lock(memory->core);
    context->ref_count--;
    alias->data = NULL;
    /* A closing runtime has no waiters for pool space, and its wait queues may have been freed. */
    if (!memory->core->closing) {
        ps_pool_unref(&memory->pool, alias);
        ps_waitq_advance(&memory->staging_queue);
    }
    ps_unlock(memory->core);
}

void ps_export_ref_release(struct ps_export_ref *ref)
{
    struct ps_export_ctx *context = ref->context;
    if (context && context->is_ours) {
        pthread_mutex_lock(&context->lock);
        if (context->memory)
            return_to_pool(context, ref->alias);
        else
            context->ref_count--;
        unlock_context(context);
    }
    *ref = (struct ps_export_ref){0};
}
