// Kernels whose blocks stage data in shared memory.

#define TILE 16

__global__ void tiled_product(const float *A, const float *B, int M, int K, int N, float *C)
{
    __shared__ float As[TILE][TILE];
    __shared__ float Bs[TILE][TILE];

    int tx = threadIdx.x, ty = threadIdx.y;
    int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
    float value = 0;
    for (int phase = 0; phase < (K + TILE - 1) / TILE; ++phase) {
        As[ty][tx] = row < M && phase * TILE + tx < K ? A[row * K + phase * TILE + tx] : 0.0f;
        Bs[ty][tx] = col < N && phase * TILE + ty < K ? B[(phase * TILE + ty) * N + col] : 0.0f;
        __syncthreads();
        for (int k = 0; k < TILE; ++k)
            value += As[ty][k] * Bs[k][tx];
        __syncthreads();
    }
    if (row < M && col < N)
        C[row * N + col] = value;
}

constexpr int kSide = 32, kRowsAtOnce = 8;

__global__ void padded_transpose(const int *in, int *out)
{
    __shared__ int tile[kSide][kSide + 1];
    const int width = gridDim.x * kSide, height = gridDim.y * kSide;

    for (int j = threadIdx.y; j < kSide; j += kRowsAtOnce)
        tile[j][threadIdx.x] =
            in[(blockIdx.y * kSide + j) * width + blockIdx.x * kSide + threadIdx.x];
    __syncthreads();
    for (int j = threadIdx.y; j < kSide; j += kRowsAtOnce)
        out[(blockIdx.x * kSide + j) * height + blockIdx.y * kSide + threadIdx.x] =
            tile[threadIdx.x][j];
}

enum { RADIUS = 3, SPAN = 64 };

__global__ void stencil_with_halos(const int *padded, int *out)
{
    static __shared__ int window[SPAN + 2 * RADIUS];
    const int *in = padded + RADIUS;
    int global = threadIdx.x + blockIdx.x * blockDim.x;
    int local = threadIdx.x + RADIUS;

    window[local] = in[global];
    if (threadIdx.x < RADIUS) {
        window[local - RADIUS] = in[global - RADIUS];
        window[local + SPAN] = in[global + SPAN];
    }
    __syncthreads();

    int result = 0;
    for (int offset = -RADIUS; offset <= RADIUS; offset++)
        result += offset * window[local + offset];
    out[global] = result;
}

__device__ __constant__ int weights[3][3] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};

// The threads on a block's rim only load, so blocks overlap.
__global__ void convolve(const unsigned char *image, int width, int height, int *out)
{
    __shared__ unsigned char patch[12][12];
    int x = blockIdx.x * 10 + threadIdx.x - 1, y = blockIdx.y * 10 + threadIdx.y - 1;
    patch[threadIdx.y][threadIdx.x] =
        image[min(max(y, 0), height - 1) * width + min(max(x, 0), width - 1)];
    __syncthreads();

    if (threadIdx.x - 1 >= 10 || threadIdx.y - 1 >= 10 || x >= width || y >= height)
        return;
    int sum = 0;
    for (int dy = 0; dy < 3; dy++)
        for (int dx = 0; dx < 3; dx++)
            sum += weights[dy][dx] * patch[threadIdx.y + dy - 1][threadIdx.x + dx - 1];
    out[y * width + x] = sum;
}

__device__ float3 attract(float4 self, float4 other, float3 pull)
{
    float3 r = {other.x - self.x, other.y - self.y, other.z - self.z};
    float inverse = rsqrtf(r.x * r.x + r.y * r.y + r.z * r.z + 0.25f);
    float s = other.w * inverse * inverse * inverse;
    return make_float3(pull.x + r.x * s, pull.y + r.y * s, pull.z + r.z * s);
}

__global__ void n_body(const float4 *bodies, float3 *accelerations)
{
    extern __shared__ float4 nearby[];
    const int self = blockIdx.x * blockDim.x + threadIdx.x;
    float3 pull = {0.0f, 0.0f, 0.0f};
    for (int tile = 0; tile < gridDim.x; tile++) {
        nearby[threadIdx.x] = bodies[tile * blockDim.x + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < blockDim.x; j++)
            pull = attract(bodies[self], nearby[j], pull);
        __syncthreads();
    }
    accelerations[self] = pull;
}

template <class T> __device__ inline void swap(T &a, T &b)
{
    T kept = a;
    a = b;
    b = kept;
}

__global__ void bitonic_sort(const int *in, int *out)
{
    extern __shared__ int keys[];
    const unsigned tid = threadIdx.x;
    keys[tid] = in[blockIdx.x * blockDim.x + tid];
    __syncthreads();

    for (unsigned k = 2; k <= blockDim.x; k *= 2)
        for (unsigned j = k / 2; j > 0; j /= 2) {
            unsigned partner = tid ^ j;
            if (partner > tid && (keys[tid] > keys[partner]) == ((tid & k) == 0))
                swap(keys[tid], keys[partner]);
            __syncthreads();
        }
    out[blockIdx.x * blockDim.x + tid] = keys[tid];
}

template <typename T> __device__ T *dynamic_memory()
{
    extern __shared__ __align__(16) unsigned char untyped[];
    return reinterpret_cast<T *>(untyped);
}

template <typename T> __device__ T from_mirror_thread(T value)
{
    T *values = dynamic_memory<T>();
    values[threadIdx.x] = value;
    __syncthreads();
    value = values[blockDim.x - 1 - threadIdx.x];
    __syncthreads();
    return value;
}

__global__ void reverse_two_types(const int *in, int *ints, double *halves)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    ints[i] = from_mirror_thread(in[i]);
    halves[i] = from_mirror_thread(in[i] / 2.0);
}

// All dynamic arrays start at one address, and a static one lies apart from them.
__global__ void carve_shared_memory(const int *in, int *out)
{
    extern __shared__ int words[];
    extern __shared__ short shorts[];
    __shared__ struct {
        int first, last;
    } ends;
    const int t = threadIdx.x, n = blockDim.x;
    in += blockIdx.x * n;

    words[t] = in[t];
    shorts[2 * n + t] = t;
    if (t == 0)
        ends = {in[0], in[n - 1]};
    __syncthreads();
    const short *after_words = (short *)&words[n];
    out[blockIdx.x * n + t] = words[after_words[(t + 1) % n]] + ends.first - 2 * ends.last;
}

__global__ void return_before_barrier(const int *in, int n, int *differences)
{
    __shared__ int staged[128];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    staged[threadIdx.x] = in[i];
    __syncthreads();
    bool is_last = threadIdx.x == blockDim.x - 1 || i == n - 1;
    differences[i] = staged[is_last ? 0 : threadIdx.x + 1] - staged[threadIdx.x];
}

__global__ void histogram(const unsigned char *bytes, long size, unsigned int *bins)
{
    __shared__ unsigned int local_bins[256];
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x)
        local_bins[bin] = 0;
    __syncthreads();

    for (long i = threadIdx.x + blockIdx.x * blockDim.x; i < size; i += blockDim.x * gridDim.x)
        atomicAdd(&local_bins[bytes[i]], 1);
    __syncthreads();

    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x)
        atomicAdd(bins + bin, local_bins[bin]);
}

__global__ void turn_cubes(const int *in, int *out)
{
    __shared__ int cube[6][6][6];
    const auto [x, y, z] = uint3(threadIdx);
    const int i = (blockIdx.z * gridDim.y + blockIdx.y) * 216 + z * 36 + y * 6 + x;
    cube[z][y][x] = in[i];
    __syncthreads();
    out[i] = cube[x][z][y];
}
