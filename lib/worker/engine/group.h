/*
 * Packs small batches of one pipeline version into an arena, and builds the tables from which one
 * launch of each kernel serves them all. The batches are the group's members. Each range is
 * transferred in the way that is fastest for its size:
 *
 *     short, touched only by a map   zero-copy: the kernel addresses it in the pinned pool
 *     short                          by the gather/scatter kernel, from copy descriptors
 *     long                           by the copy engines, or as a short one if the rules say so
 *
 * A group of one passes its entry as the kernel's parameters. So does each member of a serial
 * group, which is one with state: its members are launched in order, and share only their transfers
 * and one commit. This module only fills in tables; grouped.c queues the work.
 */
#ifndef PS_WORKER_ENGINE_GROUP_H
#define PS_WORKER_ENGINE_GROUP_H

#include "worker/engine/layout.h"

enum {
    /* Larger batches gain nothing from being grouped. */
    PS_MAX_MEMBER_BYTES = 5 << 19,
    PS_GROUP_ARENA_BYTES = 10 << 20,
    /* For a whole group. It is large because a launch starts and ends slowly, whatever its size. */
    PS_MAX_ZERO_COPY_BYTES = 128 << 20,
    /* Of a batch that is a group by itself, so that kernels can move its long ranges. */
    PS_MAX_LONE_BYTES = 256 << 20,
    PS_MEMBER_TABLE_BYTES = 256 << 10,
    PS_MAX_DESCRIPTORS = 4096,
    PS_MAX_GROUP_LENGTHS = 4096,
    PS_MAX_MEMBER_BLOCKS = 1 << 16,
    PS_MAX_SERIAL_LAUNCHES = PS_MAX_LAUNCHES_IN_A_ROW - 2
};

/* In pinned host memory. The start of the arena is reserved for a copy of `members`. */
struct ps_group_tables {
    char members[PS_MEMBER_TABLE_BYTES];
    struct penstock_copy_descriptor gathered[PS_MAX_DESCRIPTORS];   /* before the kernels */
    struct penstock_copy_descriptor scattered[PS_MAX_DESCRIPTORS];  /* after the kernels */
    struct penstock_copy_descriptor markers[PENSTOCK_MAX_LAUNCHES]; /* between two kernels */
    uint64_t lengths[PS_MAX_GROUP_LENGTHS];     /* batch by batch, in the order of a reply */
    uint64_t max_lengths[PS_MAX_GROUP_LENGTHS]; /* the greatest that fit, in a serial group */
    char values[PS_MAX_VALUE_BYTES];            /* for variables, which all members share */
};

/* The memory that a group is built in. Each `_address` is the device's address of host memory. */
struct ps_group_memory {
    char *pool;
    uint64_t pool_address;
    struct ps_group_tables *tables;
    uint64_t tables_address;
    struct ps_device_span arena;
};

/* The caller's choice of how a group's ranges are transferred. */
struct ps_transfer_rules {
    uint64_t long_bytes; /* a range of at least this size is long, and takes the copy engines */

    /* No other batch is queued or in flight. A graph saves driver calls, which are the limit for a
     * stream of batches, but it delays a single batch whose ranges use the copy engines. */
    bool is_only_batch;
};

static inline bool ps_kernels_move_all(struct ps_transfer_rules rules)
{
    return rules.long_bytes >= PS_MAX_LONE_BYTES;
}

/* Kernels address a contiguous range of the slot in the pool if it is aligned, and shorter than
 * this. */
static inline uint64_t ps_zero_copy_limit(const struct ps_loaded_version *version, uint32_t slot,
                                          struct ps_transfer_rules rules)
{
    return version->zero_copy[slot] ? rules.long_bytes : 0;
}

static inline bool ps_is_zero_copy(uint64_t limit, uint64_t offset, uint64_t size)
{
    return size < limit && offset % PS_SLOT_ALIGNMENT == 0;
}

/* What a job would take of a group's capacity. */
struct ps_group_load {
    uint64_t arena_bytes; /* 0 if the job cannot be grouped */
    uint64_t zero_copy_bytes;
};

struct ps_group_launch {
    struct ps_wire_shape shape; /* of the first member that has this launch */
    uint32_t table;             /* the offset of this launch's table in `members` */
    uint64_t max_blocks;
    uint64_t total_blocks;
};

