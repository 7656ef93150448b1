/*
 * Batches that end early: those that the client asks to stop, and those whose guarded kernel has
 * reported a violation. Either fails alone, even in a group, and the worker goes on. The rest of a
 * serial group has to run again, since its state is spoilt.
 */
#ifndef PS_WORKER_ENGINE_STOPPING_H
#define PS_WORKER_ENGINE_STOPPING_H

#include "worker/engine/engine.h"

/* Sets the stop flags of the submitted batches that the client has asked to stop. */
int ps_engine_obey_stops(struct ps_engine *engine);

/* Call it once the flight's kernels have ended. It looks at their stop flags and reports, and at
 * the lengths of a serial group. */
void ps_engine_note_failures(struct ps_engine *engine, struct ps_flight *flight);

/* Returns how one batch of an ended flight has ended, which may be written to `own`. `launch` is as
 * in ps_wire_reply. */
const struct ps_error *ps_engine_outcome_of(const struct ps_engine *engine,
                                            const struct ps_flight *flight, uint32_t member,
                                            struct ps_error *own, uint16_t *launch);

/* Returns the first member after this one that has ended differently, or else `end`. All of them
 * are of one request. */
uint32_t ps_engine_end_of_alike(const struct ps_engine *engine, const struct ps_flight *flight,
                                uint32_t member, uint32_t end);

/* After a sticky fault: if a guarded kernel has trapped, puts its violation in `failure`. */
void ps_engine_explain_trap(const struct ps_engine *engine, struct ps_report *failure);

static inline void ps_fail_stopped(struct ps_error *outcome)
{
    ps_error_set(outcome, PS_STOPPED, "the batch was stopped");
}

static inline void ps_fail_overflow(struct ps_error *outcome)
{
    ps_error_set(outcome, PENSTOCK_EOVERFLOW, "a length is too great");
}

#endif
