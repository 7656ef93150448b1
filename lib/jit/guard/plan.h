/* Decides what the pass does to each function of a module, and collects what it finds there. */
#ifndef PS_JIT_GUARD_PLAN_H
#define PS_JIT_GUARD_PLAN_H

#include "jit/core/context.h"
#include "jit/ptx/module.h"

struct ps_item_plan {
    struct ps_kernel *kernel; /* one of the program's kernels that has this symbol, or NULL */
    bool has_checks;          /* for a variable: a kernel with checks reaches it */
    bool coalesces;           /* for a function: a kernel that coalesces reaches it */
    bool zeroes;              /* for a function: a kernel reaches it, and the plan zeroes */
    uint32_t features;        /* that its own body needs */
    struct ps_bytes body;     /* as rewritten */

    bool is_inspected;
    struct ps_bytes unwritten;                  /* from ps_find_unwritten() */
    const struct ps_ptx_statement *unguardable; /* the first that the pass cannot check */
    struct ps_ptx_word unshareable;             /* the first that would notice a shared launch */
};

struct ps_plan {
    struct ps_jit *jit;
    struct ps_ptx ptx;
    struct ps_item_plan *items; /* parallel to those of `ptx` */
    bool zeroes;                /* unwritten registers, local memory and parameters */
    bool rewrites;              /* some kernel has checks, coalesces or needs zeroing */
    bool takes_param_address;   /* a generic address can be that of a parameter */
    bool has_clusters;          /* or in another block's shared memory */
    uint32_t key_count;
    size_t variable_count; /* that kernels with checks reach */
    bool looks_up_variables;
    bool asserts;
    bool allocates;
};

/* Parses `text`. Sets the GUARDED and COALESCES flags of `jit->kernels`, and writes to the log why
 * one cannot be set. Returns false if memory runs out. Free the plan in every case. */
bool ps_plan_make(struct ps_plan *plan, struct ps_jit *jit, const char *text);
void ps_plan_free(struct ps_plan *plan);

/* Takes the flags and features that the pass gives away from every kernel, and logs the reason. */
void ps_leave_unrewritten(struct ps_jit *jit, const char *reason);

static inline struct ps_item_plan *ps_plan_of(const struct ps_plan *plan,
                                              const struct ps_ptx_item *item)
{
    return &plan->items[item - plan->ptx.items];
}

/* Returns the size of a variable, with PENSTOCK_READ_ONLY if kernels may not write to it. */
uint64_t ps_variable_size(const struct ps_plan *plan, const struct ps_ptx_item *variable);

#endif
