#include "jit/headers/header_shims.h"

#include "base/bytes.h"
#include "base/io.h"
#include "base/text.h"
#include "jit/compat/header_kinds.h"
#include "jit/util/preludes.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

/* The prelude and the C library's functions cover the headers that use this. */
#define EMPTY "\n"
#define STD_NAMES "#include <penstock-std-names.cuh>\n"
#define FROM_LIBCUXX(name)                                                                         \
    STD_NAMES "#include <cuda/std/" name ">\nnamespace std { using namespace ::cuda::std; }\n"
#define FROM_LIBCUXX_IF_THERE(name)                                                                \
    "#if __has_include(<cuda/std/" name ">)\n" FROM_LIBCUXX(name) "#endif\n"
#define COMPLEX(space, aligned_parts)                                                              \
    "#pragma once\n#define PENSTOCK_NAMESPACE " space                                              \
    "\n#define PENSTOCK_ALIGNED_PARTS " aligned_parts "\n#include <penstock-complex.cuh>\n"

static const struct ps_header_shim for_both[] = {
    {"penstock-algorithms.cuh", ps_library_algorithms},
    {"penstock-complex.cuh", ps_library_complex},
    {"penstock-host-types.cuh", ps_library_host_types},
    {"penstock-thrust.cuh", ps_library_thrust},
    {"penstock-thrust-complex.cuh", COMPLEX("thrust", "2")},
    {NULL, NULL},
};

static const struct ps_header_shim for_gpu[] = {
    {"assert.h", EMPTY},
    {"ctype.h", EMPTY},
    {"float.h", EMPTY},
    {"inttypes.h", ps_nvrtc_inttypes},
    {"limits.h", EMPTY},
    {"math.h", EMPTY},
    {"memory.h", EMPTY},
    {"stdbool.h", EMPTY},
    {"stddef.h", EMPTY},
    {"stdint.h", EMPTY},
    {"stdio.h", EMPTY},
    {"stdlib.h", EMPTY},
    {"string.h", EMPTY},
    {"strings.h", EMPTY},
    {"time.h", EMPTY},
    {"sys/types.h", EMPTY},
    {"cassert", EMPTY},
    {"cctype", EMPTY},
    {"cfloat", EMPTY},
    {"climits", EMPTY},
    {"ctime", EMPTY},
    {"initializer_list", EMPTY},
    {"new", EMPTY},
    {"cinttypes", STD_NAMES "#include <inttypes.h>\n"},
    {"cmath", STD_NAMES},
    {"cstddef", STD_NAMES},
    {"cstdint", STD_NAMES},
    {"cstdio", STD_NAMES},
    {"cstdlib", STD_NAMES},
    {"cstring", STD_NAMES},
    {"algorithm", ps_nvrtc_std_algorithms},
    {"numeric", ps_nvrtc_std_numeric},
    /* libcu++'s complex is aligned more strictly than the host's, which would change layouts. */
    {"complex", STD_NAMES COMPLEX("std", "1")},
    {"array", FROM_LIBCUXX("array")},
    {"functional", FROM_LIBCUXX("functional")},
    {"limits", FROM_LIBCUXX("limits")},
    {"tuple", FROM_LIBCUXX("tuple")},
    {"type_traits", FROM_LIBCUXX("type_traits")},
    {"utility", FROM_LIBCUXX("utility")},
    {"bit", FROM_LIBCUXX_IF_THERE("bit")},
    {"optional", FROM_LIBCUXX_IF_THERE("optional")},
    {"span", FROM_LIBCUXX_IF_THERE("span")},
    /* CUDA 12's CUB includes these two, but uses almost nothing from them. */
    {"iostream", EMPTY},
    {"iterator", FROM_LIBCUXX("iterator")},
    {"penstock-std-names.cuh", ps_nvrtc_std_names},
    {"cub/cub.cuh", ps_nvrtc_cub},
    {NULL, NULL},
};

#define FROM_HOST(name)                                                                            \
    {                                                                                              \
        "cuda/std/" name, "#include <" name ">\nnamespace cuda::std { using namespace ::std; }\n"  \
    }

