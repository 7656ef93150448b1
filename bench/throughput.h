/* Penstock beside hand-written pipelines. docs/performance.md gives the method. */
#ifndef BENCH_THROUGHPUT_H
#define BENCH_THROUGHPUT_H

#include "report.h"

/* `depths` says, for each depth, whether Penstock also runs at it. */
void measure_throughput(struct results *results, const bool *depths);

#endif
