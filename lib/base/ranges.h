/* An allocator for contiguous ranges of an address space, which merges free neighbours. The
 * bookkeeping lies outside that space, where no device or worker can corrupt it. */
#ifndef PS_BASE_RANGES_H
#define PS_BASE_RANGES_H

#include "base/list.h"

#include <stdbool.h>
#include <stdint.h>

struct ps_range {
    uint64_t offset;
    uint64_t size;
    bool free;
    bool is_quarantined;
    struct ps_node by_address;
    struct ps_node in_bin; /* while the range is allocated, its owner may use this node */
};

/* A zeroed struct may be passed to ps_ranges_free(). Not thread-safe. */
struct ps_ranges {
    uint64_t capacity;
    uint64_t unit;
    uint64_t taken;
    uint64_t longest; /* the largest possible allocation: the capacity, until a quarantine */
    struct ps_list by_address;
    struct ps_list bins[64]; /* free ranges, by the highest bit of their size */
    uint64_t filled_bins;    /* a bit for each bin that is not empty */
    struct ps_list spare;    /* unused records, kept so that steady use calls no malloc() */
};

/* The capacity is rounded down to the unit, which is a power of two. Returns 0 or -ENOMEM. */
int ps_ranges_init(struct ps_ranges *ranges, uint64_t capacity, uint64_t unit);
void ps_ranges_free(struct ps_ranges *ranges);

/* Returns 0, -E2BIG, -ENOMEM, or -EAGAIN if no free range is long enough. */
int ps_ranges_take(struct ps_ranges *ranges, uint64_t size, struct ps_range **range);
void ps_ranges_give(struct ps_ranges *ranges, struct ps_range *range);

/* Makes the first `size` bytes of an allocated range one of their own, and returns that, or NULL if
 * memory runs out. `size` is a multiple of the unit, and neither part may be empty. */
struct ps_range *ps_ranges_split(struct ps_ranges *ranges, struct ps_range *range, uint64_t size);

bool ps_ranges_has_space(const struct ps_ranges *ranges, uint64_t size);

/* Returns the size of the free range that so many bytes would be taken from, or 0 if there is none.
 */
uint64_t ps_ranges_fitting_size(const struct ps_ranges *ranges, uint64_t size);

/* Records that an allocated range will never be given back, which can lower `longest`. */
void ps_ranges_quarantine(struct ps_ranges *ranges, struct ps_range *range);

#endif
