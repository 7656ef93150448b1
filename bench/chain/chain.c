#include "chain/chain.h"

#include "chain/rig.h"
#include "through_penstock.h"

extern const char chain_kernels[];

void measure_chains(struct contests *list, const char *device, size_t batch_bytes, unsigned repeats)
{
    uint64_t run_bytes = RUN_BATCHES * batch_bytes;
    struct rig rig = {.batch_bytes = batch_bytes};
    penstock_options options = {PENSTOCK_OPTIONS_INIT, .device = device,
                                .pool_bytes = 3 * run_bytes};
    check(penstock_open(&options, &rig.runtime));
    penstock_header workload = {"workload.cuh", kernel_source};
    penstock_compile_options source = {PENSTOCK_COMPILE_INIT, .source = chain_kernels,
                                       .headers = &workload, .header_count = 1};
    check(penstock_compile(rig.runtime, &source, &rig.program));
    check(penstock_buffer_acquire(rig.runtime, run_bytes, &rig.in));
    check(penstock_buffer_acquire(rig.runtime, run_bytes, &rig.between));
    check(penstock_buffer_acquire(rig.runtime, run_bytes, &rig.out));
    rig.data = (struct host_data){penstock_buffer_data(rig.in), penstock_buffer_data(rig.out)};
    fill(rig.data, run_bytes);
    check(penstock_program_wait(rig.program, -1));
    await_workers(rig.runtime, true);

    race_variants(&rig, list, repeats);
    race_concurrent(&rig, list, repeats);
    check(penstock_close_wait(rig.runtime, PENSTOCK_CLOSE_DRAIN));
}
