/* The records in the rings. A request gets one reply, with its ticket, unless it is taken back. */
#ifndef PS_WIRE_MESSAGES_H
#define PS_WIRE_MESSAGES_H

#include "base/failure.h"
#include "base/numbers.h"

#include <penstock/buffer.h>
#include <penstock/pipeline.h>

enum ps_request_type {
    PS_REQUEST_LOAD_PROGRAM = 1, /* ps_wire_program */
    PS_REQUEST_DROP_PROGRAM,     /* once no lineup uses it */
    PS_REQUEST_LOAD_PIPELINE,    /* ps_wire_pipeline */
    PS_REQUEST_DROP_PIPELINE,    /* once it has no open batch */
    PS_REQUEST_LOAD_LINEUP,      /* ps_wire_lineup */
    PS_REQUEST_DROP_LINEUP,      /* likewise */
    PS_REQUEST_BATCH,            /* ps_wire_batch */
    PS_REQUEST_RESERVE,          /* ps_wire_reserve */
    PS_REQUEST_PING              /* is the device still sound? */

};

enum { PS_MAX_REQUEST_BYTES = 1 << 18 };

struct ps_wire_header {
    uint32_t type;
    uint32_t object; /* an id; a batch has that of its lineup */
    uint64_t ticket;
};

/* A stretch of the pool for a batch's slots, and of the store for images and constants. */
struct ps_wire_range {
    uint64_t offset;
    uint64_t size;
};

/* The offset of a slot that has no range in this batch. Its size is 0. */
#define PS_UNBOUND UINT64_MAX

/* `crashes` counts the workers that were lost while they loaded it, as it does for a lineup. */
struct ps_wire_program {
    struct ps_wire_header header;
    struct ps_wire_range image;
    uint64_t crashes;
};

struct ps_wire_slot {
    uint32_t kind;
    uint32_t flags;
    uint64_t item_bytes; /* 0 if its size does not follow from the item count */
    struct ps_wire_range constant;
};

/* Where a parameter lies in its launch's block of arguments. */
struct ps_wire_param {
    uint16_t slot;
    uint16_t offset;
};

struct ps_wire_launch {
    uint32_t program;
    uint32_t argument_bytes; /* a multiple of 8 */
    uint32_t param_count;
    struct ps_wire_param params[PENSTOCK_MAX_PARAMS];
};

/* Then the slots. */
struct ps_wire_pipeline {
    struct ps_wire_header header;
    uint64_t slot_count;
    uint64_t checked;
};

/* A pipeline's kernels. Then for each launch a ps_wire_launch and two strings: name and symbol. */
struct ps_wire_lineup {
    struct ps_wire_header header;
    uint64_t pipeline;
    uint64_t launch_count;
    uint64_t crashes;
};

/* Then a ps_wire_range for each slot, and for each launch a ps_wire_shape and its arguments, in
 * which the worker fills in the pointers. */
struct ps_wire_batch {
    struct ps_wire_header header;
    uint64_t items;
    uint64_t deadline; /* as in base/clock.h */
    uint64_t shadow;   /* where among the shadows its in-outs go, one after another */
    uint64_t alone;    /* no other batch may be on the device beside it */
};

/* Has a standby allocate now what it would need for its first batches. */
struct ps_wire_reserve {
    struct ps_wire_header header;
    uint64_t arena_bytes;
};

/* A grid or block that is all zeros is the worker's to choose. Otherwise none of it is zero. */
struct ps_wire_shape {
    uint32_t grid[3];
    uint32_t block[3];
    uint64_t shared_bytes;
};

/* Only as much of the message as is used is sent, without its NUL. */
struct ps_wire_reply {
    uint64_t ticket;
    int32_t status;
    int32_t driver_code;
    uint16_t launch; /* that failed, counted from 1, or 0 */
    uint16_t slot;   /* that was written outside of, likewise */
    char message[PS_MESSAGE_BYTES];
};

enum { PS_REPLY_HEAD_BYTES = offsetof(struct ps_wire_reply, message) };

/* Either side can be the first to notice. */
#define PS_EXPIRY_MESSAGE "the batch was dropped, since it could not start within its deadline_ms"

static inline int ps_fail_malformed(struct ps_error *error)
{
    return PS_FAIL(error, PENSTOCK_EWORKERLOST, "the memory shared with the worker is damaged");
}

static inline bool ps_slot_goes_up(uint32_t kind)
{
    return kind == PENSTOCK_SLOT_INPUT || kind == PENSTOCK_SLOT_INOUT;
}

static inline bool ps_slot_comes_down(uint32_t kind)
{
    return kind == PENSTOCK_SLOT_OUTPUT || kind == PENSTOCK_SLOT_INOUT;
}

/* Whether each batch binds the slot to a range of a buffer. */
static inline bool ps_slot_is_copied(uint32_t kind)
{
    return ps_slot_goes_up(kind) || ps_slot_comes_down(kind);
}

/* What a slot's range takes of its batch's shadow. Aligned copies are faster. */
static inline uint64_t ps_shadow_bytes(uint32_t kind, uint64_t size)
{
    return kind == PENSTOCK_SLOT_INOUT ? ps_round_up(size, PENSTOCK_BUFFER_ALIGNMENT) : 0;
}

static inline bool ps_slot_is_pointer(uint32_t kind)
{
    return ps_slot_is_copied(kind) || kind == PENSTOCK_SLOT_CONSTANT;
}

#endif
