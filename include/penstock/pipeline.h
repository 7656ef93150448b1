/* A pipeline: launches over named slots. The general rules are in penstock.h. */
#ifndef PENSTOCK_PIPELINE_H
#define PENSTOCK_PIPELINE_H

#include <penstock/common.h>
#include <penstock/constant.h>
#include <penstock/program.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PENSTOCK_MAX_SLOTS 128
#define PENSTOCK_MAX_LAUNCHES 32
#define PENSTOCK_MAX_PARAMS 128       /* for one kernel */
#define PENSTOCK_MAX_PARAM_BYTES 4096 /* for one kernel */
#define PENSTOCK_MAX_NAME_BYTES 255
#define PENSTOCK_MAX_QUEUE_LIMIT (1U << 20)
#define PENSTOCK_MAX_GROUP_LIMIT 1024
#define PENSTOCK_MAX_GROUP_DELAY_US 1000000

typedef enum penstock_slot_kind {
    PENSTOCK_SLOT_INPUT = 1,    /* a range of a buffer, uploaded before the launches */
    PENSTOCK_SLOT_OUTPUT = 2,   /* a range of a buffer, downloaded after them */
    PENSTOCK_SLOT_CONSTANT = 3, /* data given here, uploaded once; a write to it is a fault */
    PENSTOCK_SLOT_SCALAR = 4,   /* a number or a struct that each batch passes by value */
    PENSTOCK_SLOT_COUNT = 5,    /* the batch's item count, or a number derived from it */
    /* A range that is uploaded, and changed exactly once if the batch succeeds and otherwise not at
     * all. Until then its result is kept in a shadow: see the runtime's shadow_bytes. */
    PENSTOCK_SLOT_INOUT = 6,
    /* Device memory that passes data between the launches of one batch. After the last launch that
     * uses it, it is reused for other scratch. */
    PENSTOCK_SLOT_SCRATCH = 7,
    /* Device memory that is kept from batch to batch. A batch that succeeds changes it exactly
     * once, and a batch that fails does not change it. Each outstanding batch has a shadow of
     * it. */
    PENSTOCK_SLOT_STATE = 8,
    /* An integer of 4 or 8 bytes on the device, which is 0 at the start of each batch. Kernels get
     * a pointer to it, and store there how many elements they produced: see `length`. */
    PENSTOCK_SLOT_LENGTH = 9
} penstock_slot_kind;

enum {
    /* A launch is meant to read the zeros that an output or scratch starts with. Without this flag,
     * Penstock refuses such a read as a mistake where it can see one. */
    PENSTOCK_SLOT_ZEROED = 1 << 0,
    /* A batch may leave this input, output or in-out unbound, and the kernel then gets NULL. */
    PENSTOCK_SLOT_OPTIONAL = 1 << 1,
    /* Each batch gives the size of this range or scratch, whatever its item count. A constant that
     * fills a variable may be shorter than it, and zeros then follow. */
    PENSTOCK_SLOT_ANY_SIZE = 1 << 2,
    /* Do not copy this state to the host with each batch, because it is too large. It then cannot
     * be rolled back: after the loss of a worker, or a batch that failed once it had started, the
     * next batch fails with ESTATELOST. */
    PENSTOCK_SLOT_UNCOMMITTED = 1 << 3,
    /* Do not zero this output or scratch, or the padding after this slot, which may also be an
     * input or in-out. Bytes that no kernel writes can then hold data of any earlier batch, of any
     * pipeline. */
    PENSTOCK_SLOT_UNINITIALIZED = 1 << 4
};

typedef struct penstock_slot {
    const char *name; /* unique in the pipeline */
    uint32_t kind;    /* penstock_slot_kind */
    uint32_t flags;

    /* The elements of a range or of scratch, or the value of a count, are
     *
     *     per_item * ceil(items / item_group) + per_batch
     *
     * RGB bytes are {.per_item = 3}, a bitmap {.item_group = 8}, n + 1 offsets {.per_item = 1,
     * .per_batch = 1}, and 256 bins {.per_batch = 256}. A batch whose range is too short is
     * refused, and the rest of a longer one is neither read nor written. Defaults: per_item is 1,
     * but 0 beside a per_batch; item_group is 1. */
    uint64_t per_item;
    uint64_t item_group;
    uint64_t per_batch;

    /* The contents of a constant, or the initial contents of state. They are copied. State may have
     * only a size, and then starts as zeros. */
    const void *data;
    uint64_t data_size;
    penstock_constant *constant; /* instead of `data`, to share a constant */

    /* The type of your elements or scalar, such as PENSTOCK_TYPE_FLOAT and 4. A parameter of
     * another type is then refused, and a void* or UNTYPED parameter is taken to have this type.
     * Defaults: the parameter's own. */
    uint32_t type; /* penstock_type */
    uint32_t element_size;

    /* For an output or scratch: the name of a LENGTH slot. Only that many elements come back, and
     * the output's range may have any size. If they do not fit, the batch fails with EOVERFLOW, so
     * a kernel should keep counting after it has to stop writing. Later launches still run, and
     * must also stay within the capacity. */
    const char *length;

    /* For a count: the name of a slot whose elements it counts, instead of the items. For a slot
     * with a `length`, the count is that slot's capacity. */
    const char *count_of;

    /* The name of a __constant__, __device__ or __managed__ variable, which this pipeline's kernels
     * then have to themselves. A constant, a scalar or a count gives it its value at the start of
     * each batch. State is kept in it, and by default has its size and its initialiser. Namespaces
     * may be left out where only one variable fits. */
    const char *variable;
} penstock_slot;

