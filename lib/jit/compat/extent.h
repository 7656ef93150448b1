/*
 * Decides how much stays of a declaration that a kernel may use, but that cannot be device code. It
 * first loses only its body, so that a kernel which does use it fails and cannot choose another.
 */
#ifndef PS_JIT_COMPAT_EXTENT_H
#define PS_JIT_COMPAT_EXTENT_H

#include "jit/source/decls.h"

enum ps_extent { PS_KEEP_ALL, PS_KEEP_EMPTY_BODY, PS_KEEP_HEAD, PS_KEEP_NOTHING };

/* `failures` counts the rounds in which the compiler found an error in what had stayed. */
enum ps_extent ps_choose_extent(const struct ps_declaration *item, int failures, bool is_member);

#endif
