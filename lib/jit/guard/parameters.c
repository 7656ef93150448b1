#include "jit/guard/parameters.h"

#include "base/numbers.h"
#include "group.h"
#include "guard.h"
#include "jit/guard/accesses.h"
#include "jit/guard/matrices.h"

/* With `index` past the last parameter, this is where they end. */
static uint64_t param_offset(const struct ps_ptx_item *kernel, size_t index)
{
    uint64_t offset = 0;
    for (size_t i = 0; i < kernel->param_count; i++) {
        offset = ps_round_up(offset, kernel->params[i].alignment);
        if (i == index)
            break;
        offset += kernel->params[i].size;
    }
    return offset;
}

uint64_t ps_argument_bytes(const struct ps_ptx_item *kernel)
{
    return ps_round_up(param_offset(kernel, kernel->param_count), sizeof(uint64_t));
}

static size_t guard_bytes(const struct ps_ptx_item *kernel)
{
    return sizeof(struct penstock_guard) + kernel->param_count * sizeof(uint64_t);
}

uint64_t ps_hidden_bytes(const struct ps_ptx_item *kernel, const struct ps_item_plan *plan,
                         uint32_t features)
{
    if (!plan->has_checks)
        return plan->coalesces ? sizeof(struct penstock_table) : 0;
    return sizeof(struct penstock_table) + guard_bytes(kernel) +
           (features & PS_NEEDS_RANGES ? PENSTOCK_MAX_RANGES * sizeof(struct penstock_range) : 0);
}

static uintmax_t guard_offset_in_entry(const struct ps_ptx_item *kernel)
{
    return sizeof(struct penstock_member) + ps_argument_bytes(kernel) +
           sizeof(struct penstock_table);
}

static void emit_member(struct ps_function *function)
{
    PS_EMIT(function,
            "ld.param.u64 $ps_a, [$ps_hidden+%zu];\n"
            "{ .reg .b32 $ps_stride; ld.param.u32 $ps_stride, [$ps_hidden+%zu];\n"
            "setp.ne.u32 $ps_grouped, $ps_stride, 0;\n"
            "mov.u32 $ps_r, %%ctaid.y;\n"
            "mad.wide.u32 $ps_member, $ps_r, $ps_stride, $ps_a; }\n",
            offsetof(struct penstock_table, address), offsetof(struct penstock_table, stride));
}

void ps_emit_context_again(struct ps_function *function)
{
    if (!ps_is_kernel(function))
        return;
    PS_EMIT(function, "cvta.param.u64 $ps_guard, $ps_hidden;\nadd.s64 $ps_guard, $ps_guard, %zu;\n",
            sizeof(struct penstock_table));
    if (function->own->coalesces) {
        emit_member(function);
        PS_EMIT(function, "@$ps_grouped add.s64 $ps_guard, $ps_member, %ju;\n",
                guard_offset_in_entry(function->item));
    }
    PS_EMIT(function, "add.s64 $ps_ranges, $ps_guard, %zu;\n", guard_bytes(function->item));
}

void ps_emit_context(struct ps_function *function)
{
    if (!ps_is_kernel(function)) {
        PS_EMIT(function, "ld.param.u64 $ps_guard, [$ps_param0];\n"
                          "ld.param.u64 $ps_ranges, [$ps_param1];\n"
                          "ld.param.u64 $ps_member, [$ps_param2];\n"
                          "setp.ne.u64 $ps_grouped, $ps_member, 0;\n");
        return;
    }
    PS_EMIT(function, "mov.u64 $ps_guard, 0;\nmov.u64 $ps_ranges, 0;\nmov.u64 $ps_member, 0;\n");
    if (function->own->has_checks)
        ps_emit_context_again(function);
    else if (function->own->coalesces)
        emit_member(function);
}

static struct ps_bytes *begin_entry_load(struct ps_function *function, bool may_move)
{
    if (may_move && function->entry_loads)
        return function->entry_loads;
    PS_EMIT(function, "@$ps_grouped ");
    return function->out;
}

