/*
 * Penstock streams batches through CUDA kernels and calls back on your loop.
 *
 *     penstock_open(&options, &runtime);                     runtime.h
 *     penstock_compile(runtime, &source, &program);          program.h
 *     penstock_pipeline_create(runtime, &plan, &pipeline);   pipeline.h
 *     for each batch:
 *         penstock_buffer_acquire(runtime, size, &buffer);   buffer.h
 *         penstock_submit(pipeline, &batch, NULL);           batch.h
 *     penstock_close(runtime, PENSTOCK_CLOSE_DRAIN, on_closed, user);
 *
 * queue.h is the quickest way for many small batches, and calls back on each producer's own thread.
 *
 * operations.h has ready-made maps, reductions, stencils and the like.
 *
 * A kernel that faults or hangs fails its own batch, and the runtime goes on: see health.h.
 *
 * To observe a runtime, see stats.h, explain.h and trace.h.
 *
 * For Apache Arrow arrays or DLPack tensors, also include arrow.h or dlpack.h.
 *
 * Terms. The "pool" is a runtime's pinned host memory, from which buffers come. A "worker" is the
 * process that runs a device's kernels, and the "standby" is the one that takes over after a fault.
 * A batch is "outstanding" from its acceptance until its callback. A "group" is several batches
 * that share their launches, and a "flight" is what a device runs as a unit: a batch or a group. A
 * "shadow" is a pinned write-back buffer, which holds an in-out or state until its batch succeeds.
 *
 * These rules hold for every header.
 *
 * Errors. A call returns 0 or a negative penstock_status, and penstock_last_error() then gives
 * the cause. A call that fails changes nothing and sets the handle that it would return to NULL.
 * Besides the codes listed with it, a call can return EINVAL, ENOMEM, ENOTSUP and EFORKED.
 *
 * Structs that you fill. Start each with its PENSTOCK_*_INIT, which records the struct sizes that
 * you compiled against. A field left zero has its default. Structs only grow at the end, and a
 * library returns ENOTSUP for a non-zero field, a flag or a value of an enum that it does not
 * know. A struct, and all that it points to, is borrowed for the call only. Before C++20, C++
 * has no designators: write `= {PENSTOCK_*_INIT};` and then assign the fields.
 *
 * Structs that you are handed. They belong to the library and also grow at the end, so use the
 * pointer and do not allocate them.
 *
 * Threads. Any thread may make any call, except that a runtime with a loop is opened on that
 * loop's thread. Callbacks run one at a time on the "callback thread": the loop's thread, or with
 * no loop, a thread that is inside penstock_dispatch() or a *_wait() call. They never run from
 * inside another call. A callback may make any call that does not block. It must return, and not
 * leave by longjmp(), an exception or pthread_exit(). A queue is the exception: its own thread
 * makes its calls and runs its callbacks, at the same time as other threads run theirs.
 *
 * Stack. A call takes at most 20 KiB of stack, besides what its callbacks take. So a thread with
 * 32 KiB can make any call.
 *
 * Cancellation. penstock_dispatch(), penstock_program_wait() and penstock_drain_wait() are
 * cancellation points, and so are penstock_explain() and penstock_get_ceilings() while they wait.
 * The two *_submit_wait() calls can be cancelled only at their start, since a batch may use the
 * caller's stack. No other call is a cancellation point, and callbacks run with cancellation
 * disabled. A cancelled thread leaves the runtime usable. Do not make a call with
 * PTHREAD_CANCEL_ASYNCHRONOUS set.
 *
 * Lifetimes. Releasing NULL is fine. A released object lives on for as long as accepted work needs
 * it. Closing frees whatever is left: stop your other threads from using a runtime, or anything
 * made from it, before you call penstock_close() with a loop, or penstock_close_wait() without one.
 * Only binders and exports outlast the close, and may be released during it.
 */
#ifndef PENSTOCK_PENSTOCK_H
#define PENSTOCK_PENSTOCK_H

#include <penstock/batch.h>
#include <penstock/binder.h>
#include <penstock/buffer.h>
#include <penstock/common.h>
#include <penstock/constant.h>
#include <penstock/explain.h>
#include <penstock/health.h>
#include <penstock/operations.h>
#include <penstock/pipeline.h>
#include <penstock/program.h>
#include <penstock/queue.h>
#include <penstock/runtime.h>
#include <penstock/stats.h>
#include <penstock/status.h>
#include <penstock/trace.h>

#endif
