/* The open batches, in order and by id. All but the last of these want the lock held. */
#ifndef PS_CLIENT_LEDGER_H
#define PS_CLIENT_LEDGER_H

#include "client/batch.h"

/* Returns false if one more cannot be added, for lack of memory. */
bool ps_ledger_make_room(struct ps_ledger *ledger);

/* Gives the batch its id. */
void ps_ledger_add(struct ps_batch *batch);
void ps_ledger_remove(struct ps_batch *batch);

struct ps_batch *ps_ledger_find(const struct ps_ledger *ledger, uint64_t id);

/* The open batch after `batch`, or the first if that is NULL. Of all pipelines if that is NULL. */
struct ps_batch *ps_ledger_next(const penstock_runtime *runtime, const penstock_pipeline *pipeline,
                                const struct ps_batch *batch);

void ps_ledger_free(struct ps_ledger *ledger);

#endif
