/* The words after `penstock run`. */
#ifndef CLI_COMMAND_LINE_H
#define CLI_COMMAND_LINE_H

#include "cli.h"

struct argument {
    const char *text;
    uint32_t kind; /* penstock_slot_kind */
    const char *path;
    penstock_binding value; /* a scalar's */
};

struct command_line {
    const char *source_path;
    const char *kernel;
    const char *device;
    uint64_t batch_items; /* 0 for the default */
    penstock_shape shape;
    struct argument arguments[PENSTOCK_MAX_PARAMS];
    size_t argument_count;
};

int parse_command_line(char **argv, struct command_line *line);

#endif
