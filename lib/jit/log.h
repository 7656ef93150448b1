/* The compiler's log. A compiler is never given the user's name for the source, which it could take
 * for an option or a path, so the name is put into the log afterwards. */
#ifndef PS_JIT_LOG_H
#define PS_JIT_LOG_H

#include "jit/jit.h"

/* Replaces the log. `stand_in` is the name by which the compiler knew the source. */
void ps_log_set(struct ps_jit *jit, const char *output, const char *stand_in);

/* Returns ECOMPILE, with the log's first error as the message. */
int ps_log_fail_with_first_error(struct ps_jit *jit);

#endif
