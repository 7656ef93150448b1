/* `penstock run`: from the command line to a pipeline, and from its end to the output files. */
#include "stream.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Large enough to reach the link's speed. */
    DEFAULT_BATCH_BYTES = 8 << 20,
    /* A default batch is a multiple of this, so that its grid has no spare threads. */
    MAX_BLOCK_THREADS = 1024
};
#define MAX_CONSTANT_BYTES (UINT64_C(4) << 30)

struct run {
    struct command_line line;

    penstock_slot slots[PENSTOCK_MAX_PARAMS];
    char slot_names[PENSTOCK_MAX_PARAMS][PENSTOCK_MAX_NAME_BYTES + 1];
    char *constants[PENSTOCK_MAX_PARAMS];
    struct stream stream;

    penstock_runtime *runtime;
    penstock_program *program;
    penstock_pipeline *pipeline;
    char device[192];
};

static int open_output(struct stream *stream, struct column *column)
{
    int status = output_open(&column->output, column->argument->path);
    for (const struct column *other = stream->columns; status == CLI_DONE && other < column;
         other++)
        if (is_output(other) && outputs_collide(&other->output, &column->output))
            status =
                FAIL(CLI_BAD_USAGE, "two outputs would both be written to %s", column->output.name);
    return status;
}

static int open_in_out(struct stream *stream, struct column *column)
{
    /* Opening a named pipe would wait, and writing to it would feed the results back in. */
    const char *path = column->argument->path;
    struct stat facts;
    if (strcmp(path, "-") != 0 && stat(path, &facts) == 0 && !S_ISREG(facts.st_mode))
        return FAIL(CLI_BAD_INPUT, "inout: takes a regular file or -, and %s is neither", path);
    int status = input_open(&column->input, path);
    return status == CLI_DONE ? open_output(stream, column) : status;
}

static int open_argument(struct run *run, size_t index)
{
    const struct argument *argument = &run->line.arguments[index];
    struct column *column = &run->stream.columns[run->stream.column_count++];
    column->argument = argument;

    /* The library's messages quote the name, and the number keeps equal arguments apart. */
    penstock_slot *slot = &run->slots[index];
    (void)snprintf(run->slot_names[index], sizeof *run->slot_names, "%.200s #%zu", argument->text,
                   index + 1);
    *slot = (penstock_slot){.name = run->slot_names[index],
                            .kind = argument->kind,
                            .type = argument->type,
                            .element_size = argument->element_size};
    if (argument->kind == PENSTOCK_SLOT_INOUT)
        return open_in_out(&run->stream, column);
    if (is_input(column))
        return input_open(&column->input, argument->path);
    if (is_output(column)) {
        /* What a kernel leaves unwritten must not be bytes of an earlier batch. */
        slot->flags = PENSTOCK_SLOT_ZEROED;
        return open_output(&run->stream, column);
    }
    if (argument->kind != PENSTOCK_SLOT_CONSTANT)
        return CLI_DONE;
    int status = read_whole_file(&column->input, argument->path, MAX_CONSTANT_BYTES,
                                 &run->constants[index], &slot->data_size);
    slot->data = slot->data_size > 0 ? run->constants[index] : NULL;
    return status;
}

/* Slips that would cost the user a file, or fill the disk. */
static int check_output(const struct run *run, const struct column *column)
{
    const struct output *output = &column->output;
    if (run->line.source.file.is_file && is_same_file(output->file, run->line.source.file.file))
        return FAIL(CLI_BAD_USAGE, "the output %s is the kernel's source", output->name);
    for (size_t i = 0; i < run->stream.column_count; i++) {
        const struct input *input = &run->stream.columns[i].input;
        if (is_input(&run->stream.columns[i]) && input->is_file && !output->replaces &&
            is_same_file(input->file, output->file))
            return FAIL(CLI_BAD_USAGE, "%s would be written to while it is being read",
                        input->name);
        if (input->is_file && run->line.keep_going && !is_input(column) &&
            is_same_file(input->file, output->file))
            return FAIL(CLI_BAD_USAGE,
                        "with --keep-going, a failed batch's zeros would replace the input %s: "
                        "use inout:, or another output",
                        input->name);
    }
    return CLI_DONE;
}

