/* Small edits that give source for nvcc or for bare NVRTC the same meaning on both devices. */
#ifndef PS_JIT_COMPAT_COMPAT_H
#define PS_JIT_COMPAT_COMPAT_H

#include "jit/source/unit.h"
#include "jit/util/strlist.h"

/* C++17 removed `register`, but nvcc still accepts it. */
void ps_drop_register(struct ps_unit *unit);

/* NVRTC takes the word in extern "C"__global__ for a literal's suffix, and nvcc does not. */
void ps_separate_linkage(struct ps_unit *unit);

/* Source for bare NVRTC can declare a variable named M_PI or FLT_MAX, which the prelude defines as
 * macros. Appends an #undef for each such name. */
void ps_undefine_redeclared_constants(const struct ps_unit *unit, struct ps_bytes *directives);

/* For the cpu device, where a kernel with C linkage could clash with a C library function.
 * Afterwards the unit's tokens point into `texts`. */
void ps_drop_c_linkage(const struct ps_unit *units, struct ps_unit *unit, struct ps_strlist *texts);

/* For the cpu device, where __shared__ is a keyword that alignas() may not follow. */
void ps_respell_shared_alignment(struct ps_unit *unit);

/* For the cpu device. Makes a thread set a flag at its kernel's closing brace, which distinguishes
 * a missed barrier from an early return. `qualifiers` lists __global__ and its synonyms. */
void ps_mark_kernel_ends(struct ps_unit *unit, const char *qualifiers);

/* Finds a volatile pointer or shared array in source that uses shared memory. Such code usually
 * relies on a warp's lanes running in lockstep, which they do not on the cpu device. */
struct ps_source_loc ps_find_volatile_sharing(const struct ps_unit *units);

#define PS_FENCES "__syncwarp __threadfence sync"

/* Finds the first such pointer or array that is not const, in a function that reaches none of
 * PS_FENCES. Returns false if memory runs out. */
bool ps_find_unfenced_volatile(const struct ps_unit *units, struct ps_source_loc *loc);

#endif
