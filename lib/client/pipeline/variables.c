#include "client/pipeline/variables.h"

/* Returns the program of launch `index` if that kernel uses its variables, or else NULL. */
static penstock_program *program_with_variables(const struct ps_plan *plan, size_t index)
{
    return plan->launches[index].keeps_variables ? plan->launches[index].program : NULL;
}

void ps_variables_note_run(const struct ps_batch *batch)
{
    const struct ps_plan *plan = &batch->version->plan;
    for (size_t i = 0; i < plan->launch_count; i++)
        if (program_with_variables(plan, i))
            ps_program_note_variables_changed(program_with_variables(plan, i),
                                              batch->device->index);
}

static void note_loss_of_plan(penstock_pipeline *pipeline, const struct ps_plan *plan)
{
    for (size_t i = 0; plan->keeps_variables && i < plan->launch_count; i++)
        if (program_with_variables(plan, i) &&
            program_with_variables(plan, i)->variables_changed_on >> pipeline->bound_device->index &
                1 &&
            pipeline->variables == PS_VARIABLES_KEPT)
            pipeline->variables = PS_VARIABLES_LOST;
}

void ps_variables_note_loss(struct ps_pipeline_set *set, uint32_t device)
{
    for (uint32_t id = 0; id < set->by_id.capacity; id++) {
        penstock_pipeline *pipeline = set->by_id.items[id];
        if (!pipeline || !pipeline->bound_device || pipeline->bound_device->index != device)
            continue;
        note_loss_of_plan(pipeline, &pipeline->version->plan);
        /* Outstanding batches can have kernels that have since been replaced. */
        for (struct ps_batch *batch = NULL; (batch = ps_next_batch(set, pipeline, batch));)
            if (batch->state != PS_ENDED)
                note_loss_of_plan(pipeline, &batch->version->plan);
    }
    ps_programs_note_worker_lost(set->programs, device);
}

int ps_variables_check(const struct ps_batch *batch, struct ps_error *error)
{
    const struct ps_plan *plan = &batch->version->plan;
    bool are_lost = batch->pipeline->variables != PS_VARIABLES_KEPT;
    /* Until the user has accepted a loss, pipelines that were made after it report it too. */
    for (size_t i = 0; i < plan->launch_count; i++)
        are_lost |=
            program_with_variables(plan, i) && program_with_variables(plan, i)->has_unaccepted_loss;
    if (!are_lost)
        return 0;
    batch->pipeline->variables = PS_VARIABLES_LOSS_REPORTED;
    return PS_FAIL(
        error, PENSTOCK_ESTATELOST,
        "the __device__ variables that the pipeline's kernels write were lost with a "
        "worker: penstock_pipeline_resume() starts them afresh. In a state slot they would "
        "survive, and if they carry nothing from batch to batch, set "
        "PENSTOCK_PIPELINE_TRANSIENT_VARIABLES");
}

void ps_variables_accept_loss(penstock_pipeline *pipeline)
{
    const struct ps_plan *plan = &pipeline->version->plan;
    if (pipeline->variables != PS_VARIABLES_LOSS_REPORTED)
        return;
    pipeline->variables = PS_VARIABLES_KEPT;
    for (size_t i = 0; i < plan->launch_count; i++)
        if (program_with_variables(plan, i))
            ps_program_accept_loss(program_with_variables(plan, i));
}
