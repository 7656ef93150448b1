/* The records in the rings. A request gets one reply, with its tag, unless it is withdrawn. A run
 * whose batches end differently gets one for each stretch of them. */
#ifndef PS_WIRE_MESSAGES_H
#define PS_WIRE_MESSAGES_H

#include "base/failure.h"
#include "wire/run.h"
#include "wire/view.h"

#include <penstock/buffer.h>
#include <penstock/pipeline.h>

enum ps_request_type {
    PS_REQUEST_LOAD_PROGRAM = 1, /* ps_wire_program */
    PS_REQUEST_DROP_PROGRAM,     /* once no version uses it */
    PS_REQUEST_LOAD_CONSTANT,    /* ps_wire_constant */
    PS_REQUEST_DROP_CONSTANT,    /* once no batch can use it */
    PS_REQUEST_LOAD_PIPELINE,    /* ps_wire_pipeline */
    PS_REQUEST_DROP_PIPELINE,    /* once it has no outstanding batch */
    PS_REQUEST_LOAD_VERSION,     /* ps_wire_version */
    PS_REQUEST_DROP_VERSION,     /* likewise */
    PS_REQUEST_BATCH,            /* ps_wire_batch */
    PS_REQUEST_RESERVE,          /* ps_wire_reserve */
    PS_REQUEST_PING,             /* checks that the device still works */
    PS_REQUEST_MEASURE           /* measures the ceilings of telemetry.h */
};

enum { PS_MAX_REQUEST_BYTES = 1 << 18 };

struct ps_wire_header {
    uint32_t type;
    uint32_t object; /* an id; a batch has that of its version */
    uint64_t tag;
};

/* A range of the store. */
struct ps_wire_range {
    uint64_t offset;
    uint64_t size;
};

/* The offset of a slot that has no range in this batch, and of state that starts as zeros. */
#define PS_UNBOUND UINT64_MAX

/* `crashes` counts the workers that were lost while loading it, as it does for a version. */
struct ps_wire_program {
    struct ps_wire_header header;
    struct ps_wire_range image;
    uint64_t crashes;
    uint64_t sites_start; /* as in ps_compile_result */
};

struct ps_wire_constant {
    struct ps_wire_header header;
    struct ps_wire_range data;
};

struct ps_wire_slot {
    uint32_t kind;
    uint32_t flags;
    uint64_t item_bytes; /* 0 if its size does not follow from the item count */
    uint64_t element_size;
    uint64_t length; /* the slot that has it, counted from 1, or 0 */
    struct ps_wire_range state;
};

/* A parameter can have these in place of a slot: a value that the client has written, and the
 * launch's own workspace. */
enum { PS_NO_SLOT = UINT16_MAX, PS_WORKSPACE = UINT16_MAX - 1 };

/* Where a parameter lies in its launch's block of arguments. */
struct ps_wire_param {
    uint16_t slot;
    uint16_t offset;
};

/* Steps run in order from 0. Each has up to this many launches, which run concurrently. */
enum { PS_MAX_BRANCHES = 4 };

struct ps_wire_launch {
    uint32_t program;
    uint32_t argument_bytes; /* a multiple of 8 */
    uint32_t param_count;
    struct ps_wire_param params[PENSTOCK_MAX_PARAMS];
    uint32_t step;
    /* These are the kernel's, as in ps_kernel. */
    uint32_t stack_limit;
    uint32_t flags;
    uint32_t features;
};

enum { PS_PRIORITY_COUNT = PENSTOCK_PRIORITY_URGENT - PENSTOCK_PRIORITY_BACKGROUND + 1 };

/* This is followed by a ps_wire_slot for each slot, and then by the name of each. */
struct ps_wire_pipeline {
    struct ps_wire_header header;
    uint64_t slot_count;
    uint64_t checked;
    uint64_t replays; /* a batch can be run a second time, from the same state */
    uint64_t rank;    /* its priority, from 0 for the most urgent */
    uint64_t group_limit;
    uint64_t group_delay; /* both in nanoseconds */
    uint64_t time_limit;
    char name[PENSTOCK_MAX_NAME_BYTES + 1];
};

