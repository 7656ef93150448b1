// A thread's indices, barriers, clock and trap, for the cpu device.

// The worker defines these, so they are weak to let the link succeed. The const ones do not change
// during a block. They are uint3 because the compiler would not assume that of a dim3, which has a
// constructor.
#define PENSTOCK_FROM_WORKER(T, name, symbol)                                                      \
    extern __thread T name __asm__(PENSTOCK_CPU_VARIABLE_PREFIX symbol)                            \
        __attribute__((weak, visibility("default"), tls_model("initial-exec")))
PENSTOCK_FROM_WORKER(uint3, threadIdx, "thread_index");
PENSTOCK_FROM_WORKER(const uint3, blockIdx, "block_index");
PENSTOCK_FROM_WORKER(const uint3, blockDim, "block_size");
PENSTOCK_FROM_WORKER(const uint3, gridDim, "grid_size");
PENSTOCK_FROM_WORKER(penstock_cpu_block, penstock_block, "block");
#undef PENSTOCK_FROM_WORKER
constexpr int warpSize = 32;

PENSTOCK_INLINE int penstock_barrier(unsigned long long site, bool vote)
{
    penstock_block.barrier(site, vote);
    penstock_poll();
    // `votes` is still this barrier's: a later barrier cannot open without this thread.
    return penstock_block.votes;
}

// Identifies a call in the source. A return address cannot, because the compiler may duplicate a
// call.
#define PENSTOCK_CALL_SITE ((__COUNTER__ + 1ULL) << 32 | __LINE__)
#define __syncthreads() ((void)penstock_barrier(PENSTOCK_CALL_SITE, false))
#define __syncthreads_count(...) penstock_barrier(PENSTOCK_CALL_SITE, int(__VA_ARGS__))
#define __syncthreads_or(...) int(penstock_barrier(PENSTOCK_CALL_SITE, int(__VA_ARGS__)) != 0)
#define __syncthreads_and(...) int(penstock_barrier(PENSTOCK_CALL_SITE, !int(__VA_ARGS__)) == 0)

inline void __threadfence_block()
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

inline void __threadfence()
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

inline void __threadfence_system()
{
    __threadfence();
}

// Declared by hand, so that the names in <time.h> and <signal.h> stay free.
struct penstock_time {
    long seconds, nanoseconds;
};
extern "C" int penstock_clock_gettime(int, penstock_time *) __asm__("clock_gettime");
extern "C" int penstock_raise(int) __asm__("raise");

inline long long clock64()
{
    enum { MONOTONIC = 1 };
    penstock_time now;
    penstock_clock_gettime(MONOTONIC, &now);
    return now.seconds * 1000000000LL + now.nanoseconds;
}

// This is no macro, because <ctime> would undefine it.
extern "C" inline long clock() noexcept
{
    return clock64();
}

[[noreturn]] PENSTOCK_INLINE void __trap()
{
#ifdef PENSTOCK_CHECKS
    penstock_fail_trap();
#else
    penstock_raise(PENSTOCK_CPU_TRAP_SIGNAL);
    __builtin_trap();
#endif
}
#define __builtin_trap() __trap()
