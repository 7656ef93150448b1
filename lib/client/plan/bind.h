/* Validating a batch against its pipeline's plan, and writing the request for the worker. */
#ifndef PS_CLIENT_PLAN_BIND_H
#define PS_CLIENT_PLAN_BIND_H

#include "client/plan/template.h"

#include <penstock/batch.h>

/* A range of pageable memory. */
struct ps_pageable {
    char *memory;
    struct ps_view view; /* within `memory`; staging.c completes it */
};

/* The result of binding a batch. The arrays have an entry for each slot. */
struct ps_bound {
    struct ps_wire_batch *record;
    penstock_buffer **buffers; /* NULL where there is none */
    uint64_t *output_bytes;
    uint64_t *needed_bytes; /* for EOVERFLOW */
    struct ps_pageable *pageable;
    /* These three hold only until the batch is accepted. */
    uint8_t *ranges; /* the slots that have directions, in order */
    uint8_t range_count;
    bool moves_persistent; /* one of them is a write or a read */

    bool has_pageable;
};

static inline struct ps_wire_binding *ps_bound_slots(const struct ps_bound *bound)
{
    return (struct ps_wire_binding *)(bound->record + 1);
}

static inline bool ps_bound_is_pageable(const struct ps_bound *bound, size_t slot)
{
    return ps_bound_slots(bound)[slot].directions && !bound->buffers[slot];
}

/* The caller keeps the template alive, and fills in the record's header. For a queue's batch,
 * `slab` has the range that is reserved for each slot, and otherwise it is NULL. This changes
 * nothing but `bound`, and the sizes in `slab` that the batch shortens. */
int ps_bind(const struct ps_template *template, const penstock_batch *batch, penstock_binding *slab,
            struct ps_bound *bound, struct ps_error *error);

#endif
