#include "worker/engine/group.h"

#include "base/clock.h"
#include "worker/engine/arguments.h"
#include "worker/engine/state.h"

enum {
    /* A shared launch gives every member as many blocks as the largest needs, and the surplus
     * blocks exit at once. These limits bound that waste. */
    BLOCKS_PER_USEFUL_BLOCK = 4,
    IDLE_BLOCK_ALLOWANCE = 4096,
    /* A batch that would need too many descriptors of this size gets larger ones. */
    DESCRIPTOR_BYTES = 16 << 10,
    /* A block reads so much in one round trip over PCIe, which is all that a single batch waits. */
    ROUND_TRIP_BYTES = PENSTOCK_MOVE_THREADS * 16,
    MAX_MEMBER_DESCRIPTORS = PS_MAX_DESCRIPTORS / 2,
    /* For uploading the member tables, and for a progress marker. */
    RESERVED_DESCRIPTORS = PS_MEMBER_TABLE_BYTES / DESCRIPTOR_BYTES + PENSTOCK_MAX_LAUNCHES + 1
};

/* A launch is passed all that its kernel declares, which is more than its entry holds. */
_Static_assert(PENSTOCK_MAX_LAUNCHES *(PS_MAX_DECLARED_BYTES +
                                       2 * sizeof(struct penstock_member)) <= PS_MEMBER_TABLE_BYTES,
               "the tables have space for any one batch");

static inline bool is_zero_copy(const struct ps_job *job, uint32_t slot,
                                struct ps_transfer_rules rules)
{
    const struct ps_view *view = &job->bindings[slot].view;
    return view->width == 0 &&
           ps_is_zero_copy(ps_zero_copy_limit(job->version, slot, rules), view->offset, view->size);
}

/* A descriptor has whole rows, and the copy engines' batched call takes no rows at all. */
static bool can_be_gathered(const struct ps_view *view, struct ps_transfer_rules rules)
{
    return view->width == 0 || (view->size < rules.long_bytes && view->width <= DESCRIPTOR_BYTES);
}

struct ps_group_load ps_group_measure(struct ps_job *job, struct ps_transfer_rules rules)
{
    const struct ps_loaded_version *version = job->version;
    const struct ps_group_load none = {0};
    if (!version->gather_scatter.handle || ps_job_is_replayed(job) || job->items == 0 ||
        !ps_state_is_ready_for(job))
        return none;
    struct ps_group_load load = {0};
    bool omitted[PENSTOCK_MAX_SLOTS];
    for (uint32_t i = 0; i < job->pipeline->slot_count; i++) {
        const struct ps_wire_binding *binding = &job->bindings[i];
        bool is_range = ps_job_has_range(job, i);
        if (binding->directions && (!is_range || !can_be_gathered(&binding->view, rules)))
            return none;
        omitted[i] = !is_range || is_zero_copy(job, i, rules);
        if (is_range && omitted[i])
            load.zero_copy_bytes += binding->view.size;
        else if (binding->directions && binding->view.size >= rules.long_bytes &&
                 rules.is_only_batch && !version->coalesces)
            return none;
    }
    /* One gather zeroes all scratch before the first kernel, so scratch cannot be reused. The extra
     * byte tells a job that needs no memory from one that cannot be grouped. */
    load.arena_bytes = 1 + ps_layout_plan(job, (struct ps_layout_options){.omitted = omitted});
    uint64_t most = ps_kernels_move_all(rules) ? PS_MAX_LONE_BYTES : PS_MAX_MEMBER_BYTES;
    return load.arena_bytes <= most ? load : none;
}

void ps_group_open(struct ps_group *group, const struct ps_group_memory *memory,
                   struct ps_transfer_rules rules, const struct ps_loaded_version *version,
                   uint32_t capacity)
{
    group->memory = *memory;
    group->rules = rules;
    group->version = version;
    if (version->is_serial)
        capacity = (uint32_t)ps_min(capacity, PS_MAX_SERIAL_LAUNCHES / version->launch_count);
    group->capacity =
        (uint32_t)ps_min(capacity, PS_MEMBER_TABLE_BYTES / ps_max(version->entry_bytes, 1));
    group->used = PS_MEMBER_TABLE_BYTES;
    group->count = group->gathered = group->scattered = group->length_count = 0;
    group->commit_count = group->commit_descriptors = 0;
    group->uploads.count = group->downloads.count = 0;
    group->uploads.to_device = true;
    group->gathered_bytes = group->zero_copy_bytes = 0;
    group->descriptor_bytes = (uint32_t)ps_round_up(
        ps_divide_up(memory->arena.size, MAX_MEMBER_DESCRIPTORS / 2), DESCRIPTOR_BYTES);
    for (uint32_t i = 0; i < version->launch_count; i++)
        group->launches[i] = (struct ps_group_launch){
            .table = (uint32_t)ps_entry_offset(&version->launches[i], group->capacity, 0)};
}

