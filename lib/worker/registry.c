#include "worker/registry.h"

#include "base/clock.h"
#include "worker/engine/arguments.h"
#include "worker/engine/runs.h"

#include <stdlib.h>
#include <sys/mman.h>

/* The limit on ids of each kind. Ids are reused, so a higher one means corruption, and would make a
 * table take gibibytes. */
enum { MAX_OBJECTS = 1 << 24 };

/* Every kind of object starts with its error. */
struct loaded_program {
    struct ps_error error;
    struct ps_module *module;
    struct ps_bytes sites;
    struct ps_program_variables variables;
};

struct loaded_constant {
    struct ps_error error;
    struct ps_wire_range stored;
    struct ps_constant_allocation allocation;
};

int ps_registry_open(struct ps_registry *registry, struct ps_device *device,
                     struct ps_arenas *arenas, struct ps_backlog *backlog, int store_fd)
{
    *registry = (struct ps_registry){.device = device, .arenas = arenas, .backlog = backlog};
    return ps_device_memory_open(&registry->memory, device, store_fd);
}

/* Stores a refusal in the object that caused it. A failure of the device itself belongs to no
 * object and has to end the worker, which would otherwise answer with that error forever. */
static int keep_failure(struct ps_registry *registry, int status, struct ps_error *kept)
{
    if (!ps_is_refusal(status))
        return status;
    *kept = registry->device->error;
    return registry->device->ops->synchronize(registry->device, registry->memory.stream);
}

/* `object` may be NULL, after a failed allocation. It is freed if it cannot be added. */
static int add_object(struct ps_registry *registry, struct ps_id_table *table, uint32_t id,
                      void *object)
{
    if (object && ps_id_table_set(table, id, object))
        return 0;
    free(object);
    return ps_fail_no_memory(&registry->device->error);
}

/* An image that crashes the driver would otherwise kill one worker after another. A single crash
 * can be chance. */
static int check_crashes(struct ps_registry *registry, uint64_t crashes)
{
    return crashes < 2
               ? 0
               : PS_FAIL(&registry->device->error, PENSTOCK_ELAUNCH,
                         "loading it has crashed two workers, so its image must be damaged");
}

/* For code that only makes batches faster, and so may fail to load. */
static int ignore_refusal(int status)
{
    return ps_is_refusal(status) ? 0 : status;
}

static int load_program(struct ps_registry *registry, uint32_t id, struct ps_reader *body)
{
    struct ps_device *device = registry->device;
    struct ps_wire_range stored;
    ps_read(body, &stored, sizeof stored);
    struct loaded_program *program = calloc(1, sizeof *program);
    int status = add_object(registry, &registry->programs, id, program);
    if (status != 0)
        return status;

    void *image;
    status = check_crashes(registry, ps_read_u64(body));
    uint64_t sites_start = ps_read_at_most(body, stored.size);
    if (status == 0)
        status = ps_map_stored(&registry->memory, stored, &image);
    if (status == 0) {
        status = device->ops->load(device, image, sites_start ? sites_start : stored.size,
                                   &program->module);
        if (status != 0)
            program->module = NULL;
        else if (sites_start)
            ps_bytes_put(&program->sites, (char *)image + sites_start, stored.size - sites_start);
        munmap(image, stored.size);
    }
    if (program->sites.failed)
        status = ps_fail_no_memory(&device->error);
    return keep_failure(registry, status, &program->error);
}

static int drop_program(struct ps_registry *registry, uint32_t id)
{
    struct loaded_program *program = ps_id_table_get(&registry->programs, id);
    if (!program)
        return ps_fail_malformed(&registry->device->error);
    if (program->module)
        registry->device->ops->unload(registry->device, program->module);
    ps_id_table_remove(&registry->programs, id);
    ps_program_variables_free(&registry->memory, &program->variables);
    ps_bytes_free(&program->sites);
    free(program);
    return 0;
}

static int upload_constant(struct ps_registry *registry, struct loaded_constant *constant)
{
    struct ps_device *device = registry->device;
    uint64_t size = constant->stored.size;
    ps_constant_memory_give(&registry->constant_memory, device, &constant->allocation);
    constant->error.code = 0;
    int status =
        ps_constant_memory_take(&registry->constant_memory, device, size, &constant->allocation);
    if (status == PENSTOCK_ENOMEM)
        ps_error_wrap(&device->error, "the device has no room for a constant of %ju bytes",
                      (uintmax_t)size);
    struct ps_device_span writable = {constant->allocation.addresses.for_uploads, size};
    /* The rest of the allocation may still hold an earlier constant. */
    if (status == 0)
        status =
            ps_device_span_fill(&registry->memory,
                                &(struct ps_device_span){writable.address + size,
                                                         constant->allocation.range->size - size},
                                PS_UNBOUND);
    if (status == 0)
        status = ps_device_span_fill(&registry->memory, &writable, constant->stored.offset);
    return keep_failure(registry, status, &constant->error);
}

