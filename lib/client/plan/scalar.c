#include "client/plan/scalar.h"

#include "base/failure.h"
#include "base/numbers.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "integers are narrowed by their bytes");

/* Holds every int64_t and every uint64_t. */
struct integer {
    bool negative;
    uint64_t magnitude;
};

static const char *type_of(const penstock_binding *binding)
{
    if (binding->kind == PENSTOCK_BIND_FLOAT)
        return "double";
    return binding->kind == PENSTOCK_BIND_INT ? "int64" : "uint64";
}

static int as_integer(const penstock_binding *binding, struct integer *integer,
                      struct ps_error *error)
{
    if (binding->kind != PENSTOCK_BIND_FLOAT) {
        integer->negative = binding->kind == PENSTOCK_BIND_INT && binding->value.i < 0;
        integer->magnitude = integer->negative ? 0 - binding->value.u : binding->value.u;
        return 0;
    }
    double value = binding->value.f;
    double size = value < 0 ? -value : value;
    if (!(size < 0x1p64) || (double)(uint64_t)size != size)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "the double %.15g is not a whole number of at most 64 bits", value);
    *integer = (struct integer){value < 0, (uint64_t)size};
    return 0;
}

static uint64_t highest_of(const penstock_param *param)
{
    return param->type == PENSTOCK_TYPE_BOOL
               ? 1
               : UINT64_MAX >> (64 - 8 * param->element_size + (param->type == PENSTOCK_TYPE_INT));
}

uint64_t ps_scalar_bound(const penstock_param *param)
{
    bool is_integer = param->type != PENSTOCK_TYPE_OPAQUE && param->type != PENSTOCK_TYPE_FLOAT;
    return is_integer && param->element_size <= sizeof(uint64_t)
               ? ps_min(highest_of(param), INT64_MAX) + 1
               : 0;
}

static int convert_to_integer(const penstock_binding *binding, const penstock_param *param,
                              void *out, struct ps_error *error)
{
    struct integer integer;
    int status = as_integer(binding, &integer, error);
    if (status != 0)
        return status;
    bool is_signed = param->type == PENSTOCK_TYPE_INT;
    uint64_t highest = highest_of(param);
    uint64_t lowest = is_signed ? highest + 1 : 0;
    if (integer.magnitude > (integer.negative ? lowest : highest))
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "the %s %s%ju does not fit: the range is %s%ju to %ju", type_of(binding),
                       integer.negative ? "-" : "", (uintmax_t)integer.magnitude,
                       is_signed ? "-" : "", (uintmax_t)lowest, (uintmax_t)highest);
    ps_scalar_store(out, integer.negative ? 0 - integer.magnitude : integer.magnitude,
                    param->element_size);
    return 0;
}

static int convert_to_real(const penstock_binding *binding, const penstock_param *param, void *out,
                           struct ps_error *error)
{
    /* Each is converted straight from the source, since rounding twice can give another value. */
    double wide = binding->value.f;
    float narrow = (float)wide;
    if (binding->kind == PENSTOCK_BIND_INT) {
        wide = (double)binding->value.i;
        narrow = (float)binding->value.i;
    } else if (binding->kind == PENSTOCK_BIND_UINT) {
        wide = (double)binding->value.u;
        narrow = (float)binding->value.u;
    }
    if (param->element_size == sizeof wide) {
        memcpy(out, &wide, sizeof wide);
        return 0;
    }
    if ((isinf(narrow) && !isinf(wide)) || (narrow == 0 && wide != 0))
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "the double %g does not fit: a float's size is %g to %g", wide,
                       (double)FLT_TRUE_MIN, (double)FLT_MAX);
    memcpy(out, &narrow, sizeof narrow);
    return 0;
}

static int copy_bytes(const penstock_binding *binding, const penstock_param *param, void *out,
                      struct ps_error *error)
{
    if (binding->kind != PENSTOCK_BIND_BYTES && param->flags & PENSTOCK_PARAM_UNTYPED)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "the image does not tell how to convert this %s: give the slot its type",
                       type_of(binding));
    if (binding->kind != PENSTOCK_BIND_BYTES)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "it is not a number, and takes %ju bytes in place of this %s",
                       (uintmax_t)param->element_size, type_of(binding));
    if (binding->size != param->element_size || !binding->value.bytes)
        return PS_FAIL(error, PENSTOCK_EINVAL, "it takes %ju bytes, but is given %ju",
                       (uintmax_t)param->element_size,
                       (uintmax_t)(binding->value.bytes ? binding->size : 0));
    memcpy(out, binding->value.bytes, binding->size);
    return 0;
}

int ps_scalar_convert(const penstock_binding *binding, const penstock_param *param, void *out,
                      struct ps_error *error)
{
    if (binding->kind == PENSTOCK_BIND_NOTHING || binding->kind == PENSTOCK_BIND_BUFFER ||
        binding->kind > PENSTOCK_BIND_BYTES)
        return PS_FAIL(error, PENSTOCK_EINVAL, "a scalar needs a value, but is bound to %s",
                       binding->kind == PENSTOCK_BIND_NOTHING ? "nothing" : "a buffer or a size");
    if (param->type == PENSTOCK_TYPE_OPAQUE)
        return copy_bytes(binding, param, out, error);
    if (binding->kind == PENSTOCK_BIND_BYTES)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "bind a number and not bytes, so that its type can be checked");
    return param->type == PENSTOCK_TYPE_FLOAT ? convert_to_real(binding, param, out, error)
                                              : convert_to_integer(binding, param, out, error);
}