/* If batches cannot be replayed, a group that times out fails whole. So each of its blocks has to
 * have a multiprocessor, and then it is no slower than its slowest member. */
static bool can_share(const struct ps_group *group, const struct ps_job *job, uint32_t index)
{
    const struct ps_wire_shape *shape = &job->launches[index].shape;
    const struct ps_group_launch *launch = &group->launches[index];
    const struct ps_wire_shape *common = launch->max_blocks > 0 ? &launch->shape : shape;
    uint64_t blocks = ps_shape_blocks(shape);
    uint64_t most =
        ps_max(launch->max_blocks, ps_job_is_run(job) ? job->run.max_blocks[index] : blocks);
    blocks = ps_job_is_run(job) ? job->run.total_blocks[index] : blocks;
    if (most == 0)
        return true;
    if (!job->pipeline->replays &&
        launch->total_blocks + blocks > job->memory->device->facts.multiprocessors)
        return false;
    bool is_alike = blocks == 0 || (memcmp(shape->block, common->block, sizeof shape->block) == 0 &&
                                    shape->shared_bytes == common->shared_bytes);
    return is_alike && most <= PS_MAX_MEMBER_BLOCKS &&
           most * (group->count + job->batch_count) <=
               BLOCKS_PER_USEFUL_BLOCK * (launch->total_blocks + blocks) + IDLE_BLOCK_ALLOWANCE;
}

static bool shares_values(const struct ps_group *group, const struct ps_job *job)
{
    uint32_t size = job->version->variables.value_bytes;
    return size == 0 || memcmp(group->memory.tables->values, job->values, size) == 0;
}

bool ps_group_admits(const struct ps_group *group, const struct ps_job *job,
                     struct ps_group_load load)
{
    uint64_t bytes = load.arena_bytes;
    if (group->count == 0)
        return job->version == group->version && bytes <= group->memory.arena.size - group->used;
    uint32_t length_count = job->pipeline->length_count;
    /* Rows can leave a descriptor half empty. A slot can end in two short ones: one for its data,
     * and one for its padding. */
    uint64_t descriptors = bytes / (DESCRIPTOR_BYTES / 2) + 2 * job->pipeline->slot_count +
                           length_count + 1 + group->commit_descriptors;
    descriptors += (uint64_t)(job->batch_count - 1) * job->version->runs.range_count;
    bool fits =
        job->version == group->version && group->count + job->batch_count <= group->capacity &&
        group->zero_copy_bytes + load.zero_copy_bytes <= PS_MAX_ZERO_COPY_BYTES &&
        bytes <= group->memory.arena.size - group->used &&
        ps_max(group->gathered, group->scattered) + descriptors + RESERVED_DESCRIPTORS <=
            PS_MAX_DESCRIPTORS &&
        group->length_count + length_count <= PS_MAX_GROUP_LENGTHS && shares_values(group, job);
    /* A later member of a serial group starts late, so it could miss a deadline. */
    if (group->version->is_serial)
        return fits && job->deadline == PS_NEVER && ps_state_may_join(job, group->count);
    for (uint32_t i = 0; fits && i < job->version->launch_count; i++)
        fits = can_share(group, job, i);
    return fits;
}

/* Splits `whole`, which covers a range of any size from its start, into descriptors of at most
 * `most` bytes. */
static inline void add_descriptors(struct penstock_copy_descriptor *descriptors, uint32_t *count,
                                   struct penstock_copy_descriptor whole, uint32_t most)
{
    uint64_t rows = whole.width > 0 ? ps_max(most / whole.width, 1) : 0;
    uint32_t step = whole.width > 0 ? (uint32_t)rows * whole.width : most;
    struct penstock_copy_descriptor part = whole;
    for (; part.offset_in_range < whole.size; part.offset_in_range += step) {
        part.size = (uint32_t)ps_min(whole.size - part.offset_in_range, step);
        descriptors[(*count)++] = part;
        part.to += step + rows * whole.to_gap;
        part.from += whole.from ? step + rows * whole.from_gap : 0;
        part.length_ahead -= step;
    }
}

static inline void gather(struct ps_group *group, struct penstock_copy_descriptor whole)
{
    group->gathered_bytes += whole.from ? whole.size : 0;
    bool is_waited_for = group->rules.is_only_batch && whole.from &&
                         group->memory.arena.size <= PS_MEMBER_TABLE_BYTES + PS_MAX_MEMBER_BYTES;
    add_descriptors(group->memory.tables->gathered, &group->gathered, whole,
                    is_waited_for ? ROUND_TRIP_BYTES : group->descriptor_bytes);
}

