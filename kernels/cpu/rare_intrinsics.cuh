// Intrinsics that few kernels use, for the cpu device. They are compiled only with source that
// names one. They are templates, so that a source's own fallback is preferred and does not clash.

#define PENSTOCK_TEMPLATE(...) template <class = void> PENSTOCK_DEFINE(__VA_ARGS__)

// Directed rounding. The processor's rounding mode is left alone, since a kernel can be stopped at
// any instruction. Each result is rounded to nearest, and moved if the exact one lies beyond it.
#ifdef __SIZEOF_FLOAT128__
typedef __float128 penstock_quad;
#else
typedef long double penstock_quad;
#endif

// `excess` has the sign of the exact result less `nearest`.
template <class T> inline T penstock_round_up(T nearest, penstock_quad excess)
{
    return excess > 0 ? std::nextafter(nearest, T(INFINITY)) : nearest;
}

// A quad holds the product of two doubles exactly.
template <class T> inline T penstock_fma_up(T x, T y, T z)
{
    T nearest = std::fma(x, y, z);
    penstock_quad product = penstock_quad(x) * y, excess = product + z - nearest;
    return penstock_round_up(
        nearest, excess != 0 ? excess : penstock_lost_in_sum<penstock_quad>(product, z));
}

template <class T> inline T penstock_quotient_up(T x, T y)
{
    return penstock_round_up(x / y, (x - penstock_quad(x / y) * y) * y);
}

// Rounding down is rounding up with the signs reversed.
template <class T> inline T penstock_root_toward(T sign, T x)
{
    T nearest = std::sqrt(x);
    return sign * penstock_round_up(sign * nearest, sign * (x - penstock_quad(nearest) * nearest));
}

