#include "jit/guard/locals.h"

#include "base/numbers.h"
#include "jit/guard/accesses.h"
#include "jit/guard/parameters.h"
#include "jit/guard/zeroing.h"

#include <stdlib.h>

/* No launch can have a larger parameter, and no thread more local memory. */
enum { MAX_PRIVATE_BYTES = 512 << 10 };

/* Many basic blocks can have a copy of the code that zeroes the frame. */
enum { MAX_UNROLLED_STORES = 4 };

enum { MIN_PADDED_BYTES = 256 };

/* `type` is the start of the declaration, up to the first name. */
static void emit_register(struct ps_bytes *out, struct ps_ptx_word type, struct ps_ptx_word name)
{
    unsigned bits = 0;
    unsigned lanes = 0;
    PS_PTX_EACH_WORD (word, type.text, type.text + type.length) {
        bits = (unsigned)ps_max(bits, ps_ptx_widest_type(word));
        lanes = ps_ptx_has_modifier(word, "v2") ? 2 : ps_ptx_has_modifier(word, "v4") ? 4 : lanes;
    }
    for (unsigned lane = 0; lane < ps_max(lanes, 1); lane++) {
        if (bits < 8)
            ps_bytes_printf(out, "mov.pred");
        else
            ps_bytes_printf(out, bits == 8 ? "cvt.u%u.u32" : "mov.b%u", bits);
        ps_bytes_printf(out, " %.*s%.*s, %s;\n", PS_PTX_TEXT(name), lanes ? 2 : 0,
                        &".x.y.z.w"[2 * (size_t)lane], bits == 128 ? "{0, 0}" : "0");
    }
}

static void emit_registers(struct ps_bytes *out, const struct ps_item_plan *own,
                           const struct ps_ptx_statement *declaration)
{
    const struct ps_ptx_word *names = (const void *)own->unwritten.data;
    struct ps_ptx_word type = {declaration->start, 0};
    PS_PTX_EACH_WORD (word, declaration->start, declaration->end) {
        if (!ps_ptx_is_name(word))
            continue;
        type.length = type.length ? type.length : (size_t)(word.text - type.text);
        for (size_t i = 0; i < own->unwritten.size / sizeof *names; i++)
            if (ps_ptx_names_register(word, names[i]))
                emit_register(out, type, names[i]);
    }
}

bool ps_may_read_unwritten(const struct ps_ptx_item *item, const struct ps_item_plan *own)
{
    struct ps_bytes code = {0};
    bool has_any = false;
    PS_PTX_EACH_STATEMENT (statement, item) {
        if (ps_ptx_declares(statement, ".reg"))
            emit_registers(&code, own, statement);
        has_any |= ps_ptx_declares(statement, ".local") || ps_ptx_is(statement, "call");
    }
    has_any |= code.size > 0 || code.failed;
    ps_bytes_free(&code);
    return has_any;
}

/* Marks the bytes of a parameter that a call or a store writes, up to the end of its scope. */
static void mark_written(const struct ps_ptx_item *item, const struct ps_ptx_statement *first,
                         struct ps_ptx_declaration param, bool *is_written)
{
    int depth = 0;
    for (const struct ps_ptx_statement *each = first;
         depth >= 0 && each < item->statements + item->statement_count; each++) {
        depth += ps_ptx_depth_change(each);
        struct ps_ptx_word results = ps_ptx_results(each);
        PS_PTX_EACH_WORD (word, results.text, results.text + results.length)
            if (ps_ptx_compare(word, param.name) == 0)
                memset(is_written, true, param.size);
        if (!ps_ptx_is(each, "st") || each->operand_count == 0 ||
            ps_ptx_compare(each->operands[0].name, param.name) != 0)
            continue;
        uint64_t start = ps_min((uint64_t)each->operands[0].number, param.size);
        memset(is_written + start, true, ps_min(ps_access_bytes(each->opcode), param.size - start));
    }
}

