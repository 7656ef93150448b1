/* Leaving out the host's part of a whole program, so that its kernels compile as they stand. */
#ifndef PS_JIT_SOURCE_HOST_CODE_H
#define PS_JIT_SOURCE_HOST_CODE_H

#include "jit/source/unit.h"

/* Where main() or a launch with <<< stands. */
struct ps_place ps_find_host_code(const struct ps_unit *units);

/* Blanks each function that is not marked for the device, and that nothing which stays could call.
 * It appends their names to `names`. Returns false if memory runs out. */
bool ps_leave_out_host_code(struct ps_unit *units, struct ps_bytes *names);

#endif
