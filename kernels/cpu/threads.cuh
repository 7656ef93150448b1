static uint3 threadIdx, blockIdx;
static dim3 blockDim, gridDim;
constexpr int warpSize = 32;

extern "C" int penstock_raise(int) __asm__("raise");

[[noreturn]] inline void __trap()
{
    penstock_raise(PENSTOCK_CPU_TRAP_SIGNAL);
    __builtin_trap();
}

// With one thread running at a time, plain updates are atomic.
#define PENSTOCK_ATOMIC(name, result)                                                              \
    template <class T> inline T name(T *address, std::remove_cv_t<T> value)                        \
    {                                                                                              \
        T old = *address;                                                                          \
        *address = result;                                                                         \
        return old;                                                                                \
    }
PENSTOCK_ATOMIC(atomicAdd, old + value)
PENSTOCK_ATOMIC(atomicSub, old - value)
PENSTOCK_ATOMIC(atomicMin, min(old, value))
PENSTOCK_ATOMIC(atomicMax, max(old, value))
PENSTOCK_ATOMIC(atomicAnd, (old & value))
PENSTOCK_ATOMIC(atomicOr, old | value)
PENSTOCK_ATOMIC(atomicXor, old ^ value)
PENSTOCK_ATOMIC(atomicExch, value)
#undef PENSTOCK_ATOMIC

template <class T>
inline T atomicCAS(T *address, std::remove_cv_t<T> expected, std::remove_cv_t<T> value)
{
    T old = *address;
    if (old == expected)
        *address = value;
    return old;
}
