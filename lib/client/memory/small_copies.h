/*
 * A set of small copies that one thread needs done now. Handing each to another thread would cost
 * more than it saves, but one core alone waits for memory most of the time. So the owner starts on
 * the set, any helpers take copies from it meanwhile, and the owner waits for the last of those.
 */
#ifndef PS_CLIENT_MEMORY_SMALL_COPIES_H
#define PS_CLIENT_MEMORY_SMALL_COPIES_H

#include "base/processor.h"
#include "wire/view.h"

#include <stdatomic.h>

/* The `size` bytes of a view from `at` on, to or from contiguous bytes. */
struct ps_small_copy {
    struct ps_view view;
    char *base;
    uint64_t at;
    char *packed;
    uint32_t size;
    bool packs;
};

void ps_small_copy_make(const struct ps_small_copy *copy);

/* Passing a cache line to another core takes about as long as copying this much. */
enum { PS_LEAST_BYTES_TO_SHARE = 1 << 10 };

/* The first batch of a set waits for all of its copies, so no batch is added past this size. */
enum { PS_MOST_BYTES_OF_A_SET = 256 << 10 };

enum { PS_MAX_SMALL_COPIES = 256 };

/* A zeroed struct is empty. Only one thread at a time may be its owner. */
struct ps_small_copies {
    struct ps_small_copy all[PS_MAX_SMALL_COPIES];
    uint32_t count;
    uint64_t bytes;
    char padding[PS_CACHE_LINE_BYTES]; /* spinning helpers must not slow the owner's additions */
    _Atomic uint32_t unclaimed;
    _Atomic uint32_t unfinished;
};

/* The owner calls these three in turn. The first returns false if the set is full, and makes a copy
 * at once if it is too small to share. */
bool ps_small_copies_add(struct ps_small_copies *copies, struct ps_small_copy copy);
void ps_small_copies_offer(struct ps_small_copies *copies);
void ps_small_copies_finish(struct ps_small_copies *copies);

static inline bool ps_small_copies_are_on_offer(const struct ps_small_copies *copies)
{
    return copies->unclaimed > 0;
}

/* Any thread may call it at any time. It returns when no copy is left to claim. */
void ps_small_copies_help(struct ps_small_copies *copies);

#endif
