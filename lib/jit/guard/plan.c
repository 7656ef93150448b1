#include "jit/guard/plan.h"

#include "base/numbers.h"
#include "base/text.h"
#include "guard.h"
#include "jit/coalesce/check.h"
#include "jit/core/needs_checks.h"
#include "jit/guard/accesses.h"
#include "jit/guard/locals.h"
#include "jit/ptx/unwritten.h"

#include <assert.h>
#include <stdlib.h>

static const char known_externs[] = "malloc free vprintf __assertfail";

/* These tell a block about its launch in ways that the table does not cover. Without a
 * directive, each block is a cluster of its own, so its place within that is always the same. */
static const char launch_registers[] = "%envreg %gridid %clusterid %nclusterid";
static const char cluster_directives[] = ".explicitcluster .reqnctapercluster .blocksareclusters";

enum { MAX_QUOTED_BYTES = 80 };

static int quoted_length(const char *text)
{
    return (int)ps_min(strcspn(text, ";\r\n"), MAX_QUOTED_BYTES);
}

static void note_unguarded(struct ps_jit *jit, const char *name, const char *reason)
{
    ps_bytes_printf(&jit->notes,
                    "%s: warning: %s is not guarded, so it can harm other batches: %s\n",
                    jit->inputs.name, name, reason);
}

void ps_leave_unrewritten(struct ps_jit *jit, const char *reason)
{
    if (ps_needs_checks(jit))
        note_unguarded(jit, "this program", reason);
    ps_deny_coalescing(jit, NULL, PS_NO_LINE, "%s", reason);
    for (size_t i = 0; i < jit->kernel_count; i++) {
        jit->kernels[i].features = 0;
        if (ps_needs_checks(jit))
            jit->kernels[i].public.flags &= ~(uint32_t)PENSTOCK_KERNEL_GUARDED;
    }
    ps_bytes_free(&jit->sites);
}

/* An address has to start from a register, a number, or a variable whose size is known. */
static bool has_plain_base(const struct ps_plan *plan, const struct ps_definitions *definitions,
                           struct ps_ptx_word name)
{
    const struct ps_ptx_item *function = definitions->function;
    const struct ps_ptx_item *item = ps_ptx_find(&plan->ptx, name);
    return name.length == 0 || *name.text == '%' || (item && item->kind == PS_PTX_GLOBAL) ||
           ps_definitions_find(definitions, name) < definitions->count ||
           (function->kind == PS_PTX_FUNCTION &&
            ps_ptx_find_param(function, name) < function->param_count);
}

static bool is_guardable(const struct ps_plan *plan, const struct ps_definitions *definitions,
                         const struct ps_ptx_statement *statement)
{
    struct ps_ptx_call call;
    if (ps_ptx_read_call(statement, &call) && !call.is_indirect) {
        const struct ps_ptx_item *callee = ps_ptx_find(&plan->ptx, call.target->name);
        return callee && (callee->kind == PS_PTX_FUNCTION ||
                          (call.arguments && ps_ptx_word_is(callee->declared.name, known_externs)));
    }
    struct ps_access access;
    enum ps_access_class class = ps_read_access(statement, &access);
    if (class == PS_KNOWN_ACCESS)
        return has_plain_base(plan, definitions, access.address->name);
    return class == PS_NO_GLOBAL_ACCESS && !ps_ptx_declares(statement, ".global");
}

static bool takes_param_address(const struct ps_ptx_statement *statement)
{
    return ps_ptx_is(statement, "cvta") &&
           ps_ptx_has_modifier(statement->opcode, "param param::entry");
}

/* An indexed load finds its place in an entry by its distance from the hidden parameter. ptxas may
 * pad the parameters for an alignment that is greater than that of their start. */
static bool can_index_params(const struct ps_ptx_item *kernel)
{
    for (size_t i = 0; i < kernel->param_count; i++)
        if (kernel->params[i].alignment > PS_VECTOR_BYTES)
            return false;
    return true;
}

