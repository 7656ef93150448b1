// Each kernel gives the result of one round of scramble() in common/workload.c.
__device__ unsigned step(unsigned x)
{
    return x * 1664525U + 1013904223U;
}

__device__ void scramble_once(const uint4 *in, uint4 *out, unsigned count)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) {
        uint4 v = in[i];
        out[i] = make_uint4(step(v.x) | 1, step(v.y) | 1, step(v.z) | 1, step(v.w) | 1);
    }
}

// It stands for a kernel that is bound by latency: its blocks take time, but few of the GPU's
// units.
extern "C" __global__ void after_wait(const uint4 *in, uint4 *out, unsigned count,
                                      unsigned microseconds)
{
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < microseconds * 1000ULL);
    scramble_once(in, out, count);
}

extern "C" __global__ void with_state(const uint4 *in, uint4 *out, unsigned count, unsigned rounds,
                                      unsigned state[16])
{
    if (blockIdx.x == 0 && threadIdx.x < 16)
        state[threadIdx.x] = state[threadIdx.x] * 31 + in[threadIdx.x].x + rounds;
    scramble_once(in, out, count);
}

extern "C" __global__ void in_place(uint4 *data, unsigned count)
{
    scramble_once(data, data, count);
}
