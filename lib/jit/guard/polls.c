#include "jit/guard/polls.h"

#include "base/numbers.h"
#include "guard.h"
#include "jit/guard/parameters.h"

enum { STATEMENTS_PER_UNIT = 64, UNITS_PER_SLOW_STATEMENT = 16, MAX_SHORT_LOOP_STATEMENTS = 256 };

/* Sets $ps_r to a random number. The product scatters the clock, so that no period can keep to a
 * few values. */
#define RANDOM "mov.u32 $ps_r, %%clock;\nmul.lo.u32 $ps_r, $ps_r, 0x9E3779B1;\n"

/* A longer loop is not searched for slow statements, and polls on each iteration. */
enum { MAX_SEARCHED_STATEMENTS = 4096 };

uint32_t ps_fuel_for(const struct ps_ptx_statement *first, const struct ps_ptx_statement *last)
{
    if (last - first > MAX_SEARCHED_STATEMENTS)
        return PS_FUEL;
    uint32_t units = 1 + (uint32_t)(last - first) / STATEMENTS_PER_UNIT;
    for (; first < last; first++) {
        if (ps_ptx_is(first, "nanosleep") || ps_ptx_has_modifier(first->opcode, "try_wait"))
            return PS_FUEL;
        if (ps_ptx_is(first, "atom call membar fence"))
            units = (uint32_t)ps_max(units, UNITS_PER_SLOW_STATEMENT);
    }
    return units;
}

/* The fence empties the multiprocessor's cache, so that the blocks which start there later see the
 * flag too. */
void ps_emit_poll(struct ps_function *function, uint32_t units)
{
    uint32_t label = function->label_count++;
    function->polls = true;
    PS_EMIT(function,
            "sub.s32 $ps_fuel, $ps_fuel, %u;\n"
            "setp.gt.s32 $ps_p, $ps_fuel, 0;\n"
            "@$ps_p bra $ps_label%u;\n"
            "mov.u32 $ps_fuel, %d;\n",
            units, label, PS_FUEL);
    ps_emit_context_again(function);
    if (!ps_is_kernel(function))
        PS_EMIT(function, "setp.eq.u64 $ps_p, $ps_guard, 0;\n@$ps_p bra $ps_label%u;\n", label);
    PS_EMIT(function,
            "ld.u64 $ps_a, [$ps_guard+%zu];\n"
            "ld.u64 $ps_b, [$ps_guard+%zu];\n"
            "ld.volatile.global.u64 $ps_a, [$ps_a];\n"
            "setp.ne.u64 $ps_p, $ps_a, $ps_b;\n"
            "@$ps_p bra $ps_label%u;\n"
            "membar.gl;\nexit;\n"
            "$ps_label%u:\n",
            offsetof(struct penstock_guard, stop), offsetof(struct penstock_guard, epoch), label,
            label);
}

/* Whether the statement is, or goes forward to, a label that only the loop knows of. */
static bool stays_in_loop(const struct ps_function *function,
                          const struct ps_ptx_statement *statement,
                          const struct ps_ptx_statement *label, const struct ps_ptx_statement *end)
{
    bool is_branch = ps_ptx_is(statement, "bra") && statement->operand_count == 1;
    if (statement->kind != PS_PTX_LABEL && !is_branch)
        return !ps_ptx_is_control(statement);
    struct ps_mentions target = ps_mentions_of(
        &function->definitions, is_branch ? statement->operands[0].name : statement->opcode);
    return target.first && target.first > label && target.last < end &&
           target.last->kind == PS_PTX_LABEL;
}

/* Returns the last branch of a loop that has little work, one entry and one exit; or NULL. */
static const struct ps_ptx_statement *find_short_loop(const struct ps_function *function,
                                                      const struct ps_ptx_statement *label)
{
    const struct ps_ptx_statement *branch =
        ps_mentions_of(&function->definitions, label->opcode).last;
    if (!branch || !ps_ptx_is(branch, "bra") || branch->operand_count != 1 ||
        branch->predicate.length == 0 || branch - label > MAX_SHORT_LOOP_STATEMENTS ||
        ps_definition_of(&function->definitions, branch->operands) != label ||
        ps_fuel_for(label, branch) >= UNITS_PER_SLOW_STATEMENT)
        return NULL;
    /* A label in another scope only has the same name. */
    int depth = 0;
    for (const struct ps_ptx_statement *each = label + 1; each < branch; each++) {
        depth += ps_ptx_depth_change(each);
        if (depth < 0 || !stays_in_loop(function, each, label, branch))
            return NULL;
    }
    return depth == 0 ? branch : NULL;
}