#define PENSTOCK_DIRECTED(T, name, parameters, up, down)                                           \
    PENSTOCK_TEMPLATE(T, name##_ru, parameters, up)                                                \
    PENSTOCK_TEMPLATE(T, name##_rd, parameters, down)                                              \
    PENSTOCK_TEMPLATE(T, name##_rz, parameters, std::signbit(up) ? up : std::fabs(down))
#define PENSTOCK_FUSED(T, name, parameters, x, y, z)                                               \
    PENSTOCK_DIRECTED(T, name, parameters, penstock_fma_up<T>(x, y, z),                            \
                      -penstock_fma_up<T>(-(x), y, -(z)))
#define PENSTOCK_ARITHMETIC(prefix, f, T)                                                          \
    PENSTOCK_FUSED(T, __fma##f, (T x, T y, T z), x, y, z)                                          \
    PENSTOCK_FUSED(T, prefix##add, (T x, T y), x, 1, y)                                            \
    PENSTOCK_FUSED(T, prefix##sub, (T x, T y), x, 1, -y)                                           \
    PENSTOCK_FUSED(T, prefix##mul, (T x, T y), x, y, std::copysign(T(0), (x) * (y)))               \
    PENSTOCK_DIRECTED(T, prefix##div, (T x, T y), penstock_quotient_up(x, y),                      \
                      -penstock_quotient_up(-x, y))                                                \
    PENSTOCK_DIRECTED(T, prefix##rcp, (T x), prefix##div_ru(1, x), prefix##div_rd(1, x))           \
    PENSTOCK_DIRECTED(T, prefix##sqrt, (T x), penstock_root_toward<T>(1, x),                       \
                      penstock_root_toward<T>(-1, x))
PENSTOCK_ARITHMETIC(__f, f, float)
PENSTOCK_ARITHMETIC(__d, , double)
PENSTOCK_FUSED(float, __fmaf_ieee, (float x, float y, float z), x, y, z)
PENSTOCK_TEMPLATE(float, __fmaf_ieee_rn, (float x, float y, float z), __fmaf_rn(x, y, z))
#undef PENSTOCK_ARITHMETIC
#undef PENSTOCK_FUSED
#undef PENSTOCK_DIRECTED

// SIMD within a word. `Part` is the type of each byte or half of it.
template <class Part, class Combine>
inline unsigned penstock_each_part(unsigned one, unsigned other, bool sums, Combine combine)
{
    unsigned result = 0;
    for (unsigned at = 0; at < 32; at += 8 * sizeof(Part)) {
        unsigned part = std::make_unsigned_t<Part>(combine(Part(one >> at), Part(other >> at)));
        result += sums ? part : part << at;
    }
    return result;
}

template <class Part> inline int penstock_saturate(int value)
{
    constexpr int highest = std::make_unsigned_t<Part>(-1) >> (Part(-1) < 0);
    return value > highest ? highest : value == Part(value) ? value : Part(~highest);
}

#define PENSTOCK_SIMD_OF(name, Type, sums, ...)                                                    \
    template <class Part = Type> inline unsigned name(unsigned one, unsigned other)                \
    {                                                                                              \
        return penstock_each_part<Part>(one, other, sums,                                          \
                                        [](int x, int y) { return __VA_ARGS__; });                 \
    }
#define PENSTOCK_SIMD(name, sign, ...)                                                             \
    PENSTOCK_SIMD_OF(name##2, sign short, __VA_ARGS__)                                             \
    PENSTOCK_SIMD_OF(name##4, sign char, __VA_ARGS__)
#define PENSTOCK_EITHER_SIGN(name, suffix, ...)                                                    \
    PENSTOCK_SIMD(name##s##suffix, signed, __VA_ARGS__)                                            \
    PENSTOCK_SIMD(name##u##suffix, unsigned, __VA_ARGS__)
#define PENSTOCK_ORDERING(name, sign)                                                              \
    PENSTOCK_EITHER_SIGN(__vset##name, , false, x sign y)                                          \
    PENSTOCK_EITHER_SIGN(__vcmp##name, , false, -(x sign y))
#define PENSTOCK_FROM_ZERO(name, binary)                                                           \
    PENSTOCK_TEMPLATE(unsigned, name##2, (unsigned one), binary##2(0, one))                        \
    PENSTOCK_TEMPLATE(unsigned, name##4, (unsigned one), binary##4(0, one))
PENSTOCK_SIMD(__vadd, unsigned, false, x + y)
PENSTOCK_SIMD(__vsub, unsigned, false, x - y)
PENSTOCK_SIMD(__vhaddu, unsigned, false, (x + y) / 2)
PENSTOCK_SIMD(__vseteq, unsigned, false, x == y)
PENSTOCK_SIMD(__vsetne, unsigned, false, x != y)
PENSTOCK_SIMD(__vcmpeq, unsigned, false, -(x == y))
PENSTOCK_SIMD(__vcmpne, unsigned, false, -(x != y))
PENSTOCK_SIMD(penstock_distance, signed, false, penstock_saturate<Part>(abs(x - y)))
PENSTOCK_EITHER_SIGN(__vadd, s, false, penstock_saturate<Part>(x + y))
PENSTOCK_EITHER_SIGN(__vsub, s, false, penstock_saturate<Part>(x - y))
PENSTOCK_EITHER_SIGN(__vavg, , false, (x + y + (x + y >= 0)) >> 1)
PENSTOCK_EITHER_SIGN(__vmin, , false, (x < y ? x : y))
PENSTOCK_EITHER_SIGN(__vmax, , false, (x > y ? x : y))
PENSTOCK_EITHER_SIGN(__vabsdiff, , false, abs(x - y))
PENSTOCK_EITHER_SIGN(__vsad, , true, abs(x - y))
PENSTOCK_ORDERING(lt, <)
PENSTOCK_ORDERING(le, <=)
PENSTOCK_ORDERING(gt, >)
PENSTOCK_ORDERING(ge, >=)
PENSTOCK_FROM_ZERO(__vneg, __vsub)
PENSTOCK_FROM_ZERO(__vnegss, __vsubss)
PENSTOCK_FROM_ZERO(__vabs, __vabsdiffs)
PENSTOCK_FROM_ZERO(__vabsss, penstock_distance)
#undef PENSTOCK_FROM_ZERO
#undef PENSTOCK_ORDERING
#undef PENSTOCK_EITHER_SIGN
#undef PENSTOCK_SIMD
#undef PENSTOCK_SIMD_OF
#undef PENSTOCK_TEMPLATE
