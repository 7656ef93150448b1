/*
 * Chooses whether long ranges are moved by the copy engines (DMA) or by a kernel: a map that is
 * zero-copy, or the gather/scatter kernel. Either mode can be a quarter faster than the other,
 * depending on the host and on other PCIe traffic. So a pipeline that keeps the device busy tries
 * the other mode now and then, and keeps the faster one.
 */
#ifndef PS_WORKER_TRANSFER_POLICY_H
#define PS_WORKER_TRANSFER_POLICY_H

#include <stdbool.h>
#include <stdint.h>

/* A zeroed struct is valid, and starts with the copy engines. */
struct ps_transfer_policy {
    bool prefers_kernel;
    bool is_on_trial;     /* the mode that is not preferred is being tried */
    uint32_t trials_lost; /* in a row */
    uint64_t time_until_trial;
    double usual_rate;

    /* The run of back-to-back flights that is being timed. */
    uint32_t run;
    uint32_t flights;
    uint64_t bytes;
    uint64_t time;
};

static inline bool ps_transfer_policy_uses_kernel(const struct ps_transfer_policy *policy)
{
    return policy->prefers_kernel != policy->is_on_trial;
}

/* Call it for each ended flight. `interval` is the time since the previous flight ended, if that
 * was the same pipeline's and this one was already queued. Otherwise it is 0. */
void ps_transfer_policy_update(struct ps_transfer_policy *policy, bool used_kernel, uint64_t bytes,
                               uint64_t interval);

#endif
