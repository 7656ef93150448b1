// Runs a kernel for each thread of a grid, for the cpu device's entry points.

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
__attribute__((always_inline)) inline void penstock_each_thread(void (*kernel)(T...), T... values)
{
    for (unsigned bz = 0; bz < gridDim.z; bz++)
        for (unsigned by = 0; by < gridDim.y; by++)
            for (unsigned bx = 0; bx < gridDim.x; bx++) {
                blockIdx = {bx, by, bz};
                for (unsigned z = 0; z < blockDim.z; z++)
                    for (unsigned y = 0; y < blockDim.y; y++)
                        for (unsigned x = 0; x < blockDim.x; x++) {
                            threadIdx = {x, y, z};
                            kernel(values...);
                        }
            }
}

template <class... T, size_t... Index>
__attribute__((always_inline)) inline void
penstock_unpack(void (*kernel)(T...), const void *const *params, std::index_sequence<Index...>)
{
    penstock_each_thread<T...>(kernel, penstock_argument<T>(params[Index]).get()...);
}

template <class... T>
__attribute__((always_inline)) inline void penstock_run_grid(void (*kernel)(T...),
                                                             const penstock_cpu_launch *launch)
{
    gridDim = {launch->grid[0], launch->grid[1], launch->grid[2]};
    blockDim = {launch->block[0], launch->block[1], launch->block[2]};
    penstock_unpack(kernel, launch->params, std::index_sequence_for<T...>());
}
