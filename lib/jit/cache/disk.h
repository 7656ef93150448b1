/*
 * The cache's folder, which any number of processes share without a lock. No trouble with it is an
 * error: it is put in `problem`, and the compile goes on.
 */
#ifndef PS_JIT_CACHE_DISK_H
#define PS_JIT_CACHE_DISK_H

#include "base/bytes.h"
#include "base/hash.h"

struct ps_disk_cache {
    int fd; /* negative if it is off or cannot be used, and then the other calls do nothing */
    const char *path;
    uint64_t limit;
    char problem[PS_MESSAGE_BYTES];
};

/* It is off if `path` is "". */
void ps_disk_cache_open(struct ps_disk_cache *cache, const char *path, uint64_t limit);

/* Returns whether there is such a file, and counts that as a use. */
bool ps_disk_cache_read(struct ps_disk_cache *cache, struct ps_hash key, struct ps_bytes *file);

/* Also removes the files that were used longest ago, down to the limit. */
void ps_disk_cache_write(struct ps_disk_cache *cache, struct ps_hash key,
                         const struct ps_bytes *file);

#endif
