/* How the cpu device calls a compiled kernel. It is read by the worker and by every such kernel. */
#ifndef PENSTOCK_CPU_ENTRY_H
#define PENSTOCK_CPU_ENTRY_H

struct penstock_cpu_launch {
    unsigned grid[3];
    unsigned block[3];
    const void *const *params; /* each points to a value, which need not be aligned */
};

/* What __trap() raises. It is SIGSYS, named here so that kernels need not see <signal.h>. */
enum { PENSTOCK_CPU_TRAP_SIGNAL = 31 };

/* Runs the whole grid. */
typedef void penstock_cpu_entry(const struct penstock_cpu_launch *launch);

#endif
