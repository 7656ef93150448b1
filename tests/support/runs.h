/* Makes batches share a run, and checks that they do. No public call shows a run of
 * penstock_submit(), so these helpers use the library's internals. They apply to the rig's queue if
 * it has one, and otherwise to its pipeline. */
#ifndef TESTS_SUPPORT_RUNS_H
#define TESTS_SUPPORT_RUNS_H

#include "probes.h"

/* Adds the worker, which a program with the library's objects does not find by itself. A worker
 * that is held does not count as stalled. */
penstock_options for_runs(penstock_options options);

/* Whether the worker's latest reply has allowed runs. */
bool forms_runs(const struct rig *rig);

/* The limits on runs follow the worker's measurements, which vary with the load on the machine.
 * This lifts them until the next reply. */
void rig_allow_runs(struct rig *rig);

/* Runs probes until the worker allows runs, and then lifts the limits. */
void rig_warm_up(struct rig *rig);

/* Returns how many batches the open run has, or 0 if none is open. */
size_t open_run_length(const struct rig *rig);

/* Returns how many runs and single batches of the pipeline are outstanding. */
size_t count_requests(const struct rig *rig);

/* Submits prepared probes to a worker that is held, and asserts that they form one run. */
void submit_as_run(struct rig *rig, struct probe *probes, size_t count);

/* Waits until no device has a load or a batch under way. One that has could seem stalled as soon as
 * it is held, and batches would avoid it. */
void rig_await_idle_devices(struct rig *rig);

/* Waits until a worker has claimed every batch of the pipeline, including those of its queues. */
void rig_await_claims(struct rig *rig);

#endif