static int load_constant(struct ps_registry *registry, uint32_t id, struct ps_reader *body)
{
    struct loaded_constant *constant = calloc(1, sizeof *constant);
    int status = add_object(registry, &registry->constants, id, constant);
    if (status != 0)
        return status;
    ps_read(body, &constant->stored, sizeof constant->stored);
    return upload_constant(registry, constant);
}

static int drop_constant(struct ps_registry *registry, uint32_t id)
{
    struct loaded_constant *constant = ps_id_table_get(&registry->constants, id);
    if (!constant)
        return ps_fail_malformed(&registry->device->error);
    ps_constant_memory_give(&registry->constant_memory, registry->device, &constant->allocation);
    ps_id_table_remove(&registry->constants, id);
    free(constant);
    return 0;
}

static int load_pipeline(struct ps_registry *registry, uint32_t id, struct ps_reader *body)
{
    uint32_t slot_count = (uint32_t)ps_read_at_most(body, PENSTOCK_MAX_SLOTS);
    struct ps_registered_pipeline *registered = calloc(1, sizeof *registered);
    int status = add_object(registry, &registry->pipelines, id, registered);
    if (status != 0)
        return status;
    struct ps_loaded_pipeline *pipeline = &registered->loaded;
    pipeline->slot_count = slot_count;
    pipeline->checked = ps_read_u64(body) != 0;
    pipeline->replays = ps_read_u64(body) != 0;
    uint32_t priority = (uint32_t)ps_read_at_most(body, PS_PRIORITY_COUNT - 1);
    registered->group_limit = (uint32_t)ps_max(ps_read_at_most(body, PENSTOCK_MAX_GROUP_LIMIT), 1);
    uint64_t delay = ps_read_at_most(body, PENSTOCK_MAX_GROUP_DELAY_US * PS_MICROSECOND);
    pipeline->time_limit = ps_read_u64(body);
    pipeline->is_urgent = priority == 0;
    registered->queue = (struct ps_run_queue){.priority = priority, .delay = delay};
    registry->pipelines_by_priority[priority]++;
    pipeline->queued_count = &registered->queue.count;
    ps_read(body, pipeline->name, sizeof pipeline->name);
    pipeline->name[PENSTOCK_MAX_NAME_BYTES] = '\0';
    ps_read(body, pipeline->slots, slot_count * sizeof *pipeline->slots);
    for (uint32_t i = 0; i < slot_count; i++)
        ps_format(pipeline->slot_names[i], sizeof pipeline->slot_names[i], "%s",
                  ps_read_string(body));

    for (uint32_t i = 0; status == 0 && i < slot_count; i++) {
        const struct ps_wire_slot *slot = &pipeline->slots[i];
        if (slot->length > slot_count || (slot->length > 0 && slot->element_size == 0))
            return ps_fail_malformed(&registry->device->error);
        pipeline->length_count += slot->length > 0;
        if (slot->kind == PENSTOCK_SLOT_STATE) {
            pipeline->has_state = true;
            status =
                ps_device_span_allocate(&registry->memory, slot->state.size, &pipeline->states[i]);
        }
        if (status == 0 &&
            (slot->kind == PENSTOCK_SLOT_INOUT || ps_slot_is_committed(slot->kind, slot->flags)))
            status = ps_pin_shadows(&registry->memory);
    }
    return keep_failure(registry, status, &pipeline->error);
}

static int drop_pipeline(struct ps_registry *registry, uint32_t id)
{
    struct ps_registered_pipeline *pipeline = ps_id_table_get(&registry->pipelines, id);
    if (!pipeline)
        return ps_fail_malformed(&registry->device->error);
    for (uint32_t i = 0; i < pipeline->loaded.slot_count; i++)
        ps_device_span_release(&registry->memory, &pipeline->loaded.states[i]);
    ps_backlog_clear(registry->backlog, &pipeline->queue);
    registry->pipelines_by_priority[pipeline->queue.priority]--;
    /* Detach the versions. They were checked against these slots, and not against those of the next
     * pipeline with this id. */
    for (uint32_t i = 0; i < registry->versions.capacity; i++) {
        struct ps_loaded_version *version = ps_id_table_get(&registry->versions, i);
        if (version && version->pipeline == id)
            version->pipeline = UINT32_MAX;
    }
    ps_id_table_remove(&registry->pipelines, id);
    free(pipeline);
    return 0;
}

