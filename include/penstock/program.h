/* A program: compiled source and its kernels' signatures. The general rules are in penstock.h. */
#ifndef PENSTOCK_PROGRAM_H
#define PENSTOCK_PROGRAM_H

#include <penstock/common.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PENSTOCK_MAX_SOURCE_BYTES (16U << 20)

/* Runs on the callback thread. `status` is what penstock_program_status() returns, and
 * penstock_last_error() holds the cause of a failure. */
typedef void penstock_compiled_fn(penstock_program *program, int status, void *user);

typedef struct penstock_compile_options {
    size_t size;

    const char *source; /* CUDA C++ */
    size_t source_size; /* default: strlen(source) */
    const char *name;   /* the file name in the log; default: "kernel.cu" */

    penstock_compiled_fn *on_done; /* default: none */
    void *user;

    uint32_t timeout_ms; /* from the compiler's start, or PENSTOCK_OFF; default: 120,000 */
    uint32_t flags;      /* none is defined */
} penstock_compile_options;

#define PENSTOCK_COMPILE_INIT PENSTOCK_SIZE_FIELD(size, penstock_compile_options)

/* Starts a compile in a helper process and returns at once. An accepted compile gets exactly one
 * callback. Release the program whether or not it compiles. Returns E2BIG or ECLOSED. */
PENSTOCK_API int penstock_compile(penstock_runtime *runtime,
                                  const penstock_compile_options *options,
                                  penstock_program **program);

/* 0 for a program that is ready, or else:
 *   EPENDING   still compiling
 *   ECOMPILE   the source is wrong; penstock_program_log() has all that the compiler said
 *   ESETUP     there is no working compiler
 *   ETIMEDOUT, ECANCELED, ESYSTEM */
PENSTOCK_API int penstock_program_status(const penstock_program *program);

/* Without a loop: runs callbacks until this program's has run, or for `timeout_ms` if that is not
 * negative, and returns the program's status. */
PENSTOCK_API int penstock_program_wait(penstock_program *program, int timeout_ms);

/* The compiler's errors and warnings, and its name and version. Both are "" while it runs. */
PENSTOCK_API const char *penstock_program_log(const penstock_program *program);
PENSTOCK_API const char *penstock_program_compiler(const penstock_program *program);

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
    PENSTOCK_PARAM_CONST = 1 << 1 /* points to const */
};

/* For a pointer, `type` and `element_size` describe what it points to. */
typedef struct penstock_param {
    const char *spelling;  /* "float const*" */
    uint32_t type;         /* penstock_type */
    uint32_t flags;        /* PENSTOCK_PARAM_* */
    uint64_t element_size; /* 1 for void and incomplete types */
} penstock_param;

typedef struct penstock_kernel {
    const char *name; /* "scale" or "dsp::scale"; an overload carries its parameter list */
    const penstock_param *const *params;
    size_t param_count;
} penstock_kernel;

/* A ready program's kernels in order of name, from 0, or NULL past the last. Like the strings
 * above, they live as long as the program. */
PENSTOCK_API const penstock_kernel *penstock_program_kernel(const penstock_program *program,
                                                            size_t index);

/* Finds a kernel by name, or the only kernel if `name` is NULL. The error lists those that exist.
 * Also returns the status of a program that is not ready. */
PENSTOCK_API int penstock_program_find(const penstock_program *program, const char *name,
                                       const penstock_kernel **kernel);

#ifdef __cplusplus
}
#endif

#endif
