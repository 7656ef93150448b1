/*
 * Following the source's #includes. It does not preprocess, so it also takes in a header behind a
 * false #if, and leaves the complaint about a missing one to the compiler.
 */
#ifndef PS_JIT_INCLUDES_H
#define PS_JIT_INCLUDES_H

#include "jit/jit.h"

/* For a GPU, an #include <x> of the toolkit's or of ours becomes one of a header with this before
 * its name, which NVRTC has to be given: see kernels/gpu/constants.cuh. */
#define PS_WRAPPER_PREFIX "penstock/"

/* Adds a unit for each of the user's headers, and points the #includes at their labels. */
int ps_gather_headers(struct ps_jit *jit);

/* Deals with those that are left, once it is known whether there is host code. */
int ps_settle_other_includes(struct ps_jit *jit);

#endif
