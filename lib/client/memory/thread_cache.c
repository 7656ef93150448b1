#include "client/memory/thread_cache.h"

#include <stdlib.h>
#include <string.h>

struct ps_thread_caches *ps_thread_caches_new(void)
{
    struct ps_thread_caches *caches =
        aligned_alloc(alignof(struct ps_thread_caches), sizeof *caches);
    if (!caches)
        return NULL;
    memset(caches, 0, sizeof *caches);
    for (uint8_t i = 0; i < (uint8_t)PS_THREAD_CACHE_COUNT; i++)
        caches->all[i].index = i;
    return caches;
}

uint8_t ps_thread_cache_index(void)
{
    static atomic_uint threads_seen;
    static _Thread_local unsigned number;
    if (number == 0)
        number = ++threads_seen;
    return number % PS_THREAD_CACHE_COUNT;
}

void ps_thread_caches_await(struct ps_thread_caches *caches)
{
    for (size_t i = 0; i < PS_THREAD_CACHE_COUNT; i++) {
        ps_spin_lock(&caches->all[i].lock);
        ps_spin_unlock(&caches->all[i].lock);
    }
}
