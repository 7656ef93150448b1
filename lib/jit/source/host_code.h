/* Leaving out the host's part of a whole program, so that its kernels compile as they stand. */
#ifndef PS_JIT_SOURCE_HOST_CODE_H
#define PS_JIT_SOURCE_HOST_CODE_H

#include "jit/source/unit.h"

/* Where main(), a launch with <<< or a use of the CUDA runtime stands. */
struct ps_place ps_find_host_code(const struct ps_unit *units);

/* Of all that is not marked for the device, it blanks what only a host could have, and each
 * function that neither `also_used` nor anything which stays could call. It appends the functions'
 * names to `names`. Returns false if memory runs out. */
bool ps_leave_out_host_code(struct ps_unit *units, const struct ps_tokens *also_used,
                            struct ps_bytes *names);

/* The name of a variable that blanked code would have filled. */
struct ps_place ps_find_lost_upload(const struct ps_unit *units);

#endif
