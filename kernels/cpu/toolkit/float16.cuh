// A 16-bit float, its pair and their functions, for the cpu device. This is the body of both
// <cuda_fp16.h> and <cuda_bf16.h>, and fp16.cuh or bf16.cuh gives it the names. The overloads are
// CUDA's, so an expression that is ambiguous on a GPU, such as a __half times a float, is here too.

#define PENSTOCK_ONE PENSTOCK_TYPE()
#define PENSTOCK_TWO PENSTOCK_TYPE(2)

struct alignas(2) PENSTOCK_TYPE(_raw) {
    unsigned short x;
};

struct alignas(4) PENSTOCK_TYPE(2_raw) {
    unsigned short x, y;
};

// Whatever goes through `this` is inlined, so that the guard reports the line of its caller.
struct alignas(2) PENSTOCK_ONE {
    using penstock_raw = PENSTOCK_TYPE(_raw);
    unsigned short penstock_bits;

    PENSTOCK_ONE() = default;
    PENSTOCK_INLINE constexpr PENSTOCK_ONE(const penstock_raw &raw) : penstock_bits(raw.x)
    {
    }
    PENSTOCK_INLINE operator penstock_raw() const volatile
    {
        return {penstock_bits};
    }
    template <class = void> PENSTOCK_INLINE PENSTOCK_ONE &operator=(const penstock_raw &raw)
    {
        return *this = PENSTOCK_ONE(raw);
    }
    template <class = void> PENSTOCK_INLINE void operator=(const penstock_raw &raw) volatile
    {
        penstock_bits = raw.x;
    }

    PENSTOCK_INLINE float penstock_value() const
    {
        return penstock_widen<PENSTOCK_FRACTION>(penstock_bits);
    }
    static PENSTOCK_ONE penstock_round(double value, penstock_rounding mode = penstock_rn)
    {
        return penstock_raw{penstock_narrow<PENSTOCK_FRACTION>(value, mode)};
    }

#ifdef PENSTOCK_HAS_CONVERSIONS
#define PENSTOCK_FROM(Number)                                                                      \
    PENSTOCK_INLINE PENSTOCK_ONE(Number value)                                                     \
        : penstock_bits(penstock_round(penstock_to_odd(value)).penstock_bits)                      \
    {                                                                                              \
    }
#define PENSTOCK_TO(Number, ...)                                                                   \
    PENSTOCK_INLINE operator Number() const                                                        \
    {                                                                                              \
        return __VA_ARGS__;                                                                        \
    }
#define PENSTOCK_TO_WHOLE(Number)                                                                  \
    PENSTOCK_TO(Number, penstock_to_integer<Number>(penstock_value(), penstock_rz))
#define PENSTOCK_BOTH_WAYS(Signed)                                                                 \
    PENSTOCK_FROM(Signed)                                                                          \
    PENSTOCK_FROM(unsigned Signed)                                                                 \
    PENSTOCK_TO_WHOLE(Signed)                                                                      \
    PENSTOCK_TO_WHOLE(unsigned Signed)
    PENSTOCK_FROM(float)
    PENSTOCK_FROM(double)
    PENSTOCK_TO(float, penstock_value())
    PENSTOCK_TO(bool, penstock_bits & 0x7fff)
    PENSTOCK_TO_WHOLE(char)
    PENSTOCK_TO_WHOLE(signed char)
    PENSTOCK_TO_WHOLE(unsigned char)
    PENSTOCK_BOTH_WAYS(short)
    PENSTOCK_BOTH_WAYS(int)
    PENSTOCK_BOTH_WAYS(long)
    PENSTOCK_BOTH_WAYS(long long)
#undef PENSTOCK_BOTH_WAYS
#undef PENSTOCK_TO_WHOLE
#undef PENSTOCK_TO
#undef PENSTOCK_FROM

    template <class Other,
              class = std::enable_if_t<std::is_same<Other, PENSTOCK_OTHER_TYPE>::value>>
    PENSTOCK_INLINE explicit PENSTOCK_ONE(Other other) : PENSTOCK_ONE(other.penstock_value())
    {
    }
#endif
};

struct alignas(4) PENSTOCK_TWO {
    using penstock_raw = PENSTOCK_TYPE(2_raw);
    PENSTOCK_ONE x, y;

