/* A block reduction whose threads are contexts of the C library's. */
#ifndef BENCH_BY_CONTEXT_H
#define BENCH_BY_CONTEXT_H

#include <stddef.h>

enum { REDUCTION_THREADS = 256 };

/* Writes one sum for each block. `count` is a multiple of the block. */
void reduce_by_context(const float *x, float *sums, size_t count);

#endif
