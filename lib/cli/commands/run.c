/* `penstock run` and `penstock map`: builds a pipeline from the command line, and runs the job. */
#include "base/names.h"
#include "cli/commands/commands.h"
#include "cli/commands/map.h"
#include "cli/common/status_line.h"
#include "cli/job/files.h"
#include "cli/job/format_steps.h"
#include "cli/job/sizing.h"
#include "cli/job/spool.h"
#include "cli/stream/stream.h"
#include "cli/stream/telemetry.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct run {
    struct command_line line;
    struct job job;

    penstock_runtime *runtime;
    penstock_program *program;
    penstock_pipeline *pipeline;
    char device[192];
};

/* Logs to standard error, since standard output may be carrying the data. */
static void print_line(const penstock_log_line *line, void *user)
{
    (void)user;
    status_line_erase();
    (void)fprintf(stderr, "%s%s\n", line->pid == 0 ? "penstock: " : "", line->text);
}

static int open_runtime(struct run *run, struct memory memory)
{
    penstock_options options = {PENSTOCK_OPTIONS_INIT,
                                .device = choose_device(run->line.device),
                                .pool_bytes = memory.pool_bytes,
                                .shadow_bytes = memory.shadow_bytes,
                                .on_log = print_line,
                                .flags = run->line.keep_going ? 0 : PENSTOCK_NO_STANDBY};
    int status = penstock_open(&options, &run->runtime);
    if (status == PENSTOCK_ENOMEM)
        return FAIL(CLI_BAD_INPUT, "%s; a smaller --batch or N takes less memory%s",
                    penstock_last_error(), is_one_batch(&run->line) ? ": " STREAMING_ADVICE : "");
    if (status != 0)
        return FAIL_FROM_LIBRARY();
    const penstock_device_info *device = penstock_device(run->runtime, 0);
    bool is_first = !run->device[0];
    size_t others = 0;
    while (penstock_device(run->runtime, others + 1))
        others++;
    (void)snprintf(run->device, sizeof run->device, others ? "%s (%s) and %zu more" : "%s (%s)",
                   device->id, device->name, others);
    if (is_first && device->note[0])
        say("using the cpu device: %s", device->note);
    return telemetry_start_trace(&run->job, run->runtime);
}

static penstock_slot describe_slot(const struct job *job, const struct column *column)
{
    const struct argument *argument = column->argument;
    penstock_slot slot = {.kind = argument->kind,
                          .type = argument->type,
                          .element_size = argument->element_size,
                          .data = column->constant_size > 0 ? column->constant : NULL,
                          .data_size = column->constant_size};
    if (!job->line->is_map && argument->name[0])
        slot.variable = argument->name;
    if (argument->is_padded)
        slot.flags = PENSTOCK_SLOT_ANY_SIZE;
    if (is_streamed(column))
        size_slot(job, column, &slot);
    if (is_state(column)) {
        slot.data_size = argument->has_variables_size ? 0 : unit_bytes(column);
        slot.flags = is_committed(job, column) ? 0 : PENSTOCK_SLOT_UNCOMMITTED;
    }
    return slot;
}

/* The compiler warns about a kernel that cannot coalesce, but not about options that prevent it. */
static void warn_if_coalescing_is_ruled_out(const struct run *run)
{
    const char *obstacle = run->line.checked ? "--checked" : NULL;
    for (size_t i = 0; !obstacle && i < run->job.column_count; i++)
        if (is_state(&run->job.columns[i]))
            obstacle = run->line.arguments[i].text;
    if (run->line.source.coalesce && obstacle)
        say("warning: --coalesce does nothing with %s, which needs a launch for each batch",
            obstacle);
}

/* The library's advice is in terms of slots. */
static const char *example_for(const char *message)
{
    if (strstr(message, "make the slot ANY_SIZE"))
        return ", as in NAME=const,padded:PATH";
    if (strstr(message, "as the variable of a slot"))
        return ", as in NAME=2.5 or NAME=const:PATH";
    if (strstr(message, "give the slot its data"))
        return ", which the command cannot: give the variable an initialiser instead of that line";
    return strstr(message, "give the slot") ? ", as in f32:in:PATH" : "";
}

