#include "worker/transfer_policy.h"

#include "base/clock.h"

enum {
    SETTLING_FLIGHTS = 2, /* not timed, since they share PCIe with the other mode's flights */
    MIN_FLIGHTS = 3,
    MAX_DOUBLINGS = 4
};

#define MIN_TIME (3 * PS_MILLISECOND)
#define TIME_BETWEEN_TRIALS (250 * PS_MILLISECOND)

/* The copy engines leave the multiprocessors free for other work, so they win a tie. */
#define KERNEL_HANDICAP 1.03

static void judge(struct ps_transfer_policy *policy, double rate, uint64_t time)
{
    if (!policy->is_on_trial) {
        policy->usual_rate = rate;
        policy->time_until_trial -= ps_min(time, policy->time_until_trial);
        policy->is_on_trial = policy->time_until_trial == 0;
        return;
    }
    bool wins = rate > policy->usual_rate;
    policy->prefers_kernel ^= wins;
    policy->is_on_trial = false;
    policy->trials_lost = wins ? 0 : (uint32_t)ps_min(policy->trials_lost + 1, MAX_DOUBLINGS);
    policy->time_until_trial = TIME_BETWEEN_TRIALS << policy->trials_lost;
}

void ps_transfer_policy_update(struct ps_transfer_policy *policy, bool used_kernel, uint64_t bytes,
                               uint64_t interval)
{
    bool counts = used_kernel == ps_transfer_policy_uses_kernel(policy);
    policy->run =
        counts && interval > 0 ? (uint32_t)ps_min(policy->run + 1, SETTLING_FLIGHTS + 1) : counts;
    if (policy->run <= SETTLING_FLIGHTS)
        return;
    policy->bytes += bytes;
    policy->time += interval;
    if (++policy->flights < MIN_FLIGHTS || policy->time < MIN_TIME)
        return;
    judge(policy,
          (double)policy->bytes / (double)policy->time / (used_kernel ? KERNEL_HANDICAP : 1),
          policy->time);
    policy->bytes = policy->time = policy->flights = 0;
}
