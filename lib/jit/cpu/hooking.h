/* Connects an object file, compiled with a sanitizer, to the hooks of kernels/cpu/hooks.h. */
#ifndef PS_JIT_CPU_HOOKING_H
#define PS_JIT_CPU_HOOKING_H

#include "base/elf.h"
#include "jit/core/context.h"

/* Returns a copy of the object that calls the worker's hooks, and has a gap after each variable. */
struct ps_bytes ps_hook_object(const struct ps_elf *object);

/* Returns ECOMPILE if the kernel uses a function or a variable of the host that a GPU lacks. The
 * object need not be hooked. */
int ps_refuse_host_calls(struct ps_jit *jit, const struct ps_elf *object,
                         const struct ps_kernel *kernel);

/* Sets the features and the flag of a kernel in a hooked object. It is guarded unless it uses a
 * part of a library that has no hook, which the log then names. Returns 0 or ENOMEM. */
int ps_describe_hooked_kernel(struct ps_jit *jit, const struct ps_elf *object,
                              struct ps_kernel *kernel);

#endif
