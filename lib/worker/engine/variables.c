#include "worker/engine/variables.h"

#include "worker/engine/pipeline.h"

#include <stdlib.h>

static int find_shared(const struct ps_device_memory *memory, struct ps_program_variables *program,
                       struct ps_device_span place, struct ps_shared_variable **shared)
{
    for (*shared = program->first; *shared; *shared = (*shared)->next)
        if ((*shared)->place.address == place.address)
            return 0;
    struct ps_shared_variable *made = malloc(sizeof *made);
    if (!made)
        return ps_fail_no_memory(&memory->device->error);
    *made = (struct ps_shared_variable){program->first, place};
    int status = ps_device_span_allocate(memory, place.size, &made->saved);
    if (status == 0)
        *shared = program->first = made;
    else
        free(made);
    return status;
}

static bool fits_slot(const struct ps_loaded_pipeline *pipeline,
                      const struct ps_loaded_version *version, struct ps_wire_variable layout)
{
    if (layout.slot >= pipeline->slot_count)
        return false;
    uint32_t kind = pipeline->slots[layout.slot].kind;
    if (kind == PENSTOCK_SLOT_STATE)
        return pipeline->slots[layout.slot].state.size == layout.size && layout.is_written;
    if (kind == PENSTOCK_SLOT_CONSTANT)
        return version->constants[layout.slot].size <= layout.size;
    return !ps_slot_is_pointer(kind) &&
           ps_range_fits(layout.offset, layout.size, version->variables.value_bytes);
}

int ps_variables_bind(const struct ps_device_memory *memory,
                      const struct ps_loaded_pipeline *pipeline, struct ps_loaded_version *version,
                      struct ps_module *module, struct ps_program_variables *program,
                      struct ps_wire_variable layout, const char *symbol)
{
    struct ps_device *device = memory->device;
    struct ps_version_variables *variables = &version->variables;
    if (!fits_slot(pipeline, version, layout))
        return ps_fail_malformed(&device->error);
    struct ps_device_span place;
    int status = device->ops->find_variable(device, module, symbol, &place.address, &place.size);
    if (status == 0 && place.size != layout.size)
        status = PS_FAIL(&device->error, PENSTOCK_ELAUNCH, "it has %ju bytes, and not %ju",
                         (uintmax_t)place.size, (uintmax_t)layout.size);
    struct ps_shared_variable *shared = NULL;
    if (status == 0)
        status = find_shared(memory, program, place, &shared);
    if (status != 0)
        return ps_error_wrap(&device->error, "cannot load the variable of slot \"%s\"",
                             pipeline->slot_names[layout.slot]);
    variables->bound[variables->count++] = (struct ps_bound_variable){shared, layout};
    if (pipeline->slots[layout.slot].kind == PENSTOCK_SLOT_STATE)
        variables->state_addresses[layout.slot] = place.address;
    else
        variables->overwrites_values |= layout.is_written != 0;
    return 0;
}

void ps_program_variables_free(const struct ps_device_memory *memory,
                               struct ps_program_variables *program)
{
    for (struct ps_shared_variable *shared; (shared = program->first);) {
        program->first = shared->next;
        ps_device_span_release(memory, &shared->saved);
        free(shared);
    }
}

static int copy(struct ps_device *device, struct ps_stream *stream, struct ps_device_span to,
                struct ps_device_span from)
{
    int status =
        from.size > 0 ? device->ops->copy(device, stream, to.address, from.address, from.size) : 0;
    return status == 0 && from.size < to.size
               ? device->ops->zero(device, stream, to.address + from.size, to.size - from.size)
               : status;
}

static bool is_value(const struct ps_loaded_pipeline *pipeline, struct ps_wire_variable layout)
{
    return !ps_slot_is_pointer(pipeline->slots[layout.slot].kind);
}

static bool is_filled(const struct ps_loaded_pipeline *pipeline,
                      const struct ps_version_variables *variables,
                      const struct ps_bound_variable *bound, const char *values)
{
    struct ps_wire_variable layout = bound->layout;
    return bound->shared->holder == variables->serial_number && !layout.is_written &&
           (!is_value(pipeline, layout) ||
            memcmp(values + layout.offset, variables->latest_values + layout.offset, layout.size) ==
                0);
}

static bool is_held_by_other(const struct ps_shared_variable *shared, uint64_t serial_number)
{
    return shared->holder != 0 && shared->holder != serial_number;
}

bool ps_variables_need_fill(const struct ps_loaded_pipeline *pipeline,
                            const struct ps_loaded_version *version, const char *values)
{
    const struct ps_version_variables *variables = &version->variables;
    bool needs = false;
    for (uint32_t i = 0; i < variables->count; i++)
        needs |= !is_filled(pipeline, variables, &variables->bound[i], values);
    for (uint32_t i = 0; i < version->launch_count; i++)
        for (const struct ps_shared_variable *shared = version->launches[i].variables->first;
             shared; shared = shared->next)
            needs |= is_held_by_other(shared, variables->serial_number);
    return needs;
}

static int fill(struct ps_device *device, struct ps_stream *stream,
                const struct ps_loaded_pipeline *pipeline, const struct ps_loaded_version *version,
                const struct ps_bound_variable *bound, const char *values)
{
    struct ps_shared_variable *shared = bound->shared;
    struct ps_wire_variable layout = bound->layout;
    uint32_t kind = pipeline->slots[layout.slot].kind;
    if (is_filled(pipeline, &version->variables, bound, values))
        return 0;
    int status = shared->holder == 0 ? copy(device, stream, shared->saved, shared->place) : 0;
    shared->holder = version->variables.serial_number;
    if (status != 0)
        return status;
    if (is_value(pipeline, layout))
        return device->ops->upload(device, stream, shared->place.address, values + layout.offset,
                                   layout.size);
    return copy(device, stream, shared->place,
                kind == PENSTOCK_SLOT_STATE ? pipeline->states[layout.slot]
                                            : version->constants[layout.slot]);
}

/* This covers variables that the version's kernels do not use, since a stray access could read
 * another pipeline's value there. */
static int restore_others(struct ps_device *device, struct ps_stream *stream,
                          const struct ps_program_variables *program, uint64_t serial_number)
{
    int status = 0;
    for (struct ps_shared_variable *shared = program->first; status == 0 && shared;
         shared = shared->next) {
        if (!is_held_by_other(shared, serial_number))
            continue;
        shared->holder = 0;
        status = copy(device, stream, shared->place, shared->saved);
    }
    return status;
}

int ps_variables_queue_fill(struct ps_device *device, struct ps_stream *stream,
                            const struct ps_loaded_pipeline *pipeline,
                            struct ps_loaded_version *version, const char *values)
{
    struct ps_version_variables *variables = &version->variables;
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < variables->count; i++)
        status = fill(device, stream, pipeline, version, &variables->bound[i], values);
    memcpy(variables->latest_values, values, variables->value_bytes);
    for (uint32_t i = 0; status == 0 && i < version->launch_count; i++)
        status = restore_others(device, stream, version->launches[i].variables,
                                variables->serial_number);
    return status;
}

int ps_variables_queue_write_back(struct ps_device *device, struct ps_stream *stream,
                                  const struct ps_loaded_pipeline *pipeline,
                                  const struct ps_loaded_version *version)
{
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < version->variables.count; i++) {
        const struct ps_bound_variable *bound = &version->variables.bound[i];
        if (version->variables.state_addresses[bound->layout.slot])
            status =
                copy(device, stream, pipeline->states[bound->layout.slot], bound->shared->place);
    }
    return status;
}
