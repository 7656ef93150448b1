#include "straggling.h"

#include "base/clock.h"

#include <stdlib.h>

#define DELAY (50 * PS_MILLISECOND)

static struct ps_device_ops real;
static uint32_t replays;
static struct {
    struct ps_stream *stream; /* or NULL once every block has been launched */
    struct ps_launch launch;
    struct penstock_move_table table;
    uint32_t late_block;
    uint64_t due;
} scatter;

static int launch_block(struct ps_device *device, uint32_t block)
{
    uint64_t descriptor =
        scatter.table.descriptors + block * sizeof(struct penstock_copy_descriptor);
    struct penstock_move_table table = {descriptor, 1, .originals = descriptor};
    struct ps_launch launch = scatter.launch;
    launch.arguments = (char *)&table;
    launch.shape.grid[0] = 1;
    return real.launch(device, scatter.stream, &launch);
}

static int replay(struct ps_device *device, struct ps_stream *stream, uint32_t frame,
                  const struct ps_launch *launches, uint32_t count)
{
    (void)frame;
    if (scatter.stream)
        abort();
    scatter.stream = stream;
    scatter.launch = launches[count - 1];
    memcpy(&scatter.table, scatter.launch.arguments, sizeof scatter.table);
    scatter.late_block = (uint32_t)(replays++ % scatter.table.count);
    scatter.due = ps_now() + DELAY;

    int status = 0;
    for (uint32_t i = 0; status == 0 && i < count - 1; i++)
        status = real.launch(device, stream, &launches[i]);
    for (uint32_t block = 0; status == 0 && block < scatter.table.count; block++)
        status = block == scatter.late_block ? 0 : launch_block(device, block);
    return status;
}

static int query(struct ps_device *device, struct ps_event *event)
{
    if (!scatter.stream)
        return real.query(device, event);
    if (ps_now() < scatter.due)
        return PENSTOCK_EPENDING;
    int status = launch_block(device, scatter.late_block);
    if (status == 0)
        status = real.synchronize(device, scatter.stream);
    scatter.stream = NULL;
    return status;
}

void add_straggling(struct ps_device_ops *ops)
{
    real = *ops;
    ops->replay = replay;
    ops->query = query;
}
