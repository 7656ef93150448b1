#include "jit/stand_ins.h"

#include "base/io.h"
#include "base/numbers.h"
#include "base/text.h"
#include "jit/preludes.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

/* The prelude has what is in these. */
#define NOTHING "\n"
#define STD_NAMES "#include <penstock-std-names.cuh>\n"
#define FROM_LIBCUXX(name)                                                                         \
    STD_NAMES "#include <cuda/std/" name ">\nnamespace std { using namespace ::cuda::std; }\n"

static const struct ps_stand_in stand_ins[] = {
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
    /* For the CUB of CUDA 12, which includes them and uses next to nothing. */
    {"iostream", NOTHING},
    {"iterator", FROM_LIBCUXX("iterator")},
    {"penstock-std-names.cuh", ps_nvrtc_std_names},
    {"cub/cub.cuh", ps_nvrtc_cub},
    {NULL, NULL},
};

const struct ps_stand_in *ps_find_stand_in(const char *name)
{
    const struct ps_stand_in *each = stand_ins;
    while (each->name && strcmp(each->name, name) != 0)
        each++;
    return each->name ? each : NULL;
}

int ps_write_stand_ins(const char *folder)
{
    int status = 0;
    for (const struct ps_stand_in *each = stand_ins; status == 0 && each->name; each++) {
        char path[PATH_MAX];
        const char *slash = strchr(each->name, '/');
        ps_format(path, sizeof path, "%s/%.*s", folder, slash ? (int)(slash - each->name) : 0,
                  each->name);
        if (slash && mkdir(path, S_IRWXU) != 0)
            return -errno;
        ps_format(path, sizeof path, "%s/%s", folder, each->name);
        status = ps_write_file(path, each->text, strlen(each->text));
    }
    return status;
}

bool ps_header_is_needless(const char *name)
{
    return ps_is_listed("cuda.h cuda_runtime.h cuda_runtime_api.h device_functions.h "
                        "device_atomic_functions.h device_launch_parameters.h math_functions.h "
                        "vector_functions.h vector_types.h iostream",
                        name, strlen(name));
}

bool ps_header_is_for_host(const char *name)
{
    return ps_ends_with(name, ".h") &&
           ps_starts_with_listed(name,
                                 "cublas cusparse cusolver cufft cudnn curand.h nccl.h nvml.h nvtx "
                                 "nvToolsExt cuda_profiler_api cuda_gl_interop thrust/");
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
    return ps_header_is_for_host(name) ? "libraries of the toolkit" : NULL;
}
