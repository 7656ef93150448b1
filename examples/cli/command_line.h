/* The words after `penstock run`. */
#ifndef CLI_COMMAND_LINE_H
#define CLI_COMMAND_LINE_H

#include "source.h"

struct argument {
    const char *text;
    uint32_t kind; /* penstock_slot_kind */
    uint32_t type; /* these two are 0 unless it starts with one, as in "f32:" */
    uint32_t element_size;
    const char *path;
    penstock_binding value; /* a scalar's */
};

static inline bool is_read_by_item(const struct argument *argument)
{
    return argument->kind == PENSTOCK_SLOT_INPUT || argument->kind == PENSTOCK_SLOT_INOUT;
}

struct command_line {
    struct source source;
    const char *device;
    uint64_t batch_items; /* 0 for the default */
    uint32_t timeout_ms;  /* as the library takes it */
    bool keep_going;
    bool checked;
    penstock_shape shape;
    struct argument arguments[PENSTOCK_MAX_PARAMS];
    size_t argument_count;
};

int parse_command_line(char **argv, struct command_line *line);

#endif
