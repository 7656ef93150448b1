// Encodes a kernel's parameter types in the mangled name of penstock_signature<>. Only there do
// both NVRTC and a host compiler report types in full: PTX cannot tell int from unsigned. This file
// is compiled before the user's source, so that the user's macros cannot change it.

// The values match enum penstock_type.
template <class T, bool = __is_enum(T)> struct penstock_type_of {
    static constexpr int value = 0;
};
template <class T> struct penstock_type_of<T, true> : penstock_type_of<__underlying_type(T)> {
};

#define PENSTOCK_TYPE_IS(T, number)                                                                \
    template <> struct penstock_type_of<T, false> {                                                \
        static constexpr int value = number;                                                       \
    };
PENSTOCK_TYPE_IS(bool, 1)
PENSTOCK_TYPE_IS(char, '\xff' < 0 ? 2 : 3)
PENSTOCK_TYPE_IS(signed char, 2)
PENSTOCK_TYPE_IS(short, 2)
PENSTOCK_TYPE_IS(int, 2)
PENSTOCK_TYPE_IS(long, 2)
PENSTOCK_TYPE_IS(long long, 2)
PENSTOCK_TYPE_IS(unsigned char, 3)
PENSTOCK_TYPE_IS(unsigned short, 3)
PENSTOCK_TYPE_IS(unsigned, 3)
PENSTOCK_TYPE_IS(unsigned long, 3)
PENSTOCK_TYPE_IS(unsigned long long, 3)
PENSTOCK_TYPE_IS(char16_t, 3)
PENSTOCK_TYPE_IS(char32_t, 3)
PENSTOCK_TYPE_IS(float, 4)
PENSTOCK_TYPE_IS(double, 4)
#undef PENSTOCK_TYPE_IS

template <class T, class = void> struct penstock_size_of {
    static constexpr long value = 1;
};
template <class T> struct penstock_size_of<T, decltype(void(sizeof(T)))> {
    static constexpr long value = sizeof(T);
};
template <> struct penstock_size_of<void, void> {
    static constexpr long value = 1;
};

// The flags are PENSTOCK_PARAM_POINTER and PENSTOCK_PARAM_CONST.
template <class T> struct penstock_pointee {
    using element = T;
    static constexpr int flags = 1;
};
template <class T> struct penstock_pointee<const T> : penstock_pointee<T> {
    static constexpr int flags = 3;
};
template <class T> struct penstock_pointee<volatile T> : penstock_pointee<T> {
};
template <class T> struct penstock_pointee<const volatile T> : penstock_pointee<const T> {
};

template <class T> struct penstock_passing {
    using element = T;
    static constexpr int flags = 0;
};
template <class T> struct penstock_passing<T *> : penstock_pointee<T> {
};
template <class T> struct penstock_passing<T *__restrict__> : penstock_pointee<T> {
};
template <class T> struct penstock_passing<T &> : penstock_pointee<T> {
    static_assert(sizeof(T) == 0, "a kernel cannot take a reference: pass a value or a pointer");
};

template <int Type, int Flags, long ElementSize, int Alignment, class T> struct penstock_param {
};
template <class... Params> struct penstock_params {
};

template <class T, class Element = typename penstock_passing<T>::element>
using penstock_param_of =
    penstock_param<penstock_type_of<Element>::value, penstock_passing<T>::flags,
                   penstock_size_of<Element>::value, alignof(T), T>;

template <class... T>
__device__ penstock_params<penstock_param_of<T>...> penstock_describe(void (*)(T...));

// This replaces a struct, a union or an enum, which may have no name.
template <long Size> struct penstock_bytes {
    char bytes[Size];
};
template <class T, bool = __is_class(T) || __is_union(T), bool = __is_enum(T)>
struct penstock_nameless {
    using type = T;
};
template <class T> struct penstock_nameless<T, true, false> {
    using type = penstock_bytes<sizeof(T)>;
};
template <class T> struct penstock_nameless<const T, true, false> {
    using type = const penstock_bytes<sizeof(T)>;
};
template <class T> struct penstock_nameless<T, false, true> {
    using type = __underlying_type(T);
};
template <class T> struct penstock_nameless<const T, false, true> {
    using type = const __underlying_type(T);
};

// A variable is described as a pointer to its elements, or to void if those are pointers.
template <class T> struct penstock_elements {
    using params = penstock_params<penstock_param_of<T *>>;
    using nameless_params =
        penstock_params<penstock_param_of<typename penstock_nameless<T>::type *>>;
};
template <class T> struct penstock_elements<T &> : penstock_elements<T> {
};
template <class T> struct penstock_elements<T *> : penstock_elements<void> {
};
template <class T> struct penstock_elements<T *volatile> : penstock_elements<void> {
};
template <class T> struct penstock_elements<T *__restrict__> : penstock_elements<void> {
};
template <class T, decltype(sizeof 0) N> struct penstock_elements<T[N]> : penstock_elements<T> {
};

#ifdef __CUDACC_RTC__
// Selects the kernel when a __device__ function has the same name.
template <class... T> __device__ constexpr auto penstock_select(void (*kernel)(T...))
{
    return kernel;
}

template <int Index, class Params> __global__ void penstock_signature()
#else
template <int Index, class Params> void penstock_signature()
#endif
{
}
