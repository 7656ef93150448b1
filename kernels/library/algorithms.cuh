// Sequential algorithms, which are a GPU's <algorithm> and <numeric>, and Thrust's on both devices.
// Calls among them are qualified, so that a source's functions of the same names are not found.
#pragma once

#define PENSTOCK_FUNCTOR(name, ...)                                                                \
    struct penstock_##name {                                                                       \
        template <class Left, class Right>                                                         \
        __device__ auto operator()(const Left &one, const Right &other) const                      \
        {                                                                                          \
            return __VA_ARGS__;                                                                    \
        }                                                                                          \
    };
PENSTOCK_FUNCTOR(less, one < other)
PENSTOCK_FUNCTOR(equal, one == other)
PENSTOCK_FUNCTOR(plus, one + other)
PENSTOCK_FUNCTOR(times, (one) * (other))
#undef PENSTOCK_FUNCTOR

// What an algorithm returns in place of a pair. It converts to any kind of pair.
template <class First, class Second = First> struct penstock_pair {
    First first;
    Second second;

    template <class Pair, class = typename Pair::first_type> __device__ operator Pair() const
    {
        return Pair(first, second);
    }
};

#ifdef PENSTOCK_CPU
#define PENSTOCK_ALGORITHM PENSTOCK_INLINE
#else
#define PENSTOCK_ALGORITHM __device__ inline
#endif

