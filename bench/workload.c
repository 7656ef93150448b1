#include "workload.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

/* Rounds of a linear congruential step. The GPU has to take them in turn, while the check can fold
 * them into one. The last bit is set so that an even word is wrong whatever the input. */
#define MULTIPLIER 1664525U
#define INCREMENT 1013904223U
#define TEXT(value) #value
#define EXPANDED_TEXT(value) TEXT(value)

const char kernel_source[] =
    "__device__ unsigned step(unsigned x)\n"
    "{\n"
    "    return x * " EXPANDED_TEXT(MULTIPLIER) " + " EXPANDED_TEXT(
        INCREMENT) ";\n"
                   "}\n"
                   "extern \"C\" __global__ void scramble(const uint4 *in, uint4 *out, unsigned "
                   "count,\n"
                   "                                      unsigned rounds)\n"
                   "{\n"
                   "    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                   "    if (i >= count)\n"
                   "        return;\n"
                   "    uint4 v = in[i];\n"
                   "    #pragma unroll 1\n"
                   "    for (unsigned round = 0; round < rounds; round++)\n"
                   "        v = make_uint4(step(v.x), step(v.y), step(v.z), step(v.w));\n"
                   "    out[i] = make_uint4(v.x | 1, v.y | 1, v.z | 1, v.w | 1);\n"
                   "}\n";

void *allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        die("out of memory");
    return memory;
}

struct contender *enter(struct field *field, struct contender contender)
{
    if (field->count == MAX_CONTENDERS)
        die("there can be at most %d contenders", MAX_CONTENDERS);
    field->all[field->count] = contender;
    return &field->all[field->count++];
}

enum { THREADS = 16 };

struct share {
    uint32_t *in;
    uint32_t *out;
    size_t words;
    uint32_t multiplier;
    uint32_t increment;
    uint32_t differences;
};

static uint32_t in_parallel(void *(*job)(void *), struct host_data data, size_t size,
                            struct share common)
{
    pthread_t threads[THREADS];
    struct share shares[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        shares[i] = common;
        shares[i].words = size / sizeof(uint32_t) / THREADS;
        shares[i].in = (uint32_t *)data.in + i * shares[i].words;
        shares[i].out = (uint32_t *)data.out + i * shares[i].words;
        if (pthread_create(&threads[i], NULL, job, &shares[i]) != 0)
            die("cannot start a thread");
    }
    uint32_t differences = 0;
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        differences |= shares[i].differences;
    }
    return differences;
}

static void *fill_share(void *argument)
{
    struct share *share = argument;
    uint64_t state = 0;
    if (getrandom(&state, sizeof state, 0) != sizeof state)
        die("cannot get a random seed");
    for (size_t i = 0; i < share->words; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        share->in[i] = (uint32_t)(state >> 32);
        share->out[i] = 0;
    }
    return NULL;
}

void fill(struct host_data data, size_t size)
{
    in_parallel(fill_share, data, size, (struct share){0});
}

static void *check_share(void *argument)
{
    struct share share = *(struct share *)argument;
    for (size_t i = 0; i < share.words; i++) {
        share.differences |=
            share.out[i] ^ ((share.in[i] * share.multiplier + share.increment) | 1);
        share.out[i] = 0;
    }
    ((struct share *)argument)->differences = share.differences;
    return NULL;
}

bool check_and_poison(struct host_data data, const struct workload *work)
{
    struct share folded = {.multiplier = 1};
    for (unsigned round = 0; round < work->rounds; round++) {
        folded.multiplier *= MULTIPLIER;
        folded.increment = folded.increment * MULTIPLIER + INCREMENT;
    }
    return in_parallel(check_share, data, work->total_bytes, folded) == 0;
}
