#include "client/pipeline/placement.h"

_Static_assert(PENSTOCK_MAX_DEVICES <= 16, "each has a bit in refused_by");

/* A batch weighs 1, plus 1 for each this many bytes that it transfers. */
enum { BYTES_IN_A_WEIGHT = 4096 };

/* This is about as much as a group can hold. */
enum { MAX_WINDOW_WEIGHT = (10 << 20) / BYTES_IN_A_WEIGHT + PENSTOCK_MAX_GROUP_LIMIT };

/* How well a device suits a batch, best first. From NOT_NOW on, the batch cannot be sent there. */
enum fitness { FIT, BUSY, AVOIDED, SLOW, NOT_NOW, NEVER };

static uint32_t weigh(const struct ps_batch *batch)
{
    uint64_t weight = 1;
    for (size_t i = 0; i < batch->pipeline->slot_count; i++) {
        const struct ps_wire_binding *binding = &ps_bound_slots(&batch->bound)[i];
        weight += binding->directions ? binding->view.size / BYTES_IN_A_WEIGHT : 0;
    }
    return (uint32_t)ps_min(weight * batch->count, UINT32_MAX);
}

static struct ps_device_load *load_of(const penstock_pipeline *pipeline,
                                      const struct ps_device_ctx *device)
{
    return &pipeline->set->loads[device->index];
}

static bool has_held_batches(const struct ps_pipeline_set *set, const struct ps_device_ctx *device)
{
    bool found = false;
    for (size_t i = 0; i < PS_WORKER_COUNT; i++)
        found |= set->blames[device->index][i].held.first != NULL;
    return found;
}

static bool has_device_to_try(const struct ps_batch *batch)
{
    PS_EACH_DEVICE (device, batch->pipeline->set->devices)
        if (!ps_device_is_down(device) && !(batch->refused_by >> device->index & 1))
            return true;
    return false;
}

/* `batch` is NULL for a new batch, which has not been refused or replayed. */
static enum fitness fitness_of(const struct ps_device_ctx *device,
                               const penstock_pipeline *pipeline, const struct ps_batch *batch)
{
    if (ps_device_is_lost(device) ||
        (batch && batch->refused_by >> device->index & 1 && has_device_to_try(batch)))
        return NEVER;
    if (!device->active || (pipeline->held_batches > 0 && has_held_batches(pipeline->set, device)))
        return NOT_NOW;
    if (!ps_device_is_ready(device))
        return SLOW;
    if (batch && batch->retry_on == PS_OTHER_DEVICE && batch->device == device)
        return AVOIDED;
    return device->is_in_long_kernel ? BUSY : FIT;
}

static struct ps_device_ctx *find_best(const penstock_pipeline *pipeline,
                                       const struct ps_batch *batch, enum fitness *fitness)
{
    struct ps_device_ctx *best = pipeline->set->devices->all;
    *fitness = NEVER;
    PS_EACH_DEVICE (device, pipeline->set->devices) {
        enum fitness own = fitness_of(device, pipeline, batch);
        if (own < *fitness || (own == *fitness && load_of(pipeline, device)->weight <
                                                      load_of(pipeline, best)->weight)) {
            best = device;
            *fitness = own;
        }
    }
    return best;
}

struct ps_device_ctx *ps_next_device_of(const penstock_pipeline *pipeline)
{
    enum fitness fitness;
    return pipeline->bound_device ? pipeline->bound_device : find_best(pipeline, NULL, &fitness);
}

static void add_load(struct ps_batch *batch, struct ps_device_ctx *device)
{
    batch->device = device;
    load_of(batch->pipeline, device)->weight += batch->weight;
    load_of(batch->pipeline, device)->unbound_batches += !batch->pipeline->bound_device;
}

void ps_subtract_load(const struct ps_batch *batch)
{
    struct ps_device_ctx *device = batch->device;
    load_of(batch->pipeline, device)->weight -= batch->weight;
    load_of(batch->pipeline, device)->unbound_batches -= !batch->pipeline->bound_device;
}

void ps_place_grown(struct ps_batch *batch)
{
    if (batch->weight == 0)
        return;
    ps_subtract_load(batch);
    batch->weight = weigh(batch);
    add_load(batch, batch->device);
}

