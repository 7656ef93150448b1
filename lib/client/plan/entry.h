/* Turning a bound batch into an entry of a run, as in wire/run.h, and back. No call needs the lock.
 */
#ifndef PS_CLIENT_PLAN_ENTRY_H
#define PS_CLIENT_PLAN_ENTRY_H

#include "client/plan/bind.h"

/* A batch that may join a run is bound on its thread's stack, which these keep small. */
enum { PS_MAX_RUN_SLOTS = 24, PS_MAX_RUN_RECORD_BYTES = 2048, PS_MAX_ENTRY_BYTES = 512 };

struct ps_entry_format {
    struct ps_entry_layout layout; /* with a stride of 0 if the plan's batches never form runs */
    uint32_t gap;                  /* for ps_range_stride() */
    uint32_t record_size;
};

struct ps_entry_format ps_entry_format_of(const struct ps_template *template);

/* What all the batches of a run have in common, besides the values of variables. */
struct ps_run_key {
    uint64_t version;  /* a number that no other version of the runtime has had */
    uint32_t pageable; /* a bit for each slot that is bound to pageable memory */
    uint32_t has_deadline;
    struct ps_launch_key {
        uint32_t block[3];
        uint32_t grid_y;
        uint32_t grid_z;
        uint32_t shared_bytes;
    } launches[PS_MAX_RUN_LAUNCHES];
};

/* A batch that is ready to join a run. */
struct ps_draft {
    struct ps_entry_format format;
    uint32_t key_size;
    uint32_t bytes;   /* towards PS_MAX_RUN_BYTES */
    uint32_t threads; /* of its largest launch */
    uint32_t value_bytes;
    struct ps_run_key key;
    alignas(struct ps_run_entry) char entry[PS_MAX_ENTRY_BYTES];
};

static inline struct ps_run_entry *ps_draft_entry(struct ps_draft *draft)
{
    return (struct ps_run_entry *)draft->entry;
}

/* Returns false if the batch needs a record of its own. The caller sets the key's `version`, and
 * the offsets of pageable ranges once they are staged. */
bool ps_draft_write(struct ps_draft *draft, const struct ps_plan *plan,
                    const struct ps_entry_format *format, const struct ps_bound *bound);

/* Makes `bound`, which describes some batch of a run, describe the one with this entry. */
void ps_entry_read(const struct ps_run_entry *entry, const struct ps_plan *plan,
                   const struct ps_entry_format *format, struct ps_bound *bound);

#endif
