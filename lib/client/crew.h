/* The workers, as the supervisor's thread drives them. None of these wants the lock held. */
#ifndef PS_CLIENT_CREW_H
#define PS_CLIENT_CREW_H

#include "client/state.h"

enum { PS_CREW_WATCH_COUNT = PS_WORKER_COUNT * PS_WATCH_COUNT };

/* Blocks until the first worker is ready, and fills in the runtime's facts. Close it even if
 * this fails. */
int ps_crew_open(penstock_runtime *runtime, const char *device, struct ps_error *error);

/* Does what is due: time limits, deadlines, kills and starts. Returns when to come again. */
uint64_t ps_crew_steer(penstock_runtime *runtime);

/* The first fills PS_CREW_WATCH_COUNT entries, and the second takes in what poll() found. */
void ps_crew_watch(const penstock_runtime *runtime, struct pollfd *entries);
void ps_crew_update(penstock_runtime *runtime, const struct pollfd *entries);

/* Whether there is no process left that is worth waiting for. */
bool ps_crew_is_gone(const penstock_runtime *runtime);

/* Kills what is left: workers that were abandoned, or that of a runtime with no supervisor. */
void ps_crew_close(penstock_runtime *runtime);

#endif