static bool layout_is_valid(const struct ps_wire_launch *layout,
                            const struct ps_loaded_pipeline *pipeline)
{
    bool is_valid = layout->param_count <= PENSTOCK_MAX_PARAMS &&
                    layout->argument_bytes <= PENSTOCK_MAX_PARAM_BYTES &&
                    layout->argument_bytes % 8 == 0 && layout->step < PENSTOCK_MAX_LAUNCHES;
    for (uint32_t i = 0; is_valid && i < layout->param_count; i++) {
        struct ps_wire_param param = layout->params[i];
        is_valid = (param.slot < pipeline->slot_count || param.slot >= PS_WORKSPACE) &&
                   ps_range_fits(param.offset, ps_is_address(pipeline, param) ? 8 : 1,
                                 layout->argument_bytes);
    }
    return is_valid;
}

static void note_steps(struct ps_loaded_version *version, const struct ps_wire_launch *layout)
{
    version->step_count = (uint32_t)ps_max(version->step_count, layout->step + 1);
    for (uint32_t i = 0; i < layout->param_count; i++) {
        if (layout->params[i].slot >= PS_WORKSPACE)
            continue;
        struct ps_live_range *live = &version->live_ranges[layout->params[i].slot];
        live->first = (uint8_t)(live->end == 0 ? layout->step : ps_min(live->first, layout->step));
        live->end = (uint8_t)ps_max(live->end, layout->step + 1);
    }
}

static int find_constants(struct ps_registry *registry, const struct ps_loaded_pipeline *pipeline,
                          struct ps_loaded_version *version, const uint32_t *ids)
{
    for (uint32_t i = 0; i < pipeline->slot_count; i++) {
        if (pipeline->slots[i].kind != PENSTOCK_SLOT_CONSTANT)
            continue;
        struct loaded_constant *constant = ps_id_table_get(&registry->constants, ids[i]);
        if (!constant)
            return ps_fail_malformed(&registry->device->error);
        /* Retry a constant that failed to load, since memory may have been freed. */
        int status = constant->error.code != 0 ? upload_constant(registry, constant) : 0;
        if (status != 0)
            return status;
        if (constant->error.code != 0) {
            registry->device->error = constant->error;
            return constant->error.code;
        }
        version->constants[i] = (struct ps_device_span){constant->allocation.addresses.for_kernels,
                                                        constant->stored.size};
    }
    return 0;
}

static int read_launch(struct ps_registry *registry, const struct ps_loaded_pipeline *pipeline,
                       struct ps_loaded_launch *launch, const char **symbol, struct ps_reader *body)
{
    ps_read(body, &launch->layout, sizeof launch->layout);
    ps_format(launch->name, sizeof launch->name, "%s", ps_read_string(body));
    *symbol = ps_read_string(body);
    bool is_valid = !body->failed && layout_is_valid(&launch->layout, pipeline) &&
                    ps_id_table_get(&registry->programs, launch->layout.program);
    return is_valid ? 0 : ps_fail_malformed(&registry->device->error);
}

static int find_kernel(struct ps_registry *registry, struct ps_loaded_launch *launch,
                       const char *symbol, uint64_t crashes)
{
    struct ps_device *device = registry->device;
    struct loaded_program *program = ps_id_table_get(&registry->programs, launch->layout.program);
    launch->variables = &program->variables;
    launch->sites = ps_reader_of(&program->sites);
    int status = program->error.code;
    if (status != 0)
        device->error = program->error;
    else if ((status = check_crashes(registry, crashes)) == 0)
        status = device->ops->find(device, program->module, symbol, &launch->function);
    if (ps_is_refusal(status))
        ps_error_wrap(&device->error, "cannot load the kernel %s", launch->name);
    return status;
}

static int find_variable(struct ps_registry *registry, const struct ps_loaded_pipeline *pipeline,
                         struct ps_loaded_version *version, struct ps_reader *body)
{
    struct ps_wire_variable layout;
    ps_read(body, &layout, sizeof layout);
    const char *symbol = ps_read_string(body);
    struct loaded_program *program = ps_id_table_get(&registry->programs, layout.program);
    return body->failed || !program || !program->module
               ? ps_fail_malformed(&registry->device->error)
               : ps_variables_bind(&registry->memory, pipeline, version, program->module,
                                   &program->variables, layout, symbol);
}

