#include "reference.h"

#include <float.h>
#include <math.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double holds any integer");

static bool is_signed(uint32_t type)
{
    return type <= PENSTOCK_I64;
}

static uint64_t bits_of(exact integer)
{
    return integer < 0 ? (uint64_t)(int64_t)integer : (uint64_t)integer;
}

static uint64_t top_bit(uint32_t type)
{
    return UINT64_C(1) << (8 * size_of(type) - 1);
}

static exact wrapped(uint32_t type, uint64_t bits)
{
    uint64_t top = top_bit(type);
    bits &= 2 * top - 1;
    return is_signed(type) ? (exact)(int64_t)((bits ^ top) - top) : (exact)bits;
}

static exact converted(uint32_t type, exact value)
{
    if (is_float(type))
        return type == PENSTOCK_F32 ? (exact)(float)value : (exact)(double)value;
    return wrapped(type, bits_of(value));
}

exact exact_at(struct array array, size_t index)
{
    if (size_of(array.type) < 8 || is_float(array.type))
        return (exact)value_at(array, index);
    return wrapped(array.type, ((const uint64_t *)array.bytes)[index]);
}

void set_exact(struct array array, size_t index, exact value)
{
    if (size_of(array.type) < 8 || is_float(array.type))
        set_value(array, index, (double)value);
    else
        ((uint64_t *)array.bytes)[index] = bits_of(value);
}

struct array summable_array(struct rig *rig, uint32_t type, size_t count)
{
    struct array array = random_array(rig, type, count);
    for (size_t i = 0; is_float(type) && i < count; i++)
        set_value(array, i, (double)random_below(201) - 100);
    return array;
}

static exact identity_of(struct fold fold)
{
    uint32_t type = fold.result_type;
    if (fold.combine == PENSTOCK_SUM || fold.combine == PENSTOCK_OWN_OPERATOR)
        return fold.own_identity;
    if (is_float(type))
        return fold.combine == PENSTOCK_MIN ? HUGE_VALL : -HUGE_VALL;
    uint64_t lowest = is_signed(type) ? top_bit(type) : 0;
    return wrapped(type, fold.combine == PENSTOCK_MIN ? lowest - 1 : lowest);
}

static exact combined(struct fold fold, exact a, exact element)
{
    uint32_t type = fold.result_type;
    exact b = converted(type, element);
    if (fold.combine == PENSTOCK_OWN_OPERATOR)
        return wrapped(type, fold.own(bits_of(a), bits_of(b)));
    if (isnan(a) || isnan(b))
        return (exact)NAN;
    if (fold.combine == PENSTOCK_SUM)
        return is_float(type) ? a + b : wrapped(type, bits_of(a) + bits_of(b));
    return (a < b) == (fold.combine == PENSTOCK_MIN) ? a : b;
}

exact reference_reduce(struct fold fold, struct array x)
{
    exact total = identity_of(fold);
    for (size_t i = 0; i < x.count; i++)
        total = combined(fold, total, exact_at(x, i));
    return total;
}

void reference_scan(struct fold fold, bool is_exclusive, struct array x, struct array y)
{
    exact total = identity_of(fold);
    for (size_t i = 0; i < x.count; i++) {
        exact before = total;
        total = combined(fold, total, exact_at(x, i));
        set_exact(y, i, is_exclusive ? before : total);
    }
}

double reference_edge(const penstock_histogram *histogram, uint64_t bin)
{
    double bins = (double)histogram->bins, low = histogram->low;
    double high = low == 0 && histogram->high == 0 ? bins : histogram->high;
    /* Volatile keeps the product from being fused with the sum. */
    volatile double offset = (double)bin * ((high - low) / bins);
    return bin == histogram->bins ? high : low + offset;
}

static bool has_reached(exact value, const penstock_histogram *histogram, uint64_t bin)
{
    return value >= (exact)reference_edge(histogram, bin);
}

void reference_histogram(const penstock_histogram *histogram, struct array x, struct array counts)
{
    memset(counts.bytes, 0, counts.count * size_of(counts.type));
    for (size_t i = 0; i < x.count; i++) {
        exact value = exact_at(x, i);
        uint64_t bin = 0, end = histogram->bins;
        if (!has_reached(value, histogram, bin) || has_reached(value, histogram, end))
            continue;
        while (end - bin > 1) {
            uint64_t middle = (bin + end) / 2;
            if (has_reached(value, histogram, middle))
                bin = middle;
            else
                end = middle;
        }
        set_value(counts, bin, value_at(counts, bin) + 1);
    }
}
