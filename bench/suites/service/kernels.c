#include "suites/service/kernels.h"

#include "suites/common/workload.h"

#include <stdio.h>

extern const char block_sum_source[];
extern const char shapes_source[];

const char *source_of(enum kernel kernel)
{
    static char *shapes;
    if (kernel == SCRAMBLE || kernel == BLOCK_SUM)
        return kernel == SCRAMBLE ? kernel_source : block_sum_source;
    if (!shapes && asprintf(&shapes, "%s%s", kernel_source, shapes_source) < 0)
        die("out of memory");
    return shapes;
}

const char *name_of(enum kernel kernel)
{
    static const char *const names[KERNEL_COUNT] = {[SCRAMBLE] = "scramble",
                                                    [AFTER_WAIT] = "after_wait",
                                                    [WITH_STATE] = "with_state",
                                                    [IN_PLACE] = "in_place",
                                                    [BLOCK_SUM] = "block_sum"};
    return names[kernel];
}
