/* The engine's general path: a flight of one batch of any kind, transferred by the copy engines. */
#ifndef PS_WORKER_ENGINE_SINGLE_H
#define PS_WORKER_ENGINE_SINGLE_H

#include "worker/engine/engine.h"

/* Queues the uploads of a job for which ps_engine_has_frame() is true. Returns EAGAIN if a flight
 * has to retire first, to free device memory. Submit the job before beginning another single batch;
 * groups may overtake it meanwhile. */
int ps_engine_begin_single(struct ps_engine *engine, struct ps_job *job);

/* Queues the kernels and the downloads. A queued launch cannot be withdrawn, so this returns
 * EPENDING for a job with a deadline while kernels are in its way, and for an outranked job
 * that would only wait in the stream. A job that failed before its launch is returned in `ended`.
 */
int ps_engine_submit_single(struct ps_engine *engine, struct ps_job *job, bool is_outranked,
                            bool is_short, const struct ps_flight **ended);

#endif
