/*
 * What the engine needs to know about a pipeline and its versions. A version is one set of the
 * pipeline's kernels and constants.
 *
 * The caller (worker/registry.c) fills these structs in when it loads them, and the engine treats
 * them as read-only. The exceptions are `order` and `serial`, which belong to state.c, and
 * `sampling` and `cost`, which belong to sampling.c and cost_model.h. `variables` belong to
 * variables.c. A pipeline or version that failed to load is kept with its `error`, and its batches
 * fail with that error.
 */
#ifndef PS_WORKER_ENGINE_PIPELINE_H
#define PS_WORKER_ENGINE_PIPELINE_H

#include "base/bytes.h"
#include "worker/engine/cost_model.h"
#include "worker/engine/device_memory.h"
#include "worker/engine/sampling.h"
#include "worker/engine/variables.h"

/* Which batch the pipeline's state on the device comes from. A zeroed struct means that the state
 * is not usable. */
struct ps_state_origin {
    bool is_valid;
    uint64_t latest_id; /* of the last queued batch that changes the state */
};

/* What failures have taught about the pipeline's serial groups. A zeroed struct sets no limit. */
struct ps_serial_limits {
    uint32_t members;    /* the most in a group, or 0 */
    uint32_t successes;  /* flights since `members` last changed */
    uint64_t suspect_id; /* of a batch that failed after others of its group, or 0 */
};

struct ps_loaded_pipeline {
    struct ps_error error;
    uint32_t slot_count;
    bool checked;
    bool has_state;
    bool replays; /* as in ps_wire_pipeline */
    bool is_urgent;
    uint64_t time_limit;
    uint32_t length_count;        /* how many slots have a length */
    const uint64_t *queued_count; /* batches that wait for the engine; read for telemetry */
    struct ps_state_origin order;
    struct ps_serial_limits serial;
    struct ps_sampling sampling;
    struct ps_wire_slot slots[PENSTOCK_MAX_SLOTS];
    struct ps_device_span states[PENSTOCK_MAX_SLOTS];
    char name[PENSTOCK_MAX_NAME_BYTES + 1];
    char slot_names[PENSTOCK_MAX_SLOTS][PENSTOCK_MAX_NAME_BYTES + 1];
};

/* A parameter that the worker fills in with the address of a slot, or of the workspace. */
struct ps_pointer_param {
    uint16_t index;
    uint16_t offset; /* in the arguments */
    uint16_t range;  /* the slot, or the pipeline's slot_count for the workspace */
};

struct ps_loaded_launch {
    struct ps_wire_launch layout;
    struct ps_function function;
    struct ps_reader sites;                 /* its program's table, as in wire/sites.h */
    struct ps_program_variables *variables; /* its program's */
    uint32_t stride; /* the size of an entry in its table, as in arguments.h */
    uint32_t table;  /* the sum of the earlier launches' strides */
    uint32_t pointer_count;
    struct ps_pointer_param pointers[PENSTOCK_MAX_PARAMS];
    char name[PENSTOCK_MAX_NAME_BYTES + 1];
};

/* The steps [first, end) during which launches use a slot. */
struct ps_live_range {
    uint8_t first;
    uint8_t end;
};

struct ps_loaded_version {
    struct ps_error error;
    uint32_t id;
    uint32_t pipeline;
    struct ps_device_span constants[PENSTOCK_MAX_SLOTS];
    struct ps_live_range live_ranges[PENSTOCK_MAX_SLOTS];
    bool zero_copy[PENSTOCK_MAX_SLOTS]; /* as in ps_wire_version */
    bool is_all_zero_copy; /* the version is one map, and all of its ranges allow zero-copy */
    struct ps_function gather_scatter; /* with a NULL handle, batches cannot use grouped.c */
    bool coalesces;                    /* a group may hold more than one batch */
    bool is_serial;    /* it has state, so a group's members have launches of their own, in order */
    uint32_t features; /* of any of its kernels, as in ps_kernel */
    bool traps;        /* as in ps_wire_version */
    uint32_t record_bytes; /* the size of each batch's request */
    uint32_t range_count;  /* in the guard of each launch that needs ranges */
    uint32_t entry_bytes;  /* the sum of the launches' strides */
    struct ps_entry_layout runs;
    uint32_t most_run_batches; /* that fit in a group, or 0 if the version cannot have runs */
    struct ps_cost_model cost;
    struct ps_version_variables variables;
    uint32_t step_count;
    uint32_t launch_count;
    struct ps_loaded_launch launches[];
};

/* Whether its kernels look at their stop flags, and the host may set those. */
static inline bool ps_version_can_stop(const struct ps_loaded_version *version)
{
    return version->features & PS_HAS_CHECKS && !version->traps;
}

static inline uint64_t ps_version_gap(const struct ps_loaded_version *version)
{
    return version->features & PS_NEEDS_RANGES ? PS_GAP_BYTES : 0;
}

/* Whether the parameter is a device pointer, which the worker has to fill in. */
static inline bool ps_is_address(const struct ps_loaded_pipeline *pipeline,
                                 struct ps_wire_param param)
{
    return param.slot == PS_WORKSPACE ||
           (param.slot != PS_NO_SLOT && ps_slot_is_pointer(pipeline->slots[param.slot].kind));
}

#endif
