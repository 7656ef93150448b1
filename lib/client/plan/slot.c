#include "client/plan/slot.h"

#include "base/abi.h"
#include "client/device/constant.h"
#include "wire/compile_reply.h"
#include "wire/messages.h"

enum {
    ARRAY_FLAGS = PENSTOCK_SLOT_ANY_SIZE | PENSTOCK_SLOT_UNINITIALIZED,
    RANGE_FLAGS = ARRAY_FLAGS | PENSTOCK_SLOT_OPTIONAL
};

static const struct {
    const char *name;
    uint32_t flags;
} kinds[] = {
    [PENSTOCK_SLOT_INPUT] = {"an input", RANGE_FLAGS},
    [PENSTOCK_SLOT_OUTPUT] = {"an output", RANGE_FLAGS | PENSTOCK_SLOT_ZEROED},
    [PENSTOCK_SLOT_CONSTANT] = {"a constant", PENSTOCK_SLOT_ANY_SIZE},
    [PENSTOCK_SLOT_SCALAR] = {"a scalar", 0},
    [PENSTOCK_SLOT_COUNT] = {"a count", 0},
    [PENSTOCK_SLOT_INOUT] = {"an in-out", RANGE_FLAGS},
    [PENSTOCK_SLOT_SCRATCH] = {"scratch", ARRAY_FLAGS | PENSTOCK_SLOT_ZEROED},
    [PENSTOCK_SLOT_STATE] = {"state", PENSTOCK_SLOT_UNCOMMITTED},
    [PENSTOCK_SLOT_LENGTH] = {"a length", 0},
};

static const char *const type_names[] = {[PENSTOCK_TYPE_OPAQUE] = "value",
                                         [PENSTOCK_TYPE_BOOL] = "bool",
                                         [PENSTOCK_TYPE_INT] = "signed integer",
                                         [PENSTOCK_TYPE_UINT] = "unsigned integer",
                                         [PENSTOCK_TYPE_FLOAT] = "float"};

const char *ps_slot_kind_name(uint32_t kind)
{
    return kinds[kind].name;
}

struct ps_type_name ps_name_type(uint32_t type, uint64_t size)
{
    struct ps_type_name name = {""};
    if (size > 0)
        ps_format(name.text, sizeof name.text, "%ju-byte ", (uintmax_t)size);
    ps_format_append(name.text, sizeof name.text, "%s", type_names[type]);
    return name;
}

static int check_slot_fields(const penstock_slot *slot, struct ps_error *error)
{
    if (slot->kind == 0)
        return PS_FAIL(error, PENSTOCK_EINVAL, "it has no kind");
    if (slot->kind >= PS_LENGTH(kinds))
        return PS_FAIL(error, PENSTOCK_ENOTSUP, "Penstock %s has no slots of kind %u",
                       penstock_version(), slot->kind);
    const char *kind = kinds[slot->kind].name;
    int status = ps_check_flags(
        slot->flags, kinds[PENSTOCK_SLOT_OUTPUT].flags | kinds[PENSTOCK_SLOT_STATE].flags, "a slot",
        error);
    if (status != 0)
        return status;
    if (slot->flags & ~kinds[slot->kind].flags)
        return PS_FAIL(error, PENSTOCK_EINVAL, "%s cannot have the flags 0x%x", kind,
                       slot->flags & ~kinds[slot->kind].flags);
    if (slot->flags & PENSTOCK_SLOT_ZEROED && slot->flags & PENSTOCK_SLOT_UNINITIALIZED)
        return PS_FAIL(error, PENSTOCK_EINVAL, "it cannot be both ZEROED and UNINITIALIZED");
    if (slot->length && slot->kind != PENSTOCK_SLOT_OUTPUT && slot->kind != PENSTOCK_SLOT_SCRATCH)
        return PS_FAIL(error, PENSTOCK_EINVAL, "only an output or scratch has a length, and not %s",
                       kind);
    if (slot->count_of && slot->kind != PENSTOCK_SLOT_COUNT)
        return PS_FAIL(error, PENSTOCK_EINVAL, "count_of is for a count, and not for %s", kind);
    return 0;
}

static int check_variable(const penstock_slot *slot, struct ps_error *error)
{
    bool is_constant = slot->kind == PENSTOCK_SLOT_CONSTANT;
    if (!slot->variable)
        return is_constant && slot->flags & PENSTOCK_SLOT_ANY_SIZE
                   ? PS_FAIL(error, PENSTOCK_EINVAL,
                             "a constant can be ANY_SIZE only if it fills a variable")
                   : 0;
    if (!is_constant && slot->kind != PENSTOCK_SLOT_STATE && ps_slot_is_pointer(slot->kind))
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "a variable takes a constant, a scalar, a count or state, and not %s",
                       kinds[slot->kind].name);
    if (strnlen(slot->variable, PENSTOCK_MAX_NAME_BYTES + 1) > PENSTOCK_MAX_NAME_BYTES)
        return PS_FAIL(error, PENSTOCK_E2BIG, "the name of its variable is longer than %d bytes",
                       PENSTOCK_MAX_NAME_BYTES);
    return slot->variable[0] ? 0 : PS_FAIL(error, PENSTOCK_EINVAL, "its variable is \"\"");
}

