/* A file of the disk cache: its key, a compile's result, and a checksum of both. */
#ifndef PS_JIT_CACHE_ENTRY_H
#define PS_JIT_CACHE_ENTRY_H

#include "base/hash.h"
#include "wire/compile_reply.h"

/* It covers this build of Penstock, and the variables that choose a compiler and its headers. */
struct ps_hash ps_cache_key(struct ps_reader recipe);

void ps_cache_entry_encode(struct ps_hash key, struct ps_reader result, struct ps_bytes *file);

/* The result in it, which has failed unless the file is whole and for this key. */
struct ps_reader ps_cache_entry_decode(struct ps_hash key, struct ps_reader file);

/* Whether a result from either cache is one that a compile would give now. */
bool ps_result_is_current(struct ps_reader result);

#endif
