#include "worker/engine/sequence.h"

#include "wire/channel.h"
#include "worker/engine/arguments.h"

static const struct ps_wire_launch table_layout = {.argument_bytes =
                                                       sizeof(struct penstock_move_table),
                                                   .param_count = 1,
                                                   .params = {{PS_NO_SLOT, 0}}};

/* Thresholds for occupancy padding, counting a zero-copy map's input plus output bytes. A wave is
 * two of the map's blocks on each multiprocessor. */
enum { PART_OF_A_WAVE_BYTES = 2 << 20, FEW_WAVES_BYTES = 48 << 20 };

/* A gather's read requests queue behind the writes of another flight's scatter, so that is held
 * back where both directions are busy. */
enum { BLOCKS_BESIDE_GATHER = 32 };

/* One launch of the gather/scatter kernel: `count` descriptors, and then a progress marker. */
struct move {
    struct penstock_copy_descriptor *table;
    uint32_t count;
    uint32_t marked_launch;
    uint32_t most_blocks; /* default: one for each multiprocessor, which leaves room for others */
};

static void add_launch(struct ps_sequence *sequence, uint32_t index, struct ps_launch launch)
{
    sequence->indices[sequence->count] = index;
    sequence->members[sequence->count] = sequence->member;
    sequence->descriptors[sequence->count] = NULL;
    sequence->launches[sequence->count++] = launch;
}

/* Occupancy padding. Resident blocks all read and then all write, so at full occupancy they use
 * PCIe in one direction at a time. Unused shared memory limits a multiprocessor to two blocks, or
 * four. */
static uint64_t smem_padding(const struct ps_function *function, uint64_t zero_copy_bytes)
{
    uint64_t blocks = zero_copy_bytes < FEW_WAVES_BYTES ? 2 : 4;
    return (uint64_t)function->max_shared_bytes * 2 / (2 * blocks + 1);
}

/* With a table, the kernel reads nothing else of its parameters. */
static char *point_to_table(struct ps_group *group, uint32_t index)
{
    const struct ps_loaded_launch *loaded = &group->version->launches[index];
    char *arguments = group->shared_arguments[index];
    *ps_launch_table(&loaded->layout, arguments) = (struct penstock_table){
        group->members_address + group->launches[index].table, loaded->stride};
    return arguments;
}

static void add_kernel(struct ps_sequence *sequence, struct ps_group *group, uint32_t index)
{
    const struct ps_loaded_launch *loaded = &group->version->launches[index];
    const struct ps_group_launch *shared = &group->launches[index];
    struct ps_launch launch = {&loaded->function, shared->shape, &loaded->layout,
                               group->memory.tables->members + shared->table +
                                   sizeof(struct penstock_member)};
    if (group->count > 1) {
        launch.arguments = point_to_table(group, index);
        memcpy(launch.shape.grid, (uint32_t[]){(uint32_t)shared->max_blocks, group->count, 1},
               sizeof launch.shape.grid);
    }
    /* Short batches have a block each, so a group of them can fill the device with few bytes. */
    uint64_t too_few_bytes = group->count == 1 ? PART_OF_A_WAVE_BYTES : 0;
    if (group->zero_copy_bytes > too_few_bytes && group->version->launch_count == 1)
        launch.shape.shared_bytes = smem_padding(launch.function, group->zero_copy_bytes);
    add_launch(sequence, index, launch);
}

/* The marker is one more descriptor. That saves a driver call, and a graph needs no update for
 * it. */
static void add_move(struct ps_sequence *sequence, const struct ps_compute *compute,
                     struct ps_group *group, uint32_t index, struct move move)
{
    struct penstock_move_table *table = &sequence->tables[sequence->count];
    *table = ps_group_append_marker(group, move.table, move.count, compute->marker_address,
                                    ps_marker(compute->flight, move.marked_launch));
    /* Neither transfer is to count against the time limit of a kernel. */
    table->first = move.marked_launch == PS_NO_LAUNCH ? move.count : 0;
    uint64_t most_blocks =
        move.most_blocks ? move.most_blocks : compute->device->facts.multiprocessors;
    struct ps_wire_shape shape = {.grid = {(uint32_t)ps_min(table->count, most_blocks), 1, 1},
                                  .block = {PENSTOCK_MOVE_THREADS, 1, 1}};
    add_launch(
        sequence, index,
        (struct ps_launch){&group->version->gather_scatter, shape, &table_layout, (char *)table});
    sequence->descriptors[sequence->count - 1] = move.table;
}

static void plan_with_moves(struct ps_sequence *sequence, const struct ps_compute *compute,
                            struct ps_group *group)
{
    struct ps_group_tables *tables = group->memory.tables;
    uint32_t last = 0;
    for (uint32_t i = 0; i < group->version->launch_count; i++) {
        if (group->launches[i].max_blocks == 0)
            continue;
        add_move(sequence, compute, group, i,
                 sequence->count == 0 ? (struct move){tables->gathered, group->gathered, i}
                                      : (struct move){&tables->markers[i], 0, i});
        add_kernel(sequence, group, i);
        last = i;
    }
    if (sequence->count == 0)
        add_move(sequence, compute, group, last,
                 (struct move){tables->gathered, group->gathered, PS_NO_LAUNCH});
    add_move(
        sequence, compute, group, last,
        (struct move){tables->scattered, group->scattered, PS_NO_LAUNCH,
                      group->gathered_bytes >= PS_LARGE_GATHER_BYTES ? BLOCKS_BESIDE_GATHER : 0});
}

/* One marker covers all of the kernels, as it does those of a shared launch. */
static void plan_in_turns(struct ps_sequence *sequence, const struct ps_compute *compute,
                          struct ps_group *group)
{
    struct ps_group_tables *tables = group->memory.tables;
    uint32_t launch_count = group->version->launch_count;
    add_move(sequence, compute, group, 0, (struct move){tables->gathered, group->gathered, 0});
    for (uint32_t i = 0; i < group->count * launch_count; i++) {
        const struct ps_loaded_launch *loaded = &group->version->launches[i % launch_count];
        sequence->member = i / launch_count;
        char *entry = tables->members + ps_entry_offset(loaded, group->capacity, sequence->member);
        if (ps_shape_blocks(&group->shapes[i]) > 0)
            add_launch(sequence, i % launch_count,
                       (struct ps_launch){&loaded->function, group->shapes[i], &loaded->layout,
                                          entry + sizeof(struct penstock_member)});
    }
    add_move(sequence, compute, group, launch_count - 1,
             (struct move){tables->scattered, group->scattered, PS_NO_LAUNCH});
}

void ps_sequence_plan(struct ps_sequence *sequence, const struct ps_compute *compute,
                      struct ps_group *group, bool has_moves)
{
    sequence->count = sequence->member = 0;
    if (has_moves)
        (ps_group_takes_turns(group) ? plan_in_turns : plan_with_moves)(sequence, compute, group);
    for (uint32_t i = 0; !has_moves && i < group->version->launch_count; i++)
        if (group->launches[i].max_blocks > 0)
            add_kernel(sequence, group, i);
}
