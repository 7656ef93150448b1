// CUDA's floating-point functions beyond those of C, and its conversions, for the cpu device.

// glibc declares these names for its own use, so without these macros they would compile but fail
// to link.
#define __cosf cosf
#define __exp10f exp10f
#define __expf expf
#define __log10f log10f
#define __log2f log2f
#define __logf logf
#define __powf penstock_fast_power
#define __sincosf sincosf
#define __sinf sinf
#define __tanf tanf
#define __tanhf tanhf

// A GPU computes this through the logarithm, so a negative base gives NaN even for an integer
// exponent.
inline float penstock_fast_power(float base, float exponent)
{
    return __builtin_exp2(exponent * __builtin_log2(base));
}

// A NaN loses to a number, and -0 is less than +0.
#define PENSTOCK_EXTREME(name, beats, first_is_negative)                                           \
    template <class A, class B, class T = decltype(A() + B()),                                     \
              class = std::enable_if_t<std::is_arithmetic<T>::value>>                              \
    inline T name(A a, B b)                                                                        \
    {                                                                                              \
        T x = a, y = b;                                                                            \
        if constexpr (std::is_floating_point<T>::value)                                            \
            if (x != x || (x == y && !!__builtin_signbit(x) == first_is_negative))                 \
                return y;                                                                          \
        return y beats x ? y : x;                                                                  \
    }
PENSTOCK_EXTREME(min, <, false)
PENSTOCK_EXTREME(max, >, true)
#undef PENSTOCK_EXTREME

// The shims use this too.
#define PENSTOCK_DEFINE(Result, name, parameters, ...)                                             \
    inline Result name parameters                                                                  \
    {                                                                                              \
        return __VA_ARGS__;                                                                        \
    }

// After `using namespace std`, std::max would be preferred to the template, and treat a NaN
// otherwise.
PENSTOCK_DEFINE(float, min, (float x, float y), min<float, float>(x, y))
PENSTOCK_DEFINE(float, max, (float x, float y), max<float, float>(x, y))
PENSTOCK_DEFINE(double, min, (double x, double y), min<double, double>(x, y))
PENSTOCK_DEFINE(double, max, (double x, double y), max<double, double>(x, y))

