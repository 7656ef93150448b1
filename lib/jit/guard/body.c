#include "jit/guard/body.h"

#include "guard.h"
#include "jit/guard/checks.h"
#include "jit/guard/failures.h"
#include "jit/guard/locals.h"
#include "jit/guard/loops.h"
#include "jit/guard/parameters.h"
#include "jit/guard/polls.h"
#include "jit/guard/regions.h"
#include "jit/guard/support.h"
#include "jit/guard/zeroing.h"

#include <stdlib.h>

/* Copies a call or a .callprototype, with `target` replaced by `name`, and with `added` at the
 * start of the list that opens at `list`. Without one, a new list follows `target` and `separator`.
 */
static void emit_with_arguments(struct ps_function *function,
                                const struct ps_ptx_statement *statement, struct ps_ptx_word target,
                                struct ps_ptx_word name, const char *added)
{
    struct ps_ptx_word next = ps_ptx_next_word(target);
    bool is_call = statement->kind == PS_PTX_INSTRUCTION;
    struct ps_ptx_word list = is_call && *next.text == ',' ? ps_ptx_next_word(next) : next;
    bool has_list = *list.text == '(' && list.text < statement->end;
    const char *rest = has_list ? list.text + 1 : target.text + target.length;
    const char *joint = !has_list ? ")" : *ps_ptx_next_word(list).text == ')' ? "" : ", ";
    PS_EMIT(function, "%.*s%.*s%s (%s%s%.*s\n", (int)(target.text - statement->start),
            statement->start, PS_PTX_TEXT(name), is_call ? "," : "", added, joint,
            (int)(statement->end - rest), rest);
}

/* The function's name in a prototype is an underscore outside any parentheses. */
static void emit_prototype(struct ps_function *function, const struct ps_ptx_statement *statement)
{
    int depth = 0;
    PS_PTX_EACH_WORD (word, statement->start, statement->end) {
        depth += (*word.text == '(') - (*word.text == ')');
        if (depth == 0 && ps_ptx_word_is(word, "_")) {
            emit_with_arguments(function, statement, word, word,
                                ".param .b64 _, .param .b64 _, .param .b64 _");
            return;
        }
    }
    ps_emit_statement(function, statement);
}

/* An indirect call always reaches one of the module's own functions, because ptxas refuses to take
 * the address of any other. */
static void emit_call(struct ps_function *function, const struct ps_ptx_statement *statement,
                      struct ps_ptx_call call)
{
    struct ps_plan *plan = function->plan;
    struct ps_ptx_word target = call.target->whole;
    const struct ps_ptx_item *callee = ps_ptx_find(&plan->ptx, target);
    bool has_checks = function->own->has_checks;
    if (call.is_indirect || !callee || callee->kind != PS_PTX_EXTERN) {
        emit_with_arguments(function, statement, target, target, PS_CONTEXT_ARGUMENTS);
    } else if (has_checks && ps_ptx_word_is(target, "malloc")) {
        plan->allocates = true;
        emit_with_arguments(function, statement, target, ps_ptx_word_of("$ps_malloc"), "$ps_guard");
    } else if (has_checks && ps_ptx_word_is(target, "__assertfail")) {
        plan->asserts = true;
        uint32_t key = ++plan->key_count;
        ps_add_site(function, statement,
                    (struct ps_site){.key = key, .kind = PENSTOCK_SITE_ASSERTION});
        PS_EMIT(function, "mov.u32 $ps_key, %u;\n", key);
        ps_emit_context_again(function);
        emit_with_arguments(function, statement, target, ps_ptx_word_of("$ps_assert"),
                            "$ps_guard, $ps_key");
    } else {
        ps_emit_statement(function, statement);
    }
    if (callee && callee->kind == PS_PTX_EXTERN && ps_ptx_word_is(target, "malloc free"))
        function->own->features |= PS_USES_HEAP;
}

static void emit_trap(struct ps_function *function, const struct ps_ptx_statement *statement)
{
    uint32_t key = ps_add_failure(function, false);
    ps_add_site(function, statement, (struct ps_site){.key = key, .kind = PENSTOCK_SITE_TRAP});
    PS_EMIT(function, "mov.u64 $ps_address, 0;\n%.*sbra $ps_fail%u;\n",
            (int)(statement->opcode.text - statement->start), statement->start, key);
}

/* Returns the last statement that it has emitted. */
static const struct ps_ptx_statement *emit_from(struct ps_function *function,
                                                const struct ps_ptx_statement *statement)
{
    struct ps_check check;
    struct ps_ptx_call call;
    const struct ps_ptx_statement *branch =
        function->own->has_checks && statement->kind == PS_PTX_LABEL
            ? ps_emit_counted_loop(function, statement)
            : NULL;
    if (branch)
        return branch;
    if (ps_needs_check(function, statement, &check))
        return ps_emit_region(function, statement);
    if (function->own->has_checks)
        ps_emit_loop_poll(function, statement);
    if (ps_ptx_read_call(statement, &call))
        emit_call(function, statement, call);
    else if (ps_ptx_word_is(statement->opcode, ".callprototype"))
        emit_prototype(function, statement);
    else if (function->own->has_checks && ps_ptx_is(statement, "trap brkpt"))
        emit_trap(function, statement);
    else
        ps_emit_with_zeroing(function, statement);
    if (function->own->has_checks && statement->kind == PS_PTX_LABEL)
        ps_emit_loop_start(function, statement);
    return statement;
}

