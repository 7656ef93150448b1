#include "client/program.h"

#include "client/intake.h"

#include <stdlib.h>

enum { DEFAULT_TIMEOUT_MS = 120000, MAX_FILE_NAME_BYTES = 4096 };

static const struct ps_struct_kind options_kind =
    PS_STRUCT_KIND(penstock_compile_options, PENSTOCK_COMPILE_INIT, flags);

void ps_program_free(penstock_program *program)
{
    ps_id_table_remove(&program->runtime->programs, program->id);
    ps_store_drop(&program->runtime->store, &program->image);
    ps_compile_reply_free(&program->reply);
    ps_bytes_free(&program->head);
    ps_bytes_free(&program->request);
    free(program);
}

static void on_gone(struct ps_resident *resident)
{
    ps_program_free(PS_CONTAINER(resident, penstock_program, resident));
}

void ps_program_unref(penstock_program *program)
{
    if (--program->references > 0)
        return;
    if (program->loaded)
        ps_resident_remove(&program->resident);
    else
        ps_program_free(program);
}

void ps_program_hold_for_pipeline(penstock_program *program)
{
    program->references++;
    if (program->loaded)
        return;
    program->loaded = true;
    program->load_record = (struct ps_wire_program){
        .header = {PS_REQUEST_LOAD_PROGRAM, program->id, 0}, .image = program->image.place};
    program->resident =
        (struct ps_resident){.runtime = program->runtime,
                             .load_record = &program->load_record.header,
                             .load_size = sizeof program->load_record,
                             .drop_record = {PS_REQUEST_DROP_PROGRAM, program->id, 0},
                             .on_gone = on_gone};
    ps_resident_add(&program->resident);
}

static void call_back(struct ps_task *task)
{
    penstock_program *program = PS_CONTAINER(task, penstock_program, task);
    if (program->on_done) {
        pthread_mutex_unlock(&program->runtime->lock);
        program->on_done(program, penstock_program_status(program), program->user);
        pthread_mutex_lock(&program->runtime->lock);
    }
    program->called_back = true;
    ps_program_unref(program);
}

void ps_program_finish(penstock_program *program)
{
    ps_bytes_free(&program->request);
    program->status = program->error.code;
    program->task.run = call_back;
    ps_tasks_post(&program->runtime->tasks, &program->task);
}

static int encode_request(const penstock_runtime *runtime, const penstock_compile_options *options,
                          struct ps_bytes *bytes, struct ps_error *error)
{
    if (!options->source)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the source is NULL");
    struct ps_compile_request request = {
        .target = runtime->facts.target,
        .name = options->name && options->name[0] ? options->name : "kernel.cu",
        .source = options->source,
        .source_size = options->source_size
                           ? options->source_size
                           : strnlen(options->source, PENSTOCK_MAX_SOURCE_BYTES + 1)};
    if (request.source_size > PENSTOCK_MAX_SOURCE_BYTES)
        return PS_FAIL(error, PENSTOCK_E2BIG, "the source is longer than %u bytes",
                       PENSTOCK_MAX_SOURCE_BYTES);
    if (strnlen(request.name, MAX_FILE_NAME_BYTES + 1) > MAX_FILE_NAME_BYTES)
        return PS_FAIL(error, PENSTOCK_E2BIG, "the source's name is longer than %d bytes",
                       MAX_FILE_NAME_BYTES);
    /* A size from sizeof counts the string's own end. */
    if (request.source_size > 0 && request.source[request.source_size - 1] == '\0')
        request.source_size--;
    ps_compile_request_encode(&request, bytes);
    return bytes->failed ? ps_fail_no_memory(error) : 0;
}

static int queue_compile(penstock_program *made, penstock_program **program)
{
    penstock_runtime *runtime = made->runtime;
    int status = ps_enter(runtime);
    if (status != 0)
        return status;
    status = ps_check_open(runtime);
    if (status == 0 && !ps_id_table_add(&runtime->programs, made, &made->id))
        status = ps_fail_no_memory(ps_thread_error());
    if (status == 0) {
        /* Under the lock, since the callback may come on another thread and look for it. */
        *program = made;
        ps_list_append(&runtime->waiting_compiles, &made->waiting);
        ps_eventfd_signal(runtime->supervisor_fd);
    }
    return ps_leave(runtime, status);
}