/* A variable of one program, and the slot that names it. */
struct ps_wire_variable {
    uint32_t program;
    uint32_t slot;
    uint64_t size;
    uint32_t offset;     /* of a scalar's or a count's value, among a batch's values */
    uint32_t is_written; /* or may be */
};

enum { PS_MAX_BOUND_VARIABLES = PENSTOCK_MAX_SLOTS, PS_MAX_VALUE_BYTES = PENSTOCK_MAX_PARAM_BYTES };

/* A pipeline's kernels and constants. For each launch it is followed by a ps_wire_launch and two
 * strings, the name and the symbol. Then each variable has a ps_wire_variable and its symbol. */
struct ps_wire_version {
    struct ps_wire_header header;
    uint64_t pipeline;
    uint64_t launch_count;
    uint64_t crashes;
    uint64_t traps; /* as in penstock_guard */
    uint64_t variable_count;
    uint64_t value_bytes;                   /* in each batch; a multiple of 8 */
    uint32_t constants[PENSTOCK_MAX_SLOTS]; /* ids, for the slots of that kind */
    uint8_t zero_copy[PENSTOCK_MAX_SLOTS];  /* only a map touches it, and each element once */
};

/* What a worker does if its state is not the one that the batch's predecessor left. */
enum ps_on_mismatch {
    PS_SEND_BACK, /* with PS_OUT_OF_ORDER */
    PS_RESTORE,   /* from the store */
    PS_REPORT_LOSS
};

enum { PS_OUT_OF_ORDER = PENSTOCK_ESUSPENDED };

/* The reply to a batch that was stopped as the client asked. Only the client knows why. */
enum { PS_STOPPED = PENSTOCK_ECANCELED };

/* The reply to a run that cannot start as one. The client sends its batches again one by one. */
enum { PS_MUST_SPLIT = PENSTOCK_EAGAIN };

/* As a run's `followers`: the run may still be growing, so sealing it tells their number. */
enum { PS_STILL_OPEN = UINT16_MAX };

/* A batch's position in a pipeline with state. Any other batch has only its id here. */
struct ps_wire_sequence {
    uint64_t id;
    uint64_t follows; /* an id, or 0 at the start */
    uint64_t on_mismatch;
};

/* This is followed by a ps_wire_binding for each slot, and for each launch by a ps_wire_shape and
 * its arguments, in which the worker fills in the pointers. Last come the values of variables. */
struct ps_wire_batch {
    struct ps_wire_header header;
    uint64_t items;
    uint64_t deadline; /* as in base/clock.h */
    uint64_t shadow;   /* the offset of its shadow, which holds its in-outs and state in order */
    /* No other batch may be on the device beside it, and no launch beside another. */
    uint8_t alone;
    /* It is run again to see whether it is slow by itself. So it joins no group, is not
     * taken to be short, and keeps its place among the batches of its pipeline. */
    uint8_t is_suspect;
    uint8_t has_launches; /* it has items, or an operation that has a result without any */
    uint8_t listener;     /* enum ps_listener; a queue also owns the padding after each range */
    uint32_t group_cap;   /* lowers its pipeline's group_limit, unless it is 0 */
    /* For a run: how many batches follow this one, and the offset of this one's entry. */
    uint32_t followers;
    uint32_t entry_offset;
    struct ps_wire_sequence seq;
};

enum { PS_H2D = 1, PS_D2H = 2 };

/* What the worker clears of a slot's device memory, in which an earlier batch's bytes may lie. */
enum ps_zeroing { PS_ZERO_NOTHING, PS_ZERO_PADDING, PS_ZERO_ALL };

struct ps_wire_binding {
    struct ps_view view; /* of the pool; scratch has the offset 0 */
    uint64_t slot_offset;
    uint32_t directions; /* PS_H2D and PS_D2H */
    uint32_t zeroing;    /* enum ps_zeroing */
};

/* Has a standby allocate now what it would need for its first batches. */
struct ps_wire_reserve {
    struct ps_wire_header header;
    uint64_t arena_bytes;
};

/* The worker chooses a grid or a block that is all zeros. Any other has no zero in it. */
struct ps_wire_shape {
    uint32_t grid[3];
    uint32_t block[3];
    uint64_t shared_bytes;
    uint64_t threads; /* for a grid that the worker chooses; 0 skips the launch */
    uint64_t workspace_bytes;
};