struct ps_group {
    struct ps_group_memory memory;
    struct ps_transfer_rules rules;
    const struct ps_loaded_version *version;
    uint32_t count;
    uint32_t capacity;
    uint64_t used;      /* bytes of the arena */
    uint32_t gathered;  /* descriptors in that table */
    uint32_t scattered; /* descriptors in that table */
    uint32_t length_count;
    uint32_t descriptor_bytes; /* the most that one descriptor moves */
    uint64_t gathered_bytes;   /* from the host */
    uint64_t zero_copy_bytes;
    struct ps_copies uploads; /* for the copy engines */
    struct ps_copies downloads;
    uint64_t members_address; /* where kernels find `members`, once the group is closed */
    struct ps_group_launch launches[PENSTOCK_MAX_LAUNCHES];
    /* For a serial group: each member's shapes, and where the last one's state goes. */
    struct ps_wire_shape shapes[PS_MAX_SERIAL_LAUNCHES];
    struct penstock_copy_descriptor commits[2 * PENSTOCK_MAX_SLOTS];
    uint32_t commit_count;
    uint32_t commit_descriptors; /* that those will take */
    /* What each launch is passed if the group has several members. */
    _Alignas(uint64_t) char shared_arguments[PENSTOCK_MAX_LAUNCHES][PS_MAX_DECLARED_BYTES];
};

/* Plans the layout of a job whose shapes are resolved. runs.h has this call and ps_group_add() for
 * runs. */
struct ps_group_load ps_group_measure(struct ps_job *job, struct ps_transfer_rules rules);

/* Starts an empty group that can hold at least one job, and at most `capacity`. */
void ps_group_open(struct ps_group *group, const struct ps_group_memory *memory,
                   struct ps_transfer_rules rules, const struct ps_loaded_version *version,
                   uint32_t capacity);

bool ps_group_admits(const struct ps_group *group, const struct ps_job *job,
                     struct ps_group_load load);

/* The job must have just been measured with the group's rules. `guard` is as for
 * ps_arguments_write(). */
void ps_group_add(struct ps_group *group, struct ps_job *job, const struct penstock_guard *guard);

/* These four add transfers for runs.c. `view` is of the pool, and contiguous. */
void ps_group_upload(struct ps_group *group, uint64_t address, const struct ps_view *view,
                     bool is_long);
void ps_group_download(struct ps_group *group, uint64_t address, const struct ps_view *view,
                       bool is_long);

struct ps_shadow_transfer {
    uint64_t address;
    uint64_t offset; /* in the shadows */
    uint64_t size;
    uint64_t long_bytes; /* from which size on it is for the copy engines */
};

void ps_group_download_to_shadow(struct ps_group *group, const struct ps_device_memory *memory,
                                 struct ps_shadow_transfer transfer);
void ps_group_zero(struct ps_group *group, struct ps_device_span part);

/* Call it after the last job. If anything else is uploaded, the member tables are uploaded too. */
void ps_group_close(struct ps_group *group);

/* Returns the blocks of the largest launch, without those that exit at once. */
uint64_t ps_group_blocks(const struct ps_group *group);

static inline bool ps_group_needs_gather_scatter(const struct ps_group *group)
{
    return group->gathered > 0 || group->scattered > 0 || group->version->is_serial;
}

/* Ends one of the closed group's tables, which holds `count` descriptors, with one that writes a
 * progress marker. Returns the parameter for its launch. */
static inline struct penstock_move_table
ps_group_append_marker(struct ps_group *group, struct penstock_copy_descriptor *table,
                       uint32_t count, uint64_t address, uint32_t marker)
{
    table[count] = (struct penstock_copy_descriptor){.to = address, .from = marker};
    uint64_t offset = (uint64_t)((char *)table - (char *)group->memory.tables);
    uint64_t start = group->memory.tables_address + offset;
    return (struct penstock_move_table){start, count + 1, .originals = start};
}

/* Has the first `count` descriptors of the last scatter each tell the host when they are done. */
static inline void ps_group_await_scatter(struct ps_group *group, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        group->memory.tables->scattered[i].is_awaited = 1;
}

#endif
