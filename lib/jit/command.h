/* Running a program, never through a shell. */
#ifndef PS_JIT_COMMAND_H
#define PS_JIT_COMMAND_H

#include "base/bytes.h"

/* Looks for argv[0] on the PATH, and appends all that it prints to `output`. Returns its wait
 * status, which is 0 for success, or a negative errno. */
int ps_command_run(const char *const *argv, struct ps_bytes *output);

#endif
