/*
 * Generates the code that finds a block's batch. A kernel that coalesces takes its parameters and
 * its block's indices from its entry in the table if there is one, and from the launch if not, so
 * the same machine code serves a group and a single batch.
 */
#ifndef PS_JIT_GUARD_PARAMETERS_H
#define PS_JIT_GUARD_PARAMETERS_H

#include "jit/guard/function.h"

/* Every function takes these before its own parameters, since it cannot see the kernel's. */
#define PS_CONTEXT_PARAMS ".param .b64 $ps_param0, .param .b64 $ps_param1, .param .b64 $ps_param2"
#define PS_CONTEXT_ARGUMENTS "$ps_guard, $ps_ranges, $ps_member"

/* Returns the size of a kernel's own parameters, padded to the start of the hidden one. */
uint64_t ps_argument_bytes(const struct ps_ptx_item *kernel);

/* Returns the size of the hidden parameter, which is 0 if the kernel has none. */
uint64_t ps_hidden_bytes(const struct ps_ptx_item *kernel, const struct ps_item_plan *plan,
                         uint32_t features);

/* Sets $ps_member, $ps_grouped, $ps_guard and $ps_ranges. */
void ps_emit_context(struct ps_function *function);

/* Sets $ps_guard and $ps_ranges again in a kernel, so that code which rarely runs does not keep
 * registers from the rest. */
void ps_emit_context_again(struct ps_function *function);

/* Both load 64 bits in a kernel: a parameter, or what is at an offset in the hidden parameter's
 * penstock_guard. */
void ps_emit_param_load(struct ps_function *function, const char *to, size_t param);
void ps_emit_guard_load(struct ps_function *function, const char *to, size_t offset);

/* For a function that coalesces: sets the registers that replace %ctaid and %nctaid, such as
 * $ps_ctaid_x. A block that its member does not need leaves. `entry_loads` is code that only a
 * group runs. */
void ps_emit_block_indices(struct ps_function *function, const char *entry_loads);

/* Copies a statement, with what it takes to share a launch if the function coalesces. */
void ps_emit_statement(struct ps_function *function, const struct ps_ptx_statement *statement);

#endif