/* In a batch's shape, a grid, block or shared_bytes of zero takes the launch's value, or else the
 * default. If x is given, a y or z of zero means 1. */
typedef struct penstock_shape {
    uint32_t grid[3];      /* default: one thread for each item, along x */
    uint32_t block[3];     /* default: the best occupancy up to 256 threads; y or z needs a grid */
    uint32_t shared_bytes; /* dynamic shared memory, or PENSTOCK_OFF; default: none */
    uint32_t flags;        /* none is defined */
} penstock_shape;

typedef struct penstock_launch {
    penstock_program *program; /* must be ready */
    const char *kernel;        /* default: the program's only kernel */

    /* A slot's name for each parameter. Default: all the slots that have no `variable`, in order.
     * For an operation the default leaves out the lengths too, and each operand first takes the
     * slot of its own name. */
    const char *const *args;
    size_t arg_count;

    const penstock_shape *shape; /* for batches that give none */

    /* The name of a count or scalar that gives the number of threads in the default grid. If its
     * value is 0, the launch is skipped. Default: the batch's items. */
    const char *threads;
} penstock_launch;

/* Runs on the callback thread. */
typedef void penstock_queue_room_fn(penstock_pipeline *pipeline, void *user);

enum {
    /* Each callback comes when its batch has ended, and waits for no earlier one. */
    PENSTOCK_PIPELINE_UNORDERED = 1 << 0,
    /* A write within 1,024 bytes before or after a batch's range fails the batch with EFAULT, and
     * the message names the slot. This is slower, and only unguarded kernels need it.
     * PENSTOCK_CHECKED=1 sets it for every pipeline. */
    PENSTOCK_PIPELINE_CHECKED = 1 << 1,
    /* A batch whose kernel may have run is never run again. This is the same as max_attempts 1.
     * A time-out, or a fault that the guard does not catch, then fails the batch's whole group. */
    PENSTOCK_PIPELINE_NO_REPLAY = 1 << 2,
    /* A pipeline with state goes on after a failed batch, as if that batch had never been
     * submitted. Without this flag it is suspended, since results after a gap in a stream are
     * seldom right. It cannot be combined with NO_REPLAY. */
    PENSTOCK_PIPELINE_SKIP_FAILED = 1 << 3,
    /* A launch waits for an earlier one only if they share a slot that either takes through a
     * non-const pointer, or that names a written variable. Other launches run side by side, on
     * separate streams. If one of those costs a worker, it costs one more, since the batch is run
     * again to find the kernel. */
    PENSTOCK_PIPELINE_CONCURRENT = 1 << 4,
    /* The kernels' __device__ variables carry nothing from batch to batch, as with a counter of
     * blocks that each launch resets. Otherwise a pipeline with a kernel that KEEPS_VARIABLES stays
     * on one device, and after the loss of a worker its next batch fails with ESTATELOST. */
    PENSTOCK_PIPELINE_TRANSIENT_VARIABLES = 1 << 5
};

/* Batches overtake those of a lower priority that are not on the device yet. A priority that has
 * been overtaken 8 times goes next, so that no pipeline starves. */
typedef enum penstock_priority {
    PENSTOCK_PRIORITY_BACKGROUND = -1,
    PENSTOCK_PRIORITY_NORMAL = 0,
    PENSTOCK_PRIORITY_URGENT = 1
} penstock_priority;

