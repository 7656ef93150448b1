/*
 * Kernels that are right but odd. Each takes an input, an output and a count of at most 64, and
 * runs as two blocks of 32 threads.
 */
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cub/block/block_load.cuh>
#include <cub/block/block_scan.cuh>

#define KERNEL(name) __global__ void name(const int *x, int *y, int n)

__device__ int rank()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

KERNEL(swapped_buffers)
{
    int *from = (int *)x, *to = y;
    for (int i = 0; i < n % 4 + 2; i++) {
        to[rank()] = from[rank()] + i;
        int *other = from;
        from = to;
        to = other;
    }
}

KERNEL(any_space)
{
    __shared__ int staged[32];
    int own[32];
    for (int i = 0; i < 32; i++)
        own[i] = i * n;
    staged[threadIdx.x] = n;
    __syncthreads();
    const int *choices[] = {x, staged, own};
    y[rank()] = choices[rank() % 3][threadIdx.x];
}

KERNEL(through_the_output)
{
    const int *volatile *cell = (const int *volatile *)y + rank();
    *cell = x + rank();
    int value = **cell;
    *cell = (const int *)(size_t)value;
}

KERNEL(through_a_shuffle)
{
    size_t mine = (size_t)(threadIdx.x % 2 ? x + rank() : y + 64 + rank());
    y[rank()] = *(const int *)__shfl_xor_sync(~0U, mine, 1);
}

KERNEL(in_two_halves)
{
    unsigned low = (unsigned)(size_t)x ^ n, high = (size_t)x >> 32;
    asm volatile("" : "+r"(low), "+r"(high));
    y[rank()] = ((const int *)((size_t)high << 32 | (low ^ n)))[rank()];
}

KERNEL(one_based)
{
    const int *before = x - 1000 * n;
    for (int i = 1; i <= n; i++)
        y[rank()] += before[1000 * n + i - 1];
}

KERNEL(backwards_to_before_the_start)
{
    int sum = 0;
    for (const int *p = x + n - 1; p >= x; p -= 3)
        sum += *p;
    y[rank()] = sum;
}

/* The address is made from both pointers, and belongs to the one that is not subtracted. */
KERNEL(same_offset_in_another)
{
    for (const int *p = x + rank(); p < x + n; p += 64)
        *(int *)((char *)y + ((const char *)p - (const char *)x)) = *p;
}

KERNEL(distance_between_slots)
{
    size_t distance = (size_t)y - (size_t)x;
    asm volatile("" : "+l"(distance));
    *(int *)((size_t)(x + rank()) + distance) = x[rank()];
}

KERNEL(blended_by_a_mask)
{
    size_t mask = -(size_t)(x[rank()] & 1);
    asm volatile("" : "+l"(mask));
    y[rank()] = ((const int *)(((size_t)x & mask) | ((size_t)y & ~mask)))[rank()];
}

KERNEL(blended_by_a_product)
{
    size_t choice = x[rank()] & 1;
    y[rank()] = ((const int *)((size_t)x + choice * ((size_t)y - (size_t)x)))[rank()];
}

KERNEL(lower_of_two)
{
    y[rank()] = ((const int *)min((size_t)x, (size_t)y))[rank()] + 1;
}

KERNEL(null_unless_used)
{
    const int *p = rank() < n ? x + rank() : nullptr;
    asm volatile("" : "+l"(p));
    y[rank()] = p ? *p : -1;
}

KERNEL(aligned_by_hand)
{
    const int4 *p = (const int4 *)(((size_t)(x + rank() % 7) + 15) & ~(size_t)15);
    int4 v = *p;
    y[rank()] = v.x + v.y + v.z + v.w;
}

KERNEL(predicated_in_assembly)
{
    int value = -1;
    asm("{ .reg .pred p; setp.lt.s32 p, %2, %3; @p ld.global.s32 %0, [%1]; }"
        : "+r"(value)
        : "l"(__cvta_generic_to_global(x + (rank() < n ? rank() : 1 << 20))), "r"(rank()), "r"(n));
    y[rank()] = value;
}

/* Both copies declare the same names, and the pointer moves between its accesses. */
__device__ int sum_in_assembly(const int *p, int count)
{
    int sum;
    asm("{ .reg .b64 p; .reg .b32 v, left; .reg .pred more; mov.b64 p, %1; mov.b32 left, %2;\n"
        "mov.b32 %0, 0; again: ld.s32 v, [p]; add.s32 %0, %0, v; add.s64 p, p, 8;\n"
        "ld.s32 v, [p+-4]; add.s32 %0, %0, v; sub.s32 left, left, 2;\n"
        "setp.gt.s32 more, left, 0; @more bra again; }"
        : "=r"(sum)
        : "l"(p), "r"(count));
    return sum;
}

