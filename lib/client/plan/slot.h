/* A pipeline's slot, and whether it suits a kernel's parameter. */
#ifndef PS_CLIENT_PLAN_SLOT_H
#define PS_CLIENT_PLAN_SLOT_H

#include "wire/messages.h"

#include <penstock/pipeline.h>

#include <stdbool.h>

/* How the item count gives a slot's elements, as in penstock_slot. */
struct ps_sizing {
    uint64_t per_item;
    uint64_t item_group;
    uint64_t per_batch;
};

struct ps_plan_slot {
    uint32_t kind;
    uint32_t flags;
    uint32_t directions; /* PS_H2D and PS_D2H, for an input, an output or an in-out; or else 0 */
    struct ps_sizing sizing;
    bool is_sized_by_items;
    bool has_own_size; /* so an operation does not choose one */
    uint32_t declared_type;
    uint32_t declared_size;
    const void *data; /* only while the pipeline is being made */
    uint64_t data_size;
    penstock_constant *constant;
    uint32_t length; /* both are slots, counted from 1, or 0 */
    uint32_t count_of;
    char variable[PENSTOCK_MAX_NAME_BYTES + 1]; /* or "" */

    /* These follow from the parameters that the slot is matched with. */
    uint64_t element_size; /* the largest of those that point to it */
    uint64_t item_bytes;   /* 0 if its size does not follow from the item count */
    bool used;
    bool writable;
    bool has_floats;
    bool has_integers;
    enum ps_zeroing zeroing; /* for a batch that has items */

    char name[PENSTOCK_MAX_NAME_BYTES + 1];
};

/* Validates and copies a slot, except for the names of other slots that it refers to. */
int ps_slot_take(struct ps_plan_slot *slot, const penstock_slot *given, struct ps_error *error);

/* `param` is the kernel's on entry, and on return is completed with what only the slot can tell. */
int ps_slot_match(struct ps_plan_slot *slot, penstock_param *param, struct ps_error *error);

/* Gives the slot's number of elements in a batch of so many items. */
static inline int ps_slot_count(const struct ps_plan_slot *slot, uint64_t items, uint64_t *elements,
                                struct ps_error *error)
{
    const struct ps_sizing *sizing = &slot->sizing;
    uint64_t count = sizing->item_group > 1 ? ps_divide_up(items, sizing->item_group) : items;
    uint64_t bytes;
    if (__builtin_mul_overflow(count, sizing->per_item, &count) ||
        __builtin_add_overflow(count, sizing->per_batch, &count) ||
        __builtin_mul_overflow(count, slot->element_size, &bytes))
        return PS_FAIL(error, PENSTOCK_EINVAL, "%ju items take more bytes than can be counted",
                       (uintmax_t)items);
    *elements = count;
    return 0;
}

/* Whether nothing is copied into it, so that it holds only what kernels write. */
static inline bool ps_slot_starts_empty(const struct ps_plan_slot *slot)
{
    return slot->kind == PENSTOCK_SLOT_OUTPUT || slot->kind == PENSTOCK_SLOT_SCRATCH;
}

/* Returns a name such as "an input". */
const char *ps_slot_kind_name(uint32_t kind);

/* A name such as "4-byte float". The type or the size may be 0 for unknown. */
struct ps_type_name {
    char text[64];
};
struct ps_type_name ps_name_type(uint32_t type, uint64_t size);

#endif
