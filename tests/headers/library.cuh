// Known results of what C's and C++'s libraries and Thrust give both devices. Each kernel sets *y
// to 1. The inputs depend on *y, which is 0, so that the compiler cannot work the results out.
#include <algorithm>
#include <complex>
#include <cstring>
#include <ctype.h>
#include <numeric>
#include <thrust/binary_search.h>
#include <thrust/complex.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

// A source's own function wins, even where the standard one would fit better.
__device__ char tolower(char)
{
    return '?';
}

#ifndef PENSTOCK_CPU
__device__ size_t strnlen(const char *, size_t size)
{
    return size;
}
#endif

__global__ void text(int *y)
{
    char line[24] = " -0x1fz, Ok", copy[24], *end;
    line[12] = *y;
    const char *at = line + *y;
    assert(std::strlen(at) == 11 && strnlen(at, 3) == 3 && tolower(65) == '?');
    assert(memcmp(at, " -1", 2) == 0 && memcmp(at, " -1", 3) < 0 && strcmp(at, " \xe9") < 0);
    assert(strcasecmp(at + 9, "oK") == 0 && strncmp(at, " -0y", 4) < 0);
    assert(strchr(at, 'z') == at + 6 && strrchr(at, ' ') == at + 8 && !memchr(at, 'O', 9));
    assert(strstr(at, ", O") == at + 7 && strspn(at, "0- ") == 3 && strpbrk(at, "kf") == at + 5);
    assert(isspace(at[0]) && ispunct(at[1]) && isxdigit(at[5]) && toupper(at[6]) == 'Z');
    assert(strtol(at, &end, 0) == -31 && end == at + 6 && atoi(at + 4) == 1);
    assert(strtoll("-99999999999999999999" + *y, nullptr, 10) == LLONG_MIN);
    strncat(strcpy(copy, at + 9), at, 2);
    memmove(copy + 1, copy, 5);
    assert(std::equal(copy, copy + 6 + *y, "OOk -"));
    div_t parts = div(-7 + *y, 2);
    assert(parts.quot == -3 && parts.rem == -1 && __builtin_popcount(at[6]) == 5);
    assert(((__int128)(LLONG_MAX - *y) * 12 >> 64) == 5);
    *y = 1;
}

__device__ int compare(const void *one, const void *other)
{
    return *(const int *)one - *(const int *)other;
}

enum { COUNT = 13 };

// Gives 0 to 12 in no order.
__device__ void shuffle(int *items, int zero)
{
    for (int i = 0; i < COUNT; i++)
        items[i] = (5 * i + 3 + zero) % COUNT;
}

__global__ void algorithms(int *y)
{
    int items[COUNT], ranks[COUNT], *end = items + COUNT + *y, seven = 7;
    std::iota(ranks, ranks + COUNT, 0);
    shuffle(items, *y);
    assert(*std::max_element(items, end) == 12 && std::accumulate(items, end, 100) == 178);
    qsort(items, end - items, sizeof *items, compare);
    assert(std::equal(items, end, ranks));
    assert(bsearch(&seven, items, end - items, sizeof *items, compare) == items + 7);
    std::stable_sort(items, end, [](int one, int other) { return one % 3 < other % 3; });
    assert(items[4] == 12 && items[5] == 1 && items[12] == 11);
    assert(std::max({*y, 4, 2}) == 4 && std::count(items, end, 12) == 1);
    *y = 1;
}

__global__ void thrust_algorithms(int *y)
{
    int keys[COUNT], values[COUNT], *end = keys + COUNT + *y;
    shuffle(keys, *y);
    thrust::sequence(thrust::seq, values, values + COUNT);
    thrust::sort_by_key(thrust::seq, keys, end, values);
    assert(values[3] == 0 && values[8] == 1 && thrust::is_sorted(thrust::seq, keys, end));
    assert(thrust::lower_bound(thrust::seq, keys, end, 4.5) == keys + 5);
    assert(!thrust::binary_search(thrust::seq, keys, end, 13));
    assert(thrust::reduce(thrust::device, keys, end) == 78);
    thrust::exclusive_scan(thrust::seq, keys, end, keys);
    assert(keys[12] == 66 && thrust::unique(thrust::seq, keys, end) == end - 1);
    thrust::sort(thrust::seq, keys, end, thrust::greater<int>());
    assert(keys[1] == 66 && keys[12] == 0);
    *y = 1;
}

static_assert(alignof(std::complex<float>) == 4 && alignof(thrust::complex<float>) == 8);

template <class Complex> __device__ void use_complex(float zero)
{
    Complex z(3 + zero, 4), root = sqrt(-z);
    assert(z * conj(z) == 25.f && (2.f * z - 1.f).real() == 5 && norm(z) == 25);
    assert(norm(root - Complex(1, -2)) < 1e-10f && norm(z / root - Complex(-1, 2)) < 1e-10f);
}

__global__ void complex_numbers(int *y)
{
    use_complex<std::complex<float>>(*y);
    use_complex<thrust::complex<float>>(*y);
    *y = 1;
}

__global__ void overrun(int *y)
{
    *y = -1;
    *y = strlen((char *)y);
}
