/* The types that operations work on. */
#ifndef PENSTOCK_NUMBER_H
#define PENSTOCK_NUMBER_H

#include <penstock/common.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum penstock_number {
    PENSTOCK_I8 = 1,
    PENSTOCK_I16 = 2,
    PENSTOCK_I32 = 3,
    PENSTOCK_I64 = 4,
    PENSTOCK_U8 = 5,
    PENSTOCK_U16 = 6,
    PENSTOCK_U32 = 7,
    PENSTOCK_U64 = 8,
    PENSTOCK_F32 = 9,
    PENSTOCK_F64 = 10
} penstock_number;

#ifdef __cplusplus
}
#endif

#endif
