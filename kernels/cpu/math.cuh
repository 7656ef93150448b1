// CUDA's floating-point functions beyond those of C, for the cpu device.

// glibc declares these names for its own use, so without this they would fail only at the link.
#define __cosf cosf
#define __exp10f exp10f
#define __expf expf
#define __log10f log10f
#define __log2f log2f
#define __logf logf
#define __powf powf
#define __sinf sinf
#define __tanf tanf

// As with fmin() and fmax(), a NaN loses to a number.
template <class A, class B, class = std::enable_if_t<std::is_arithmetic<A>::value>>
inline auto min(A a, B b) -> decltype(a + b)
{
    decltype(a + b) x = a, y = b;
    return y < x || x != x ? y : x;
}

template <class A, class B, class = std::enable_if_t<std::is_arithmetic<A>::value>>
inline auto max(A a, B b) -> decltype(a + b)
{
    decltype(a + b) x = a, y = b;
    return y > x || x != x ? y : x;
}
