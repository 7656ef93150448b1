// The sort behind qsort(), std::sort() and Thrust's sorts.
#ifndef PENSTOCK_SORTING
#define PENSTOCK_SORTING

template <class Value> __device__ inline void penstock_swap(Value &one, Value &other)
{
    Value kept = static_cast<Value &&>(one);
    one = static_cast<Value &&>(other);
    other = static_cast<Value &&>(kept);
}

// A stable merge sort in O(n log^2 n) steps. It neither allocates nor recurses, since a thread has
// little heap and stack. A span of two sorted runs is rotated so that its first half holds the
// smaller items. Each half then has two sorted runs, and the next pass treats it in the same way.
template <class Precedes, class Swap>
__device__ inline void penstock_sort_indices(long count, Precedes precedes, Swap exchange)
{
    auto reverse = [&](long first, long end) {
        while (first < --end)
            exchange(first++, end);
    };
    for (long merged = 1; merged < count; merged *= 2) {
        for (long width = merged; width > 0; width /= 2) {
            for (long first = 0; first + width < count; first += 2 * width) {
                long end = first + 2 * width < count ? first + 2 * width : count;
                long second = first + 1;
                while (second < end && !precedes(second, second - 1))
                    second++;

                // The first half takes [first, low) and [second, both - low).
                long both = first + second + width;
                long low = both - end > first ? both - end : first;
                for (long high = second < first + width ? second : first + width; low < high;) {
                    long middle = low + (high - low) / 2;
                    if (precedes(both - middle - 1, middle))
                        high = middle;
                    else
                        low = middle + 1;
                }
                if (low < second && second < both - low) {
                    reverse(low, second);
                    reverse(second, both - low);
                    reverse(low, both - low);
                }
            }
        }
    }
}

#endif
