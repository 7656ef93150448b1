#include "suites/service/driver_fixture.h"

struct driver_fixture *shared_driver_fixture(void)
{
    static struct driver_fixture driver;
    if (driver.resources)
        return &driver;
    driver.resources = open_baselines(REGION_BYTES);
    driver.region = make_region(
        (struct host_data){allocate_pinned(REGION_BYTES), allocate_pinned(REGION_BYTES)},
        REGION_BYTES);
    return &driver;
}

struct baseline baseline_for(enum kernel kernel, unsigned rounds)
{
    static CUfunction functions[KERNEL_COUNT];
    shared_driver_fixture();
    /* A baseline works in place through its addresses alone. */
    kernel = kernel == MAP || kernel == IN_PLACE ? SCRAMBLE : kernel;
    if (!functions[kernel])
        functions[kernel] = compile_for_driver(source_of(kernel), name_of(kernel));
    return (struct baseline){.kernel = functions[kernel],
                             .item_bytes = kernel == BLOCK_SUM ? sizeof(uint32_t) : ITEM_BYTES,
                             .rounds = rounds};
}
