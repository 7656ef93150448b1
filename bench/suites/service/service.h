/* The loads that a service sees: small batches, pageable memory, latency and priorities. See
 * docs/performance.md. */
#ifndef BENCH_SUITES_SERVICE_SERVICE_H
#define BENCH_SUITES_SERVICE_SERVICE_H

#include "harness/report.h"

struct service_settings {
    bool (*is_wanted)(const char *part);
    unsigned repeats;
    bool with_peers;        /* CuPy and PyTorch */
    bool is_quick;          /* fewer batch sizes, and fewer ways of waiting */
    bool has_equal_lengths; /* in "sizes" */
};

/* Measures the wanted parts and prints their figures. It forks, so this process must not have
 * threads or a CUDA context yet. Returns false if anything failed, and keeps the other results. */
bool measure_service(const struct service_settings *settings);

extern const struct report_section service_section;

#endif
