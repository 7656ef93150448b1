/*
 * Finds the instances of kernel templates that host code launches. A launch's arguments can be the
 * parameters of a function template or a macro, so each is followed out to the code that fixes it.
 */
#ifndef PS_JIT_COMPAT_LAUNCHES_H
#define PS_JIT_COMPAT_LAUNCHES_H

#include "jit/source/unit.h"
#include "wire/compile_request.h"

/* Appends C++ that instantiates them to `code`, which is to follow the source. It passes over a
 * template that the caller has `named` an instance of. Appends a warning to `notes` for a template
 * whose arguments are not found. Returns false if memory runs out. */
bool ps_instantiate_launches(struct ps_unit *units, const struct ps_tokens *defines,
                             struct ps_strings named, struct ps_bytes *code,
                             struct ps_bytes *notes);

/* Removes from `code` the instances that the compiler's `output` mentions, or all if it is NULL.
 * For each template, it appends a warning that quotes the line `error`. */
void ps_drop_failed_launches(struct ps_bytes *code, const char *output, const char *error,
                             struct ps_bytes *notes);

#endif