static const struct ps_header_shim for_cpu_alone[] = {
    {"cuda_fp16.h", ps_host_fp16},
    {"cuda_bf16.h", ps_host_bf16},
    {"cuComplex.h", ps_host_cu_complex},
    {"cufft.h",
     "#include <cuComplex.h>\ntypedef float cufftReal;\ntypedef double cufftDoubleReal;\n"
     "typedef float2 cufftComplex;\ntypedef double2 cufftDoubleComplex;\n"},
    {"math_constants.h", ps_host_math_constants},
    {"cooperative_groups.h", ps_host_cooperative_groups},
    {"cooperative_groups/reduce.h", ps_host_group_collectives},
    {"cooperative_groups/scan.h", "#include <cooperative_groups/reduce.h>\n"},
    {"cooperative_groups/memcpy_async.h", "#include <cooperative_groups/reduce.h>\n"},
    FROM_HOST("array"),
    FROM_HOST("cassert"),
    FROM_HOST("cfloat"),
    FROM_HOST("climits"),
    FROM_HOST("cmath"),
    FROM_HOST("cstddef"),
    FROM_HOST("cstdint"),
    FROM_HOST("functional"),
    FROM_HOST("limits"),
    FROM_HOST("tuple"),
    FROM_HOST("type_traits"),
    FROM_HOST("utility"),
    /* All of <algorithm> would clash with more of the source's names than nvcc's headers do. */
    {"penstock-std-names.cuh",
     "#include <cstddef>\n#include <cstdint>\n#include <cstdio>\n#include <cstring>\n"
     "#ifdef __GLIBCXX__\n#include <bits/stl_algobase.h>\n#else\n#include <algorithm>\n#endif\n"},
    {"penstock-intrinsics.cuh", ps_host_rare_intrinsics},
    /* This replaces a header that the cpu device lacks, so that a using-directive still compiles.
     */
    {PS_LACKING_HEADER,
     "namespace cub {}\nnamespace cuda::std {}\nnamespace nvcuda::wmma {}\nnamespace thrust {}\n"},
    {NULL, NULL},
};

static const struct ps_header_shim *find(const struct ps_header_shim *each, const char *name)
{
    while (each->name && strcmp(each->name, name) != 0)
        each++;
    return each->name ? each : NULL;
}

const struct ps_header_shim *ps_find_header_shim(const char *name)
{
    const struct ps_header_shim *shim = find(for_gpu, name);
    return shim ? shim : find(for_both, name);
}

bool ps_cpu_has_header(const char *name)
{
    return find(for_cpu_alone, name) ||
           (ps_find_header_shim(name) && !ps_is_listed("iostream cub/cub.cuh", name, strlen(name)));
}

const char *ps_substitute_header(const char *name, unsigned nvrtc_version)
{
    if (!ps_starts_with(name, "thrust/"))
        return name;
    const char *part = name + strlen("thrust/");
    if (strcmp(part, "complex.h") == 0)
        return "penstock-thrust-complex.cuh";
    /* NVRTC compiles these as they are, and the cpu device has no substitute for the first. */
    bool stays =
        ps_starts_with_listed(part, "iterator/ tuple.h type_traits/ zip_function.h") ||
        (nvrtc_version > 0 && ps_starts_with_listed(part, "detail/ pair.h version.h")) ||
        (nvrtc_version >= 1300 && ps_starts_with_listed(part, "advance.h distance.h functional.h"));
    return stays ? name : "penstock-thrust.cuh";
}

static int write_shim(const char *dir, const struct ps_header_shim *shim)
{
    char path[PATH_MAX];
    for (const char *slash = shim->name; (slash = strchr(slash + 1, '/'));) {
        ps_format(path, sizeof path, "%s/%.*s", dir, (int)(slash - shim->name), shim->name);
        if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
            return -errno;
    }
    /* The guard passes over the lines of a file whose name starts with a <. */
    struct ps_bytes text = {0};
    ps_bytes_printf(&text, "#line 1 \"<%s>\"\n%s", shim->name, shim->text);
    ps_format(path, sizeof path, "%s/%s", dir, shim->name);
    int status = text.failed ? -ENOMEM : ps_write_file(path, text.data, text.size);
    ps_bytes_free(&text);
    return status;
}

int ps_write_header_shims(const char *dir, bool for_cpu)
{
    const struct ps_header_shim *lists[] = {for_both, for_cpu ? for_cpu_alone : for_gpu};
    int status = 0;
    for (size_t i = 0; i < 2; i++)
        for (const struct ps_header_shim *each = lists[i]; status == 0 && each->name; each++)
            status = write_shim(dir, each);
    return status;
}
