#include "device/cpu/launch.h"

#include "base/clock.h"
#include "device/cpu/grid.h"
#include "device/cpu/memory.h"
#include "device/cpu/stream.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

char ps_cpu_gather_scatter;

struct launch_step {
    struct ps_step step;
    const struct penstock_cpu_kernel *kernel;
    struct ps_wire_shape shape;
    struct ps_wire_launch layout;
    _Alignas(uint64_t) char arguments[];
};

static void run_with(const struct launch_step *launch, struct ps_wire_shape shape, char *arguments)
{
    const struct ps_wire_launch *layout = &launch->layout;
    const void *params[PENSTOCK_MAX_PARAMS];
    for (uint32_t i = 0; i < layout->param_count; i++)
        params[i] = arguments + layout->params[i].offset;
    ps_grid_run(&(struct ps_grid){launch->kernel, shape, params, layout->stack_limit,
                                  layout->param_count, ps_launch_guard(layout, arguments)});
}

/* Runs the members from last to first, to expose a kernel that relies on their order. */
static void run_group(const struct launch_step *launch, const struct penstock_table *table)
{
    for (size_t i = launch->shape.grid[1]; i-- > 0;) {
        struct penstock_member *member = ps_cpu_at(table->address + i * table->stride);
        struct ps_wire_shape shape = launch->shape;
        memcpy(shape.grid, member->grid, sizeof shape.grid);
        if (member->blocks > 0)
            run_with(launch, shape, (char *)(member + 1));
    }
}

static void run_kernel(struct ps_step *step)
{
    struct launch_step *launch = (struct launch_step *)step;
    const struct penstock_table *table = ps_launch_table(&launch->layout, launch->arguments);
    if (ps_has_hidden_parameter(&launch->layout) && table->address != 0)
        run_group(launch, table);
    else
        run_with(launch, launch->shape, launch->arguments);
}

static uint64_t bytes_to_copy(const struct penstock_copy_descriptor *descriptor)
{
    if (descriptor->element_size == 0)
        return descriptor->size;
    const uint64_t *length = ps_cpu_at(descriptor->from + descriptor->length_ahead);
    uint64_t end = ps_min(*length, UINT32_MAX) * descriptor->element_size;
    return ps_min(descriptor->size, end - ps_min(end, descriptor->offset_in_range));
}

static void copy_rows(const struct penstock_copy_descriptor *descriptor)
{
    uint64_t size = bytes_to_copy(descriptor);
    uint64_t width = descriptor->width > 0 ? descriptor->width : size;
    for (uint64_t at = 0, row = 0; at < size; at += width, row++)
        memcpy(ps_cpu_at(descriptor->to + at + row * descriptor->to_gap),
               ps_cpu_at(descriptor->from + at + row * descriptor->from_gap),
               ps_min(width, size - at));
}

/* The whole message goes to the inbox, which is also where the launch's `descriptors` are. */
static void receive(const struct penstock_move_table *table)
{
    struct penstock_mailbox *mailbox = ps_cpu_at(table->mailbox);
    struct penstock_inbox *inbox = ps_cpu_at(table->inbox);
    uint32_t tag = ++inbox->tags[0];
    const _Atomic uint64_t *words = (_Atomic uint64_t *)mailbox->messages[tag % 2];
    uint64_t end = ps_now() + PENSTOCK_MAILBOX_TIMEOUT;
    for (size_t i = 0; i < table->word_count; i++) {
        uint64_t word;
        while ((int32_t)((uint32_t)((word = words[i]) >> 32) - tag) < 0 && ps_now() < end)
            sched_yield();
        inbox->message[i] = word >> 32 == tag ? (uint32_t)word : 0;
    }
}

static void run_gather_scatter(struct ps_step *step)
{
    const struct launch_step *launch = (struct launch_step *)step;
    struct penstock_move_table table;
    memcpy(&table, launch->arguments, sizeof table);
    if (table.mailbox)
        receive(&table);
    const struct penstock_copy_descriptor *descriptors = ps_cpu_at(table.descriptors);
    struct penstock_copy_descriptor *originals = ps_cpu_at(table.originals);
    /* Also backwards, so that a marker is written before the copies of its launch, as on a GPU it
     * can be. */
    for (size_t i = table.count; i-- > 0;) {
        const struct penstock_copy_descriptor *descriptor = &descriptors[i];
        if (descriptor->to == 0)
            continue;
        if (descriptor->size == 0)
            atomic_store((_Atomic uint32_t *)ps_cpu_at(descriptor->to), (uint32_t)descriptor->from);
        else if (descriptor->from == 0)
            memset(ps_cpu_at(descriptor->to), 0, descriptor->size);
        else
            copy_rows(descriptor);
        if (descriptor->is_awaited)
            atomic_store((_Atomic uint32_t *)&originals[i].is_awaited, 0);
    }
}

int ps_cpu_launch(struct ps_device *device, struct ps_stream *stream, const struct ps_launch *work)
{
    size_t size = ps_declared_bytes(work->layout);
    struct launch_step *launch = malloc(sizeof *launch + size);
    if (!launch)
        return ps_fail_no_memory(&device->error);
    *launch = (struct launch_step){.step.run = run_kernel,
                                   .kernel = work->function->handle,
                                   .shape = work->shape,
                                   .layout = *work->layout};
    if (work->function->handle == &ps_cpu_gather_scatter)
        launch->step.run = run_gather_scatter;
    memcpy(launch->arguments, work->arguments, size);
    ps_stream_push(stream, &launch->step);
    return 0;
}
