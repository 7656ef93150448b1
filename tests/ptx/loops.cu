/* Kernels that never end by themselves if `flag` stays 0. */
#define KERNEL(name) __global__ void name(volatile int *flag, unsigned *y)

KERNEL(spin)
{
    while (*flag == 0) {
    }
}

KERNEL(compute_without_memory)
{
    unsigned value = 2 * threadIdx.x + 1 - *flag;
    while (value != 0)
        value *= 3;
    *y = value;
}

KERNEL(nested)
{
    while (*flag == 0)
        for (unsigned i = 0; i < y[1] + 3; i++)
            y[0] += i;
}

KERNEL(take_a_lock)
{
    while (atomicCAS((int *)flag, 1, 1) == 0)
        __nanosleep(100);
}

KERNEL(watch_the_clock)
{
    long long end = *flag ? 0 : clock64() + (1LL << 50);
    while (clock64() < end) {
    }
}

KERNEL(wait_on_shared_memory)
{
    __shared__ volatile int ready;
    ready = *flag;
    while (ready == 0) {
    }
}

KERNEL(barrier_in_the_loop)
{
    while (!__syncthreads_or(*flag))
        y[threadIdx.x] += __shfl_xor_sync(~0U, threadIdx.x, 1);
}

/* The other threads wait at a barrier for one that is in the loop. */
KERNEL(barrier_after_the_loop)
{
    while (threadIdx.x == 5 && *flag == 0) {
    }
    __syncthreads();
}

/* The pass does not inline a function that has local memory. */
#define STAY_A_CALL asm volatile("{ .local .b8 stays_a_call; }")

__noinline__ __device__ void wait_for(volatile int *flag)
{
    STAY_A_CALL;
    while (*flag == 0) {
    }
}

KERNEL(in_a_helper)
{
    wait_for(flag);
}

/* The helper's own loop is too short to poll, and it must not reset the caller's count. */
__noinline__ __device__ int peek_twice(volatile int *flag, unsigned count)
{
    STAY_A_CALL;
    int sum = 0;
#pragma unroll 1
    for (unsigned i = 0; i < count + 2; i++)
        sum += *flag;
    return sum;
}

KERNEL(around_a_helper)
{
    while (peek_twice(flag, *y) == 0) {
    }
}

/* Each call is a little too short for the helper to poll. */
KERNEL(around_a_long_helper)
{
    while (peek_twice(flag, *y + 20) == 0) {
    }
}

__noinline__ __device__ int branch_out(volatile int *flag, int depth)
{
    return depth == 0 || *flag ? 1
                               : branch_out(flag, depth - 1) / (branch_out(flag, depth - 1) | 1);
}

KERNEL(recursion_without_a_loop)
{
    *y = branch_out(flag, 60);
}

KERNEL(in_assembly)
{
    asm volatile("{ .reg .pred p; setp.ne.s32 p, %0, 0; again: @!p bra again; }" ::"r"(*flag));
}

KERNEL(by_a_table_of_branches)
{
    asm volatile("{ targets: .branchtargets again, done;\n"
                 "again: brx.idx %0, targets; done: }" ::"r"(*flag));
}

/* Each block waits for the one after it. The last one strays if y is too short. */
__global__ void relay(volatile int *flag, unsigned *y)
{
    unsigned turn = gridDim.x - 1 - blockIdx.x;
    while (*flag != turn) {
    }
    y[blockIdx.x] = 1;
    __syncthreads();
    if (threadIdx.x == 0)
        *flag = turn + 1;
}

__global__ void count_to(unsigned *y, unsigned n)
{
    unsigned value = 1;
#pragma unroll 1
    for (unsigned i = 0; i < n; i++)
        value = value * 3 + i;
    *y = value;
}