static void emit_entry_load(struct ps_function *function, const char *to, uintmax_t offset)
{
    if (function->own->coalesces)
        ps_bytes_printf(begin_entry_load(function, true),
                        "ld.global.nc.u64 %s, [$ps_member+%ju];\n", to, offset);
}

void ps_emit_param_load(struct ps_function *function, const char *to, size_t param)
{
    const struct ps_ptx_item *kernel = function->item;
    PS_EMIT(function, "ld.param.u64 %s, [%.*s];\n", to, PS_PTX_TEXT(kernel->params[param].name));
    emit_entry_load(function, to, sizeof(struct penstock_member) + param_offset(kernel, param));
}

void ps_emit_guard_load(struct ps_function *function, const char *to, size_t offset)
{
    PS_EMIT(function, "ld.param.u64 %s, [$ps_hidden+%zu];\n", to,
            sizeof(struct penstock_table) + offset);
    emit_entry_load(function, to, guard_offset_in_entry(function->item) + offset);
}

void ps_emit_block_indices(struct ps_function *function, const char *entry_loads)
{
    for (const char *axis = "xyz"; *axis; axis++)
        PS_EMIT(function,
                "mov.u32 $ps_ctaid_%c, %%ctaid.%c;\nmov.u32 $ps_nctaid_%c, %%nctaid.%c;\n", *axis,
                *axis, *axis, *axis);
    /* A surplus block leaves only at the end, or ptxas would make the loads wait for that test. */
    PS_EMIT(function, ".reg .pred $ps_surplus;\nmov.pred $ps_surplus, 0;\n"
                      "@!$ps_grouped bra.uni $ps_indexed;\n");
    if (ps_is_kernel(function))
        emit_member(function);
    PS_EMIT(function, "%s", entry_loads);
    /* A grid with only an x axis needs no division. */
    PS_EMIT(function,
            "ld.global.nc.v4.u32 {$ps_nctaid_x, $ps_nctaid_y, $ps_nctaid_z, $ps_r}, [$ps_member];\n"
            "setp.ge.u32 $ps_surplus, $ps_ctaid_x, $ps_r;\n"
            "mov.u32 $ps_ctaid_y, 0;\n"
            "setp.eq.u32 $ps_p, $ps_nctaid_x, $ps_r;\n"
            "@$ps_p bra.uni $ps_indexed;\n"
            "div.u32 $ps_r, $ps_ctaid_x, $ps_nctaid_x;\n"
            "rem.u32 $ps_ctaid_x, $ps_ctaid_x, $ps_nctaid_x;\n"
            "div.u32 $ps_ctaid_z, $ps_r, $ps_nctaid_y;\n"
            "rem.u32 $ps_ctaid_y, $ps_r, $ps_nctaid_y;\n"
            "$ps_indexed:\n@$ps_surplus exit;\n");
}

/* Sets $ps_a to the entry plus the offset in the arguments that a register addresses. An index that
 * strays must not reach another member's entry. */
static void emit_indexed_entry(struct ps_function *function, const struct ps_ptx_statement *load)
{
    const struct ps_ptx_operand *address = &load->operands[1];
    uint64_t bytes = ps_argument_bytes(function->item);
    uint64_t width = ps_max(ps_access_bytes(load->opcode), 1);
    PS_EMIT(function,
            "{ .reg .b32 $ps_end;\n"
            "mov.u64 $ps_a, $ps_hidden;\n"
            "cvt.u32.u64 $ps_end, $ps_a;\n"
            "cvt.u32.u32 $ps_r, %.*s;\n"
            "sub.u32 $ps_r, $ps_r, $ps_end; }\n"
            "add.u32 $ps_r, $ps_r, %u;\n"
            "min.u32 $ps_r, $ps_r, %ju;\n"
            "cvt.u64.u32 $ps_a, $ps_r;\n"
            "add.s64 $ps_a, $ps_member, $ps_a;\n",
            PS_PTX_TEXT(address->name), (uint32_t)(bytes + (uint64_t)address->number),
            (uintmax_t)((ps_max(bytes / width, 1) - 1) * width));
}