/* The compiler leaves out the stores of an argument's or a result's unwritten members. */
static void emit_param(struct ps_function *function, const struct ps_ptx_statement *first,
                       struct ps_ptx_declaration param)
{
    if (param.size == 0 || param.size > MAX_PRIVATE_BYTES)
        return;
    bool *is_written = calloc(param.size, sizeof *is_written);
    function->out->failed |= !is_written;
    if (is_written)
        mark_written(function->item, first, param, is_written);
    for (uint64_t at = 0, width; is_written && at < param.size; at += width) {
        width = ps_min(ps_store_width(at | param.alignment), sizeof(uint32_t));
        if (at + width > param.size || memchr(is_written + at, true, width))
            width = 1;
        if (!is_written[at])
            PS_EMIT(function, "st.param.b%ju [%.*s+%ju], 0;\n", (uintmax_t)(8 * width),
                    PS_PTX_TEXT(param.name), (uintmax_t)at);
    }
    free(is_written);
}

/* An array of bytes, as compilers declare a frame, becomes whole vectors, so that few stores zero
 * it. A function's small one does not, since recursion would multiply the padding. */
static bool is_padded(const struct ps_function *function,
                      const struct ps_ptx_statement *declaration,
                      struct ps_ptx_declaration variable)
{
    bool has_bytes = false;
    PS_PTX_EACH_WORD (word, declaration->start, variable.name.text)
        has_bytes |= ps_ptx_word_is(word, ".b8");
    struct ps_ptx_declaration second;
    return has_bytes && !ps_ptx_read_variable(declaration, ".local", 1, &second) &&
           (ps_is_kernel(function) || variable.size >= MIN_PADDED_BYTES);
}

static struct ps_ptx_declaration padded(struct ps_ptx_declaration variable)
{
    variable.size = ps_round_up(variable.size, PS_VECTOR_BYTES);
    variable.alignment = ps_max(variable.alignment, PS_VECTOR_BYTES);
    return variable;
}

static void emit_variables(struct ps_function *function, const struct ps_ptx_statement *declaration)
{
    struct ps_ptx_declaration variable;
    for (size_t i = 0; ps_ptx_read_variable(declaration, ".local", i, &variable); i++) {
        variable = is_padded(function, declaration, variable) ? padded(variable) : variable;
        unsigned width = ps_store_width(variable.size | variable.alignment);
        PS_EMIT(function, "mov.u64 $ps_a, %.*s;\nmov.u64 $ps_span, %ju;\n",
                PS_PTX_TEXT(variable.name), (uintmax_t)variable.size);
        ps_emit_zeros(function->out, (struct ps_zeros){".local", width, function->label_count++,
                                                       .is_unrolled = variable.size / width <=
                                                                      MAX_UNROLLED_STORES});
    }
}

static bool names_directive(const struct ps_ptx_item *item, const struct ps_ptx_statement *label)
{
    return label->kind == PS_PTX_LABEL && label + 1 < item->statements + item->statement_count &&
           ps_ptx_word_is(label[1].opcode, ".callprototype .calltargets .branchtargets");
}

static bool may_use_frame(const struct ps_function *function,
                          const struct ps_ptx_statement *statement)
{
    struct ps_access access;
    if (statement->kind != PS_PTX_INSTRUCTION || ps_ptx_is(statement, "cvta isspacep"))
        return false;
    return ps_ptx_is(statement, "call") || ps_ptx_has_modifier(statement->opcode, "local") ||
           (function->locals.has_generic_address &&
            ps_read_access(statement, &access) == PS_KNOWN_ACCESS && access.is_generic);
}

/*
 * The frame is the local variables of the function's head. Each basic block that may use it zeroes
 * it, unless an earlier one has. So a thread that only passes sinf()'s slow path or a printf() pays
 * nothing. ptxas removes the tests whose outcome is certain.
 */
void ps_emit_frame_zeroing(struct ps_function *function, const struct ps_ptx_statement *first)
{
    struct ps_locals *locals = &function->locals;
    const struct ps_ptx_item *item = function->item;
    if (!locals->has_frame || locals->is_frame_zeroed)
        return;
    for (; first < item->statements + item->statement_count && !may_use_frame(function, first);
         first++)
        if ((first->kind == PS_PTX_LABEL && !names_directive(item, first)) ||
            ps_ptx_is(first, "bra brx"))
            return;
    if (first == item->statements + item->statement_count)
        return;
    uint32_t done = function->label_count++;
    PS_EMIT(function, "@$ps_is_zeroed bra $ps_label%u;\n", done);
    for (const struct ps_ptx_statement *each = item->statements; each < locals->head_end; each++)
        emit_variables(function, each);
    PS_EMIT(function, "$ps_label%u:\nmov.pred $ps_is_zeroed, 1;\n", done);
    locals->is_frame_zeroed = true;
}

