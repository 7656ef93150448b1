/* One ARG of `penstock run`, or one variable of `penstock map`. */
#ifndef CLI_ARGS_ARGUMENT_H
#define CLI_ARGS_ARGUMENT_H

#include "cli/args/options.h"

/* What the N of an argument counts elements per. */
enum unit { EACH_ITEM, EACH_BATCH, EACH_BLOCK, WHOLE_RUN };

/* A file's format, from its extension or from a prefix such as "npy:". The default is raw. */
enum format { FORMAT_UNSTATED, FORMAT_RAW, FORMAT_NPY };

#define NPZ_REFUSAL                                                                                \
    "an archive of NumPy arrays, which is neither read nor written: use a .npy file for each "     \
    "array"

struct argument {
    const char *text;
    uint32_t kind; /* penstock_slot_kind */

    /* These three are 0 unless the argument has a type prefix, as in "f32:". */
    uint32_t number; /* penstock_number */
    uint32_t type;   /* penstock_type */
    uint32_t element_size;

    const char *path;
    enum format format;
    bool is_text; /* the output is text, whatever format the input has */
    enum unit unit;
    uint64_t elements; /* per unit; 0 unless the argument is streamed or is state */

    penstock_binding value; /* for a scalar */
    bool is_first_item;     /* a scalar that receives the index of each batch's first item */

    char name[PENSTOCK_MAX_NAME_BYTES + 1]; /* of a variable; "" for a kernel's parameter */
    bool is_padded;                         /* a constant that may be shorter than its variable */
    bool has_variables_size; /* state whose `elements` are known only after the compile */
};

static inline bool is_read_by_item(const struct argument *argument)
{
    return argument->kind == PENSTOCK_SLOT_INPUT || argument->kind == PENSTOCK_SLOT_INOUT;
}

/* Parses ARG or NAME=ARG. */
int parse_argument(const char *text, struct argument *argument);

/* Parses NAME=TYPE:ARG. */
int parse_variable(const char *text, struct argument *argument);

#endif
