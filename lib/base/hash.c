#include "base/hash.h"

/* So that the library needs no more at run time. */
#define XXH_INLINE_ALL
#include <xxhash.h>

struct ps_hash ps_hash_of(const void *data, size_t size)
{
    XXH128_hash_t hash = XXH3_128bits(data, size);
    return (struct ps_hash){hash.low64, hash.high64};
}
