/*
 * Inlines calls of small functions into a kernel. In a called function no address can be traced to
 * a slot, so each call would search the batch's ranges, at several times the cost of its work.
 */
#ifndef PS_JIT_GUARD_INLINING_H
#define PS_JIT_GUARD_INLINING_H

#include "base/bytes.h"
#include "jit/ptx/definitions.h"

enum { PS_MAX_INLINED_PARAMS = 16 };

/* A call with the block around it, in which NVRTC passes the arguments and takes the result. */
struct ps_inlined_call {
    const struct ps_ptx_item *callee;
    const struct ps_ptx_statement *last;                             /* the closing brace */
    const struct ps_ptx_statement *arguments[PS_MAX_INLINED_PARAMS]; /* an st.param for each */
    const struct ps_ptx_statement *result;                           /* an ld.param, or NULL */
};

/* Returns whether `brace`, in the kernel of `definitions`, opens a call that can be inlined, and if
 * so describes it. */
bool ps_read_inlined_call(const struct ps_ptx *ptx, const struct ps_definitions *definitions,
                          const struct ps_ptx_statement *brace, struct ps_inlined_call *call);

/* Emits what replaces the block. `number` keeps its names apart from those of other calls. */
void ps_emit_inlined_call(struct ps_bytes *out, const struct ps_inlined_call *call,
                          unsigned number);

#endif
