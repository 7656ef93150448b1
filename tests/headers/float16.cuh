// Known results of half precision, cuComplex and the rarer intrinsics.
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define H(bits) __ushort_as_half(bits)
#define B(bits) __ushort_as_bfloat16(bits)
#define IS_H(value, bits) assert(__half_as_ushort(value) == (bits))
#define IS_B(value, bits) assert(__bfloat16_as_ushort(value) == (bits))

__device__ void convert()
{
    // Ties go to the even neighbour, and a double is not rounded to a float first.
    IS_H(__float2half(1 + 0x1p-11f), 0x3c00);
    IS_H(__float2half(1 + 0x3p-11f), 0x3c02);
    IS_H(__double2half(1 + 0x1p-11 + 0x1p-40), 0x3c01);
    IS_B(__double2bfloat16(1 + 0x1p-8 + 0x1p-40), 0x3f81);
    IS_B(__ll2bfloat16_rn((1ll << 62) + (1ll << 54) + 1), 0x5e81);
    IS_H(__float2half(0x1p-25f), 0);
    IS_H(__float2half_ru(0x1p-100f), 1);
    IS_H(__float2half_rd(-0x1p-100f), 0x8001);
    IS_H(__float2half(65520), 0x7c00);
    IS_H(__float2half_rz(1e9f), 0x7bff);
    IS_H(__int2half_ru(-100000), 0xfbff);
    IS_H(__float2half(-NAN), 0x7fff);
    IS_H(half(B(0x4049)), 0x4248);
    assert(__half2float(H(0x8001)) == -0x1p-24f && float(B(1)) == 0x1p-133f);
    assert(__half2int_rn(H(0x4100)) == 2 && __half2int_ru(H(0x4100)) == 3);
    assert(__half2short_rd(H(0xfbff)) == -32768 && __half2uint_rz(H(0xbc00)) == 0);
    assert(__half2int_rz(H(0x7e00)) == 0 && __bfloat162ll_rz(B(0x7fc0)) == LLONG_MIN);
}

__device__ void compute()
{
    half one = 1, nan = H(0x7e00);
    // Each product is a tie, which only the addend breaks.
    IS_H(__hfma(H(0x3c03), H(0x7200), H(1)), 0x7205);
    IS_B(__hfma(B(0x3f83), B(0x3fc0), B(1)), 0x3fc5);
    IS_B(__hfma(B(0x3f81), B(0x3fc0), B(0x8001)), 0x3fc1);
    IS_H(__hadd(H(1), H(0x3ff)), 0x400);
    IS_H(one / half(3), 0x3555);
    IS_H(__hadd_sat(one, one), 0x3c00);
    IS_H(__hmul_sat(one, nan), 0);
    IS_H(__hfma_relu(one, -one, H(0)), 0);
    IS_H(__hmax(nan, one), 0x3c00);
    IS_H(__hmax_nan(nan, one), 0x7fff);
    IS_H(__hmin(H(0), H(0x8000)), 0x8000);
    IS_H(hsqrt(one + one), 0x3da8);
    IS_H(hexp(one), 0x4170);
    IS_B(hrint(B(0x4020)), 0x4000);
    assert(nan != nan && !__hne(nan, one) && __hltu(nan, one) && __hisinf(H(0xfc00)) == -1);

    half2 pair = __floats2half2_rn(1, 2), turned = __lowhigh2highlow(pair);
    assert(__hlt2_mask(pair, turned) == 0xffff && !(pair < turned) && pair != turned);
    assert(__hcmadd(pair, turned, pair) == make_half2(1, 7));
    assert(++pair * turned == make_half2(4, 3));
    one = __half_raw{0x4000};
    assert(int(one) == 2 && fmax(fabs(-one), 1.f) == 2);
}

__device__ void use_the_rest()
{
    cuComplex z = make_cuComplex(3e30f, 4e30f);
    cuComplex ratio = cuCdivf(z, cuConjf(z));
    assert(fabsf(ratio.x + 0.28f) < 1e-6f && fabsf(ratio.y - 0.96f) < 1e-6f);
    assert(fabsf(cuCabsf(z) / 5e30f - 1) < 1e-6f);
    cuDoubleComplex w = cuCfma({1, 2}, cuCmul({0, 1}, {3, 4}), {100, 200});
    assert(cuCreal(w) == 90 && cuCimag(w) == 195);

    assert(__fadd_ru(1, 0x1p-100f) == 1 + FLT_EPSILON && __fadd_rz(1, 0x1p-100f) == 1);
    assert(__fma_rd(1 + DBL_EPSILON, 1, -0x1p-900) == 1 && signbit(__dsub_rd(1, 1)));
    assert(__dmul_rz(DBL_MAX, -2) == -DBL_MAX && __fdiv_rd(1, 3) == 0x1.555554p-2f);
    assert(__fsqrt_ru(2) == 0x1.6a09e8p0f && __fsqrt_rd(2) == 0x1.6a09e6p0f);
    assert(__vadd4(0x01ff, 0x0101) == 0x0200 && __vaddus4(0x01ff, 0x0101) == 0x02ff);
    assert(__vsubss2(0x8000, 1) == 0x8000 && __vabsss4(0x80ff) == 0x7f01);
    assert(__vsadu4(0xff00, 0x00ff) == 510 && __vcmplts4(0xff01, 0) == 0xff00);
}

__global__ void k(int *y)
{
    convert();
    compute();
    use_the_rest();

    __shared__ half count;
    __shared__ nv_bfloat162 sums;
    count = 0;
    sums = __float2bfloat162_rn(0);
    __syncthreads();
    half lane = threadIdx.x % 32;
    assert(int(__shfl_xor_sync(~0u, lane, 1)) == (threadIdx.x % 32 ^ 1));
    assert(__shfl_sync(~0u, __halves2half2(lane, -lane), 5) == make_half2(5, -5));
    atomicAdd(&count, 1);
    atomicAdd(&sums, __floats2bfloat162_rn(2, -3));
    __syncthreads();
#if __CUDA_ARCH__ >= 800
    *y = float(count) + __low2float(sums) * 10 - __high2float(sums) * 100;
#endif
}

__global__ void describe(const half *x, half2 *pairs, nv_bfloat16 scale, nv_bfloat162 *,
                         cuComplex *)
{
    pairs[threadIdx.x].x = __ldg(x + threadIdx.x) * half(scale);
}

__global__ void overrun(int *y)
{
    *y = ((half *)y)[2];
}