static struct ps_ptx_word find_unshareable(const struct ps_ptx_item *function,
                                           const struct ps_ptx_statement *statement)
{
    bool is_kernel = function->kind == PS_PTX_KERNEL;
    if (ps_ptx_declares(statement, ".global") ||
        (is_kernel && ps_ptx_loads_param(statement) &&
         (statement->predicate.length > 0 || statement->operands[1].form != PS_PTX_ADDRESS)) ||
        takes_param_address(statement))
        return statement->opcode;
    bool may_name_param = !is_kernel || ps_ptx_loads_param(statement) ||
                          (ps_ptx_is(statement, "mov") && can_index_params(function));
    PS_PTX_EACH_WORD (word, statement->start, statement->end)
        if (ps_starts_with_listed(word.text, launch_registers) ||
            (ps_ptx_word_is(ps_ptx_stem(word), "%ctaid %nctaid") &&
             !ps_ptx_has_modifier(word, "x y z")) ||
            (!may_name_param && ps_ptx_find_param(function, word) < function->param_count))
            return word;
    return (struct ps_ptx_word){0};
}

static bool inspect(struct ps_plan *plan, const struct ps_ptx_item *item)
{
    struct ps_item_plan *own = ps_plan_of(plan, item);
    if (own->is_inspected)
        return true;
    own->is_inspected = true;
    struct ps_definitions definitions;
    own->zeroes = plan->zeroes;
    bool has_memory = ps_definitions_read(&definitions, item) &&
                      (!own->zeroes || ps_find_unwritten(&definitions, &own->unwritten));
    PS_PTX_EACH_STATEMENT (statement, item) {
        if (has_memory && !own->unguardable && !is_guardable(plan, &definitions, statement))
            own->unguardable = statement;
        plan->takes_param_address |= takes_param_address(statement);
        plan->has_clusters |= ps_ptx_is(statement, "mapa") ||
                              ps_ptx_has_modifier(statement->opcode, "shared::cluster");
        if (own->unshareable.length == 0)
            own->unshareable = find_unshareable(item, statement);
    }
    ps_definitions_free(&definitions);
    if (item->kind != PS_PTX_KERNEL)
        return has_memory;
    PS_PTX_EACH_WORD (word, item->declared.name.text, item->body)
        if (ps_ptx_word_is(word, cluster_directives))
            own->unshareable = word;
    return has_memory;
}

/* Returns whether the kernel and all that it reaches can be checked. */
static bool allows_checks(struct ps_plan *plan, const struct ps_kernel *kernel,
                          const struct ps_ptx_item *reached)
{
    char reason[PS_MESSAGE_BYTES] = "";
    for (const struct ps_ptx_item *item = reached; item && !reason[0]; item = item->next_reached) {
        const struct ps_ptx_statement *statement = ps_plan_of(plan, item)->unguardable;
        struct ps_ptx_call call;
        if (statement && ps_ptx_read_call(statement, &call))
            ps_format(reason, sizeof reason, "it calls %.*s, whose code is not in the program",
                      PS_PTX_TEXT(call.target->whole));
        else if (statement)
            ps_format(reason, sizeof reason, "the guard does not know the PTX \"%.*s\"",
                      quoted_length(statement->start), statement->start);
        else if (ps_ptx_is_variable(item) && item->declared.size == 0)
            ps_format(reason, sizeof reason, "the PTX does not state the size of %.*s",
                      PS_PTX_TEXT(item->declared.name));
    }
    if (reason[0])
        note_unguarded(plan->jit, kernel->public.name, reason);
    return !reason[0];
}

static bool uses_heap(const struct ps_ptx_item *reached)
{
    for (const struct ps_ptx_item *item = reached; item; item = item->next_reached)
        if (item->kind == PS_PTX_EXTERN && ps_ptx_word_is(item->declared.name, "malloc free"))
            return true;
    return false;
}

