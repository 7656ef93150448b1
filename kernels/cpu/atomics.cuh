// CUDA's atomics, for the cpu device. They are templates, so that a source's own atomicAdd() for
// double is preferred and does not clash. As on a GPU, their memory order is relaxed.

template <class T, class Change> PENSTOCK_INLINE T penstock_update(T *address, Change change)
{
    penstock_check_atomic(address, sizeof(T));
    T old, changed;
    __atomic_load(address, &old, __ATOMIC_RELAXED);
    do
        changed = change(old);
    while (!__atomic_compare_exchange(address, &old, &changed, true, __ATOMIC_RELAXED,
                                      __ATOMIC_RELAXED));
    return old;
}

// Each atomic takes only the types that a GPU has it for. uint64_t is an unsigned long here.
template <class T, class... Types>
constexpr bool penstock_is_among = (std::is_same<T, Types>::value || ...);
#define PENSTOCK_WORDS int, unsigned, unsigned long, unsigned long long
#define PENSTOCK_TAKES(name, ...)                                                                  \
    static_assert(penstock_is_among<T, __VA_ARGS__>, "CUDA has no " #name "() for this type")

#define PENSTOCK_ATOMIC_IN_SCOPE(name, result, ...)                                                \
    template <class T> PENSTOCK_INLINE T name(T *address, std::remove_cv_t<T> value)               \
    {                                                                                              \
        PENSTOCK_TAKES(name, __VA_ARGS__);                                                         \
        return penstock_update(address, [=](T old) -> T { return result; });                       \
    }
#define PENSTOCK_ATOMIC(name, ...)                                                                 \
    PENSTOCK_ATOMIC_IN_SCOPE(name, __VA_ARGS__)                                                    \
    PENSTOCK_ATOMIC_IN_SCOPE(name##_block, __VA_ARGS__)                                            \
    PENSTOCK_ATOMIC_IN_SCOPE(name##_system, __VA_ARGS__)
PENSTOCK_ATOMIC(atomicAdd, old + value, PENSTOCK_WORDS, float, double)
PENSTOCK_ATOMIC(atomicSub, old - value, int, unsigned)
PENSTOCK_ATOMIC(atomicMin, (value < old ? value : old), PENSTOCK_WORDS, long, long long)
PENSTOCK_ATOMIC(atomicMax, (value > old ? value : old), PENSTOCK_WORDS, long, long long)
PENSTOCK_ATOMIC(atomicAnd, (old & value), PENSTOCK_WORDS, long, long long)
PENSTOCK_ATOMIC(atomicOr, old | value, PENSTOCK_WORDS, long, long long)
PENSTOCK_ATOMIC(atomicXor, old ^ value, PENSTOCK_WORDS, long, long long)
PENSTOCK_ATOMIC(atomicExch, value, PENSTOCK_WORDS, float)
PENSTOCK_ATOMIC(atomicInc, (old >= value ? 0 : old + 1), unsigned)
PENSTOCK_ATOMIC(atomicDec, (old == 0 || old > value ? value : old - 1), unsigned)
#undef PENSTOCK_ATOMIC
#undef PENSTOCK_ATOMIC_IN_SCOPE

#define PENSTOCK_COMPARE_AND_SWAP(name)                                                            \
    template <class T>                                                                             \
    PENSTOCK_INLINE T name(T *address, std::remove_cv_t<T> expected, std::remove_cv_t<T> value)    \
    {                                                                                              \
        PENSTOCK_TAKES(name, PENSTOCK_WORDS, unsigned short);                                      \
        penstock_check_atomic(address, sizeof(T));                                                 \
        __atomic_compare_exchange(address, &expected, &value, false, __ATOMIC_RELAXED,             \
                                  __ATOMIC_RELAXED);                                               \
        return expected;                                                                           \
    }
PENSTOCK_COMPARE_AND_SWAP(atomicCAS)
PENSTOCK_COMPARE_AND_SWAP(atomicCAS_block)
PENSTOCK_COMPARE_AND_SWAP(atomicCAS_system)
#undef PENSTOCK_COMPARE_AND_SWAP
#undef PENSTOCK_TAKES
#undef PENSTOCK_WORDS

// As on a GPU, each part of a vector is added by itself.
template <class = void> PENSTOCK_INLINE float2 atomicAdd(float2 *address, float2 value)
{
    return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y)};
}

template <class = void> PENSTOCK_INLINE float4 atomicAdd(float4 *address, float4 value)
{
    return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y),
            atomicAdd(&address->z, value.z), atomicAdd(&address->w, value.w)};
}
