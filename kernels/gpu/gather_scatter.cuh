// The gather/scatter kernel. Its blocks carry out copy descriptors between the pinned pool and the
// device, so that one launch does the work of many transfers. It is compiled into every program, so
// its code is kept small.

// A load from the host takes microseconds, so several are under way before the first store.
__device__ inline unsigned penstock_move_vectors(const penstock_copy_descriptor &descriptor,
                                                 unsigned size)
{
    constexpr unsigned step = PENSTOCK_MOVE_THREADS, at_once = 4;
    unsigned count = size / sizeof(uint4);
#pragma unroll 1
    for (unsigned first = threadIdx.x; first < count; first += at_once * step) {
        uint4 held[at_once] = {};
#pragma unroll
        for (unsigned i = 0; i < at_once; i++)
            if (descriptor.from && first + i * step < count)
                held[i] = reinterpret_cast<const uint4 *>(descriptor.from)[first + i * step];
#pragma unroll
        for (unsigned i = 0; i < at_once; i++)
            if (first + i * step < count)
                reinterpret_cast<uint4 *>(descriptor.to)[first + i * step] = held[i];
    }
    return count * sizeof(uint4);
}

__device__ inline void penstock_move_range(const penstock_copy_descriptor &descriptor)
{
    unsigned size = descriptor.size;
    if (descriptor.element_size) {
        unsigned long long length = *reinterpret_cast<const unsigned long long *>(
            descriptor.from + descriptor.length_ahead);
        unsigned long long end = (length < ~0U ? length : ~0U) * descriptor.element_size;
        unsigned long long left =
            end > descriptor.offset_in_range ? end - descriptor.offset_in_range : 0;
        size = left < size ? unsigned(left) : size;
    }
    unsigned addresses = unsigned(descriptor.to | descriptor.from);
    unsigned done = addresses % sizeof(uint4) == 0 && !descriptor.width
                        ? penstock_move_vectors(descriptor, size)
                        : 0;
    bool has_words =
        (addresses | size | descriptor.width | descriptor.to_gap | descriptor.from_gap) % 4 == 0;
    unsigned unit = has_words ? 4 : 1;
#pragma unroll 1
    for (unsigned at = done + threadIdx.x * unit; at < size; at += PENSTOCK_MOVE_THREADS * unit) {
        unsigned long long row = descriptor.width ? at / descriptor.width : 0;
        auto *to = reinterpret_cast<char *>(descriptor.to + at + row * descriptor.to_gap);
        auto *from = reinterpret_cast<char *>(descriptor.from + at + row * descriptor.from_gap);
        if (has_words)
            *reinterpret_cast<int *>(to) = descriptor.from ? *reinterpret_cast<int *>(from) : 0;
        else
            *to = descriptor.from ? *from : 0;
    }
}

extern "C" __global__ void __launch_bounds__(PENSTOCK_MOVE_THREADS)
    penstock_move(penstock_move_table table)
{
    constexpr unsigned vectors = sizeof(penstock_copy_descriptor) / sizeof(uint4);
    __shared__ uint4 copy[vectors];
#pragma unroll 1
    for (unsigned i = blockIdx.x; i < table.count; i += gridDim.x) {
        // The table is in host memory, so the block reads each descriptor only once.
        unsigned index = i + table.first;
        auto *original = reinterpret_cast<penstock_copy_descriptor *>(table.descriptors) +
                         (index < table.count ? index : index - table.count);
        if (threadIdx.x < vectors)
            copy[threadIdx.x] = reinterpret_cast<const uint4 *>(original)[threadIdx.x];
        __syncthreads();
        penstock_copy_descriptor descriptor = *reinterpret_cast<penstock_copy_descriptor *>(copy);
        if (descriptor.size == 0 && threadIdx.x == 0)
            *reinterpret_cast<volatile unsigned *>(descriptor.to) = unsigned(descriptor.from);
        penstock_move_range(descriptor);

        // After the barrier, one thread's fence covers the stores of all threads.
        __syncthreads();
        if (threadIdx.x == 0 && (descriptor.size == 0 || descriptor.is_awaited)) {
            __threadfence_system();
            if (descriptor.is_awaited)
                *reinterpret_cast<volatile unsigned *>(&original->is_awaited) = 0;
        }
    }
}
