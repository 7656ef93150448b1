// Values that may be null, with SQL's rules: an operator gives null for a null, except where
// "false && null" or "true || null" is decided anyway.
namespace sql
{

template <class T> struct maybe {
    T value;
    bool valid;
};

struct text {
    const char *bytes;
    long long size;
};

__device__ inline bool bit(const unsigned char *bitmap, long long row)
{
    return bitmap[row / 8] >> row % 8 & 1;
}

// A column without nulls leaves its OPTIONAL slot unbound.
template <class T> __device__ maybe<T> cell(T value, const unsigned char *validity, long long row)
{
    return {value, !validity || bit(validity, row)};
}

__device__ inline text text_at(const char *bytes, const long long *offsets, long long row)
{
    return {bytes + offsets[row], offsets[row + 1] - offsets[row]};
}

template <class T> __device__ maybe<T> lift(maybe<T> x)
{
    return x;
}

template <class T> __device__ maybe<T> lift(T x)
{
    return {x, true};
}

__device__ inline maybe<text> lift(const char *literal)
{
    long long size = 0;
    while (literal[size])
        size++;
    return {{literal, size}, true};
}

// By their bytes, which for UTF-8 is the order of code points.
__device__ inline long long compare(text a, text b)
{
    for (long long i = 0; i < a.size && i < b.size; i++)
        if (a.bytes[i] != b.bytes[i])
            return (unsigned char)a.bytes[i] - (unsigned char)b.bytes[i];
    return a.size - b.size;
}

template <class A, class B> __device__ maybe<bool> both(maybe<A> a, maybe<B> b)
{
    bool is_false = (a.valid && !a.value) || (b.valid && !b.value);
    return {!is_false, is_false || (a.valid && b.valid)};
}

template <class A> __device__ maybe<bool> operator!(maybe<A> a)
{
    return {!a.value, a.valid};
}

template <class A> __device__ maybe<A> operator-(maybe<A> a)
{
    return {-a.value, a.valid};
}

template <class A, class B> __device__ maybe<bool> operator&&(maybe<A> a, maybe<B> b)
{
    return both(a, b);
}

template <class A, class B> __device__ maybe<bool> operator||(maybe<A> a, maybe<B> b)
{
    return !both(!a, !b);
}

// C++ would take -1 for the largest unsigned number.
template <class A, class B> __device__ bool is_below_unsigned(A, B)
{
    return false;
}

template <class A> __device__ bool is_below_unsigned(A a, unsigned long long)
{
    return (double)a < 0;
}

template <class A> __device__ bool is_below_unsigned(A a, unsigned long)
{
    return (double)a < 0;
}

// The cpu device faults on these, and a GPU gives any number. A guard such as "b != 0 && a / b > 1"
// would not help, since both of its sides are worked out.
template <class A, class B> __device__ bool has_quotient(A a, B b)
{
    using number = decltype(a / b);
    bool is_integer = (number)1 / 2 == 0;
    bool is_signed = (double)(number)-1 < 0;
    return !is_integer || (b != 0 && !(is_signed && (number)b == (number)-1 &&
                                       (long long)a == -0x7fffffffffffffff - 1));
}

template <class T> struct is_bool {
    enum { value = 0 };
};

template <> struct is_bool<bool> {
    enum { value = 1 };
};

// clang-format off
#define SQL_WITH_LITERALS(op)                                                                      \
    template <class A, class B> __device__ auto operator op(maybe<A> a, B b) { return a op lift(b); } \
    template <class A, class B> __device__ auto operator op(A a, maybe<B> b) { return lift(a) op b; }

// What lies under a null is undefined, so nothing is worked out from it.
#define SQL_OPERATOR(op, is_defined, answer)                                                       \
    template <class A, class B> __device__ auto operator op(maybe<A> left, maybe<B> right)         \
    {                                                                                              \
        static_assert((int)is_bool<A>::value == (int)is_bool<B>::value,                            \
                      "a truth value is no number: for 1 < x < 9, write 1 < x && x < 9");          \
        A a = left.value;                                                                          \
        B b = right.value;                                                                         \
        using result = maybe<decltype(a op b)>;                                                    \
        return left.valid && right.valid && is_defined ? result{answer, true} : result{};          \
    }                                                                                              \
    SQL_WITH_LITERALS(op)

#define SQL_ARITHMETIC(op) SQL_OPERATOR(op, true, a op b)
#define SQL_DIVISION(op) SQL_OPERATOR(op, has_quotient(a, b), a op b)
#define SQL_COMPARISON(op)                                                                         \
    __device__ inline bool operator op(text a, text b) { return compare(a, b) op 0; }              \
    SQL_OPERATOR(op, true, is_below_unsigned(a, b) ? 0 op 1 : is_below_unsigned(b, a) ? 1 op 0 : a op b)

template <class T> __device__ maybe<bool> truth(T x)
{
    static_assert(is_bool<T>::value, "a number is no truth value: for x == 1 || 2, write x == 1 || x == 2");
    return {x, true};
}

#define SQL_LOGIC(op)                                                                              \
    template <class A, class B> __device__ auto operator op(maybe<A> a, B b) { return a op truth(b); } \
    template <class A, class B> __device__ auto operator op(A a, maybe<B> b) { return truth(a) op b; }

SQL_LOGIC(&&) SQL_LOGIC(||)
SQL_ARITHMETIC(+) SQL_ARITHMETIC(-) SQL_ARITHMETIC(*) SQL_ARITHMETIC(&) SQL_DIVISION(/) SQL_DIVISION(%)
SQL_COMPARISON(==) SQL_COMPARISON(!=) SQL_COMPARISON(<) SQL_COMPARISON(<=) SQL_COMPARISON(>)
SQL_COMPARISON(>=)

template <class A> __device__ bool is_null(maybe<A> a) { return !a.valid; }

template <class A> __device__ bool is_true(A a) { return lift(a).valid && lift(a).value; }
// clang-format on

} // namespace sql