/* A failure anywhere in a serial group takes the state back to before the group, and the other
 * members run again. So all of the state has to be committed, and no kernel may have other effects.
 */
static bool can_be_serial(const struct ps_registered_pipeline *pipeline,
                          const struct ps_loaded_version *version)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < pipeline->loaded.slot_count; i++) {
        const struct ps_wire_slot *slot = &pipeline->loaded.slots[i];
        if (slot->kind == PENSTOCK_SLOT_STATE && !ps_slot_is_committed(slot->kind, slot->flags))
            return false;
        bytes += ps_min(pipeline->loaded.states[i].size, PS_GROUP_ARENA_BYTES);
    }
    return !version->traps && pipeline->loaded.replays && pipeline->group_limit > 1 &&
           bytes <= PS_MAX_MEMBER_BYTES;
}

/* Pipelines with redzones or branches cannot be grouped, and always use single.c. */
static int find_gather_scatter(struct ps_registry *registry,
                               const struct ps_registered_pipeline *pipeline,
                               struct ps_loaded_version *version)
{
    struct ps_device *device = registry->device;
    version->is_serial = pipeline->loaded.has_state;
    if ((version->is_serial && !can_be_serial(pipeline, version)) || pipeline->loaded.checked ||
        version->launch_count == 0 || version->step_count != version->launch_count)
        return 0;
    /* Without stop flags, only a second attempt can tell which batch of a group faulted. */
    version->coalesces = pipeline->group_limit > 1 && !version->variables.overwrites_values &&
                         (pipeline->loaded.replays || !version->traps);
    for (uint32_t i = 0; !version->is_serial && i < version->launch_count; i++)
        version->coalesces &= (version->launches[i].layout.flags & PENSTOCK_KERNEL_COALESCES) != 0;
    if (!version->coalesces && !device->facts.has_graphs)
        return 0;
    const struct loaded_program *first =
        ps_id_table_get(&registry->programs, version->launches[0].layout.program);
    int status = device->ops->find(device, first->module, PS_GATHER_SCATTER_SYMBOL,
                                   &version->gather_scatter);
    if (status != 0) {
        version->gather_scatter.handle = NULL;
        version->coalesces = false;
    }
    return ignore_refusal(status);
}

static void describe_batches(const struct ps_loaded_pipeline *pipeline,
                             struct ps_loaded_version *version, const uint8_t *zero_copy)
{
    size_t size =
        sizeof(struct ps_wire_batch) + pipeline->slot_count * sizeof(struct ps_wire_binding);
    for (uint32_t i = 0; i < version->launch_count; i++) {
        size += sizeof(struct ps_wire_shape) + version->launches[i].layout.argument_bytes;
        version->features |= version->launches[i].layout.features;
    }
    version->record_bytes = (uint32_t)size + version->variables.value_bytes;
    ps_arguments_plan(pipeline, version);
    version->is_all_zero_copy = version->launch_count == 1;
    for (uint32_t i = 0; i < pipeline->slot_count; i++) {
        /* No worker may write to the original of an in-out, whatever the request says. */
        version->zero_copy[i] = zero_copy[i] && pipeline->slots[i].kind != PENSTOCK_SLOT_INOUT;
        version->is_all_zero_copy &=
            version->zero_copy[i] || !ps_slot_is_copied(pipeline->slots[i].kind);
    }
}

