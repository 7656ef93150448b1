/* A growing list of strings. All zeros is empty, and a failure sticks. */
#ifndef PS_JIT_NAMES_H
#define PS_JIT_NAMES_H

#include "base/error.h"

#include <stdbool.h>

struct ps_names {
    char **items;
    size_t count;
    bool failed; /* memory ran out */
};

void ps_names_add(struct ps_names *names, const char *format, ...) PS_PRINTF(2, 3);
void ps_names_free(struct ps_names *names);

#endif
