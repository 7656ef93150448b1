/* Data that several pipelines share on the device. The general rules are in penstock.h. */
#ifndef PENSTOCK_CONSTANT_H
#define PENSTOCK_CONSTANT_H

#include <penstock/common.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Copies the data. It is uploaded once, when a pipeline first has it, and if the device has no room
 * for it, that pipeline's batches fail with the cause, until it is set again. Returns E2BIG,
 * ESYSTEM or ECLOSED. */
PENSTOCK_API int penstock_constant_create(penstock_runtime *runtime, const void *data,
                                          uint64_t size, penstock_constant **constant);

/* Pipelines keep their constants alive. */
PENSTOCK_API void penstock_constant_release(penstock_constant *constant);

#ifdef __cplusplus
}
#endif

#endif
