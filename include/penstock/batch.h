/* A batch: one submission to a pipeline, and its result. The general rules are in penstock.h. */
#ifndef PENSTOCK_BATCH_H
#define PENSTOCK_BATCH_H

#include <penstock/common.h>
#include <penstock/pipeline.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum penstock_binding_kind {
    PENSTOCK_BIND_NOTHING = 0, /* for slots that need nothing, and optional ones */
    PENSTOCK_BIND_BUFFER = 1,  /* for inputs, outputs and in-outs */
    PENSTOCK_BIND_INT = 2,     /* numbers are converted to the parameter's type, and refused */
    PENSTOCK_BIND_UINT = 3,    /* if they do not fit; only floating-point parameters round */
    PENSTOCK_BIND_FLOAT = 4,
    PENSTOCK_BIND_BYTES = 5, /* for an opaque parameter of exactly that size; copied at submit */
    PENSTOCK_BIND_SIZE = 6,  /* for scratch that is ANY_SIZE */
    /* WRITE and READ bind a range of a buffer, and take effect in order with the other batches. To
     * do only that, submit a batch of no items. */
    PENSTOCK_BIND_WRITE = 7, /* the range is copied into state, before the launches */
    PENSTOCK_BIND_READ = 8   /* state or a constant is copied to it, after the launches */
} penstock_binding_kind;

/* A range size that Penstock works out:
 *   by default               what the batch's items need
 *   with a `length`          as much of that as the buffer has
 *   in an ANY_SIZE slot      the rest of the buffer
 *   for a write or a read    the rest of the slot */
#define PENSTOCK_FITTING_SIZE UINT64_MAX

enum {
    /* The range is in pageable memory, at `offset` in `value.memory`, which must not lie in a
     * buffer. Its `size` must be given. It is borrowed until the callback, and copied through the
     * pool. */
    PENSTOCK_BINDING_PLAIN = 1 << 0,
    PENSTOCK_BINDING_READ_ONLY = 1 << 1 /* refused for a slot that would write to it */
};

/* What one batch gives one slot. The functions below fill it. */
typedef struct penstock_binding {
    uint32_t kind;  /* penstock_binding_kind */
    uint32_t flags; /* PENSTOCK_BINDING_* */
    union {
        penstock_buffer *buffer;
        int64_t i;
        uint64_t u;
        double f;
        const void *bytes;
        void *memory;
    } value;
    uint64_t offset; /* into the buffer, in bytes */
    uint64_t size;   /* in bytes, as packed on the device */

    /* A view: the range lies in rows of `width` bytes that start `pitch` bytes apart, and `size` is
     * a whole number of rows. Kernels see the rows packed, and the bytes between them are left
     * alone. Default: contiguous. */
    uint64_t width;
    uint64_t pitch;

    uint64_t slot_offset; /* for a write or a read: the byte of the slot at which it starts */
} penstock_binding;

/* The fields are set one by one. From an initialiser with a union, GCC builds the struct on the
 * stack and copies it, which takes as long as a quarter of a submit. */
static inline penstock_binding penstock_bind_nothing(void)
{
    penstock_binding binding;
    binding.kind = PENSTOCK_BIND_NOTHING;
    binding.flags = 0;
    binding.value.u = 0;
    binding.offset = binding.size = binding.width = binding.pitch = binding.slot_offset = 0;
    return binding;
}

static inline penstock_binding penstock_bind_range(penstock_buffer *buffer, uint64_t offset,
                                                   uint64_t size)
{
    penstock_binding binding = {PENSTOCK_BIND_BUFFER, 0, {buffer}, offset, size, 0, 0, 0};
    return binding;
}

static inline penstock_binding penstock_bind_buffer(penstock_buffer *buffer)
{
    return penstock_bind_range(buffer, 0, PENSTOCK_FITTING_SIZE);
}

/* These two bind pageable memory, such as from malloc(). The const form is for inputs. */
static inline penstock_binding penstock_bind_memory(void *memory, uint64_t size)
{
    penstock_binding binding = penstock_bind_nothing();
    binding.kind = PENSTOCK_BIND_BUFFER;
    binding.flags = PENSTOCK_BINDING_PLAIN;
    binding.size = size;
    binding.value.memory = memory;
    return binding;
}

static inline penstock_binding penstock_bind_const_memory(const void *memory, uint64_t size)
{
    penstock_binding binding = penstock_bind_memory(NULL, size);
    binding.flags |= PENSTOCK_BINDING_READ_ONLY;
    binding.value.bytes = memory;
    return binding;
}

