#include "base/ranges.h"

#include "base/numbers.h"

#include <errno.h>
#include <stdlib.h>

/* How many ranges of about the right size to try before splitting a longer one. */
enum { NEAR_FITS_TRIED = 8 };

static size_t bin_of(uint64_t size)
{
    return (size_t)(63 - __builtin_clzll(size));
}

static struct ps_range *at_address(struct ps_node *node)
{
    return node ? PS_CONTAINER(node, struct ps_range, by_address) : NULL;
}

static inline void add_to_bin(struct ps_ranges *ranges, struct ps_range *range)
{
    size_t bin = bin_of(range->size);
    range->free = true;
    ps_list_insert(&ranges->bins[bin], NULL, &range->in_bin);
    ranges->filled_bins |= UINT64_C(1) << bin;
}

static inline void remove_from_bin(struct ps_ranges *ranges, struct ps_range *range)
{
    size_t bin = bin_of(range->size);
    range->free = false;
    ps_list_remove(&ranges->bins[bin], &range->in_bin);
    if (!ranges->bins[bin].first)
        ranges->filled_bins &= ~(UINT64_C(1) << bin);
}

/* Moves the range to another bin only if the highest bit of its size changes. */
static inline void resize_free(struct ps_ranges *ranges, struct ps_range *range, uint64_t offset,
                               uint64_t size)
{
    bool moves = bin_of(size) != bin_of(range->size);
    if (moves)
        remove_from_bin(ranges, range);
    range->offset = offset;
    range->size = size;
    if (moves)
        add_to_bin(ranges, range);
}

/* Adds a range that is not marked free. Returns NULL if memory runs out. */
static inline struct ps_range *add_range(struct ps_ranges *ranges, struct ps_node *before,
                                         uint64_t offset, uint64_t size)
{
    struct ps_node *spare = ps_list_pop(&ranges->spare);
    struct ps_range *range =
        spare ? PS_CONTAINER(spare, struct ps_range, in_bin) : malloc(sizeof *range);
    if (!range)
        return NULL;
    *range = (struct ps_range){.offset = offset, .size = size};
    ps_list_insert(&ranges->by_address, before, &range->by_address);
    return range;
}

int ps_ranges_init(struct ps_ranges *ranges, uint64_t capacity, uint64_t unit)
{
    *ranges = (struct ps_ranges){.capacity = capacity / unit * unit, .unit = unit};
    ranges->longest = ranges->capacity;
    if (ranges->capacity == 0)
        return 0;
    struct ps_range *whole = add_range(ranges, NULL, 0, ranges->capacity);
    if (!whole)
        return -ENOMEM;
    add_to_bin(ranges, whole);
    return 0;
}

void ps_ranges_free(struct ps_ranges *ranges)
{
    for (struct ps_node *node; (node = ps_list_pop(&ranges->by_address));)
        free(at_address(node));
    for (struct ps_node *node; (node = ps_list_pop(&ranges->spare));)
        free(PS_CONTAINER(node, struct ps_range, in_bin));
}

static struct ps_range *first_fit(const struct ps_list *bin, uint64_t size, size_t tries)
{
    for (struct ps_node *node = bin->first; node && tries > 0; node = node->next, tries--) {
        struct ps_range *range = PS_CONTAINER(node, struct ps_range, in_bin);
        if (range->size >= size)
            return range;
    }
    return NULL;
}

static struct ps_range *find_free(const struct ps_ranges *ranges, uint64_t size)
{
    size_t near = bin_of(size);
    struct ps_range *range = first_fit(&ranges->bins[near], size, NEAR_FITS_TRIED);
    uint64_t longer = ranges->filled_bins & (~UINT64_C(1) << near);
    if (!range && longer)
        return PS_CONTAINER(ranges->bins[__builtin_ctzll(longer)].first, struct ps_range, in_bin);
    /* The exhaustive search comes last. It ensures that an allocation fails only if nothing
     * fits. */
    return range ? range : first_fit(&ranges->bins[near], size, SIZE_MAX);
}

static uint64_t whole_units(const struct ps_ranges *ranges, uint64_t size)
{
    return ((ps_max(size, 1) - 1) | (ranges->unit - 1)) + 1;
}

uint64_t ps_ranges_fitting_size(const struct ps_ranges *ranges, uint64_t size)
{
    const struct ps_range *found =
        size <= ranges->capacity ? find_free(ranges, whole_units(ranges, size)) : NULL;
    return found ? found->size : 0;
}

bool ps_ranges_has_space(const struct ps_ranges *ranges, uint64_t size)
{
    return ps_ranges_fitting_size(ranges, size) > 0;
}

int ps_ranges_take(struct ps_ranges *ranges, uint64_t size, struct ps_range **range)
{
    if (ps_max(size, 1) > ranges->capacity)
        return -E2BIG;
    size = whole_units(ranges, size);
    struct ps_range *found = find_free(ranges, size);
    if (!found)
        return -EAGAIN;
    struct ps_range *taken = found;
    if (found->size == size)
        remove_from_bin(ranges, found);
    else if ((taken = add_range(ranges, found->by_address.prev, found->offset, size)))
        resize_free(ranges, found, found->offset + size, found->size - size);
    else
        return -ENOMEM;
    ranges->taken += size;
    *range = taken;
    return 0;
}

struct ps_range *ps_ranges_split(struct ps_ranges *ranges, struct ps_range *range, uint64_t size)
{
    struct ps_range *front = add_range(ranges, range->by_address.prev, range->offset, size);
    if (front) {
        range->offset += size;
        range->size -= size;
    }
    return front;
}

static struct ps_range *free_at(struct ps_node *node)
{
    return node && at_address(node)->free ? at_address(node) : NULL;
}

/* Merges `other` into `kept`. `other` must be adjacent, and in no bin. */
static inline void absorb(struct ps_ranges *ranges, struct ps_range *kept, struct ps_range *other)
{
    resize_free(ranges, kept, ps_min(kept->offset, other->offset), kept->size + other->size);
    ps_list_remove(&ranges->by_address, &other->by_address);
    ps_list_insert(&ranges->spare, NULL, &other->in_bin);
}

void ps_ranges_give(struct ps_ranges *ranges, struct ps_range *range)
{
    struct ps_range *before = free_at(range->by_address.prev);
    struct ps_range *after = free_at(range->by_address.next);
    ranges->taken -= range->size;
    if (before || after)
        absorb(ranges, before ? before : after, range);
    else
        add_to_bin(ranges, range);
    if (before && after) {
        remove_from_bin(ranges, after);
        absorb(ranges, before, after);
    }
}

void ps_ranges_quarantine(struct ps_ranges *ranges, struct ps_range *range)
{
    range->is_quarantined = true;
    ranges->longest = 0;
    uint64_t run = 0;
    for (struct ps_node *node = ranges->by_address.first; node; node = node->next) {
        const struct ps_range *each = PS_CONTAINER(node, struct ps_range, by_address);
        run = each->is_quarantined ? 0 : run + each->size;
        ranges->longest = run > ranges->longest ? run : ranges->longest;
    }
}
