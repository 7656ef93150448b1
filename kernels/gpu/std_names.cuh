// The names that <cmath>, <cstdint> and similar headers put in std, for NVRTC.
#pragma once

namespace std
{
using ::abs, ::labs, ::llabs, ::isfinite, ::isinf, ::isnan, ::signbit;
using ::acos, ::acosf, ::acosh, ::acoshf, ::asin, ::asinf;
using ::asinh, ::asinhf, ::atan, ::atanf, ::atan2, ::atan2f;
using ::atanh, ::atanhf, ::cbrt, ::cbrtf, ::ceil, ::ceilf;
using ::clock, ::clock_t;
using ::copysign, ::copysignf, ::cos, ::cosf, ::cosh, ::coshf;
using ::erf, ::erff, ::erfc, ::erfcf, ::exp, ::expf;
using ::exp2, ::exp2f, ::expm1, ::expm1f, ::fabs, ::fabsf;
using ::fdim, ::fdimf, ::floor, ::floorf, ::fma, ::fmaf;
using ::fmax, ::fmaxf, ::fmin, ::fminf, ::fmod, ::fmodf;
using ::free, ::malloc, ::memcpy, ::memset, ::printf;
using ::frexp, ::frexpf, ::hypot, ::hypotf, ::ilogb, ::ilogbf;
using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::intptr_t, ::intmax_t;
using ::ldexp, ::ldexpf, ::lgamma, ::lgammaf, ::llrint, ::llrintf;
using ::llround, ::llroundf, ::log, ::logf, ::log10, ::log10f;
using ::log1p, ::log1pf, ::log2, ::log2f, ::logb, ::logbf;
using ::lrint, ::lrintf, ::lround, ::lroundf, ::modf, ::modff;
using ::nearbyint, ::nearbyintf, ::nextafter, ::nextafterf, ::pow, ::powf;
using ::remainder, ::remainderf, ::remquo, ::remquof, ::rint, ::rintf;
using ::round, ::roundf, ::scalbn, ::scalbnf, ::sin, ::sinf;
using ::sinh, ::sinhf, ::sqrt, ::sqrtf, ::tan, ::tanf;
using ::tanh, ::tanhf, ::tgamma, ::tgammaf, ::trunc, ::truncf;
using ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t, ::uintptr_t, ::uintmax_t;
typedef decltype(nullptr) nullptr_t;

template <class T> __device__ constexpr const T &min(const T &a, const T &b)
{
    return b < a ? b : a;
}

template <class T> __device__ constexpr const T &max(const T &a, const T &b)
{
    return a < b ? b : a;
}

template <class T> __device__ constexpr const T &clamp(const T &value, const T &low, const T &high)
{
    return value < low ? low : high < value ? high : value;
}
} // namespace std
