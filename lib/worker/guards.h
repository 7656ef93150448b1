/*
 * The checked mode. A pattern is uploaded to both sides of each slot, comes back with the outputs,
 * and has to be unchanged.
 */
#ifndef PS_WORKER_GUARDS_H
#define PS_WORKER_GUARDS_H

#include "worker/layout.h"

enum { PS_BEFORE, PS_AFTER, PS_SIDE_COUNT };

struct ps_guard_set {
    unsigned char bytes[PENSTOCK_MAX_SLOTS][PS_SIDE_COUNT][PS_GUARD_BYTES];
    bool guarded[PENSTOCK_MAX_SLOTS];
};

/* All zeros has not been needed yet. */
struct ps_guards {
    struct ps_guard_set *pattern;
    struct ps_guard_set *returned; /* for each place in the engine's ring */
};

int ps_guards_open(struct ps_guards *guards, struct ps_device *device, uint32_t depth);

int ps_guards_upload(const struct ps_guards *guards, struct ps_device *device,
                     struct ps_stream *stream, const struct ps_job *job);
int ps_guards_download(struct ps_guard_set *returned, struct ps_device *device,
                       struct ps_stream *stream, const struct ps_job *job);

/* Returns the first slot that was written outside of, counted from 1, and says where. Or else 0. */
uint16_t ps_guards_check(const struct ps_guards *guards, const struct ps_guard_set *returned,
                         struct ps_error *error);

#endif
