/* The baselines, written straight on the driver API in this process. */
#ifndef BENCH_BY_HAND_H
#define BENCH_BY_HAND_H

#include "workload.h"

void enter_by_hand(struct field *field, size_t total_bytes);

/* The rounds at which the kernel takes as long as one upload of the batch, and both times. */
struct balance {
    unsigned rounds;
    double kernel_microseconds;
    double copy_microseconds;
};

struct balance balance_kernel_with_copy(size_t batch_bytes);

#endif
