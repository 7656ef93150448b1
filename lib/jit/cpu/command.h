/* Running a program, never through a shell. */
#ifndef PS_JIT_CPU_COMMAND_H
#define PS_JIT_CPU_COMMAND_H

#include "base/bytes.h"

/* Takes a path as argv[0], and appends all that it prints to `output`. Returns its wait
 * status, which is 0 for success, or a negative errno. */
int ps_command_run(const char *const *argv, struct ps_bytes *output);

#endif