#define PENSTOCK_EXTREMES(prefix, T)                                                               \
    PENSTOCK_DEFINE(T, prefix##min, (T x, T y), y < x ? y : x)                                     \
    PENSTOCK_DEFINE(T, prefix##max, (T x, T y), y > x ? y : x)
PENSTOCK_EXTREMES(u, unsigned)
PENSTOCK_EXTREMES(ll, long long)
PENSTOCK_EXTREMES(ull, unsigned long long)
#undef PENSTOCK_EXTREMES

// The range reduction is exact, so that integers give zero however large they are.
template <class T> inline T penstock_sinpi(T x)
{
    T turn = remainder(x, T(2));
    if (fabs(turn) > T(0.5))
        turn = copysign(T(1), turn) - turn;
    return turn == 0 ? 0 * x : sin(T(M_PIl) * turn);
}

template <class T> inline T penstock_cospi(T x)
{
    return sin(T(M_PIl) * (T(0.5) - fabs(remainder(x, T(2)))));
}

// Returns the x with erf(x) = y and erfc(|x|) = tail. Both are passed, because each loses precision
// where the other is small. Newton's method runs on a concave function here, so it cannot
// oscillate.
template <class T> inline T penstock_invert_erf(T y, T tail)
{
    if (!(tail > 0))
        return tail == 0 ? y * INFINITY : NAN;
    bool is_far = tail < T(0.5);
    T x = is_far ? sqrt(-log(tail)) : fabs(y);
    for (T step = x; fabs(step) > T(1e-10) * x; x += step) {
        T error = is_far ? log(erfc(x) / tail) * erfc(x) : fabs(y) - erf(x);
        step = error * exp(x * x) / T(M_2_SQRTPIl);
    }
    return copysign(x, y);
}

// Each function is computed in a wider type, which absorbs the intermediate rounding. They are
// templates, so that a newer C library's function of the same name is preferred and does not clash.
#define PENSTOCK_WIDENED(name, T, WideType, ...)                                                   \
    template <class Wide = WideType> inline T name(T value)                                        \
    {                                                                                              \
        Wide x = value;                                                                            \
        return __VA_ARGS__;                                                                        \
    }
#define PENSTOCK_UNARY(name, ...)                                                                  \
    PENSTOCK_WIDENED(name, double, long double, __VA_ARGS__)                                       \
    PENSTOCK_WIDENED(name, float, double, __VA_ARGS__)                                             \
    PENSTOCK_WIDENED(name##f, float, double, __VA_ARGS__)
PENSTOCK_UNARY(rsqrt, 1 / sqrt(x))
PENSTOCK_UNARY(rcbrt, 1 / cbrt(x))
PENSTOCK_UNARY(sinpi, penstock_sinpi(x))
PENSTOCK_UNARY(cospi, penstock_cospi(x))
PENSTOCK_UNARY(normcdf, erfc(x * -Wide(M_SQRT1_2l)) / 2)
PENSTOCK_UNARY(erfinv, penstock_invert_erf(x, 1 - fabs(x)))
PENSTOCK_UNARY(erfcinv, penstock_invert_erf(1 - x, fmin(x, 2 - x)))
PENSTOCK_UNARY(normcdfinv, penstock_invert_erf(2 * x - 1, 2 * fmin(x, 1 - x)) * Wide(M_SQRT2l))
#undef PENSTOCK_UNARY
#undef PENSTOCK_WIDENED

#define PENSTOCK_SINCOSPI(name, T)                                                                 \
    template <class Same = T> PENSTOCK_INLINE void name(T x, T *sine, T *cosine)                   \
    {                                                                                              \
        *sine = sinpi(Same(x));                                                                    \
        *cosine = cospi(Same(x));                                                                  \
    }
PENSTOCK_SINCOSPI(sincospi, double)
PENSTOCK_SINCOSPI(sincospi, float)
PENSTOCK_SINCOSPI(sincospif, float)
#undef PENSTOCK_SINCOSPI
PENSTOCK_INLINE void sincos(float x, float *sine, float *cosine)
{
    sincosf(x, sine, cosine);
}
PENSTOCK_DEFINE(float, exp10, (float x), exp10f(x))

#define PENSTOCK_NORMS(f, T, length)                                                               \
    PENSTOCK_DEFINE(T, rhypot##f, (T x, T y), 1 / length(x, y))                                    \
    PENSTOCK_DEFINE(T, norm3d##f, (T x, T y, T z), length(length(x, y), z))                        \
    PENSTOCK_DEFINE(T, rnorm3d##f, (T x, T y, T z), 1 / length(length(x, y), z))                   \
    PENSTOCK_DEFINE(T, norm4d##f, (T x, T y, T z, T w), length(length(x, y), length(z, w)))        \
    PENSTOCK_DEFINE(T, rnorm4d##f, (T x, T y, T z, T w), 1 / length(length(x, y), length(z, w)))
PENSTOCK_NORMS(f, float, __builtin_hypot)
PENSTOCK_NORMS(, double, __builtin_hypotl)
#undef PENSTOCK_NORMS

PENSTOCK_DEFINE(float, __saturatef, (float x), x > 1 ? 1 : x > 0 ? x : 0)
PENSTOCK_DEFINE(float, fdividef, (float x, float y), x / y)
// A GPU multiplies by the reciprocal, which it takes as zero where that would be subnormal.
PENSTOCK_DEFINE(float, __fdividef, (float x, float y),
                __builtin_fabsf(y) > 0x1p126f ? x * __builtin_copysignf(0, y) : x / y)

// Kernels use the _rn forms to keep a product from being fused with a sum. The cpu device never
// fuses them.
#define PENSTOCK_ARITHMETIC(prefix, f, T)                                                          \
    PENSTOCK_DEFINE(T, prefix##add_rn, (T x, T y), x + y)                                          \
    PENSTOCK_DEFINE(T, prefix##sub_rn, (T x, T y), x - y)                                          \
    PENSTOCK_DEFINE(T, prefix##mul_rn, (T x, T y), (x) * (y))                                      \
    PENSTOCK_DEFINE(T, prefix##div_rn, (T x, T y), x / y)                                          \
    PENSTOCK_DEFINE(T, prefix##rcp_rn, (T x), 1 / x)                                               \
    PENSTOCK_DEFINE(T, prefix##sqrt_rn, (T x), __builtin_sqrt##f(x))                               \
    PENSTOCK_DEFINE(T, __fma##f##_rn, (T x, T y, T z), __builtin_fma##f(x, y, z))
PENSTOCK_ARITHMETIC(__f, f, float)
PENSTOCK_ARITHMETIC(__d, , double)
PENSTOCK_DEFINE(float, __frsqrt_rn, (float x), 1 / __builtin_sqrt(x))
#undef PENSTOCK_ARITHMETIC

// The exact difference between x + y and its rounded value, unless that overflows.
template <class T> inline T penstock_lost_in_sum(T x, T y)
{
    T sum = x + y, of_y = sum - x;
    return (x - (sum - of_y)) + (y - of_y);
}

// A value out of range saturates. NaN becomes 0 between 32-bit types, and otherwise the top bit.
#define PENSTOCK_TO_INTEGER(name, From, f, To, lowest, highest)                                    \
    inline To name##_rz(From x)                                                                    \
    {                                                                                              \
        if (x != x)                                                                                \
            return sizeof(From) + sizeof(To) == 8 ? 0 : (To)(1ull << (8 * sizeof(To) - 1));        \
        return x <= From(lowest) ? lowest : x >= From(highest) ? highest : (To)x;                  \
    }                                                                                              \
    PENSTOCK_DEFINE(To, name##_rn, (From x), name##_rz(__builtin_rint##f(x)))                      \
    PENSTOCK_DEFINE(To, name##_ru, (From x), name##_rz(__builtin_ceil##f(x)))                      \
    PENSTOCK_DEFINE(To, name##_rd, (From x), name##_rz(__builtin_floor##f(x)))
#define PENSTOCK_TO_INTEGERS(From, f)                                                              \
    PENSTOCK_TO_INTEGER(__##From##2int, From, f, int, ~__INT_MAX__, __INT_MAX__)                   \
    PENSTOCK_TO_INTEGER(__##From##2uint, From, f, unsigned, 0u, ~0u)                               \
    PENSTOCK_TO_INTEGER(__##From##2ll, From, f, long long, ~__LONG_LONG_MAX__, __LONG_LONG_MAX__)  \
    PENSTOCK_TO_INTEGER(__##From##2ull, From, f, unsigned long long, 0ull, ~0ull)
PENSTOCK_TO_INTEGERS(float, f)
PENSTOCK_TO_INTEGERS(double, )
#undef PENSTOCK_TO_INTEGERS
#undef PENSTOCK_TO_INTEGER

// A long double holds every source type exactly, so it shows which way a cast has rounded.
#define PENSTOCK_TO_REAL(name, From, To, f)                                                        \
    PENSTOCK_DEFINE(To, name##_rn, (From x), To(x))                                                \
    PENSTOCK_DEFINE(To, name##_ru, (From x),                                                       \
                    To(x) < (long double)x ? __builtin_nextafter##f(To(x), INFINITY) : To(x))      \
    PENSTOCK_DEFINE(To, name##_rd, (From x),                                                       \
                    To(x) > (long double)x ? __builtin_nextafter##f(To(x), -INFINITY) : To(x))     \
    PENSTOCK_DEFINE(To, name##_rz, (From x), x > 0 ? name##_rd(x) : name##_ru(x))
PENSTOCK_TO_REAL(__int2float, int, float, f)
PENSTOCK_TO_REAL(__uint2float, unsigned, float, f)
PENSTOCK_TO_REAL(__ll2float, long long, float, f)
PENSTOCK_TO_REAL(__ull2float, unsigned long long, float, f)
PENSTOCK_TO_REAL(__double2float, double, float, f)
PENSTOCK_TO_REAL(__ll2double, long long, double, )
PENSTOCK_TO_REAL(__ull2double, unsigned long long, double, )
#undef PENSTOCK_TO_REAL
PENSTOCK_DEFINE(double, __int2double_rn, (int x), x)
PENSTOCK_DEFINE(double, __uint2double_rn, (unsigned x), x)

PENSTOCK_DEFINE(int, __float_as_int, (float x), __builtin_bit_cast(int, x))
PENSTOCK_DEFINE(unsigned, __float_as_uint, (float x), __builtin_bit_cast(unsigned, x))
PENSTOCK_DEFINE(float, __int_as_float, (int x), __builtin_bit_cast(float, x))
PENSTOCK_DEFINE(float, __uint_as_float, (unsigned x), __builtin_bit_cast(float, x))
PENSTOCK_DEFINE(long long, __double_as_longlong, (double x), __builtin_bit_cast(long long, x))
PENSTOCK_DEFINE(double, __longlong_as_double, (long long x), __builtin_bit_cast(double, x))
PENSTOCK_DEFINE(int, __double2hiint, (double x), __double_as_longlong(x) >> 32)
PENSTOCK_DEFINE(int, __double2loint, (double x), __double_as_longlong(x))
PENSTOCK_DEFINE(double, __hiloint2double, (int high, int low),
                __longlong_as_double((unsigned long long)high << 32 | (unsigned)low))
