#include "device/cuda/driver.h"

#include "base/failure.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Older toolkits have no name for this error. */
enum { ERROR_TENSOR_MEMORY_LEAK = 721 };

static bool is_kernel_fault(CUresult result)
{
    switch ((int)result) {
    case ERROR_TENSOR_MEMORY_LEAK:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
        return true;
    default:
        return false;
    }
}

int ps_driver_check(const struct ps_driver *driver, CUresult result, const char *call,
                    int otherwise, struct ps_error *error)
{
    if (result == CUDA_SUCCESS)
        return 0;
    const char *name = NULL;
    const char *text = NULL;
    driver->GetErrorName(result, &name);
    driver->GetErrorString(result, &text);
    ps_error_set(error, otherwise, "%s (%s, %d)", text ? text : "unknown error",
                 name ? name : "no name", (int)result);
    error->driver_code = (int)result;

    /* A fault surfaces in whichever call comes next, so naming that call would mislead. */
    if (is_kernel_fault(result))
        return error->code = PENSTOCK_EFAULT;
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        error->code = PENSTOCK_ENOMEM;
    return ps_error_wrap(error, "%s", call);
}

static CUresult resolve_all(struct ps_driver *driver, PFN_cuGetProcAddress_v12000 resolve,
                            const char **missing)
{
#define ENTRY(name, version) {"cu" #name, offsetof(struct ps_driver, name)},
    static const struct {
        const char *name;
        size_t offset;
    } entries[] = {PS_DRIVER_CALLS(ENTRY)};
#undef ENTRY
    for (size_t i = 0; i < sizeof entries / sizeof *entries; i++) {
        void *address = NULL;
        *missing = entries[i].name;
        CUresult result = resolve(*missing, &address, PS_DRIVER_API_VERSION,
                                  CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL);
        if (result != CUDA_SUCCESS)
            return result;
        if (!address)
            return CUDA_ERROR_NOT_FOUND;
        memcpy((char *)driver + entries[i].offset, &address, sizeof address);
    }
#if CUDA_VERSION >= 12080
    void *address = NULL;
    if (resolve("cuMemcpyBatchAsync", &address, 12080, CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL) ==
        CUDA_SUCCESS)
        memcpy(&driver->MemcpyBatchAsync, &address, sizeof address);
#endif
    return CUDA_SUCCESS;
}

int ps_driver_load(struct ps_driver *driver, struct ps_error *error)
{
    /* Loading a kernel lazily would hold up every stream until the running kernels end, and with
     * them the upload that stops those. */
    if (setenv("CUDA_MODULE_LOADING", "EAGER", 1) != 0)
        return ps_fail_no_memory(error);
    /* The name without a version belongs to the toolkit, and is usually its stub. */
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return PS_FAIL(
            error, PENSTOCK_ENODEVICE,
            "no NVIDIA driver was found (%s): install one, or start the container with --gpus all",
            dlerror());
    PFN_cuGetProcAddress_v12000 resolve;
    *(void **)&resolve = dlsym(library, "cuGetProcAddress_v2");
    if (!resolve)
        return PS_FAIL(error, PENSTOCK_ESETUP,
                       "the NVIDIA driver is too old: install one for CUDA 12 or later");

    const char *missing;
    CUresult result = resolve_all(driver, resolve, &missing);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_STUB_LIBRARY)
        return PS_FAIL(error, PENSTOCK_ESETUP, "the NVIDIA driver does not provide %s (error %d)",
                       missing, (int)result);
    if (result == CUDA_SUCCESS)
        result = driver->Init(0);
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return PS_FAIL(error, PENSTOCK_ENODEVICE,
                       "libcuda.so.1 is the toolkit's stub and not a driver: take its folder off "
                       "the library path");
    if (result == CUDA_ERROR_NO_DEVICE) {
        const char *visible = getenv("CUDA_VISIBLE_DEVICES");
        return visible ? PS_FAIL(error, PENSTOCK_ENODEVICE,
                                 "no GPU is visible with CUDA_VISIBLE_DEVICES=\"%s\": unset it, or "
                                 "set it to a GPU that nvidia-smi -L lists",
                                 visible)
                       : PS_FAIL(error, PENSTOCK_ENODEVICE,
                                 "the NVIDIA driver sees no GPU: check that nvidia-smi lists one, "
                                 "and that this user or container can open /dev/nvidia*");
    }
    if (ps_driver_check(driver, result, "cuInit", PENSTOCK_ESETUP, error) == 0)
        return 0;
    ps_format_append(error->message, sizeof error->message, "%s",
                     result == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH
                         ? "; libcuda.so.1 is not of the kernel module's version: reboot after an "
                           "upgrade, or take the other copy off the library path"
                         : "; see whether nvidia-smi works, and reinstall the driver if not");
    return error->code;
}
