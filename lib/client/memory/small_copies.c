#include "client/memory/small_copies.h"

#include <sched.h>

/* Each claim moves a cache line between cores. */
enum { COPIES_PER_CLAIM = 2 };

/* After this many tries, a helper must have lost its core. */
enum { MOST_SPINS = 4096 };

void ps_small_copy_make(const struct ps_small_copy *copy)
{
    if (copy->packs)
        ps_view_pack(&copy->view, copy->base, copy->at, copy->packed, copy->size);
    else
        ps_view_unpack(&copy->view, copy->base, copy->at, copy->packed, copy->size);
}

bool ps_small_copies_add(struct ps_small_copies *copies, struct ps_small_copy copy)
{
    if (copy.size < PS_LEAST_BYTES_TO_SHARE) {
        ps_small_copy_make(&copy);
        return true;
    }
    if (copies->count == PS_MAX_SMALL_COPIES)
        return false;
    copies->all[copies->count++] = copy;
    copies->bytes += copy.size;
    return true;
}

/* What would be one claim is not worth offering. */
void ps_small_copies_offer(struct ps_small_copies *copies)
{
    if (copies->count <= COPIES_PER_CLAIM) {
        for (uint32_t i = 0; i < copies->count; i++)
            ps_small_copy_make(&copies->all[i]);
        return;
    }
    atomic_store_explicit(&copies->unfinished, copies->count, memory_order_relaxed);
    atomic_store_explicit(&copies->unclaimed, copies->count, memory_order_release);
}

/* A helper reads a copy only after claiming it, so it does not matter which set it had seen. */
void ps_small_copies_help(struct ps_small_copies *copies)
{
    uint32_t done = 0;
    for (uint32_t end = copies->unclaimed; end > 0;) {
        uint32_t first = end - (uint32_t)ps_min(end, COPIES_PER_CLAIM);
        if (!atomic_compare_exchange_weak(&copies->unclaimed, &end, first))
            continue;
        for (uint32_t i = first; i < end; i++)
            ps_small_copy_make(&copies->all[i]);
        done += end - first;
        end = copies->unclaimed;
    }
    if (done > 0)
        copies->unfinished -= done;
}

void ps_small_copies_finish(struct ps_small_copies *copies)
{
    ps_small_copies_help(copies);
    for (uint32_t spins = 0; copies->unfinished > 0; spins++)
        if (spins < MOST_SPINS)
            ps_relax();
        else
            sched_yield();
    copies->count = 0;
    copies->bytes = 0;
}
