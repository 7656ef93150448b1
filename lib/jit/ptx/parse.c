/* Implements ps_ptx_read(). It takes one pass over the text, and does not recurse. */
#include "jit/ptx/module.h"

#include "base/bytes.h"
#include "base/numbers.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>

struct parser {
    struct ps_ptx *ptx;
    struct ps_ptx_word word;
    const char *previous_end;
    const char *counted; /* the text before this has `newlines` */
    uint32_t newlines;
    struct ps_bytes items;
    struct ps_bytes files;
    bool failed; /* memory ran out */
};

static void advance(struct parser *parser)
{
    parser->previous_end = parser->word.text + parser->word.length;
    parser->word = ps_ptx_next_word(parser->word);
}

static bool at(const struct parser *parser, const char *signs)
{
    return parser->word.length == 1 && strchr(signs, *parser->word.text);
}

static bool accept(struct parser *parser, const char *signs)
{
    bool is_there = at(parser, signs);
    if (is_there)
        advance(parser);
    return is_there;
}

static void note_defect(struct parser *parser)
{
    if (!parser->ptx->defect)
        parser->ptx->defect = parser->word.text;
}

static void expect(struct parser *parser, const char *sign)
{
    if (!accept(parser, sign))
        note_defect(parser);
}

/* Stops before one of the signs outside any brackets, or before a bracket that it did not open. */
static void skip_to(struct parser *parser, const char *signs)
{
    for (size_t depth = 0; parser->word.length > 0; advance(parser)) {
        if (depth == 0 && (at(parser, signs) || at(parser, ")]}")))
            return;
        depth = depth + at(parser, "([{") - at(parser, ")]}");
    }
}

static void skip_brackets(struct parser *parser)
{
    advance(parser);
    skip_to(parser, "");
    expect(parser, ")]}");
}

/* A floating-point number such as 0f3F800000 is no integer. */
static bool read_integer(struct ps_ptx_word word, uint64_t *number)
{
    char *end = NULL;
    *number = isdigit((unsigned char)*word.text) ? strtoull(word.text, &end, 0) : 0;
    return end && end + (*end == 'U') == word.text + word.length;
}

static bool accept_integer(struct parser *parser, uint64_t *number)
{
    bool is_there = read_integer(parser->word, number);
    if (is_there)
        advance(parser);
    return is_there;
}

/* Reads an optional name and then a sum of products of integers, as in "%rd1+-4" or "x+2*8". */
static bool read_sum(struct parser *parser, struct ps_ptx_operand *operand)
{
    bool has_term = ps_ptx_is_name(parser->word);
    if (has_term) {
        operand->name = parser->word;
        advance(parser);
    }
    uint64_t sum = 0;
    for (; !has_term || at(parser, "+-"); has_term = true) {
        uint64_t product = 1;
        for (; at(parser, "+-"); advance(parser))
            product = at(parser, "-") ? 0 - product : product;
        do {
            uint64_t factor;
            if (!accept_integer(parser, &factor))
                return false;
            product *= factor;
        } while (accept(parser, "*"));
        sum += product;
    }
    operand->number = (int64_t)sum;
    return true;
}

static struct ps_ptx_operand read_operand(struct parser *parser)
{
    struct ps_ptx_word first = parser->word;
    struct ps_ptx_operand operand = {accept(parser, "[") ? PS_PTX_ADDRESS : PS_PTX_VALUE};
    if (!read_sum(parser, &operand) || (operand.form == PS_PTX_ADDRESS && !accept(parser, "]")) ||
        !at(parser, ",;")) {
        operand = (struct ps_ptx_operand){PS_PTX_OTHER};
        parser->word = first;
        parser->previous_end = first.text;
        skip_to(parser, ",;");
    }
    operand.whole = (struct ps_ptx_word){first.text, (size_t)(parser->previous_end - first.text)};
    return operand;
}

/* Reads what precedes a declaration's name, and sets `size` to that of one element. */
static struct ps_ptx_declaration read_type(struct parser *parser)
{
    struct ps_ptx_declaration type = {0};
    uint64_t lanes = 1;
    while (*parser->word.text == '.') {
        struct ps_ptx_word word = parser->word;
        advance(parser);
        for (struct ps_ptx_word part = ps_ptx_stem(word); ps_ptx_next_modifier(word, &part);) {
            uint64_t alignment;
            type.size = ps_max(type.size, ps_ptx_type_bits(part) / 8);
            type.is_pointer |= ps_ptx_word_is(part, "ptr");
            if (ps_ptx_word_is(part, "v2 v4"))
                lanes = (uint64_t)(part.text[1] - '0');
            /* After .ptr, the alignment is that of what it points to. */
            if (ps_ptx_word_is(part, "align") && accept_integer(parser, &alignment) &&
                !type.is_pointer)
                type.alignment = alignment;
        }
        if (at(parser, "("))
            skip_brackets(parser);
    }
    type.size *= lanes;
    type.alignment = ps_max(type.alignment ? type.alignment : type.size, 1);
    return type;
}

