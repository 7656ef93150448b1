/*
 * The batches that have deadlines, in a timing wheel with a list for each tick. A tick then looks
 * only at those that are due, and at later ones once in each turn of the wheel. The caller holds
 * the lock.
 */
#ifndef PS_CLIENT_PIPELINE_DEADLINES_H
#define PS_CLIENT_PIPELINE_DEADLINES_H

#include "client/pipeline/batch.h"

enum { PS_TICKS_IN_A_TURN = 512 };

/* A zeroed struct is valid and empty. */
struct ps_deadlines {
    uint64_t tick; /* the earliest whose list may have a batch that is due */
    struct ps_list lists[PS_TICKS_IN_A_TURN];
    struct ps_list passed; /* taken from those lists, and not yet looked at */
};

/* Neither minds whether the batch is in the wheel. One with no deadline is not added. */
void ps_deadlines_add(struct ps_deadlines *deadlines, struct ps_batch *batch);
void ps_deadlines_remove(struct ps_batch *batch);

/* Call the first at each tick. The second then takes out the batches that are due, one by one,
 * until it returns NULL. */
void ps_deadlines_advance(struct ps_deadlines *deadlines, uint64_t now);
struct ps_batch *ps_deadlines_take_due(struct ps_deadlines *deadlines, uint64_t now);

#endif
