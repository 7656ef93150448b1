#include "client/pipeline/overlap.h"

#include "client/pipeline/pipeline.h"

static struct ps_range_sets *ranges_in(struct ps_pipeline_set *set, penstock_buffer *buffer)
{
    return buffer ? &ps_buffer_original(buffer)->range_sets : &set->pageable_ranges;
}

/* The offsets are those of ps_range_bind(). */
static struct ps_view view_of(const struct ps_pipeline_set *set,
                              const struct ps_original_range *origin)
{
    const struct ps_shared_memory *pool = &set->memory->pool.memory;
    struct ps_view view = origin->view;
    view.offset = origin->buffer ? view.offset - (uintptr_t)pool->data : pool->size + view.offset;
    return view;
}

static const struct ps_plan_slot *slot_of(const struct ps_member *member, uint32_t slot)
{
    return &member->pipeline->version->plan.slots[slot];
}

__attribute__((cold)) static int refuse(const struct ps_view_entry *met, struct ps_error *error)
{
    if (!error)
        return PENSTOCK_EINVAL;
    const struct ps_member_range *other = PS_CONTAINER(met, struct ps_member_range, entry);
    const struct ps_member *member = PS_CONTAINER(other - other->index, struct ps_member, ranges);
    const struct ps_plan_slot *slot = slot_of(member, other->slot);
    return PS_FAIL(error, PENSTOCK_EINVAL,
                   "it overlaps %s of an open batch (slot \"%s\", id %ju), and one of the two is "
                   "written: wait for that batch's callback, or use other memory",
                   slot->directions ? ps_slot_kind_name(slot->kind) : "a range", slot->name,
                   (uintmax_t)member->id);
}

/* The caller holds the lock of `open`. */
static inline int check(struct ps_range_sets *open, const struct ps_view_entry *entry, bool writes,
                        struct ps_error *error)
{
    const struct ps_view_entry *met =
        open->written.count > 0 ? ps_view_set_find(&open->written, entry) : NULL;
    if (!met && writes && open->read.count > 0)
        met = ps_view_set_find(&open->read, entry);
    return met ? refuse(met, error) : 0;
}

int ps_overlap_check_read(penstock_runtime *runtime, const struct ps_original_range *origin,
                          struct ps_error *error)
{
    struct ps_pipeline_set *set = ps_pipelines_of(runtime);
    int status = ps_enter(set->core);
    if (status != 0)
        return status;
    struct ps_range_sets *open = ranges_in(set, origin->buffer);
    struct ps_view view = view_of(set, origin);
    struct ps_view_entry entry;
    ps_view_entry_init(&entry, &view);
    ps_spin_lock(&open->lock);
    status = check(open, &entry, false, error);
    ps_spin_unlock(&open->lock);
    return ps_leave(set->core, status);
}

/* bind.c has compared the batch's own ranges, but saw only the copies. All inputs have been read by
 * the time that a copy is written back, so only two writes can collide. */
static int check_own_writes(const struct ps_member *member, struct ps_error *error)
{
    for (const struct ps_member_range *a = member->ranges; a < member->ranges + member->range_count;
         a++)
        for (const struct ps_member_range *b = member->ranges; b < a; b++)
            if (a->is_written && b->is_written && ps_view_entries_overlap(&a->entry, &b->entry))
                return PS_FAIL(error, PENSTOCK_EINVAL,
                               "slots \"%s\" and \"%s\" overlap, and both are written",
                               slot_of(member, b->slot)->name, slot_of(member, a->slot)->name);
    return 0;
}

static void describe_ranges(struct ps_member *member, const struct ps_bound *bound,
                            const struct ps_original_range *origins)
{
    const struct ps_wire_binding *bindings = ps_bound_slots(bound);
    uint32_t count = member->range_count = bound->range_count;
    for (uint32_t index = 0; index < count; index++) {
        size_t i = bound->ranges[index];
        struct ps_member_range *range = &member->ranges[index];
        struct ps_view view = origins && origins[i].view.size > 0
                                  ? view_of(member->pipeline->set, &origins[i])
                                  : bindings[i].view;
        ps_view_entry_init(&range->entry, &view);
        range->sets = NULL;
        range->buffer = NULL;
        range->slot = (uint16_t)i;
        range->index = (uint16_t)index;
        range->is_read = bindings[i].directions & PS_H2D;
        range->is_written = bindings[i].directions & PS_D2H;
        range->is_staged = false;
    }
}