static struct ps_ptx_declaration read_declarator(struct parser *parser,
                                                 struct ps_ptx_declaration declared)
{
    declared.name = parser->word;
    if (ps_ptx_is_name(parser->word))
        advance(parser);
    else
        note_defect(parser);
    while (accept(parser, "[")) {
        uint64_t count = 0;
        (void)accept_integer(parser, &count);
        if (__builtin_mul_overflow(declared.size, count, &declared.size))
            note_defect(parser);
        expect(parser, "]");
    }
    return declared;
}

static void read_variables(struct parser *parser)
{
    struct ps_ptx_word space =
        ps_ptx_stem((struct ps_ptx_word){parser->word.text + 1, parser->word.length - 1});
    struct ps_ptx_item item = {ps_ptx_word_is(space, "const")    ? PS_PTX_CONSTANT
                               : ps_ptx_word_is(space, "shared") ? PS_PTX_SHARED
                                                                 : PS_PTX_GLOBAL,
                               parser->word.text};
    struct ps_ptx_declaration type = read_type(parser);
    do {
        item.declared = read_declarator(parser, type);
        skip_to(parser, ",;");
        item.body = item.end = parser->word.text;
        if (ps_ptx_word_is(space, "global const shared"))
            ps_bytes_put(&parser->items, &item, sizeof item);
    } while (accept(parser, ","));
    expect(parser, ";");
}

static bool read_declaration(struct ps_ptx_word space, size_t index,
                             struct ps_ptx_declaration *variable)
{
    struct ps_ptx scratch = {0};
    struct parser parser = {&scratch, space};
    struct ps_ptx_declaration type = read_type(&parser);
    for (*variable = read_declarator(&parser, type); index > 0 && accept(&parser, ","); index--)
        *variable = read_declarator(&parser, type);
    return index == 0 && !scratch.defect && !at(&parser, "<");
}

bool ps_ptx_read_variable(const struct ps_ptx_statement *statement, const char *space, size_t index,
                          struct ps_ptx_declaration *variable)
{
    return ps_ptx_declares(statement, space) &&
           read_declaration(statement->opcode, index, variable);
}

bool ps_ptx_read_result(const struct ps_ptx_item *function, struct ps_ptx_declaration *result)
{
    PS_PTX_EACH_WORD (word, function->start, function->declared.name.text)
        if (ps_starts_with(word.text, ".param"))
            return read_declaration(word, 0, result);
    return false;
}

/* Code can follow a .loc on the same line, and must not be mistaken for part of it. */
static void skip_location(struct parser *parser)
{
    uint64_t number;
    do {
        bool has_name = ps_ptx_word_is(parser->word, "function_name");
        advance(parser);
        if (has_name)
            advance(parser);
        while (accept_integer(parser, &number) || accept(parser, "+"))
            continue;
    } while (accept(parser, ","));
}

static void read_instruction(struct parser *parser, struct ps_ptx_statement *statement,
                             struct ps_bytes *operands)
{
    if (accept(parser, "@")) {
        statement->is_negated = accept(parser, "!");
        statement->predicate = parser->word;
        advance(parser);
    }
    statement->opcode = parser->word;
    if (!ps_ptx_is_name(parser->word))
        note_defect(parser);
    advance(parser);
    /* PTX allows blanks before a modifier, but then `opcode` would not have them all. */
    if (*parser->word.text == '.')
        note_defect(parser);
    for (bool has_more = !at(parser, ";"); has_more; has_more = accept(parser, ",")) {
        struct ps_ptx_operand operand = read_operand(parser);
        ps_bytes_put(operands, &operand, sizeof operand);
        statement->operand_count++;
    }
    expect(parser, ";");
}

static struct ps_ptx_statement read_statement(struct parser *parser, struct ps_bytes *operands)
{
    struct ps_ptx_statement statement = {.start = parser->word.text, .opcode = parser->word};
    if (accept(parser, "{}")) {
        statement.kind = PS_PTX_BRACE;
    } else if (ps_ptx_word_is(parser->word, ".loc")) {
        statement.kind = PS_PTX_LOCATION;
        skip_location(parser);
    } else if (*parser->word.text == '.' || at(parser, ";")) {
        statement.kind = PS_PTX_DIRECTIVE;
        skip_to(parser, ";");
        expect(parser, ";");
    } else if (*ps_ptx_next_word(parser->word).text == ':') {
        statement.kind = PS_PTX_LABEL;
        advance(parser);
        advance(parser);
    } else {
        read_instruction(parser, &statement, operands);
    }
    statement.end = parser->previous_end;
    return statement;
}

