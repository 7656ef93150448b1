// CUDA's vector types, for the cpu device.

// Sizes and alignments are CUDA's, so that a struct has one layout on both devices.
#define PENSTOCK_VECTORS(name, T)                                                                  \
    struct name##1                                                                                 \
    {                                                                                              \
        T x;                                                                                       \
    };                                                                                             \
    struct alignas(2 * sizeof(T)) name##2                                                          \
    {                                                                                              \
        T x, y;                                                                                    \
    };                                                                                             \
    struct name##3                                                                                 \
    {                                                                                              \
        T x, y, z;                                                                                 \
    };                                                                                             \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4                                     \
    {                                                                                              \
        T x, y, z, w;                                                                              \
    };                                                                                             \
    inline name##1 make_##name##1(T x)                                                             \
    {                                                                                              \
        return {x};                                                                                \
    }                                                                                              \
    inline name##2 make_##name##2(T x, T y)                                                        \
    {                                                                                              \
        return {x, y};                                                                             \
    }                                                                                              \
    inline name##3 make_##name##3(T x, T y, T z)                                                   \
    {                                                                                              \
        return {x, y, z};                                                                          \
    }                                                                                              \
    inline name##4 make_##name##4(T x, T y, T z, T w)                                              \
    {                                                                                              \
        return {x, y, z, w};                                                                       \
    }
PENSTOCK_VECTORS(char, signed char)
PENSTOCK_VECTORS(uchar, unsigned char)
PENSTOCK_VECTORS(short, short)
PENSTOCK_VECTORS(ushort, unsigned short)
PENSTOCK_VECTORS(int, int)
PENSTOCK_VECTORS(uint, unsigned)
PENSTOCK_VECTORS(long, long)
PENSTOCK_VECTORS(ulong, unsigned long)
PENSTOCK_VECTORS(longlong, long long)
PENSTOCK_VECTORS(ulonglong, unsigned long long)
PENSTOCK_VECTORS(float, float)
PENSTOCK_VECTORS(double, double)
#undef PENSTOCK_VECTORS

// CUDA 13 prefers these to double4 and the other vectors of 32 bytes.
#define PENSTOCK_ALIGNED_VECTOR(name, T, bytes)                                                    \
    struct alignas(bytes) name {                                                                   \
        T x, y, z, w;                                                                              \
    };                                                                                             \
    inline name make_##name(T x, T y, T z, T w)                                                    \
    {                                                                                              \
        return {x, y, z, w};                                                                       \
    }
#define PENSTOCK_ALIGNED_VECTORS(name, T)                                                          \
    PENSTOCK_ALIGNED_VECTOR(name##_16a, T, 16)                                                     \
    PENSTOCK_ALIGNED_VECTOR(name##_32a, T, 32)
PENSTOCK_ALIGNED_VECTORS(long4, long)
PENSTOCK_ALIGNED_VECTORS(ulong4, unsigned long)
PENSTOCK_ALIGNED_VECTORS(longlong4, long long)
PENSTOCK_ALIGNED_VECTORS(ulonglong4, unsigned long long)
PENSTOCK_ALIGNED_VECTORS(double4, double)
#undef PENSTOCK_ALIGNED_VECTORS
#undef PENSTOCK_ALIGNED_VECTOR

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z)
    {
    }
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z)
    {
    }
    constexpr operator uint3() const
    {
        return {x, y, z};
    }
};
