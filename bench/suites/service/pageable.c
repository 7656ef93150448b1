/* The part "plain": large batches whose input and output are in pageable memory. */
#include "harness/figures.h"
#include "suites/service/feed.h"
#include "suites/service/hand_written.h"
#include "suites/service/parts.h"

#define BATCH_BYTES (16 * MIB)

void measure_pageable(const struct service_settings *settings)
{
    struct region region = make_pageable_region(REGION_BYTES);
    struct bench_suite suite = {0};
    struct bench_case *penstock =
        add_case(&suite, make_feed("Penstock", &region, (struct job){MAP, BATCH_BYTES},
                                   (struct feed_plan){0}));
    penstock->count = penstock->max_count;
    const struct bench_case *serial =
        add_case(&suite, make_serial_case("serial pageable", &region, BATCH_BYTES));

    run_suite(&suite, settings->repeats);
    add_rate(serial);
    add_rate(penstock);
    add_figure(ratio_of(median(&penstock->results), median(&serial->results)), "times",
               (struct target){AT_LEAST, 4}, "16 MiB, against serial pageable");
    free_feed(penstock);
    free_hand_written(serial);
    free_pageable_region(&region);
}
