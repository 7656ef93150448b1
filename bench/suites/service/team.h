/* Threads that submit together, while the calling thread runs the shared fixture's loop. Only one
 * team runs at a time. */
#ifndef BENCH_SUITES_SERVICE_TEAM_H
#define BENCH_SUITES_SERVICE_TEAM_H

#include <stddef.h>
#include <stdint.h>

/* Data that different threads write is kept TEAM_ALIGNMENT apart, because processors fetch cache
 * lines in pairs. */
enum { MAX_TEAM = 8, TEAM_ALIGNMENT = 128 };

typedef void member_fn(size_t index);

/* Runs `work` on `count` new threads. Returns the uv_hrtime() at which all of them had returned and
 * every batch had been called back. */
uint64_t run_team(size_t count, member_fn *work);

/* Each returns once every member has called it. The second also sets team_start(). */
void wait_for_team(void);
void start_together(void);

/* Returns the uv_hrtime() at which the first member left start_together(). */
uint64_t team_start(void);

#endif