static int open_files(struct run *run)
{
    int status = source_read(&run->line.source);
    for (size_t i = 0; status == CLI_DONE && i < run->line.argument_count; i++)
        status = open_argument(run, i);
    size_t outputs = 0;
    for (size_t i = 0; status == CLI_DONE && i < run->stream.column_count; i++) {
        if (is_output(&run->stream.columns[i])) {
            status = check_output(run, &run->stream.columns[i]);
            outputs++;
        }
    }
    if (status == CLI_DONE && outputs == 0)
        say("warning: there is no out: or inout:, and what a kernel writes to an in: is not kept");
    return status;
}

/* Standard output may be carrying the data. */
static void print_line(const penstock_log_line *line, void *user)
{
    (void)user;
    (void)fprintf(stderr, "%s%s\n", line->pid == 0 ? "penstock: " : "", line->text);
}

static bool has_in_out(const struct command_line *line)
{
    bool found = false;
    for (size_t i = 0; i < line->argument_count; i++)
        found |= line->arguments[i].kind == PENSTOCK_SLOT_INOUT;
    return found;
}

static int open_runtime(struct run *run, uint64_t pool_bytes, bool says_note)
{
    penstock_options options = {
        PENSTOCK_OPTIONS_INIT,    .device = choose_device(run->line.device),
        .pool_bytes = pool_bytes, .shadow_bytes = has_in_out(&run->line) ? pool_bytes : 0,
        .on_log = print_line,     .flags = run->line.keep_going ? 0 : PENSTOCK_NO_STANDBY};
    if (penstock_open(&options, &run->runtime) != 0)
        return FAIL_FROM_LIBRARY();
    const penstock_device_info *device = penstock_device(run->runtime, 0);
    (void)snprintf(run->device, sizeof run->device, "%s (%s)", device->id, device->name);
    if (says_note && device->note[0])
        say("using the cpu device: %s", device->note);
    return CLI_DONE;
}

static int make_pipeline(struct run *run)
{
    penstock_launch launch = {.program = run->program,
                              .kernel = run->line.source.names.items[0],
                              .shape = &run->line.shape};
    penstock_pipeline_options plan = {PENSTOCK_PIPELINE_INIT,
                                      .slots = run->slots,
                                      .slot_count = run->line.argument_count,
                                      .launches = &launch,
                                      .launch_count = 1,
                                      .flags = run->line.checked ? PENSTOCK_PIPELINE_CHECKED : 0,
                                      .timeout_ms = run->line.timeout_ms,
                                      .fault_limit = run->line.keep_going ? PENSTOCK_OFF : 1};
    const penstock_kernel *kernel;
    if (penstock_program_find(run->program, run->line.source.names.items[0], &kernel) != 0)
        return FAIL(CLI_BAD_INPUT, "--name: %s", penstock_last_error());
    if (penstock_pipeline_create(run->runtime, &plan, &run->pipeline) != 0)
        return FAIL(CLI_BAD_INPUT, "%s%s", penstock_last_error(),
                    strstr(penstock_last_error(), "give the slot") ? ", as in f32:in:PATH" : "");
    for (size_t i = 0; i < kernel->param_count; i++) {
        struct column *column = &run->stream.columns[i];
        const penstock_slot *slot = &run->slots[i];
        column->element_size =
            slot->element_size ? slot->element_size : kernel->params[i]->element_size;
        column->is_signed =
            (slot->type ? slot->type : kernel->params[i]->type) != PENSTOCK_TYPE_UINT;
        (void)snprintf(column->type, sizeof column->type, "%s", kernel->params[i]->spelling);
    }
    return CLI_DONE;
}

/* `first` is false when a runtime is opened again, and all has been said before. */
static int prepare(struct run *run, uint64_t pool_bytes, bool first)
{
    int status = open_runtime(run, pool_bytes, first);
    if (status == CLI_DONE)
        status = source_compile(&run->line.source, run->runtime, NULL, first, &run->program);
    return status == CLI_DONE ? make_pipeline(run) : status;
}

