/* Small buffers, which keep their handles and their ranges in the threads' caches between two uses.
 * The caller of each function does not hold the lock, and takes it only if a cache cannot help. */
#ifndef PS_CLIENT_MEMORY_BUFFER_CACHE_H
#define PS_CLIENT_MEMORY_BUFFER_CACHE_H

#include "client/memory/memory.h"

/* Acquires all the buffers from this thread's cache, or returns false and acquires none. */
bool ps_buffers_take_cached(struct ps_pool *pool, const uint64_t *sizes, size_t count,
                            penstock_buffer **buffers);

/* Returns a small buffer for staging, or NULL if that would need a wait. Nobody is called back. */
penstock_buffer *ps_buffer_take_small(struct ps_memory *memory, uint64_t size);

/* Frees a buffer that has no reference left. */
void ps_buffer_retire(penstock_buffer *buffer);

#endif
