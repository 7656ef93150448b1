// The encoding of 16-bit floats, for the cpu device's __half and __nv_bfloat16.

enum penstock_rounding { penstock_rn, penstock_rz, penstock_ru, penstock_rd };

// The functions below keep a value that a double cannot hold by rounding it to odd: the last bit is
// set if any bits were lost. Rounding that to 16 bits gives what rounding the exact value would.
template <class Number> inline double penstock_to_odd(Number value)
{
    if constexpr (std::is_integral<Number>::value && sizeof value == 8) {
        unsigned long long size = value < 0 ? 0ull - value : value;
        if (size >> 53)
            size = (size & ~2047ull) | (size & 2047 ? 2048 : 0);
        return value < 0 ? -double(size) : double(size);
    } else {
        return value;
    }
}

// The product of two 16-bit floats is exact.
inline double penstock_fuse_to_odd(double x, double y, double z)
{
    double sum = x * y + z, lost = penstock_lost_in_sum(x * y, z);
    if (!(lost < 0 || lost > 0))
        return sum;
    return __longlong_as_double((__double_as_longlong(sum) - ((lost < 0) != (sum < 0))) | 1);
}

// Every NaN becomes the one that a GPU gives.
template <int Fraction> inline unsigned short penstock_narrow(double value, penstock_rounding mode)
{
    constexpr long long bias = (1 << (14 - Fraction)) - 1, infinity = (2 * bias + 1) << Fraction;
    long long bits = __double_as_longlong(value), sign = bits < 0 ? 0x8000 : 0;
    long long field = bits >> 52 & 2047, digits = bits & ((1ll << 52) - 1);
    if (field == 2047)
        return digits ? 0x7fff : sign | infinity;
    digits |= field ? 1ll << 52 : 0;

    long long exponent = llmax(field - 1023 + bias, 1);
    int dropped = llmin(52 - Fraction + exponent - (field - 1023 + bias), 62);
    long long kept = digits >> dropped, rest = digits - (kept << dropped);
    bool is_outward = mode == (sign ? penstock_rd : penstock_ru);
    kept += mode == penstock_rn ? rest + (kept & 1) > 1ll << (dropped - 1) : is_outward && rest;
    long long largest = mode == penstock_rn || is_outward ? infinity : infinity - 1;
    return sign | llmin(((exponent - 1) << Fraction) + kept, largest);
}

template <int Fraction> inline float penstock_widen(unsigned bits)
{
    if constexpr (Fraction == 7)
        return __uint_as_float(bits << 16);
    unsigned size = bits & 0x7fff;
    if (size > 0x7c00)
        return __uint_as_float(0x7fffffff);
    float value = size == 0x7c00 ? __builtin_inff()
                  : size < 0x400 ? size * 0x1p-24f
                                 : __uint_as_float((size << 13) + ((127 - 15) << 23));
    return bits & 0x8000 ? -value : value;
}

// Saturates, and treats a NaN as the conversions from float do.
template <class Integer> inline Integer penstock_to_integer(float value, penstock_rounding mode)
{
    float whole = mode == penstock_rn   ? __builtin_rintf(value)
                  : mode == penstock_ru ? __builtin_ceilf(value)
                  : mode == penstock_rd ? __builtin_floorf(value)
                                        : value;
    constexpr bool is_signed = Integer(-1) < 0;
    if constexpr (sizeof(Integer) == 8)
        return is_signed ? __float2ll_rz(whole) : __float2ull_rz(whole);
    constexpr long long highest =
        ~0u >> (8 * (sizeof(Integer) < 4 ? 4 - sizeof(Integer) : 0) + is_signed);
    return value != value ? 0
                          : llmin(llmax(__float2ll_rz(whole), is_signed ? ~highest : 0), highest);
}
