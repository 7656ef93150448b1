/* Replacing a pipeline's kernel or constant, which makes a new version of the pipeline. */
#include "base/text.h"
#include "client/pipeline/affinity.h"
#include "client/pipeline/pipeline.h"
#include "client/plan/typecheck.h"
#include "client/plan/variable_slots.h"

struct change {
    int (*make)(struct ps_plan *plan, const struct change *change, struct ps_error *error);
    size_t launch;
    penstock_program *program;
    penstock_constant *constant;
    const char *name; /* of the kernel, or of the constant's slot */
};

/* Returns the length of the type that a spelling such as "float2 const*" points to. */
static size_t pointee_length(const char *spelling)
{
    size_t length = strlen(spelling) - 1;
    return length - (ps_ends_with(spelling, " const*") ? strlen(" const") : 0);
}

static bool point_to_the_same(const penstock_param *a, const penstock_param *b)
{
    if (a->type != b->type || a->element_size != b->element_size)
        return false;
    if (a->type != PENSTOCK_TYPE_OPAQUE || !ps_ends_with(a->spelling, "*") ||
        !ps_ends_with(b->spelling, "*"))
        return true;
    size_t length = pointee_length(a->spelling);
    return length == pointee_length(b->spelling) && memcmp(a->spelling, b->spelling, length) == 0;
}

/* A change of element type is refused, since submitters would go on filling buffers with the old
 * one. */
static int check_elements_stay(const struct ps_plan *plan, const struct ps_plan_launch *launch,
                               const struct ps_plan_launch *old, struct ps_error *error)
{
    for (size_t i = 0; i < launch->arg_count; i++) {
        /* An operation may have taken the slots in another order. */
        size_t before = i;
        while (old->layout.params[before].slot != launch->layout.params[i].slot)
            before = (before + 1) % old->arg_count;
        const penstock_param *was = &old->params[before];
        const penstock_param *is = &launch->params[i];
        if (was->flags & PENSTOCK_PARAM_POINTER && !point_to_the_same(was, is)) {
            ps_error_set(error, PENSTOCK_EINVAL, "the kernel that it replaces takes %s",
                         was->spelling);
            return ps_plan_blame_param(plan, launch, i, error);
        }
    }
    return 0;
}

/* A number is converted for each batch, but the bytes of a constant or of state stay as they are.
 */
static int check_variable_stays(const struct ps_plan *plan, const struct ps_plan_variable *variable,
                                const struct ps_plan *old, struct ps_error *error)
{
    for (const struct ps_plan_variable *was = old->variables;
         was < old->variables + old->variable_count; was++)
        if (was->layout.slot == variable->layout.slot &&
            point_to_the_same(&was->param, &variable->param))
            return 0;
    if (!(variable->param.flags & PENSTOCK_PARAM_POINTER))
        return 0;
    ps_error_set(error, PENSTOCK_EINVAL, "the kernel that it replaces has other elements there");
    return ps_blame_variable(plan, variable, error);
}

static const char *name_of_successor(const struct ps_plan *plan, const struct ps_plan_launch *old,
                                     const struct change *change)
{
    const penstock_program *program = change->program;
    bool is_operation = program && program->operation;
    bool has_no_choice =
        plan->launch_count == 1
            ? is_operation || !penstock_program_kernel(program, 1)
            : change->launch != PENSTOCK_ALL_LAUNCHES && (is_operation || old->operation);
    return change->name || has_no_choice ? change->name : old->kernel->public.name;
}

static int change_kernels(struct ps_plan *plan, const struct change *change, struct ps_error *error)
{
    bool all = change->launch == PENSTOCK_ALL_LAUNCHES;
    if (all && change->name)
        return PS_FAIL(error, PENSTOCK_EINVAL, "with PENSTOCK_ALL_LAUNCHES, no kernel is named");
    if (!all && change->launch >= plan->launch_count)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the pipeline has no launch %zu: it has %zu, from 0",
                       change->launch, plan->launch_count);
    int status = 0;
    for (size_t i = 0; status == 0 && i < plan->launch_count; i++) {
        struct ps_plan_launch *launch = &plan->launches[i];
        if (all || change->launch == i)
            status = ps_plan_choose_kernel(plan, launch, change->program,
                                           name_of_successor(plan, launch, change), error);
    }
    return status;
}

static int change_constant(struct ps_plan *plan, const struct change *change,
                           struct ps_error *error)
{
    if (!change->constant || change->constant->set->devices != plan->devices)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "the constant is NULL, or belongs to another runtime");
    uint32_t index;
    int status = ps_plan_find_slot(plan, change->name, &index, error);
    if (status != 0)
        return status;
    struct ps_plan_slot *slot = &plan->slots[index];
    if (slot->kind != PENSTOCK_SLOT_CONSTANT)
        return PS_FAIL(
            error, PENSTOCK_EINVAL, "slot \"%s\" is %s and not a constant%s", slot->name,
            ps_slot_kind_name(slot->kind),
            slot->kind == PENSTOCK_SLOT_STATE ? ": submit a batch with penstock_bind_write()" : "");
    slot->constant = change->constant;
    slot->data_size = change->constant->data.place.size;
    return 0;
}

