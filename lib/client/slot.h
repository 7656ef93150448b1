/* A pipeline's slot, and whether it suits a kernel's parameter. */
#ifndef PS_CLIENT_SLOT_H
#define PS_CLIENT_SLOT_H

#include "base/error.h"

#include <penstock/pipeline.h>

#include <stdbool.h>

struct ps_plan_slot {
    char name[PENSTOCK_MAX_NAME_BYTES + 1];
    uint32_t kind;
    uint32_t flags;
    uint64_t per_item;
    uint32_t declared_type;
    uint32_t declared_size;
    const void *data; /* a constant's, and only while the pipeline is being made */
    uint64_t data_size;

    /* What the parameters that it is matched with make of it. */
    uint64_t element_size; /* the largest of those that point to it */
    uint64_t item_bytes;   /* 0 if its size does not follow from the item count */
    bool used;
    bool writable;
};

/* Checks all but the name. */
int ps_slot_take(struct ps_plan_slot *slot, const penstock_slot *given, struct ps_error *error);

/* `param` comes in as the kernel has it, and goes out with what only the slot can tell. */
int ps_slot_match(struct ps_plan_slot *slot, penstock_param *param, struct ps_error *error);

/* "an input" */
const char *ps_slot_kind_name(uint32_t kind);

/* "4-byte float". Either may be 0 for unknown. */
struct ps_type_name {
    char text[64];
};
struct ps_type_name ps_name_type(uint32_t type, uint64_t size);

#endif
