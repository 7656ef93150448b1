/* Moves files through a pipeline, a batch at a time, in a fixed amount of memory. */
#ifndef CLI_STREAM_H
#define CLI_STREAM_H

#include "command_line.h"
#include "input.h"
#include "output.h"

/* One of the kernel's parameters. */
struct column {
    const struct argument *argument;
    uint64_t element_size;
    bool is_signed;
    char type[128];
    struct input input;
    struct output output;
};

struct stream {
    struct column columns[PENSTOCK_MAX_PARAMS];
    size_t column_count;
    uint64_t batch_items;
    bool keep_going;

    /* What has been written so far. The last batch can be empty. */
    uint64_t items;
    uint64_t batches;
    uint64_t failed_batches;
    double seconds;
};

static inline bool is_input(const struct column *column)
{
    return is_read_by_item(column->argument);
}

static inline bool is_output(const struct column *column)
{
    return column->argument->kind == PENSTOCK_SLOT_OUTPUT ||
           column->argument->kind == PENSTOCK_SLOT_INOUT;
}

/* Refuses files whose sizes are wrong before any work is done. Pipes are checked as they end. */
int stream_check_sizes(const struct stream *stream);

uint64_t stream_pool_bytes(const struct stream *stream);

/* Ends with the runtime closed, whether or not it succeeds. */
int stream_run(struct stream *stream, penstock_runtime *runtime, penstock_pipeline *pipeline);

#endif
