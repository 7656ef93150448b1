/* A pipeline: launches over named slots. The general rules are in penstock.h. */
#ifndef PENSTOCK_PIPELINE_H
#define PENSTOCK_PIPELINE_H

#include <penstock/common.h>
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

typedef enum penstock_slot_kind {
    PENSTOCK_SLOT_INPUT = 1,    /* a range of a buffer, copied up before the launches */
    PENSTOCK_SLOT_OUTPUT = 2,   /* a range of a buffer, copied down after them */
    PENSTOCK_SLOT_CONSTANT = 3, /* data given here, uploaded once; kernels must not write to it */
    PENSTOCK_SLOT_SCALAR = 4,   /* a number or a struct that each batch passes by value */
    PENSTOCK_SLOT_COUNT = 5,    /* the batch's item count, for an integer parameter */
    /* A range that is copied up and changed exactly once if the batch succeeds, and otherwise not
     * at all. Until then the result is kept in a shadow: see the runtime's shadow_bytes. */
    PENSTOCK_SLOT_INOUT = 6
} penstock_slot_kind;

enum {
    /* An output starts as zeros. Otherwise, bytes that no kernel writes come back undefined. */
    PENSTOCK_SLOT_ZEROED = 1 << 0,
    /* A batch may leave this input, output or in-out unbound, and the kernel then gets NULL. */
    PENSTOCK_SLOT_OPTIONAL = 1 << 1,
    /* The size of this range does not follow from the item count: each batch gives it. */
    PENSTOCK_SLOT_ANY_SIZE = 1 << 2
};

typedef struct penstock_slot {
    const char *name; /* unique in the pipeline */
    uint32_t kind;    /* penstock_slot_kind */
    uint32_t flags;

    /* Elements of a range for each item, such as 3 for RGB bytes. A batch whose range
     * is too short for its items is refused. Default: 1. */
    uint64_t per_item;

    const void *data; /* a constant's contents, which are copied */
    uint64_t data_size;

    /* What your elements or your scalar are, such as PENSTOCK_TYPE_FLOAT and 4. A parameter that
     * differs is then refused, and one that is void* or UNTYPED is taken to be this. Defaults: the
     * parameter's own. */
    uint32_t type; /* penstock_type */
    uint32_t element_size;
} penstock_slot;

/* A grid, block or shared_bytes that is zero takes the launch's value, and failing that the
 * default. Beside an x, a y or z of zero means 1. */
typedef struct penstock_shape {
    uint32_t grid[3];      /* default: one thread for each item, along x */
    uint32_t block[3];     /* default: the best occupancy up to 256 threads; y or z needs a grid */
    uint32_t shared_bytes; /* dynamic shared memory, or PENSTOCK_OFF; default: none */
    uint32_t flags;        /* none is defined */
} penstock_shape;

typedef struct penstock_launch {
    penstock_program *program; /* one that is ready */
    const char *kernel;        /* default: the program's only kernel */

    /* A slot's name for each parameter. Default: all the slots, in order. */
    const char *const *args;
    size_t arg_count;

    const penstock_shape *shape; /* for batches that give none */
} penstock_launch;

/* Runs on the callback thread. */
typedef void penstock_queue_room_fn(penstock_pipeline *pipeline, void *user);

enum {
    /* Each callback comes when its batch has ended, and waits for no earlier one. */
    PENSTOCK_PIPELINE_UNORDERED = 1 << 0,
    /* A write within 1,024 bytes before or after a batch's range fails the batch with EFAULT, and
     * the message names the slot. It is slower. PENSTOCK_CHECKED=1 sets it for every pipeline. */
    PENSTOCK_PIPELINE_CHECKED = 1 << 1,
    /* A batch whose kernel may have run is never run again. It is the same as max_attempts 1. */
    PENSTOCK_PIPELINE_NO_REPLAY = 1 << 2
};

typedef struct penstock_pipeline_options {
    size_t size;
    size_t slot_stride;
    size_t launch_stride;
    size_t shape_stride;

    const penstock_slot *slots;
    size_t slot_count;

    const penstock_launch *launches; /* run in this order for each batch */
    size_t launch_count;

    uint32_t queue_limit; /* batches that are accepted and not yet called back; default: 1,024 */
    uint32_t flags;       /* PENSTOCK_PIPELINE_* */

    /* Called when there is room again after penstock_submit() gave EAGAIN. Default: none. */
    penstock_queue_room_fn *on_queue_room;
    void *user;

    /* For each launch, from its start on the device, or PENSTOCK_OFF. Default: 30,000. */
    uint32_t timeout_ms;

    /* How often a batch may be run before the loss of a worker fails it. A batch whose own kernel
     * faulted or timed out is never run again. Default: 3. */
    uint32_t max_attempts;

    /* The pipeline is suspended when this many faults count against it, or never with
     * PENSTOCK_OFF. Default: 5. */
    uint32_t fault_limit;

    /* One fault is forgiven in each such time, or none with PENSTOCK_OFF. Default: 10,000. */
    uint32_t forgive_ms;
} penstock_pipeline_options;

#define PENSTOCK_PIPELINE_INIT                                                                     \
    PENSTOCK_SIZE_FIELD(size, penstock_pipeline_options),                                          \
        PENSTOCK_SIZE_FIELD(slot_stride, penstock_slot),                                           \
        PENSTOCK_SIZE_FIELD(launch_stride, penstock_launch),                                       \
        PENSTOCK_SIZE_FIELD(shape_stride, penstock_shape)

/* Checks the slots against the kernels' signatures. It does not wait for the device: if that cannot
 * load a program or hold a constant, the pipeline's batches fail with the cause.
 * Returns E2BIG, ESYSTEM, EDEVICELOST, ECLOSED, or the status of a program that is not ready. */
PENSTOCK_API int penstock_pipeline_create(penstock_runtime *runtime,
                                          const penstock_pipeline_options *options,
                                          penstock_pipeline **pipeline);

#define PENSTOCK_ALL_LAUNCHES SIZE_MAX

/* Gives a launch, counted from 0, another kernel with the same slots and shape. Batches accepted
 * before the call keep the old kernel, also when they are replayed, and later ones get the new one.
 * It waits for nothing, and constants stay on the device. With a NULL `kernel` the name stays,
 * unless the pipeline has one launch and the program one kernel. PENSTOCK_ALL_LAUNCHES replaces
 * each so, in one step.
 *
 * The kernel is checked as at creation, and its pointers must keep their types of element. If it is
 * refused, the old one stays; but if the device then cannot load it, its batches fail with the
 * cause. Returns as penstock_pipeline_create() does. */
PENSTOCK_API int penstock_pipeline_replace(penstock_pipeline *pipeline, size_t launch,
                                           penstock_program *program, const char *kernel);

/* Lets a suspended pipeline accept batches again, and forgives its faults. It does nothing to one
 * that is not suspended. Returns EDEVICELOST or ECLOSED. */
PENSTOCK_API int penstock_pipeline_resume(penstock_pipeline *pipeline);

/* Open batches still run and get their callbacks. Room callbacks stop, but if this is not
 * the callback thread, one may be under way as it returns. */
PENSTOCK_API void penstock_pipeline_release(penstock_pipeline *pipeline);

#ifdef __cplusplus
}
#endif

#endif
