#include "suites/service/region.h"

#include "harness/parallel.h"

#include <stdlib.h>
#include <string.h>

struct region make_region(struct host_data data, size_t bytes)
{
    fill(data, bytes);
    return (struct region){data, bytes};
}

struct region make_pageable_region(size_t bytes)
{
    return make_region((struct host_data){allocate(bytes), allocate(bytes)}, bytes);
}

void free_pageable_region(struct region *region)
{
    free(region->data.in);
    free(region->data.out);
}

struct host_data take_range(struct region *region, size_t bytes)
{
    enum { PAGE_BYTES = 4096 };
    if (bytes > region->bytes)
        die("a run of %zu bytes does not fit in %zu", bytes, region->bytes);
    size_t start = region->used + bytes <= region->bytes ? region->used : 0;
    region->used = start + (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
    return (struct host_data){region->data.in + start, region->data.out + start};
}

struct map_check {
    const struct batches *batches;
    unsigned rounds;
};

static bool check_each_batch(const void *context, size_t first, size_t end)
{
    const struct map_check *check = context;
    const struct batches *batches = check->batches;
    bool is_right = true;
    for (size_t at = first * batches->bytes; at < end * batches->bytes; at += batches->bytes)
        is_right &= check_and_poison_inline(
            (struct host_data){batches->data.in + at, batches->data.out + at},
            length_at(batches, at), check->rounds);
    return is_right;
}

void check_map(const struct batches *batches, unsigned rounds)
{
    struct map_check check = {batches, rounds};
    bool is_right = batches->count * batches->bytes <= 4 * MIB
                        ? check_each_batch(&check, 0, batches->count)
                        : in_parallel(check_each_batch, &check, batches->count);
    if (!is_right)
        die("the map's results are wrong");
}

static bool copy_each_batch(const void *context, size_t first, size_t end)
{
    const struct batches *batches = context;
    for (size_t at = first * batches->bytes; at < end * batches->bytes; at += batches->bytes)
        memcpy(batches->data.out + at, batches->data.in + at, length_at(batches, at));
    return true;
}

void copy_inputs_to_outputs(const struct batches *batches)
{
    in_parallel(copy_each_batch, batches, batches->count);
}

static bool check_sums_of(const void *context, size_t first, size_t end)
{
    const struct batches *batches = context;
    uint32_t differences = 0;
    for (size_t batch = first; batch < end; batch++) {
        const uint32_t *in = (const uint32_t *)(batches->data.in + batch * batches->bytes);
        uint32_t *sums = (uint32_t *)(batches->data.out + batch * batches->bytes);
        for (size_t block = 0; block < batches->out_bytes / sizeof *sums; block++) {
            uint32_t sum = 0;
            for (size_t i = 0; i < BLOCK_THREADS; i++)
                sum += in[block * BLOCK_THREADS + i];
            differences |= sums[block] ^ sum;
            sums[block] = 0;
        }
    }
    return differences == 0;
}

void check_block_sums(const struct batches *batches)
{
    if (!in_parallel(check_sums_of, batches, batches->count))
        die("the sums are wrong");
}