namespace penstock_algorithms
{
// Searches.
template <class In, class Test> PENSTOCK_ALGORITHM In find_if(In first, In last, Test test)
{
    while (first != last && !test(*first))
        ++first;
    return first;
}

template <class In, class Test> PENSTOCK_ALGORITHM In find_if_not(In first, In last, Test test)
{
    return penstock_algorithms::find_if(first, last, [&](auto &&item) { return !test(item); });
}

template <class In, class Value> PENSTOCK_ALGORITHM In find(In first, In last, const Value &value)
{
    return penstock_algorithms::find_if(first, last, [&](auto &&item) { return item == value; });
}

template <class In, class Test> PENSTOCK_ALGORITHM bool all_of(In first, In last, Test test)
{
    return penstock_algorithms::find_if_not(first, last, test) == last;
}

template <class In, class Test> PENSTOCK_ALGORITHM bool any_of(In first, In last, Test test)
{
    return penstock_algorithms::find_if(first, last, test) != last;
}

template <class In, class Test> PENSTOCK_ALGORITHM bool none_of(In first, In last, Test test)
{
    return !penstock_algorithms::any_of(first, last, test);
}

template <class In, class Test> PENSTOCK_ALGORITHM long count_if(In first, In last, Test test)
{
    long found = 0;
    for (; first != last; ++first)
        found += bool(test(*first));
    return found;
}

template <class In, class Value>
PENSTOCK_ALGORITHM long count(In first, In last, const Value &value)
{
    return penstock_algorithms::count_if(first, last, [&](auto &&item) { return item == value; });
}

template <class In, class Other, class Same = penstock_equal>
PENSTOCK_ALGORITHM penstock_pair<In, Other> mismatch(In first, In last, Other other, Same same = {})
{
    for (; first != last && same(*first, *other); ++first)
        ++other;
    return {first, other};
}

template <class In, class Other, class Same = penstock_equal>
PENSTOCK_ALGORITHM bool equal(In first, In last, Other other, Same same = {})
{
    return penstock_algorithms::mismatch(first, last, other, same).first == last;
}

template <class In, class Other>
PENSTOCK_ALGORITHM bool equal(In first, In last, Other other, Other other_last)
{
    return last - first == other_last - other && penstock_algorithms::equal(first, last, other);
}

template <class In, class Less = penstock_less>
PENSTOCK_ALGORITHM In min_element(In first, In last, Less less = {})
{
    In least = first;
    for (; first != last; ++first)
        least = less(*first, *least) ? first : least;
    return least;
}

template <class In, class Less = penstock_less>
PENSTOCK_ALGORITHM In max_element(In first, In last, Less less = {})
{
    return penstock_algorithms::min_element(
        first, last, [&](auto &&one, auto &&other) { return less(other, one); });
}

template <class In, class Less = penstock_less>
PENSTOCK_ALGORITHM bool is_sorted(In first, In last, Less less = {})
{
    for (long at = 1; at < last - first; at++)
        if (less(first[at], first[at - 1]))
            return false;
    return true;
}

template <class In, class Test> PENSTOCK_ALGORITHM In partition_point(In first, In last, Test test)
{
    while (first != last) {
        In middle = first + (last - first) / 2;
        if (test(*middle))
            first = middle + 1;
        else
            last = middle;
    }
    return first;
}

#define PENSTOCK_BINARY_SEARCH(Result, name, ...)                                                  \
    template <class In, class Value, class Less = penstock_less>                                   \
    PENSTOCK_ALGORITHM Result name(In first, In last, const Value &value, Less less = {})          \
    {                                                                                              \
        return __VA_ARGS__;                                                                        \
    }
PENSTOCK_BINARY_SEARCH(In, lower_bound,
                       penstock_algorithms::partition_point(first, last, [&](auto &&item) {
                           return less(item, value);
                       }))
PENSTOCK_BINARY_SEARCH(In, upper_bound,
                       penstock_algorithms::partition_point(first, last, [&](auto &&item) {
                           return !less(value, item);
                       }))
PENSTOCK_BINARY_SEARCH(penstock_pair<In>, equal_range,
                       {penstock_algorithms::lower_bound(first, last, value, less),
                        penstock_algorithms::upper_bound(first, last, value, less)})
PENSTOCK_BINARY_SEARCH(bool, binary_search,
                       (first = penstock_algorithms::lower_bound(first, last, value, less)) !=
                               last &&
                           !less(value, *first))
#undef PENSTOCK_BINARY_SEARCH

// Copies and changes.
template <class In, class Visit> PENSTOCK_ALGORITHM Visit for_each(In first, In last, Visit visit)
{
    for (; first != last; ++first)
        visit(*first);
    return visit;
}

template <class Out, class Make> PENSTOCK_ALGORITHM void generate(Out first, Out last, Make make)
{
    for (; first != last; ++first)
        *first = make();
}

template <class Out, class Value>
PENSTOCK_ALGORITHM void fill(Out first, Out last, const Value &value)
{
    penstock_algorithms::generate(first, last, [&] { return value; });
}

template <class Out, class Value>
PENSTOCK_ALGORITHM Out fill_n(Out first, long count, const Value &value)
{
    for (; count > 0; count--, ++first)
        *first = value;
    return first;
}

template <class In, class Out, class Change>
PENSTOCK_ALGORITHM Out transform(In first, In last, Out out, Change change)
{
    for (; first != last; ++first, ++out)
        *out = change(*first);
    return out;
}

template <class In, class Other, class Out, class Combine>
PENSTOCK_ALGORITHM Out transform(In first, In last, Other other, Out out, Combine combine)
{
    return penstock_algorithms::transform(first, last, out,
                                          [&](auto &&item) { return combine(item, *other++); });
}

template <class In, class Out, class Test>
PENSTOCK_ALGORITHM Out copy_if(In first, In last, Out out, Test test)
{
    for (; first != last; ++first)
        if (test(*first))
            *out++ = *first;
    return out;
}

template <class In, class Out> PENSTOCK_ALGORITHM Out copy(In first, In last, Out out)
{
    return penstock_algorithms::copy_if(first, last, out, [](auto &&) { return true; });
}

template <class In, class Out> PENSTOCK_ALGORITHM Out copy_n(In first, long count, Out out)
{
    return count > 0 ? penstock_algorithms::copy(first, first + count, out) : out;
}

template <class In, class Out> PENSTOCK_ALGORITHM Out copy_backward(In first, In last, Out end)
{
    while (first != last)
        *--end = *--last;
    return end;
}

template <class In, class Test> PENSTOCK_ALGORITHM In remove_if(In first, In last, Test test)
{
    return penstock_algorithms::copy_if(first, last, first,
                                        [&](auto &&item) { return !test(item); });
}

template <class In, class Value> PENSTOCK_ALGORITHM In remove(In first, In last, const Value &value)
{
    return penstock_algorithms::remove_if(first, last, [&](auto &&item) { return item == value; });
}

template <class In, class Value>
PENSTOCK_ALGORITHM void replace(In first, In last, const Value &old, const Value &value)
{
    for (; first != last; ++first)
        if (*first == old)
            *first = value;
}

template <class In, class Same = penstock_equal>
PENSTOCK_ALGORITHM In unique(In first, In last, Same same = {})
{
    In out = first;
    for (In next = first; next != last; ++next)
        if (out == first || !same(*(out - 1), *next))
            *out++ = *next;
    return out;
}

template <class In> PENSTOCK_ALGORITHM void reverse(In first, In last)
{
    while (first != last && first != --last)
        penstock_swap(*first++, *last);
}

template <class In> PENSTOCK_ALGORITHM In rotate(In first, In middle, In last)
{
    penstock_algorithms::reverse(first, middle);
    penstock_algorithms::reverse(middle, last);
    penstock_algorithms::reverse(first, last);
    return first + (last - middle);
}

template <class In, class Other, class Out, class Less = penstock_less>
PENSTOCK_ALGORITHM Out merge(In first, In last, Other other, Other other_last, Out out,
                             Less less = {})
{
    for (; first != last; ++out) {
        if (other != other_last && less(*other, *first))
            *out = *other++;
        else
            *out = *first++;
    }
    return penstock_algorithms::copy(other, other_last, out);
}

// Sorts. A full stable sort keeps the promises of them all.
template <class In, class Less = penstock_less>
PENSTOCK_ALGORITHM void sort(In first, In last, Less less = {})
{
    penstock_sort_indices(
        last - first, [&](long one, long other) { return less(first[one], first[other]); },
        [&](long one, long other) { penstock_swap(first[one], first[other]); });
}

#define PENSTOCK_SORT(name, ...)                                                                   \
    template <class In, class Less = penstock_less>                                                \
    PENSTOCK_ALGORITHM void name(In first, __VA_ARGS__, Less less = {})                            \
    {                                                                                              \
        penstock_algorithms::sort(first, last, less);                                              \
    }
PENSTOCK_SORT(stable_sort, In last)
PENSTOCK_SORT(partial_sort, In, In last)
PENSTOCK_SORT(nth_element, In, In last)
#undef PENSTOCK_SORT

// Sums.
template <class In, class Value, class Combine = penstock_plus>
PENSTOCK_ALGORITHM Value accumulate(In first, In last, Value total, Combine combine = {})
{
    for (; first != last; ++first)
        total = combine(total, *first);
    return total;
}

template <class In, class Value, class Combine = penstock_plus>
PENSTOCK_ALGORITHM Value reduce(In first, In last, Value total, Combine combine = {})
{
    return penstock_algorithms::accumulate(first, last, total, combine);
}

// A copy has the type of an item, without const or a reference.
template <class Value> __device__ Value penstock_copy_of(Value);

template <class In> PENSTOCK_ALGORITHM auto reduce(In first, In last)
{
    return penstock_algorithms::accumulate(first, last, decltype(penstock_copy_of(*first))());
}

template <class In, class Other, class Value, class Add = penstock_plus,
          class Multiply = penstock_times>
PENSTOCK_ALGORITHM Value inner_product(In first, In last, Other other, Value total, Add add = {},
                                       Multiply multiply = {})
{
    for (; first != last; ++first, ++other)
        total = add(total, multiply(*first, *other));
    return total;
}

template <class In, class Out, class Value, class Combine = penstock_plus>
PENSTOCK_ALGORITHM Out exclusive_scan(In first, In last, Out out, Value total, Combine combine = {})
{
    return penstock_algorithms::transform(first, last, out, [&](auto &&item) {
        Value before = total;
        total = combine(total, item);
        return before;
    });
}

template <class In, class Out, class Combine = penstock_plus>
PENSTOCK_ALGORITHM Out inclusive_scan(In first, In last, Out out, Combine combine = {})
{
    if (first == last)
        return out;
    auto total = *first;
    *out = total;
    return penstock_algorithms::transform(
        ++first, last, ++out, [&](auto &&item) { return total = combine(total, item); });
}

template <class In, class Out, class Combine = penstock_plus>
PENSTOCK_ALGORITHM Out partial_sum(In first, In last, Out out, Combine combine = {})
{
    return penstock_algorithms::inclusive_scan(first, last, out, combine);
}

template <class Out, class Value> PENSTOCK_ALGORITHM void iota(Out first, Out last, Value value)
{
    penstock_algorithms::generate(first, last, [&] { return value++; });
}
} // namespace penstock_algorithms

// These have the same form in std and in Thrust.
// clang-format off
#define PENSTOCK_EACH_SHARED_ALGORITHM(X)                                                          \
    X(all_of) X(any_of) X(binary_search) X(copy) X(copy_if) X(copy_n) X(count) X(count_if)         \
    X(equal) X(equal_range) X(fill) X(fill_n) X(find) X(find_if) X(find_if_not) X(generate)        \
    X(is_sorted) X(lower_bound) X(max_element) X(merge) X(min_element) X(mismatch) X(none_of)      \
    X(partition_point) X(remove) X(remove_if) X(replace) X(reverse) X(sort) X(stable_sort)         \
    X(transform) X(unique) X(upper_bound)
// clang-format on
#define PENSTOCK_EACH_SHARED_SUM(X) X(exclusive_scan) X(inclusive_scan) X(inner_product) X(reduce)
