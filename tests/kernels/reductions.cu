// Reductions and scans over a block or a grid, and atomics.

template <unsigned Threads> __device__ int tree_sum(int value)
{
    __shared__ int partial[Threads];
    partial[threadIdx.x] = value;
    __syncthreads();
    for (unsigned s = Threads / 2; s > 0; s >>= 1) {
        if (threadIdx.x < s)
            partial[threadIdx.x] += partial[threadIdx.x + s];
        __syncthreads();
    }
    return partial[0];
}

__global__ void sum_sequentially(const int *in, unsigned n, int *sums)
{
    unsigned i = blockIdx.x * 512 + threadIdx.x;
    int sum = tree_sum<256>((i < n ? in[i] : 0) + (i + 256 < n ? in[i + 256] : 0));
    if (threadIdx.x == 0)
        sums[blockIdx.x] = sum;
}

extern __shared__ float cache[];

extern "C" __global__ void dot_product(const float *a, const float *b, int n, float *result)
{
    float temp = 0;
    for (int tid = threadIdx.x + blockIdx.x * blockDim.x; tid < n; tid += blockDim.x * gridDim.x)
        temp += a[tid] * b[tid];
    cache[threadIdx.x] = temp;

    for (int stride = 1; stride < blockDim.x; stride *= 2) {
        __syncthreads();
        if (threadIdx.x % (2 * stride) == 0 && threadIdx.x + stride < blockDim.x)
            cache[threadIdx.x] += cache[threadIdx.x + stride];
    }
    if (threadIdx.x == 0)
        atomicAdd(result, cache[0]);
}

template <typename T, typename Op> __inline__ __device__ T over_warp(T value, Op op)
{
    for (int distance = warpSize / 2; distance > 0; distance /= 2)
        value = op(value, __shfl_xor_sync(0xffffffff, value, distance));
    return value;
}

template <typename T, typename Op> __device__ T over_block(T value, T identity, Op op)
{
    static __shared__ T of_warp[32];
    const int lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize;
    value = over_warp(value, op);
    __syncthreads();
    if (lane == 0)
        of_warp[warp] = value;
    __syncthreads();
    return over_warp(lane < blockDim.x / warpSize ? of_warp[lane] : identity, op);
}

struct Plus {
    template <typename T> __device__ T operator()(T a, T b) const
    {
        return a + b;
    }
};

__global__ void sum_by_shuffles(const unsigned *in, int n, unsigned long long *total)
{
    unsigned long long sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
        sum += in[i];
    sum = over_block(sum, 0ull, Plus());
    if (threadIdx.x == 0)
        atomicAdd(total, sum);
}

__device__ unsigned int blocks_done = 0;

__global__ void sum_in_last_block(const int *in, volatile int *partials, int *total)
{
    __shared__ bool is_last;
    int sum = tree_sum<64>(in[blockIdx.x * 64 + threadIdx.x]);
    if (threadIdx.x == 0) {
        partials[blockIdx.x] = sum;
        __threadfence();
        is_last = atomicInc(&blocks_done, gridDim.x - 1) == gridDim.x - 1;
        __threadfence();
    }
    __syncthreads();
    if (is_last) {
        sum = tree_sum<64>(threadIdx.x < gridDim.x ? partials[threadIdx.x] : 0);
        if (threadIdx.x == 0)
            *total = sum;
    }
}

__global__ void hillis_steele_scan(const int *in, int *out)
{
    __shared__ int buffers[2][200];
    const int t = threadIdx.x;
    int *from = buffers[0], *to = buffers[1];
    from[t] = in[blockIdx.x * blockDim.x + t];
    __syncthreads();
    for (int offset = 1; offset < blockDim.x; offset <<= 1) {
        to[t] = t >= offset ? from[t] + from[t - offset] : from[t];
        __syncthreads();
        int *written = to;
        to = from;
        from = written;
    }
    out[blockIdx.x * blockDim.x + t] = from[t];
}

