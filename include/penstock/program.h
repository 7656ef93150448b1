/* A program: compiled source and its kernels' signatures. The general rules are in penstock.h. */
#ifndef PENSTOCK_PROGRAM_H
#define PENSTOCK_PROGRAM_H

#include <penstock/common.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PENSTOCK_MAX_SOURCE_BYTES (16U << 20) /* with its in-memory headers */
#define PENSTOCK_MAX_COMPILE_ENTRIES 1024     /* in each of a compile's arrays */
#define PENSTOCK_MAX_STACK_BYTES (512U << 10)

/* Runs on the callback thread. `status` is what penstock_program_status() returns, and
 * penstock_last_error() holds the cause of a failure. */
typedef void penstock_compiled_fn(penstock_program *program, int status, void *user);

typedef struct penstock_header {
    const char *name; /* as in the #include, such as "dsp/filter.h" */
    const char *text;
    size_t text_size; /* default: strlen(text) */
} penstock_header;

enum {
    /* Neither read nor write the caches. */
    PENSTOCK_COMPILE_NO_CACHE = 1 << 0,
    /* Queued small batches share one launch of a guarded kernel, each with its own arguments and
     * grid. With this flag the log says why a kernel cannot be shared, and kernels that are
     * unguarded or use the heap are shared too. */
    PENSTOCK_COMPILE_COALESCE = 1 << 1,
    /* Leave out the checks of docs/guard.md. A stray access can then reach other batches' data, and
     * a fault or a time-out costs a worker. */
    PENSTOCK_COMPILE_UNGUARDED = 1 << 2
};

typedef struct penstock_compile_options {
    size_t size;
    size_t header_stride;

    /* CUDA C++, in UTF-8, or in UTF-16 or UTF-32 with its byte-order mark. Or PTX or a cubin, which
     * are recognised by how they start. */
    const char *source;
    size_t source_size; /* default: strlen(source) */
    const char *name;   /* the file name in the log; default: "kernel.cu" */

    penstock_compiled_fn *on_done; /* default: none */
    void *user;

    /* The kernel templates to instantiate, such as "scale<float, 4>". Other kernels are found
     * without being named. */
    const char *const *instances;
    size_t instance_count;

    const char *const *defines; /* "NAME", which is 1, or "NAME=VALUE" */
    size_t define_count;

    /* An #include is searched for beside the including header, then among `headers`, and then in
     * `include_folders`. A relative directory starts from the process's working directory when the
     * compiler starts. The standard headers and the toolkit's are found automatically. */
    const penstock_header *headers;
    size_t header_count;
    const char *const *include_folders;
    size_t include_folder_count;

    /* NVRTC's options, such as "--use_fast_math". The cpu device obeys -D, -U, -I, -std and
     * --fmad=false, and notes in the log that it ignores the others. */
    const char *const *compiler_options;
    size_t compiler_option_count;

    /* The architecture to compile for, such as "sm_90a" or "cpu", which need not be present. A
     * pipeline refuses a program that its device cannot run. Default: that of the runtime's
     * device. */
    const char *arch;

    uint32_t timeout_ms; /* from the compiler's start, or PENSTOCK_OFF; default: 120,000 */
    uint32_t memory_mib; /* for the compiler, or PENSTOCK_OFF; default: 4,096 */
    uint64_t flags;      /* PENSTOCK_COMPILE_* */

    /* Each thread's stack for recursion and alloca, on top of its kernel's fixed frames, on either
     * device. A batch that overflows its stack fails with EFAULT. A GPU reserves this much for
     * every thread that it can hold, but only for a kernel that recurses. Default: 32 KiB. */
    uint64_t stack_bytes;
} penstock_compile_options;

#define PENSTOCK_COMPILE_INIT                                                                      \
    PENSTOCK_SIZE_FIELD(size, penstock_compile_options),                                           \
        PENSTOCK_SIZE_FIELD(header_stride, penstock_header)

/* Starts a compile in a helper process and returns at once. An accepted compile gets exactly one
 * callback. Release the program whether or not it compiles. Returns E2BIG or ECLOSED. */