int penstock_compile(penstock_runtime *runtime, const penstock_compile_options *options,
                     penstock_program **program)
{
    struct ps_error *error = ps_thread_error();
    if (!program)
        return PS_FAIL_NULL("program");
    *program = NULL;
    if (!runtime)
        return PS_FAIL_NULL("runtime");
    penstock_compile_options taken;
    int status = ps_take_struct(&options_kind, &taken, options, error);
    if (status == 0)
        status = ps_check_flags(taken.flags, 0, "a compile", error);
    if (status != 0)
        return status;

    penstock_program *made = calloc(1, sizeof *made);
    if (!made)
        return ps_fail_no_memory(error);
    made->runtime = runtime;
    made->timeout_ms = taken.timeout_ms ? taken.timeout_ms : DEFAULT_TIMEOUT_MS;
    made->on_done = taken.on_done;
    made->user = taken.user;
    made->status = PENSTOCK_EPENDING;
    made->references = 2;
    status = encode_request(runtime, &taken, &made->request, error);
    if (status == 0)
        status = queue_compile(made, program);
    if (status != 0) {
        ps_bytes_free(&made->request);
        free(made);
    }
    return status;
}

void penstock_program_release(penstock_program *program)
{
    if (!program || ps_enter(program->runtime) != 0)
        return;
    penstock_runtime *runtime = program->runtime;
    if (program->status == PENSTOCK_EPENDING)
        ps_eventfd_signal(runtime->supervisor_fd);
    if (!program->released) {
        program->released = true;
        ps_program_unref(program);
    }
    ps_leave(runtime, 0);
}

int penstock_program_status(const penstock_program *program)
{
    if (!program)
        return PS_FAIL_NULL("program");
    int status = program->status;
    if (status == PENSTOCK_EPENDING)
        return PS_FAIL(ps_thread_error(), status, "the program is still compiling");
    if (status != 0)
        *ps_thread_error() = program->error;
    return status;
}

static bool has_reply(const penstock_program *program)
{
    return program && program->status != PENSTOCK_EPENDING && program->reply.compiler;
}

const char *penstock_program_log(const penstock_program *program)
{
    return has_reply(program) ? program->reply.log : "";
}

const char *penstock_program_compiler(const penstock_program *program)
{
    return has_reply(program) ? program->reply.compiler : "";
}

const penstock_kernel *penstock_program_kernel(const penstock_program *program, size_t index)
{
    if (!program || program->status != 0 || index >= program->reply.kernel_count)
        return NULL;
    return &program->reply.kernels[index].public;
}

int penstock_program_find(const penstock_program *program, const char *name,
                          const penstock_kernel **kernel)
{
    if (!kernel)
        return PS_FAIL_NULL("kernel");
    *kernel = NULL;
    int status = penstock_program_status(program);
    if (status != 0)
        return status;
    const struct ps_compile_reply *reply = &program->reply;
    for (size_t i = 0; i < reply->kernel_count; i++) {
        if (name ? strcmp(reply->kernels[i].public.name, name) == 0 : reply->kernel_count == 1) {
            *kernel = &reply->kernels[i].public;
            return 0;
        }
    }
    struct ps_error *error = ps_thread_error();
    if (name)
        ps_error_set(error, PENSTOCK_EINVAL, "there is no kernel named %.255s; the program has",
                     name);
    else
        ps_error_set(error, PENSTOCK_EINVAL, "name one of the program's kernels:");
    for (size_t i = 0; i < reply->kernel_count; i++)
        ps_format_append(error->message, sizeof error->message, "%s %s", i > 0 ? "," : "",
                         reply->kernels[i].public.name);
    return PENSTOCK_EINVAL;
}
