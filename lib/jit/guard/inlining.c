#include "jit/guard/inlining.h"

#include "jit/guard/accesses.h"

#include <ctype.h>

/* A larger function does enough work to pay for its search. */
enum { MAX_STATEMENTS = 256 };

/* Returns the type in the function's declaration of a register, or an empty word. */
static struct ps_ptx_word register_type(const struct ps_ptx_item *function, struct ps_ptx_word name)
{
    PS_PTX_EACH_STATEMENT (statement, function) {
        if (statement - function->statements == MAX_STATEMENTS)
            break;
        if (!ps_ptx_word_is(statement->opcode, ".reg"))
            continue;
        PS_PTX_EACH_WORD (word, statement->start, statement->end)
            if (ps_ptx_compare(word, name) == 0 || ps_ptx_names_register(word, name))
                return ps_ptx_next_word(statement->opcode);
    }
    return (struct ps_ptx_word){"", 0};
}

/* Returns the width of a scalar type or opcode, or 0. */
static unsigned scalar_bits(struct ps_ptx_word word)
{
    return ps_ptx_has_modifier(word, "v2 v4") ? 0 : ps_ptx_widest_type(word);
}

static bool stores_param(const struct ps_ptx_statement *statement)
{
    return ps_ptx_is(statement, "st") && statement->operand_count == 2 &&
           ps_ptx_has_modifier(statement->opcode, "param");
}

static const struct ps_ptx_operand *param_of(const struct ps_ptx_statement *statement)
{
    return &statement->operands[ps_ptx_loads_param(statement)];
}

static const struct ps_ptx_operand *value_of(const struct ps_ptx_statement *statement)
{
    return &statement->operands[stores_param(statement)];
}

/* Whether a mov can stand for this load or store of a parameter. Unlike them, a mov cannot change
 * a value's width. */
static bool is_move(const struct ps_ptx_item *function, const struct ps_ptx_statement *statement)
{
    const struct ps_ptx_operand *param = param_of(statement);
    struct ps_ptx_word value = value_of(statement)->whole;
    unsigned bits = scalar_bits(statement->opcode);
    bool is_literal = isdigit((unsigned char)value.text[*value.text == '-']);
    return (bits == 32 || bits == 64) && statement->predicate.length == 0 &&
           param->form == PS_PTX_ADDRESS && param->number == 0 &&
           (is_literal || scalar_bits(register_type(function, value)) == bits);
}

static bool names_param(const struct ps_ptx_item *function,
                        const struct ps_ptx_statement *statement)
{
    PS_PTX_EACH_WORD (word, statement->start, statement->end)
        if (ps_ptx_find_param(function, word) < function->param_count)
            return true;
    return false;
}

static bool has_width_of(const struct ps_ptx_statement *other,
                         const struct ps_ptx_statement *statement)
{
    return other && scalar_bits(other->opcode) == scalar_bits(statement->opcode);
}

static bool can_copy(const struct ps_inlined_call *call, const struct ps_ptx_statement *statement)
{
    const struct ps_ptx_item *callee = call->callee;
    if (ps_ptx_loads_param(statement)) {
        size_t param = ps_ptx_find_param(callee, param_of(statement)->name);
        return param < callee->param_count && is_move(callee, statement) &&
               has_width_of(call->arguments[param], statement);
    }
    if (names_param(callee, statement) || ps_ptx_is(statement, "call alloca"))
        return false;
    if (stores_param(statement))
        return is_move(callee, statement) && has_width_of(call->result, statement);
    return statement->kind != PS_PTX_DIRECTIVE || ps_ptx_word_is(statement->opcode, ".reg .pragma");
}

static bool is_own_name(const struct ps_ptx_item *callee, struct ps_ptx_word word)
{
    struct ps_ptx_word name = ps_ptx_stem(word);
    if (!ps_ptx_is_name(name))
        return false;
    PS_PTX_EACH_STATEMENT (statement, callee)
        if (statement->kind == PS_PTX_LABEL && ps_ptx_compare(statement->opcode, name) == 0)
            return true;
    return register_type(callee, name).length > 0;
}

/* Whether the statement has a name of the module's that a register or a label has too, in the
 * callee or in the kernel. A copy could then mean the wrong one. */
static bool is_ambiguous(const struct ps_ptx *ptx, const struct ps_definitions *kernel,
                         const struct ps_ptx_item *callee, const struct ps_ptx_statement *statement)
{
    PS_PTX_EACH_WORD (word, statement->start, statement->end)
        if (ps_ptx_find(ptx, word) &&
            (is_own_name(callee, word) || ps_mentions_of(kernel, word).first))
            return true;
    return false;
}

static bool is_worth_copying(const struct ps_ptx *ptx, const struct ps_definitions *kernel,
                             const struct ps_inlined_call *call)
{
    bool has_access = false;
    PS_PTX_EACH_STATEMENT (statement, call->callee) {
        struct ps_access access;
        if (!can_copy(call, statement) || is_ambiguous(ptx, kernel, call->callee, statement))
            return false;
        has_access |= ps_read_access(statement, &access) == PS_KNOWN_ACCESS;
    }
    return has_access;
}

