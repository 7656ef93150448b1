// Replaces the toolkit's <cuComplex.h> on the cpu device.
#pragma once

typedef float2 cuComplex, cuFloatComplex;
typedef double2 cuDoubleComplex;

// Both parts are divided by the divisor's size first, so that its square cannot overflow.
template <class Complex> inline Complex penstock_quotient(Complex top, Complex bottom)
{
    auto scale = 1 / (fabs(bottom.x) + fabs(bottom.y));
    top = {top.x * scale, top.y * scale};
    bottom = {bottom.x * scale, bottom.y * scale};
    scale = 1 / (bottom.x * bottom.x + bottom.y * bottom.y);
    return {(top.x * bottom.x + top.y * bottom.y) * scale,
            (top.y * bottom.x - top.x * bottom.y) * scale};
}

template <class Real> inline Real penstock_modulus(Real x, Real y)
{
    Real longer = x > y ? x : y, ratio = (x > y ? y : x) / longer;
    return longer == 0 || isinf(x) || isinf(y) ? x + y : longer * sqrt(1 + ratio * ratio);
}

#define PENSTOCK_COMPLEX(Complex, Real, f)                                                         \
    PENSTOCK_DEFINE(Complex, make_##Complex, (Real x, Real y), {x, y})                             \
    PENSTOCK_DEFINE(Real, cuCreal##f, (Complex z), z.x)                                            \
    PENSTOCK_DEFINE(Real, cuCimag##f, (Complex z), z.y)                                            \
    PENSTOCK_DEFINE(Real, cuCabs##f, (Complex z), penstock_modulus(fabs(z.x), fabs(z.y)))          \
    PENSTOCK_DEFINE(Complex, cuConj##f, (Complex z), {z.x, -z.y})                                  \
    PENSTOCK_DEFINE(Complex, cuCadd##f, (Complex z, Complex w), {z.x + w.x, z.y + w.y})            \
    PENSTOCK_DEFINE(Complex, cuCsub##f, (Complex z, Complex w), {z.x - w.x, z.y - w.y})            \
    PENSTOCK_DEFINE(Complex, cuCdiv##f, (Complex z, Complex w), penstock_quotient(z, w))           \
    PENSTOCK_DEFINE(Complex, cuCmul##f, (Complex z, Complex w),                                    \
                    {z.x * w.x - z.y * w.y, z.x * w.y + z.y * w.x})                                \
    PENSTOCK_DEFINE(Complex, cuCfma##f, (Complex z, Complex w, Complex sum),                       \
                    {sum.x + z.x * w.x - z.y * w.y, sum.y + z.x * w.y + z.y * w.x})
PENSTOCK_COMPLEX(cuFloatComplex, float, f)
PENSTOCK_COMPLEX(cuDoubleComplex, double, )
PENSTOCK_DEFINE(cuComplex, make_cuComplex, (float x, float y), {x, y})
PENSTOCK_DEFINE(cuDoubleComplex, cuComplexFloatToDouble, (cuComplex z), {z.x, z.y})
PENSTOCK_DEFINE(cuComplex, cuComplexDoubleToFloat, (cuDoubleComplex z), {float(z.x), float(z.y)})
#undef PENSTOCK_COMPLEX
