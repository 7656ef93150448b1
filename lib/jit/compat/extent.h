/*
 * Decides how much stays of a declaration that a kernel may use, but that cannot be device code. It
 * first loses only its body, so that a kernel which does use it fails and cannot choose another.
 */
#ifndef PS_JIT_COMPAT_EXTENT_H
#define PS_JIT_COMPAT_EXTENT_H

#include "jit/source/unit.h"

enum ps_extent {
    PS_KEEP_ALL,
    PS_KEEP_EMPTY_BODY,
    PS_KEEP_HEAD,
    /* The head does not compile, and may only be misspelt. It goes if nothing could call it. */
    PS_KEEP_HEAD_IF_CALLED,
    PS_KEEP_NOTHING
};

/* `failures` counts the rounds in which the compiler found an error in what had stayed. */
enum ps_extent ps_choose_extent(const struct ps_unit *units, const struct ps_declaration *item,
                                int failures, bool is_member);

#endif
