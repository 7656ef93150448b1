#include "suites/service/hand_coalesced.h"

#include "suites/service/driver_fixture.h"

enum { TABLE_BATCHES = 1024, MAX_BATCHES = REGION_BYTES / KIB };

extern const char map_table_source[];

static CUfunction kernel;
/* This is laid out like Entry in map_table.cu. */
static struct entry {
    struct host_data data;
    uint64_t count;
} * entries;

void fill_tables(const struct baseline *baseline)
{
    const struct batches *batches = &baseline->batches;
    if (!kernel) {
        kernel = compile_for_driver(map_table_source, "map_table");
        entries = allocate_pinned(MAX_BATCHES * sizeof *entries);
    }
    for (size_t i = 0; i < batches->count; i++) {
        size_t at = offset_of(batches, i);
        entries[i] = (struct entry){{batches->data.in + at, batches->data.out + at},
                                    length_at(batches, at) / ITEM_BYTES};
    }
}

/* Each table is copied to the device, because every block would otherwise make one more read over
 * PCIe. */
void run_hand_coalesced(const struct baseline *baseline)
{
    const struct baseline_resources *gpu = shared_driver_fixture()->resources;
    struct lcg step = fold_steps(baseline->rounds);
    unsigned items = (unsigned)(baseline->batches.bytes / ITEM_BYTES);
    unsigned threads = items < BLOCK_THREADS ? items : BLOCK_THREADS;
    for (size_t first = 0; first < baseline->batches.count; first += TABLE_BATCHES) {
        size_t left = baseline->batches.count - first;
        unsigned count = left < TABLE_BATCHES ? (unsigned)left : TABLE_BATCHES;
        CUstream stream = gpu->streams[first / TABLE_BATCHES % baseline->depth];
        CUdeviceptr table = gpu->in + first * sizeof *entries;
        CHECK(cuMemcpyHtoDAsync(table, entries + first, count * sizeof *entries, stream));
        CHECK(cuLaunchKernel(kernel, (items + threads - 1) / threads, count, 1, threads, 1, 1, 0,
                             stream, (void *[]){&table, &step.multiplier, &step.increment}, NULL));
    }
    CHECK(cuCtxSynchronize());
}
