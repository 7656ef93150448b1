/* The contests, grouped as the public headers group the operations. */
#ifndef BENCH_OPERATIONS_RACES_H
#define BENCH_OPERATIONS_RACES_H

#include "operations/track.h"

void race_array_operations(struct track *track);
void race_tiled_operations(struct track *track);

/* What reading, or writing, one whole array takes. */
double array_bytes(const struct track *track);

/* Begins a contest whose first entrant is a device-to-device copy. */
void begin_against_copy(struct track *track, const char *name);

#endif
