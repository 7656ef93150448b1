/*
 * The state of rewriting one function's body, which the files that generate its parts share.
 *
 * Every name that the pass adds starts with $ps_. These registers are in each function:
 *
 *     $ps_p, $ps_q, $ps_r, $ps_a, $ps_b    scratch: two predicates, 32 bits, and twice 64 bits
 *     $ps_guard, $ps_ranges                generic addresses of those parts of the hidden parameter
 *     $ps_member, $ps_grouped              the address of the table's entry, and if there is one
 *     $ps_key, $ps_address, $ps_span       what a failed check reports
 *     $ps_fuel                             counts down to the next look at the stop flag
 *     $ps_is_sampled                       if this thread reads the flag from memory at its start
 *     $ps_trips                            counts the iterations of a loop's strip
 */
#ifndef PS_JIT_GUARD_FUNCTION_H
#define PS_JIT_GUARD_FUNCTION_H

#include "jit/guard/induction.h"
#include "jit/guard/lines.h"
#include "jit/guard/origins.h"
#include "jit/guard/plan.h"

enum { PS_RANGE_CACHES = 4, PS_LABEL_TEXT_BYTES = 32 };

/* What locals.c knows of the code so far. */
struct ps_locals {
    const struct ps_ptx_statement *head_end; /* NULL within the head */
    int depth;                               /* in braces */
    bool has_passed_label;
    bool has_frame;
    bool has_generic_address; /* of local memory */
    bool is_frame_zeroed;     /* on every path to here */
};

struct ps_function {
    struct ps_plan *plan;
    const struct ps_ptx_item *item;
    struct ps_item_plan *own;
    struct ps_definitions definitions;
    struct ps_origins origins;
    struct ps_line *lines; /* for each statement */
    struct ps_loop *loop;
    struct ps_locals locals;

    struct ps_bytes *out; /* where code goes now */
    struct ps_bytes cold; /* code for failures, which follows the body */
    /* Both are NULL outside a kernel's prologue. Within it, the loads from a group's table are
     * collected, so that a single batch skips them all with one branch. */
    struct ps_bytes *entry_loads;
    struct ps_bytes *after_prologue;
    uint32_t label_count;
    bool polls;
    const struct ps_ptx_statement *short_loop_end; /* the branch of the latest short loop */
    uint32_t short_loop_label;

    /* The root of the addresses that each cache serves. */
    uint32_t cache_roots[PS_RANGE_CACHES];
    size_t cache_count;
};

#define PS_EMIT(function, ...) ps_bytes_printf((function)->out, __VA_ARGS__)

static inline bool ps_is_kernel(const struct ps_function *function)
{
    return function->item->kind == PS_PTX_KERNEL;
}

#endif
