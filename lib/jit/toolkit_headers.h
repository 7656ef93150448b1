/* The toolkit's headers, which NVRTC reads without saying so. */
#ifndef PS_JIT_TOOLKIT_HEADERS_H
#define PS_JIT_TOOLKIT_HEADERS_H

#include "jit/jit.h"

/* Returns whether NVRTC will find it. It and all that it could include become ingredients. */
bool ps_note_toolkit_header(struct ps_jit *jit, const char *name);

#endif
