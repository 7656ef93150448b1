/* The memory that guarded kernels have allocated. Any thread may call these functions. */
#ifndef PS_DEVICE_CPU_HEAP_H
#define PS_DEVICE_CPU_HEAP_H

#include "device/cpu/window.h"

#include <stddef.h>

/* Returns zeros, or NULL if memory runs out. */
void *ps_heap_allocate(size_t size);

/* Also takes memory that the C library has allocated by itself. */
void ps_heap_free(void *memory);

/* Whether one allocation holds all of these bytes. */
bool ps_heap_holds(uintptr_t address, uint64_t size);

#endif