static inline uint64_t ps_shape_blocks(const struct ps_wire_shape *shape)
{
    return shape->threads > 0 ? (uint64_t)shape->grid[0] * shape->grid[1] * shape->grid[2] : 0;
}

/* Only the used part of the union is sent, and the message has no NUL. */
struct ps_wire_reply {
    uint64_t tag;
    int32_t status;
    int32_t driver_code;
    uint16_t launch;      /* the one that failed, counted from 1, or 0 */
    uint16_t slot;        /* the one whose redzone was written, likewise */
    uint16_t group_peers; /* the others in its group */
    uint8_t has_run : 1;  /* it ran, although it was out of order */
    /* Its state is in the shadow of a later batch of its group. The replies up to that one are
     * published together, and have to be read together. */
    uint8_t awaits_commit : 1;
    uint8_t has_more : 1; /* the next reply is for the rest of the same run */
    uint8_t length_count;
    uint16_t followers; /* how many more batches of a run this reply is for */
    /* The most batches and items that a run of this version should have from now on. */
    uint16_t run_batches;
    uint32_t run_items;
    union {
        char message[PS_MESSAGE_BYTES];
        /* With success or EOVERFLOW, each slot that has a length has an entry. */
        uint64_t lengths[PENSTOCK_MAX_SLOTS];
    };
};

enum { PS_REPLY_HEAD_BYTES = offsetof(struct ps_wire_reply, message) };

/* Either side can be the first to notice. */
#define PS_EXPIRY_MESSAGE "the batch was dropped, since it could not start within its deadline_ms"

static inline int ps_fail_malformed(struct ps_error *error)
{
    return PS_FAIL(error, PENSTOCK_EWORKERLOST, "the memory shared with the worker is damaged");
}

static inline bool ps_slot_is_uploaded(uint32_t kind)
{
    return kind == PENSTOCK_SLOT_INPUT || kind == PENSTOCK_SLOT_INOUT;
}

static inline bool ps_slot_is_downloaded(uint32_t kind)
{
    return kind == PENSTOCK_SLOT_OUTPUT || kind == PENSTOCK_SLOT_INOUT;
}

/* Whether each batch binds the slot to a range of a buffer. */
static inline bool ps_slot_is_copied(uint32_t kind)
{
    return ps_slot_is_uploaded(kind) || ps_slot_is_downloaded(kind);
}

/* An optional output that is left unbound fits any length. */
static inline uint64_t ps_max_length(const struct ps_view *view, uint64_t element_size)
{
    return view->offset == PS_UNBOUND ? UINT64_MAX : view->size / element_size;
}

static inline bool ps_length_fits(const struct ps_view *view, uint64_t element_size,
                                  uint64_t length)
{
    return length <= ps_max_length(view, element_size);
}

static inline bool ps_slot_is_committed(uint32_t kind, uint32_t flags)
{
    return kind == PENSTOCK_SLOT_STATE && !(flags & PENSTOCK_SLOT_UNCOMMITTED);
}

/* Returns how many bytes of the slot are downloaded to its batch's shadow. */
static inline uint64_t ps_shadowed_bytes(const struct ps_wire_slot *slot,
                                         const struct ps_wire_binding *binding)
{
    if (ps_slot_is_committed(slot->kind, slot->flags))
        return slot->state.size;
    return slot->kind == PENSTOCK_SLOT_INOUT ? binding->view.size : 0;
}

/* Returns the space that so many bytes take in a shadow. Aligned copies are faster. */
static inline uint64_t ps_shadow_size(uint64_t bytes)
{
    return ps_round_up(bytes, PENSTOCK_BUFFER_ALIGNMENT);
}

/* Whether the slot is a constant or state, whose device memory outlasts a batch. */
static inline bool ps_slot_is_persistent(uint32_t kind)
{
    return kind == PENSTOCK_SLOT_STATE || kind == PENSTOCK_SLOT_CONSTANT;
}

static inline bool ps_slot_is_pointer(uint32_t kind)
{
    return kind != PENSTOCK_SLOT_SCALAR && kind != PENSTOCK_SLOT_COUNT;
}

#endif