/* The stores have to fill the call's arguments one by one, in order. */
static bool read_callee(const struct ps_ptx *ptx, struct ps_ptx_call written, size_t stores,
                        struct ps_inlined_call *call)
{
    const struct ps_ptx_item *callee = call->callee = ps_ptx_find(ptx, written.target->whole);
    if (written.is_indirect || !written.arguments || !callee || callee->kind != PS_PTX_FUNCTION ||
        callee->statement_count > MAX_STATEMENTS || callee->param_count != stores)
        return false;
    struct ps_ptx_word separator = ps_ptx_first_word(written.arguments->whole.text);
    for (size_t i = 0; i < stores; i++) {
        struct ps_ptx_word argument = ps_ptx_next_word(separator);
        if (ps_ptx_compare(argument, param_of(call->arguments[i])->name) != 0)
            return false;
        separator = ps_ptx_next_word(argument);
    }
    return true;
}

bool ps_read_inlined_call(const struct ps_ptx *ptx, const struct ps_definitions *definitions,
                          const struct ps_ptx_statement *brace, struct ps_inlined_call *call)
{
    const struct ps_ptx_item *kernel = definitions->function;
    *call = (struct ps_inlined_call){0};
    size_t stores = 0;
    for (const struct ps_ptx_statement *each = brace + 1;
         *brace->start == '{' && each < kernel->statements + kernel->statement_count; each++) {
        struct ps_ptx_call written;
        if (*each->start == '}') {
            call->last = each;
            return call->callee && is_worth_copying(ptx, definitions, call);
        }
        if (!call->callee && stores < PS_MAX_INLINED_PARAMS && stores_param(each) &&
            is_move(kernel, each)) {
            call->arguments[stores++] = each;
        } else if (!call->callee && each->predicate.length == 0 &&
                   ps_ptx_read_call(each, &written)) {
            if (!read_callee(ptx, written, stores, call))
                return false;
        } else if (call->callee && !call->result && ps_ptx_loads_param(each) &&
                   is_move(kernel, each)) {
            call->result = each;
        } else if (!ps_ptx_word_is(each->opcode, ".param .reg .loc")) {
            return false;
        }
    }
    return false;
}

/* Copies the callee's text, with a prefix on its registers and labels. */
static void emit_renamed(struct ps_bytes *out, const struct ps_ptx_item *callee, unsigned number,
                         const char *start, const char *end)
{
    const char *copied = start;
    PS_PTX_EACH_WORD (word, start, end) {
        if (!is_own_name(callee, word))
            continue;
        bool has_percent = *word.text == '%';
        ps_bytes_printf(out, "%.*s$ps_call%u_%s", (int)(word.text - copied), copied, number,
                        has_percent ? "$" : "");
        copied = word.text + has_percent;
    }
    ps_bytes_put(out, copied, (size_t)(end - copied));
}

static void emit_statement(struct ps_bytes *out, const struct ps_inlined_call *call,
                           unsigned number, const struct ps_ptx_statement *statement)
{
    const struct ps_ptx_item *callee = call->callee;
    if (ps_ptx_is(statement, "ret")) {
        emit_renamed(out, callee, number, statement->start, statement->opcode.text);
        ps_bytes_printf(out, "bra $ps_return%u;\n", number);
    } else if (ps_ptx_loads_param(statement) || stores_param(statement)) {
        struct ps_ptx_word value = value_of(statement)->whole;
        ps_bytes_printf(out, "mov.b%u ", scalar_bits(statement->opcode));
        if (stores_param(statement))
            ps_bytes_printf(out, "$ps_result%u, ", number);
        emit_renamed(out, callee, number, value.text, value.text + value.length);
        if (ps_ptx_loads_param(statement)) {
            size_t param = ps_ptx_find_param(callee, param_of(statement)->name);
            ps_bytes_printf(out, ", %.*s", PS_PTX_TEXT(value_of(call->arguments[param])->whole));
        }
        ps_bytes_printf(out, ";\n");
    } else if (statement->kind == PS_PTX_INSTRUCTION) {
        /* A register can have the name of an opcode. */
        struct ps_ptx_word opcode = statement->opcode;
        emit_renamed(out, callee, number, statement->start, opcode.text);
        ps_bytes_put(out, opcode.text, opcode.length);
        emit_renamed(out, callee, number, opcode.text + opcode.length, statement->end);
        ps_bytes_printf(out, "\n");
    } else {
        emit_renamed(out, callee, number, statement->start, statement->end);
        ps_bytes_printf(out, "\n");
    }
}

void ps_emit_inlined_call(struct ps_bytes *out, const struct ps_inlined_call *call, unsigned number)
{
    unsigned result_bits = call->result ? scalar_bits(call->result->opcode) : 0;
    ps_bytes_printf(out, "{\n");
    if (call->result)
        ps_bytes_printf(out, ".reg .b%u $ps_result%u;\n", result_bits, number);
    PS_PTX_EACH_STATEMENT (statement, call->callee)
        emit_statement(out, call, number, statement);
    ps_bytes_printf(out, "$ps_return%u:\n", number);
    if (call->result)
        ps_bytes_printf(out, "mov.b%u %.*s, $ps_result%u;\n", result_bits,
                        PS_PTX_TEXT(value_of(call->result)->whole), number);
    ps_bytes_printf(out, "}\n");
}
