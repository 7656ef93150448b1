#include "worker/engine/arenas.h"

/* The driver maps device memory in pages of this size, so asking for less saves nothing. */
enum { GRANULE_BYTES = 2 << 20 };

static uint32_t count_of(const struct ps_arenas *arenas)
{
    return PS_ARENAS_PER_FRAME * arenas->depth;
}

static struct ps_arena *find_unused(struct ps_arenas *arenas, uint64_t size)
{
    for (uint32_t i = 0; i < count_of(arenas); i++)
        if (!arenas->all[i].in_use && arenas->all[i].size >= size)
            return &arenas->all[i];
    return NULL;
}

static struct ps_arena *find_empty(struct ps_arenas *arenas)
{
    for (uint32_t i = 0; i < count_of(arenas); i++)
        if (arenas->all[i].size == 0)
            return &arenas->all[i];
    return NULL;
}

static bool any_in_use(const struct ps_arenas *arenas)
{
    for (uint32_t i = 0; i < count_of(arenas); i++)
        if (arenas->all[i].in_use)
            return true;
    return false;
}

static void release_unused(struct ps_arenas *arenas)
{
    for (uint32_t i = 0; i < count_of(arenas); i++) {
        struct ps_arena *arena = &arenas->all[i];
        if (arena->in_use || arena->size == 0)
            continue;
        arenas->device->ops->release(arenas->device, arena->address, arena->size);
        arena->size = 0;
    }
}

static int allocate(struct ps_arenas *arenas, struct ps_arena *arena, uint64_t size)
{
    int status = arenas->device->ops->allocate(arenas->device, size, &arena->address);
    if (status == 0)
        arena->size = arenas->largest_wanted = size;
    return status;
}

/* Every unused arena is too small, and would be replaced sooner or later. */
static int add_arena(struct ps_arenas *arenas, uint64_t size, struct ps_arena **arena)
{
    uint64_t ample = ps_max(size, arenas->largest_wanted);
    *arena = any_in_use(arenas) ? find_empty(arenas) : NULL;
    int status = *arena ? allocate(arenas, *arena, ample) : PENSTOCK_ENOMEM;
    if (status != PENSTOCK_ENOMEM)
        return status;
    release_unused(arenas);
    *arena = find_unused(arenas, 0);
    status = allocate(arenas, *arena, ample);
    if (status == PENSTOCK_ENOMEM && size < ample)
        status = allocate(arenas, *arena, size);
    if (status == PENSTOCK_ENOMEM && any_in_use(arenas))
        return PENSTOCK_EAGAIN;
    if (status == PENSTOCK_ENOMEM)
        ps_error_wrap(&arenas->device->error, "the device has no room for a batch of %ju bytes",
                      (uintmax_t)size);
    return status;
}

bool ps_arenas_have_spare(struct ps_arenas *arenas, uint64_t size)
{
    return find_unused(arenas, ps_max(size, 1)) != NULL;
}

int ps_arenas_take(struct ps_arenas *arenas, uint64_t size, struct ps_arena **arena)
{
    size = ps_round_up(ps_max(size, 1), GRANULE_BYTES);
    struct ps_arena *found = find_unused(arenas, size);
    int status = found ? 0 : add_arena(arenas, size, &found);
    if (status != 0)
        return status;
    found->in_use = true;
    *arena = found;
    return 0;
}

int ps_arenas_reserve(struct ps_arenas *arenas, uint64_t size, uint64_t budget)
{
    size = ps_round_up(ps_max(size, 1), GRANULE_BYTES);
    if (any_in_use(arenas) || size > budget || size <= arenas->largest_wanted)
        return 0;
    release_unused(arenas);
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < ps_min(arenas->depth, budget / size); i++)
        status = allocate(arenas, &arenas->all[i], size);
    return status == PENSTOCK_ENOMEM ? 0 : status;
}

int ps_arenas_reclaim(struct ps_arenas *arenas)
{
    if (any_in_use(arenas))
        return PENSTOCK_EAGAIN;
    if (!find_unused(arenas, 1))
        return PENSTOCK_ENOMEM;
    release_unused(arenas);
    arenas->largest_wanted = 0;
    return 0;
}
