#include "client/chain.h"

bool ps_chain_is_open(const penstock_pipeline *pipeline)
{
    return !pipeline->has_state || pipeline->chain.is_whole || ps_chain_is_due(pipeline);
}

bool ps_chain_is_due(const penstock_pipeline *pipeline)
{
    const struct ps_chain *chain = &pipeline->chain;
    return pipeline->has_state && !chain->is_whole && chain->sent == 0 &&
           chain->last_committed == chain->last_succeeded;
}

void ps_chain_note_sent(struct ps_batch *batch)
{
    const penstock_pipeline *pipeline = batch->pipeline;
    struct ps_chain *chain = &batch->pipeline->chain;
    if (!pipeline->has_state)
        return;
    struct ps_wire_turn *turn = &batch->bound.record->turn;
    bool can_restore =
        !pipeline->has_uncommitted_state || chain->last_lost == chain->last_succeeded;
    if (chain->is_whole)
        *turn = (struct ps_wire_turn){batch->id, chain->last_sent, PS_SEND_BACK};
    else
        *turn = (struct ps_wire_turn){batch->id, chain->last_succeeded,
                                      can_restore ? PS_RESTORE : PS_REPORT_LOSS};
    chain->is_whole = true;
    chain->last_sent = batch->id;
    chain->sent++;
}

void ps_chain_note_return(const struct ps_batch *batch, bool succeeded)
{
    struct ps_chain *chain = &batch->pipeline->chain;
    if (!batch->pipeline->has_state)
        return;
    chain->sent--;
    chain->is_whole &= succeeded;
    if (succeeded)
        chain->last_succeeded = batch->id;
    if (batch->status == PENSTOCK_ESTATELOST)
        chain->last_lost = chain->last_succeeded;
}
