#include "suites/service/service.h"

#include "harness/figures.h"
#include "harness/isolation.h"
#include "suites/service/fixture.h"
#include "suites/service/parts.h"
#include "suites/service/peers.h"
#include "suites/service/size_table.h"

/* The parts without a baseline come first, while the process has none of the driver's threads.
 * "threads" follows them, because only its second half has baselines. */
static const struct part {
    const char *name;
    part_fn *measure;
} parts[] = {{"messages", measure_messages},   {"priority", measure_priority},
             {"scaling", measure_scaling},     {"idle", measure_idle},
             {"neighbour", measure_neighbour}, {"threads", measure_threads},
             {"plain", measure_pageable},      {"sizes", measure_sizes},
             {"shapes", measure_shapes},       {"reduction", measure_reduction},
             {"latency", measure_latency}};

enum { PART_COUNT = sizeof parts / sizeof *parts };

/* This is in shared memory, so that a new child resumes where a failed one stopped. */
static struct {
    const struct part *parts[PART_COUNT];
    size_t count;
    size_t finished;
    struct service_settings settings;
} * progress;

/* One child runs as many parts as it can, so that they share a runtime. */
static void run_remaining_parts(void)
{
    for (; progress->finished < progress->count; progress->finished++) {
        const struct part *part = progress->parts[progress->finished];
        begin_part(part->name);
        part->measure(&progress->settings);
    }
    close_shared_fixture();
}

bool measure_service(const struct service_settings *settings)
{
    progress = allocate_shared(sizeof *progress);
    progress->settings = *settings;
    for (const struct part *part = parts; part < parts + PART_COUNT; part++)
        if (settings->is_wanted(part->name))
            progress->parts[progress->count++] = part;

    open_isolation();
    open_figures();
    open_size_table(settings->is_quick);
    while (progress->finished < progress->count)
        if (run_in_child(run_remaining_parts) == PART_FAILED)
            progress->finished++;
    if (settings->is_wanted("sizes")) {
        begin_part("sizes");
        if (settings->with_peers)
            measure_peers(settings->repeats);
        add_size_figures();
    }
    show_progress("done");
    print_size_table();
    print_figures();
    print_failures();
    return !has_any_failed();
}

static void write_service(FILE *file)
{
    if (!progress)
        return;
    write_size_table(file);
    write_figures(file);
    write_failures(file);
}

/* measure_service() prints its figures at once, so they are not printed again at the end. */
const struct report_section service_section = {NULL, write_service};
