// Thrust's algorithms as a kernel can call them, for both devices. The toolkit's are host code,
// which NVRTC refuses. Like theirs in a kernel, these run in the calling thread.
#pragma once

#include <penstock-algorithms.cuh>

// Some of the toolkit's headers do compile, and CUB includes them. Since these names are only
// visible through a using-directive, thrust::plus is the toolkit's wherever that is declared.
namespace penstock_thrust
{
// The toolkit's headers can also declare thrust::seq, so any type serves as a policy.
enum penstock_policy { seq, device };

#define PENSTOCK_FUNCTOR(name, parameters, ...)                                                    \
    template <class Value = void> struct name {                                                    \
        __device__ auto operator() parameters const                                                \
        {                                                                                          \
            return __VA_ARGS__;                                                                    \
        }                                                                                          \
    };
#define PENSTOCK_BINARY(name, Result, ...)                                                         \
    PENSTOCK_FUNCTOR(name, (const Value &one, const Value &other), Result(__VA_ARGS__))            \
    template <> struct name<void> {                                                                \
        template <class Left, class Right>                                                         \
        __device__ auto operator()(const Left &one, const Right &other) const                      \
        {                                                                                          \
            return __VA_ARGS__;                                                                    \
        }                                                                                          \
    };
PENSTOCK_BINARY(plus, Value, one + other)
PENSTOCK_BINARY(minus, Value, one - other)
PENSTOCK_BINARY(multiplies, Value, (one) * (other))
PENSTOCK_BINARY(divides, Value, one / other)
PENSTOCK_BINARY(minimum, Value, one < other ? one : other)
PENSTOCK_BINARY(maximum, Value, one < other ? other : one)
PENSTOCK_BINARY(less, bool, one < other)
PENSTOCK_BINARY(greater, bool, one > other)
PENSTOCK_BINARY(equal_to, bool, one == other)
PENSTOCK_FUNCTOR(negate, (const Value &one), Value(-one))
PENSTOCK_FUNCTOR(square, (const Value &one), Value((one) * (one)))
#undef PENSTOCK_BINARY
#undef PENSTOCK_FUNCTOR

template <class Value> __device__ constexpr Value min(const Value &one, const Value &other)
{
    return other < one ? other : one;
}

template <class Value> __device__ constexpr Value max(const Value &one, const Value &other)
{
    return one < other ? other : one;
}

template <class Value> PENSTOCK_ALGORITHM void swap(Value &one, Value &other)
{
    penstock_swap(one, other);
}

template <class In> __device__ constexpr long distance(In first, In last)
{
    return last - first;
}

// Within a kernel, a device_ptr is only a pointer.
template <class Value> using device_ptr = Value *;

template <class Value> __device__ constexpr Value *device_pointer_cast(Value *pointer)
{
    return pointer;
}

template <class Value> __device__ constexpr Value *raw_pointer_cast(Value *pointer)
{
    return pointer;
}

#define PENSTOCK_WITH_POLICY(name)                                                                 \
    template <class Policy, class... Arguments>                                                    \
    PENSTOCK_ALGORITHM auto name(const Policy &, Arguments... arguments)                           \
        ->decltype(penstock_algorithms::name(arguments...))                                        \
    {                                                                                              \
        return penstock_algorithms::name(arguments...);                                            \
    }
PENSTOCK_EACH_SHARED_ALGORITHM(PENSTOCK_WITH_POLICY)
PENSTOCK_EACH_SHARED_SUM(PENSTOCK_WITH_POLICY)
#undef PENSTOCK_WITH_POLICY

template <class Policy, class In, class Visit>
PENSTOCK_ALGORITHM In for_each(const Policy &, In first, In last, Visit visit)
{
    penstock_algorithms::for_each(first, last, visit);
    return last;
}

template <class Policy, class Out, class Value = long>
PENSTOCK_ALGORITHM void sequence(const Policy &, Out first, Out last, Value start = 0,
                                 Value step = 1)
{
    for (long at = 0; at < last - first; at++)
        first[at] = start + step * Value(at);
}

template <class Policy, class In, class Out>
PENSTOCK_ALGORITHM Out exclusive_scan(const Policy &, In first, In last, Out out)
{
    using Value = decltype(penstock_algorithms::penstock_copy_of(*first));
    return penstock_algorithms::exclusive_scan(first, last, out, Value());
}

template <class Policy, class In, class Change, class Value, class Combine>
PENSTOCK_ALGORITHM Value transform_reduce(const Policy &, In first, In last, Change change,
                                          Value total, Combine combine)
{
    for (; first != last; ++first)
        total = combine(total, change(*first));
    return total;
}

template <class Policy, class In, class Less = penstock_less>
PENSTOCK_ALGORITHM penstock_pair<In> minmax_element(const Policy &, In first, In last,
                                                    Less less = {})
{
    return {penstock_algorithms::min_element(first, last, less),
            penstock_algorithms::max_element(first, last, less)};
}

template <class Policy, class Keys, class Values, class Less = penstock_less>
PENSTOCK_ALGORITHM void sort_by_key(const Policy &, Keys keys, Keys last, Values values,
                                    Less less = {})
{
    penstock_sort_indices(
        last - keys, [&](long one, long other) { return less(keys[one], keys[other]); },
        [&](long one, long other) {
            penstock_swap(keys[one], keys[other]);
            penstock_swap(values[one], values[other]);
        });
}

template <class... Arguments> PENSTOCK_ALGORITHM void stable_sort_by_key(Arguments... arguments)
{
    penstock_thrust::sort_by_key(arguments...);
}

#ifdef PENSTOCK_CPU
using std::get, std::make_pair, std::pair;
#endif
} // namespace penstock_thrust

namespace thrust
{
using namespace penstock_thrust;
}
