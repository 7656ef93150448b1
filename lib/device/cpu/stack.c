#include "device/cpu/stack.h"

#include "base/numbers.h"
#include "device/cpu/attributes.h"

#include <alloca.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* A GPU gives a thread at most 512 KiB. Only the pages that are touched take memory. */
    MAX_BYTES = 640 << 10,
    /* For the device's own calls and for printf, which has a buffer of 8 KiB on the stack. */
    LIBRARY_BYTES = 16 << 10,
    /* Sizes are multiples of this, so that most launches need not resize the stacks. */
    STEP_BYTES = 8 << 10,
    /* For the frames that call a kernel, and the red zone below its last. */
    MARGIN_BYTES = 1 << 10,
    /* Deeper pages are dropped and not written, since most of a large stack is never touched. */
    MAX_WRITTEN_BYTES = 128 << 10
};

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* The size with the guard region. It is an odd number of pages, or the stacks would compete for a
 * few TLB sets. */
static size_t whole_bytes(void)
{
    return MAX_BYTES + (64 << 10) + page_bytes();
}

size_t ps_stack_size_for(uint32_t kernel_bytes)
{
    uint64_t step = ps_max(STEP_BYTES, page_bytes());
    return ps_min(ps_round_up((uint64_t)kernel_bytes + LIBRARY_BYTES, step), MAX_BYTES);
}

bool ps_stack_map(struct ps_stack *stack, size_t size)
{
    char *start = mmap(NULL, whole_bytes(), PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (start == MAP_FAILED)
        return false;
    *stack = (struct ps_stack){start + whole_bytes(), 0};
    return ps_stack_resize(stack, size);
}

struct ps_stack ps_stack_of_thread(void)
{
    char *here = __builtin_frame_address(0);
    return (struct ps_stack){here - (uintptr_t)here % page_bytes(), whole_bytes()};
}

bool ps_stack_resize(struct ps_stack *stack, size_t size)
{
    int failed = size > stack->size
                     ? mprotect(stack->top - size, size - stack->size, PROT_READ | PROT_WRITE)
                     : mprotect(stack->top - stack->size, stack->size - size, PROT_NONE);
    if (!failed)
        stack->size = size;
    return !failed;
}

PS_UNSANITIZED PS_ZEROES_REGISTERS void ps_stack_clear(const struct ps_stack *stack,
                                                       uint32_t kernel_bytes)
{
    size_t size = (size_t)kernel_bytes + MARGIN_BYTES;
    if (size > MAX_WRITTEN_BYTES) {
        size_t kept = ps_round_up(MAX_WRITTEN_BYTES / 2, page_bytes());
        (void)madvise(stack->top - stack->size, stack->size - kept, MADV_DONTNEED);
        size = MAX_WRITTEN_BYTES;
    }
    explicit_bzero(alloca(size), size);
}

bool ps_stack_is_overflow(const struct ps_stack *stack, uintptr_t address)
{
    return (uintptr_t)stack->top - address <= whole_bytes();
}
