/* Runs a sequence of launches as a CUDA graph, which is instantiated once and then only updated. */
#ifndef PS_DEVICE_CUDA_GRAPHS_H
#define PS_DEVICE_CUDA_GRAPHS_H

#include "device/cuda/driver.h"
#include "device/device.h"

/* One graph for each frame and number of launches. A zeroed struct is valid and empty. */
struct ps_graphs {
    struct ps_graph *kept[PS_PRELAUNCHED_GRAPH + 1][PS_MAX_LAUNCHES_IN_A_ROW + 1];
};

CUresult ps_graphs_replay(struct ps_graphs *graphs, const struct ps_driver *driver, CUstream stream,
                          uint32_t frame, const struct ps_launch *launches, uint32_t count);

/* Destroys all graphs. Call it before unloading a module, whose kernels they may name. */
void ps_graphs_clear(struct ps_graphs *graphs, const struct ps_driver *driver);

/* Fills in what the driver takes as a launch's kernelParams. The last is for the hidden
 * parameter, and the driver does not read it if the kernel has none. */
static inline void **ps_point_to_arguments(const struct ps_launch *launch, void **params)
{
    for (uint32_t i = 0; i < launch->layout->param_count; i++)
        params[i] = launch->arguments + launch->layout->params[i].offset;
    params[launch->layout->param_count] = launch->arguments + launch->layout->argument_bytes;
    return params;
}

#endif