static int derive(struct ps_plan *plan, const struct ps_pipeline_version *old,
                  const struct change *change, struct ps_error *error)
{
    int status = ps_plan_copy(plan, &old->plan, error);
    if (status == 0)
        status = change->make(plan, change, error);
    if (status == 0)
        status = ps_plan_match(plan, error);
    for (size_t i = 0; status == 0 && i < plan->launch_count; i++)
        status = check_elements_stay(plan, &plan->launches[i], &old->plan.launches[i], error);
    for (size_t i = 0; status == 0 && i < plan->variable_count; i++)
        status = check_variable_stays(plan, &plan->variables[i], &old->plan, error);
    return status;
}

/* The change is refused only if it would leave the present constants to a batch that has yet to be
 * called back. So an idle pipeline is never refused, and the end of that batch calls on_queue_room.
 */
static int check_replaced_bytes(penstock_pipeline *pipeline, struct ps_error *error)
{
    int status = ps_check_working(pipeline->set->devices);
    uint64_t held = ps_constants_of(pipeline->core->runtime)->replaced_bytes;
    if (status != 0 || held < PENSTOCK_MAX_REPLACED_BYTES || pipeline->outstanding_count == 0 ||
        pipeline->version->references == 1)
        return status;
    pipeline->space_wanted = true;
    return PS_FAIL(error, PENSTOCK_EAGAIN,
                   "open batches still use %ju bytes of replaced constants, and the limit is %ju: "
                   "try again from on_queue_room, or after a drain",
                   (uintmax_t)held, (uintmax_t)PENSTOCK_MAX_REPLACED_BYTES);
}

static int replace_version(penstock_pipeline *pipeline, const struct change *change,
                           struct ps_error *error)
{
    if (pipeline->released)
        return PS_FAIL(error, PENSTOCK_EINVAL, "the pipeline has been released");
    struct ps_pipeline_version *old = pipeline->version;
    struct ps_pipeline_version *next = ps_version_new(pipeline->set);
    int status = next ? derive(&next->plan, old, change, error) : ps_fail_no_memory(error);
    if (status == 0)
        status = ps_check_bound_device_suits(pipeline, &next->plan, error);
    if (status == 0 && change->constant)
        status = check_replaced_bytes(pipeline, error);
    if (status == 0)
        status = ps_version_enter(next, pipeline->id, error);
    if (status != 0) {
        ps_version_free(next);
        return status;
    }
    pipeline->version = next;
    /* Other threads bind batches without the lock. */
    ps_thread_caches_await(pipeline->set->memory->pool.caches);
    ps_version_retire(old);
    /* This comes first, so that an old constant that no batch uses frees its memory for the new
     * one. */
    ps_version_unref(old);
    ps_version_send(next, pipeline->bound_device);
    return 0;
}

static int apply(penstock_pipeline *pipeline, struct change change)
{
    int status = ps_enter(pipeline->core);
    if (status != 0)
        return status;
    status = ps_check_working(pipeline->set->devices);
    if (status == 0)
        status = replace_version(pipeline, &change, ps_thread_error());
    return ps_leave(pipeline->core, status);
}

int penstock_pipeline_replace(penstock_pipeline *pipeline, size_t launch, penstock_program *program,
                              const char *kernel)
{
    if (!pipeline)
        return PS_FAIL_NULL("pipeline");
    return apply(pipeline, (struct change){change_kernels, .launch = launch, .program = program,
                                           .name = kernel});
}

int penstock_pipeline_set_constant(penstock_pipeline *pipeline, const char *slot,
                                   penstock_constant *constant)
{
    if (!pipeline)
        return PS_FAIL_NULL("pipeline");
    return apply(pipeline, (struct change){change_constant, .constant = constant, .name = slot});
}

int penstock_pipeline_rewrite(penstock_pipeline *pipeline, const char *slot, const void *data,
                              uint64_t size)
{
    int status = pipeline ? ps_enter(pipeline->core) : PS_FAIL_NULL("pipeline");
    /* This early check saves copying data that would be refused. */
    if (status == 0)
        status = ps_leave(pipeline->core, check_replaced_bytes(pipeline, ps_thread_error()));
    penstock_constant *constant = NULL;
    if (status == 0)
        status = penstock_constant_create(pipeline->core->runtime, data, size, &constant);
    if (status == 0)
        status = penstock_pipeline_set_constant(pipeline, slot, constant);
    penstock_constant_release(constant);
    return status;
}
