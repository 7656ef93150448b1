#include "failing_malloc.h"

#include "wrapped.h"

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

void (*on_failed_allocation)(void);

static atomic_long doomed;
static atomic_long made;
static atomic_bool lasting;

void fail_allocation(long number, bool and_later)
{
    doomed = 0;
    made = 0;
    lasting = and_later;
    doomed = number;
}

bool allocation_has_failed(void)
{
    return doomed > 0 && made >= doomed;
}

static bool fails(void)
{
    long number = ++made;
    if (doomed == 0 || number < doomed || (number > doomed && !lasting))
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
WRAP(void *, calloc, (size_t count, size_t size), count, size)
WRAP(void *, realloc, (void *old, size_t size), old, size)
WRAP(char *, strdup, (const char *text), text)