static int make_pipeline(struct run *run)
{
    const struct command_line *line = &run->line;
    penstock_slot slots[PENSTOCK_MAX_PARAMS];
    char names[PENSTOCK_MAX_PARAMS][PENSTOCK_MAX_NAME_BYTES + 1];
    for (size_t i = 0; i < line->argument_count; i++) {
        /* The library's messages quote the name. The number distinguishes identical arguments. */
        (void)snprintf(names[i], sizeof *names, "%.200s #%zu", line->arguments[i].text, i + 1);
        slots[i] = describe_slot(&run->job, &run->job.columns[i]);
        slots[i].name = names[i];
    }
    penstock_launch launch = {
        .program = run->program, .kernel = line->source.names.items[0], .shape = &line->shape};
    penstock_pipeline_options plan = {PENSTOCK_PIPELINE_INIT,
                                      .slots = slots,
                                      .slot_count = line->argument_count,
                                      .launches = &launch,
                                      .launch_count = 1,
                                      .flags =
                                          (line->checked ? PENSTOCK_PIPELINE_CHECKED : 0) |
                                          (line->keep_going ? PENSTOCK_PIPELINE_SKIP_FAILED : 0),
                                      .queue_limit = (uint32_t)run->job.max_outstanding,
                                      .timeout_ms = line->timeout_ms,
                                      .fault_limit = line->keep_going ? PENSTOCK_OFF : 1};
    if (penstock_pipeline_create(run->runtime, &plan, &run->pipeline) != 0)
        return FAIL(CLI_BAD_INPUT, "%s%s", penstock_last_error(),
                    example_for(penstock_last_error()));
    warn_if_coalescing_is_ruled_out(run);
    return CLI_DONE;
}

/* Returns false if the parameter does not match the argument, or its type is not known. */
static bool take_type(struct column *column, const penstock_param *param)
{
    const struct argument *argument = column->argument;
    column->element_size = argument->element_size ? argument->element_size : param->element_size;
    column->element = element_of(argument, param);
    column->is_signed = (argument->type ? argument->type : param->type) != PENSTOCK_TYPE_UINT;
    (void)snprintf(column->type, sizeof column->type, "%s", param->spelling);
    if (argument->elements == 0)
        return true;
    return param->flags & PENSTOCK_PARAM_UNTYPED ? argument->element_size > 0
                                                 : param->flags & PENSTOCK_PARAM_POINTER;
}

/* The library refuses a name that fits several, or none. */
static const penstock_global *find_global(const penstock_kernel *kernel, const char *name)
{
    const penstock_global *found = NULL;
    enum ps_likeness best = PS_UNLIKE;
    for (size_t i = 0; i < kernel->global_count; i++) {
        enum ps_likeness likeness = ps_compare_names(kernel->globals[i]->name, name);
        found = likeness > best ? kernel->globals[i] : found;
        best = likeness > best ? likeness : best;
    }
    return found;
}

/* Creating the pipeline gives the message for a mismatch. */
static int fail_mismatch(struct run *run)
{
    (void)make_pipeline(run);
    return CLI_BAD_INPUT;
}

static int take_types(struct run *run)
{
    const penstock_kernel *kernel;
    if (penstock_program_find(run->program, run->line.source.names.items[0], &kernel) != 0)
        return FAIL(CLI_BAD_INPUT, "--name: %s", penstock_last_error());
    size_t params = 0;
    for (size_t i = 0; i < run->job.column_count; i++) {
        struct argument *argument = &run->line.arguments[i];
        struct column *column = &run->job.columns[i];
        const penstock_global *global =
            argument->name[0] ? find_global(kernel, argument->name) : NULL;
        if (argument->name[0] ? !global : params == kernel->param_count)
            return fail_mismatch(run);
        const penstock_param *param = global ? global->elements : kernel->params[params++];
        /* The library accepts untyped state, because it sizes state in bytes. */
        if (!take_type(column, param))
            return is_state(column) && param->flags & PENSTOCK_PARAM_UNTYPED
                       ? FAIL(CLI_BAD_INPUT,
                              "the image does not tell the type of %s: give it, as in %.*sf32:%s",
                              argument->text, global ? (int)strlen(argument->name) + 1 : 0,
                              argument->text,
                              argument->text + (global ? strlen(argument->name) + 1 : 0))
                       : fail_mismatch(run);
        if (global && argument->has_variables_size)
            argument->elements = global->size / column->element_size;
    }
    return params == kernel->param_count ? CLI_DONE : fail_mismatch(run);
}

/* Inputs of known size are checked first, so that no pipe is consumed by a run that cannot
 * start. */
