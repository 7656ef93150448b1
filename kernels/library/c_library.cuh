// The functions of C's library that need no operating system and that CUDA lacks, for both devices.
// A source's calls are renamed to these: see lib/jit/headers/c_library.c. They are templates, so
// that only those in use are compiled.

#ifdef PENSTOCK_CPU
#define PENSTOCK_FUNCTION PENSTOCK_INLINE
#else
#define PENSTOCK_FUNCTION __device__ __forceinline__
#endif
#define PENSTOCK_SUPPLY(Result, name, parameters, ...)                                             \
    template <class = void> PENSTOCK_FUNCTION Result penstock_##name parameters                    \
    {                                                                                              \
        return __VA_ARGS__;                                                                        \
    }

// <ctype.h>, in the C locale.
#define PENSTOCK_WITHIN(low, high) (unsigned(letter) - (low) <= unsigned((high) - (low)))
#define PENSTOCK_CLASS(name, ...) PENSTOCK_SUPPLY(int, name, (int letter), __VA_ARGS__)
PENSTOCK_CLASS(isascii, PENSTOCK_WITHIN(0, 127))
PENSTOCK_CLASS(isdigit, PENSTOCK_WITHIN('0', '9'))
PENSTOCK_CLASS(islower, PENSTOCK_WITHIN('a', 'z'))
PENSTOCK_CLASS(isupper, PENSTOCK_WITHIN('A', 'Z'))
PENSTOCK_CLASS(isgraph, PENSTOCK_WITHIN('!', '~'))
PENSTOCK_CLASS(isprint, PENSTOCK_WITHIN(' ', '~'))
PENSTOCK_CLASS(iscntrl, PENSTOCK_WITHIN(0, 31) || letter == 127)
PENSTOCK_CLASS(isblank, letter == ' ' || letter == '\t')
PENSTOCK_CLASS(isspace, letter == ' ' || PENSTOCK_WITHIN('\t', '\r'))
PENSTOCK_CLASS(isalpha, penstock_islower(letter | 32))
PENSTOCK_CLASS(isalnum, penstock_isalpha(letter) || penstock_isdigit(letter))
PENSTOCK_CLASS(ispunct, penstock_isgraph(letter) && !penstock_isalnum(letter))
PENSTOCK_CLASS(isxdigit,
               penstock_isdigit(letter) || PENSTOCK_WITHIN('a', 'f') || PENSTOCK_WITHIN('A', 'F'))
PENSTOCK_CLASS(tolower, penstock_isupper(letter) ? letter + 32 : letter)
PENSTOCK_CLASS(toupper, penstock_islower(letter) ? letter - 32 : letter)
#undef PENSTOCK_CLASS
#undef PENSTOCK_WITHIN

// <string.h>
template <bool IsText, bool IgnoresCase = false>
PENSTOCK_FUNCTION int penstock_compare(const void *one, const void *other, size_t size = ~0ul)
{
    for (size_t at = 0; at < size; at++) {
        int left = ((const unsigned char *)one)[at], right = ((const unsigned char *)other)[at];
        int order = IgnoresCase ? penstock_tolower(left) - penstock_tolower(right) : left - right;
        if (order != 0 || (IsText && left == 0))
            return order;
    }
    return 0;
}
PENSTOCK_SUPPLY(int, memcmp, (const void *one, const void *other, size_t size),
                penstock_compare<false>(one, other, size))
#define PENSTOCK_COMPARISONS(infix, ignores_case)                                                  \
    PENSTOCK_SUPPLY(int, str##infix##cmp, (const char *one, const char *other),                    \
                    penstock_compare<true, ignores_case>(one, other))                              \
    PENSTOCK_SUPPLY(int, strn##infix##cmp, (const char *one, const char *other, size_t size),      \
                    penstock_compare<true, ignores_case>(one, other, size))
PENSTOCK_COMPARISONS(, false)
PENSTOCK_COMPARISONS(case, true)
#undef PENSTOCK_COMPARISONS

// The index of the first such byte, or else `size`.
template <class = void>
PENSTOCK_FUNCTION size_t penstock_find_byte(const void *bytes, int wanted, size_t size)
{
    size_t at = 0;
    while (at < size && ((const char *)bytes)[at] != char(wanted))
        at++;
    return at;
}
PENSTOCK_SUPPLY(size_t, strnlen, (const char *text, size_t size), penstock_find_byte(text, 0, size))
PENSTOCK_SUPPLY(size_t, strlen, (const char *text), penstock_strnlen(text, ~0ul))

template <class = void>
PENSTOCK_FUNCTION void *penstock_memchr(const void *bytes, int wanted, size_t size)
{
    size_t at = penstock_find_byte(bytes, wanted, size);
    return at < size ? (char *)bytes + at : nullptr;
}

template <class = void> PENSTOCK_FUNCTION char *penstock_strchr(const char *text, int wanted)
{
    for (; *text != char(wanted); text++)
        if (*text == 0)
            return nullptr;
    return (char *)text;
}

template <class = void> PENSTOCK_FUNCTION char *penstock_strrchr(const char *text, int wanted)
{
    const char *found = nullptr;
    do
        found = *text == char(wanted) ? text : found;
    while (*text++);
    return (char *)found;
}

