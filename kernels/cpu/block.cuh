// Runs a kernel for the threads of a block, for the cpu device's entry points.

// An aligned copy of a parameter, whose type need not have a default constructor.
template <class T> struct penstock_argument {
    alignas(T) unsigned char bytes[sizeof(T)];

    explicit penstock_argument(const void *value)
    {
        memcpy(bytes, value, sizeof(T));
    }
    const T &get() const
    {
        return *reinterpret_cast<const T *>(bytes);
    }
};

// Inlining all the way down makes the kernel a known function, which can join the innermost loop.
template <class... T>
__attribute__((always_inline)) inline void penstock_each_thread(void (*kernel)(T...),
                                                                unsigned first, T... values)
{
    unsigned row = first / blockDim.x;
    unsigned x = first % blockDim.x, y = row % blockDim.y;
    for (unsigned z = row / blockDim.y; z < blockDim.z; z++, y = 0)
        for (; y < blockDim.y; y++, x = 0)
            for (; x < blockDim.x; x++) {
                threadIdx = {x, y, z};
                kernel(values...);
                if (penstock_has_waited)
                    return;
            }
}

template <class... T, size_t... Index>
__attribute__((always_inline)) inline void penstock_unpack(void (*kernel)(T...),
                                                           const penstock_cpu_block *block,
                                                           std::index_sequence<Index...>)
{
    penstock_each_thread<T...>(kernel, block->started,
                               penstock_argument<T>(block->params[Index]).get()...);
}

template <class... T>
__attribute__((always_inline)) inline void penstock_run_block(void (*kernel)(T...),
                                                              penstock_cpu_block *block)
{
    if (block->started == 0) {
        gridDim = {block->grid[0], block->grid[1], block->grid[2]};
        blockDim = {block->size[0], block->size[1], block->size[2]};
        blockIdx = {block->index[0], block->index[1], block->index[2]};
        penstock_block = block;
        penstock_ran_to_end = false;
    }
    penstock_has_waited = false;
    penstock_unpack(kernel, block, std::index_sequence_for<T...>());
    block->ran_to_end = penstock_ran_to_end;
}

// It is linked in only if there is an `extern __shared__` array.
extern "C" __attribute__((weak, visibility("hidden"))) unsigned char *
penstock_find_dynamic_shared();
