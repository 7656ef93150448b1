/* Operations on flat arrays. Their rules are in operations.h. */
#ifndef PENSTOCK_ARRAY_OPERATIONS_H
#define PENSTOCK_ARRAY_OPERATIONS_H

#include <penstock/number.h>
#include <penstock/program.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PENSTOCK_MAX_VARIABLES 32

typedef enum penstock_variable_role {
    PENSTOCK_VARIABLE_INPUT = 1,  /* an array; the expression reads one element */
    PENSTOCK_VARIABLE_OUTPUT = 2, /* an array; the expression assigns one element */
    PENSTOCK_VARIABLE_INOUT = 3,  /* both */
    PENSTOCK_VARIABLE_SCALAR = 4
} penstock_variable_role;

typedef struct penstock_variable {
    const char *name; /* a C identifier */
    uint32_t role;    /* penstock_variable_role */
    uint32_t type;    /* penstock_number */
} penstock_variable;

/* Operands: the variables. An output may have the slot of an input. */
typedef struct penstock_map {
    size_t size;
    size_t variable_stride;

    /* C++ statements, such as "y = a * x + 1". Unless a variable has that name, `i` is the
     * element's index in the batch. An output that is not assigned is 0. */
    const char *expression;
    const penstock_variable *variables;
    size_t variable_count;
} penstock_map;

#define PENSTOCK_MAP_INIT                                                                          \
    PENSTOCK_SIZE_FIELD(size, penstock_map), PENSTOCK_SIZE_FIELD(variable_stride, penstock_variable)

PENSTOCK_API int penstock_compile_map(penstock_runtime *runtime, const penstock_map *map,
                                      const penstock_compile_options *options,
                                      penstock_program **program);

/* Keeps the elements for which a predicate holds, in their order.
 *
 * Operands: the variables. The first output gets what is kept of the first input, and so on; inputs
 * beyond those only serve the predicate. The outputs' slots all name one `length`. */
typedef struct penstock_filter {
    size_t size;
    size_t variable_stride;

    const char *predicate; /* such as "x > least"; it has `i` as a map does */
    const penstock_variable *variables;
    size_t variable_count;
} penstock_filter;

#define PENSTOCK_FILTER_INIT                                                                       \
    PENSTOCK_SIZE_FIELD(size, penstock_filter),                                                    \
        PENSTOCK_SIZE_FIELD(variable_stride, penstock_variable)

PENSTOCK_API int penstock_compile_filter(penstock_runtime *runtime, const penstock_filter *filter,
                                         const penstock_compile_options *options,
                                         penstock_program **program);

typedef enum penstock_operator {
    PENSTOCK_SUM = 0,
    PENSTOCK_MIN = 1,
    PENSTOCK_MAX = 2,
    PENSTOCK_OWN_OPERATOR = 3
} penstock_operator;

enum {
    /* A reduction or a scan goes on from the batches before, through one more operand: `carry`. */
    PENSTOCK_WHOLE_STREAM = 1 << 0,
    /* A scan's element leaves out its own input. */
    PENSTOCK_EXCLUSIVE = 1 << 1
};

/* Operands: x, and `result` with one element. */
typedef struct penstock_reduce {
    size_t size;
    uint32_t type;        /* penstock_number, of x */
    uint32_t result_type; /* which the elements are converted to first; default: type */
    uint32_t combine;     /* penstock_operator */
    uint32_t flags;

    /* For an operator of your own: an expression of a and b that is associative and commutative,
     * such as "a ^ b", and the value that changes nothing, such as "0". */
    const char *expression;
    const char *identity;
} penstock_reduce;

#define PENSTOCK_REDUCE_INIT PENSTOCK_SIZE_FIELD(size, penstock_reduce)

PENSTOCK_API int penstock_compile_reduce(penstock_runtime *runtime, const penstock_reduce *reduce,
                                         const penstock_compile_options *options,
                                         penstock_program **program);

/* Operands: x and y. The fields are as in a reduction, but the operator need not be commutative. */
typedef struct penstock_scan {
    size_t size;
    uint32_t type;
    uint32_t result_type;
    uint32_t combine;
    uint32_t flags;
    const char *expression;
    const char *identity;
} penstock_scan;

#define PENSTOCK_SCAN_INIT PENSTOCK_SIZE_FIELD(size, penstock_scan)

PENSTOCK_API int penstock_compile_scan(penstock_runtime *runtime, const penstock_scan *scan,
                                       const penstock_compile_options *options,
                                       penstock_program **program);

/* Counts elements in bins of equal width, from `low` up to but not including `high`.
 *
 * Operands: x and `counts`. An output or scratch is zeroed first. State or an in-out is added to,
 * which gives the histogram of a whole stream. */
typedef struct penstock_histogram {
    size_t size;
    uint32_t type;       /* penstock_number, of x */
    uint32_t count_type; /* U32 or U64; default: U64 */
    uint64_t bins;
    double low; /* default of both: from 0 to `bins` */
    double high;
} penstock_histogram;

#define PENSTOCK_HISTOGRAM_INIT PENSTOCK_SIZE_FIELD(size, penstock_histogram)

PENSTOCK_API int penstock_compile_histogram(penstock_runtime *runtime,
                                            const penstock_histogram *histogram,
                                            const penstock_compile_options *options,
                                            penstock_program **program);

#ifdef __cplusplus
}
#endif

#endif