template <class = void> PENSTOCK_FUNCTION char *penstock_strstr(const char *text, const char *part)
{
    for (size_t length = penstock_strlen(part); penstock_strncmp(text, part, length) != 0; text++)
        if (*text == 0)
            return nullptr;
    return (char *)text;
}

template <bool IsInside> PENSTOCK_FUNCTION size_t penstock_span(const char *text, const char *set)
{
    size_t length = 0;
    while (text[length] && (penstock_strchr(set, text[length]) != nullptr) == IsInside)
        length++;
    return length;
}
PENSTOCK_SUPPLY(size_t, strspn, (const char *text, const char *set), penstock_span<true>(text, set))
PENSTOCK_SUPPLY(size_t, strcspn, (const char *text, const char *set),
                penstock_span<false>(text, set))
PENSTOCK_SUPPLY(char *, strpbrk, (const char *text, const char *set),
                *(text += penstock_strcspn(text, set)) ? (char *)text : nullptr)

// Copies at most `size` letters and no terminator, and returns how many.
template <class = void>
PENSTOCK_FUNCTION size_t penstock_copy_letters(char *to, const char *from, size_t size)
{
    size_t at = 0;
    for (; at < size && from[at]; at++)
        to[at] = from[at];
    return at;
}

template <class = void>
PENSTOCK_FUNCTION char *penstock_strncpy(char *to, const char *from, size_t size)
{
    for (size_t at = penstock_copy_letters(to, from, size); at < size; at++)
        to[at] = 0;
    return to;
}

template <class = void>
PENSTOCK_FUNCTION char *penstock_strncat(char *to, const char *from, size_t size)
{
    char *end = to + penstock_strlen(to);
    end[penstock_copy_letters(end, from, size)] = 0;
    return to;
}
PENSTOCK_SUPPLY(char *, strcat, (char *to, const char *from), penstock_strncat(to, from, ~0ul))
PENSTOCK_SUPPLY(char *, strcpy, (char *to, const char *from),
                to[penstock_copy_letters(to, from, ~0ul)] = 0, to)

// <stdlib.h>. A number that is out of range gives the nearest limit, and there is no errno.
template <class Integer>
PENSTOCK_FUNCTION Integer penstock_parse(const char *text, char **end, int base)
{
    const char *next = text;
    while (penstock_isspace(*next))
        next++;
    bool is_negative = *next == '-';
    next += is_negative || *next == '+';
    if ((base == 0 || base == 16) && *next == '0' && (next[1] | 32) == 'x' &&
        penstock_isxdigit(next[2])) {
        base = 16;
        next += 2;
    }
    base = base != 0 ? base : *next == '0' ? 8 : 10;

    unsigned long long limit = Integer(~0ull) < Integer(1) ? (~0ull >> 1) + is_negative : ~0ull,
                       size = 0;
    bool overflows = false;
    for (; base >= 2 && base <= 36 && penstock_isalnum(*next); text = ++next) {
        int digit = *next <= '9' ? *next - '0' : (*next | 32) - 'a' + 10;
        if (digit >= base)
            break;
        overflows |= size > (limit - digit) / base;
        size = size * base + digit;
    }
    if (end)
        *end = (char *)text;
    return overflows ? limit : is_negative ? 0 - size : size;
}
#define PENSTOCK_INTEGERS(l, Signed)                                                               \
    PENSTOCK_SUPPLY(Signed, ato##l, (const char *text), penstock_parse<Signed>(text, nullptr, 10)) \
    PENSTOCK_SUPPLY(Signed, strto##l, (const char *text, char **end, int base),                    \
                    penstock_parse<Signed>(text, end, base))                                       \
    PENSTOCK_SUPPLY(unsigned Signed, strtou##l, (const char *text, char **end, int base),          \
                    penstock_parse<unsigned Signed>(text, end, base))
PENSTOCK_INTEGERS(l, long)
PENSTOCK_INTEGERS(ll, long long)
PENSTOCK_SUPPLY(int, atoi, (const char *text), penstock_atol(text))
#undef PENSTOCK_INTEGERS

#define PENSTOCK_DIVISION(name, Integer)                                                           \
    struct penstock_##name##_t {                                                                   \
        Integer quot, rem;                                                                         \
    };                                                                                             \
    PENSTOCK_SUPPLY(penstock_##name##_t, name, (Integer top, Integer bottom),                      \
                    {top / bottom, top % bottom})