static bool plan_kernel(struct ps_plan *plan, struct ps_kernel *kernel)
{
    const struct ps_ptx_item *reached = ps_ptx_reach(&plan->ptx, kernel->symbol);
    assert(reached);
    for (const struct ps_ptx_item *item = reached; item; item = item->next_reached) {
        if (!inspect(plan, item))
            return false;
        struct ps_ptx_word word = ps_plan_of(plan, item)->unshareable;
        if (word.length == 0 || !(kernel->public.flags & PENSTOCK_KERNEL_COALESCES))
            continue;
        size_t param = ps_ptx_find_param(item, word);
        if (ps_starts_with(word.text, "cvta"))
            ps_deny_coalescing(plan->jit, kernel, PS_NO_LINE,
                               "it passes on the address of a __grid_constant__ parameter");
        else if (param < item->param_count)
            ps_deny_coalescing(
                plan->jit, kernel, PS_NO_LINE,
                "it indexes its parameter %zu, and one is aligned to more than %d bytes", param + 1,
                PS_VECTOR_BYTES);
        else
            ps_deny_coalescing(plan->jit, kernel, PS_NO_LINE,
                               "its PTX has %.*s, which needs a launch of its own",
                               PS_PTX_TEXT(word));
    }
    bool has_checks = ps_needs_checks(plan->jit) && allows_checks(plan, kernel, reached);
    if (has_checks)
        kernel->public.flags |= PENSTOCK_KERNEL_GUARDED;
    ps_limit_default_coalescing(plan->jit, kernel, uses_heap(reached));
    bool coalesces = kernel->public.flags & PENSTOCK_KERNEL_COALESCES;
    ps_plan_of(plan, reached)->kernel = kernel;
    plan->rewrites |= has_checks || coalesces;
    for (const struct ps_ptx_item *item = reached; item; item = item->next_reached) {
        if (plan->zeroes && !plan->rewrites)
            plan->rewrites = ps_may_read_unwritten(item, ps_plan_of(plan, item));
        /* Naming another kernel does not make it part of this one. */
        if (item == reached || item->kind != PS_PTX_KERNEL) {
            ps_plan_of(plan, item)->has_checks |= has_checks;
            ps_plan_of(plan, item)->coalesces |= coalesces;
        }
    }
    return true;
}

static bool is_understood(const struct ps_plan *plan, char reason[PS_MESSAGE_BYTES])
{
    const struct ps_ptx *ptx = &plan->ptx;
    reason[0] = '\0';
    if (ptx->defect || !ptx->header_end || !ptx->version.length || !ptx->target.length) {
        const char *place = ptx->defect ? ptx->defect : ptx->text;
        ps_format(reason, PS_MESSAGE_BYTES, "its PTX cannot be parsed at \"%.*s\"",
                  quoted_length(place), place);
    }
    for (size_t i = 0; !reason[0] && i < plan->jit->kernel_count; i++) {
        const struct ps_kernel *kernel = &plan->jit->kernels[i];
        const struct ps_ptx_item *item = ps_ptx_find(ptx, ps_ptx_word_of(kernel->symbol));
        if (!item || item->kind != PS_PTX_KERNEL || item->param_count != kernel->public.param_count)
            ps_format(reason, PS_MESSAGE_BYTES, "its PTX does not declare %s as expected",
                      kernel->public.name);
    }
    return !reason[0];
}

bool ps_plan_make(struct ps_plan *plan, struct ps_jit *jit, const char *text)
{
    *plan = (struct ps_plan){.jit = jit, .zeroes = ps_needs_zeroing(jit)};
    if (!ps_ptx_read(&plan->ptx, text))
        return false;
    plan->items = calloc(plan->ptx.count + 1, sizeof *plan->items);
    if (!plan->items)
        return false;
    char reason[PS_MESSAGE_BYTES];
    if (!is_understood(plan, reason)) {
        ps_leave_unrewritten(jit, reason);
        return true;
    }
    for (size_t i = 0; i < jit->kernel_count; i++)
        if (!plan_kernel(plan, &jit->kernels[i]))
            return false;
    for (size_t i = 0; i < plan->ptx.count; i++)
        plan->variable_count +=
            ps_ptx_is_variable(&plan->ptx.items[i]) && plan->items[i].has_checks;
    return true;
}

void ps_plan_free(struct ps_plan *plan)
{
    for (size_t i = 0; plan->items && i < plan->ptx.count; i++) {
        ps_bytes_free(&plan->items[i].body);
        ps_bytes_free(&plan->items[i].unwritten);
    }
    free(plan->items);
    ps_ptx_free(&plan->ptx);
}

uint64_t ps_variable_size(const struct ps_plan *plan, const struct ps_ptx_item *variable)
{
    struct ps_ptx_word name = variable->declared.name;
    const struct ps_global *global =
        ps_global_list_find(&plan->jit->globals, name.text, name.length);
    return variable->declared.size | (global && global->is_written ? 0 : PENSTOCK_READ_ONLY);
}