static bool is_copy(const struct ps_member_range *range, const struct ps_original_range *origins)
{
    return origins && origins[range->slot].view.size > 0;
}

static struct ps_range_sets *sets_of(const struct ps_member *member,
                                     const struct ps_member_range *range,
                                     const struct ps_bound *bound,
                                     const struct ps_original_range *origins)
{
    return ranges_in(member->pipeline->set, is_copy(range, origins) ? origins[range->slot].buffer
                                                                    : bound->buffers[range->slot]);
}

/* Neighbouring ranges of the same memory share one turn with its lock. */
static inline void switch_lock(struct ps_range_sets **held, struct ps_range_sets *wanted)
{
    if (*held == wanted)
        return;
    if (*held)
        ps_spin_unlock(&(*held)->lock);
    if (wanted)
        ps_spin_lock(&wanted->lock);
    *held = wanted;
}

static int add_range(struct ps_member *member, struct ps_member_range *range,
                     const struct ps_bound *bound, const struct ps_original_range *origins,
                     struct ps_range_sets **held, struct ps_error *error)
{
    struct ps_range_sets *open = sets_of(member, range, bound, origins);
    bool is_empty = range->entry.start == range->entry.end;
    if ((range->buffer = bound->buffers[range->slot])) {
        switch_lock(held, &ps_buffer_original(range->buffer)->range_sets);
        ps_buffer_add_references(range->buffer, 1);
    }
    switch_lock(held, open);
    int status = origins || is_empty ? 0 : check(open, &range->entry, range->is_written, error);
    if (status == 0 && !is_empty) {
        ps_view_set_add(range->is_written ? &open->written : &open->read, &range->entry);
        range->sets = open;
    }
    return status;
}

/* An input may share bytes with an output that is bound to a copy. So such a batch's ranges are all
 * checked before any is added. */
static int check_copies(struct ps_member *member, const struct ps_bound *bound,
                        const struct ps_original_range *origins, struct ps_error *error)
{
    for (struct ps_member_range *range = member->ranges;
         range < member->ranges + member->range_count; range++) {
        struct ps_range_sets *open = sets_of(member, range, bound, origins);
        ps_spin_lock(&open->lock);
        int status = range->entry.start < range->entry.end
                         ? check(open, &range->entry, range->is_written, error)
                         : 0;
        ps_spin_unlock(&open->lock);
        if (status != 0)
            return ps_error_wrap(error, "slot \"%s\"", slot_of(member, range->slot)->name);
    }
    return check_own_writes(member, error);
}

static inline int add_ranges(struct ps_member *member, const struct ps_bound *bound,
                             const struct ps_original_range *origins, struct ps_error *error)
{
    describe_ranges(member, bound, origins);
    if (origins && check_copies(member, bound, origins, error) != 0)
        return error->code;
    struct ps_range_sets *held = NULL;
    struct ps_member_range *range = member->ranges;
    struct ps_member_range *end = range + member->range_count;
    while (range < end && add_range(member, range, bound, origins, &held, error) == 0)
        range++;
    switch_lock(&held, NULL);
    if (range == end)
        return 0;
    return error ? ps_error_wrap(error, "slot \"%s\"", slot_of(member, range->slot)->name)
                 : PENSTOCK_EINVAL;
}

/* Few batches have copies, and the others get code of their own that leaves those out. */
PS_FLATTEN int ps_overlap_add(struct ps_member *member, const struct ps_bound *bound,
                              const struct ps_original_range *origins, struct ps_error *error)
{
    return origins ? add_ranges(member, bound, origins, error)
                   : add_ranges(member, bound, NULL, error);
}

void ps_overlap_remove_staged(const struct ps_place *places, uint32_t count)
{
    struct ps_range_sets *held = NULL;
    for (const struct ps_place *place = places; place < places + count; place++) {
        struct ps_member *member = place->member;
        for (struct ps_member_range *range = member->ranges;
             range < member->ranges + member->range_count; range++) {
            if (!range->is_staged)
                continue;
            switch_lock(&held, range->sets);
            ps_view_set_remove(range->is_written ? &held->written : &held->read, &range->entry);
            range->sets = NULL;
            range->is_staged = false;
        }
    }
    switch_lock(&held, NULL);
}