PENSTOCK_API int penstock_compile(penstock_runtime *runtime,
                                  const penstock_compile_options *options,
                                  penstock_program **program);

/* Returns 0 for a program that is ready, or else:
 *   EPENDING   still compiling
 *   ECOMPILE   the source is wrong; penstock_program_log() has all that the compiler said
 *   EINVAL     a define or a compiler option is wrong
 *   E2BIG      the headers or the image are too large, or the compiler exceeded memory_mib
 *   ESETUP     there is no working compiler
 *   ETIMEDOUT, ECANCELED, ESYSTEM */
PENSTOCK_API int penstock_program_status(const penstock_program *program);

/* Without a loop: runs callbacks until this program's callback has run, or for `timeout_ms` if that
 * is not negative. Returns the program's status. */
PENSTOCK_API int penstock_program_wait(penstock_program *program, int timeout_ms);

/* Returns the compiler's errors and warnings, or "" while it runs. */
PENSTOCK_API const char *penstock_program_log(const penstock_program *program);

typedef enum penstock_origin {
    PENSTOCK_FROM_COMPILER = 0,
    PENSTOCK_FROM_MEMORY = 1,
    PENSTOCK_FROM_DISK = 2
} penstock_origin;

typedef struct penstock_program_info {
    const char *compiler;      /* "NVRTC 13.0" */
    const char *arch;          /* "sm_90", or "cpu" */
    const char *cache_folder;  /* the disk cache's directory, or "" if it is off */
    const char *cache_problem; /* why the program could not be kept there, or "" */
    uint32_t origin;           /* penstock_origin */
} penstock_program_info;

/* Never returns NULL. The strings are "" until the compile has ended. */
PENSTOCK_API const penstock_program_info *penstock_program_about(const penstock_program *program);

/* Pipelines keep their programs alive. Releasing a program that is still compiling cancels it;
 * its callback still comes, and the handle is valid until that returns. */
PENSTOCK_API void penstock_program_release(penstock_program *program);

typedef enum penstock_type {
    PENSTOCK_TYPE_OPAQUE = 0, /* any other type: a struct, a vector, void */
    PENSTOCK_TYPE_BOOL = 1,
    PENSTOCK_TYPE_INT = 2, /* an enum counts as its underlying type */
    PENSTOCK_TYPE_UINT = 3,
    PENSTOCK_TYPE_FLOAT = 4 /* float or double */
} penstock_type;

enum {
    PENSTOCK_PARAM_POINTER = 1 << 0,
    PENSTOCK_PARAM_CONST = 1 << 1, /* points to const */
    /* PTX or a cubin does not give the whole type, so the slot must. A value of 8 bytes may then be
     * a pointer, and an INT may be unsigned. */
    PENSTOCK_PARAM_UNTYPED = 1 << 2
};

/* For a pointer, `type` and `element_size` describe what it points to. */
typedef struct penstock_param {
    const char *spelling;  /* "float const*" */
    uint32_t type;         /* penstock_type */
    uint32_t flags;        /* PENSTOCK_PARAM_* */
    uint64_t element_size; /* 1 for void and incomplete types */
} penstock_param;

enum {
    PENSTOCK_GLOBAL_WRITTEN = 1 << 0, /* a kernel of the program may write it */
    /* Kernels read it, but only host code, or nothing, would give it its value. A pipeline is
     * refused unless one of its slots does. */
    PENSTOCK_GLOBAL_UNFILLED = 1 << 1
};

/* A __constant__, __device__ or __managed__ variable that a slot can name as its `variable`. */
typedef struct penstock_global {
    const char *name;               /* "taps" or "dsp::taps" */
    const penstock_param *elements; /* describes a pointer to its elements */
    uint64_t size;                  /* in bytes */
    uint32_t flags;                 /* PENSTOCK_GLOBAL_* */
} penstock_global;

