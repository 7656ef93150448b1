/* From the bytes that an editor saved to UTF-8 with plain line ends. */
#ifndef PS_JIT_SOURCE_ENCODING_H
#define PS_JIT_SOURCE_ENCODING_H

#include "base/bytes.h"

/* Takes UTF-8, UTF-16 and UTF-32, with or without a byte-order mark. Other bytes pass as they are.
 * Returns 0, or the line of a NUL, which a compiler would take for the end. */
size_t ps_decode_text(const char *data, size_t size, struct ps_bytes *text);

#endif
