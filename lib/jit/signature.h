/* Reading kernels' names and parameter types out of mangled symbols. */
#ifndef PS_JIT_SIGNATURE_H
#define PS_JIT_SIGNATURE_H

#include "jit/names.h"
#include "wire/compile.h"

/* Adds one string to each list: the kernel's name, "dsp::scale"; its parameter list, "(float*)",
 * or "" with C linkage; and C++ that takes its address. */
void ps_symbol_explain(const char *symbol, struct ps_names *names, struct ps_names *param_lists,
                       struct ps_names *expressions);

/* Fills in the kernel's parameters from the mangled name of its penstock_signature<>. */
int ps_signature_parse(const char *symbol, struct ps_kernel *kernel, struct ps_error *error);

#endif
