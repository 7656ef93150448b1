#include "worker/engine/ordering.h"

/* Each block counts as a whole multiprocessor, since a block of another kernel may need one. */
uint32_t ps_share_for(const struct ps_loaded_version *version, uint64_t blocks,
                      uint32_t multiprocessors, uint32_t taken)
{
    uint64_t at_once = version->step_count < version->launch_count ? PS_MAX_BRANCHES : 1;
    uint64_t share =
        ps_divide_up(ps_min(blocks, multiprocessors) * at_once * PS_WIDE, multiprocessors);
    return taken + share <= PS_NARROW_TOGETHER ? (uint32_t)share : PS_WIDE;
}

static bool share_a_program(const struct ps_loaded_version *a, const struct ps_loaded_version *b)
{
    for (uint32_t i = 0; i < a->launch_count; i++)
        for (uint32_t j = 0; j < b->launch_count; j++)
            if (a->launches[i].variables == b->launches[j].variables)
                return true;
    return false;
}

/* If one of two short flights hangs and keeps the other from ending, both are stopped. With another
 * time limit, that could come too early for one of them. */
static bool are_short_alike(const struct ps_demand *a, const struct ps_demand *b)
{
    return a->is_short && b->is_short && a->pipeline->time_limit == b->pipeline->time_limit;
}

bool ps_must_take_turns(const struct ps_demand *a, const struct ps_demand *b)
{
    if (ps_is_exclusive(a) || ps_is_exclusive(b))
        return true;
    if (a->pipeline == b->pipeline && (a->pipeline->has_state || a->is_suspect || b->is_suspect))
        return true;
    if ((a->changes_variables || b->changes_variables) && share_a_program(a->version, b->version))
        return true;
    return ps_is_wide(a) && ps_is_wide(b) && !are_short_alike(a, b);
}