    PENSTOCK_TWO() = default;
    PENSTOCK_INLINE constexpr PENSTOCK_TWO(const PENSTOCK_ONE &low, const PENSTOCK_ONE &high)
        : x(low), y(high)
    {
    }
    PENSTOCK_INLINE PENSTOCK_TWO(const penstock_raw &raw)
        : x(PENSTOCK_TYPE(_raw){raw.x}), y(PENSTOCK_TYPE(_raw){raw.y})
    {
    }
    PENSTOCK_INLINE operator penstock_raw() const
    {
        return {x.penstock_bits, y.penstock_bits};
    }
};

#define PENSTOCK_ROUND PENSTOCK_ONE::penstock_round
#define PENSTOCK_BINARY(Type) (Type one, Type other)
#define PENSTOCK_TERNARY(Type) (Type one, Type other, Type addend)

// Conversions.
#define PENSTOCK_NARROWING(name, Number, mode)                                                     \
    PENSTOCK_DEFINE(PENSTOCK_ONE, PENSTOCK_NAME(__##name##2, _##mode), (Number value),             \
                    PENSTOCK_ROUND(penstock_to_odd(value), penstock_##mode))
#define PENSTOCK_TO_INTEGER(name, Integer, mode)                                                   \
    PENSTOCK_DEFINE(Integer, PENSTOCK_NAME(__, 2##name##_##mode), (PENSTOCK_ONE one),              \
                    penstock_to_integer<Integer>(one.penstock_value(), penstock_##mode))
#define PENSTOCK_IN_MODE(Macro, mode)                                                              \
    Macro(short, short, mode) Macro(ushort, unsigned short, mode) Macro(int, int, mode)            \
        Macro(uint, unsigned, mode) Macro(ll, long long, mode)                                     \
            Macro(ull, unsigned long long, mode)
#define PENSTOCK_CONVERSIONS(mode)                                                                 \
    PENSTOCK_NARROWING(float, float, mode)                                                         \
    PENSTOCK_IN_MODE(PENSTOCK_NARROWING, mode)                                                     \
    PENSTOCK_IN_MODE(PENSTOCK_TO_INTEGER, mode)
PENSTOCK_CONVERSIONS(rn)
PENSTOCK_CONVERSIONS(rz)
PENSTOCK_CONVERSIONS(ru)
PENSTOCK_CONVERSIONS(rd)
PENSTOCK_TO_INTEGER(char, signed char, rz)
PENSTOCK_TO_INTEGER(uchar, unsigned char, rz)
#undef PENSTOCK_CONVERSIONS
#undef PENSTOCK_IN_MODE
#undef PENSTOCK_TO_INTEGER
#undef PENSTOCK_NARROWING

#define PENSTOCK_MAKE_ONE(prefix, suffix, ...)                                                     \
    PENSTOCK_DEFINE(PENSTOCK_ONE, PENSTOCK_NAME(prefix, suffix), __VA_ARGS__)
#define PENSTOCK_MAKE_TWO(prefix, suffix, ...)                                                     \
    PENSTOCK_DEFINE(PENSTOCK_TWO, PENSTOCK_NAME(prefix, suffix), __VA_ARGS__)
PENSTOCK_MAKE_ONE(__float2, , (float value), PENSTOCK_ROUND(value))
PENSTOCK_MAKE_ONE(__double2, , (double value), PENSTOCK_ROUND(value))
PENSTOCK_MAKE_ONE(__ushort_as_, , (unsigned short bits), PENSTOCK_TYPE(_raw){bits})
PENSTOCK_MAKE_ONE(__short_as_, , (short bits), PENSTOCK_TYPE(_raw){(unsigned short)bits})
PENSTOCK_MAKE_ONE(__low2, , (PENSTOCK_TWO one), one.x)
PENSTOCK_MAKE_ONE(__high2, , (PENSTOCK_TWO one), one.y)
PENSTOCK_MAKE_TWO(__float2, 2_rn, (float value), {PENSTOCK_ROUND(value), PENSTOCK_ROUND(value)})
PENSTOCK_MAKE_TWO(__floats2, 2_rn, (float x, float y), {PENSTOCK_ROUND(x), PENSTOCK_ROUND(y)})
PENSTOCK_MAKE_TWO(__float22, 2_rn, (float2 one), {PENSTOCK_ROUND(one.x), PENSTOCK_ROUND(one.y)})
PENSTOCK_MAKE_TWO(make_, 2, PENSTOCK_BINARY(PENSTOCK_ONE), {one, other})
PENSTOCK_MAKE_TWO(__halves2, 2, PENSTOCK_BINARY(PENSTOCK_ONE), {one, other})
PENSTOCK_MAKE_TWO(__low2, 2, (PENSTOCK_TWO one), {one.x, one.x})
PENSTOCK_MAKE_TWO(__high2, 2, (PENSTOCK_TWO one), {one.y, one.y})
PENSTOCK_MAKE_TWO(__lows2, 2, PENSTOCK_BINARY(PENSTOCK_TWO), {one.x, other.x})
PENSTOCK_MAKE_TWO(__highs2, 2, PENSTOCK_BINARY(PENSTOCK_TWO), {one.y, other.y})
#undef PENSTOCK_MAKE_TWO
#undef PENSTOCK_MAKE_ONE
PENSTOCK_DEFINE(PENSTOCK_TWO, PENSTOCK_DOUBLED, (PENSTOCK_ONE one), {one, one})
PENSTOCK_DEFINE(PENSTOCK_TWO, __lowhigh2highlow, (PENSTOCK_TWO one), {one.y, one.x})
PENSTOCK_DEFINE(float, PENSTOCK_NAME(__, 2float), (PENSTOCK_ONE one), one.penstock_value())
PENSTOCK_DEFINE(float, __low2float, (PENSTOCK_TWO one), one.x.penstock_value())
PENSTOCK_DEFINE(float, __high2float, (PENSTOCK_TWO one), one.y.penstock_value())
PENSTOCK_DEFINE(float2, PENSTOCK_NAME(__, 22float2), (PENSTOCK_TWO one),
                {__low2float(one), __high2float(one)})
PENSTOCK_DEFINE(short, PENSTOCK_NAME(__, _as_short), (PENSTOCK_ONE one), one.penstock_bits)
PENSTOCK_DEFINE(unsigned short, PENSTOCK_NAME(__, _as_ushort), (PENSTOCK_ONE one),
                one.penstock_bits)

// Arithmetic. A double has more than twice the digits, so rounding twice cannot change a sum, a
// product, a quotient or a root.
#define PENSTOCK_OF_ONE(name, of_pairs, ...)                                                       \
    inline PENSTOCK_ONE name(PENSTOCK_ONE one)                                                     \
    {                                                                                              \
        double x = one.penstock_value();                                                           \
        return PENSTOCK_ROUND(__VA_ARGS__);                                                        \
    }                                                                                              \
    PENSTOCK_DEFINE(PENSTOCK_TWO, of_pairs, (PENSTOCK_TWO one), {name(one.x), name(one.y)})
#define PENSTOCK_OF_TWO(name, of_pairs, ...)                                                       \
    inline PENSTOCK_ONE name(PENSTOCK_ONE one, PENSTOCK_ONE other)                                 \
    {                                                                                              \
        double x = one.penstock_value(), y = other.penstock_value();                               \
        return PENSTOCK_ROUND(__VA_ARGS__);                                                        \
    }                                                                                              \
    PENSTOCK_DEFINE(PENSTOCK_TWO, of_pairs, PENSTOCK_BINARY(PENSTOCK_TWO),                         \
                    {name(one.x, other.x), name(one.y, other.y)})
#define PENSTOCK_FUSED(suffix, ...)                                                                \
    inline PENSTOCK_ONE __hfma##suffix PENSTOCK_TERNARY(PENSTOCK_ONE)                              \
    {                                                                                              \
        double x = penstock_fuse_to_odd(one.penstock_value(), other.penstock_value(),              \
                                        addend.penstock_value());                                  \
        return PENSTOCK_ROUND(__VA_ARGS__);                                                        \
    }                                                                                              \
    PENSTOCK_DEFINE(                                                                               \
        PENSTOCK_TWO, __hfma2##suffix, PENSTOCK_TERNARY(PENSTOCK_TWO),                             \
        {__hfma##suffix(one.x, other.x, addend.x), __hfma##suffix(one.y, other.y, addend.y)})
#define PENSTOCK_SATURATE(value) ((value) > 1 ? 1 : (value) > 0 ? (value) : 0)
#define PENSTOCK_ARITHMETIC(name, sign)                                                            \
    PENSTOCK_OF_TWO(name, name##2, x sign y)                                                       \
    PENSTOCK_OF_TWO(name##_rn, name##2_rn, x sign y)                                               \
    PENSTOCK_OF_TWO(name##_sat, name##2_sat, PENSTOCK_SATURATE(x sign y))
#define PENSTOCK_EXTREME(name, chosen)                                                             \
    PENSTOCK_OF_TWO(name, name##2, (chosen)(x, y))                                                 \
    PENSTOCK_OF_TWO(name##_nan, name##2_nan, x != x || y != y ? x + y : (chosen)(x, y))
#define PENSTOCK_MATH(name, ...) PENSTOCK_OF_ONE(h##name, h2##name, __VA_ARGS__)
PENSTOCK_ARITHMETIC(__hadd, +)
PENSTOCK_ARITHMETIC(__hsub, -)
PENSTOCK_ARITHMETIC(__hmul, *)
PENSTOCK_OF_TWO(__hdiv, __h2div, x / y)
PENSTOCK_EXTREME(__hmin, ::min)
PENSTOCK_EXTREME(__hmax, ::max)
PENSTOCK_FUSED(, x)
PENSTOCK_FUSED(_sat, PENSTOCK_SATURATE(x))
PENSTOCK_FUSED(_relu, x <= 0 ? 0 : x)
PENSTOCK_OF_ONE(__hneg, __hneg2, -x)
PENSTOCK_OF_ONE(__habs, __habs2, __builtin_fabs(x))
PENSTOCK_MATH(trunc, __builtin_trunc(x))
PENSTOCK_MATH(ceil, __builtin_ceil(x))
PENSTOCK_MATH(floor, __builtin_floor(x))
PENSTOCK_MATH(rint, __builtin_rint(x))
PENSTOCK_MATH(sqrt, __builtin_sqrt(x))
PENSTOCK_MATH(rsqrt, 1 / __builtin_sqrt(x))
PENSTOCK_MATH(rcp, 1 / x)
PENSTOCK_MATH(log, __builtin_log(x))
PENSTOCK_MATH(log2, __builtin_log2(x))
PENSTOCK_MATH(log10, __builtin_log10(x))
PENSTOCK_MATH(exp, __builtin_exp(x))
PENSTOCK_MATH(exp2, __builtin_exp2(x))
PENSTOCK_MATH(exp10, __builtin_pow(10, x))
PENSTOCK_MATH(sin, __builtin_sin(x))
PENSTOCK_MATH(cos, __builtin_cos(x))
PENSTOCK_MATH(tanh, __builtin_tanh(x))
PENSTOCK_MATH(tanh_approx, __builtin_tanh(x))
#undef PENSTOCK_MATH
#undef PENSTOCK_EXTREME
#undef PENSTOCK_ARITHMETIC
#undef PENSTOCK_SATURATE
#undef PENSTOCK_FUSED
#undef PENSTOCK_OF_TWO
#undef PENSTOCK_OF_ONE

PENSTOCK_DEFINE(PENSTOCK_TWO, __hcmadd, PENSTOCK_TERNARY(PENSTOCK_TWO),
                __hfma2({one.y, one.y}, {__hneg(other.y), other.x},
                        __hfma2({one.x, one.x}, other, addend)))

// Comparisons. Those that end in u are true if either side is a NaN.
#define PENSTOCK_COMPARISON(name, ...)                                                             \
    inline bool __h##name(PENSTOCK_ONE one, PENSTOCK_ONE other)                                    \
    {                                                                                              \
        float x = one.penstock_value(), y = other.penstock_value();                                \
        return __VA_ARGS__;                                                                        \
    }                                                                                              \
    PENSTOCK_DEFINE(unsigned, __h##name##2_mask, PENSTOCK_BINARY(PENSTOCK_TWO),                    \
                    __h##name(one.x, other.x) * 0xffffu | __h##name(one.y, other.y) * 0xffff0000u) \
    PENSTOCK_DEFINE(bool, __hb##name##2, PENSTOCK_BINARY(PENSTOCK_TWO),                            \
                    __h##name##2_mask(one, other) == ~0u)                                          \
    PENSTOCK_DEFINE(                                                                               \
        PENSTOCK_TWO, __h##name##2, PENSTOCK_BINARY(PENSTOCK_TWO),                                 \
        {PENSTOCK_ROUND(__h##name(one.x, other.x)), PENSTOCK_ROUND(__h##name(one.y, other.y))})
#define PENSTOCK_COMPARISONS(name, ...)                                                            \
    PENSTOCK_COMPARISON(name, __VA_ARGS__)                                                         \
    PENSTOCK_COMPARISON(name##u, x != x || y != y || __VA_ARGS__)
PENSTOCK_COMPARISONS(eq, x == y)
PENSTOCK_COMPARISONS(ne, (x < y) || (x > y))
PENSTOCK_COMPARISONS(lt, x < y)
PENSTOCK_COMPARISONS(le, x <= y)
PENSTOCK_COMPARISONS(gt, x > y)
PENSTOCK_COMPARISONS(ge, x >= y)
#undef PENSTOCK_COMPARISONS
#undef PENSTOCK_COMPARISON
PENSTOCK_DEFINE(bool, __hisnan, (PENSTOCK_ONE one), __hneu(one, one))
PENSTOCK_DEFINE(PENSTOCK_TWO, __hisnan2, (PENSTOCK_TWO one), __hneu2(one, one))
PENSTOCK_DEFINE(int, __hisinf, (PENSTOCK_ONE one),
                (one.penstock_value() == __builtin_inff()) -
                    (one.penstock_value() == -__builtin_inff()))

// A GPU takes these as functions of floats. Here the forms for long double would be as good a
// match. They are templates, so that a source's own overloads are preferred.
#ifdef PENSTOCK_HAS_CONVERSIONS
#define PENSTOCK_AS_FLOAT(name)                                                                    \
    template <class = void> PENSTOCK_DEFINE(float, name, (PENSTOCK_ONE one), name##f(one))
#define PENSTOCK_OF_TYPES(name, First, Second)                                                     \
    template <class = void>                                                                        \
    PENSTOCK_DEFINE(float, name, (First one, Second other), name##f(one, other))
#define PENSTOCK_AS_FLOATS(name)                                                                   \
    PENSTOCK_OF_TYPES(name, PENSTOCK_ONE, PENSTOCK_ONE)                                            \
    PENSTOCK_OF_TYPES(name, PENSTOCK_ONE, float)                                                   \
    PENSTOCK_OF_TYPES(name, float, PENSTOCK_ONE)
PENSTOCK_AS_FLOAT(ceil)
PENSTOCK_AS_FLOAT(cos)
PENSTOCK_AS_FLOAT(erf)
PENSTOCK_AS_FLOAT(exp)
PENSTOCK_AS_FLOAT(fabs)
PENSTOCK_AS_FLOAT(floor)
PENSTOCK_AS_FLOAT(log)
PENSTOCK_AS_FLOAT(round)
PENSTOCK_AS_FLOAT(sin)
PENSTOCK_AS_FLOAT(sqrt)
PENSTOCK_AS_FLOAT(tanh)
PENSTOCK_AS_FLOATS(fmax)
PENSTOCK_AS_FLOATS(fmin)
PENSTOCK_AS_FLOATS(pow)
#undef PENSTOCK_AS_FLOATS
#undef PENSTOCK_OF_TYPES
#undef PENSTOCK_AS_FLOAT
#endif

// Operators.
#define PENSTOCK_OPERATOR(Result, Type, sign, function)                                            \
    PENSTOCK_INLINE Result operator sign(const Type &one, const Type &other)                       \
    {                                                                                              \
        return function(one, other);                                                               \
    }
#define PENSTOCK_CHANGING(Type, sign, function)                                                    \
    PENSTOCK_OPERATOR(Type, Type, sign, function)                                                  \
    PENSTOCK_INLINE Type &operator sign##=(Type &one, const Type &other)                           \
    {                                                                                              \
        return one = function(one, other);                                                         \
    }
#define PENSTOCK_STEP(Type, sign, ...)                                                             \
    PENSTOCK_INLINE Type &operator sign##sign(Type &one)                                           \
    {                                                                                              \
        return one sign## = __VA_ARGS__;                                                           \
    }                                                                                              \
    PENSTOCK_INLINE Type operator sign##sign(Type &one, int)                                       \
    {                                                                                              \
        Type before = one;                                                                         \
        sign##sign one;                                                                            \
        return before;                                                                             \
    }
#define PENSTOCK_OPERATORS(Type, two, all, divide, ...)                                            \
    PENSTOCK_CHANGING(Type, +, __hadd##two)                                                        \
    PENSTOCK_CHANGING(Type, -, __hsub##two)                                                        \
    PENSTOCK_CHANGING(Type, *, __hmul##two)                                                        \
    PENSTOCK_CHANGING(Type, /, divide)                                                             \
    PENSTOCK_STEP(Type, +, __VA_ARGS__)                                                            \
    PENSTOCK_STEP(Type, -, __VA_ARGS__)                                                            \
    PENSTOCK_OPERATOR(bool, Type, ==, all##eq##two)                                                \
    PENSTOCK_OPERATOR(bool, Type, !=, all##neu##two)                                               \
    PENSTOCK_OPERATOR(bool, Type, <, all##lt##two)                                                 \
    PENSTOCK_OPERATOR(bool, Type, <=, all##le##two)                                                \
    PENSTOCK_OPERATOR(bool, Type, >, all##gt##two)                                                 \
    PENSTOCK_OPERATOR(bool, Type, >=, all##ge##two)                                                \
    PENSTOCK_DEFINE(Type, operator+, (Type one), one)                                              \
    PENSTOCK_DEFINE(Type, operator-, (Type one), __hneg##two(one))
#ifdef PENSTOCK_HAS_OPERATORS
PENSTOCK_OPERATORS(PENSTOCK_ONE, , __h, __hdiv, PENSTOCK_ROUND(1))
#endif
#ifdef PENSTOCK_HAS_PAIR_OPERATORS
PENSTOCK_OPERATORS(PENSTOCK_TWO, 2, __hb, __h2div, PENSTOCK_DOUBLED(PENSTOCK_ROUND(1)))
#endif
#undef PENSTOCK_OPERATORS
#undef PENSTOCK_STEP
#undef PENSTOCK_CHANGING
#undef PENSTOCK_OPERATOR

// Shuffles and atomics.
#define PENSTOCK_SHUFFLE(name, Type, Bits)                                                         \
    PENSTOCK_DEFINE(Type, name, (unsigned mask, Type one, unsigned operand, int width = 32),       \
                    __builtin_bit_cast(                                                            \
                        Type, (Bits)(name(mask, __builtin_bit_cast(Bits, one), operand, width))))
#define PENSTOCK_EXCHANGES(Type, Bits, add)                                                        \
    PENSTOCK_SHUFFLE(__shfl_sync, Type, Bits)                                                      \
    PENSTOCK_SHUFFLE(__shfl_up_sync, Type, Bits)                                                   \
    PENSTOCK_SHUFFLE(__shfl_down_sync, Type, Bits)                                                 \
    PENSTOCK_SHUFFLE(__shfl_xor_sync, Type, Bits)                                                  \
    PENSTOCK_INLINE Type atomicAdd(Type *address, Type one)                                        \
    {                                                                                              \
        return __builtin_bit_cast(Type, penstock_update((Bits *)address, [=](Bits old) {           \
                                      Type sum = add(__builtin_bit_cast(Type, old), one);          \
                                      return __builtin_bit_cast(Bits, sum);                        \
                                  }));                                                             \
    }
PENSTOCK_EXCHANGES(PENSTOCK_ONE, unsigned short, __hadd)
PENSTOCK_EXCHANGES(PENSTOCK_TWO, unsigned, __hadd2)
#undef PENSTOCK_EXCHANGES
#undef PENSTOCK_SHUFFLE

#undef PENSTOCK_BINARY
#undef PENSTOCK_DOUBLED
#undef PENSTOCK_FRACTION
#undef PENSTOCK_HAS_CONVERSIONS
#undef PENSTOCK_HAS_OPERATORS
#undef PENSTOCK_HAS_PAIR_OPERATORS
#undef PENSTOCK_NAME
#undef PENSTOCK_ONE
#undef PENSTOCK_OTHER_TYPE
#undef PENSTOCK_ROUND
#undef PENSTOCK_TERNARY
#undef PENSTOCK_TWO
#undef PENSTOCK_TYPE
