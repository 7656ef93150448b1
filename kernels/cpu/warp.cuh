// Shuffles, votes and the other calls that the 32 lanes of a warp make together, for the cpu
// device.

inline unsigned long long penstock_warp_call(penstock_cpu_warp_call call, unsigned mask,
                                             unsigned long long value, unsigned source = 0)
{
    unsigned long long result = penstock_block.warp_call(call, mask, value, source);
    penstock_poll();
    return result;
}

inline unsigned penstock_thread_rank()
{
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

inline unsigned penstock_lane()
{
    return penstock_thread_rank() % warpSize;
}

// CUDA has overloads for the promoted arithmetic types and none for structs. Unary `+` accepts the
// same types.
template <class T, class Promoted = decltype(+std::declval<T>())>
using penstock_promoted = std::enable_if_t<std::is_arithmetic<Promoted>::value, Promoted>;

template <class T> inline unsigned long long penstock_bits_of(T value)
{
    static_assert(std::is_arithmetic<T>::value && sizeof value <= 8, "a warp exchanges numbers");
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    return bits;
}

template <class T> inline T penstock_shuffle(unsigned mask, T value, unsigned source)
{
    unsigned long long words[(sizeof value + 7) / 8] = {};
    __builtin_memcpy(words, &value, sizeof value);
    for (unsigned long long &word : words)
        word = penstock_warp_call(PENSTOCK_CPU_SHUFFLE, mask, word, source);
    __builtin_memcpy((void *)&value, words, sizeof value);
    return value;
}

// The hardware reads five bits of the operand. `first` and `last` bound the lane's group of
// `width`.
#define PENSTOCK_SHUFFLE(name, source)                                                             \
    template <class T>                                                                             \
    inline penstock_promoted<T> name(unsigned mask, T value, unsigned operand, int width = 32)     \
    {                                                                                              \
        int lane = penstock_lane(), by = operand % 32;                                             \
        int first = lane & -width, last = first | (width - 1);                                     \
        return penstock_shuffle(mask, +value, source);                                             \
    }
PENSTOCK_SHUFFLE(__shfl_sync, (first | (by & (width - 1))))
PENSTOCK_SHUFFLE(__shfl_up_sync, (lane - by >= first ? lane - by : lane))
PENSTOCK_SHUFFLE(__shfl_down_sync, (lane + by <= last ? lane + by : lane))
PENSTOCK_SHUFFLE(__shfl_xor_sync, ((lane ^ by) <= last ? lane ^ by : lane))
#undef PENSTOCK_SHUFFLE

inline void __syncwarp(unsigned mask = ~0U)
{
    penstock_warp_call(PENSTOCK_CPU_SYNC, mask, 0);
}

inline unsigned __ballot_sync(unsigned mask, int predicate)
{
    return penstock_warp_call(PENSTOCK_CPU_BALLOT, mask, predicate != 0);
}

inline int __any_sync(unsigned mask, int predicate)
{
    return __ballot_sync(mask, predicate) != 0;
}

inline int __all_sync(unsigned mask, int predicate)
{
    return !__any_sync(mask, !predicate);
}

inline int __uni_sync(unsigned mask, int predicate)
{
    unsigned yes = __ballot_sync(mask, predicate), no = __ballot_sync(mask, !predicate);
    return yes == 0 || no == 0;
}

template <class T> inline unsigned __match_any_sync(unsigned mask, T value)
{
    return penstock_warp_call(PENSTOCK_CPU_MATCH, mask, penstock_bits_of(+value));
}

template <class T> PENSTOCK_INLINE unsigned __match_all_sync(unsigned mask, T value, int *all_equal)
{
    unsigned present = __ballot_sync(mask, 1);
    *all_equal = __match_any_sync(mask, value) == present;
    return *all_equal ? present : 0;
}

#define PENSTOCK_REDUCE(name, T, result)                                                           \
    inline T name(unsigned mask, T value)                                                          \
    {                                                                                              \
        unsigned lanes = __ballot_sync(mask, 1);                                                   \
        T total = penstock_shuffle(mask, value, __builtin_ctz(lanes));                             \
        while (lanes &= lanes - 1) {                                                               \
            T next = penstock_shuffle(mask, value, __builtin_ctz(lanes));                          \
            total = result;                                                                        \
        }                                                                                          \
        return total;                                                                              \
    }
PENSTOCK_REDUCE(__reduce_add_sync, int, total + next)
PENSTOCK_REDUCE(__reduce_add_sync, unsigned, total + next)
PENSTOCK_REDUCE(__reduce_min_sync, int, (next < total ? next : total))
PENSTOCK_REDUCE(__reduce_min_sync, unsigned, (next < total ? next : total))
PENSTOCK_REDUCE(__reduce_max_sync, int, (next > total ? next : total))
PENSTOCK_REDUCE(__reduce_max_sync, unsigned, (next > total ? next : total))
PENSTOCK_REDUCE(__reduce_and_sync, unsigned, (total & next))
PENSTOCK_REDUCE(__reduce_or_sync, unsigned, total | next)
PENSTOCK_REDUCE(__reduce_xor_sync, unsigned, total ^ next)
#undef PENSTOCK_REDUCE

#define __activemask() unsigned(penstock_warp_call(PENSTOCK_CPU_CONVERGE, ~0U, PENSTOCK_CALL_SITE))

// Lets the rest of the block run, which is what a loop that sleeps is waiting for.
inline void __nanosleep(unsigned)
{
    __activemask();
}