void ps_emit_local_zeroing(struct ps_function *function, const struct ps_ptx_statement *first)
{
    const struct ps_ptx_item *item = function->item;
    struct ps_locals *locals = &function->locals;
    struct ps_ptx_declaration result;
    locals->head_end = first;
    if (function->own->zeroes && ps_ptx_read_result(item, &result))
        emit_param(function, item->statements, result);
    if (!locals->has_frame)
        return;
    PS_PTX_EACH_STATEMENT (statement, item)
        locals->has_generic_address |= ps_ptx_word_is(statement->opcode, "cvta.local.u64");
    PS_EMIT(function, ".reg .pred $ps_is_zeroed;\nmov.pred $ps_is_zeroed, 0;\n");
    ps_emit_frame_zeroing(function, first);
}

/* The operands are the result, which can be the same register as the size, and the size. */
static void emit_alloca(struct ps_function *function, const struct ps_ptx_statement *statement)
{
    int predicate = (int)(statement->opcode.text - statement->start);
    PS_EMIT(function, "mov.u64 $ps_span, 0;\n%.*smov.u64 $ps_span, %.*s;\n", predicate,
            statement->start, PS_PTX_TEXT(statement->operands[1].whole));
    ps_emit_statement(function, statement);
    PS_EMIT(function, "mov.u64 $ps_a, %.*s;\n", PS_PTX_TEXT(statement->operands[0].whole));
    ps_emit_zeros(function->out,
                  (struct ps_zeros){".local", sizeof(uint64_t), function->label_count++});
    ps_emit_zeros(function->out, (struct ps_zeros){".local", 1, function->label_count++});
}

/* Outside braces, a declaration in a loop may be meant to keep its value between iterations. */
static bool starts_afresh(const struct ps_locals *locals)
{
    return locals->depth > 0 || !locals->head_end || !locals->has_passed_label;
}

static void emit_declaration(struct ps_function *function, const struct ps_ptx_statement *statement)
{
    struct ps_locals *locals = &function->locals;
    struct ps_ptx_declaration variable;
    bool is_local = ps_ptx_read_variable(statement, ".local", 0, &variable) && variable.size > 0;
    if (is_local && is_padded(function, statement, variable))
        PS_EMIT(function, ".local .align %ju .b8 %.*s[%ju];\n",
                (uintmax_t)padded(variable).alignment, PS_PTX_TEXT(variable.name),
                (uintmax_t)padded(variable).size);
    else
        ps_emit_statement(function, statement);
    if (is_local && !locals->head_end)
        locals->has_frame = true;
    else if (is_local && starts_afresh(locals))
        emit_variables(function, statement);
    else if (ps_ptx_declares(statement, ".reg") && starts_afresh(locals))
        emit_registers(function->out, function->own, statement);
    for (size_t i = 0; locals->depth > 0 && ps_ptx_read_variable(statement, ".param", i, &variable);
         i++)
        emit_param(function, statement, variable);
}

void ps_emit_with_zeroing(struct ps_function *function, const struct ps_ptx_statement *statement)
{
    struct ps_locals *locals = &function->locals;
    if (function->own->zeroes && statement->kind == PS_PTX_DIRECTIVE)
        emit_declaration(function, statement);
    else if (function->own->zeroes && ps_ptx_word_is(statement->opcode, "alloca.u64") &&
             statement->operand_count >= 2)
        emit_alloca(function, statement);
    else
        ps_emit_statement(function, statement);
    locals->depth += ps_ptx_depth_change(statement);
    if (!locals->head_end || names_directive(function->item, statement))
        return;
    if (statement->kind == PS_PTX_LABEL) {
        locals->has_passed_label = true;
        locals->is_frame_zeroed = false;
    }
    if (statement->kind == PS_PTX_LABEL || ps_ptx_is(statement, "bra brx"))
        ps_emit_frame_zeroing(function, statement + 1);
}
