/*
 * Lists the launches of a closed group, in one of three orders. A "move" is a launch of the
 * gather/scatter kernel:
 *
 *     move (gather, marker), kernel, move (marker), kernel, ..., move (scatter, marker)
 *     move (gather, marker), each member's kernels in turn, move (scatter, marker)
 *     kernel, kernel, ...
 *
 * The second is for a serial group of several. The third is for a group with nothing to gather or
 * scatter, whose markers the caller queues.
 */
#ifndef PS_WORKER_ENGINE_SEQUENCE_H
#define PS_WORKER_ENGINE_SEQUENCE_H

#include "worker/engine/compute.h"
#include "worker/engine/group.h"

enum { PS_LARGE_GATHER_BYTES = 256 << 10 };

struct ps_sequence {
    uint32_t count;
    struct ps_launch launches[PS_MAX_LAUNCHES_IN_A_ROW];
    /* A move's parameter, and the host's address of its descriptors, which is NULL for a kernel. */
    struct penstock_move_table tables[PS_MAX_LAUNCHES_IN_A_ROW];
    const struct penstock_copy_descriptor *descriptors[PS_MAX_LAUNCHES_IN_A_ROW];
    /* Which of the version's launches each one serves. */
    uint32_t indices[PS_MAX_LAUNCHES_IN_A_ROW];
    /* In a serial group: the member whose launches are being added, and that of each launch. */
    uint32_t member;
    uint32_t members[PS_MAX_LAUNCHES_IN_A_ROW];
};

static inline bool ps_group_takes_turns(const struct ps_group *group)
{
    return group->version->is_serial && group->count > 1;
}

/* `has_moves` must be true if ps_group_needs_gather_scatter() is. A group can be planned again. */
void ps_sequence_plan(struct ps_sequence *sequence, const struct ps_compute *compute,
                      struct ps_group *group, bool has_moves);

#endif
