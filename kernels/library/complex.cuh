// A complex number, which is thrust::complex on both devices and a GPU's std::complex. The shim
// that includes this defines its namespace and alignment. Unlike C's, its functions make no special
// cases of infinities and NaNs.

namespace PENSTOCK_NAMESPACE
{
template <class Real> class alignas(PENSTOCK_ALIGNED_PARTS * sizeof(Real)) complex
{
    Real penstock_real, penstock_imag;

  public:
    typedef Real value_type;

    // Thrust's is left unset, so that it can be __shared__.
#if PENSTOCK_ALIGNED_PARTS == 2
    complex() = default;
#else
    __device__ constexpr complex() : complex(Real())
    {
    }
#endif
    __device__ constexpr complex(const Real &x, const Real &y = Real())
        : penstock_real(x), penstock_imag(y)
    {
    }
    template <class Other>
    __device__ constexpr complex(const complex<Other> &z) : complex(Real(z.real()), Real(z.imag()))
    {
    }

#define PENSTOCK_PART(name)                                                                        \
    __device__ constexpr Real name() const                                                         \
    {                                                                                              \
        return penstock_##name;                                                                    \
    }                                                                                              \
    __device__ void name(Real value)                                                               \
    {                                                                                              \
        penstock_##name = value;                                                                   \
    }
    PENSTOCK_PART(real)
    PENSTOCK_PART(imag)
#undef PENSTOCK_PART

#define PENSTOCK_ASSIGNMENT(sign)                                                                  \
    template <class Other> __device__ complex &operator sign##=(const Other &other)                \
    {                                                                                              \
        return *this = *this sign other;                                                           \
    }
    PENSTOCK_ASSIGNMENT(+)
    PENSTOCK_ASSIGNMENT(-)
    PENSTOCK_ASSIGNMENT(*)
    PENSTOCK_ASSIGNMENT(/)
#undef PENSTOCK_ASSIGNMENT
};

// The type of a result from two kinds of number.
template <class Left, class Right>
using penstock_mixed = complex<decltype(Left() + Right() + int(Left() < Right()))>;

// In each body, the first operand is x + yi and the second is u + vi.
#define PENSTOCK_BINARY(name, Result, First, Second, x_is, y_is, u_is, v_is, ...)                  \
    template <class Left, class Right, class Mixed = penstock_mixed<Left, Right>>                  \
    __device__ inline Result name(const First &z, const Second &w)                                 \
    {                                                                                              \
        [[maybe_unused]] typename Mixed::value_type x = x_is, y = y_is, u = u_is, v = v_is;        \
        return __VA_ARGS__;                                                                        \
    }
#define PENSTOCK_OF_BOTH(name, Result, ...)                                                        \
    PENSTOCK_BINARY(name, Result, complex<Left>, complex<Right>, z.real(), z.imag(), w.real(),     \
                    w.imag(), __VA_ARGS__)
#define PENSTOCK_BY_REAL(name, Result, ...)                                                        \
    PENSTOCK_BINARY(name, Result, complex<Left>, Right, z.real(), z.imag(), w, 0, __VA_ARGS__)
#define PENSTOCK_OF_REAL(name, Result, ...)                                                        \
    PENSTOCK_BINARY(name, Result, Left, complex<Right>, z, 0, w.real(), w.imag(), __VA_ARGS__)
#define PENSTOCK_OF_ANY(...)                                                                       \
    PENSTOCK_OF_BOTH(__VA_ARGS__) PENSTOCK_BY_REAL(__VA_ARGS__) PENSTOCK_OF_REAL(__VA_ARGS__)

// The operands are scaled first, so that the square of the divisor cannot overflow.
template <class Real>
__device__ inline complex<Real> penstock_divide(Real x, Real y, Real u, Real v)
{
    Real scale = ::fabs(u) + ::fabs(v);
    x /= scale, y /= scale, u /= scale, v /= scale;
    scale = u * u + v * v;
    return {(x * u + y * v) / scale, (y * u - x * v) / scale};
}

PENSTOCK_OF_ANY(operator==, bool, x == u && y == v)
PENSTOCK_OF_ANY(operator!=, bool, x != u || y != v)
PENSTOCK_OF_BOTH(operator+, Mixed, {x + u, y + v})
PENSTOCK_BY_REAL(operator+, Mixed, {x + u, y})
PENSTOCK_OF_REAL(operator+, Mixed, {x + u, v})
PENSTOCK_OF_BOTH(operator-, Mixed, {x - u, y - v})
PENSTOCK_BY_REAL(operator-, Mixed, {x - u, y})
PENSTOCK_OF_REAL(operator-, Mixed, {x - u, -v})
PENSTOCK_OF_BOTH(operator*, Mixed, {x * u - y * v, x *v + y *u})
PENSTOCK_BY_REAL(operator*, Mixed, {x * u, y *u})
PENSTOCK_OF_REAL(operator*, Mixed, {x * u, x *v})
PENSTOCK_OF_BOTH(operator/, Mixed, penstock_divide(x, y, u, v))
PENSTOCK_BY_REAL(operator/, Mixed, {x / u, y / u})
PENSTOCK_OF_REAL(operator/, Mixed, penstock_divide(x, y, u, v))

template <class Real> __device__ inline complex<Real> polar(const Real &size, const Real &angle = 0)
{
    return {size * ::cos(angle), size * ::sin(angle)};
}

template <class Real> __device__ inline complex<Real> penstock_root(Real x, Real y)
{
    Real larger = ::sqrt(::hypot(x, y) / 2 + ::fabs(x) / 2);
    Real smaller = larger == 0 ? 0 : ::fabs(y) / (2 * larger);
    return {x < 0 ? smaller : larger, ::copysign(x < 0 ? larger : smaller, y)};
}

// Beyond 20, the hyperbolic functions of x are equal, and they may overflow.
template <class Real> __device__ inline complex<Real> penstock_tanh(Real x, Real y)
{
    if (::fabs(x) > 20)
        return {::copysign(Real(1), x), 2 * ::sin(2 * y) * ::exp(-2 * ::fabs(x))};
    Real odd = ::sinh(x), cosine = ::cos(y);
    return complex<Real>(odd * ::cosh(x), ::sin(y) * cosine) / (odd * odd + cosine * cosine);
}

// These two are Kahan's formulas, which keep their digits near zero and the branch cuts.
template <class Real> __device__ inline complex<Real> penstock_asin(Real x, Real y)
{
    complex<Real> low = penstock_root(1 - x, -y), high = penstock_root(1 + x, y);
    return {::atan2(x, low.real() * high.real() - low.imag() * high.imag()),
            ::asinh(low.real() * high.imag() - low.imag() * high.real())};
}

template <class Real> __device__ inline complex<Real> penstock_atanh(Real x, Real y)
{
    Real size = ::fabs(x), gap = 1 - size;
    return {::copysign(::log1p(4 * size / (gap * gap + y * y)) / 4, x),
            ::atan2(2 * y, gap * (1 + size) - y * y) / 2};
}

template <class Real> __device__ inline complex<Real> penstock_swap_parts(complex<Real> z)
{
    return {z.imag(), z.real()};
}

#define PENSTOCK_UNARY(name, Result, ...)                                                          \
    template <class Real> __device__ inline Result name(const complex<Real> &z)                    \
    {                                                                                              \
        [[maybe_unused]] Real x = z.real(), y = z.imag();                                          \
        return __VA_ARGS__;                                                                        \
    }
#define PENSTOCK_FUNCTION(name, ...) PENSTOCK_UNARY(name, complex<Real>, __VA_ARGS__)
PENSTOCK_UNARY(real, Real, x)
PENSTOCK_UNARY(imag, Real, y)
PENSTOCK_UNARY(abs, Real, ::hypot(x, y))
PENSTOCK_UNARY(arg, Real, ::atan2(y, x))
PENSTOCK_UNARY(norm, Real, (x * x) + (y * y))
PENSTOCK_FUNCTION(operator+, z)
PENSTOCK_FUNCTION(operator-, {-x, -y})
PENSTOCK_FUNCTION(conj, {x, -y})
PENSTOCK_FUNCTION(sqrt, penstock_root(x, y))
PENSTOCK_FUNCTION(exp, polar<Real>(::exp(x), y))
PENSTOCK_FUNCTION(log, {::log(abs(z)), arg(z)})
PENSTOCK_FUNCTION(log10, log(z) / ::log(Real(10)))
PENSTOCK_FUNCTION(sin, {::sin(x) * ::cosh(y), ::cos(x) * ::sinh(y)})
PENSTOCK_FUNCTION(cos, {::cos(x) * ::cosh(y), -::sin(x) * ::sinh(y)})
PENSTOCK_FUNCTION(tan, penstock_swap_parts(penstock_tanh(y, x)))
PENSTOCK_FUNCTION(sinh, {::sinh(x) * ::cos(y), ::cosh(x) * ::sin(y)})
PENSTOCK_FUNCTION(cosh, {::cosh(x) * ::cos(y), ::sinh(x) * ::sin(y)})
PENSTOCK_FUNCTION(tanh, penstock_tanh(x, y))
PENSTOCK_FUNCTION(asin, penstock_asin(x, y))
PENSTOCK_FUNCTION(acos,
                  {2 * ::atan2(penstock_root(1 - x, -y).real(), penstock_root(1 + x, y).real()),
                   -asin(z).imag()})
PENSTOCK_FUNCTION(atan, penstock_swap_parts(penstock_atanh(y, x)))
PENSTOCK_FUNCTION(asinh, penstock_swap_parts(penstock_asin(y, x)))
PENSTOCK_FUNCTION(acosh, {::fabs(acos(z).imag()), ::copysign(acos(z).real(), y)})
PENSTOCK_FUNCTION(atanh, penstock_atanh(x, y))
PENSTOCK_OF_ANY(pow, Mixed,
                x == 0 && y == 0 ? Mixed(u == 0 && v == 0) : exp(log(Mixed(x, y)) * Mixed(u, v)))
} // namespace PENSTOCK_NAMESPACE

#undef PENSTOCK_ALIGNED_PARTS
#undef PENSTOCK_BINARY
#undef PENSTOCK_BY_REAL
#undef PENSTOCK_FUNCTION
#undef PENSTOCK_NAMESPACE
#undef PENSTOCK_OF_ANY
#undef PENSTOCK_OF_BOTH
#undef PENSTOCK_OF_REAL
#undef PENSTOCK_UNARY