static uint64_t choose_batch_items(const struct run *run)
{
    uint64_t widest = 1;
    uint64_t most = UINT64_MAX;
    uint64_t countable = UINT64_MAX;
    for (const struct column *column = run->stream.columns;
         column < run->stream.columns + run->stream.column_count; column++) {
        if ((is_input(column) || is_output(column)) && column->element_size > widest)
            widest = column->element_size;
        if (column->argument->kind == PENSTOCK_SLOT_COUNT)
            countable &= UINT64_MAX >> (64 - 8 * column->element_size + column->is_signed);
        /* One more than the file holds, so that a single read finds its end. */
        if (is_input(column) && column->input.size_known)
            most = column->input.size / column->element_size + 1;
    }
    uint64_t items = run->line.batch_items;
    if (items == 0) {
        items = DEFAULT_BATCH_BYTES / widest < countable ? DEFAULT_BATCH_BYTES / widest : countable;
        items =
            items >= MAX_BLOCK_THREADS ? items - items % MAX_BLOCK_THREADS : items + (items == 0);
    }
    return items < most ? items : most;
}

static int start_runtime(struct run *run)
{
    /* The pool is fixed at open, but the element sizes are known only after a compile. So this
     * first pool suits default batches, and a larger --batch can take a second runtime. */
    struct stream *stream = &run->stream;
    stream->keep_going = run->line.keep_going;
    stream->batch_items = DEFAULT_BATCH_BYTES;
    for (size_t i = 0; i < stream->column_count; i++)
        stream->columns[i].element_size = 1;
    uint64_t pool_bytes = stream_pool_bytes(stream);
    int status = prepare(run, pool_bytes, true);
    if (status == CLI_DONE)
        status = stream_check_sizes(stream);
    if (status != CLI_DONE)
        return status;

    stream->batch_items = choose_batch_items(run);
    if (stream_pool_bytes(stream) <= pool_bytes)
        return CLI_DONE;
    penstock_close_wait(run->runtime, PENSTOCK_CLOSE_ABORT);
    status = prepare(run, stream_pool_bytes(stream), false);
    if (status != CLI_DONE && !run->runtime)
        say("a smaller --batch takes less memory");
    return status;
}

static int finish_outputs(struct stream *stream, int (*step)(struct output *output))
{
    int status = CLI_DONE;
    for (size_t i = 0; status == CLI_DONE && i < stream->column_count; i++)
        status = step(&stream->columns[i].output);
    return status;
}

static void print_summary(const struct run *run)
{
    const struct stream *stream = &run->stream;
    uint64_t bytes = 0;
    for (size_t i = 0; i < stream->column_count; i++)
        bytes += is_input(&stream->columns[i]) ? stream->columns[i].input.bytes_read : 0;
    say("%ju items, %.1f MB in %.3f s: %.2f GB/s, file to file, on %s", (uintmax_t)stream->items,
        (double)bytes / 1e6, stream->seconds, (double)bytes / 1e9 / stream->seconds, run->device);
    if (stream->failed_batches > 0)
        say("%ju of %ju batches failed", (uintmax_t)stream->failed_batches,
            (uintmax_t)((stream->items + stream->batch_items - 1) / stream->batch_items));
}

int run_command(char **argv)
{
    static struct run run;
    int status = parse_command_line(argv, &run.line);
    if (status == CLI_DONE)
        status = open_files(&run);
    if (status == CLI_DONE)
        status = start_runtime(&run);
    free(run.line.source.text);
    for (size_t i = 0; i < run.stream.column_count; i++)
        free(run.constants[i]);

    if (status == CLI_DONE)
        status = stream_run(&run.stream, run.runtime, run.pipeline);
    else
        penstock_close_wait(run.runtime, PENSTOCK_CLOSE_ABORT);
    if (status == CLI_DONE)
        status = finish_outputs(&run.stream, output_secure);
    if (status == CLI_DONE)
        status = finish_outputs(&run.stream, output_publish);

    for (size_t i = 0; i < run.stream.column_count; i++) {
        input_close(&run.stream.columns[i].input);
        if (status != CLI_DONE)
            output_retract(&run.stream.columns[i].output);
        output_close(&run.stream.columns[i].output);
    }
    if (status == CLI_DONE)
        print_summary(&run);
    return status == CLI_DONE && run.stream.failed_batches > 0 ? CLI_BATCH_FAILED : status;
}
