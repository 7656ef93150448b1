#include "client/plan/dag.h"

#include "client/plan/variable_slots.h"

enum access { NONE = 0, READS = 1, WRITES = 2 };

static unsigned access_to(const struct ps_plan_launch *launch, size_t slot)
{
    unsigned access = NONE;
    for (size_t i = 0; i < launch->layout.param_count; i++)
        if (launch->layout.params[i].slot == slot)
            access |= launch->params[i].flags & PENSTOCK_PARAM_CONST ? READS : WRITES;
    return access;
}

static bool need_an_order(const struct ps_plan *plan, const struct ps_plan_launch *a,
                          const struct ps_plan_launch *b)
{
    for (size_t i = 0; i < plan->slot_count; i++) {
        uint32_t kind = plan->slots[i].kind;
        unsigned by_a =
            ps_slot_is_pointer(kind) && kind != PENSTOCK_SLOT_CONSTANT ? access_to(a, i) : NONE;
        unsigned by_b = by_a ? access_to(b, i) : NONE;
        if (by_b && (by_a | by_b) & WRITES)
            return true;
    }
    return ps_share_written_variable(plan, a, b);
}

void ps_assign_steps(struct ps_plan *plan)
{
    uint32_t branches_taken[PENSTOCK_MAX_LAUNCHES] = {0};
    for (size_t i = 0; i < plan->launch_count; i++) {
        struct ps_plan_launch *launch = &plan->launches[i];
        uint32_t step = 0;
        for (const struct ps_plan_launch *earlier = plan->launches; earlier < launch; earlier++)
            if (!plan->is_concurrent || need_an_order(plan, earlier, launch))
                step = (uint32_t)ps_max(step, earlier->layout.step + 1);
        while (branches_taken[step] == PS_MAX_BRANCHES)
            step++;
        branches_taken[step]++;
        launch->layout.step = step;
    }
}

size_t ps_count_launches_in_step(const struct ps_plan *plan, uint32_t step)
{
    size_t count = 0;
    for (size_t i = 0; i < plan->launch_count; i++)
        count += plan->launches[i].layout.step == step;
    return count;
}
