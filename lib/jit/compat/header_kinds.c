#include "jit/compat/header_kinds.h"

#include "base/numbers.h"
#include "base/text.h"

bool ps_header_is_optional(const char *name)
{
    return ps_is_listed("builtin_types.h cuda.h cuda_runtime.h cuda_runtime_api.h "
                        "cuda_device_runtime_api.h device_types.h device_launch_parameters.h "
                        "driver_types.h library_types.h vector_functions.h vector_types.h iostream",
                        name, strlen(name));
}

bool ps_header_is_standard(const char *name)
{
    static const char of_cxx[] =
        "any atomic barrier bitset cerrno cfenv charconv chrono clocale codecvt compare concepts "
        "condition_variable csetjmp csignal cstdarg cstdbool cwchar cwctype deque exception "
        "execution filesystem format forward_list fstream future iomanip ios iosfwd istream latch "
        "list locale map memory memory_resource mutex numbers ostream queue random ranges ratio "
        "regex semaphore set shared_mutex source_location sstream stack stdexcept streambuf string "
        "string_view system_error thread typeindex typeinfo unordered_map unordered_set valarray "
        "variant vector version";
    static const char of_posix[] =
        "alloca.h complex.h dirent.h dlfcn.h err.h errno.h execinfo.h fcntl.h fenv.h getopt.h "
        "glob.h libgen.h locale.h malloc.h netdb.h poll.h pthread.h sched.h semaphore.h setjmp.h "
        "signal.h stdarg.h termios.h unistd.h wchar.h";
    return ps_is_listed(of_cxx, name, strlen(name)) || ps_is_listed(of_posix, name, strlen(name)) ||
           ps_starts_with_listed(name, "arpa/ bits/ linux/ netinet/ sys/");
}

bool ps_header_is_for_host(const char *name)
{
    static const char of_toolkit[] =
        "channel_descriptor.h common_functions.h crt/ cublas cuda/stream_ref driver_functions.h "
        "cuda_egl cuda_gl cuda_d3d cuda_occupancy cuda_profiler_api cuda_stdint cuda_surface_types "
        "cuda_texture_types cuda_vdpau cudaEGL cudaGL cudaProfiler cudaTypedefs cudaVDPAU "
        "cudalibxt cudnn cufft cufile cupti curand.h curand_mtgp32_host cusolver cusparse cutensor "
        "device_atomic_functions. device_double_functions. device_functions. host_config.h "
        "host_defines.h math_functions. nccl npp nvblas nvJitLink nvjpeg nvml.h nvrtc.h nvToolsExt "
        "nvtx sm_20_ sm_30_ sm_32_ sm_35_ sm_60_ sm_61_ surface_functions.h surface_indirect_ "
        "surface_types.h texture_fetch_ texture_indirect_ texture_types.h cub/device/ "
        "cub/util_allocator";
    static const char of_others[] = "ATen/ c10/ conio.h EGL/ GL/ GLFW/ gtest/ mpi.h omp.h opencv2/ "
                                    "pybind11/ Python.h torch/ windows.h Windows.h";
    return ps_starts_with_listed(name, of_toolkit) || ps_starts_with_listed(name, of_others);
}

const char *ps_header_missing_cpu_feature(const char *name)
{
    static const char *const features[][2] = {
        {"cuda_fp", "floats of fewer than 16 bits"},
        {"cub/", "CUB"},
        {"thrust/", "iterators or tuples of Thrust"},
        {"cuda/ nv/", "libcu++"},
        {"mma.h", "tensor cores"},
        {"curand", "cuRAND"},
        {"cublas cudnn nccl.h", "cuBLAS, cuDNN or NCCL"},
        {"cuda_pipeline", "asynchronous copies"},
        {"cuda_awbarrier", "asynchronous barriers"},
    };
    for (size_t i = 0; i < PS_LENGTH(features); i++)
        if (ps_starts_with_listed(name, features[i][0]))
            return features[i][1];
    return NULL;
}
