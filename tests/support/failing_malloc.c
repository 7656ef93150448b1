#include "failing_malloc.h"

#include "wrapped.h"

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

void (*on_failed_allocation)(void);

static atomic_long failing_number;
static atomic_long made;
static atomic_bool fails_later_ones;

void fail_allocation(long number, bool and_later)
{
    failing_number = 0;
    made = 0;
    fails_later_ones = and_later;
    failing_number = number;
}

bool allocation_has_failed(void)
{
    return failing_number > 0 && made >= failing_number;
}

static bool fails(void)
{
    long number = ++made;
    if (failing_number == 0 || number < failing_number ||
        (number > failing_number && !fails_later_ones))
        return false;
    if (on_failed_allocation)
        on_failed_allocation();
    errno = ENOMEM;
    return true;
}

#define WRAP(type, name, parameters, ...)                                                          \
    WRAPPED(type, name, parameters)                                                                \
    {                                                                                              \
        return fails() ? NULL : real_##name(__VA_ARGS__);                                          \
    }

WRAP(void *, malloc, (size_t size), size)
WRAP(void *, aligned_alloc, (size_t alignment, size_t size), alignment, size)
WRAP(void *, calloc, (size_t count, size_t size), count, size)
WRAP(void *, realloc, (void *old, size_t size), old, size)
WRAP(char *, strdup, (const char *text), text)
