// The gather/scatter kernel. Its blocks carry out copy descriptors between the pinned pool and the
// device, so that one launch does the work of many transfers. It is compiled into every program, so
// its code is kept small.

template <class Word>
__device__ inline void penstock_move_word(unsigned long long to, unsigned long long from,
                                          bool zeroes)
{
    *reinterpret_cast<Word *>(to) = zeroes ? Word{} : *reinterpret_cast<const Word *>(from);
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
    unsigned alignment = unsigned(descriptor.to | descriptor.from) | descriptor.width |
                         descriptor.to_gap | descriptor.from_gap;
    // The widest word that the alignment allows comes first, and narrower ones move the rest.
    unsigned done = 0;
#pragma unroll 1
    for (unsigned unit = sizeof(uint4); unit > 0; unit /= 4) {
        unsigned end = alignment & (unit - 1) ? done : size & -unit;
#pragma unroll 1
        for (unsigned at = done + threadIdx.x * unit; at < end;
             at += PENSTOCK_MOVE_THREADS * unit) {
            unsigned long long row = descriptor.width ? at / descriptor.width : 0;
            unsigned long long to = descriptor.to + at + row * descriptor.to_gap;
            unsigned long long from = descriptor.from + at + row * descriptor.from_gap;
            if (unit == sizeof(uint4))
                penstock_move_word<uint4>(to, from, !descriptor.from);
            else if (unit == sizeof(unsigned))
                penstock_move_word<unsigned>(to, from, !descriptor.from);
            else
                penstock_move_word<char>(to, from, !descriptor.from);
        }
        done = end;
    }
}

// The load has to acquire, or the block could go on to read a batch's inputs from a stale cache.
__device__ inline unsigned long long penstock_poll(const unsigned long long *word)
{
    unsigned long long value;
    asm volatile("ld.acquire.sys.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
    return value;
}

__device__ inline unsigned long long penstock_nanoseconds()
{
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

// Waits for the block's part of the next message.
__device__ inline void penstock_receive(const penstock_move_table &table, unsigned *descriptor)
{
    constexpr unsigned descriptor_words = sizeof(penstock_copy_descriptor) / sizeof(unsigned);
    auto *inbox = reinterpret_cast<penstock_inbox *>(table.inbox);
    unsigned tag = inbox->tags[blockIdx.x] + 1;
    __syncthreads();
    if (threadIdx.x == 0)
        inbox->tags[blockIdx.x] = tag;
    bool has_descriptor = blockIdx.x < table.count;
    unsigned start = blockIdx.x * descriptor_words;
    unsigned count = has_descriptor              ? descriptor_words
                     : blockIdx.x == table.count ? unsigned(table.word_count) - start
                                                 : 0;
    const unsigned long long *from =
        reinterpret_cast<penstock_mailbox *>(table.mailbox)->messages[tag % 2] + start;
    unsigned *to = has_descriptor ? descriptor : inbox->message + start;
    unsigned long long end = penstock_nanoseconds() + PENSTOCK_MAILBOX_TIMEOUT;
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < count; i += PENSTOCK_MOVE_THREADS) {
        unsigned long long word;
        do
            word = penstock_poll(from + i);
        while (int(unsigned(word >> 32) - tag) < 0 && penstock_nanoseconds() < end);
        to[i] = word >> 32 == tag ? unsigned(word) : 0;
    }
}

extern "C" __global__ void __launch_bounds__(PENSTOCK_MOVE_THREADS)
    penstock_move(penstock_move_table table)
{
    constexpr unsigned vectors = sizeof(penstock_copy_descriptor) / sizeof(uint4);
    __shared__ uint4 copy[vectors];
    if (table.mailbox)
        penstock_receive(table, reinterpret_cast<unsigned *>(copy));
#pragma unroll 1
    for (unsigned i = blockIdx.x; i < table.count; i += gridDim.x) {
        // The table can be in host memory, so the block reads each descriptor only once.
        unsigned index = i + table.first - (i + table.first < table.count ? 0 : table.count);
        if (threadIdx.x < vectors && !table.mailbox)
            copy[threadIdx.x] =
                reinterpret_cast<const uint4 *>(table.descriptors)[index * vectors + threadIdx.x];
        __syncthreads();
        penstock_copy_descriptor descriptor = *reinterpret_cast<penstock_copy_descriptor *>(copy);
        bool is_marker = descriptor.size == 0 && descriptor.to != 0;
        if (is_marker && threadIdx.x == 0)
            *reinterpret_cast<volatile unsigned *>(descriptor.to) = unsigned(descriptor.from);
        penstock_move_range(descriptor);

        // After the barrier, one thread's fence covers the stores of all threads.
        __syncthreads();
        if (threadIdx.x == 0 && (is_marker || descriptor.is_awaited)) {
            __threadfence_system();
            auto *original = reinterpret_cast<penstock_copy_descriptor *>(table.originals) + index;
            if (descriptor.is_awaited)
                *reinterpret_cast<volatile unsigned *>(&original->is_awaited) = 0;
        }
    }
}
