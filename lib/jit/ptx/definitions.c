#include "jit/ptx/definitions.h"

#include "base/bytes.h"

#include <stdlib.h>

struct ps_ptx_word ps_ptx_results(const struct ps_ptx_statement *statement)
{
    if (statement->kind == PS_PTX_LABEL)
        return statement->opcode;
    struct ps_ptx_word none = {statement->start, 0};
    if (statement->operand_count == 0)
        return none;
    struct ps_ptx_word first = statement->operands[0].whole;
    bool is_source =
        *first.text == '[' || ps_ptx_is(statement, "bra brx nanosleep stackrestore") ||
        (ps_ptx_is(statement, "call") && *first.text != '(') ||
        (ps_ptx_is(statement, "bar barrier") && !ps_ptx_has_modifier(statement->opcode, "red"));
    return is_source ? none : first;
}

size_t ps_definitions_find(const struct ps_definitions *definitions, struct ps_ptx_word name)
{
    /* A vector register's element, such as v.x, counts as the register. */
    name = ps_ptx_stem(name);
    const struct ps_ptx_word *found = ps_ptx_search(definitions->names, definitions->count, name);
    return found ? (size_t)(found - definitions->names) : definitions->count;
}

static bool list_names(struct ps_definitions *definitions)
{
    struct ps_bytes list = {0};
    PS_PTX_EACH_STATEMENT (statement, definitions->function) {
        struct ps_ptx_word results = ps_ptx_results(statement);
        PS_PTX_EACH_WORD (word, results.text, results.text + results.length) {
            struct ps_ptx_word name = ps_ptx_stem(word);
            if (ps_ptx_is_name(name))
                ps_bytes_put(&list, &name, sizeof name);
        }
    }
    definitions->names = (void *)list.data;
    definitions->count =
        ps_ptx_sort_unique(definitions->names, list.size / sizeof(struct ps_ptx_word));
    return !list.failed;
}

/* `latest` has space for each name's latest definition. */
static void link_statements(struct ps_definitions *definitions,
                            const struct ps_ptx_statement **latest)
{
    const struct ps_ptx_item *function = definitions->function;
    PS_PTX_EACH_STATEMENT (statement, function) {
        struct ps_ptx_word results = ps_ptx_results(statement);
        definitions->last_mention[statement - function->statements] =
            definitions->mentions[ps_definitions_find(definitions, results)].last;
        for (size_t i = 0; i < statement->operand_count; i++) {
            const struct ps_ptx_operand *operand = &statement->operands[i];
            definitions->of_operand[operand - function->operands] =
                latest[ps_definitions_find(definitions, operand->name)];
        }
        PS_PTX_EACH_WORD (word, statement->start, statement->end) {
            size_t name = ps_definitions_find(definitions, word);
            if (name == definitions->count)
                continue;
            struct ps_mentions *mentions = &definitions->mentions[name];
            *mentions =
                (struct ps_mentions){mentions->first ? mentions->first : statement, statement};
            if (word.text >= results.text && word.text < results.text + results.length)
                latest[name] = statement;
        }
    }
}

bool ps_definitions_read(struct ps_definitions *definitions, const struct ps_ptx_item *function)
{
    size_t operand_count = 0;
    PS_PTX_EACH_STATEMENT (statement, function)
        operand_count += statement->operand_count;
    *definitions = (struct ps_definitions){
        .function = function,
        .of_operand = calloc(operand_count + 1, sizeof(struct ps_ptx_statement *)),
        .last_mention = calloc(function->statement_count + 1, sizeof(struct ps_ptx_statement *))};
    if (!definitions->of_operand || !definitions->last_mention || !list_names(definitions))
        return false;
    definitions->mentions = calloc(definitions->count + 1, sizeof *definitions->mentions);
    const struct ps_ptx_statement **latest =
        calloc(definitions->count + 1, sizeof(struct ps_ptx_statement *));
    bool has_memory = definitions->mentions && latest;
    if (has_memory)
        link_statements(definitions, latest);
    free(latest);
    return has_memory;
}

void ps_definitions_free(struct ps_definitions *definitions)
{
    free(definitions->names);
    free(definitions->mentions);
    free(definitions->of_operand);
    free(definitions->last_mention);
}
