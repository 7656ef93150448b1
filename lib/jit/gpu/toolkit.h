/* Finding the toolkit's libraries and headers at run time. */
#ifndef PS_JIT_GPU_TOOLKIT_H
#define PS_JIT_GPU_TOOLKIT_H

#include "jit/jit.h"

#include <limits.h>

struct ps_entry_point {
    const char *name;
    void **address;
};

struct ps_toolkit_library {
    const char *title;    /* "NVRTC" */
    const char *file;     /* "libnvrtc.so" */
    const char *variable; /* that gives its path */
    const struct ps_entry_point *entries;
    size_t entry_count;
    char folder[PATH_MAX]; /* where it was found */
};

/* Loads the newest whose cubins the target's driver can run, or gives ESETUP. */
int ps_toolkit_load(struct ps_jit *jit, struct ps_toolkit_library *library);

/* For a version that the library has given. */
int ps_toolkit_check_version(struct ps_jit *jit, const struct ps_toolkit_library *library,
                             unsigned major, unsigned minor);

/* Adds them to the settings, unless the user has. Those beside the library come first. */
void ps_toolkit_find_headers(struct ps_jit *jit, const struct ps_toolkit_library *library);

#endif
