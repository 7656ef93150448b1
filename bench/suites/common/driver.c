#include "suites/common/driver.h"

#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

static CUdevice device;

void check_driver(CUresult result, const char *call)
{
    const char *name = NULL;
    if (result != CUDA_SUCCESS)
        die("%s: %s", call, cuGetErrorName(result, &name) == CUDA_SUCCESS ? name : "no driver");
}

void open_driver(void)
{
    CUcontext context = NULL;
    /* With the default of 8 work queues, more streams than that would wait for each other. */
    if (setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0) != 0)
        die("out of memory");
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
}

CUfunction compile_for_driver(const char *source, const char *kernel)
{
    int major = 0;
    int minor = 0;
    CHECK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    CHECK(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
    char architecture[32];
    (void)snprintf(architecture, sizeof architecture, "-arch=sm_%d%d", major, minor);

    nvrtcProgram program = NULL;
    size_t size = 0;
    if (nvrtcCreateProgram(&program, source, NULL, 0, NULL, NULL) != NVRTC_SUCCESS ||
        nvrtcCompileProgram(program, 1, (const char *[]){architecture}) != NVRTC_SUCCESS ||
        nvrtcGetCUBINSize(program, &size) != NVRTC_SUCCESS)
        die("NVRTC cannot compile %s", kernel);
    char *cubin = allocate(size);
    CUmodule module = NULL;
    CUfunction function = NULL;
    nvrtcGetCUBIN(program, cubin);
    CHECK(cuModuleLoadData(&module, cubin));
    CHECK(cuModuleGetFunction(&function, module, kernel));
    nvrtcDestroyProgram(&program);
    free(cubin);
    return function;
}

void *allocate_pinned(size_t size)
{
    void *memory = NULL;
    CHECK(cuMemHostAlloc(&memory, size, CU_MEMHOSTALLOC_DEVICEMAP));
    return memory;
}
