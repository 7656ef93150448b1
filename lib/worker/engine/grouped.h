/*
 * The engine's path for small batches: a flight that is a group (group.h), even a group of one. The
 * compute stream gets the launches of sequence.h. A group of one replays them as a graph, unless
 * such a graph is waiting for it already (prelaunch.h).
 */
#ifndef PS_WORKER_ENGINE_GROUPED_H
#define PS_WORKER_ENGINE_GROUPED_H

#include "worker/engine/engine.h"

/* Opens a group for a `first` job for which ps_engine_has_frame() is true, and whose load is
 * `bytes`. Returns EAGAIN if a flight has to retire first, to free device memory, or E2BIG if the
 * device has no space for a group. */
int ps_engine_begin_group(struct ps_engine *engine, const struct ps_job *first,
                          struct ps_transfer_rules rules, uint32_t capacity, uint64_t bytes);

/* Adds `first`, or a later job that ps_group_admits(). */
void ps_engine_add_to_group(struct ps_engine *engine, struct ps_job *job);

/* Queues all of the group's work. An empty group only releases its arena. The flags are as in
 * ps_submission. */
int ps_engine_submit_group(struct ps_engine *engine, bool is_outranked, bool is_short);

#endif