/* A column of a row-major table, or an image whose rows are padded. */
static inline penstock_binding penstock_bind_view(penstock_buffer *buffer, uint64_t offset,
                                                  uint64_t width, uint64_t pitch)
{
    penstock_binding binding = penstock_bind_range(buffer, offset, PENSTOCK_FITTING_SIZE);
    binding.width = width;
    binding.pitch = pitch;
    return binding;
}

static inline penstock_binding penstock_bind_write(penstock_buffer *buffer)
{
    penstock_binding binding = penstock_bind_buffer(buffer);
    binding.kind = PENSTOCK_BIND_WRITE;
    return binding;
}

static inline penstock_binding penstock_bind_read(penstock_buffer *buffer)
{
    penstock_binding binding = penstock_bind_buffer(buffer);
    binding.kind = PENSTOCK_BIND_READ;
    return binding;
}

static inline penstock_binding penstock_bind_size(uint64_t bytes)
{
    penstock_binding binding = {PENSTOCK_BIND_SIZE, 0, {NULL}, 0, bytes, 0, 0, 0};
    return binding;
}

static inline penstock_binding penstock_bind_int(int64_t value)
{
    penstock_binding binding = penstock_bind_nothing();
    binding.kind = PENSTOCK_BIND_INT;
    binding.value.i = value;
    return binding;
}

static inline penstock_binding penstock_bind_uint(uint64_t value)
{
    penstock_binding binding = penstock_bind_nothing();
    binding.kind = PENSTOCK_BIND_UINT;
    binding.value.u = value;
    return binding;
}

static inline penstock_binding penstock_bind_float(double value)
{
    penstock_binding binding = penstock_bind_nothing();
    binding.kind = PENSTOCK_BIND_FLOAT;
    binding.value.f = value;
    return binding;
}

static inline penstock_binding penstock_bind_bytes(const void *bytes, size_t size)
{
    penstock_binding binding = penstock_bind_nothing();
    binding.kind = PENSTOCK_BIND_BYTES;
    binding.size = size;
    binding.value.bytes = bytes;
    return binding;
}

/* Valid during the callback only. A failed batch's outputs hold no result, and its in-outs and its
 * pipeline's state are unchanged. */
typedef struct penstock_result {
    /* 0 if every launch ran and every output arrived whole, or else:
     *   EFAULT        one of this batch's kernels faulted. For a guarded kernel the message has the
     *                 source line and the access, and no other batch is disturbed.
     *   ETIMEDOUT     a kernel ran past the pipeline's timeout_ms
     *   ELAUNCH       a kernel could not be loaded, or launched in this shape
     *   ENOMEM        the device lacks the memory for the batch, a constant or state
     *   EOVERFLOW     a length exceeded its slot's capacity; see `needed`
     *   ESTATELOST    UNCOMMITTED state or __device__ variables were lost before this batch, and
     *                 the pipeline is suspended
     *   EEXPIRED      the deadline passed before the batch could start
     *   ECANCELED     by penstock_cancel(), or by a close with ABORT
     *   ESUSPENDED    the pipeline was suspended before the batch could succeed; it may have run
     *   EWORKERLOST   the batch lost a worker in each of its max_attempts
     *   EDEVICELOST   no device can start a worker, or the batch's worker would not exit. In
     *                 that case its buffers may still be written, and never return to the pool. */
    int32_t status;
    uint32_t attempts;   /* how often the batch was run, or may have been */
    const char *message; /* the cause, or "" */
    uint64_t id;
    penstock_pipeline *pipeline;
    const uint64_t *used; /* for each slot, the bytes that came back in it */
    size_t slot_count;
    const char *kernel;   /* that faulted, timed out or failed to launch, or "" */
    int32_t driver_error; /* the CUresult behind the failure, or 0 */

    /* With EOVERFLOW, the bytes that each slot with a length would have needed. Otherwise NULL. */
    const uint64_t *needed;

    uint32_t group_size; /* how many batches were in its final group, or 1 */
    uint32_t device;     /* the last device that had it, as in penstock_device() */
} penstock_result;

/* Runs on the callback thread. Once it starts, nothing touches the batch's buffers, and the batch
 * no longer counts against the queue limit. */
typedef void penstock_done_fn(const penstock_result *result, void *user);

typedef struct penstock_batch {
    size_t size;
    size_t binding_stride;
    size_t shape_stride;

    /* The units of work. A batch of no items needs no bindings, and launches none of your kernels.
     * Its writes and reads are done, and the outputs that it binds come back as zeros, or with a
     * reduction's result for no elements. None of its launches changes state. */
    uint64_t items;

    const penstock_binding *bindings; /* in slot order; later slots stay unbound */
    size_t binding_count;

    const penstock_shape *shapes; /* in launch order; later launches keep their own */
    size_t shape_count;

    penstock_done_fn *on_done; /* required, except by penstock_submit_wait() */
    void *user;

    /* If the device is not free for the batch within this time of its submission, the batch is
     * dropped with EEXPIRED. A batch that has started is finished, and replayed if necessary.
     * Default: none. */
    uint64_t deadline_ms;
} penstock_batch;

