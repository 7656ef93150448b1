/*
 * Generates the code that ends a thread once its batch's stop flag is set. A block looks at the
 * flag when it starts, and a loop looks whenever it has used up its fuel.
 */
#ifndef PS_JIT_GUARD_POLLS_H
#define PS_JIT_GUARD_POLLS_H

#include "jit/guard/function.h"

/* A unit of fuel is up to 64 statements, and about a microsecond if they wait for memory. Reading
 * the flag takes about as long as that. */
enum { PS_FUEL = 1024 };

/* Returns the fuel that one iteration of a loop uses. */
uint32_t ps_fuel_for(const struct ps_ptx_statement *first, const struct ps_ptx_statement *last);

/* Takes fuel, and looks at the flag if none is left. */
void ps_emit_poll(struct ps_function *function, uint32_t units);

/* Call this before each statement. It polls if that can branch backwards, as every loop does. */
void ps_emit_loop_poll(struct ps_function *function, const struct ps_ptx_statement *statement);

/* Call this after each label. */
void ps_emit_loop_start(struct ps_function *function, const struct ps_ptx_statement *label);

/* For a kernel, before the entry poll. It goes with the other loads of parameters. */
void ps_emit_flag_address(struct ps_function *function);

/* Call this once the body has been generated, for the start of the function. */
void ps_emit_entry_poll(struct ps_function *function);

/* In a kernel, the entry poll only loads the flag. This tests it, and has to precede the first
 * statement with an effect. The statements between them hide the time of the load. */
void ps_emit_flag_test(struct ps_function *function);

#endif
