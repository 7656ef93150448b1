/* The kernels that the parts run. Penstock and the baselines compile the same source. */
#ifndef BENCH_SUITES_SERVICE_KERNELS_H
#define BENCH_SUITES_SERVICE_KERNELS_H

/* MAP is the ready-made map. All but BLOCK_SUM compute the same as it does. */
enum kernel { MAP, SCRAMBLE, AFTER_WAIT, WITH_STATE, IN_PLACE, BLOCK_SUM, KERNEL_COUNT };

/* Both are for any kernel but MAP. */
const char *source_of(enum kernel kernel);
const char *name_of(enum kernel kernel);

#endif
