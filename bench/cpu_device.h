/* Kernels on one core of the cpu device. docs/performance.md gives the method. */
#ifndef BENCH_CPU_DEVICE_H
#define BENCH_CPU_DEVICE_H

#include "comparison.h"

void measure_cpu_device(struct comparisons *list, unsigned repeats);

#endif
