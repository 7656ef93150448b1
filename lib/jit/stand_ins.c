#include "jit/stand_ins.h"

#include "base/numbers.h"
#include "base/text.h"
#include "jit/preludes.h"

/* The prelude has what is in these. */
#define NOTHING "\n"
#define STD_NAMES "#include <penstock-std-names.cuh>\n"
#define FROM_LIBCUXX(name)                                                                         \
    STD_NAMES "#include <cuda/std/" name ">\nnamespace std { using namespace ::cuda::std; }\n"

const struct ps_stand_in ps_gpu_stand_ins[] = {
    {"assert.h", NOTHING},
    {"float.h", NOTHING},
    {"inttypes.h", NOTHING},
    {"limits.h", NOTHING},
    {"math.h", NOTHING},
    {"stdbool.h", NOTHING},
    {"stddef.h", NOTHING},
    {"stdint.h", NOTHING},
    {"stdio.h", NOTHING},
    {"stdlib.h", NOTHING},
    {"string.h", NOTHING},
    {"time.h", NOTHING},
    {"sys/types.h", NOTHING},
    {"cassert", NOTHING},
    {"cfloat", NOTHING},
    {"climits", NOTHING},
    {"ctime", NOTHING},
    {"initializer_list", NOTHING},
    {"new", NOTHING},
    {"algorithm", STD_NAMES},
    {"cinttypes", STD_NAMES},
    {"cmath", STD_NAMES},
    {"cstddef", STD_NAMES},
    {"cstdint", STD_NAMES},
    {"cstdio", STD_NAMES},
    {"cstdlib", STD_NAMES},
    {"cstring", STD_NAMES},
    {"array", FROM_LIBCUXX("array")},
    {"functional", FROM_LIBCUXX("functional")},
    {"limits", FROM_LIBCUXX("limits")},
    {"tuple", FROM_LIBCUXX("tuple")},
    {"type_traits", FROM_LIBCUXX("type_traits")},
    {"utility", FROM_LIBCUXX("utility")},
    {"penstock-std-names.cuh", ps_nvrtc_std_names},
    {"cub/cub.cuh", ps_nvrtc_cub},
    {NULL, NULL},
};

const struct ps_stand_in *ps_find_stand_in(const char *name)
{
    const struct ps_stand_in *each = ps_gpu_stand_ins;
    while (each->name && strcmp(each->name, name) != 0)
        each++;
    return each->name ? each : NULL;
}

bool ps_header_is_needless(const char *name)
{
    return ps_is_listed("cuda.h cuda_runtime.h cuda_runtime_api.h device_functions.h "
                        "device_atomic_functions.h device_launch_parameters.h math_functions.h "
                        "vector_functions.h vector_types.h",
                        name, strlen(name));
}

const char *ps_cpu_lacks_for(const char *name)
{
    static const char *const features[][2] = {
        {"cuda_fp", "half precision or smaller floats"},
        {"cuda_bf16", "bfloat16"},
        {"cooperative_groups", "cooperative groups"},
        {"cub/", "CUB"},
        {"thrust/", "Thrust"},
        {"cuda/", "libcu++"},
        {"mma.h", "tensor cores"},
        {"curand", "cuRAND"},
        {"cuComplex", "cuComplex"},
        {"cuda_pipeline", "asynchronous copies"},
        {"cuda_awbarrier", "asynchronous barriers"},
    };
    for (size_t i = 0; i < PS_LENGTH(features); i++)
        if (ps_starts_with(name, features[i][0]))
            return features[i][1];
    return NULL;
}
