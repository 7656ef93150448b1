#include "client/pipeline/drain.h"

#include <stdlib.h>

struct drain {
    struct ps_node node;
    struct ps_task task;
    struct ps_drain_goal goal;
    penstock_drained_fn *on_drained;
    void *user;
};

int ps_drain_goal_set(struct ps_drain_goal *goal, struct ps_pipeline_set *set,
                      penstock_pipeline *pipeline)
{
    if (pipeline && pipeline->set != set)
        return PS_FAIL(ps_thread_error(), PENSTOCK_EINVAL,
                       "the pipeline belongs to another runtime");
    ps_feeds_count(set);
    *goal = (struct ps_drain_goal){set, pipeline, set->batches.last_id};
    if (pipeline)
        ps_pipeline_ref(pipeline);
    return 0;
}

bool ps_drain_goal_is_met(const void *goal)
{
    const struct ps_drain_goal *wanted = goal;
    const struct ps_batch *oldest = ps_next_batch(wanted->set, wanted->pipeline, NULL);
    return !oldest || oldest->id > wanted->last_id;
}

void ps_drain_goal_clear(struct ps_drain_goal *goal)
{
    if (goal->pipeline)
        ps_pipeline_unref(goal->pipeline);
}

static void call_back(struct ps_task *task)
{
    struct drain *drain = PS_CONTAINER(task, struct drain, task);
    ps_unlock(drain->goal.set->core);
    drain->on_drained(drain->user);
    pthread_mutex_lock(&drain->goal.set->core->lock);
    ps_drain_goal_clear(&drain->goal);
    free(drain);
}

static struct ps_list *drains_of(struct ps_pipeline_set *set, penstock_pipeline *pipeline)
{
    return pipeline ? &pipeline->drains : &set->drains;
}

void ps_drains_update(struct ps_pipeline_set *set, penstock_pipeline *pipeline)
{
    struct ps_list *drains = drains_of(set, pipeline);
    /* Goals are in the order of their ids, so none is met before the first. */
    while (drains->first &&
           ps_drain_goal_is_met(&PS_CONTAINER(drains->first, struct drain, node)->goal))
        ps_tasks_post(&set->core->tasks,
                      &PS_CONTAINER(ps_list_pop(drains), struct drain, node)->task);
}

static int begin(struct ps_pipeline_set *set, penstock_pipeline *pipeline,
                 penstock_drained_fn *on_drained, void *user)
{
    struct drain *drain = malloc(sizeof *drain);
    if (!drain)
        return ps_fail_no_memory(ps_thread_error());
    *drain = (struct drain){.task.run = call_back, .on_drained = on_drained, .user = user};
    int status = ps_drain_goal_set(&drain->goal, set, pipeline);
    if (status != 0) {
        free(drain);
        return status;
    }
    ps_list_append(drains_of(set, pipeline), &drain->node);
    ps_drains_update(set, pipeline);
    return 0;
}

int penstock_drain(penstock_runtime *runtime, penstock_pipeline *pipeline,
                   penstock_drained_fn *on_drained, void *user)
{
    if (!on_drained)
        return PS_FAIL_NULL("on_drained");
    if (!runtime)
        return PS_FAIL_NULL("runtime");
    struct ps_pipeline_set *set = ps_pipelines_of(runtime);
    int status = ps_enter(set->core);
    if (status != 0)
        return status;
    status = ps_check_open(set->core);
    return ps_leave(set->core, status == 0 ? begin(set, pipeline, on_drained, user) : status);
}