static int measure_one_batch(struct job *job)
{
    bool has_unknown_size = false;
    for (const struct column *column = job->columns; column < job->columns + job->column_count;
         column++) {
        if (!is_input(column))
            continue;
        has_unknown_size |= !input_tells_size(&column->input);
        if (check_fits_one_batch(job, column, column->input.size) != CLI_DONE)
            return CLI_BAD_INPUT;
    }
    return has_unknown_size ? spool_pipes(job) : CLI_DONE;
}

static int size_batches(struct job *job, struct memory *needed)
{
    int status = is_one_batch(job->line) ? measure_one_batch(job) : CLI_DONE;
    if (status == CLI_DONE)
        status = formats_check(job);
    return status == CLI_DONE ? choose_batches(job, needed) : status;
}

/* The pool's size is fixed when the runtime opens, but element sizes are known only after a
 * compile. So the first runtime is sized for batches of a few MiB, and is reopened if they are
 * larger. */
static int start_kernel(struct run *run)
{
    struct memory guessed = guess_memory(&run->job);
    struct memory needed;
    int status = open_runtime(run, guessed);
    if (status == CLI_DONE)
        status = source_compile(&run->line.source, run->runtime, NULL, true, &run->program);
    if (status == CLI_DONE)
        status = take_types(run);
    if (status == CLI_DONE)
        status = size_batches(&run->job, &needed);
    if (status != CLI_DONE ||
        (needed.pool_bytes <= guessed.pool_bytes && needed.shadow_bytes <= guessed.shadow_bytes))
        return status;
    penstock_close_wait(run->runtime, PENSTOCK_CLOSE_ABORT);
    status = open_runtime(run, needed);
    return status == CLI_DONE
               ? source_compile(&run->line.source, run->runtime, NULL, false, &run->program)
               : status;
}

static int start_map(struct run *run)
{
    for (size_t i = 0; i < run->job.column_count; i++) {
        struct column *column = &run->job.columns[i];
        const char *text = column->argument->text;
        column->element_size = column->argument->element_size;
        column->element = element_of(column->argument, NULL);
        (void)snprintf(column->type, sizeof column->type, "%.*s", (int)strcspn(text, ":"), text);
    }
    struct memory needed;
    int status = size_batches(&run->job, &needed);
    if (status == CLI_DONE)
        status = open_runtime(run, needed);
    return status == CLI_DONE ? map_compile(&run->line, run->runtime, &run->program) : status;
}

static void print_summary(const struct run *run)
{
    const struct job *job = &run->job;
    uint64_t bytes = 0;
    for (size_t i = 0; i < job->column_count; i++)
        bytes += is_input(&job->columns[i]) ? job->columns[i].input.bytes_read : 0;
    say("%ju item%s, %.1f MB in %.3f s: %.2f GB/s, file to file, on %s", (uintmax_t)job->items,
        job->items == 1 ? "" : "s", (double)bytes / 1e6, job->seconds,
        (double)bytes / 1e9 / job->seconds, run->device);
    if (job->failed_batches > 0)
        say("%ju of %ju batches failed", (uintmax_t)job->failed_batches,
            (uintmax_t)((job->items + job->batch_items - 1) / job->batch_items));
}

static int run_job(char **argv, bool is_map)
{
    static struct run run;
    struct job *job = &run.job;
    job->line = &run.line;
    run.line.is_map = is_map;
    int status = parse_command_line(argv, &run.line);
    if (status == CLI_DONE)
        status = is_map ? map_complete_variables(&run.line) : source_read(&run.line.source);
    if (status == CLI_DONE)
        status = files_open(job);
    if (status == CLI_DONE)
        status = is_map ? start_map(&run) : start_kernel(&run);
    if (status == CLI_DONE)
        status = make_pipeline(&run);
    if (status == CLI_DONE)
        status = check_input_sizes(job);
    if (status == CLI_DONE)
        status = formats_begin(job);
    free(run.line.source.text);
    files_free_constants(job);

    if (status == CLI_DONE)
        status = stream_run(job, run.runtime, run.pipeline);
    else
        penstock_close_wait(run.runtime, PENSTOCK_CLOSE_ABORT);
    if (status == CLI_BATCH_FAILED)
        files_publish_trace_alone(job);
    if (status == CLI_DONE)
        status = formats_end(job);
    if (status == CLI_DONE)
        status = files_publish(job);
    files_close(job);
    if (status == CLI_DONE)
        print_summary(&run);
    return status == CLI_DONE && job->failed_batches > 0 ? CLI_BATCH_FAILED : status;
}

int run_command(char **argv)
{
    return run_job(argv, false);
}

int map_command(char **argv)
{
    return run_job(argv, true);
}
