/* Batches for SCRAMBLE whose length, rounds and input all follow from a serial number. A callback
 * can therefore check an output after its input has been released. The inputs differ from batch to
 * batch, so an output left by an earlier batch is wrong, and nothing needs to be poisoned. */
#ifndef BENCH_SUITES_SERVICE_PAYLOAD_H
#define BENCH_SUITES_SERVICE_PAYLOAD_H

#include "suites/common/workload.h"

/* Both are in bytes, and are multiples of ITEM_BYTES. */
struct lengths {
    uint32_t least;
    uint32_t most;
};

struct payload {
    uint64_t bytes;
    uint32_t rounds;
    uint32_t first_word;
};

/* Returns the first of a range of serial numbers that no other caller gets. */
uint64_t take_serials(void);

struct payload payload_of(uint64_t serial, struct lengths lengths);
void write_payload(struct payload payload, void *in);

/* Dies unless `out` is the payload's whole result. */
void check_payload(struct payload payload, const void *out, uint64_t out_bytes);

#endif
