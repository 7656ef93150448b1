/*
 * The __constant__ and __device__ variables that slots name. All pipelines of a program share its
 * one copy of a variable, so a flight first puts its own value there, on its compute stream. The
 * program's own value is saved meanwhile, for the pipelines that do not name the variable. Nothing
 * is copied while the variable already has the right value.
 */
#ifndef PS_WORKER_ENGINE_VARIABLES_H
#define PS_WORKER_ENGINE_VARIABLES_H

#include "worker/engine/device_memory.h"

struct ps_loaded_pipeline;
struct ps_loaded_version;

struct ps_shared_variable {
    struct ps_shared_variable *next;
    struct ps_device_span place;
    struct ps_device_span saved; /* the program's own value, while there is a holder */
    uint64_t holder;             /* the serial number of the version that filled it, or 0 */
};

/* Those that any version has named. A zeroed struct has none. */
struct ps_program_variables {
    struct ps_shared_variable *first;
};

struct ps_bound_variable {
    struct ps_shared_variable *shared;
    struct ps_wire_variable layout;
};

struct ps_version_variables {
    uint64_t serial_number; /* unlike an id, it is never reused; it is not 0 */
    uint32_t count;
    uint32_t value_bytes;
    /* Kernels may change what a constant or a scalar gave, so each batch needs a fill of its own.
     */
    bool overwrites_values;
    struct ps_bound_variable bound[PS_MAX_BOUND_VARIABLES];
    uint64_t state_addresses[PENSTOCK_MAX_SLOTS]; /* of the variable that a state slot is, or 0 */
    char latest_values[PS_MAX_VALUE_BYTES];       /* of the version's latest fill */
};

/* Adds a variable to a version whose constants have been found. Refuses with ELAUNCH or ENOMEM. */
int ps_variables_bind(const struct ps_device_memory *memory,
                      const struct ps_loaded_pipeline *pipeline, struct ps_loaded_version *version,
                      struct ps_module *module, struct ps_program_variables *program,
                      struct ps_wire_variable layout, const char *symbol);

void ps_program_variables_free(const struct ps_device_memory *memory,
                               struct ps_program_variables *program);

/* Whether ps_variables_queue_fill() would write anything, which no kernel of the version's programs
 * may run beside. That is always so if the version's kernels write a variable that it names. */
bool ps_variables_need_fill(const struct ps_loaded_pipeline *pipeline,
                            const struct ps_loaded_version *version, const char *values);

/* Gives every variable of the version's programs the value that its kernels must see. `values` are
 * those of a batch, in pinned memory that stays as it is until the flight has ended. */
int ps_variables_queue_fill(struct ps_device *device, struct ps_stream *stream,
                            const struct ps_loaded_pipeline *pipeline,
                            struct ps_loaded_version *version, const char *values);

/* Copies the variables that are state back to their slots. */
int ps_variables_queue_write_back(struct ps_device *device, struct ps_stream *stream,
                                  const struct ps_loaded_pipeline *pipeline,
                                  const struct ps_loaded_version *version);

#endif