static void read_body(struct parser *parser, struct ps_ptx_item *function)
{
    struct ps_bytes statements = {0};
    struct ps_bytes operands = {0};
    for (size_t depth = 0; parser->word.length > 0 && (depth > 0 || !at(parser, "}"));) {
        depth = depth + at(parser, "{") - at(parser, "}");
        struct ps_ptx_statement statement = read_statement(parser, &operands);
        ps_bytes_put(&statements, &statement, sizeof statement);
    }
    parser->failed |= statements.failed || operands.failed;
    function->statements = (void *)statements.data;
    function->statement_count = parser->failed ? 0 : statements.size / sizeof *function->statements;
    function->operands = (void *)operands.data;
    for (size_t i = 0, used = 0; function->operands && i < function->statement_count; i++) {
        function->statements[i].operands = function->operands + used;
        used += function->statements[i].operand_count;
    }
}

static void read_params(struct parser *parser, struct ps_ptx_item *function)
{
    struct ps_bytes params = {0};
    for (bool has_more = !at(parser, ")"); has_more; has_more = accept(parser, ",")) {
        struct ps_ptx_declaration param = read_declarator(parser, read_type(parser));
        ps_bytes_put(&params, &param, sizeof param);
    }
    parser->failed |= params.failed;
    function->params = (void *)params.data;
    function->param_count = params.size / sizeof *function->params;
    function->params_end = parser->word.text;
    expect(parser, ")");
}

static void read_function(struct parser *parser, bool is_extern)
{
    bool is_kernel = ps_ptx_word_is(parser->word, ".entry");
    struct ps_ptx_item item = {is_kernel ? PS_PTX_KERNEL : PS_PTX_FUNCTION, parser->word.text};
    for (; parser->counted < item.start; parser->counted++)
        parser->newlines += *parser->counted == '\n';
    item.line = parser->newlines + 1;
    /* This steps over the attributes and the results too. */
    item.declared = read_declarator(parser, read_type(parser));
    if (accept(parser, "("))
        read_params(parser, &item);
    for (bool in_pragma = false; parser->word.length > 0 && !at(parser, in_pragma ? "{" : "{;");
         advance(parser))
        in_pragma = ps_ptx_word_is(parser->word, ".pragma") || (in_pragma && !at(parser, ";"));
    item.body = parser->word.text;
    if (accept(parser, "{"))
        read_body(parser, &item);
    else
        item.kind = is_extern ? PS_PTX_EXTERN : PS_PTX_PROTOTYPE;
    item.end = parser->word.text;
    expect(parser, "};");
    ps_bytes_put(&parser->items, &item, sizeof item);
    if (parser->items.failed)
        ps_ptx_free_item(&item);
}

static void read_file(struct parser *parser)
{
    struct ps_ptx_file file;
    uint64_t unused;
    advance(parser);
    if (!accept_integer(parser, &file.number) || *parser->word.text != '"' ||
        parser->word.length < 2) {
        note_defect(parser);
        return;
    }
    file.path = (struct ps_ptx_word){parser->word.text + 1, parser->word.length - 2};
    ps_bytes_put(&parser->files, &file, sizeof file);
    advance(parser);
    while (accept(parser, ",") && accept_integer(parser, &unused))
        continue;
}

static void read_header(struct parser *parser)
{
    struct ps_ptx_word directive = parser->word;
    do {
        advance(parser);
        if (ps_ptx_word_is(directive, ".version"))
            parser->ptx->version = parser->word;
        else if (ps_starts_with(parser->word.text, "sm_"))
            parser->ptx->target = parser->word;
        advance(parser);
    } while (at(parser, ","));
    if (parser->items.size == 0)
        parser->ptx->header_end = parser->previous_end;
}

static void read_top_level(struct parser *parser)
{
    bool is_extern = false;
    for (; ps_ptx_word_is(parser->word, ".visible .extern .weak .common"); advance(parser))
        is_extern |= ps_ptx_word_is(parser->word, ".extern");
    if (ps_ptx_word_is(parser->word, ".entry .func")) {
        read_function(parser, is_extern);
    } else if (ps_starts_with_listed(parser->word.text, ".global .const .shared")) {
        read_variables(parser);
    } else if (ps_ptx_word_is(parser->word, ".version .target .address_size")) {
        read_header(parser);
    } else if (ps_ptx_word_is(parser->word, ".file")) {
        read_file(parser);
    } else if (ps_ptx_word_is(parser->word, ".section")) {
        skip_to(parser, "{");
        skip_brackets(parser);
    } else if (ps_ptx_word_is(parser->word, ".pragma .alias")) {
        skip_to(parser, ";");
        expect(parser, ";");
    } else {
        note_defect(parser);
        advance(parser);
    }
}

bool ps_ptx_read(struct ps_ptx *ptx, const char *text)
{
    *ptx = (struct ps_ptx){.text = text};
    struct parser parser = {ptx, ps_ptx_first_word(text), text, text};
    while (parser.word.length > 0)
        read_top_level(&parser);
    ptx->items = (void *)parser.items.data;
    ptx->count = parser.items.size / sizeof *ptx->items;
    ptx->files = (void *)parser.files.data;
    ptx->file_count = parser.files.size / sizeof *ptx->files;
    return !parser.failed && !parser.items.failed && !parser.files.failed && ps_ptx_index(ptx);
}