/*
 * A poll costs six instructions, since ptxas has to join the warp again after it. So a short loop
 * runs in strips, and polls between them. A strip counts for itself and not in $ps_fuel, which can
 * differ between threads that have to meet at a barrier in the loop.
 */
void ps_emit_loop_start(struct ps_function *function, const struct ps_ptx_statement *label)
{
    const struct ps_ptx_statement *branch = find_short_loop(function, label);
    if (!branch)
        return;
    function->short_loop_end = branch;
    function->short_loop_label = function->label_count++;
    PS_EMIT(function, "mov.u32 $ps_trips, 0;\n$ps_label%u:\n", function->short_loop_label);
}

static void emit_strip_end(struct ps_function *function, const struct ps_ptx_statement *branch)
{
    uint32_t units =
        ps_fuel_for(ps_definition_of(&function->definitions, branch->operands), branch);
    PS_EMIT(function,
            "add.s32 $ps_trips, $ps_trips, 1;\n"
            "setp.lt.and.s32 $ps_p, $ps_trips, %u, %s%.*s;\n"
            "@$ps_p bra $ps_label%u;\n"
            "mad.lo.s32 $ps_fuel, $ps_trips, -%u, $ps_fuel;\n",
            PS_FUEL / units, branch->is_negated ? "!" : "", PS_PTX_TEXT(branch->predicate),
            function->short_loop_label, units);
    ps_emit_poll(function, 0);
}

void ps_emit_loop_poll(struct ps_function *function, const struct ps_ptx_statement *statement)
{
    if (statement == function->short_loop_end) {
        emit_strip_end(function, statement);
    } else if (ps_ptx_is(statement, "brx")) {
        ps_emit_poll(function, 1);
    } else if (ps_ptx_is(statement, "bra") && statement->operand_count > 0) {
        const struct ps_ptx_statement *label =
            ps_definition_of(&function->definitions, &statement->operands[0]);
        if (label)
            ps_emit_poll(function, ps_fuel_for(label, statement));
    }
}

void ps_emit_flag_address(struct ps_function *function)
{
    PS_EMIT(function, ".reg .b64 $ps_flag, $ps_stop, $ps_stopped;\n");
    ps_emit_guard_load(function, "$ps_stop", offsetof(struct penstock_guard, stop));
    ps_emit_guard_load(function, "$ps_stopped", offsetof(struct penstock_guard, epoch));
}

/* Most warps read the flag through the cache, which is fast but can be stale. One in 64 reads it
 * from memory, and empties the cache if it is set. */
static void emit_flag_load(struct ps_function *function)
{
    PS_EMIT(function,
            RANDOM "setp.lt.u32 $ps_is_sampled, $ps_r, 0x04000000;\n"
                   "@$ps_is_sampled ld.volatile.global.u64 $ps_flag, [$ps_stop];\n"
                   "@!$ps_is_sampled ld.global.ca.u64 $ps_flag, [$ps_stop];\n"
                   "mov.u32 $ps_fuel, %d;\n",
            PS_FUEL);
}

void ps_emit_flag_test(struct ps_function *function)
{
    PS_EMIT(function, "setp.eq.u64 $ps_p, $ps_flag, $ps_stopped;\n@$ps_p bra $ps_leave;\n");
    ps_bytes_printf(&function->cold, "$ps_leave:\n@$ps_is_sampled membar.gl;\nexit;\n");
}

void ps_emit_entry_poll(struct ps_function *function)
{
    if (ps_is_kernel(function)) {
        emit_flag_load(function);
        return;
    }
    /* A function's fuel does not outlast a call. Short loops and recursion could then go on for
     * ever, so each call starts with a random part of it. */
    bool calls = false;
    PS_PTX_EACH_STATEMENT (statement, function->item)
        calls |= ps_ptx_is(statement, "call");
    if (!calls && !function->polls)
        return;
    PS_EMIT(function, RANDOM "mul.hi.u32 $ps_fuel, $ps_r, %d;\n", PS_FUEL);
    ps_emit_poll(function, 1);
}