static bool is_sized_by_items(uint32_t kind, uint32_t flags)
{
    return (ps_slot_is_copied(kind) || kind == PENSTOCK_SLOT_SCRATCH) &&
           !(flags & PENSTOCK_SLOT_ANY_SIZE);
}

static bool has_sizing(const penstock_slot *slot)
{
    return slot->per_item || slot->item_group || slot->per_batch;
}

static int check_size_and_data(const penstock_slot *slot, struct ps_error *error)
{
    bool counts_items = slot->kind == PENSTOCK_SLOT_COUNT && !slot->count_of;
    if (has_sizing(slot) && !counts_items && !is_sized_by_items(slot->kind, slot->flags))
        return PS_FAIL(
            error, PENSTOCK_EINVAL,
            "per_item, item_group and per_batch are only for inputs, outputs, in-outs and "
            "scratch that are not ANY_SIZE, and for counts of items%s",
            slot->kind == PENSTOCK_SLOT_STATE ? ": state has a data_size" : "");
    if (slot->item_group > 1 && slot->per_batch && !slot->per_item)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "beside a per_batch, an item_group needs a per_item, such as 1");
    bool is_constant = slot->kind == PENSTOCK_SLOT_CONSTANT;
    if (!is_constant && slot->kind != PENSTOCK_SLOT_STATE && (slot->data || slot->data_size))
        return PS_FAIL(error, PENSTOCK_EINVAL, "%s cannot have data: only a constant and state can",
                       kinds[slot->kind].name);
    if (slot->constant && (!is_constant || slot->data || slot->data_size))
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "a penstock_constant is for a constant slot that has no data");
    if (is_constant && !slot->data && slot->data_size)
        return PS_FAIL(error, PENSTOCK_EINVAL, "its data is NULL");
    if (slot->data && !slot->data_size)
        return PS_FAIL(error, PENSTOCK_EINVAL, "it has data but no data_size");
    return 0;
}

int ps_slot_take(struct ps_plan_slot *slot, const penstock_slot *given, struct ps_error *error)
{
    int status = check_slot_fields(given, error);
    if (status == 0)
        status = check_size_and_data(given, error);
    if (status == 0)
        status = check_variable(given, error);
    if (status != 0)
        return status;
    if (given->type >= PS_LENGTH(type_names))
        return PS_FAIL(error, PENSTOCK_ENOTSUP, "Penstock %s has no type %u", penstock_version(),
                       given->type);

    *slot = (struct ps_plan_slot){.kind = given->kind,
                                  .flags = given->flags,
                                  .directions = (ps_slot_is_uploaded(given->kind) ? PS_H2D : 0) |
                                                (ps_slot_is_downloaded(given->kind) ? PS_D2H : 0),
                                  .sizing = {ps_max(given->per_item, given->per_batch == 0),
                                             ps_max(given->item_group, 1), given->per_batch},
                                  .is_sized_by_items = is_sized_by_items(given->kind, given->flags),
                                  .has_own_size = has_sizing(given),
                                  .declared_type = given->type,
                                  .declared_size = given->element_size,
                                  .data = given->data,
                                  .data_size = given->constant ? given->constant->data.place.size
                                                               : given->data_size,
                                  .constant = given->constant};
    ps_format(slot->name, sizeof slot->name, "%s", given->name);
    ps_format(slot->variable, sizeof slot->variable, "%s", given->variable ? given->variable : "");
    return 0;
}

static bool points_to_void(const penstock_param *param)
{
    return strcmp(param->spelling, "void*") == 0 || strcmp(param->spelling, "void const*") == 0;
}

static int fill_in_pointer(const struct ps_plan_slot *slot, penstock_param *param,
                           struct ps_error *error)
{
    bool needs_size = slot->is_sized_by_items || slot->length || slot->kind == PENSTOCK_SLOT_LENGTH;
    if (param->flags & PENSTOCK_PARAM_UNTYPED && needs_size && !slot->declared_size)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "the image does not tell what this points to: give the slot its type and "
                       "element_size");
    param->flags |= PENSTOCK_PARAM_POINTER;
    param->type = slot->declared_type;
    param->element_size = ps_max(slot->declared_size, 1);
    return 0;
}