/* Loads of parameters go before the first branch, so that all from one entry are in flight at
 * once. */
static bool belongs_to_head(const struct ps_function *function,
                            const struct ps_ptx_statement *statement)
{
    /* A build for debugging has labels that no branch goes to, even before declarations. */
    if (statement->kind == PS_PTX_LABEL) {
        struct ps_mentions mentions = ps_mentions_of(&function->definitions, statement->opcode);
        return mentions.first == mentions.last;
    }
    return statement->kind == PS_PTX_DIRECTIVE || statement->kind == PS_PTX_LOCATION ||
           ps_ptx_loads_param(statement) ||
           (ps_ptx_is(statement, "mov") && statement->operand_count == 2 &&
            ps_ptx_word_is(statement->operands[0].name, "%SPL"));
}

static bool only_computes(const struct ps_function *function,
                          const struct ps_ptx_statement *statement)
{
    return belongs_to_head(function, statement) ||
           ps_ptx_is(statement, "mov add sub mul mad shl shr and or cvt cvta setp");
}

static bool reads_block_indices(const struct ps_ptx_item *item)
{
    PS_PTX_EACH_WORD (word, item->body, item->end)
        if (ps_ptx_word_is(ps_ptx_stem(word), "%ctaid %nctaid"))
            return true;
    return false;
}

/* The prologue depends on what the rest turns out to need, so that is generated first. */
static void emit_body(struct ps_function *function)
{
    const struct ps_ptx_item *item = function->item;
    struct ps_item_plan *own = function->own;
    struct ps_bytes head = {0};
    struct ps_bytes rest = {0};
    struct ps_bytes entry_loads = {0};
    function->out = &head;
    function->entry_loads = &entry_loads;
    function->after_prologue = &rest;
    bool owes_flag_test = own->has_checks && ps_is_kernel(function);
    PS_PTX_EACH_STATEMENT (statement, item) {
        if (function->out == &head && !belongs_to_head(function, statement)) {
            function->out = &rest;
            function->entry_loads = function->after_prologue = NULL;
            if (owes_flag_test)
                ps_emit_shared_zeroing(function, statement);
            ps_emit_local_zeroing(function, statement);
        }
        if (owes_flag_test && !only_computes(function, statement)) {
            ps_emit_flag_test(function);
            owes_flag_test = false;
        }
        statement = emit_from(function, statement);
    }
    function->out = &own->body;
    function->entry_loads = &entry_loads;
    PS_EMIT(function, PS_REGISTERS);
    if (own->coalesces)
        PS_EMIT(function, ".reg .b32 $ps_ctaid_x, $ps_ctaid_y, $ps_ctaid_z, "
                          "$ps_nctaid_x, $ps_nctaid_y, $ps_nctaid_z;\n");
    ps_emit_context(function);
    if (own->has_checks)
        ps_emit_bounds(function);
    if (own->has_checks && ps_is_kernel(function))
        ps_emit_flag_address(function);
    PS_EMIT(function, "%s", ps_bytes_text(&head));
    function->entry_loads = function->after_prologue = NULL;
    if (own->coalesces && (ps_is_kernel(function) || reads_block_indices(item)))
        ps_emit_block_indices(function, ps_bytes_text(&entry_loads));
    if (own->has_checks)
        ps_emit_entry_poll(function);
    PS_EMIT(function, "%s", ps_bytes_text(&rest));
    ps_emit_failures(function);
    own->body.failed |= head.failed || rest.failed || entry_loads.failed;
    ps_bytes_free(&entry_loads);
    ps_bytes_free(&head);
    ps_bytes_free(&rest);
}

bool ps_rewrite_body(struct ps_plan *plan, const struct ps_ptx_item *item)
{
    struct ps_function function = {.plan = plan,
                                   .item = item,
                                   .own = ps_plan_of(plan, item),
                                   .lines =
                                       ps_read_lines(&plan->ptx, item, plan->jit->units,
                                                     plan->jit->units && !plan->jit->expressions)};
    bool has_memory =
        function.lines && ps_definitions_read(&function.definitions, item) &&
        ps_origins_read(&function.origins, &plan->ptx, &function.definitions, function.own->kernel);
    function.loop = has_memory ? ps_loop_new(&function.definitions) : NULL;
    has_memory = function.loop != NULL;
    if (has_memory)
        emit_body(&function);
    free(function.lines);
    free(function.loop);
    ps_definitions_free(&function.definitions);
    ps_origins_free(&function.origins);
    ps_bytes_free(&function.cold);
    return has_memory && !function.own->body.failed;
}
