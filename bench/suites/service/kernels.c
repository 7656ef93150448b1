#include "suites/service/kernels.h"

#include "suites/common/workload.h"

extern const char block_sum_source[];
extern const char shapes_source[];

const char *source_of(enum kernel kernel)
{
    if (kernel == SCRAMBLE)
        return kernel_source;
    return kernel == BLOCK_SUM ? block_sum_source : shapes_source;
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
