// <numeric>, for NVRTC.
#pragma once

#include <penstock-algorithms.cuh>

namespace std
{
#define PENSTOCK_USE(name) using penstock_algorithms::name;
PENSTOCK_EACH_SHARED_SUM(PENSTOCK_USE)
#undef PENSTOCK_USE
using penstock_algorithms::accumulate, penstock_algorithms::iota, penstock_algorithms::partial_sum;

template <class Left, class Right> __device__ constexpr auto gcd(Left one, Right other)
{
    decltype(true ? one : +other) x = one < 0 ? -one : one, y = other < 0 ? -other : other;
    while (y != 0) {
        auto rest = x % y;
        x = y;
        y = rest;
    }
    return x;
}
} // namespace std