#define PENSTOCK_BATCH_INIT                                                                        \
    PENSTOCK_SIZE_FIELD(size, penstock_batch),                                                     \
        PENSTOCK_SIZE_FIELD(binding_stride, penstock_binding),                                     \
        PENSTOCK_SIZE_FIELD(shape_stride, penstock_shape)

/* Submits a batch, and never waits for the device. An accepted batch gets exactly one callback, in
 * the pipeline's order of submission, and a refused batch gets none. Until the callback, the
 * batch's ranges belong to the library: do not write to its inputs, and do not touch its outputs
 * and in-outs. Outstanding batches may share only bytes that all of them read.
 *
 * `id`, which may be NULL, receives a non-zero number that is unique in the runtime. Returns:
 *   EAGAIN        the queue is full; or its last place is reserved for a thread in
 *                 penstock_submit_wait(), which takes turns with this call; or there is no space
 *                 for the batch's shadow, or in the pool for its pageable memory. on_queue_room is
 *                 armed.
 *   EINVAL        a binding does not fit its slot, or a range overlaps another, of this batch or
 *                 an outstanding one, and either of the two is written
 *   E2BIG         a shape exceeds the device's limits, the in-outs and state exceed shadow_bytes,
 *                 or the pageable memory exceeds pool_bytes; memory kept by a worker that never
 *                 exited does not count as available
 *   ESYSTEM       no thread could be started to copy the pageable memory or the in-outs
 *   ESUSPENDED    until penstock_pipeline_resume()
 *   EDEVICELOST   close this runtime and open another
 *   ECLOSED */
PENSTOCK_API int penstock_submit(penstock_pipeline *pipeline, const penstock_batch *batch,
                                 uint64_t *id);

/* Submits an array of batches in order, at less cost than a call for each. Stops at the first
 * refusal and returns it, or else returns 0. `accepted`, which is required, receives the number of
 * batches accepted, and `ids`, which may be NULL, an id for each. All the batches must have the
 * same `size`, which is the array's stride. Other threads' batches may come between them. */
PENSTOCK_API int penstock_submit_many(penstock_pipeline *pipeline, const penstock_batch *batches,
                                      size_t count, uint64_t *ids, size_t *accepted);

/* Without a loop: waits for space, submits, and runs callbacks until this batch has ended. Returns
 * the refusal or the batch's status, with the message in penstock_last_error(). The wait for space
 * counts against deadline_ms, so it can end in EEXPIRED. It ends in EAGAIN if buffers leave the
 * pool no space for the pageable memory and no batch is outstanding. */
PENSTOCK_API int penstock_submit_wait(penstock_pipeline *pipeline, const penstock_batch *batch);

/* Cancels a batch that is waiting to run, or to run again. Its callback still comes in order, with
 * ECANCELED. Returns:
 *   EBUSY    the batch is on the device. If a guarded kernel of it can be stopped, it is, and the
 *            batch ends with ECANCELED unless it finishes first. A kernel that is still running
 *            500 ms later costs a worker. Any other batch, and one with UNCOMMITTED state, ends
 *            this attempt as usual, and ends with ECANCELED if it would then have to run again.
 *            docs/guard.md says which batches can be stopped.
 *   ENOENT   the batch has ended, though its callback may still be due, or the id is unknown */
PENSTOCK_API int penstock_cancel(penstock_runtime *runtime, uint64_t id);

/* Runs on the callback thread. */
typedef void penstock_drained_fn(void *user);

/* Calls back, once, when every batch accepted so far has had its callback: those of `pipeline`, or
 * of all pipelines if that is NULL. Later batches are accepted as usual, and not waited for.
 * Returns ECLOSED. */
PENSTOCK_API int penstock_drain(penstock_runtime *runtime, penstock_pipeline *pipeline,
                                penstock_drained_fn *on_drained, void *user);

/* Without a loop: like penstock_drain(), but runs callbacks until the drain is complete. Returns
 * EPENDING after `timeout_ms`, unless that is negative. */
PENSTOCK_API int penstock_drain_wait(penstock_runtime *runtime, penstock_pipeline *pipeline,
                                     int timeout_ms);

#ifdef __cplusplus
}
#endif

#endif