static int fill_in(const struct ps_plan_slot *slot, penstock_param *param, struct ps_error *error)
{
    bool is_pointer = param->flags & PENSTOCK_PARAM_POINTER;
    bool is_untyped = param->flags & PENSTOCK_PARAM_UNTYPED;
    if (ps_slot_is_pointer(slot->kind)) {
        bool can_point = is_pointer || param->element_size == sizeof(uint64_t);
        return (is_untyped && can_point) || points_to_void(param)
                   ? fill_in_pointer(slot, param, error)
                   : 0;
    }
    uint32_t type = slot->declared_type;
    if (type == PENSTOCK_TYPE_OPAQUE && slot->kind == PENSTOCK_SLOT_COUNT)
        type = PENSTOCK_TYPE_INT;
    bool contradicts = param->type == PENSTOCK_TYPE_INT && type == PENSTOCK_TYPE_FLOAT;
    if (is_untyped && !is_pointer && type != PENSTOCK_TYPE_OPAQUE && !contradicts &&
        ps_size_suits_type(param->element_size, type))
        param->type = type;
    return 0;
}

static int check_declared(const struct ps_plan_slot *slot, const penstock_param *param,
                          struct ps_error *error)
{
    if ((!slot->declared_type || slot->declared_type == param->type) &&
        (!slot->declared_size || slot->declared_size == param->element_size))
        return 0;
    return PS_FAIL(error, PENSTOCK_EINVAL, "the slot holds %ss, but the kernel takes %ss",
                   ps_name_type(slot->declared_type, slot->declared_size).text,
                   ps_name_type(param->type, param->element_size).text);
}

static bool is_integer(const penstock_param *param)
{
    return param->type == PENSTOCK_TYPE_INT || param->type == PENSTOCK_TYPE_UINT;
}

static int match_pointer(struct ps_plan_slot *slot, const penstock_param *param,
                         struct ps_error *error)
{
    if (!ps_slot_is_pointer(slot->kind))
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "a pointer takes an array, such as an input or an output, and not %s",
                       kinds[slot->kind].name);
    if (slot->kind == PENSTOCK_SLOT_LENGTH &&
        (!is_integer(param) || param->element_size < sizeof(uint32_t)))
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "a length needs a pointer to an integer of 4 or 8 bytes");
    if (slot->data_size % param->element_size != 0)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "%ju bytes are not a whole number of %ju-byte elements",
                       (uintmax_t)slot->data_size, (uintmax_t)param->element_size);
    bool sized_by_items = slot->is_sized_by_items;
    if (sized_by_items && slot->used && slot->element_size != param->element_size)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "its elements have %ju bytes here and %ju elsewhere, so its size does not "
                       "follow from the item count: make it ANY_SIZE",
                       (uintmax_t)param->element_size, (uintmax_t)slot->element_size);
    if (slot->length && slot->used && slot->element_size != param->element_size)
        return PS_FAIL(
            error, PENSTOCK_EINVAL,
            "its elements have %ju bytes here and %ju elsewhere, so its length could count either",
            (uintmax_t)param->element_size, (uintmax_t)slot->element_size);
    if (sized_by_items &&
        __builtin_mul_overflow(slot->sizing.per_item, param->element_size, &slot->item_bytes))
        return PS_FAIL(error, PENSTOCK_E2BIG, "an item takes more bytes than can be counted");
    slot->has_floats |= param->type == PENSTOCK_TYPE_FLOAT;
    slot->has_integers |= is_integer(param);
    if (slot->has_floats && slot->has_integers && !(slot->flags & PENSTOCK_SLOT_ANY_SIZE))
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "it holds floats for one parameter and integers for another: if that is "
                       "meant, cast in the kernel");
    slot->element_size = ps_max(slot->element_size, param->element_size);
    slot->writable |= !(param->flags & PENSTOCK_PARAM_CONST);
    return 0;
}

static int match_param(struct ps_plan_slot *slot, const penstock_param *param,
                       struct ps_error *error)
{
    if (param->flags & PENSTOCK_PARAM_POINTER)
        return match_pointer(slot, param, error);
    if (ps_slot_is_pointer(slot->kind))
        return PS_FAIL(error, PENSTOCK_EINVAL, "%s needs a pointer, but this is passed by value",
                       kinds[slot->kind].name);
    if (slot->kind == PENSTOCK_SLOT_COUNT && !is_integer(param))
        return PS_FAIL(error, PENSTOCK_EINVAL, "a count needs an integer");
    return 0;
}

int ps_slot_match(struct ps_plan_slot *slot, penstock_param *param, struct ps_error *error)
{
    int status = fill_in(slot, param, error);
    if (status == 0)
        status = match_param(slot, param, error);
    slot->used = true;
    return status == 0 ? check_declared(slot, param, error) : status;
}
