#include "interop/tensor_type.h"

#include "base/failure.h"
#include "base/numbers.h"

/* By DLPack's code. */
static const struct {
    const char *name;
    bool has_any_bits; /* which then follow the name */
    uint32_t type;
    uint64_t sizes; /* those that are supported, in bytes, added up */
} codes[] = {
    [PENSTOCK_DLPACK_INT] = {"int", true, PENSTOCK_TYPE_INT, 1 + 2 + 4 + 8},
    [PENSTOCK_DLPACK_UINT] = {"uint", true, PENSTOCK_TYPE_UINT, 1 + 2 + 4 + 8},
    [PENSTOCK_DLPACK_FLOAT] = {"float", true, PENSTOCK_TYPE_FLOAT, 4 + 8},
    {"handle", true},
    {"bfloat", true},
    {"complex", true},
    [PENSTOCK_DLPACK_BOOL] = {"bool", true, PENSTOCK_TYPE_BOOL, 1},
    {"float8_e3m4"},
    {"float8_e4m3"},
    {"float8_e4m3b11fnuz"},
    {"float8_e4m3fn"},
    {"float8_e4m3fnuz"},
    {"float8_e5m2"},
    {"float8_e5m2fnuz"},
    {"float8_e8m0fnu"},
    {"float6_e2m3fn"},
    {"float6_e3m2fn"},
    {"float4_e2m1fn"},
};

enum { UNSTATED_DEVICE = 0, CPU = 1, CUDA_HOST = 3, ROCM_HOST = 11 };

static const char *const devices[] = {
    [2] = "CUDA",     [4] = "OpenCL",     [7] = "Vulkan",        [8] = "Metal",   [9] = "VPI",
    [10] = "ROCm",    [12] = "extension", [13] = "CUDA managed", [14] = "oneAPI", [15] = "WebGPU",
    [16] = "Hexagon", [17] = "MAIA",      [18] = "Trainium"};

static bool has_size(size_t code, uint64_t size)
{
    return code < PS_LENGTH(codes) && (size & (size - 1)) == 0 && codes[code].sizes & size;
}

struct ps_tensor_type_name ps_tensor_name_type(const penstock_tensor *tensor)
{
    struct ps_tensor_type_name name;
    if (tensor->code >= PS_LENGTH(codes))
        ps_format(name.text, sizeof name.text, "DLPack's type code %u", tensor->code);
    else if (codes[tensor->code].has_any_bits)
        ps_format(name.text, sizeof name.text, "%s%u", codes[tensor->code].name, tensor->bits);
    else
        ps_format(name.text, sizeof name.text, "%s", codes[tensor->code].name);
    if (tensor->lanes > 1)
        ps_format_append(name.text, sizeof name.text, " in %u lanes", tensor->lanes);
    return name;
}

static int check_device(int32_t device, struct ps_error *error)
{
    if (device == UNSTATED_DEVICE || device == CPU || device == CUDA_HOST || device == ROCM_HOST)
        return 0;
    const char *name = (uint32_t)device < PS_LENGTH(devices) ? devices[device] : NULL;
    return PS_FAIL(error, PENSTOCK_ENOTSUP,
                   "the tensor is in %s memory (device type %d): copy it to the host",
                   name ? name : "unknown", device);
}

int ps_tensor_element(const penstock_tensor *tensor, struct ps_element *element,
                      struct ps_error *error)
{
    if (tensor->major_version > 1)
        return PS_FAIL(error, PENSTOCK_ENOTSUP,
                       "the tensor is of DLPack %u, but Penstock %s knows none after 1",
                       tensor->major_version, penstock_version());
    int status = check_device(tensor->device_type, error);
    if (status != 0)
        return status;
    uint64_t size = tensor->bits / 8;
    if (tensor->lanes > 1 || tensor->bits % 8 != 0 || !has_size(tensor->code, size))
        return PS_FAIL(error, PENSTOCK_ENOTSUP,
                       "tensors of %s are not supported: convert it to, or view it as, integers, "
                       "float32 or float64",
                       ps_tensor_name_type(tensor).text);
    *element = (struct ps_element){codes[tensor->code].type, size};
    return 0;
}

int ps_tensor_code(struct ps_element element, uint8_t *code, struct ps_error *error)
{
    for (size_t i = 0; i < PS_LENGTH(codes); i++) {
        if (codes[i].type == element.type && has_size(i, element.size)) {
            *code = (uint8_t)i;
            return 0;
        }
    }
    return PS_FAIL(error, PENSTOCK_ENOTSUP,
                   "no tensor has the type %u with an element_size of %ju: give a bool of 1 byte, "
                   "an integer of 1, 2, 4 or 8, or a float of 4 or 8",
                   element.type, (uintmax_t)element.size);
}
