// <algorithm>, for NVRTC.
#pragma once

#include <penstock-algorithms.cuh>
#include <penstock-std-names.cuh>

namespace std
{
#define PENSTOCK_USE(name) using penstock_algorithms::name;
PENSTOCK_EACH_SHARED_ALGORITHM(PENSTOCK_USE)
#undef PENSTOCK_USE
using penstock_algorithms::copy_backward, penstock_algorithms::for_each;
using penstock_algorithms::nth_element, penstock_algorithms::partial_sort;
using penstock_algorithms::rotate;

#define PENSTOCK_EXTREME(name, ...)                                                                \
    template <class Value, class Less>                                                             \
    __device__ constexpr const Value &name(const Value &one, const Value &other, Less less)        \
    {                                                                                              \
        return __VA_ARGS__ ? other : one;                                                          \
    }                                                                                              \
    template <class Value> __device__ constexpr Value name(initializer_list<Value> values)         \
    {                                                                                              \
        Value extreme = *values.begin();                                                           \
        for (const Value &value : values)                                                          \
            extreme = std::name(extreme, value);                                                   \
        return extreme;                                                                            \
    }
PENSTOCK_EXTREME(min, less(other, one))
PENSTOCK_EXTREME(max, less(one, other))
#undef PENSTOCK_EXTREME

// Unlike Thrust's, this finds the last of the largest items.
template <class In, class Less = penstock_less>
__device__ inline penstock_pair<In> minmax_element(In first, In last, Less less = {})
{
    auto is_as_large = [&](auto &&one, auto &&other) { return !less(one, other); };
    return {penstock_algorithms::min_element(first, last, less),
            penstock_algorithms::min_element(first, last, is_as_large)};
}
} // namespace std
