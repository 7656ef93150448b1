/*
 * The compiler's entry point: turns CUDA C++, PTX or a cubin into an image that a worker can load,
 * and a description of each kernel. ps_jit_compile() runs the steps in order.
 *
 * Each directory includes only directories that come before it in this list:
 *
 *   util/       a list of strings, and the texts that are embedded from kernels/
 *   cache/      the disk cache, and the files that a result depends on
 *   source/     decodes and tokenises the user's files, and finds their declarations
 *   ptx/        parses PTX
 *   symbols/    mangled names, and kernels' names and signatures
 *   dataflow/   which variables and grid axes compiled code uses
 *   compat/     edits and hints for source that was written for nvcc or for bare NVRTC
 *   core/       the state of a compile, its settings and log, and the compilers' interface
 *   headers/    resolves #includes
 *   cpu/, gpu/  drive the host's C++ compiler and NVRTC, and read what they produce
 *   stacks/     sizes each kernel's stack
 *   coalesce/   decides which kernels can share a launch
 *   variables/  checks and lists the global and static variables that kernels use
 *   guard/      rewrites PTX to confine kernels to their batches and to share launches
 */
#ifndef PS_JIT_JIT_H
#define PS_JIT_JIT_H

#include "jit/core/context.h"

/* Compiles `jit->inputs`. Returns the same codes as penstock_program_status(). */
int ps_jit_compile(struct ps_jit *jit);

#endif