KERNEL(loops_in_assembly)
{
    y[rank()] = sum_in_assembly(x, n) + sum_in_assembly(y + 64, 4);
}

struct Span {
    const int *data;
    int size;
};

__noinline__ __device__ Span second_half(Span span)
{
    return {span.data + span.size / 2, span.size - span.size / 2};
}

__noinline__ __device__ int total(Span span)
{
    if (span.size == 1)
        return *span.data;
    return total({span.data, span.size / 2}) + total(second_half(span));
}

KERNEL(recursive)
{
    y[rank()] = total({x + rank(), n % 3 + 3});
}

__noinline__ __device__ void increment(int *p)
{
    *p += blockIdx.x + gridDim.x;
}

__noinline__ __device__ void negate(int *p)
{
    *p = -*p;
}

/* A call from a kernel would be inlined. */
__noinline__ __device__ void call_increment(int *p)
{
    increment(p);
}

KERNEL(helper_on_each_space)
{
    __shared__ int staged[32];
    int own = x[rank()];
    staged[threadIdx.x] = n;
    increment(&own);
    increment(staged + threadIdx.x);
    increment(y + rank());
    call_increment(&own);
    call_increment(staged + threadIdx.x);
    call_increment(y + rank());
    y[rank()] += own + staged[threadIdx.x];
}

__device__ void (*const steps[])(int *) = {increment, negate};

KERNEL(table_of_functions)
{
    steps[x[rank()] & 1](y + rank());
}

struct Reader {
    __device__ virtual int read(const int *p) const
    {
        return p[0];
    }
};

struct NextReader : Reader {
    __device__ int read(const int *p) const override
    {
        return p[1];
    }
};

KERNEL(virtual_calls)
{
    Reader first;
    NextReader next;
    const Reader *volatile reader = rank() % 2 ? &first : &next;
    y[rank()] = reader->read(x + rank());
}

__device__ const int primes[] = {2, 3, 5, 7};
__constant__ int squares[] = {0, 1, 4, 9};
__device__ const int *const tables[] = {primes + 1, primes};

KERNEL(variables)
{
    static const int cubes[] = {0, 1, 8, 27};
    const int *either = rank() % 2 ? squares : cubes;
    y[rank()] = tables[rank() % 2][2] + either[x[rank()] & 3] + squares[n & 3] + "text"[rank() % 5];
}

struct Node {
    Node *next;
    int value;
};

KERNEL(linked_list)
{
    Node *head = nullptr;
    for (int i = 0; i < n % 3 + 2; i++)
        head = new Node{head, x[rank() + i]};
    while (head) {
        Node *next = head->next;
        y[rank()] += head->value;
        delete head;
        head = next;
    }
}

KERNEL(printing)
{
    if (rank() == n)
        printf("x is %d\n", x[n]);
    y[rank()] = 1;
}

KERNEL(many_cases)
{
    const int *p = x;
    switch (rank() % 9) {
#define CASE(i)                                                                                    \
    case i:                                                                                        \
        p = i % 2 ? x + x[i] % 8 : y + 64 + i;                                                     \
        break
        CASE(0);
        CASE(1);
        CASE(2);
        CASE(3);
        CASE(4);
        CASE(5);
        CASE(6);
        CASE(7);
    }
    y[rank()] = *p;
}

/* The slow path of sin() is a function with a table, and it writes through a local pointer. */
KERNEL(large_angle)
{
    y[rank()] = (int)(1000 * sinf(1e9F * (float)x[rank()]));
}

KERNEL(bytewise_copy)
{
    memcpy((char *)y + 5 * rank(), (const char *)x + rank() + 1, n % 2 + 4);
}

KERNEL(cub_scan)
{
    using Load = cub::BlockLoad<int, 32, 4, cub::BLOCK_LOAD_VECTORIZE>;
    using Scan = cub::BlockScan<int, 32>;
    __shared__ Scan::TempStorage storage;
    int items[4];
    Load().Load((int *)x + 128 * blockIdx.x, items);
    Scan(storage).InclusiveSum(items, items);
    y[rank()] = items[3];
}

KERNEL(tiles_of_eight)
{
    namespace cg = cooperative_groups;
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    y[rank()] = cg::reduce(tile, x[rank()], cg::plus<int>());
}
