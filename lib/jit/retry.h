/*
 * Decides what to change after a compile has failed. Source that may be valid as it is gets its
 * first round untouched. Later rounds leave out the host code, with the help of the errors.
 */
#ifndef PS_JIT_RETRY_H
#define PS_JIT_RETRY_H

#include "jit/prepare.h"

/* It starts zeroed. */
struct ps_retry {
    struct ps_round round;
    unsigned count;
    struct ps_bytes
        earlier_output; /* of the rounds that left out host code, each after a form feed */
};

/* Returns true if it has prepared a different text. Then `status` is that of the preparation.
 * Otherwise the failure stands, and `jit->output` starts with its cause. */
bool ps_prepare_retry(struct ps_jit *jit, struct ps_retry *retry, int *status);
void ps_retry_free(struct ps_retry *retry);

#endif
