/* The kernel's file and the options for compiling it, which `run` and `check` share. */
#ifndef CLI_SOURCE_H
#define CLI_SOURCE_H

#include "input.h"

struct words {
    const char *items[PENSTOCK_MAX_COMPILE_ENTRIES];
    size_t count;
};

struct source {
    const char *path;
    struct words names; /* of kernels */
    struct words folders;
    struct words defines;
    struct words options;
    bool no_cache;

    struct input file;
    char *text;
    uint64_t size;
};

/* Returns false if `argv[*index]` is none of these options. */
bool take_source_option(char **argv, int *index, struct source *source, int *status);

/* The caller frees the text. */
int source_read(struct source *source);

/* `arch` may be NULL. It prints the log after an error, and also otherwise with `says_warnings`. */
int source_compile(const struct source *source, penstock_runtime *runtime, const char *arch,
                   bool says_warnings, penstock_program **program);

#endif
