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

static void add_to_bin(struct ps_ranges *ranges, struct ps_range *range)
{
    range->free = true;
    ps_list_insert(&ranges->bins[bin_of(range->size)], NULL, &range->in_bin);
}

static void remove_from_bin(struct ps_ranges *ranges, struct ps_range *range)
{
    range->free = false;
    ps_list_remove(&ranges->bins[bin_of(range->size)], &range->in_bin);
}

static int add_free_range(struct ps_ranges *ranges, struct ps_node *before, uint64_t offset,
                          uint64_t size)
{
    struct ps_node *spare = ps_list_pop(&ranges->spare);
    struct ps_range *range =
        spare ? PS_CONTAINER(spare, struct ps_range, in_bin) : malloc(sizeof *range);
    if (!range)
        return -ENOMEM;
    *range = (struct ps_range){.offset = offset, .size = size};
    ps_list_insert(&ranges->by_address, before, &range->by_address);
    add_to_bin(ranges, range);
    return 0;
}

int ps_ranges_init(struct ps_ranges *ranges, uint64_t capacity, uint64_t unit)
{
    *ranges = (struct ps_ranges){.capacity = capacity / unit * unit, .unit = unit};
    return ranges->capacity ? add_free_range(ranges, NULL, 0, ranges->capacity) : 0;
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
    for (size_t bin = near + 1; !range && bin < PS_LENGTH(ranges->bins); bin++)
        range = first_fit(&ranges->bins[bin], size, 1);
    /* The long search comes last, so that "no room" is always true. */
    return range ? range : first_fit(&ranges->bins[near], size, SIZE_MAX);
}

static uint64_t whole_units(const struct ps_ranges *ranges, uint64_t size)
{
    return ps_round_up(ps_max(size, 1), ranges->unit);
}

bool ps_ranges_has_room(const struct ps_ranges *ranges, uint64_t size)
{
    return size <= ranges->capacity && find_free(ranges, whole_units(ranges, size));
}

int ps_ranges_take(struct ps_ranges *ranges, uint64_t size, struct ps_range **range)
{
    if (ps_max(size, 1) > ranges->capacity)
        return -E2BIG;
    size = whole_units(ranges, size);
    struct ps_range *found = find_free(ranges, size);
    if (!found)
        return -EAGAIN;
    if (found->size > size &&
        add_free_range(ranges, &found->by_address, found->offset + size, found->size - size) != 0)
        return -ENOMEM;
    remove_from_bin(ranges, found);
    found->size = size;
    *range = found;
    return 0;
}

static void absorb_if_free(struct ps_ranges *ranges, struct ps_range *range,
                           struct ps_range *neighbour)
{
    if (!neighbour || !neighbour->free)
        return;
    remove_from_bin(ranges, neighbour);
    range->offset = ps_min(range->offset, neighbour->offset);
    range->size += neighbour->size;
    ps_list_remove(&ranges->by_address, &neighbour->by_address);
    ps_list_append(&ranges->spare, &neighbour->in_bin);
}

void ps_ranges_give(struct ps_ranges *ranges, struct ps_range *range)
{
    absorb_if_free(ranges, range, at_address(range->by_address.prev));
    absorb_if_free(ranges, range, at_address(range->by_address.next));
    add_to_bin(ranges, range);
}