PENSTOCK_DIVISION(div, int)
PENSTOCK_DIVISION(ldiv, long)
PENSTOCK_DIVISION(lldiv, long long)
#undef PENSTOCK_DIVISION
#define PENSTOCK_WIDER_DIVISION(name, Integer)                                                     \
    PENSTOCK_SUPPLY(penstock_##name##_t, div, (Integer top, Integer bottom),                       \
                    penstock_##name(top, bottom))
PENSTOCK_WIDER_DIVISION(ldiv, long)
PENSTOCK_WIDER_DIVISION(lldiv, long long)
#undef PENSTOCK_WIDER_DIVISION

template <class Order>
PENSTOCK_FUNCTION void *penstock_bsearch(const void *key, const void *items, size_t count,
                                         size_t size, Order order)
{
    for (size_t low = 0; low < count;) {
        size_t middle = low + (count - low) / 2;
        char *item = (char *)items + middle * size;
        int side = order(key, item);
        if (side == 0)
            return item;
        low = side > 0 ? middle + 1 : low;
        count = side < 0 ? middle : count;
    }
    return nullptr;
}

template <class Order>
PENSTOCK_FUNCTION void penstock_qsort(void *items, size_t count, size_t size, Order order)
{
    char *bytes = (char *)items;
    penstock_sort_indices(
        count,
        [&](long one, long other) { return order(bytes + one * size, bytes + other * size) < 0; },
        [&](long one, long other) {
            for (size_t at = 0; at < size; at++)
                penstock_swap(bytes[one * size + at], bytes[other * size + at]);
        });
}

PENSTOCK_SUPPLY(int, putchar, (int letter), printf("%c", letter), (unsigned char)letter)
PENSTOCK_SUPPLY(void, abort, (), __trap())
PENSTOCK_SUPPLY(size_t, __builtin_strlen, (const char *text), penstock_strlen(text))
PENSTOCK_SUPPLY(int, __builtin_memcmp, (const void *one, const void *other, size_t size),
                penstock_memcmp(one, other, size))

// The cpu device has the rest from its compiler, or as hooks of the guard.
#ifndef PENSTOCK_CPU
template <class = void>
PENSTOCK_FUNCTION void *penstock_memmove(void *to, const void *from, size_t size)
{
    for (size_t done = 0; done < size; done++) {
        size_t at = to < from ? done : size - 1 - done;
        ((char *)to)[at] = ((const char *)from)[at];
    }
    return to;
}

template <class = void> PENSTOCK_FUNCTION void *penstock_calloc(size_t count, size_t size)
{
    void *memory = __umul64hi(count, size) == 0 ? malloc(count * size) : nullptr;
    return memory ? memset(memory, 0, count * size) : nullptr;
}
PENSTOCK_SUPPLY(int, puts, (const char *text), printf("%s\n", text))

#ifndef FP_NAN
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#endif
#define PENSTOCK_CLASSES(Real, least)                                                              \
    PENSTOCK_SUPPLY(int, fpclassify, (Real x),                                                     \
                    x != x            ? FP_NAN                                                     \
                    : isinf(x)        ? FP_INFINITE                                                \
                    : x == 0          ? FP_ZERO                                                    \
                    : fabs(x) < least ? FP_SUBNORMAL                                               \
                                      : FP_NORMAL)                                                 \
    PENSTOCK_SUPPLY(bool, isnormal, (Real x), penstock_fpclassify(x) == FP_NORMAL)
PENSTOCK_CLASSES(float, FLT_MIN)
PENSTOCK_CLASSES(double, DBL_MIN)
#undef PENSTOCK_CLASSES
#define PENSTOCK_ORDER(name, ...) PENSTOCK_SUPPLY(bool, name, (double x, double y), __VA_ARGS__)
PENSTOCK_ORDER(isless, x < y)
PENSTOCK_ORDER(islessequal, x <= y)
PENSTOCK_ORDER(isgreater, x > y)
PENSTOCK_ORDER(isgreaterequal, x >= y)
PENSTOCK_ORDER(islessgreater, (x < y) || (x > y))
PENSTOCK_ORDER(isunordered, x != x || y != y)
#undef PENSTOCK_ORDER

#define PENSTOCK_BITS(l, Unsigned)                                                                 \
    PENSTOCK_SUPPLY(int, __builtin_popcount##l, (Unsigned x), __popcll(x))                         \
    PENSTOCK_SUPPLY(int, __builtin_clz##l, (Unsigned x), __clzll(x) - 64 + 8 * sizeof x)           \
    PENSTOCK_SUPPLY(int, __builtin_ffs##l, (Unsigned x), __ffsll(x))                               \
    PENSTOCK_SUPPLY(int, __builtin_ctz##l, (Unsigned x), __ffsll(x) - 1)
PENSTOCK_BITS(, unsigned)
PENSTOCK_BITS(l, unsigned long)
PENSTOCK_BITS(ll, unsigned long long)
#undef PENSTOCK_BITS
PENSTOCK_SUPPLY(uint16_t, __builtin_bswap16, (uint16_t x), x << 8 | x >> 8)
PENSTOCK_SUPPLY(uint32_t, __builtin_bswap32, (uint32_t x), __byte_perm(x, 0, 0x123))
PENSTOCK_SUPPLY(uint64_t, __builtin_bswap64, (uint64_t x),
                uint64_t(__byte_perm(x, 0, 0x123)) << 32 | __byte_perm(x >> 32, 0, 0x123))
PENSTOCK_SUPPLY(void *, __builtin_memcpy, (void *to, const void *from, size_t size),
                memcpy(to, from, size))
PENSTOCK_SUPPLY(void, __builtin_trap, (), __trap())
#endif

#undef PENSTOCK_SUPPLY
#undef PENSTOCK_FUNCTION
