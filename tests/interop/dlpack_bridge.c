/* The inline functions of dlpack.h, for ctypes. */
#include <penstock/dlpack.h>

int (*const set_dlpack)(penstock_binder *, const char *,
                        const DLTensor *) = penstock_binder_set_dlpack;
int (*const export_dlpack)(const penstock_tensor_output *,
                           DLManagedTensor **) = penstock_export_dlpack;

#ifdef DLPACK_MAJOR_VERSION
int (*const set_dlpack_versioned)(penstock_binder *, const char *,
                                  const struct DLManagedTensorVersioned *) =
    penstock_binder_set_dlpack_versioned;
int (*const export_dlpack_versioned)(const penstock_tensor_output *,
                                     struct DLManagedTensorVersioned **) =
    penstock_export_dlpack_versioned;
#endif
