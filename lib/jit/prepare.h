/* Turns the user's source into the text that the compiler is given. */
#ifndef PS_JIT_PREPARE_H
#define PS_JIT_PREPARE_H

#include "jit/core/context.h"

/* What decides the text for one round of compiling. It starts zeroed. */
struct ps_round {
    bool strips;              /* whatever no kernel reaches is left out */
    struct ps_bytes wanted;   /* names that count as used */
    struct ps_bytes launches; /* see launches.h */
    struct ps_bytes defines;  /* the caller's, before any edit */
    struct ps_bytes notes;    /* those that hold for every round */
};

/* Starts from the source unit, adds a unit for each header, and sets up the first round. */
int ps_read_source(struct ps_jit *jit, struct ps_round *round);

/* Makes later rounds leave out the host code. */
int ps_start_stripping(struct ps_jit *jit, struct ps_round *round);

/* Fills in every `edited` text. */
int ps_prepare_source(struct ps_jit *jit, const struct ps_round *round);

#endif
