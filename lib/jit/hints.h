/* The likely cause and mend of a compiler's error, where its own words do not give them. */
#ifndef PS_JIT_HINTS_H
#define PS_JIT_HINTS_H

#include "jit/jit.h"

/* `error` is the first line of the log that has one. Without a hint, `hint` is left alone. */
void ps_find_hint(const struct ps_jit *jit, const char *error, char *hint, size_t capacity);

#endif