enum {
    PENSTOCK_KERNEL_COALESCES = 1 << 0, /* batches can share its launches */
    /* The kernel uses a __device__, __managed__ or static variable that a kernel of the program may
     * write, so values carry from batch to batch unless slots name all such variables.
     * docs/compiling.md says how that is decided. */
    PENSTOCK_KERNEL_KEEPS_VARIABLES = 1 << 1,
    /* The kernel can recurse or call alloca, so its stack_bytes include those of the compile
     * options. A cubin's kernel that calls one of its own functions is assumed to recurse. Never
     * set for the cpu device. */
    PENSTOCK_KERNEL_RECURSES = 1 << 2,
    /* The kernel indexes by the y, or the z, of blockIdx or threadIdx. The default grid has only an
     * x, so its launch must be given a grid. docs/kernels.md says how that is decided. */
    PENSTOCK_KERNEL_NEEDS_Y = 1 << 3,
    PENSTOCK_KERNEL_NEEDS_Z = 1 << 4,
    /* The kernel cannot access global memory outside its batch. If it lacks this flag, the log says
     * why. docs/guard.md says what is covered. */
    PENSTOCK_KERNEL_GUARDED = 1 << 5
};

typedef struct penstock_kernel {
    const char *name; /* "scale" or "dsp::scale"; an overload carries its parameter list */
    const penstock_param *const *params;
    size_t param_count;

    /* Resources on a GPU. All are 0 on the cpu device, and a cubin does not report its spills. */
    uint32_t registers;         /* for each thread */
    uint32_t shared_bytes;      /* static, for each block */
    uint32_t stack_bytes;       /* of local memory, for each thread */
    uint32_t spill_store_bytes; /* of registers that did not fit */
    uint32_t spill_load_bytes;
    uint32_t bounded_threads; /* the most that its __launch_bounds__ allow, or 0 */

    uint32_t flags; /* PENSTOCK_KERNEL_* */

    /* The variables that it uses and that a slot can name: see docs/pipelines.md. */
    const penstock_global *const *globals;
    size_t global_count;
} penstock_kernel;

/* Returns a ready program's kernels, sorted by name and counted from 0, or NULL past the last. Like
 * the strings above, they live as long as the program. */
PENSTOCK_API const penstock_kernel *penstock_program_kernel(const penstock_program *program,
                                                            size_t index);

/* Finds a kernel by name, or the only kernel if `name` is NULL. Spaces do not count, and namespaces
 * and template arguments may be left out where only one kernel fits. The error message lists the
 * kernels that exist. Also returns the status of a program that is not ready. */
PENSTOCK_API int penstock_program_find(const penstock_program *program, const char *name,
                                       const penstock_kernel **kernel);

enum {
    PENSTOCK_LIMITED_BY_THREADS = 1 << 0,
    PENSTOCK_LIMITED_BY_REGISTERS = 1 << 1,
    PENSTOCK_LIMITED_BY_SHARED_MEMORY = 1 << 2,
    PENSTOCK_LIMITED_BY_BLOCKS = 1 << 3,
    PENSTOCK_LIMITED_BY_LAUNCH_BOUNDS = 1 << 4
};

typedef struct penstock_occupancy {
    size_t size;
    uint32_t blocks;     /* that fit on a multiprocessor at once; 0 if none can be launched */
    uint32_t warps;      /* in those blocks */
    uint32_t most_warps; /* that a multiprocessor can hold */
    uint32_t limited_by; /* PENSTOCK_LIMITED_BY_*: each limit that allows no more blocks */
} penstock_occupancy;

#define PENSTOCK_OCCUPANCY_INIT PENSTOCK_SIZE_FIELD(size, penstock_occupancy)

/* Computes a kernel's occupancy for the program's architecture, with no GPU. `kernel` is as for
 * penstock_program_find(), and `shared_bytes` is dynamic shared memory. Returns ENOTSUP for the cpu
 * device, and for an architecture that this release does not know. */
PENSTOCK_API int penstock_program_occupancy(const penstock_program *program, const char *kernel,
                                            uint32_t block_threads, uint32_t shared_bytes,
                                            penstock_occupancy *occupancy);

#ifdef __cplusplus
}
#endif

#endif
