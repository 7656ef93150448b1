/* Lets a test watch the graphs that a worker launches ahead of its batches, and gives the cpu
 * device such graphs. */
#ifndef TESTS_SUPPORT_PRELAUNCHES_H
#define TESTS_SUPPORT_PRELAUNCHES_H

#include <stdatomic.h>
#include <stdbool.h>

/* The contents of a file that the test makes, and that both sides map. */
struct prelaunch_counts {
    atomic_uint prelaunched;
    atomic_uint launched;       /* calls for other graphs and kernels */
    atomic_uint blocked;        /* calls that can wait for a kernel, made while one was waiting */
    atomic_uint unordered;      /* graphs that could have overtaken the one before */
    atomic_bool launches_block; /* the test sets this, to imitate a profiler */
    atomic_bool is_waiting;     /* as of the last millisecond */
};

struct ps_device;
struct ps_device_ops;

void add_prelaunches(struct ps_device *device, struct ps_device_ops *ops, const char *path);

#endif
