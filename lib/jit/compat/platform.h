/* Lets a whole program pass the checks that it makes of its host, which NVRTC does not describe. */
#ifndef PS_JIT_COMPAT_PLATFORM_H
#define PS_JIT_COMPAT_PLATFORM_H

#include "jit/source/unit.h"

#define PS_PLATFORM_NAMES "__linux__ __linux __gnu_linux__ __unix__ __unix"

/* Directives that define the operating system's macros, as nvcc and the cpu device have them. */
extern const char ps_platform_macros[];

/* Blanks each #error whose #if tests only the host's compiler or system, and holds no code that is
 * kept and no #define. */
void ps_drop_platform_checks(struct ps_unit *unit);

#endif
