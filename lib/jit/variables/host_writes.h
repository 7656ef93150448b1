/* Finds host code that would have given a device variable its value. */
#ifndef PS_JIT_VARIABLES_HOST_WRITES_H
#define PS_JIT_VARIABLES_HOST_WRITES_H

#include "jit/source/unit.h"

struct ps_host_target {
    const char *name;
    bool is_array;
    bool starts_as_zero; /* if so, host code that zeroes the variable changes nothing */
    /* Host code reads such a variable back, so taking its address after a launch is no write. */
    bool is_written_by_kernels;
    bool is_const; /* if so, a function that gets its address can only read it */
    /* Without a sign of a host, a function that no kernel calls is probably just a spare. */
    bool has_host;
};

/* Sets `loc` to a host write, or empties it. Call ps_strip_host_code() first. The time that this
 * takes depends on the variable's uses, and not on the size of the source. Returns false if memory
 * runs out. */
bool ps_find_host_write(const struct ps_unit *units, struct ps_host_target target,
                        struct ps_source_loc *loc);

#endif