/* Zeros that directly follow the previous descriptor's zeros are merged into it as far as they fit,
 * because each descriptor costs the kernel a read over PCIe. */
void ps_group_zero(struct ps_group *group, struct ps_device_span part)
{
    struct penstock_copy_descriptor *last =
        &group->memory.tables->gathered[ps_max(group->gathered, 1) - 1];
    uint64_t joined = 0;
    if (group->gathered > 0 && last->from == 0 && last->to + last->size == part.address) {
        joined = ps_min(part.size, group->descriptor_bytes - last->size);
        last->size += (uint32_t)joined;
    }
    gather(group, (struct penstock_copy_descriptor){part.address + joined, 0,
                                                    (uint32_t)(part.size - joined)});
}

static void scatter(struct ps_group *group, struct penstock_copy_descriptor whole)
{
    add_descriptors(group->memory.tables->scattered, &group->scattered, whole,
                    group->descriptor_bytes);
}

static bool add_copy(struct ps_copies *copies, char *host, uint64_t address, uint64_t size)
{
    if (copies->count == PS_MAX_COPIES)
        return false;
    copies->hosts[copies->count] = host;
    copies->addresses[copies->count] = address;
    copies->sizes[copies->count++] = size;
    return true;
}

void ps_group_upload(struct ps_group *group, uint64_t address, const struct ps_view *view,
                     bool is_long)
{
    const struct ps_group_memory *memory = &group->memory;
    if (!is_long || !add_copy(&group->uploads, memory->pool + view->offset, address, view->size))
        gather(group, (struct penstock_copy_descriptor){
                          address, memory->pool_address + view->offset, (uint32_t)view->size,
                          .width = (uint32_t)view->width,
                          .from_gap = (uint32_t)(view->pitch - view->width)});
}

/* `host` and `to` are the same memory, as the host and as the device address it. */
static void download(struct ps_group *group, char *host, uint64_t to, struct ps_device_span from,
                     bool is_long)
{
    if (!is_long || !add_copy(&group->downloads, host, from.address, from.size))
        scatter(group, (struct penstock_copy_descriptor){to, from.address, (uint32_t)from.size});
}

void ps_group_download(struct ps_group *group, uint64_t address, const struct ps_view *view,
                       bool is_long)
{
    const struct ps_group_memory *memory = &group->memory;
    download(group, memory->pool + view->offset, memory->pool_address + view->offset,
             (struct ps_device_span){address, view->size}, is_long);
}

void ps_group_download_to_shadow(struct ps_group *group, const struct ps_device_memory *memory,
                                 struct ps_shadow_transfer transfer)
{
    if (transfer.size > 0)
        download(group, memory->shadows + transfer.offset, memory->shadow_address + transfer.offset,
                 (struct ps_device_span){transfer.address, transfer.size},
                 transfer.size >= transfer.long_bytes);
}

static void add_upload(struct ps_group *group, struct ps_job *job, uint32_t slot)
{
    const struct ps_group_memory *memory = &group->memory;
    const struct ps_view *view = &job->bindings[slot].view;
    if (is_zero_copy(job, slot, group->rules)) {
        group->zero_copy_bytes += view->size;
        ps_layout_place_outside(job, slot, memory->pool_address + view->offset);
        return;
    }
    if (job->bindings[slot].directions & PS_H2D)
        ps_group_upload(group, job->layout.slots[slot].range, view,
                        view->size >= group->rules.long_bytes);
    ps_group_zero(group, ps_layout_zeroed(job, slot));
}

/* Scatters the length word at `address` to the next entry of the `lengths` table. */
static void add_length(struct ps_group *group, uint64_t address, uint64_t max_length)
{
    if (group->version->is_serial)
        group->memory.tables->max_lengths[group->length_count] = max_length;
    uint64_t entry = group->memory.tables_address + offsetof(struct ps_group_tables, lengths) +
                     group->length_count++ * sizeof(uint64_t);
    scatter(group, (struct penstock_copy_descriptor){entry, address, sizeof(uint64_t)});
}

static void add_state_copy(struct ps_group *group, uint64_t to, uint64_t from, uint64_t size)
{
    group->commits[group->commit_count++] =
        (struct penstock_copy_descriptor){to, from, (uint32_t)size};
    group->commit_descriptors += (uint32_t)ps_divide_up(size, DESCRIPTOR_BYTES);
}

/* The next flight's kernels change the state, so it has to leave on the compute stream. State in a
 * variable goes back to its slot in the same launch, since the flight can end with that launch. */
