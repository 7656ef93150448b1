// Replaces the toolkit's <cooperative_groups/reduce.h>, scan.h and memcpy_async.h on the cpu
// device. Values are combined in a GPU's order, so sums of floats round in the same way.
#pragma once

#include <cooperative_groups.h>

namespace cooperative_groups
{
#define PENSTOCK_OPERATION(name, ...)                                                              \
    template <class Value> struct name {                                                           \
        Value operator()(Value one, Value other) const                                             \
        {                                                                                          \
            return __VA_ARGS__;                                                                    \
        }                                                                                          \
    };
PENSTOCK_OPERATION(plus, one + other)
PENSTOCK_OPERATION(less, other < one ? other : one)
PENSTOCK_OPERATION(greater, one < other ? other : one)
PENSTOCK_OPERATION(bit_and, (one & other))
PENSTOCK_OPERATION(bit_or, one | other)
PENSTOCK_OPERATION(bit_xor, one ^ other)
#undef PENSTOCK_OPERATION

template <class Value, class Combine = plus<Value>>
inline Value inclusive_scan(const coalesced_group &group, Value value, Combine combine = {})
{
    for (unsigned by = 1; by < group.size(); by *= 2) {
        Value earlier = group.shfl_up(value, by);
        if (by <= group.thread_rank())
            value = combine(value, earlier);
    }
    return value;
}

template <class Value, class Combine = plus<Value>>
inline Value exclusive_scan(const coalesced_group &group, Value value, Combine combine = {})
{
    value = group.shfl_up(inclusive_scan(group, value, combine), 1);
    return group.thread_rank() == 0 ? Value{} : value;
}

template <unsigned Size, class Parent, class Value, class Combine>
inline auto reduce(const thread_block_tile<Size, Parent> &tile, Value value, Combine combine)
    -> std::decay_t<decltype(combine(value, value))>
{
    for (unsigned bits = Size / 2; bits > 0; bits /= 2)
        value = combine(value, tile.shfl_xor(value, bits));
    return value;
}

template <class Value, class Combine>
inline auto reduce(const coalesced_group &group, Value value, Combine combine)
    -> std::decay_t<decltype(combine(value, value))>
{
    if (group.size() == 32)
        return cooperative_groups::reduce(thread_block_tile<32>(0, 32), value, combine);
    return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
}

// Each thread copies its share at once.
template <class Group, class Element>
PENSTOCK_INLINE void memcpy_async(const Group &group, Element *to, const Element *from, size_t size)
{
    size_t start = size * group.thread_rank() / group.size();
    size_t end = size * (group.thread_rank() + 1) / group.size();
    if (start < end)
        memcpy((char *)to + start, (const char *)from + start, end - start);
}

template <class Group, class Element>
PENSTOCK_INLINE void memcpy_async(const Group &group, Element *to, size_t capacity,
                                  const Element *from, size_t count)
{
    cooperative_groups::memcpy_async(group, to, from, ullmin(capacity, count) * sizeof(Element));
}

template <class Group> inline void wait(const Group &group, unsigned line = __builtin_LINE())
{
    group.sync(line);
}

template <unsigned Stage, class Group>
inline void wait_prior(const Group &group, unsigned line = __builtin_LINE())
{
    group.sync(line);
}
} // namespace cooperative_groups
