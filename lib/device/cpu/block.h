/*
 * Runs the threads of a block on one system thread. They run one after another in a plain loop, and
 * only one that has to wait keeps its stack, while the loop goes on in another fiber.
 */
#ifndef PS_DEVICE_CPU_BLOCK_H
#define PS_DEVICE_CPU_BLOCK_H

#include "cpu/entry.h"

enum { PS_MAX_BLOCK_THREADS = 1024 };

/* The calling thread's own block, for it to fill in up to `params`. */
struct penstock_cpu_block *ps_block_of_thread(void);

/* Neither returns after a fault, such as a divergent barrier. */
void ps_block_run(struct penstock_cpu_block *block, const struct penstock_cpu_kernel *kernel);

#endif
