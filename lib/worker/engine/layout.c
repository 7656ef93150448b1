#include "worker/engine/layout.h"

enum { MAX_PADDING_BYTES = 1 << 20 };

static uint64_t redzone_bytes(const struct ps_job *job, uint32_t slot)
{
    return ps_layout_has_redzones(job, slot) ? PS_REDZONE_BYTES : 0;
}

/* The worker rounds a default grid up to whole blocks. The padding absorbs the spare threads of an
 * unguarded kernel with no bounds check, which would otherwise write into the next slot. */
static inline uint64_t padded_size(const struct ps_job *job, uint32_t slot, uint64_t size)
{
    uint64_t item_bytes = ps_min(job->pipeline->slots[slot].item_bytes, MAX_PADDING_BYTES);
    uint64_t padding = ps_min(job->spare_threads * item_bytes, MAX_PADDING_BYTES);
    if (ps_job_has_range(job, slot) || ps_job_commits(job, slot))
        padding = ps_max(padding, ps_version_gap(job->version));
    return ps_round_up(size + padding + 2 * redzone_bytes(job, slot), PS_SLOT_ALIGNMENT);
}

/* Redzones are read back when the batch ends, so in a checked pipeline all scratch is live until
 * then. */
static bool live_together(const struct ps_job *job, uint32_t a, uint32_t b)
{
    const struct ps_live_range *live = job->version->live_ranges;
    return job->pipeline->checked || (live[a].first < live[b].end && live[b].first < live[a].end);
}

/* The lowest offset from `start` at which the slot overlaps no `planned` slot that is live with it.
 */
static uint64_t first_fit(const struct ps_job *job, uint32_t slot, uint64_t start,
                          const uint32_t *planned, uint32_t count)
{
    uint64_t size = job->layout.slots[slot].padded_bytes;
    for (uint32_t i = 0; i < count;) {
        const struct ps_slot_address *other = &job->layout.slots[planned[i]];
        uint64_t other_end = other->range + other->padded_bytes;
        bool overlaps = live_together(job, slot, planned[i]) && other->range < start + size &&
                        start < other_end;
        start = overlaps ? other_end : start;
        i = overlaps ? 0 : i + 1;
    }
    return start;
}

/* Each of the next three functions plans one part from the offset `start`, and returns its end. */
static uint64_t plan_reused_scratch(struct ps_job *job, uint64_t start)
{
    uint32_t planned[PENSTOCK_MAX_SLOTS];
    uint32_t count = 0;
    uint64_t end = start;
    for (uint32_t step = 0; step < ps_max(job->version->step_count, 1); step++) {
        for (uint32_t i = 0; i < job->pipeline->slot_count; i++) {
            if (!ps_job_is_scratch(job, i) || job->version->live_ranges[i].first != step)
                continue;
            struct ps_slot_address *slot = &job->layout.slots[i];
            slot->range = first_fit(job, i, start, planned, count);
            end = ps_max(end, slot->range + slot->padded_bytes);
            planned[count++] = i;
        }
    }
    return end;
}

static uint64_t plan_ranges(struct ps_job *job, struct ps_layout_options options, uint64_t start)
{
    uint64_t end = start;
    for (uint32_t i = 0; i < job->pipeline->slot_count; i++) {
        struct ps_slot_address *slot = &job->layout.slots[i];
        bool is_omitted = options.omitted && options.omitted[i];
        slot->padded_bytes = is_omitted ? 0 : padded_size(job, i, job->bindings[i].view.size);
        slot->range = end;
        end += options.reuses_scratch && ps_job_is_scratch(job, i) ? 0 : slot->padded_bytes;
        slot->snapshot = end;
        end += ps_job_commits(job, i) && !is_omitted
                   ? padded_size(job, i, job->pipeline->states[i].size)
                   : 0;
    }
    return end;
}

static uint64_t plan_counters(struct ps_job *job, uint64_t start)
{
    uint64_t end = start;
    for (uint32_t i = 0; i < job->pipeline->slot_count; i++) {
        if (job->pipeline->slots[i].kind != PENSTOCK_SLOT_LENGTH)
            continue;
        job->layout.slots[i].range = end;
        end += PS_SLOT_ALIGNMENT + ps_version_gap(job->version);
    }
    for (uint32_t i = 0; i < job->version->launch_count; i++) {
        job->layout.workspaces[i] = end;
        uint64_t size = job->launches[i].shape.workspace_bytes;
        end += size > 0 ? ps_round_up(size + ps_version_gap(job->version), PS_SLOT_ALIGNMENT) : 0;
    }
    job->layout.counters = (struct ps_device_span){start, end - start};
    return end;
}

uint64_t ps_layout_plan(struct ps_job *job, struct ps_layout_options options)
{
    uint64_t end = plan_ranges(job, options, 0);
    if (options.reuses_scratch)
        end = plan_reused_scratch(job, end);
    return job->layout.bytes = plan_counters(job, end);
}

void ps_layout_place(struct ps_job *job, uint64_t base)
{
    struct ps_layout *layout = &job->layout;
    layout->counters.address += base;
    for (uint32_t i = 0; i < job->pipeline->slot_count; i++) {
        uint64_t shift = base + redzone_bytes(job, i);
        layout->slots[i].range += shift;
        layout->slots[i].snapshot += shift;
    }
    for (uint32_t i = 0; i < job->version->launch_count; i++)
        layout->workspaces[i] += base;
}
