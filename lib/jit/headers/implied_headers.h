/* Finds the headers that source uses without including them. Under nvcc many come with every
 * compile, or with a header of the host that is left out here. */
#ifndef PS_JIT_HEADERS_IMPLIED_HEADERS_H
#define PS_JIT_HEADERS_IMPLIED_HEADERS_H

#include "jit/source/unit.h"
#include "jit/util/strlist.h"

/* Appends their names. `was_for_nvcc` says that host code or a header has been left out. */
void ps_find_implied_headers(const struct ps_unit *units, bool for_cpu, bool was_for_nvcc,
                             struct ps_strlist *headers);

#endif
