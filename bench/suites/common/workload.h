/* The kernel that the host-to-host cases run, their data, and the check of their results. */
#ifndef BENCH_SUITES_COMMON_WORKLOAD_H
#define BENCH_SUITES_COMMON_WORKLOAD_H

#include "harness/failure.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* The kernel is scramble(const uint4 *in, uint4 *out, unsigned count, unsigned rounds). */
extern const char kernel_source[];
enum { ITEM_BYTES = 16, BLOCK_THREADS = 256, STATE_BYTES = 64 };

/* The source whose compiles are timed. It is small, which makes their targets harder to meet. Each
 * value of the macro NUMBER gives another program. */
extern const char saxpy_source[];

struct workload {
    const char *name;
    size_t batch_bytes;
    size_t total_bytes; /* each way in one run; every batch has its own memory */
    unsigned rounds;
};

struct host_data {
    char *in;
    char *out;
};

/* The batches of one run. Each owns `bytes` of the input and `bytes` of the output, and writes the
 * first `out_bytes` of that output. */
struct batches {
    struct host_data data;
    size_t count; /* 1, or a multiple of SHUFFLED_BATCHES */
    size_t bytes;
    size_t out_bytes;
    bool varies;      /* each batch uses only length_at() of its input and its output */
    bool is_in_place; /* the output starts as a copy of the input, and is all that a kernel gets */
};

enum { SHUFFLED_BATCHES = 8 };

/* Consecutive batches are never adjacent in memory, so no case can merge two of them into one. */
static inline size_t offset_of(const struct batches *batches, size_t batch)
{
    return (batch - batch % SHUFFLED_BATCHES + batch * 3 % SHUFFLED_BATCHES) * batches->bytes;
}

/* Lengths that vary are spread evenly from half of their mean to one and a half times it. */
static inline size_t space_for_mean(size_t mean_bytes)
{
    return mean_bytes / 2 * 3;
}

/* Both take a batch's offset. Neighbours differ from the mean by as much either way, so that a
 * run's total is exact. */
static inline size_t length_at(const struct batches *batches, size_t offset)
{
    if (!batches->varies)
        return batches->bytes;
    size_t index = offset / batches->bytes;
    size_t mean = batches->bytes / 3 * 2;
    size_t scattered = (index / 2 + 1) * UINT64_C(0x9E3779B97F4A7C15) >> 32;
    size_t difference = scattered % (mean / 2 / ITEM_BYTES + 1) * ITEM_BYTES;
    return index % 2 == 0 ? mean + difference : mean - difference;
}

static inline size_t out_length_at(const struct batches *batches, size_t offset)
{
    return batches->varies ? length_at(batches, offset) : batches->out_bytes;
}

/* Fills the input with random bytes, and the output with zeros, which are never a right result. */
void fill(struct host_data data, size_t size);

/* A linear congruential step: x * multiplier + increment. */
struct lcg {
    uint32_t multiplier;
    uint32_t increment;
};

/* Returns the one step that equals this many rounds of the kernel's step(). */
struct lcg fold_steps(unsigned rounds);

/* Returns whether every output word is right, and zeroes the output for the next run. */
bool check_and_poison(struct host_data data, const struct workload *work);

/* Does the same on the calling thread, which is faster for small sizes. */
bool check_and_poison_inline(struct host_data data, size_t size, unsigned rounds);

/* Returns zeroed memory, or dies. */
void *allocate(size_t size);

#endif
