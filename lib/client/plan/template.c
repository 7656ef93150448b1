#include "client/plan/template.h"

#include "client/plan/scalar.h"

#include <stdlib.h>

static size_t record_size_of(const struct ps_plan *plan)
{
    size_t size = sizeof(struct ps_wire_batch) + plan->slot_count * sizeof(struct ps_wire_binding);
    for (size_t i = 0; i < plan->launch_count; i++)
        size += sizeof(struct ps_wire_shape) + plan->launches[i].layout.argument_bytes;
    return size + plan->value_bytes;
}

static void add_slots(struct ps_template *template)
{
    struct ps_wire_binding *bindings = (void *)template->blank;
    for (size_t i = 0; i < template->plan->slot_count; i++) {
        const struct ps_plan_slot *slot = &template->plan->slots[i];
        bindings[i] = (struct ps_wire_binding){.view.offset = PS_UNBOUND, .zeroing = slot->zeroing};
        template->elements[i] = ps_slot_is_persistent(slot->kind)
                                    ? slot->data_size / slot->element_size
                                    : slot->kind == PENSTOCK_SLOT_LENGTH;
        template->reads_elements |= slot->count_of != 0;
        if (slot->kind == PENSTOCK_SLOT_COUNT)
            template->counts[template->count_count++] = (uint8_t)i;
    }
}

/* `end` is the index of the next place. */
static void add_place(struct ps_template *template, uint32_t *end, struct ps_value_place place)
{
    if (ps_slot_is_pointer(template->plan->slots[place.slot].kind))
        return;
    place.bound = ps_scalar_bound(place.param);
    template->places[(*end)++] = place;
}

static void add_launches_and_variables(struct ps_template *template)
{
    const struct ps_plan *plan = template->plan;
    uint32_t at = (uint32_t)(plan->slot_count * sizeof(struct ps_wire_binding));
    uint32_t end = 0;
    for (size_t i = 0; i < plan->launch_count; i++) {
        const struct ps_plan_launch *launch = &plan->launches[i];
        memcpy(template->blank + at, &launch->shape, sizeof launch->shape);
        at += sizeof launch->shape;
        template->reads_elements |= launch->operation != NULL;
        for (uint16_t arg = 0; arg < launch->arg_count; arg++) {
            struct ps_wire_param param = launch->layout.params[arg];
            add_place(template, &end,
                      (struct ps_value_place){&launch->params[arg], .offset = at + param.offset,
                                              param.slot, arg});
        }
        at += launch->layout.argument_bytes;
        template->starts[i + 1] = end;
    }
    for (size_t i = 0; i < plan->variable_count; i++) {
        const struct ps_plan_variable *variable = &plan->variables[i];
        add_place(template, &end,
                  (struct ps_value_place){&variable->param,
                                          .offset = at + (uint32_t)variable->layout.offset,
                                          (uint16_t)variable->layout.slot, (uint16_t)i});
    }
    template->starts[plan->launch_count + 1] = end;
}

bool ps_template_make(struct ps_template *template, const struct ps_plan *plan)
{
    size_t most_places = plan->variable_count;
    for (size_t i = 0; i < plan->launch_count; i++)
        most_places += plan->launches[i].arg_count;
    *template = (struct ps_template){plan, plan->devices->memory, record_size_of(plan)};
    template->blank = calloc(1, template->record_size);
    template->elements = calloc(plan->slot_count + 1, sizeof *template->elements);
    template->places = calloc(most_places + 1, sizeof *template->places);
    if (!template->blank || !template->elements || !template->places)
        return false;
    add_slots(template);
    add_launches_and_variables(template);
    return true;
}

void ps_template_free(struct ps_template *template)
{
    free(template->blank);
    free(template->elements);
    free(template->places);
}