static int load_version(struct ps_registry *registry, uint32_t id, struct ps_reader *body)
{
    uint32_t pipeline_id = (uint32_t)ps_read_at_most(body, UINT32_MAX);
    uint32_t count = (uint32_t)ps_read_at_most(body, PENSTOCK_MAX_LAUNCHES);
    uint64_t crashes = ps_read_u64(body);
    bool traps = ps_read_u64(body) != 0;
    uint64_t variable_count = ps_read_at_most(body, PS_MAX_BOUND_VARIABLES);
    uint32_t value_bytes = (uint32_t)ps_read_at_most(body, PS_MAX_VALUE_BYTES);
    uint32_t constants[PENSTOCK_MAX_SLOTS];
    ps_read(body, constants, sizeof constants);
    uint8_t zero_copy[PENSTOCK_MAX_SLOTS];
    ps_read(body, zero_copy, sizeof zero_copy);
    struct ps_registered_pipeline *registered = ps_id_table_get(&registry->pipelines, pipeline_id);
    if (!registered)
        return ps_fail_malformed(&registry->device->error);
    const struct ps_loaded_pipeline *pipeline = &registered->loaded;
    struct ps_loaded_version *version =
        calloc(1, sizeof *version + count * sizeof *version->launches);
    int status = add_object(registry, &registry->versions, id, version);
    if (status != 0)
        return status;
    version->id = id;
    version->pipeline = pipeline_id;
    version->launch_count = count;
    version->traps = traps;
    version->variables.serial_number = ++registry->versions_loaded;
    version->variables.value_bytes = value_bytes;
    /* Read every launch first, because batches have to be decoded even if a kernel is missing. */
    const char *symbols[PENSTOCK_MAX_LAUNCHES] = {0};
    for (uint32_t i = 0; status == 0 && i < count; i++)
        status = read_launch(registry, pipeline, &version->launches[i], &symbols[i], body);
    if (status == 0)
        describe_batches(pipeline, version, zero_copy);
    for (uint32_t i = 0; status == 0 && i < count; i++) {
        note_steps(version, &version->launches[i].layout);
        status = find_kernel(registry, &version->launches[i], symbols[i], crashes);
    }
    if (status == 0)
        status = find_constants(registry, pipeline, version, constants);
    for (uint64_t i = 0; status == 0 && i < variable_count; i++)
        status = find_variable(registry, pipeline, version, body);
    if (status == 0)
        status = find_gather_scatter(registry, registered, version);
    if (status == 0)
        ps_runs_plan(pipeline, version);
    return keep_failure(registry, status, &version->error);
}

static int drop_version(struct ps_registry *registry, uint32_t id)
{
    struct ps_loaded_version *version = ps_id_table_get(&registry->versions, id);
    if (!version)
        return ps_fail_malformed(&registry->device->error);
    ps_id_table_remove(&registry->versions, id);
    free(version);
    return 0;
}

struct object_kind {
    int (*load)(struct ps_registry *registry, uint32_t id, struct ps_reader *body);
    int (*drop)(struct ps_registry *registry, uint32_t id);
    const struct ps_id_table *table; /* of objects that start with their error */
};

/* A failed load is permanent, so it must not be caused by arenas that are merely cached. */
static int load_reclaiming_arenas(struct ps_registry *registry, struct object_kind kind,
                                  uint32_t id, const struct ps_reader *body, int *outcome)
{
    if (ps_id_table_get(kind.table, id))
        return ps_fail_malformed(&registry->device->error);
    for (;;) {
        struct ps_reader reader = *body;
        int status = kind.load(registry, id, &reader);
        const struct ps_error *error = ps_id_table_get(kind.table, id);
        if (status != 0 || (*outcome = error->code) != PENSTOCK_ENOMEM)
            return status;
        status = ps_arenas_reclaim(registry->arenas);
        if (status == PENSTOCK_ENOMEM)
            return 0;
        kind.drop(registry, id);
        if (status != 0)
            return status;
    }
}

int ps_registry_apply(struct ps_registry *registry, const struct ps_wire_header *header,
                      struct ps_reader *body, int *outcome)
{
    if (header->object >= MAX_OBJECTS)
        return ps_fail_malformed(&registry->device->error);
    struct object_kind program = {load_program, drop_program, &registry->programs};
    struct object_kind constant = {load_constant, drop_constant, &registry->constants};
    struct object_kind pipeline = {load_pipeline, drop_pipeline, &registry->pipelines};
    struct object_kind version = {load_version, drop_version, &registry->versions};
    switch (header->type) {
    case PS_REQUEST_LOAD_PROGRAM:
        return load_reclaiming_arenas(registry, program, header->object, body, outcome);
    case PS_REQUEST_DROP_PROGRAM:
        return drop_program(registry, header->object);
    case PS_REQUEST_LOAD_CONSTANT:
        return load_reclaiming_arenas(registry, constant, header->object, body, outcome);
    case PS_REQUEST_DROP_CONSTANT:
        return drop_constant(registry, header->object);
    case PS_REQUEST_LOAD_PIPELINE:
        return load_reclaiming_arenas(registry, pipeline, header->object, body, outcome);
    case PS_REQUEST_DROP_PIPELINE:
        return drop_pipeline(registry, header->object);
    case PS_REQUEST_LOAD_VERSION:
        return load_reclaiming_arenas(registry, version, header->object, body, outcome);
    case PS_REQUEST_DROP_VERSION:
        return drop_version(registry, header->object);
    default:
        return ps_fail_malformed(&registry->device->error);
    }
}
