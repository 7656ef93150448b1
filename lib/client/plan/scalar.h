/* Converting a bound value to a parameter's type, and refusing what would change on the way. */
#ifndef PS_CLIENT_PLAN_SCALAR_H
#define PS_CLIENT_PLAN_SCALAR_H

#include "base/error.h"

#include <penstock/batch.h>
#include <penstock/program.h>

#include <string.h>

/* Writes the parameter's element_size bytes to `out`, which need not be aligned. */
int ps_scalar_convert(const penstock_binding *binding, const penstock_param *param, void *out,
                      struct ps_error *error);

/* An integer from 0 to just below this needs no conversion: the parameter takes its low bytes. */
uint64_t ps_scalar_bound(const penstock_param *param);

/* The usual sizes need no call. */
static inline void ps_scalar_store(void *out, uint64_t bits, uint64_t size)
{
    if (size == sizeof(uint32_t))
        memcpy(out, &(uint32_t){(uint32_t)bits}, sizeof(uint32_t));
    else if (size == sizeof bits)
        memcpy(out, &bits, sizeof bits);
    else
        memcpy(out, &(uint64_t){bits}, size);
}

#endif
