/* Reads the places of errors from what NVRTC, g++ or clang++ printed. */
#ifndef PS_JIT_CORE_DIAGNOSTICS_H
#define PS_JIT_CORE_DIAGNOSTICS_H

#include "jit/source/unit.h"

struct ps_diagnostic {
    const char *text; /* the error's line of the output */
    size_t length;
    struct ps_source_loc loc; /* the first token of its line, or of a later one */
    uint32_t line;
};

/* Finds the next error in one of the units, and advances `output` past it. An error within a macro
 * is placed where the macro is used. */
bool ps_next_error(const struct ps_unit *units, const char **output, struct ps_diagnostic *error);

#endif