void ps_place_cut(struct ps_batch *batch, struct ps_batch *front)
{
    if (batch->weight == 0)
        return;
    ps_place_grown(batch);
    front->weight = weigh(front);
    add_load(front, front->device);
}

bool ps_waits_for_group(const struct ps_batch *batch)
{
    const penstock_pipeline_options *options = &batch->pipeline->options;
    const struct ps_plan *plan = &batch->version->plan;
    bool awaits = options->group_delay_us > 0 && options->group_limit > 1 &&
                  !(options->flags & (PENSTOCK_PIPELINE_CHECKED | PENSTOCK_PIPELINE_CONCURRENT));
    for (size_t i = 0; awaits && i < plan->launch_count; i++)
        awaits = plan->launches[i].kernel->public.flags & PENSTOCK_KERNEL_COALESCES;
    return awaits;
}

/* Batches that wait to form a group have to go to the same device. */
static struct ps_device_ctx *join_group_window(const struct ps_batch *batch)
{
    penstock_pipeline *pipeline = batch->pipeline;
    struct ps_group_window *window = &pipeline->window;
    uint64_t now = ps_now();
    if (now >= window->end || window->count >= pipeline->options.group_limit ||
        window->weight + batch->weight > MAX_WINDOW_WEIGHT ||
        fitness_of(window->device, pipeline, NULL) > BUSY)
        *window = (struct ps_group_window){ps_next_device_of(pipeline),
                                           now + pipeline->options.group_delay_us * PS_MICROSECOND};
    window->count++;
    window->weight += batch->weight;
    return window->device;
}

void ps_place_among_several(struct ps_batch *batch)
{
    const penstock_pipeline *pipeline = batch->pipeline;
    bool waits_for_group = !pipeline->bound_device && ps_waits_for_group(batch);
    batch->weight = weigh(batch);
    add_load(batch, waits_for_group ? join_group_window(batch) : ps_next_device_of(pipeline));
}

void ps_move_batch(struct ps_batch *batch, struct ps_device_ctx *to)
{
    if (to == batch->device)
        return;
    ps_feed_seal_batch(batch);
    ps_count_moved(&batch->device->records, &to->records, batch->count);
    ps_subtract_load(batch);
    add_load(batch, to);
    batch->retry_on = PS_ANY_DEVICE;
}

static bool stays(const struct ps_batch *batch)
{
    const struct ps_device_ctx *device = batch->device;
    return batch->retry_on == PS_SAME_DEVICE && !ps_device_is_down(device) &&
           fitness_of(device, batch->pipeline, batch) != NEVER;
}

struct ps_device_ctx *ps_choose_device(struct ps_batch *batch)
{
    const penstock_pipeline *pipeline = batch->pipeline;
    struct ps_device_ctx *device = pipeline->bound_device ? pipeline->bound_device : batch->device;
    enum fitness fitness = fitness_of(device, pipeline, batch);
    if (!pipeline->bound_device && fitness > BUSY && !stays(batch))
        device = find_best(pipeline, batch, &fitness);
    /* The held batches of a pipeline that has been rebound can be on its former device. */
    if (fitness >= NOT_NOW || (pipeline->bound_device && pipeline->held_batches > 0))
        return NULL;
    ps_move_batch(batch, device);
    return device;
}

bool ps_rule_out_device(struct ps_batch *batch)
{
    if (batch->pipeline->bound_device)
        return false;
    batch->refused_by |= (uint16_t)(1U << batch->device->index);
    return has_device_to_try(batch);
}

struct ps_device_ctx *ps_find_better_device(const struct ps_batch *batch)
{
    const struct ps_device_ctx *own = batch->device;
    enum fitness fitness;
    struct ps_device_ctx *best = find_best(batch->pipeline, batch, &fitness);
    bool is_better =
        fitness_of(own, batch->pipeline, batch) > BUSY
            ? fitness <= BUSY
            : fitness == FIT && load_of(batch->pipeline, best)->weight + batch->weight <
                                    load_of(batch->pipeline, own)->weight;
    return best != own && is_better && !stays(batch) ? best : NULL;
}