/* Whether the address is in a register. A name that a .param directive declares is a call's result.
 */
static bool is_indexed(const struct ps_function *function, const struct ps_ptx_statement *load)
{
    const struct ps_ptx_statement *first =
        ps_mentions_of(&function->definitions, load->operands[1].name).first;
    return first && !ps_ptx_declares(first, ".param");
}

/* Follows a load of a kernel's parameter with the same load from the entry. */
static void emit_shared_load(struct ps_function *function, const struct ps_ptx_statement *load)
{
    const struct ps_ptx_item *kernel = function->item;
    const struct ps_ptx_operand *address = &load->operands[1];
    size_t param = ps_ptx_find_param(kernel, address->name);
    uintmax_t offset = sizeof(struct penstock_member);
    if (param < kernel->param_count)
        offset += param_offset(kernel, param) + (uint64_t)address->number;
    else if (!is_indexed(function, load))
        return;
    struct ps_bytes *out = begin_entry_load(function, param < kernel->param_count);
    ps_bytes_printf(out, "ld.global.nc");
    struct ps_ptx_word opcode = load->opcode;
    for (struct ps_ptx_word part = ps_ptx_stem(opcode); ps_ptx_next_modifier(opcode, &part);)
        if (ps_ptx_type_bits(part) || ps_ptx_word_is(part, "v2 v4"))
            ps_bytes_printf(out, ".%.*s", PS_PTX_TEXT(part));
    ps_bytes_printf(out, " %.*s, [%s+%ju];\n", PS_PTX_TEXT(load->operands[0].whole),
                    param < kernel->param_count ? "$ps_member" : "$ps_a", offset);
}

/* The checks have loaded a pointer already. If ptxas sees that the two are equal, it needs one
 * register for both, and cancels the pointer out of an offset. */
static bool reuse_pointer(struct ps_function *function, const struct ps_ptx_statement *load)
{
    const struct ps_origin *origin = ps_loaded_origin(&function->origins, load);
    if (!origin || !function->own->has_checks || load->operands[0].form != PS_PTX_VALUE)
        return false;
    ps_bytes_printf(function->after_prologue ? function->after_prologue : function->out,
                    "mov.b64 %.*s, $ps_start%td;\n", PS_PTX_TEXT(load->operands[0].whole),
                    origin - function->origins.items);
    return true;
}

void ps_emit_statement(struct ps_function *function, const struct ps_ptx_statement *statement)
{
    const struct ps_ptx_operand *matrix = ps_shared_matrix_address(function, statement);
    if (matrix) {
        ps_emit_shared_matrix(function, statement, matrix);
        return;
    }
    bool coalesces = function->own->coalesces;
    bool loads_param = coalesces && ps_is_kernel(function) && ps_ptx_loads_param(statement);
    if (loads_param && reuse_pointer(function, statement))
        return;
    /* This comes first, because the load can overwrite its own address. */
    if (loads_param && is_indexed(function, statement))
        emit_indexed_entry(function, statement);
    const char *copied = statement->start;
    PS_PTX_EACH_WORD (word, statement->start, coalesces ? statement->end : statement->start) {
        struct ps_ptx_word stem = ps_ptx_stem(word);
        if (!ps_ptx_word_is(stem, "%ctaid %nctaid"))
            continue;
        PS_EMIT(function, "%.*s$ps_%.*s_%c", (int)(word.text - copied), copied,
                (int)stem.length - 1, stem.text + 1, word.text[word.length - 1]);
        copied = word.text + word.length;
    }
    ps_bytes_put(function->out, copied, (size_t)(statement->end - copied));
    PS_EMIT(function, "\n");
    if (loads_param)
        emit_shared_load(function, statement);
}