typedef struct penstock_pipeline_options {
    size_t size;
    size_t slot_stride;
    size_t launch_stride;
    size_t shape_stride;

    const penstock_slot *slots;
    size_t slot_count;

    const penstock_launch *launches; /* run in this order for each batch, unless CONCURRENT */
    size_t launch_count;

    uint32_t queue_limit; /* the most outstanding batches; default: 1,024 */
    uint32_t flags;       /* PENSTOCK_PIPELINE_* */

    /* Called when there is space again after a submit or a rewrite returned EAGAIN. Default:
     * none. */
    penstock_queue_room_fn *on_queue_room;
    void *user;

    /* The time limit for each launch, from its start on the device, or PENSTOCK_OFF. A guarded
     * kernel is stopped at the limit, and costs a worker only if it is still running 500 ms later.
     * Time beside other batches' kernels counts less. Default: 30,000. */
    uint32_t timeout_ms;

    /* How often a batch may be run before the loss of a worker fails it. A batch whose own kernel
     * faulted or timed out is never run again, except to tell it from others that ran at the same
     * time. Default: 3. */
    uint32_t max_attempts;

    /* The pipeline is suspended when this many faults count against it, or never with
     * PENSTOCK_OFF. Every time-out counts, but a fault only if it costs a worker. Default: 5. */
    uint32_t fault_limit;

    /* One fault is forgiven in each such period, or none with PENSTOCK_OFF. Default: 10,000. */
    uint32_t forgive_ms;

    int32_t priority; /* penstock_priority */

    /* Queued small batches run as a group, with one launch of each kernel if all the kernels
     * coalesce, or in order and with one commit if there is state. This is the most batches in a
     * group, and 1 turns groups off. Default: 1,024. */
    uint32_t group_limit;

    /* How long a batch may wait for its group to fill. Default: it does not wait. */
    uint64_t group_delay_us;

    /* The name in metrics, traces and Nsight. It can hold any characters, and need not be unique.
     * Default: the name of the first kernel. */
    const char *name;

    /* Binds the pipeline to one device, until that device is lost: an index as in
     * penstock_device(), such as "1", or an id or UUID from there. Default: the first device if a
     * kernel KEEPS_VARIABLES; or else, with state, the device that has the fewest bound pipelines.
     * Any other pipeline is unbound, and each batch goes to the least loaded device. */
    const char *device;
} penstock_pipeline_options;

#define PENSTOCK_PIPELINE_INIT                                                                     \
    PENSTOCK_SIZE_FIELD(size, penstock_pipeline_options),                                          \
        PENSTOCK_SIZE_FIELD(slot_stride, penstock_slot),                                           \
        PENSTOCK_SIZE_FIELD(launch_stride, penstock_launch),                                       \
        PENSTOCK_SIZE_FIELD(shape_stride, penstock_shape)

/* Checks the slots against the kernels' signatures, and creates the pipeline. Does not wait for the
 * device: if that cannot load a program or hold a constant, the pipeline's batches fail with the
 * cause. Returns E2BIG, ESYSTEM, EDEVICELOST, ECLOSED, or the status of a program that is not
 * ready. */
PENSTOCK_API int penstock_pipeline_create(penstock_runtime *runtime,
                                          const penstock_pipeline_options *options,
                                          penstock_pipeline **pipeline);

#define PENSTOCK_ALL_LAUNCHES SIZE_MAX

/* Gives a launch, counted from 0, another kernel with the same slots and shape. Batches accepted
 * before the call keep the old kernel, even in a replay, and later batches get the new one. The
 * call never waits, and constants stay on the device.
 *
 * A NULL `kernel` means the old kernel's name, unless the pipeline has one launch and the program
 * one kernel, or the old or the new kernel is an operation. PENSTOCK_ALL_LAUNCHES replaces every
 * launch's kernel by its name, in one step. When one operation replaces another, each operand keeps
 * the slot of the old operand of that name.
 *
 * The kernel is checked as at creation, and its pointers must keep their element types. If it is
 * refused, the old kernel stays. If it is accepted and the device then cannot load it, its batches
 * fail with the cause. Returns the same codes as penstock_pipeline_create(). */
PENSTOCK_API int penstock_pipeline_replace(penstock_pipeline *pipeline, size_t launch,
                                           penstock_program *program, const char *kernel);

/* These two give the named constant slot new contents, of any size; penstock_pipeline_rewrite()
 * copies the data. Batches accepted before the call keep the old contents, even in a replay, and so
 * do other pipelines that share them. Neither call waits for the device. Both return the same codes
 * as penstock_pipeline_create(), or EAGAIN at PENSTOCK_MAX_REPLACED_BYTES. */
PENSTOCK_API int penstock_pipeline_rewrite(penstock_pipeline *pipeline, const char *slot,
                                           const void *data, uint64_t size);
PENSTOCK_API int penstock_pipeline_set_constant(penstock_pipeline *pipeline, const char *slot,
                                                penstock_constant *constant);

/* Copies the named state slot, as the last successful batch left it. `size` must be the slot's
 * size. The call needs no device, so it also works on a pipeline that is suspended or has lost its
 * device, but not for UNCOMMITTED state. Returns EBUSY while a batch is outstanding. */
PENSTOCK_API int penstock_pipeline_copy_state(penstock_pipeline *pipeline, const char *slot,
                                              void *data, uint64_t size);

/* Lets a suspended pipeline accept batches again, and forgives its faults. Its state is as the last
 * successful batch left it. UNCOMMITTED state and variables that were reported lost have their
 * initial values. Does nothing to a pipeline that is not suspended. Returns EDEVICELOST or
 * ECLOSED. */
PENSTOCK_API int penstock_pipeline_resume(penstock_pipeline *pipeline);

/* Outstanding batches still run and get their callbacks. on_queue_room is not called again, but if
 * you release from another thread than the callback thread, one call may still be running. */
PENSTOCK_API void penstock_pipeline_release(penstock_pipeline *pipeline);

#ifdef __cplusplus
}
#endif

#endif
