#include "pipeline.h"

#include <inttypes.h>
#include <stdio.h>

struct pipeline pipeline;

uint64_t pipeline_buffer_bytes(uint32_t length)
{
    uint64_t output = length / pipeline.input_element_bytes * pipeline.output_element_bytes;
    return output > length ? output : length;
}

static int create_pipeline(penstock_program *program)
{
    penstock_slot slots[] = {[SLOT_INPUT] = {.name = "input", .kind = PENSTOCK_SLOT_INPUT},
                             [SLOT_OUTPUT] = {.name = "output", .kind = PENSTOCK_SLOT_OUTPUT},
                             [SLOT_COUNT] = {.name = "count", .kind = PENSTOCK_SLOT_COUNT}};
    penstock_launch launch = {.program = program, .kernel = service.settings.kernel_name};
    penstock_pipeline_options plan = {
        PENSTOCK_PIPELINE_INIT, .slots = slots, .slot_count = 3, .launches = &launch,
        .launch_count = 1, .timeout_ms = service.settings.kernel_timeout_ms,
        /* All clients share the pipeline, so it must keep no order among them, and one client's
         * faults must not suspend it. They cost another client's request at most one attempt. */
        .flags = PENSTOCK_PIPELINE_UNORDERED, .fault_limit = PENSTOCK_OFF};
    return penstock_pipeline_create(service.runtime, &plan, &pipeline.handle);
}

static const char *use_first_program(penstock_program *program, const penstock_kernel *kernel)
{
    static char problem[256];
    const struct settings *settings = &service.settings;
    if (create_pipeline(program) != 0)
        return penstock_last_error();
    pipeline.input_element_bytes = kernel->params[0]->element_size;
    pipeline.output_element_bytes = kernel->params[1]->element_size;
    pipeline.thread_bytes = settings->pool_bytes / settings->threads / 2;
    pipeline.thread_bytes -= pipeline.thread_bytes % PENSTOCK_BUFFER_ALIGNMENT;

    /* Every request then fits in a queue, so there is no second way of submitting. */
    uint64_t longest = pipeline_buffer_bytes(settings->max_request_bytes);
    if (longest <= pipeline.thread_bytes)
        return NULL;
    (void)snprintf(problem, sizeof problem,
                   "the longest request or reply takes %" PRIu64 " bytes, but a thread has %" PRIu64
                   " for each: raise --pool or lower --max-request%s",
                   longest, pipeline.thread_bytes, settings->threads > 1 ? " or --threads" : "");
    return problem;
}

const char *pipeline_use_program(penstock_program *program)
{
    const char *name = service.settings.kernel_name;
    const penstock_kernel *kernel;
    if (penstock_program_find(program, name, &kernel) != 0)
        return penstock_last_error();
    if (kernel->param_count != 3)
        return "the kernel has to take (const In *input, Out *output, unsigned count)";
    if (kernel->params[2]->element_size < sizeof(unsigned))
        return "the kernel's count is too narrow for a long request: make it an unsigned";
    if (!pipeline.handle)
        return use_first_program(program, kernel);
    /* Replacing refuses other element types, so the buffers of outstanding requests still fit. */
    int status = penstock_pipeline_replace(pipeline.handle, 0, program, name);
    return status == 0 ? NULL : penstock_last_error();
}
