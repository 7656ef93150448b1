/* For programs that are linked with --wrap for malloc, calloc, realloc and strdup. */
#ifndef TESTS_SUPPORT_FAILING_MALLOC_H
#define TESTS_SUPPORT_FAILING_MALLOC_H

#include <stdbool.h>

/* Counted from 1, and from now. 0 is none. With `and_later`, memory stays exhausted. */
void fail_allocation(long number, bool and_later);

bool allocation_has_failed(void);

/* If set, it is called when one fails. */
extern void (*on_failed_allocation)(void);

#endif