__global__ void blelloch_scan(const int *in, int *out)
{
    extern __shared__ int tree[];
    const int t = threadIdx.x, n = 2 * blockDim.x, base = blockIdx.x * n;
    tree[2 * t] = in[base + 2 * t];
    tree[2 * t + 1] = in[base + 2 * t + 1];

    for (int gap = 1; gap < n; gap *= 2) {
        __syncthreads();
        if (int right = 2 * gap * (t + 1) - 1; right < n)
            tree[right] += tree[right - gap];
    }
    if (t == 0)
        tree[n - 1] = 0;
    for (int gap = n / 2; gap > 0; gap /= 2) {
        __syncthreads();
        const int right = 2 * gap * (t + 1) - 1;
        if (right >= n)
            continue;
        int left_sum = tree[right - gap];
        tree[right - gap] = tree[right];
        tree[right] += left_sum;
    }
    __syncthreads();
    out[base + 2 * t] = tree[2 * t];
    out[base + 2 * t + 1] = tree[2 * t + 1];
}

__global__ void softmax(const float *logits, int classes, float *out)
{
    logits += blockIdx.x * classes;
    out += blockIdx.x * classes;
    const float lowest = -__int_as_float(0x7f800000);

    float top = lowest, sum = 0.0f;
    for (int i = threadIdx.x; i < classes; i += blockDim.x)
        top = fmaxf(top, logits[i]);
    top = over_block(top, lowest, [](float a, float b) { return max(a, b); });
    for (int i = threadIdx.x; i < classes; i += blockDim.x)
        sum += out[i] = expf(logits[i] - top);
    sum = over_block(sum, 0.0f, Plus{});
    for (int i = threadIdx.x; i < classes; i += blockDim.x)
        out[i] /= sum;
}

__global__ void layer_norm(const float *x, const float *gain, float epsilon, float *y)
{
    __shared__ float mean, scale;
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = over_block(x[i], 0.0f, Plus{});
    if (threadIdx.x == 0)
        mean = sum / blockDim.x;
    __syncthreads();
    float squares = over_block((x[i] - mean) * (x[i] - mean), 0.0f, Plus{});
    if (threadIdx.x == blockDim.x - 1)
        scale = rsqrt(squares / blockDim.x + epsilon);
    __syncthreads();
    y[i] = (x[i] - mean) * scale * gain[threadIdx.x];
}

__global__ void count_at_barriers(const int *in, int *out)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    int value = in[i], halvings = 0;
    out[3 * i] = __syncthreads_count(value & 6);
    out[3 * i + 1] = __syncthreads_and(value) != 0;
    for (; __syncthreads_or(value); value /= 2)
        halvings++;
    out[3 * i + 2] = halvings;
}

__device__ float atomicMaxFloat(float *address, float value)
{
    int *bits = (int *)address;
    int seen = atomicOr(bits, 0), assumed;
    do {
        assumed = seen;
        seen = atomicCAS(bits, assumed, __float_as_int(fmaxf(value, __int_as_float(assumed))));
    } while (seen != assumed);
    return __int_as_float(seen);
}

__global__ void maximum_by_swapping(const float *values, const int *groups, float *maxima)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicMaxFloat(&maxima[groups[i]], values[i]);
}

__global__ void tally_atomically(const int *in, int *ints, unsigned *counters, double *sum)
{
    const int value = in[blockIdx.x * blockDim.x + threadIdx.x];
    atomicSub(&ints[0], value);
    atomicMin(&ints[1], value);
    atomicMax(&ints[2], value);
    atomicXor(&ints[3], value);
    atomicOr(&ints[4], 1 << (value & 14));
    atomicAnd(&ints[5], ~(1 << (value & 13)));
    atomicAdd(&ints[6], atomicExch(&ints[7], 5));
    atomicInc(&counters[0], 99);
    atomicDec(&counters[1], 99);
    atomicAdd_system(&counters[2], 3);
    atomicAdd_block(&counters[3 + blockIdx.x], 1);
    atomicAdd(sum, value * 0.5);
}
