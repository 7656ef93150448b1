/* Spreads the blocks of a launch over the processor's cores. */
#ifndef PS_DEVICE_CPU_GRID_H
#define PS_DEVICE_CPU_GRID_H

#include "cpu/entry.h"
#include "device/hidden_parameter.h"

/* At most this many threads may ever call ps_grid_run(). */
enum { PS_MAX_LAUNCHING_THREADS = 12 };

struct ps_grid {
    const struct penstock_cpu_kernel *kernel;
    struct ps_wire_shape shape;
    const void *const *params;
    uint32_t stack_limit;
    uint32_t param_count;
    const struct penstock_guard *guard; /* NULL if the kernel has no checks */
};

/* How many cores a launch can use. */
unsigned ps_grid_core_count(void);

/* Runs blocks on the calling thread too. Never returns if the kernel faults. */
void ps_grid_run(const struct ps_grid *grid);

#endif
