/* The stacks that kernels run on. Only the top part of each is accessible, so that a kernel which
 * would overflow its stack on a GPU faults here too. */
#ifndef PS_DEVICE_CPU_STACK_H
#define PS_DEVICE_CPU_STACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ps_stack {
    char *top;
    size_t size; /* of the accessible part */
};

/* The size to give a stack, for a kernel with this stack_limit. */
size_t ps_stack_size_for(uint32_t kernel_bytes);

/* Maps a new stack, which is never freed. Returns false, with errno set, if memory runs out. */
bool ps_stack_map(struct ps_stack *stack, size_t size);

/* The rest of the calling thread's own stack, which has to be a mebibyte or more. */
struct ps_stack ps_stack_of_thread(void);

/* Returns false, with errno set, if the system refuses. */
bool ps_stack_resize(struct ps_stack *stack, size_t size);

/* Zeroes the scratch registers, and as much of `stack` below the caller as a kernel with this
 * stack_limit uses. The caller has to be running on it, near its top. */
void ps_stack_clear(const struct ps_stack *stack, uint32_t kernel_bytes);

/* Whether a thread that faulted at this address has overflowed the stack. */
bool ps_stack_is_overflow(const struct ps_stack *stack, uintptr_t address);

#endif