static void add_commit(struct ps_group *group, const struct ps_job *job, uint32_t slot, uint64_t to)
{
    struct ps_device_span state = job->pipeline->states[slot];
    uint64_t variable = job->version->variables.state_addresses[slot];
    add_state_copy(group, to, variable ? variable : state.address, state.size);
    if (variable)
        add_state_copy(group, state.address, variable, state.size);
}

static void add_downloads(struct ps_group *group, const struct ps_job *job)
{
    uint64_t shadowed = 0;
    group->commit_count = group->commit_descriptors = 0;
    for (uint32_t i = 0; i < job->pipeline->slot_count; i++) {
        const struct ps_wire_slot *slot = &job->pipeline->slots[i];
        const struct ps_view *view = &job->bindings[i].view;
        uint64_t address = job->layout.slots[i].range;
        struct penstock_copy_descriptor whole = {
            group->memory.pool_address + view->offset, address, (uint32_t)view->size,
            .width = (uint32_t)view->width, .to_gap = (uint32_t)(view->pitch - view->width)};
        if (slot->length) {
            uint64_t length = ps_layout_find(job, (uint32_t)slot->length - 1).address;
            add_length(group, length, ps_max_length(view, slot->element_size));
            whole.element_size = (uint32_t)ps_min(slot->element_size, PS_MAX_LONE_BYTES);
            whole.length_ahead = (uint32_t)(length - address);
        }
        char *host = ps_job_moves(job, i, PS_D2H) ? group->memory.pool + view->offset : NULL;
        uint64_t shadowed_bytes = ps_shadowed_bytes(slot, &job->bindings[i]);
        if (shadowed_bytes > 0) {
            host = job->memory->shadows + job->shadow + shadowed;
            whole.to = job->memory->shadow_address + job->shadow + shadowed;
            whole.width = whole.to_gap = 0;
            shadowed += ps_shadow_size(shadowed_bytes);
        }
        if (ps_job_commits(job, i))
            add_commit(group, job, i, whole.to);
        bool is_in_pool_already = whole.to == whole.from;
        if (!ps_job_moves(job, i, PS_D2H) || is_in_pool_already)
            continue;
        if (slot->length || view->size < group->rules.long_bytes ||
            !add_copy(&group->downloads, host, address, view->size))
            scatter(group, whole);
    }
}

static void add_member(struct ps_group *group, const struct ps_job *job, uint32_t index,
                       const struct penstock_guard *guard)
{
    const struct ps_wire_shape *shape = &job->launches[index].shape;
    struct ps_group_launch *launch = &group->launches[index];
    uint64_t blocks = ps_shape_blocks(shape);
    if (launch->max_blocks == 0)
        launch->shape = *shape;
    launch->max_blocks = ps_max(launch->max_blocks, blocks);
    launch->total_blocks += blocks;
    if (group->version->is_serial)
        group->shapes[group->count * group->version->launch_count + index] = *shape;
    ps_arguments_write(
        job, index, guard,
        group->memory.tables->members +
            ps_entry_offset(&group->version->launches[index], group->capacity, group->count));
}

void ps_group_add(struct ps_group *group, struct ps_job *job, const struct penstock_guard *guard)
{
    ps_layout_place(job, group->memory.arena.address + group->used);
    group->used += job->layout.bytes;
    if (group->count == 0)
        memcpy(group->memory.tables->values, job->values, job->version->variables.value_bytes);
    for (uint32_t i = 0; i < job->pipeline->slot_count; i++)
        if (ps_job_has_range(job, i))
            add_upload(group, job, i);
    for (uint32_t i = 0; i < job->version->launch_count; i++)
        add_member(group, job, i, guard);
    ps_group_zero(group, job->layout.counters);
    add_downloads(group, job);
    group->count++;
}

uint64_t ps_group_blocks(const struct ps_group *group)
{
    uint64_t most = 0;
    for (uint32_t i = 0; i < group->version->launch_count; i++)
        most = ps_max(most, group->version->is_serial ? group->launches[i].max_blocks
                                                      : group->launches[i].total_blocks);
    return most;
}

void ps_group_close(struct ps_group *group)
{
    const struct ps_group_memory *memory = &group->memory;
    group->members_address = memory->tables_address;
    for (uint32_t i = 0; i < group->commit_count; i++)
        scatter(group, group->commits[i]);
    if (group->count == 1 || group->version->is_serial ||
        (group->gathered == 0 && group->uploads.count == 0))
        return;
    for (uint32_t i = 0; i < group->version->launch_count; i++) {
        uint32_t table = group->launches[i].table;
        uint64_t size = (uint64_t)group->count * group->version->launches[i].stride;
        /* Never by the copy engines: one short copy would halve the speed of the long ones. */
        gather(group,
               (struct penstock_copy_descriptor){memory->arena.address + table,
                                                 memory->tables_address + table, (uint32_t)size});
    }
    group->members_address = memory->arena.address;
}
