/* The parts of the service benchmark. Each adds its figures to harness/figures.h. If a step kills
 * the child process, its part starts again from the beginning in a new one. "idle" has no cases,
 * because it observes one long interval and has nothing to repeat or compare. */
#ifndef BENCH_SUITES_SERVICE_PARTS_H
#define BENCH_SUITES_SERVICE_PARTS_H

#include "suites/service/service.h"

typedef void part_fn(const struct service_settings *settings);

part_fn measure_messages, measure_priority, measure_scaling, measure_idle, measure_threads,
    measure_pageable, measure_sizes, measure_shapes, measure_neighbour, measure_reduction,
    measure_latency;

#endif
